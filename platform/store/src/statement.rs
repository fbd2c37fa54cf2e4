//! SQL as data, so that the writer can run it in its transaction, and again if its batch is split.

use inquest_evidence::Digest;
use jiff::Timestamp;

use crate::{StoreError, error::Result, rows, sqlite::Connection};

/// One statement and its arguments.
#[derive(Clone, Debug)]
pub(crate) struct Statement {
    sql: &'static str,
    arguments: Vec<Argument>,
    condition: Option<&'static str>,
}

/// A value for a parameter. A null keeps its type, which PostgreSQL needs.
#[derive(Clone, Debug)]
pub(crate) enum Argument {
    Text(Option<String>),
    Integer(Option<i64>),
    Bytes(Option<Vec<u8>>),
    Leaf,
}

impl Statement {
    pub(crate) fn new(sql: &'static str) -> Self {
        Self { sql, arguments: Vec::new(), condition: None }
    }

    pub(crate) fn bind(mut self, value: impl Into<Argument>) -> Self {
        self.arguments.push(value.into());
        self
    }

    /// Binds the position of the leaf that is written with it.
    pub(crate) fn bind_leaf(self) -> Self {
        self.bind(Argument::Leaf)
    }

    /// If it changes no row, its whole write is undone and fails with [`StoreError::Unmet`].
    pub(crate) fn or_unmet(self, condition: &'static str) -> Self {
        Self { condition: Some(condition), ..self }
    }

    pub(crate) async fn execute(&self, connection: &mut Connection, leaf: Option<i64>) -> Result<()> {
        let query = self.arguments.iter().fold(sqlx::query(self.sql), |query, argument| match argument {
            Argument::Text(text) => query.bind(text.as_deref()),
            Argument::Integer(number) => query.bind(*number),
            Argument::Bytes(bytes) => query.bind(bytes.as_deref()),
            Argument::Leaf => query.bind(leaf),
        });
        match (query.execute(connection).await?.rows_affected(), self.condition) {
            (0, Some(condition)) => Err(StoreError::Unmet(condition)),
            _ => Ok(()),
        }
    }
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
    &str => Text(str::to_owned),
    &String => Text(String::clone),
    String => Text(String::from),
    i64 => Integer(i64::from),
    Timestamp => Integer(rows::nanoseconds),
    Vec<u8> => Bytes(Vec::from),
    Digest => Bytes(|digest| digest.0.to_vec()),
}
