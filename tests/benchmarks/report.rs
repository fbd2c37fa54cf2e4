//! Whole token reports, cold and in a warm server, beside WhatsABI with viem. The node is 50 ms away.

use inquest_tests::{Proxy, findings};
use serde_json::{Value, json};

use crate::{
    filled::{ACCOUNTS, Database, Filled},
    load::report_run,
    measure::{Samples, Target, milliseconds, timed},
    peers,
    settings::{Arguments, stored_runs},
    worlds::{self, ROUND_TRIP, far_node},
};

const DEFAULT_STRIDE: usize = 3;

/// The reports of one kind.
#[derive(Default)]
struct Reports {
    milliseconds: Samples,
    json_rpc_requests: Samples,
    http_requests: Samples,
    calls: Samples,
}

pub(crate) fn run(arguments: &Arguments) {
    let mut store = Filled::new(Database::Sqlite, stored_runs());
    let key = store.key(ACCOUNTS[0]);
    let [mut cold, mut unseen, mut new_block, mut same_block] = <[Reports; 4]>::default();
    let [mut in_turn, mut at_once] = <[Samples; 2]>::default();
    for (anvil, tokens) in worlds::tokens(arguments.number_or(DEFAULT_STRIDE)) {
        let node = far_node(&anvil, &[]);
        for (token, peer) in tokens.iter().zip(peers::whatsabi(node.url(), &tokens)) {
            let run = || store.inquest.run(&["report", token, "--rpc", node.url(), "--json"]).exits(0).stdout.into();
            let report = cold.time(&node, run);
            if let Some(ours) = findings(&report, "evm.token").first().filter(|_| peer["supply"].is_string()) {
                assert_eq!(ours["data"]["total_supply"], peer["supply"], "{token}");
            }
            in_turn.push(peer["in_turn"].as_f64().unwrap());
            at_once.push(peer["at_once"].as_f64().unwrap());
        }
        store = store.configure(|it| it.with_upstreams("ethereum", json!([node.url()])));
        store.serving(|served, _| {
            for token in &tokens {
                let run = || served.post(&key, "/v1/runs?wait=true", &report_run("ethereum", token)).body;
                let first = unseen.time(&node, run);
                anvil.mine(1);
                let later = [new_block.time(&node, run), same_block.time(&node, run)];
                assert_eq!(
                    later[0]["network"]["block"]["number"],
                    anvil.head(),
                    "the report on {token} is of an old block"
                );
                assert_eq!(outcomes(&later[0]), outcomes(&later[1]), "{token}");
                if outcomes(&first) != outcomes(&later[0]) {
                    eprintln!("{token}: the new block changed an outcome");
                }
            }
        });
        store.runs += 4 * tokens.len();
    }

    println!("{} tokens, with the node {ROUND_TRIP:?} away, in a store of {} runs.", in_turn.len(), stored_runs());
    println!("{:<52}{:>8}{:>8}{:>8}", "", "median", "p90", "most");
    cold.print("cold, in a new process");
    unseen.print("server, first sight");
    new_block.print("warm server, new block");
    same_block.print("warm server, same block");
    row("WhatsABI and then the five getters: ms", &in_turn);
    row("WhatsABI and the getters at once: ms", &at_once);
    Target::AtMost(600.0).judge("cold", cold.milliseconds.median(), "ms");
    for (name, warm) in [("warm, at a new block", new_block), ("warm, at the same block", same_block)] {
        let ratio = warm.milliseconds.median() / in_turn.median();
        Target::AtMost(1.0).judge(name, ratio, "times as long as WhatsABI and then the getters");
    }
    store.audit();
}

impl Reports {
    fn time(&mut self, node: &Proxy, run: impl FnOnce() -> Vec<u8>) -> Value {
        node.clear();
        let (time, report) = timed(run);
        let report: Value = serde_json::from_slice(&report).unwrap();
        assert!(report["status"] == "complete" || report["status"] == "partial", "{report}");
        eprintln!("{}: {time:.0?}, {}", report["inputs"]["address"], report["usage"]);
        self.milliseconds.push(milliseconds(time));
        self.json_rpc_requests.push(node.calls().len() as f64);
        self.http_requests.push(node.requests().len() as f64);
        self.calls.push(report["usage"]["calls"].as_f64().unwrap());
        report
    }

    fn print(&self, name: &str) {
        row(&format!("{name}: ms"), &self.milliseconds);
        row("  JSON-RPC requests", &self.json_rpc_requests);
        row("  HTTP requests", &self.http_requests);
        row("  calls", &self.calls);
    }
}

fn outcomes(report: &Value) -> Vec<[&Value; 2]> {
    report["findings"].as_array().unwrap().iter().map(|finding| [&finding["check"], &finding["outcome"]]).collect()
}

fn row(name: &str, samples: &Samples) {
    let [median, high, most] = [50, 90, 100].map(|percent| samples.percentile(percent));
    println!("{name:<52}{median:>8.0}{high:>8.0}{most:>8.0}");
}
