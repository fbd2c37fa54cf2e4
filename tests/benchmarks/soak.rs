//! A server's memory under a steady mix of runs, scripts, searches, console pages and MCP calls.

use std::{
    sync::atomic::{AtomicBool, AtomicUsize, Ordering},
    thread::{scope, sleep},
    time::{Duration, Instant},
};

use inquest_tests::{Agent, Answer, Anvil, Served, Session, demo_node};
use serde_json::{Value, json};

use crate::{
    filled::{ACCOUNTS, COMMON_ADDRESS, Database, Filled},
    load::{balance_run, new_address, report_run},
    machine::Memory,
    measure::{Target, figure},
    settings::{Arguments, stored_runs},
    worlds::DEMO_TOKEN,
};

const DEFAULT_SECONDS: usize = 600;
const READINGS: u32 = 20;
/// The growth that still counts as none, in MB a minute.
const FLAT: f64 = 1.0;
const BLOCK_TIME: Duration = Duration::from_secs(2);

/// One client: its name, its pause in milliseconds, and what it does. That gives the number of runs that it made.
type Client<'a> = (&'a str, u64, &'a (dyn Fn() -> usize + Sync));

pub(crate) fn run(arguments: &Arguments) {
    let (time, anvil) = (Duration::from_secs(arguments.number_or(DEFAULT_SECONDS) as u64), demo_node());
    let store = Filled::new(Database::Sqlite, stored_runs());
    let mut store = store.configure(|it| it.with_upstreams("local", json!([anvil.url()])));
    let key = store.key(ACCOUNTS[1]);
    let (runs, readings) = store.serving(|served, _| mix(served, &anvil, &key, time));
    let settled = &readings[readings.len() / 2..];
    println!("The trend is {} MB a minute over the whole time, in which the caches fill.", figure(slope(&readings)));
    Target::AtMost(FLAT).judge("growth over the second half", slope(settled), "MB a minute");
    store.runs += runs;
    store.audit();
}

/// Gives the number of runs, and the resident megabytes by the minute.
fn mix(served: &Served, anvil: &Anvil, key: &str, time: Duration) -> (usize, Vec<[f64; 2]>) {
    let author = served.account("soak", "run,publish");
    let script = "export default (input) => ({ digits: [...input.subject].sort().join('') })";
    let agent = Agent::new().set("name", "soak/script").slots(1);
    served.publish(&author, &agent.guest("sorted", "script", script, json!({"subject": Agent::SUBJECT})).text());
    let session = Session::signed_in(served, key);

    let run = |key: &str, request: Value| {
        let report = served.post(key, "/v1/runs?wait=true", &request).is(200);
        assert!(report["status"] == "complete" || report["status"] == "partial", "{report}");
        report["run"].as_str().unwrap().to_owned()
    };
    let succeeds = |answer: Answer| assert_eq!(answer.status, 200, "{}", answer.text());
    let clients: [Client; 6] = [
        ("balances", 5, &|| ["local", "demo"].map(|network| run(key, balance_run(network))).len()),
        ("scripts", 20, &|| {
            run(&author, json!({"agent": "soak/script", "network": "demo", "inputs": {"subject": new_address()}}));
            1
        }),
        ("token reports in the console", 500, &|| {
            let run = run(key, report_run("local", DEMO_TOKEN));
            let own = ["", "/evidence", "/bundle"].map(|page| format!("/runs/{run}{page}"));
            let pages = ["/", "/runs", "/agents", "/audit"].into_iter().chain(own.iter().map(String::as_str));
            pages.for_each(|page| succeeds(session.get(page)));
            1
        }),
        ("searches", 50, &|| {
            let by_address = [COMMON_ADDRESS, &new_address()].map(|address| format!("evidence?address={address}"));
            let lists = by_address.iter().map(String::as_str).chain(["evidence/runs", "refusals", "runs"]);
            lists.for_each(|list| succeeds(served.get(key, &format!("/v1/{list}"))));
            0
        }),
        ("MCP", 20, &|| {
            assert!(mcp(served, key, "tools/list", json!({})).contains("inquest_balance"));
            let call = json!({"name": "inquest_balance", "arguments": {"address": new_address(), "network": "demo"}});
            let result = mcp(served, key, "tools/call", call);
            assert!(result.contains(r#""status":"complete""#), "{result}");
            1
        }),
        ("blocks", BLOCK_TIME.as_millis() as u64, &|| {
            anvil.mine(1);
            0
        }),
    ];
    watch(served, &clients, time)
}

fn watch(served: &Served, clients: &[Client], time: Duration) -> (usize, Vec<[f64; 2]>) {
    let (start, is_over, runs) = (Instant::now(), &AtomicBool::new(false), &AtomicUsize::new(0));
    let readings = scope(|threads| {
        for (name, pause, act) in clients {
            threads.spawn(move || {
                let mut turns = 0;
                while !is_over.load(Ordering::Relaxed) {
                    runs.fetch_add(act(), Ordering::Relaxed);
                    turns += 1;
                    sleep(Duration::from_millis(*pause));
                }
                println!("{name}: {turns} turns");
            });
        }
        println!("{:>8}{:>10}{:>14}{:>14}", "seconds", "runs", "resident MB", "anonymous MB");
        let read = |number| {
            let due = time * number / READINGS;
            sleep(due.saturating_sub(start.elapsed()));
            let Memory { resident, anonymous, .. } = Memory::of(served.pid())?;
            println!("{:>8}{:>10}{resident:>14.1}{anonymous:>14.1}", due.as_secs(), runs.load(Ordering::Relaxed));
            Some([due.as_secs_f64() / 60.0, resident])
        };
        let readings: Option<_> = (1..=READINGS).map(read).collect();
        is_over.store(true, Ordering::Relaxed);
        readings.unwrap_or_else(|| panic!("the server died"))
    });
    (runs.load(Ordering::Relaxed), readings)
}

fn mcp(served: &Served, key: &str, method: &str, params: Value) -> String {
    let bearer = format!("Bearer {key}");
    let accepted = "application/json, text/event-stream";
    let headers = [("accept", accepted), ("content-type", "application/json"), ("authorization", &bearer)];
    let request = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
    served.send("POST", "/mcp", &headers, request.to_string()).text()
}

/// Of the least-squares line.
fn slope(points: &[[f64; 2]]) -> f64 {
    let mean = |axis: usize| points.iter().map(|point| point[axis]).sum::<f64>() / points.len() as f64;
    let moment = |axis: usize| points.iter().map(|it| (it[0] - mean(0)) * (it[axis] - mean(axis))).sum::<f64>();
    moment(1) / moment(0)
}
