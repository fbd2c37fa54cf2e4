//! Times a server over ten thousand evidence items and one over the full store, in turns, on each database.

use inquest_evidence::Digest;
use inquest_tests::{Anvil, Inquest, Served};
use serde_json::{Value, json};

use crate::{
    filled::{ACCOUNTS, AGENTS, COMMON_ADDRESS, Database, Filled, ITEMS_PER_RUN, RARE_ADDRESS, run_id, started_at},
    measure::{Samples, milliseconds, timed},
    settings::{Arguments, stored_runs},
};

const FEW_ITEMS: usize = 10_000;
const SAMPLES: usize = 41;
/// Enough for PostgreSQL to settle on its plan for a prepared statement, which it does at the sixth use.
const WARM_UP: usize = 10;

/// A server over one of the stores, and the key of the account that asks.
struct Side<'a> {
    served: &'a Served,
    key: String,
    runs: usize,
}

pub(crate) fn run(arguments: &Arguments) {
    arguments.expect_none();
    let (sizes, anvil) = ([FEW_ITEMS / ITEMS_PER_RUN, stored_runs()], Anvil::start());
    let priced = |inquest: Inquest| {
        inquest.with_upstreams("local", json!([anvil.url()])).with_config("[prices]\nrun = 1\ncall = 1")
    };
    for database in Database::ALL {
        let stores = sizes.map(|runs| Filled::new(database, runs).configure(priced));
        let [few, many] = sizes.map(|runs| format!("{} items", runs * ITEMS_PER_RUN));
        println!("{database:<58}{few:>16}{many:>16}{:>8}", "ratio");
        row("bytes on disk for each run", stores.each_ref().map(|store| store.bytes() as f64 / store.runs as f64), "B");
        let audits = stores.each_ref().map(Filled::audit);
        row("log audit: time", audits.each_ref().map(|audit| audit.time.as_secs_f64()), "s");
        row("log audit: peak memory", audits.map(|audit| audit.peak_megabytes), "MB");

        let (keys, [mut few, mut many]) = (stores.each_ref().map(|store| store.key(ACCOUNTS[0])), stores);
        few.serving(|few, _| {
            many.serving(|many, _| {
                compare([0, 1].map(|side| Side {
                    served: [few, many][side],
                    key: keys[side].clone(),
                    runs: sizes[side],
                }));
            });
        });
    }
}

fn compare(sides: [Side; 2]) {
    for (name, path, rows) in lists(&sides[0]) {
        time(
            name,
            &sides,
            |side, _| side.served.get(&side.key, &path).body,
            |page| {
                assert_eq!(page["items"].as_array().map(Vec::len), Some(rows), "{name}: {page}");
            },
        );
    }
    let has_run = |evidence: &Value| assert!(evidence["run"].is_string(), "{evidence}");
    for (name, part) in [("a run by the start of its id", 0..18), ("a run by the end of its id", 28..36)] {
        let path = |id: &str| format!("/v1/runs/{}/evidence", id.get(part.clone()).unwrap());
        time(name, &sides, |side, turn| side.served.get(&side.key, &path(&side.some_run(turn))).body, has_run);
    }
    let bundle =
        |side: &Side, turn| side.served.get(&side.key, &format!("/v1/runs/{}/bundle", side.some_run(turn))).body;
    time("export a bundle", &sides, bundle, |bundle| assert!(bundle["record"].is_string(), "{bundle}"));
    let run = json!({"agent": "inquest/balance", "network": "local", "max_credits": 100, "inputs": {"address": COMMON_ADDRESS}});
    let submit = |side: &Side, _| side.served.post(&side.key, "/v1/runs?wait=true", &run).body;
    time("submit a run and await it", &sides, submit, |report| assert_eq!(report["status"], "complete", "{report}"));
}

/// Each list's name, its path, and how many rows it has to give at both sizes.
fn lists(side: &Side) -> Vec<(&'static str, String, usize)> {
    let items = side.served.get(&side.key, &format!("/v1/evidence?run={}", run_id(0))).is(200);
    let hash = |id: &str| {
        let item = items["items"].as_array().unwrap().iter().find(|item| item["id"] == id).unwrap();
        item["sha256"].as_str().unwrap().to_owned()
    };
    let (common_hash, rare_hash, no_hash) = (hash("e1"), hash("e3"), Digest::of(""));
    let [refused, agent, .., rare_agent] = AGENTS;
    let (early, rare_items) = (started_at(1000), 3 * ITEMS_PER_RUN);
    let lists = [
        ("items: the newest", "evidence?".into(), 50),
        ("items: by time, among the oldest", format!("evidence?until={early}"), 50),
        ("items: of one run", format!("evidence?run={}", run_id(0)), ITEMS_PER_RUN),
        ("items: by a common agent", format!("evidence?agent={agent}"), 50),
        ("items: by a rare agent", format!("evidence?agent={rare_agent}"), rare_items),
        ("items: by a common address", format!("evidence?address={COMMON_ADDRESS}"), 50),
        ("items: by a rare address", format!("evidence?address={RARE_ADDRESS}"), rare_items),
        ("items: by a common hash", format!("evidence?hash={common_hash}"), 50),
        ("items: by a rare hash", format!("evidence?hash={rare_hash}"), 1),
        ("items: by an unknown hash", format!("evidence?hash={no_hash}"), 0),
        (
            "items: by a common hash and a rare address",
            format!("evidence?hash={common_hash}&address={RARE_ADDRESS}"),
            3,
        ),
        ("runs: the newest", "evidence/runs?".into(), 50),
        ("runs: by an unknown agent", "evidence/runs?agent=acme/none".into(), 0),
        (
            "runs: by a common address and a rare agent",
            format!("evidence/runs?address={COMMON_ADDRESS}&agent={rare_agent}"),
            0,
        ),
        ("refusals: the newest", "refusals?".into(), 50),
        ("refusals: by a rule that never refused", "refusals?rule=host".into(), 0),
        ("refusals: by an agent that always meets one", format!("refusals?agent={refused}"), 50),
        ("refusals: by a rare agent", format!("refusals?agent={rare_agent}"), 0),
        ("refusals: by a common agent that meets none", format!("refusals?agent={agent}"), 0),
        (
            "refusals: by a common address and a rare agent",
            format!("refusals?address={COMMON_ADDRESS}&agent={rare_agent}"),
            0,
        ),
        ("submitted runs: the newest", "runs?".into(), 50),
        ("submitted runs: by a rare status", "runs?status=cancelled".into(), 3),
        ("submitted runs: by a rare agent", format!("runs?agent={rare_agent}"), 6),
        ("submitted runs: by a status and an agent that never meet", format!("runs?status=partial&agent={agent}"), 0),
        ("export evidence: the newest", "evidence/export?".into(), 50),
        ("export evidence: among the oldest", format!("evidence/export?until={early}"), 50),
    ];
    lists.into_iter().map(|(name, path, rows)| (name, format!("/v1/{path}&limit=50"), rows)).collect()
}

/// Prints the median time of a request at each size. Every answer is checked, off the clock.
fn time(name: &str, sides: &[Side; 2], request: impl Fn(&Side, usize) -> Vec<u8>, check: impl Fn(&Value)) {
    let mut times = <[Samples; 2]>::default();
    for turn in 0..WARM_UP + SAMPLES {
        for (side, times) in sides.iter().zip(&mut times) {
            let (time, answer) = timed(|| request(side, turn));
            if turn >= WARM_UP {
                times.push(milliseconds(time));
            }
            check(&serde_json::from_slice(&answer).unwrap());
        }
    }
    row(name, times.map(|times| times.median()), "ms");
}

fn row(name: &str, [few, many]: [f64; 2], unit: &str) {
    println!("{name:<58}{few:>12.2} {unit:<3}{many:>12.2} {unit:<3}{:>8.2}", many / few);
}

impl Side<'_> {
    /// Another of the account's runs at each turn, from all over the store.
    fn some_run(&self, turn: usize) -> String {
        let accounts = ACCOUNTS.len();
        run_id(self.runs / accounts * turn / (WARM_UP + SAMPLES) * accounts).to_string()
    }
}
