//! What the stores are filled with.

use inquest_evidence::SealedRun;
use inquest_store::LOCAL_ACCOUNT;
use inquest_tests::{Agent, Anvil};
use serde_json::json;

use super::{Filled, copies};
use crate::worlds;

/// They have equal shares of the runs, and the scopes `run` and `audit`. The first pays for its runs.
pub(crate) const ACCOUNTS: [&str; 4] = ["north", "east", "south", "west"];
/// The first meets a refusal in every run, and the last made only each account's three oldest runs.
pub(crate) const AGENTS: [&str; 6] = ["acme/refused", "acme/one", "acme/two", "acme/three", "acme/four", "acme/rare"];
/// The subject of a third of the runs. It has no letters, so it is spelt alike with and without its checksum.
pub(crate) const COMMON_ADDRESS: &str = "0x1111111111111111111111111111111111111111";
/// The subject of each account's three oldest runs.
pub(crate) const RARE_ADDRESS: &str = "0x2222222222222222222222222222222222222222";
pub(crate) const ITEMS_PER_RUN: usize = 4;

/// One real run of each of [`AGENTS`], and this many copies of those.
pub(super) fn small_runs(filled: &Filled, runs: usize) {
    let (inquest, anvil) = (&filled.inquest, Anvil::start());
    for account in ACCOUNTS {
        inquest.json(&["account", "create", account, "--scope", "run,audit", "--credits", "1000000000"]);
    }
    let ids = AGENTS.map(|name| {
        let mut agent = Agent::new().set("name", name).slots(2);
        if name == AGENTS[0] {
            let excess = json!({"address": Agent::SUBJECT, "slot": 2});
            agent = agent.step("excess", "evm.storage", excess).set("permissions/tools/evm.storage@1/max_calls", 2);
        }
        let report = agent.run(inquest, COMMON_ADDRESS, &["--rpc", anvil.url(), "--json"]).exits(0).json();
        report["run"].as_str().unwrap().parse().unwrap()
    });
    filled.with_store(async |store| {
        let mut originals = Vec::<SealedRun>::new();
        for id in ids {
            originals.extend(store.run(LOCAL_ACCOUNT, id).await.unwrap());
        }
        assert_eq!(Vec::from_iter(originals.iter().map(|run| run.bodies.len())), [ITEMS_PER_RUN; AGENTS.len()]);
        copies::store(store, originals, runs).await;
    });
}

/// Reports on the corpus's tokens in turn, each at a block of its own.
pub(super) fn token_reports(filled: &Filled, reports: usize) {
    let worlds: Vec<_> = worlds::tokens(1).collect();
    let tokens = worlds.iter().flat_map(|(anvil, tokens)| tokens.iter().map(move |token| (anvil, token)));
    for (anvil, token) in tokens.cycle().take(reports) {
        anvil.mine(1);
        filled.inquest.run(&["report", token, "--rpc", anvil.url()]).exits(0);
    }
}
