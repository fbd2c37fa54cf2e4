//! Reading and writing many rows of any table.

use inquest_evidence::Digest;
use sqlx::{
    Database, Decode, Encode, FromRow, QueryBuilder, Type, encode::IsNull, error::BoxDynError, query_builder::Separated,
};

use crate::{
    error::Result,
    sqlite::{Connection, Db, DbRow},
};

/// With the widest table's 12 columns, far below the 32,766 parameters that a statement may have.
const ROWS_PER_STATEMENT: usize = 256;

/// A row of one table.
pub(crate) trait Row: for<'r> FromRow<'r, DbRow> + Send + Sync + Unpin {
    const TABLE: &str;
    const COLUMNS: &[&str];

    /// Binds a value for each of [`Self::COLUMNS`].
    fn bind(&self, values: Separated<'_, Db, &'static str>);

    /// A query for whole rows, ready for its `WHERE` clause.
    fn select() -> QueryBuilder<Db> {
        QueryBuilder::new(format!("SELECT {} FROM {} ", Self::COLUMNS.join(", "), Self::TABLE))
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

            fn bind(&self, mut values: sqlx::query_builder::Separated<'_, $crate::sqlite::Db, &'static str>) {
                $(values.push_bind(&self.$column);)+
            }
        }
    };
}
pub(crate) use row;

/// A [`Digest`] in a binary column.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Hash(pub(crate) Digest);

impl Type<Db> for Hash {
    fn type_info() -> <Db as Database>::TypeInfo {
        <Vec<u8> as Type<Db>>::type_info()
    }
}

impl Encode<'_, Db> for Hash {
    fn encode_by_ref(&self, buffer: &mut <Db as Database>::ArgumentBuffer) -> Result<IsNull, BoxDynError> {
        Encode::<Db>::encode(self.0.0.to_vec(), buffer)
    }
}

impl<'r> Decode<'r, Db> for Hash {
    fn decode(value: <Db as Database>::ValueRef<'r>) -> Result<Self, BoxDynError> {
        Ok(Self(Digest(<&[u8] as Decode<Db>>::decode(value)?.try_into()?)))
    }
}

pub(crate) async fn insert<R: Row>(connection: &mut Connection, rows: &[R]) -> Result<()> {
    insert_with(connection, &rows.iter().collect::<Vec<_>>(), "").await
}

/// Inserts `rows`, with `on_conflict` at the end of each statement.
pub(crate) async fn insert_with<R: Row>(connection: &mut Connection, rows: &[&R], on_conflict: &str) -> Result<()> {
    for chunk in rows.chunks(ROWS_PER_STATEMENT) {
        let mut query = QueryBuilder::new(format!("INSERT INTO {} ({}) ", R::TABLE, R::COLUMNS.join(", ")));
        query.push_values(chunk, |values, row| row.bind(values)).push(on_conflict);
        query.build().persistent(is_common(chunk.len())).execute(&mut *connection).await?;
    }
    Ok(())
}

/// The rows whose first column is one of `keys`.
pub(crate) async fn fetch<R: Row, K>(connection: &mut Connection, keys: &[K]) -> Result<Vec<R>>
where
    K: for<'q> Encode<'q, Db> + Type<Db> + Copy + Sync,
{
    let mut rows = Vec::with_capacity(keys.len());
    for chunk in keys.chunks(ROWS_PER_STATEMENT) {
        let mut query = R::select();
        query.push(format_args!("WHERE {} IN (", key_column::<R>()));
        let mut list = query.separated(", ");
        for key in chunk {
            list.push_bind(*key);
        }
        let query = query.push(")").build_query_as().persistent(is_common(chunk.len()));
        rows.extend(query.fetch_all(&mut *connection).await?);
    }
    Ok(rows)
}

/// A table's first column, which leads its primary key.
pub(crate) fn key_column<R: Row>() -> &'static str {
    R::COLUMNS.first().copied().unwrap_or_default()
}

/// Each length is another statement, and the rare ones would push the rest out of the statement cache.
fn is_common(length: usize) -> bool {
    length <= 4 || length == ROWS_PER_STATEMENT
}
