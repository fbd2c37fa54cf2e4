//! Installations whose stores hold many runs. Each is filled once, kept in `target/filled`, and copied for every use.

mod copies;
mod recipes;

use std::{
    fmt, fs, mem,
    path::Path,
    process::{Command, Stdio},
    thread::sleep,
    time::{Duration, Instant},
};

pub(crate) use copies::{AT_ONCE, Replies, copy, run_id, started_at};
use inquest_evidence::Digest;
use inquest_store::{Audit, DatabaseUrl, Location, Store};
use inquest_tests::{Home, Inquest, Postgres, Served, workspace};
pub(crate) use recipes::{ACCOUNTS, AGENTS, COMMON_ADDRESS, ITEMS_PER_RUN, RARE_ADDRESS};
use sqlx::{Connection as _, PgConnection};
use tokio::runtime::Runtime;

use crate::{machine::Memory, peers::output_of};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Database {
    Sqlite,
    /// With its default settings, so it syncs the disk.
    Postgres,
}

/// An installation and its database.
pub(crate) struct Filled {
    pub(crate) inquest: Inquest,
    /// How many runs an audit has to find.
    pub(crate) runs: usize,
    postgres: Option<Postgres>,
}

/// An audit that found the store intact.
pub(crate) struct Audited {
    pub(crate) time: Duration,
    pub(crate) peak_megabytes: f64,
    /// Of the bodies, uncompressed.
    pub(crate) bytes: u64,
}

impl Database {
    pub(crate) const ALL: [Self; 2] = [Self::Sqlite, Self::Postgres];

    /// Changes with the code that fills a store, and with its tables.
    fn fingerprint(self) -> String {
        let folder = if self == Self::Sqlite { "sqlite" } else { "postgres" };
        let migrations = fs::read_dir(workspace().join("platform/store/migrations").join(folder)).unwrap();
        let mut parts: Vec<_> = migrations.map(|entry| fs::read_to_string(entry.unwrap().path()).unwrap()).collect();
        parts.extend([include_str!("recipes.rs"), include_str!("copies.rs")].map(str::to_owned));
        parts.sort();
        format!("{:.8}", Digest::of(parts.concat()).to_string())
    }
}

impl fmt::Display for Database {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(if *self == Self::Sqlite { "SQLite" } else { "PostgreSQL" })
    }
}

impl Filled {
    /// With this many small runs, and one real one for each of [`AGENTS`].
    pub(crate) fn new(database: Database, copies: usize) -> Self {
        Self::kept(database, "runs", copies + AGENTS.len(), |filled| recipes::small_runs(filled, copies))
    }

    /// With this many real reports on the corpus's tokens.
    pub(crate) fn with_token_reports(reports: usize) -> Self {
        Self::kept(Database::Sqlite, "reports", reports, |filled| recipes::token_reports(filled, reports))
    }

    fn kept(database: Database, contents: &str, runs: usize, fill: impl FnOnce(&Self)) -> Self {
        let shelf = workspace().join(format!("target/filled/{database}-{runs}-{contents}"));
        let (kept, home) = (shelf.join(database.fingerprint()), Home::on_sqlite());
        let postgres = (database == Database::Postgres).then(|| Postgres::start(&[]));
        let exists = kept.exists();
        if exists {
            copy_folder(&kept.join("home"), home.path());
            postgres.iter().for_each(|server| server.while_down(|| copy_folder(&kept.join("data"), &server.data())));
        }
        let mut filled = Self { inquest: Inquest::at(home), runs, postgres };
        if let Some(url) = filled.database_url() {
            filled = filled.configure(|inquest| inquest.with_env("INQUEST_DATABASE_URL", &url));
        }
        if !exists {
            let start = Instant::now();
            fill(&filled);
            filled.keep(&shelf, &kept);
            eprintln!("filled {database} with {runs} {contents} in {:.0?}", start.elapsed());
        }
        // Every copy is on the disk before anything is timed.
        output_of(Command::new("sync").arg("--file-system").arg(filled.inquest.home()));
        filled
    }

    /// Replaces whatever an older recipe left on the shelf.
    fn keep(&self, shelf: &Path, kept: &Path) {
        if shelf.exists() {
            fs::remove_dir_all(shelf).unwrap();
        }
        let unfinished = shelf.join("unfinished");
        fs::create_dir_all(&unfinished).unwrap();
        self.settle();
        copy_folder(self.inquest.home(), &unfinished.join("home"));
        if let Some(server) = &self.postgres {
            server.while_down(|| copy_folder(&server.data(), &unfinished.join("data")));
            // They name the port and the folder, so each server keeps its own.
            for own in ["postgresql.conf", "postmaster.opts"] {
                fs::remove_file(unfinished.join("data").join(own)).unwrap();
            }
        }
        fs::rename(unfinished, kept).unwrap();
    }

    pub(crate) fn configure(self, change: impl FnOnce(Inquest) -> Inquest) -> Self {
        Self { inquest: change(self.inquest), ..self }
    }

    pub(crate) fn is_on_postgres(&self) -> bool {
        self.postgres.is_some()
    }

    /// A new key of one of [`ACCOUNTS`].
    pub(crate) fn key(&self, account: &str) -> String {
        self.inquest.json(&["account", "key", account])["key"].as_str().unwrap().to_owned()
    }

    /// Starts its server with no limit on requests, gives `work` that and the time of its start, and stops it.
    pub(crate) fn serving<T>(&mut self, work: impl FnOnce(&Served, Instant) -> T) -> T {
        let (inquest, started) = (mem::take(&mut self.inquest), Instant::now());
        let mut served = inquest.serve_with(&["--rate", "0"]);
        let result = work(&served, started);
        assert_eq!(served.stop(), Some(0));
        mem::swap(&mut self.inquest, &mut served.inquest);
        result
    }

    /// Opens its store in this process.
    pub(crate) fn with_store<T>(&self, work: impl AsyncFnOnce(&Store) -> T) -> T {
        let database_url = self.database_url().map(DatabaseUrl);
        Runtime::new().unwrap().block_on(async {
            let store = Store::open(&Location { database_url, ..Location::sqlite(self.inquest.home()) }).await.unwrap();
            let result = work(&store).await;
            store.close().await;
            result
        })
    }

    /// Runs `log audit`, which has to find every run and no problem.
    pub(crate) fn audit(&self) -> Audited {
        let printed = fs::File::create(self.inquest.write("audit.json", "")).unwrap();
        let (start, mut peak_megabytes) = (Instant::now(), 0.0);
        let mut command = self.inquest.command(&["log", "audit", "--json"]);
        let mut process = command.stdin(Stdio::null()).stdout(printed).spawn().unwrap();
        while process.try_wait().unwrap().is_none() {
            peak_megabytes = Memory::of(process.id()).map_or(peak_megabytes, |memory| memory.peak);
            sleep(Duration::from_millis(2));
        }
        let (time, printed) = (start.elapsed(), self.inquest.read("audit.json"));
        let audit: Audit = serde_json::from_str(&printed).unwrap_or_else(|_| panic!("no audit: {printed}"));
        assert_eq!((audit.problems, audit.runs), (Vec::new(), self.runs as u64));
        Audited { time, peak_megabytes, bytes: audit.bytes }
    }

    /// Does the work that PostgreSQL leaves to the background, so that it cannot slow what is timed next.
    pub(crate) fn settle(&self) {
        let Some(url) = self.database_url() else { return };
        Runtime::new().unwrap().block_on(async {
            let mut connection = PgConnection::connect(&url).await.unwrap();
            for chore in ["VACUUM ANALYZE", "CHECKPOINT"] {
                sqlx::raw_sql(chore).execute(&mut connection).await.unwrap();
            }
        });
    }

    /// The size of its tables and indexes.
    pub(crate) fn bytes(&self) -> u64 {
        let Some(url) = self.database_url() else {
            return fs::metadata(self.inquest.home().join("inquest.db")).unwrap().len();
        };
        Runtime::new().unwrap().block_on(async {
            let mut connection = PgConnection::connect(&url).await.unwrap();
            let sql = "SELECT CAST(sum(pg_total_relation_size(relid)) AS BIGINT) FROM pg_stat_user_tables";
            sqlx::query_scalar::<_, i64>(sql).fetch_one(&mut connection).await.unwrap().cast_unsigned()
        })
    }

    fn database_url(&self) -> Option<String> {
        self.postgres.as_ref().map(|server| format!("{}/postgres", server.url()))
    }
}

/// With owners and modes, which PostgreSQL depends on. The folders in `to` go first, and its other files stay.
fn copy_folder(from: &Path, to: &Path) {
    let old = fs::read_dir(to).into_iter().flatten().map(|entry| entry.unwrap().path());
    for path in old.filter(|path| path.is_dir()) {
        fs::remove_dir_all(path).unwrap();
    }
    output_of(Command::new("cp").args(["--archive", "--no-target-directory"]).args([from, to]));
}
