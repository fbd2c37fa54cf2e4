//! The three kinds of value that the tables hold.

use std::borrow::Cow;

use inquest_evidence::Digest;
use jiff::Timestamp;
use sqlx::{Arguments, Database, Encode, Type, error::BoxDynError};

use crate::{rows, table::Hash};

/// A value for a parameter. A null keeps its type, which PostgreSQL needs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Argument {
    Text(Option<String>),
    Integer(Option<i64>),
    Bytes(Option<Vec<u8>>),
}

/// The arguments as a database's driver takes them.
pub(super) fn encode<D: Database>(arguments: impl IntoIterator<Item = Argument>) -> sqlx::Result<D::Arguments>
where
    for<'q> Option<String>: Encode<'q, D> + Type<D>,
    for<'q> Option<i64>: Encode<'q, D> + Type<D>,
    for<'q> Option<Vec<u8>>: Encode<'q, D> + Type<D>,
{
    let mut encoded = D::Arguments::default();
    let added: Result<(), BoxDynError> = arguments.into_iter().try_for_each(|argument| match argument {
        Argument::Text(text) => encoded.add(text),
        Argument::Integer(number) => encoded.add(number),
        Argument::Bytes(bytes) => encoded.add(bytes),
    });
    added.map(|()| encoded).map_err(sqlx::Error::Encode)
}

/// PostgreSQL's text cannot hold a NUL, so both databases get its symbol. Records keep the real character.
pub(crate) fn storable<'a>(text: impl Into<Cow<'a, str>>) -> Cow<'a, str> {
    let text = text.into();
    if text.contains('\0') { text.replace('\0', "\u{2400}").into() } else { text }
}

macro_rules! arguments {
    ($($type:ty => $variant:ident($convert:expr)),+ $(,)?) => {$(
        impl From<Option<$type>> for Argument {
            fn from(value: Option<$type>) -> Self {
                Self::$variant(value.map($convert))
            }
        }

        impl From<$type> for Argument {
            fn from(value: $type) -> Self {
                Some(value).into()
            }
        }
    )+};
}

arguments! {
    &str => Text(|text| storable(text).into_owned()),
    &String => Text(|text| storable(text).into_owned()),
    String => Text(|text| storable(text).into_owned()),
    i64 => Integer(i64::from),
    Timestamp => Integer(rows::nanoseconds),
    Vec<u8> => Bytes(Vec::from),
    Digest => Bytes(|digest| digest.0.to_vec()),
    Hash => Bytes(|hash| hash.0.0.to_vec()),
}
