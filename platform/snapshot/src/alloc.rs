//! Reads geth's genesis format, in which numbers are JSON numbers, decimal strings or hex strings.

use std::collections::HashMap;

use alloy::primitives::{Address, B256, Bytes, U256, keccak256};
use indexmap::IndexMap;
use serde::{
    Deserialize,
    de::{Error, IgnoredAny, MapAccess, Visitor},
};
use serde_json::value::RawValue;

use crate::logs::History;

/// A state file's accounts and the little that it says of its block.
pub(crate) struct Genesis {
    pub(crate) chain_id: Option<u64>,
    pub(crate) number: u64,
    pub(crate) timestamp: u64,
    /// Stands in for a block hash, which the file does not have.
    pub(crate) hash: B256,
    pub(crate) accounts: HashMap<Address, Account>,
    /// `None` if the file has no `logs`, which is not the same as a chain without events.
    pub(crate) logs: Option<History>,
}

#[derive(Default)]
pub(crate) struct Account {
    pub(crate) balance: U256,
    pub(crate) nonce: u64,
    pub(crate) code: Bytes,
    pub(crate) storage: HashMap<U256, U256>,
}

/// Raw, because a balance written as a JSON number would not survive a double.
type Object<'a> = IndexMap<String, &'a RawValue>;

/// A key that is not known is refused: a misspelt `code` would turn a contract into a wallet.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenAccount<'a> {
    #[serde(borrow)]
    balance: Option<&'a RawValue>,
    #[serde(borrow)]
    nonce: Option<&'a RawValue>,
    code: Option<Bytes>,
    storage: Option<IndexMap<String, String>>,
    #[serde(default, rename = "secretKey", alias = "privateKey")]
    _key: IgnoredAny,
}

impl Genesis {
    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        let file = object(text)?;
        let (header, alloc) = match file.get("alloc") {
            Some(alloc) => (file.clone(), object(alloc.get())?),
            None => (Object::new(), file),
        };
        let config = header.get("config").map(|config| object(config.get())).transpose()?.unwrap_or_default();
        let mut accounts = HashMap::new();
        for (key, account) in alloc {
            let address = key
                .parse()
                .map_err(|_| format!("{key:?} is not an address; a state file is a geth genesis or its `alloc`"))?;
            let account = Account::parse(account).map_err(|cause| format!("account {key}: {cause}"))?;
            if accounts.insert(address, account).is_some() {
                return Err(format!("account {key} is listed twice"));
            }
        }
        if accounts.is_empty() {
            return Err("it holds no accounts".into());
        }
        let (height, hash) = (number("number", header.get("number").copied())?.unwrap_or(0), keccak256(text));
        Ok(Self {
            chain_id: number("chainId", config.get("chainId").copied())?,
            number: height,
            timestamp: number("timestamp", header.get("timestamp").copied())?.unwrap_or(0),
            hash,
            accounts,
            logs: header.get("logs").map(|logs| History::parse(logs.get(), height, hash)).transpose()?,
        })
    }
}

impl Account {
    fn parse(written: &RawValue) -> Result<Self, String> {
        let WrittenAccount { balance, nonce, code, storage, .. } =
            serde_json::from_str(written.get()).map_err(|error| error.to_string())?;
        let word = |text: &str| {
            U256::from_str_radix(text.trim_start_matches("0x"), 16)
                .map_err(|_| format!("{text:?} in its storage is not a hex word"))
        };
        let slots = storage.iter().flatten().map(|(slot, value)| Ok((word(slot)?, word(value)?)));
        Ok(Self {
            balance: number("balance", balance)?.unwrap_or_default(),
            nonce: number("nonce", nonce)?.unwrap_or(0),
            code: code.unwrap_or_default(),
            storage: slots.collect::<Result<_, String>>()?,
        })
    }
}

fn object(text: &str) -> Result<Object<'_>, String> {
    /// An ordinary map would keep only the last of two entries with one key.
    struct UniqueKeys;

    impl<'a> Visitor<'a> for UniqueKeys {
        type Value = Object<'a>;

        fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            f.write_str("an object")
        }

        fn visit_map<M: MapAccess<'a>>(self, mut entries: M) -> Result<Object<'a>, M::Error> {
            let mut object = Object::new();
            while let Some((key, value)) = entries.next_entry::<String, _>()? {
                if object.insert(key.clone(), value).is_some() {
                    return Err(Error::custom(format!("{key} is listed twice")));
                }
            }
            Ok(object)
        }
    }

    serde::Deserializer::deserialize_map(&mut serde_json::Deserializer::from_str(text), UniqueKeys)
        .map_err(|error| format!("it is not a geth genesis or its `alloc`: {error}"))
}

fn number<T: TryFrom<U256>>(name: &str, written: Option<&RawValue>) -> Result<Option<T>, String> {
    let parse = |text: &str| {
        let number = inquest_declaration::parse_integer(&text.trim_matches('"').into())
            .map_err(|cause| format!("`{name}`: {cause}"))?;
        number.try_into().map_err(|_| format!("`{name}` is too large"))
    };
    written.map(RawValue::get).filter(|text| *text != "null").map(parse).transpose()
}
