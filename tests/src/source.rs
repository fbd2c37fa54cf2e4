//! One step of a source's tool, against a local server that stands in for all the sources.

use serde_json::{Value, json};

use crate::{Agent, Inquest, Reply, Request, WebServer, step};

/// The hosts of the sources that have adapters.
const SOURCE_HOSTS: [&str; 7] = [
    "api.coingecko.com",
    "pro-api.coingecko.com",
    "api.dexscreener.com",
    "api.etherscan.io",
    "sourcify.dev",
    "api.blockscout.com",
    "api.safe.global",
];

/// A server for every source.
pub fn sources(answer: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> WebServer {
    WebServer::start(&SOURCE_HOSTS, answer)
}

/// An installation that reads the sources from `server`, and never waits to ask again.
pub fn with_sources(server: &WebServer) -> Inquest {
    let entries = SOURCE_HOSTS.map(|host| format!("{host:?} = {{ allow = true, retries = 0 }}\n"));
    Inquest::new().with_web(server).with_policy(&format!("[web]\n{}", entries.concat()))
}

/// The report of an agent whose one step, `ask`, has this tool. Its run has been replayed, and it has no node.
#[track_caller]
pub fn ask_source(inquest: &Inquest, network: &str, subject: &str, tool: &str, with: Value) -> Value {
    let agent = Agent::new().set("permissions/networks", json!([network])).step("ask", tool, with);
    let report = agent.run(inquest, subject, &["--json"]).json();
    assert!(report["run"].is_string(), "{report:#}");
    assert_eq!(inquest.json(&["verify", &inquest.export(&report)])["replayed"], true);
    report
}

/// The error code of the step of [`ask_source`], which must have left nothing that looks like an answer.
#[track_caller]
pub fn source_error(report: &Value) -> &str {
    assert_ne!(report["status"], "complete", "{report:#}");
    assert!(report["findings"].as_array().unwrap().iter().all(|finding| finding["outcome"] == "not_checked"));
    step(report, "ask")["error_code"].as_str().unwrap()
}

impl Request {
    /// The value of a parameter of the query, as sent.
    pub fn parameter(&self, name: &str) -> Option<&str> {
        self.path.split_once('?')?.1.split('&').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))
    }
}
