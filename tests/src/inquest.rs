//! The binary under test, in a data folder of its own.

use std::collections::BTreeMap;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs};

use serde_json::{Value, json};
use socket2::{Domain, Socket, Type};
use tempfile::TempDir;

use crate::{Home, Output, WebServer, workspace};

/// A loopback URL that refuses connections. Its port stays bound, so that nothing else can come to listen there.
pub fn dead_url() -> String {
    static SOCKET: LazyLock<Socket> = LazyLock::new(|| {
        let socket = Socket::new(Domain::IPV4, Type::STREAM, None).unwrap();
        socket.bind(&SocketAddr::from((Ipv4Addr::LOCALHOST, 0)).into()).unwrap();
        socket
    });
    format!("http://{}", SOCKET.local_addr().unwrap().as_socket().unwrap())
}

/// One installation: a data folder and a working folder, both temporary.
///
/// Every network with public endpoints, and every host of the default policy, is configured with [`dead_url`] instead, so no test can reach one.
pub struct Inquest {
    home: Home,
    folder: TempDir,
    upstreams: BTreeMap<String, Value>,
    routes: BTreeMap<String, String>,
    certificates: Vec<String>,
    more_config: String,
    environment: BTreeMap<String, String>,
}

impl Default for Inquest {
    fn default() -> Self {
        Self::new()
    }
}

impl Inquest {
    /// An installation that has never run, on the database of this pass of the suite.
    pub fn new() -> Self {
        Self::at(Home::new())
    }

    /// An installation with this data folder and database. Its configuration is written anew.
    pub fn at(home: Home) -> Self {
        let catalogue = fs::read_to_string(workspace().join("policies/data/networks.toml")).unwrap();
        let catalogue: Value = toml::from_str(&catalogue).unwrap();
        let public = catalogue["network"].as_array().unwrap().iter().filter(|entry| entry.get("upstreams").is_some());
        let upstreams = public.map(|entry| (entry["id"].as_str().unwrap().to_owned(), json!([dead_url()]))).collect();
        let policy: Value = toml::from_str(include_str!("../../policies/data/policy.toml")).unwrap();
        let to_nowhere = |host: &String| (host.clone(), dead_url().replace("http://", ""));
        let routes = policy["web"].as_object().unwrap().keys().map(to_nowhere).collect();
        let folder = TempDir::new().unwrap();
        let inquest = Self {
            home,
            folder,
            upstreams,
            routes,
            certificates: Vec::new(),
            more_config: String::new(),
            environment: BTreeMap::new(),
        };
        inquest.write_config();
        inquest
    }

    /// Configures a network's upstreams: an array of URLs, or of objects with `url` and its options.
    pub fn with_upstreams(mut self, network: &str, upstreams: Value) -> Self {
        self.upstreams.insert(network.to_owned(), upstreams);
        self.write_config();
        self
    }

    /// Routes a server's hosts to it, and trusts its certificate.
    pub fn with_web(mut self, server: &WebServer) -> Self {
        let file = format!("{}.pem", server.address.port());
        fs::write(self.home().join(&file), &server.certificate).unwrap();
        self.certificates.push(file);
        self.routes.extend(server.hosts.iter().map(|host| (host.clone(), server.address.to_string())));
        self.write_config();
        self
    }

    /// Adds tables to `config.toml`.
    pub fn with_config(mut self, tables: &str) -> Self {
        self.more_config.extend(["\n", tables]);
        self.write_config();
        self
    }

    /// Writes the operator's `policy.toml`.
    pub fn with_policy(self, policy: &str) -> Self {
        fs::write(self.home().join("policy.toml"), policy).unwrap();
        self
    }

    /// Sets a variable for every command. Nothing is inherited from the test's own environment.
    pub fn with_env(mut self, name: &str, value: &str) -> Self {
        self.environment.insert(name.to_owned(), value.to_owned());
        self
    }

    /// The data folder.
    pub fn home(&self) -> &Path {
        self.home.path()
    }

    /// The data folder with its database.
    pub fn storage(&self) -> &Home {
        &self.home
    }

    /// Writes a file into the working folder, where commands find it by its name.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.folder.path().join(name);
        fs::write(&path, content).unwrap();
        path
    }

    /// Reads a file of the working folder.
    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.folder.path().join(name)).unwrap()
    }

    /// Runs a command to its end, whatever its exit code.
    pub fn run(&self, arguments: &[&str]) -> Output {
        self.run_with_input(arguments, "")
    }

    /// The same, with this on its standard input.
    pub fn run_with_input(&self, arguments: &[&str], input: &str) -> Output {
        Output::of(self.command(arguments), arguments, input)
    }

    /// A command that is set up, and not started.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(binary());
        command
            .args(arguments)
            .current_dir(&self.folder)
            .env_clear()
            .env("INQUEST_HOME", self.home())
            .env("INQUEST_CACHE", crate::shared_cache())
            .env("INQUEST_SCRIPT_ENGINE", crate::script_engine())
            .env("npm_config_registry", dead_url())
            .envs(self.home.database_url().map(|url| ("INQUEST_DATABASE_URL", url)))
            .envs(&self.environment);
        command
    }

    /// Runs a command with `--json` that has to succeed, and returns its document.
    #[track_caller]
    pub fn json(&self, arguments: &[&str]) -> Value {
        self.run(&[arguments, &["--json"]].concat()).exits(0).json()
    }

    /// Runs a command with `--json` that has to exit with `code`, and returns its error's message and hint.
    #[track_caller]
    pub fn error(&self, arguments: &[&str], code: i32) -> String {
        let document = self.run(&[arguments, &["--json"]].concat()).exits(code).json();
        let error = &document["error"];
        assert!(error["code"].is_string(), "not an error: {document:#}");
        format!("{}\n{}", error["message"].as_str().unwrap(), error["hint"].as_str().unwrap_or_default())
    }

    /// Exports the bundle of a report's run, and returns the name of its file.
    #[track_caller]
    pub fn export(&self, report: &Value) -> String {
        let run = report["run"].as_str().unwrap();
        let name = format!("{run}.json");
        self.run(&["evidence", "export", run, "-o", &name]).exits(0);
        name
    }

    /// Exports a report's run, and requires `verify` to reach the same report from the bundle.
    #[track_caller]
    pub fn assert_replays(&self, report: &Value) {
        assert_eq!(self.json(&["verify", &self.export(report)])["replayed"], true);
    }

    fn write_config(&self) {
        let networks: BTreeMap<_, _> =
            self.upstreams.iter().map(|(id, list)| (id, json!({"upstreams": list}))).collect();
        let config =
            json!({"networks": networks, "outbound": {"routes": self.routes, "certificates": self.certificates}});
        fs::write(self.home().join("config.toml"), toml::to_string(&config).unwrap() + &self.more_config).unwrap();
    }
}

/// Test executables are in `target/PROFILE/deps`, and the binary is one folder up.
fn binary() -> PathBuf {
    let path = env::current_exe().unwrap().ancestors().nth(2).unwrap().join("inquest");
    assert!(path.exists(), "{} is missing: tests/run builds it", path.display());
    path
}
