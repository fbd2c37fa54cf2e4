//! A new installation with its server and node, and one way to measure each door.

use std::cell::RefCell;

use inquest_tests::{Answer, Anvil, Inquest, Served, Session};
use serde_json::{Value, json};

use super::meter::{self, Cost};

/// Commands and requests are all the local account's, so each door sees what the others stored.
pub(super) struct Stand<'a> {
    pub(super) anvil: &'a Anvil,
    pub(super) inquest: &'a Inquest,
    served: &'a Served,
    session: Session<'a>,
    costs: RefCell<Vec<(String, Cost)>>,
}

impl Stand<'_> {
    pub(super) fn costs_of(exercise: impl FnOnce(&Stand)) -> Vec<(String, Cost)> {
        let anvil = Anvil::start();
        let served = Inquest::new().with_upstreams("local", json!([anvil.url()])).serve_with(&["--rate", "0"]);
        let session = Session::signed_in(&served, &served.admin);
        let stand =
            Stand { anvil: &anvil, inquest: &served.inquest, served: &served, session, costs: RefCell::default() };
        exercise(&stand);
        stand.costs.take()
    }

    /// Posts without measuring.
    #[track_caller]
    pub(super) fn prepare(&self, path: &str, body: &Value) -> Value {
        succeeded(self.served.post(&self.served.admin, path, body)).json()
    }

    pub(super) fn publish(&self, declaration: &str) {
        self.served.publish(&self.served.admin, declaration);
    }

    pub(super) fn command(&self, label: &str, arguments: &[&str]) {
        let cost = meter::of_command(&self.inquest.command(arguments));
        self.costs.borrow_mut().push((format!("CLI: {label}"), cost));
    }

    pub(super) fn get(&self, label: &str, path: &str) {
        self.request(format!("HTTP: {label}"), || self.served.get(&self.served.admin, path));
    }

    pub(super) fn post(&self, label: &str, path: &str, body: &Value) {
        self.request(format!("HTTP: {label}"), || self.served.post(&self.served.admin, path, body));
    }

    pub(super) fn page(&self, label: &str, path: &str) {
        self.request(format!("Console: {label}"), || self.session.get(path));
    }

    pub(super) fn form(&self, label: &str, path: &str, fields: &[(&str, &str)]) {
        let escaped = |text: &str| text.replace('%', "%25").replace('&', "%26").replace('+', "%2B");
        let fields: Vec<_> = fields.iter().map(|(name, value)| format!("{name}={}", escaped(value))).collect();
        self.request(format!("Console: {label}"), || self.session.post(path, &fields.join("&")));
    }

    pub(super) fn mcp(&self, label: &str, method: &str, params: &Value) {
        let bearer = format!("Bearer {}", self.served.admin);
        let headers = [
            ("accept", "application/json, text/event-stream"),
            ("content-type", "application/json"),
            ("authorization", &bearer),
        ];
        let body = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).to_string();
        self.request(format!("MCP: {label}"), || {
            let answer = self.served.send("POST", "/mcp", &headers, &body);
            let text = answer.text();
            assert!(text.contains(r#""result":"#) && !text.contains(r#""isError":true"#), "{text:.2000}");
            answer
        });
    }

    /// Runs an agent through each door, shows its report, and gives that.
    pub(super) fn run(&self, agent: &str, network: &str, (input, value): (&str, &str)) -> Value {
        let run = json!({"agent": agent, "network": network, "inputs": {input: value}});
        let report = self.prepare("/v1/runs?wait=true", &run);
        assert_ne!(report["status"], "failed", "{report}");
        if input == "transaction" {
            self.inquest.write("transaction.json", value);
            self.command("inspect", &["inspect", "transaction.json", "--network", network]);
        } else {
            self.command("run", &["run", agent, "--network", network, "--input", &format!("{input}={value}")]);
        }
        self.post("run", "/v1/runs?wait=true", &run);
        let tool = agent.replace("acme/", "agent_acme_").replace('/', "_");
        self.mcp("run", "tools/call", &json!({"name": tool, "arguments": {"network": network, input: value}}));
        self.page("report", &format!("/runs/{}", id(&report)));
        report
    }

    /// The same, and then all that an auditor does with such a run.
    pub(super) fn run_and_audit(&self, agent: &str, network: &str, input: (&str, &str)) -> Value {
        let report = self.run(agent, network, input);
        let again = json!({"agent": agent, "network": network, "inputs": {input.0: input.1}});
        let again = self.prepare("/v1/runs?wait=true", &again);
        let (run, later) = (id(&report), id(&again));
        self.command("evidence show", &["evidence", "show", run]);
        self.command("evidence trace", &["evidence", "trace", run]);
        self.command("evidence export", &["evidence", "export", run, "-o", "bundle.json"]);
        self.command("verify", &["verify", "bundle.json"]);
        self.get("bundle", &format!("/v1/runs/{run}/bundle"));
        self.get("compare", &format!("/v1/runs/{later}/diff?from={run}"));
        self.mcp("report", "resources/read", &json!({"uri": format!("inquest://runs/{run}/report")}));
        self.page("evidence", &format!("/runs/{run}/evidence"));
        if let Some(item) = report["evidence"].as_array().unwrap().last() {
            self.page("item", &format!("/runs/{run}/evidence/{}", item["id"].as_str().unwrap()));
        }
        self.page("compare", &format!("/compare?from={run}&to={later}"));
        let bundle = self.inquest.read("bundle.json");
        self.request("Console: verify".into(), || self.session.upload("/audit/verify", &bundle));
        report
    }

    fn request(&self, label: String, send: impl Fn() -> Answer) {
        let cost = meter::of_request(self.served.pid(), || drop(succeeded(send())));
        self.costs.borrow_mut().push((label, cost));
    }
}

#[track_caller]
fn succeeded(answer: Answer) -> Answer {
    assert!((200..300).contains(&answer.status), "{}: {:.3000}", answer.status, answer.text());
    answer
}

fn id(report: &Value) -> &str {
    report["run"].as_str().unwrap()
}
