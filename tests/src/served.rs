//! `inquest serve` on a free port, and a plain HTTP client for it.

use std::fs::{self, File};
use std::process::{Child, Command, Stdio};

use serde_json::Value;
use ureq::http::{HeaderMap, Request};

use crate::{Inquest, Output, rpc::AGENT};

const LOG_FILE: &str = "serve.log";

/// A running server, killed when dropped.
pub struct Served {
    /// Its installation, for local commands on the same data folder.
    pub inquest: Inquest,
    /// Where it listens, with no slash at the end.
    pub url: String,
    /// The key that its first start printed.
    pub admin: String,
    options: Vec<String>,
    process: Child,
}

/// An HTTP response.
#[derive(Debug)]
pub struct Answer {
    /// The status code.
    pub status: u16,
    /// The whole body.
    pub body: Vec<u8>,
    /// The headers.
    pub headers: HeaderMap,
}

impl Inquest {
    /// Starts its server.
    pub fn serve(self) -> Served {
        self.serve_with(&[])
    }

    /// The same, with further options.
    pub fn serve_with(self, options: &[&str]) -> Served {
        let options: Vec<_> = options.iter().map(ToString::to_string).collect();
        let (process, url, key) = start(&self, "serve", &options);
        Served { inquest: self, url, admin: key.unwrap_or_default(), options, process }
    }
}

pub(crate) fn signal(pid: u32, name: &str) {
    assert!(Command::new("sh").args(["-c", &format!("kill -{name} {pid}")]).status().unwrap().success());
}

/// Starts `serve` or `worker`, and gives its URL and the key that it printed.
pub(crate) fn start(inquest: &Inquest, role: &str, options: &[String]) -> (Child, String, Option<String>) {
    let path = inquest.home().join(LOG_FILE);
    let log = File::options().create(true).append(true).open(&path).unwrap();
    let mut command = inquest.command(&[role, "--listen", "127.0.0.1:0", "--json"]);
    let mut process = command.args(options).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(log).spawn().unwrap();
    let printed = serde_json::Deserializer::from_reader(process.stdout.as_mut().unwrap()).into_iter().next();
    let printed: Value = printed.and_then(Result::ok).unwrap_or_default();
    let url = printed["url"].as_str().unwrap_or_else(|| panic!("no server: {:?}", fs::read_to_string(path)));
    (process, url.to_owned(), printed["key"].as_str().map(str::to_owned))
}

impl Served {
    /// Makes an account with these scopes, such as `run,publish`, and returns its key.
    pub fn account(&self, name: &str, scopes: &str) -> String {
        self.inquest.json(&["account", "create", name, "--scope", scopes])["key"].as_str().unwrap().to_owned()
    }

    /// Publishes a declaration that has to be new and valid.
    #[track_caller]
    pub fn publish(&self, key: &str, declaration: &str) -> Value {
        self.request("POST", key, "/v1/agents", declaration).is(201)
    }

    /// An empty `key` sends none, here and below.
    pub fn get(&self, key: &str, path: &str) -> Answer {
        self.request("GET", key, path, "")
    }

    /// Posts JSON.
    pub fn post(&self, key: &str, path: &str, body: &Value) -> Answer {
        self.request("POST", key, path, &body.to_string())
    }

    /// Puts JSON.
    pub fn put(&self, key: &str, path: &str, body: &Value) -> Answer {
        self.request("PUT", key, path, &body.to_string())
    }

    /// Deletes.
    pub fn delete(&self, key: &str, path: &str) -> Answer {
        self.request("DELETE", key, path, "")
    }

    /// Any method, with a key.
    pub fn request(&self, method: &str, key: &str, path: &str, body: &str) -> Answer {
        let bearer = format!("Bearer {key}");
        let mut headers = vec![("content-type", "application/json")];
        headers.extend((!key.is_empty()).then_some(("authorization", bearer.as_str())));
        self.send(method, path, &headers, body)
    }

    /// Any request, with just these headers.
    pub fn send(&self, method: &str, path: &str, headers: &[(&str, &str)], body: impl AsRef<[u8]>) -> Answer {
        self.try_send(method, path, headers, body)
            .unwrap_or_else(|| panic!("no answer to {method} {path}: {}", self.log()))
    }

    /// The same; `None` if the connection failed.
    pub fn try_send(
        &self,
        method: &str,
        path: &str,
        headers: &[(&str, &str)],
        body: impl AsRef<[u8]>,
    ) -> Option<Answer> {
        let request = Request::builder().method(method).uri(format!("{}{path}", self.url));
        let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        let response = match body.as_ref() {
            [] if !matches!(method, "POST" | "PUT") => AGENT.run(request.body(()).unwrap()),
            body => AGENT.run(request.body(body).unwrap()),
        };
        let (parts, mut body) = response.ok()?.into_parts();
        Some(Answer {
            status: parts.status.as_u16(),
            body: body.with_config().read_to_vec().ok()?,
            headers: parts.headers,
        })
    }

    /// Runs a command against it with this key, in the installation's working folder but with an empty data folder.
    pub fn run(&self, key: &str, arguments: &[&str]) -> Output {
        self.run_with_input(key, arguments, "")
    }

    /// The same, with this on its standard input.
    pub fn run_with_input(&self, key: &str, arguments: &[&str], input: &str) -> Output {
        let elsewhere = Inquest::new();
        let mut command = self.inquest.command(arguments);
        command.args(["--server", &self.url]).env("INQUEST_KEY", key).env("INQUEST_HOME", elsewhere.home());
        command.env_remove("INQUEST_DATABASE_URL");
        Output::of(command, arguments, input)
    }

    /// Its process's id.
    pub fn pid(&self) -> u32 {
        self.process.id()
    }

    /// All that it wrote to standard error.
    pub fn log(&self) -> String {
        fs::read_to_string(self.inquest.home().join(LOG_FILE)).unwrap()
    }

    /// Sends a signal, such as `KILL`.
    pub fn signal(&self, name: &str) {
        signal(self.pid(), name);
    }

    /// Ends it as `kill -9` does.
    pub fn kill(&mut self) {
        // It may have ended already.
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }

    /// Asks it to stop, and returns its exit code.
    pub fn stop(&mut self) -> Option<i32> {
        signal(self.pid(), "TERM");
        self.process.wait().unwrap().code()
    }

    /// Starts it again on the same data folder, at another port.
    pub fn restart(&mut self) {
        self.kill();
        let key;
        (self.process, self.url, key) = start(&self.inquest, "serve", &self.options);
        assert_eq!(key, None, "the admin key is printed once");
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        self.kill();
    }
}

impl Answer {
    /// The body as text.
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }

    /// The body, which has to be JSON or empty.
    #[track_caller]
    pub fn json(&self) -> Value {
        if self.body.is_empty() {
            return Value::Null;
        }
        serde_json::from_slice(&self.body).unwrap_or_else(|error| panic!("{error} in {}", self.text()))
    }

    /// One header's value.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(|value| value.to_str().unwrap())
    }

    /// Asserts the status, and returns the JSON.
    #[track_caller]
    pub fn is(&self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.text());
        self.json()
    }

    /// Asserts problem details with this status and code, and returns them.
    #[track_caller]
    pub fn fails(&self, status: u16, code: &str) -> Value {
        let problem = self.is(status);
        assert_eq!(self.header("content-type"), Some("application/problem+json"));
        assert_eq!((&problem["status"], &problem["code"]), (&status.into(), &code.into()), "{problem:#}");
        problem
    }
}
