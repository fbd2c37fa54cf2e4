//! A submission's own JSON, which records and tools' arguments hold.

use serde::{Deserialize, Deserializer, Serializer, de::Error};
use serde_json::{Value, json};

use crate::{
    Submission, SubmissionError,
    error::Result,
    evm,
    fields::{Fields, address},
};

const KINDS: [&str; 7] = ["evm", "evm_batch", "safe", "typed_data", "evm_hash", "solana", "solana_signature"];

impl Submission {
    /// Its canonical JSON.
    pub fn to_value(&self) -> Value {
        json!(self)
    }
}

/// `None` if the object does not claim to be canonical.
pub(crate) fn read(fields: &Fields<'_>, whole: &Value) -> Option<Result<Submission>> {
    let kind = whole.get("kind")?.as_str().filter(|kind| KINDS.contains(kind))?;
    Some(match kind {
        // Anyone can write this form, and serde would not hold a message to its types.
        "typed_data" => fields
            .get(&["signer"], address)
            .and_then(|signer| fields.require(&["data"], |data| evm::typed_data::read(data, signer))),
        _ => Submission::deserialize(whole).map_err(SubmissionError::new),
    })
}

/// Numbers as decimal text, since they do not survive a double.
pub(crate) mod decimal {
    use std::{fmt::Display, str::FromStr};

    use super::{Deserialize, Deserializer, Error, Serializer};

    pub(crate) fn serialize<S: Serializer>(number: &impl Display, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(number)
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>, T: FromStr<Err: Display>>(from: D) -> Result<T, D::Error> {
        String::deserialize(from)?.parse().map_err(D::Error::custom)
    }

    pub(crate) mod optional {
        use serde::Serialize;

        use super::{Deserialize, Deserializer, Display, Error, FromStr, Serializer};

        pub(crate) fn serialize<S: Serializer>(number: &Option<impl Display>, to: S) -> Result<S::Ok, S::Error> {
            number.as_ref().map(ToString::to_string).serialize(to)
        }

        pub(crate) fn deserialize<'de, D: Deserializer<'de>, T: FromStr<Err: Display>>(
            from: D,
        ) -> Result<Option<T>, D::Error> {
            Option::<String>::deserialize(from)?.map(|text| text.parse()).transpose().map_err(D::Error::custom)
        }
    }
}

pub(crate) mod base58 {
    use super::{Deserialize, Deserializer, Error, Serializer};

    pub(crate) fn serialize<S: Serializer>(signature: &[u8; 64], serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&bs58::encode(signature).into_string())
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<[u8; 64], D::Error> {
        crate::solana::signature(&String::deserialize(from)?).ok_or_else(|| D::Error::custom("not a Solana signature"))
    }
}

pub(crate) mod base64_message {
    use base64::prelude::{BASE64_STANDARD, Engine};
    use solana_message::VersionedMessage;

    use super::{Deserialize, Deserializer, Error, Serializer};

    pub(crate) fn serialize<S: Serializer>(message: &VersionedMessage, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&BASE64_STANDARD.encode(message.serialize()))
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<VersionedMessage, D::Error> {
        let bytes = BASE64_STANDARD.decode(String::deserialize(from)?).map_err(D::Error::custom)?;
        crate::solana::bare_message(&bytes).map_err(D::Error::custom)
    }
}
