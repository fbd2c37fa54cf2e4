//! A PostgreSQL server of one's own, with its default settings, so that it syncs the disk.

use std::{path::PathBuf, process::Command};

use tempfile::TempDir;

use crate::{Output, process::tool};

/// A running server, stopped and removed when dropped.
pub struct Postgres {
    folder: TempDir,
    url: String,
}

impl Postgres {
    /// Starts one, with settings such as `shared_buffers=1GB`.
    pub fn start(settings: &[&str]) -> Self {
        let mut server = Self { folder: TempDir::new().unwrap(), url: String::new() };
        server.url = server.control("start", settings).exits(0).stdout.trim().to_owned();
        server
    }

    /// Its URL, without a database. It has one, `postgres`, which is empty.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// Its data folder.
    pub fn data(&self) -> PathBuf {
        self.folder.path().join("data")
    }

    /// Stops it, does the work, and starts it again.
    pub fn while_down<T>(&self, work: impl FnOnce() -> T) -> T {
        self.control("halt", &[]).exits(0);
        let done = work();
        self.control("restart", &[]).exits(0);
        done
    }

    /// Restarts it in one of `pg_ctl`'s modes: `immediate` is a crash.
    pub fn restart(&self, mode: &str) {
        self.control("restart", &[mode]).exits(0);
    }

    /// Ends every client's session, as an administrator can.
    pub fn end_sessions(&self) {
        let sql = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = 'inquest'";
        assert!(crate::home::execute(&format!("{}/postgres", self.url), sql).unwrap() > 0);
    }

    fn control(&self, action: &str, arguments: &[&str]) -> Output {
        let output = Command::new(tool("postgres")).arg(action).arg(self.folder.path()).args(arguments).output();
        Output::new("postgres", &[action], output.unwrap())
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.control("stop", &[]);
    }
}
