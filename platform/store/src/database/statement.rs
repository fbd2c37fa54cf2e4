//! SQL as data, so that either database can run it, and the writer can run it again if its batch is split.

use std::{borrow::Cow, fmt::Display};

use futures::{StreamExt as _, TryStreamExt as _, stream, stream::BoxStream};
use sqlx::{AssertSqlSafe, FromRow, Postgres, Sqlite, postgres::PgRow, sqlite::SqliteRow};

use super::{Argument, Connection, Pool, answered, argument::encode};
use crate::{StoreError, error::Result};

/// A bound above every id.
pub(crate) const AFTER_EVERY_ID: &str = "~";

/// What a row of either database can be read as.
pub(crate) trait Readable:
    for<'r> FromRow<'r, SqliteRow> + for<'r> FromRow<'r, PgRow> + Send + Unpin + 'static
{
}

impl<T: for<'r> FromRow<'r, SqliteRow> + for<'r> FromRow<'r, PgRow> + Send + Unpin + 'static> Readable for T {}

/// One statement and its arguments. Its text never holds a value: those are bound, as `$1` and so on.
#[derive(Clone, Debug)]
pub(crate) struct Statement {
    pub(super) sql: Cow<'static, str>,
    pub(super) arguments: Vec<Argument>,
    /// Which argument is the position of the leaf that is written with it.
    leaf: Option<usize>,
    pub(super) condition: Option<&'static str>,
}

/// Where a statement runs: on any connection of a pool, or on one.
pub(crate) enum On<'a> {
    Pool(&'a Pool),
    Connection(&'a mut Connection),
}

impl Statement {
    pub(crate) fn new(sql: impl Into<Cow<'static, str>>) -> Self {
        Self { sql: sql.into(), arguments: Vec::new(), leaf: None, condition: None }
    }

    pub(crate) fn bind(mut self, value: impl Into<Argument>) -> Self {
        self.arguments.push(value.into());
        self
    }

    /// Binds the position of the leaf that is written with it.
    pub(crate) fn bind_leaf(self) -> Self {
        Self { leaf: Some(self.arguments.len()), ..self }.bind(None::<i64>)
    }

    /// If it changes no row, its whole write is undone and fails with [`StoreError::Unmet`].
    pub(crate) fn or_unmet(self, condition: &'static str) -> Self {
        Self { condition: Some(condition), ..self }
    }

    /// Appends to its text.
    pub(crate) fn push(&mut self, sql: impl Display) -> &mut Self {
        self.sql.to_mut().push_str(&sql.to_string());
        self
    }

    /// Appends a parameter with this value.
    pub(crate) fn push_bind(&mut self, value: impl Into<Argument>) -> &mut Self {
        self.arguments.push(value.into());
        let number = self.arguments.len();
        self.push(format_args!("${number}"))
    }

    /// Appends the condition, order and limit of a page: one group's rows whose key is below a bound, highest first.
    ///
    /// The group is asked for as a range, so that only an index that ends with these two columns gives the order. With
    /// `=`, PostgreSQL may walk the key's own index through the rows of every other group.
    pub(crate) fn push_page(
        &mut self,
        (group, value): (&str, &str),
        (key, bound): (&str, impl Into<Argument>),
        limit: u32,
    ) -> &mut Self {
        self.push(format_args!("{group} >= ")).push_bind(value);
        self.push(format_args!(" AND ({group}, {key}) < (")).push_bind(value).push(", ").push_bind(bound);
        self.push(format_args!(") ORDER BY {group} DESC, {key} DESC LIMIT ")).push_bind(i64::from(limit))
    }

    /// A copy for a write whose leaf is at this position.
    pub(crate) fn at_leaf(&self, leaf: Option<i64>) -> Self {
        let mut copy = self.clone();
        if let Some(argument) = self.leaf.and_then(|index| copy.arguments.get_mut(index)) {
            *argument = leaf.into();
        }
        copy
    }

    /// SQLite's plan for it, or PostgreSQL's two: the one for these arguments, and the one for any.
    #[cfg(test)]
    pub(crate) async fn plans(&self, pool: &Pool) -> Result<Vec<String>> {
        let explained = |how| Self { sql: format!("{how} {}", self.sql).into(), ..self.clone() };
        if let Pool::Sqlite(_) = pool {
            let steps: Vec<(i64, i64, i64, String)> = explained("EXPLAIN QUERY PLAN").all(pool).await?;
            return Ok(vec![steps.into_iter().map(|step| step.3 + "\n").collect()]);
        }
        let connection = &mut pool.begin_snapshot().await?;
        let custom: Vec<String> = explained("EXPLAIN").column(&mut *connection).await?;
        Self::new("SET LOCAL plan_cache_mode = force_generic_plan").execute(connection).await?;
        self.clone().execute(connection).await?;
        let prepared = Self::new("SELECT name FROM pg_prepared_statements WHERE statement = $1").bind(&*self.sql);
        let name: String = prepared.value(&mut *connection).await?.unwrap_or_default();
        let nulls = vec!["NULL"; self.arguments.len()].join(", ");
        let generic: Vec<String> = Self::new(format!("EXPLAIN EXECUTE {name}({nulls})")).column(connection).await?;
        Ok(vec![custom.join("\n"), generic.join("\n")])
    }

    /// Gives the number of rows changed.
    pub(crate) async fn execute(self, connection: &mut Connection) -> Result<u64> {
        let (sql, arguments) = (AssertSqlSafe(self.sql), self.arguments);
        let changed = match connection {
            Connection::Sqlite(lease) => {
                sqlx::query_with(sql, encode::<Sqlite>(arguments)?).execute(&mut **lease).await?.rows_affected()
            }
            Connection::Postgres(lease) => {
                let query = sqlx::query_with(sql, encode::<Postgres>(arguments)?);
                answered(query.execute(&mut **lease)).await?.rows_affected()
            }
        };
        match (changed, self.condition) {
            (0, Some(condition)) => Err(StoreError::Unmet(condition)),
            _ => Ok(changed),
        }
    }

    /// Its rows one by one, so that they need not fit in memory.
    pub(crate) fn stream<T: Readable>(self, connection: &mut Connection) -> BoxStream<'_, Result<T>> {
        let (sql, arguments) = (AssertSqlSafe(self.sql), self.arguments);
        let is_remote = matches!(connection, Connection::Postgres(_));
        let rows = match connection {
            Connection::Sqlite(lease) => {
                encode::<Sqlite>(arguments).map(|values| sqlx::query_as_with(sql, values).fetch(&mut **lease))
            }
            Connection::Postgres(lease) => {
                encode::<Postgres>(arguments).map(|values| sqlx::query_as_with(sql, values).fetch(&mut **lease))
            }
        };
        let rows = rows.unwrap_or_else(|error| stream::iter([Err(error)]).boxed());
        if !is_remote {
            return rows.err_into().boxed();
        }
        stream::try_unfold(rows, |mut rows| async { Ok(answered(rows.try_next()).await?.map(|row| (row, rows))) })
            .boxed()
    }

    pub(crate) async fn all<'a, T: Readable>(self, on: impl Into<On<'a>>) -> Result<Vec<T>> {
        match on.into() {
            On::Pool(pool) => self.stream(&mut pool.acquire().await?).try_collect().await,
            On::Connection(connection) => self.stream(connection).try_collect().await,
        }
    }

    /// The row of a statement that gives at most one.
    pub(crate) async fn optional<'a, T: Readable>(self, on: impl Into<On<'a>>) -> Result<Option<T>> {
        Ok(self.all(on).await?.pop())
    }

    /// The values of a statement with one column.
    pub(crate) async fn column<'a, T>(self, on: impl Into<On<'a>>) -> Result<Vec<T>>
    where
        (T,): Readable,
    {
        Ok(self.all(on).await?.into_iter().map(|(value,)| value).collect())
    }

    /// The value of a statement with one column and at most one row.
    pub(crate) async fn value<'a, T>(self, on: impl Into<On<'a>>) -> Result<Option<T>>
    where
        (T,): Readable,
    {
        Ok(self.column(on).await?.pop())
    }
}

impl<'a> From<&'a Pool> for On<'a> {
    fn from(pool: &'a Pool) -> Self {
        Self::Pool(pool)
    }
}

impl<'a> From<&'a mut Connection> for On<'a> {
    fn from(connection: &'a mut Connection) -> Self {
        Self::Connection(connection)
    }
}
