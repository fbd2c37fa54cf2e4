//! Reading and writing many rows of any table.

use inquest_evidence::Digest;
use sqlx::{Database, Decode, Type, error::BoxDynError};

use crate::{
    database::{Argument, Connection, Readable, Rows, Statement},
    error::Result,
};

/// A row of one table.
pub(crate) trait Row: Readable + Sync {
    const TABLE: &str;
    const COLUMNS: &[&str];

    /// A value for each of [`Self::COLUMNS`].
    fn values(&self) -> Vec<Argument>;

    /// A query for whole rows, with these clauses after its `FROM`.
    fn select(clauses: &str) -> Statement {
        Statement::new(select::<Self>(clauses))
    }
}

/// Defines a [`Row`] whose fields are its table's columns.
macro_rules! row {
    ($name:ident in $table:literal { $($column:ident: $type:ty),+ $(,)? }) => {
        #[derive(Clone, Debug, PartialEq, Eq, sqlx::FromRow)]
        pub(crate) struct $name {
            $(pub(crate) $column: $type),+
        }

        impl $crate::table::Row for $name {
            const TABLE: &str = $table;
            const COLUMNS: &[&str] = &[$(stringify!($column)),+];

            fn values(&self) -> Vec<$crate::database::Argument> {
                vec![$(self.$column.clone().into()),+]
            }
        }
    };
}
pub(crate) use row;

/// A [`Digest`] in a binary column.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Hash(pub(crate) Digest);

impl<D: Database> Type<D> for Hash
where
    Vec<u8>: Type<D>,
{
    fn type_info() -> D::TypeInfo {
        Vec::<u8>::type_info()
    }
}

impl<'r, D: Database> Decode<'r, D> for Hash
where
    &'r [u8]: Decode<'r, D>,
{
    fn decode(value: D::ValueRef<'r>) -> Result<Self, BoxDynError> {
        Ok(Self(Digest(<&[u8]>::decode(value)?.try_into()?)))
    }
}

pub(crate) async fn insert<R: Row>(connection: &mut Connection, rows: &[R]) -> Result<()> {
    insert_with(connection, &rows.iter().collect::<Vec<_>>(), "").await
}

/// Inserts `rows`, with `on_conflict` at the end of the statement.
pub(crate) async fn insert_with<R: Row>(connection: &mut Connection, rows: &[&R], on_conflict: &str) -> Result<()> {
    let sql = format!("INSERT INTO {} ({}) {{rows}} {on_conflict}", R::TABLE, R::COLUMNS.join(", "));
    Rows::new(sql, rows.iter().map(|row| row.values())).execute(connection).await
}

/// The rows whose first column is one of `keys`.
pub(crate) async fn fetch<R: Row, K: Into<Argument> + Copy + Sync>(
    connection: &mut Connection,
    keys: &[K],
) -> Result<Vec<R>> {
    let sql = select::<R>(&format!("WHERE {} IN ({{rows}})", key_column::<R>()));
    Rows::new(sql, keys.iter().map(|key| vec![(*key).into()])).all(connection).await
}

/// A table's first column, which leads its primary key.
pub(crate) fn key_column<R: Row>() -> &'static str {
    R::COLUMNS.first().copied().unwrap_or_default()
}

fn select<R: Row>(clauses: &str) -> String {
    format!("SELECT {} FROM {} {clauses}", R::COLUMNS.join(", "), R::TABLE)
}
