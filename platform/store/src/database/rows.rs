//! One statement for many rows of arguments.

use std::borrow::Cow;

use sqlx::{Arguments as _, AssertSqlSafe, postgres::PgArguments};

use super::{Argument, Connection, Readable, Statement, answered};
use crate::{StoreError, error::Result};

/// Stands for a query that gives the rows, with columns named `column1` and so on.
const MARK: &str = "{rows}";
/// With the widest table's 14 columns, far below the 32,766 parameters that SQLite allows.
const MOST_FOR_SQLITE: usize = 256;
/// A message to PostgreSQL may have a gigabyte, and the largest body has half of that.
const BYTES_FOR_POSTGRES: usize = 64 << 20;

/// A statement with `{rows}` in its text, and the rows that this stands for.
pub(crate) struct Rows {
    sql: Cow<'static, str>,
    rows: Vec<Vec<Argument>>,
    /// Unmet unless each of the rows changes one.
    condition: Option<&'static str>,
}

impl Rows {
    pub(crate) fn new(sql: impl Into<Cow<'static, str>>, rows: impl IntoIterator<Item = Vec<Argument>>) -> Self {
        Self { sql: sql.into(), rows: rows.into_iter().collect(), condition: None }
    }

    /// Merges the statements that have `{rows}` in their text, whose arguments are one row each, and gives the others too.
    pub(crate) fn merge(statements: impl IntoIterator<Item = Statement>) -> (Vec<Self>, Vec<Statement>) {
        let (mut merged, mut others) = (Vec::<Self>::new(), Vec::new());
        for statement in statements {
            if let Some(known) = merged.iter_mut().find(|known| known.sql == statement.sql) {
                known.rows.push(statement.arguments);
            } else if statement.sql.contains(MARK) {
                merged.push(Self { condition: statement.condition, ..Self::new(statement.sql, [statement.arguments]) });
            } else {
                others.push(statement);
            }
        }
        (merged, others)
    }

    pub(crate) async fn execute(self, connection: &mut Connection) -> Result<()> {
        let (condition, expected, mut changed) = (self.condition, self.rows.len() as u64, 0);
        match connection {
            Connection::Sqlite(_) => {
                for statement in self.into_values() {
                    changed += statement.execute(connection).await?;
                }
            }
            Connection::Postgres(lease) => {
                for (sql, arrays) in self.into_arrays()? {
                    changed += answered(sqlx::query_with(sql, arrays).execute(&mut **lease)).await?.rows_affected();
                }
            }
        }
        condition.filter(|_| changed != expected).map_or(Ok(()), |condition| Err(StoreError::Unmet(condition)))
    }

    pub(crate) async fn all<T: Readable>(self, connection: &mut Connection) -> Result<Vec<T>> {
        let mut found = Vec::with_capacity(self.rows.len());
        match connection {
            Connection::Sqlite(_) => {
                for statement in self.into_values() {
                    found.extend(statement.all(&mut *connection).await?);
                }
            }
            Connection::Postgres(lease) => {
                for (sql, arrays) in self.into_arrays()? {
                    found.extend(answered(sqlx::query_as_with(sql, arrays).fetch_all(&mut **lease)).await?);
                }
            }
        }
        Ok(found)
    }

    /// Each length is another statement to prepare and to cache, so only powers of two are used.
    fn into_values(self) -> Vec<Statement> {
        let row = format!("({})", vec!["?"; self.rows.first().map_or(0, Vec::len)].join(","));
        let (mut rows, mut statements) = (self.rows.into_iter(), Vec::new());
        while let Some(power) = rows.len().min(MOST_FOR_SQLITE).checked_ilog2() {
            let values = format!("VALUES {}", vec![row.as_str(); 1 << power].join(","));
            let mut statement = Statement::new(self.sql.replace(MARK, &values));
            statement.arguments = rows.by_ref().take(1 << power).flatten().collect();
            statements.push(statement);
        }
        statements
    }

    /// An array for each column, so that one prepared statement serves any number of rows.
    fn into_arrays(self) -> Result<Vec<(AssertSqlSafe<String>, PgArguments)>> {
        let width = self.rows.first().map_or(0, Vec::len);
        let list = |prefix| (1..=width).map(|number| format!("{prefix}{number}")).collect::<Vec<_>>().join(", ");
        let sql = self.sql.replace(MARK, &format!("SELECT * FROM unnest({}) AS t({})", list("$"), list("column")));
        let (mut rows, mut queries) = (self.rows.into_iter().peekable(), Vec::new());
        while rows.peek().is_some() {
            let (mut columns, mut bytes) = (vec![Column::default(); width], 0);
            while let Some(row) = rows.next_if(|_| bytes < BYTES_FOR_POSTGRES) {
                bytes += columns.iter_mut().zip(row).map(|(column, value)| column.push(value)).sum::<usize>();
            }
            let mut arrays = PgArguments::default();
            columns.into_iter().try_for_each(|column| column.add_to(&mut arrays))?;
            queries.push((AssertSqlSafe(sql.clone()), arrays));
        }
        Ok(queries)
    }
}

/// The values of one column, which are all of one kind.
#[derive(Clone, Default)]
struct Column {
    texts: Vec<Option<String>>,
    integers: Vec<Option<i64>>,
    bytes: Vec<Option<Vec<u8>>>,
}

impl Column {
    /// Gives the value's size.
    fn push(&mut self, value: Argument) -> usize {
        match value {
            Argument::Text(text) => self.texts.push_mut(text).as_ref().map_or(0, String::len),
            Argument::Integer(number) => size_of_val(self.integers.push_mut(number)),
            Argument::Bytes(bytes) => self.bytes.push_mut(bytes).as_ref().map_or(0, Vec::len),
        }
    }

    fn add_to(self, arrays: &mut PgArguments) -> sqlx::Result<()> {
        let added = match self {
            Self { texts, .. } if !texts.is_empty() => arrays.add(texts),
            Self { bytes, .. } if !bytes.is_empty() => arrays.add(bytes),
            Self { integers, .. } => arrays.add(integers),
        };
        added.map_err(sqlx::Error::Encode)
    }
}
