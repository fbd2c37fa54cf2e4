//! A temporary data folder with its database, and ways to reach that behind the store's back.

use std::path::Path;
use std::process::{self, Command};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering};
use std::{env, fs, thread};

use sqlx::postgres::{PgConnectOptions, PgRow};
use sqlx::sqlite::{SqliteConnectOptions, SqliteRow};
use sqlx::{AssertSqlSafe, ConnectOptions as _, Connection as _, FromRow};
use tempfile::TempDir;

/// A data folder and its database. Both go when it is dropped.
pub struct Home {
    folder: TempDir,
    postgres: Option<Database>,
}

/// A database on the suite's server, made when it is first asked for.
#[derive(Default)]
struct Database(OnceLock<String>);

impl Default for Home {
    fn default() -> Self {
        Self::new()
    }
}

impl Home {
    /// An empty one: on PostgreSQL in the pass of the suite that sets `INQUEST_TEST_ON_POSTGRES`, else on SQLite.
    pub fn new() -> Self {
        if env::var_os("INQUEST_TEST_ON_POSTGRES").is_some() { Self::on_postgres() } else { Self::on_sqlite() }
    }

    /// An empty one on SQLite.
    pub fn on_sqlite() -> Self {
        Self { folder: TempDir::new().unwrap(), postgres: None }
    }

    /// An empty one on the PostgreSQL server that `tests/run` starts.
    pub fn on_postgres() -> Self {
        Self { postgres: Some(Database::default()), ..Self::on_sqlite() }
    }

    /// The folder.
    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// `None` on SQLite.
    pub fn database_url(&self) -> Option<String> {
        self.postgres.as_ref().map(|database| url_of(database.name()))
    }

    /// Another with the same files and rows. Nothing may have it open.
    pub fn copy(&self) -> Self {
        let postgres = self.postgres.as_ref().map(|database| Database(create(database.name()).into()));
        let copy = Self { postgres, ..Self::on_sqlite() };
        for entry in fs::read_dir(self.path()).unwrap().map(Result::unwrap).filter(|entry| entry.path().is_file()) {
            fs::copy(entry.path(), copy.path().join(entry.file_name())).unwrap();
        }
        copy
    }

    /// Runs a statement that has to change a row, with foreign keys off. Bytes are spelt as SQLite spells them.
    #[track_caller]
    pub fn tamper(&self, sql: &str) {
        let changed = match self.database_url() {
            None => block_on(async {
                let mut connection = self.sqlite().connect().await?;
                let done = sqlx::raw_sql(AssertSqlSafe(sql)).execute(&mut connection).await?;
                connection.close().await.map(|()| done.rows_affected())
            }),
            Some(url) => {
                let sql = sql.replace("zeroblob(32)", &format!("x'{}'", "00".repeat(32)));
                let sql = sql.replace(" x'", r" '\x").replace("(x'", r"('\x");
                execute(&url, &format!("SET session_replication_role = replica; {sql}"))
            }
        };
        assert!(changed.unwrap() > 0, "{sql} changed nothing");
    }

    /// The rows of a query.
    #[track_caller]
    pub fn query<T>(&self, sql: &str) -> Vec<T>
    where
        T: for<'r> FromRow<'r, SqliteRow> + for<'r> FromRow<'r, PgRow> + Send + Unpin,
    {
        let (sql, url) = (AssertSqlSafe(sql), self.database_url());
        let rows = block_on(async {
            match url {
                None => sqlx::query_as(sql).fetch_all(&mut self.sqlite().connect().await?).await,
                Some(url) => sqlx::query_as(sql).fetch_all(&mut sqlx::PgConnection::connect(&url).await?).await,
            }
        });
        rows.unwrap()
    }

    /// All that a thief of the folder and the database would get, to search for what must not be there.
    pub fn contents(&self) -> String {
        let files = fs::read_dir(self.path()).unwrap().filter_map(|entry| fs::read(entry.unwrap().path()).ok());
        let dump = self.database_url().map(|url| {
            let dump = Command::new("pg_dump").arg(url).env("PGOPTIONS", "-c bytea_output=escape").output().unwrap();
            assert!(dump.status.success(), "{}", String::from_utf8_lossy(&dump.stderr));
            dump.stdout
        });
        files.chain(dump).map(|bytes| String::from_utf8_lossy(&bytes).into_owned()).collect()
    }

    fn sqlite(&self) -> SqliteConnectOptions {
        SqliteConnectOptions::new().filename(self.path().join("inquest.db")).foreign_keys(false)
    }
}

impl Database {
    fn name(&self) -> &str {
        self.0.get_or_init(|| create("template1"))
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        if let Some(name) = self.0.get() {
            // What is left goes with the server.
            let _ = execute(&url_of("postgres"), &format!("DROP DATABASE {name} WITH (FORCE)"));
        }
    }
}

fn create(template: &str) -> String {
    static COUNT: AtomicU32 = AtomicU32::new(0);
    let name = format!("test_{}_{}", process::id(), COUNT.fetch_add(1, Ordering::Relaxed));
    execute(&url_of("postgres"), &format!("CREATE DATABASE {name} TEMPLATE {template} STRATEGY FILE_COPY")).unwrap();
    name
}

fn url_of(database: &str) -> String {
    let server = env::var("INQUEST_TEST_POSTGRES").expect("INQUEST_TEST_POSTGRES names a server: tests/run starts one");
    format!("{server}/{database}")
}

pub(crate) fn execute(url: &str, sql: &str) -> sqlx::Result<u64> {
    block_on(async {
        let mut connection = url.parse::<PgConnectOptions>()?.connect().await?;
        let done = sqlx::raw_sql(AssertSqlSafe(sql)).execute(&mut connection).await?;
        connection.close().await.map(|()| done.rows_affected())
    })
}

/// On a thread of its own, so that async tests can call it too.
fn block_on<T: Send>(work: impl Future<Output = T> + Send) -> T {
    let runtime = || tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    thread::scope(|scope| scope.spawn(|| runtime().block_on(work)).join().unwrap())
}
