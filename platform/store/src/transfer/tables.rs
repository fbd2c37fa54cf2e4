//! Copies every row from one database to another. One of the two is always SQLite, whose schema names the tables.

use std::mem;

use futures::TryStreamExt as _;
use sqlx::{Column as _, ColumnIndex, Decode, FromRow, Row, Type};

use crate::{
    StoreError,
    database::{Argument, Connection, Rows, Statement},
    error::Result,
};

/// A batch is written when it reaches either.
const BATCH_ROWS: usize = 2048;
const BATCH_BYTES: usize = 4 << 20;

/// The store's tables, each after those that it refers to.
pub(super) struct Tables(Vec<Table>);

struct Table {
    name: String,
    /// Joined by commas.
    columns: String,
    parents: Vec<String>,
}

/// A row of any table.
struct Cells(Vec<Argument>);

impl Tables {
    pub(super) async fn of(sqlite: &mut Connection) -> Result<Self> {
        let sql =
            "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT GLOB '_*' AND name NOT GLOB 'sqlite_*'";
        let (mut left, mut ordered) = (Vec::new(), Vec::<Table>::new());
        for name in Statement::new(sql).column::<String>(&mut *sqlite).await? {
            let about = |sql| Statement::new(sql).bind(&name);
            let columns: Vec<String> = about("SELECT name FROM pragma_table_info($1)").column(&mut *sqlite).await?;
            let parents = about(r#"SELECT "table" FROM pragma_foreign_key_list($1)"#).column(&mut *sqlite).await?;
            let columns = columns.iter().map(|column| quoted(column)).collect::<Vec<_>>().join(", ");
            left.push(Table { name, columns, parents });
        }
        while !left.is_empty() {
            let is_placed = |parent: &String| ordered.iter().any(|table| table.name == *parent);
            let next = left.iter().position(|table| table.parents.iter().all(is_placed));
            let next = next.ok_or_else(|| StoreError::Damaged("a table refers to one that is missing".into()))?;
            ordered.push(left.remove(next));
        }
        Ok(Self(ordered))
    }

    /// Their names, as SQL.
    pub(super) fn names(&self) -> impl DoubleEndedIterator<Item = String> {
        self.0.iter().map(|table| quoted(&table.name))
    }

    /// Replaces the rows of `to` with those of `from`. Both are in transactions.
    pub(super) async fn copy(&self, from: &mut Connection, to: &mut Connection) -> Result<()> {
        for name in self.names().rev() {
            Statement::new(format!("DELETE FROM {name}")).execute(to).await?;
        }
        for table in &self.0 {
            table.copy(from, to).await?;
            let count = Statement::new(format!("SELECT count(*) FROM {}", quoted(&table.name)));
            let had: i64 = count.clone().value(&mut *from).await?.unwrap_or_default();
            let has: i64 = count.value(&mut *to).await?.unwrap_or_default();
            if had != has {
                return Err(StoreError::Transfer(format!("{has} of the {had} rows of {} were copied", table.name)));
            }
        }
        if let Connection::Postgres(_) = to {
            advance_sequences(to).await?;
        }
        Ok(())
    }
}

impl Table {
    async fn copy(&self, from: &mut Connection, to: &mut Connection) -> Result<()> {
        let (name, columns) = (quoted(&self.name), &self.columns);
        let insert = |rows: Vec<_>| Rows::new(format!("INSERT INTO {name} ({columns}) {{rows}}"), rows);
        let mut rows = Statement::new(format!("SELECT {columns} FROM {name}")).stream(from);
        let (mut batch, mut bytes) = (Vec::new(), 0);
        while let Some(Cells(row)) = rows.try_next().await? {
            bytes += row.iter().map(size).sum::<usize>();
            batch.push(row);
            if batch.len() >= BATCH_ROWS || bytes >= BATCH_BYTES {
                insert(mem::take(&mut batch)).execute(to).await?;
                bytes = 0;
            }
        }
        insert(batch).execute(to).await
    }
}

/// PostgreSQL would give out the numbers of the copied rows again.
async fn advance_sequences(postgres: &mut Connection) -> Result<()> {
    let sql = "SELECT format('SELECT setval(%L, max(%I)) FROM %I', pg_get_serial_sequence(name, column_name), column_name, name)
               FROM (SELECT table_name::text AS name, column_name::text FROM information_schema.columns
                     WHERE table_schema = current_schema() AND is_identity = 'YES') AS identities";
    for advance in Statement::new(sql).column::<String>(&mut *postgres).await? {
        Statement::new(advance).execute(postgres).await?;
    }
    Ok(())
}

fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

fn size(value: &Argument) -> usize {
    match value {
        Argument::Text(text) => text.as_ref().map_or(0, String::len),
        Argument::Integer(number) => size_of_val(number),
        Argument::Bytes(bytes) => bytes.as_ref().map_or(0, Vec::len),
    }
}

impl<'r, R: Row> FromRow<'r, R> for Cells
where
    usize: ColumnIndex<R>,
    String: Decode<'r, R::Database> + Type<R::Database>,
    i64: Decode<'r, R::Database> + Type<R::Database>,
    Vec<u8>: Decode<'r, R::Database> + Type<R::Database>,
{
    /// Text is converted as on any write, so a NUL that an earlier release stored becomes its symbol.
    fn from_row(row: &'r R) -> sqlx::Result<Self> {
        let cells = row.columns().iter().map(|column| match column.type_info() {
            kind if String::compatible(kind) => row.try_get::<Option<String>, _>(column.ordinal()).map(Argument::from),
            kind if i64::compatible(kind) => row.try_get(column.ordinal()).map(Argument::Integer),
            _ => row.try_get(column.ordinal()).map(Argument::Bytes),
        });
        cells.collect::<sqlx::Result<_>>().map(Self)
    }
}
