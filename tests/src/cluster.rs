//! Several nodes, each with a data folder of its own, on one PostgreSQL database.

use std::fs;
use std::process::Child;

use crate::served::{signal, start};
use crate::{Home, Inquest, Served, rpc::AGENT};

const KEY_FILES: [&str; 2] = ["log.key", "secrets.key"];

/// A database and the keys that its nodes share. It has to outlive them.
pub struct Cluster {
    /// For local commands, such as `account create` and `log audit`.
    pub inquest: Inquest,
    url: String,
    configure: Box<dyn Fn(Inquest) -> Inquest + Send + Sync>,
}

/// A running `inquest worker`, killed when dropped.
pub struct Worker {
    /// Its installation.
    pub inquest: Inquest,
    /// Where its probes and metrics are.
    pub url: String,
    process: Child,
}

impl Cluster {
    /// On the suite's server. Every node is set up by `configure`.
    pub fn new(configure: impl Fn(Inquest) -> Inquest + Send + Sync + 'static) -> Self {
        let home = Home::on_postgres();
        let url = home.database_url().unwrap();
        Self::with_home(home, url, Box::new(configure))
    }

    /// The same on an empty database of a server that the test has started.
    pub fn at(url: &str, configure: impl Fn(Inquest) -> Inquest + Send + Sync + 'static) -> Self {
        Self::with_home(Home::on_sqlite(), url.to_owned(), Box::new(configure))
    }

    fn with_home(home: Home, url: String, configure: Box<dyn Fn(Inquest) -> Inquest + Send + Sync>) -> Self {
        let inquest = configure(Inquest::at(home).with_env("INQUEST_DATABASE_URL", &url));
        // The first command makes the tables and the keys.
        inquest.json(&["log", "audit"]);
        Self { inquest, url, configure }
    }

    /// Another installation on the database, with copies of the keys. Start it with `serve`, `serve_with` or `work`.
    ///
    /// Only the first server prints the admin key.
    pub fn node(&self) -> Inquest {
        let node = Inquest::at(Home::on_sqlite()).with_env("INQUEST_DATABASE_URL", &self.url);
        for name in KEY_FILES {
            fs::copy(self.inquest.home().join(name), node.home().join(name)).unwrap();
        }
        (self.configure)(node)
    }
}

impl Inquest {
    /// Starts its worker.
    pub fn work(self) -> Worker {
        let (process, url, _) = start(&self, "worker", &[]);
        Worker { inquest: self, url, process }
    }
}

impl Worker {
    /// The status and the body of a probe or of the metrics.
    pub fn get(&self, path: &str) -> (u16, String) {
        let mut response = AGENT.get(format!("{}{path}", self.url)).call().unwrap();
        (response.status().as_u16(), response.body_mut().read_to_string().unwrap())
    }

    /// The value of one series.
    pub fn metric(&self, series: &str) -> Option<f64> {
        metric(&self.get("/metrics").1, series)
    }

    /// Sends a signal, such as `STOP` or `CONT`.
    pub fn signal(&self, name: &str) {
        signal(self.process.id(), name);
    }

    /// Ends it as `kill -9` does.
    pub fn kill(&mut self) {
        // It may have ended already.
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }

    /// Asks it to stop, and returns its exit code.
    pub fn stop(&mut self) -> Option<i32> {
        self.signal("TERM");
        self.process.wait().unwrap().code()
    }

    /// Kills it and starts it again.
    pub fn restart(&mut self) {
        self.kill();
        (self.process, self.url, _) = start(&self.inquest, "worker", &[]);
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.kill();
    }
}

impl Served {
    /// The value of one series.
    pub fn metric(&self, series: &str) -> Option<f64> {
        metric(&self.get("", "/metrics").text(), series)
    }
}

fn metric(text: &str, series: &str) -> Option<f64> {
    text.lines().find_map(|line| line.strip_prefix(series)?.strip_prefix(' ')?.parse().ok())
}
