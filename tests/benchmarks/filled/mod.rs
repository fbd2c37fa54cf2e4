//! Installations whose stores hold many runs, for the benchmarks.

mod copies;

use std::{fs, path::Path, time::Instant};

pub(crate) use copies::{run_id, started_at};
use inquest_evidence::{Digest, SealedRun};
use inquest_store::{DatabaseUrl, LOCAL_ACCOUNT, Location, Store};
use inquest_tests::{Agent, Anvil, Home, Inquest, workspace};
use serde_json::json;
use tokio::runtime::Runtime;

/// They have equal shares of the runs, and the scopes `run` and `audit`. The first pays for its runs.
pub(crate) const ACCOUNTS: [&str; 4] = ["north", "east", "south", "west"];
/// The first meets a refusal in every run, and the last made only each account's three oldest runs.
pub(crate) const AGENTS: [&str; 6] = ["acme/refused", "acme/one", "acme/two", "acme/three", "acme/four", "acme/rare"];
/// The subject of a third of the runs. It has no letters, so it is spelt alike with and without its checksum.
pub(crate) const COMMON_ADDRESS: &str = "0x1111111111111111111111111111111111111111";
/// The subject of each account's three oldest runs.
pub(crate) const RARE_ADDRESS: &str = "0x2222222222222222222222222222222222222222";
pub(crate) const ITEMS_PER_RUN: usize = 4;

/// An installation with this many runs on SQLite. Its folder is filled once, kept in `target/filled`, and copied.
pub(crate) fn on_sqlite(runs: usize) -> Inquest {
    let recipe = Digest::of([include_str!("mod.rs"), include_str!("copies.rs")].concat()).to_string();
    let (kept, home) = (workspace().join(format!("target/filled/{runs}-{recipe:.8}")), Home::on_sqlite());
    if kept.exists() {
        copy_files(&kept, home.path());
        return Inquest::at(home);
    }
    let (inquest, unfinished) = (Inquest::at(home), kept.with_extension("unfinished"));
    fill(&inquest, &Location::sqlite(inquest.home()), runs);
    fs::create_dir_all(&unfinished).unwrap();
    copy_files(inquest.home(), &unfinished);
    fs::rename(unfinished, kept).unwrap();
    inquest
}

/// An installation with this many runs in this empty database.
pub(crate) fn on_postgres(url: &str, runs: usize) -> Inquest {
    let inquest = Inquest::at(Home::on_sqlite()).with_env("INQUEST_DATABASE_URL", url);
    fill(&inquest, &Location { database_url: Some(DatabaseUrl(url.into())), ..Location::sqlite(inquest.home()) }, runs);
    inquest
}

fn fill(inquest: &Inquest, location: &Location, runs: usize) {
    for account in ACCOUNTS {
        inquest.json(&["account", "create", account, "--scope", "run,audit", "--credits", "1000000000"]);
    }
    let (anvil, start) = (Anvil::start(), Instant::now());
    let ids = AGENTS.map(|name| {
        let mut agent = Agent::new().set("name", name).slots(2);
        if name == AGENTS[0] {
            let excess = json!({"address": Agent::SUBJECT, "slot": 2});
            agent = agent.step("excess", "evm.storage", excess).set("permissions/tools/evm.storage@1/max_calls", 2);
        }
        let report = agent.run(inquest, COMMON_ADDRESS, &["--rpc", anvil.url(), "--json"]).exits(0).json();
        report["run"].as_str().unwrap().parse().unwrap()
    });
    Runtime::new().unwrap().block_on(async {
        let (store, mut originals) = (Store::open(location).await.unwrap(), Vec::<SealedRun>::new());
        for id in ids {
            originals.extend(store.run(LOCAL_ACCOUNT, id).await.unwrap());
        }
        assert_eq!(Vec::from_iter(originals.iter().map(|run| run.bodies.len())), [ITEMS_PER_RUN; AGENTS.len()]);
        copies::store(&store, originals, runs).await;
        store.close().await;
    });
    eprintln!("stored {runs} runs in {:.1?}", start.elapsed());
}

/// Each copy is on the disk before anything is timed.
fn copy_files(from: &Path, to: &Path) {
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap).filter(|entry| entry.path().is_file()) {
        let copy = to.join(entry.file_name());
        fs::copy(entry.path(), &copy).and_then(|_| fs::File::open(&copy)?.sync_all()).unwrap();
    }
}
