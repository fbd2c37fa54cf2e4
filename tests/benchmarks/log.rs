//! Durable log entries a second: events, which like Tessera's entries are one small record, and whole runs of
//! `inquest/balance`, with their bodies and index rows.

use std::time::Instant;

use futures::{StreamExt as _, stream};
use inquest_evidence::{Actor, SealedRun};
use inquest_store::{AccountChange, LOCAL_ACCOUNT, Store};

use crate::{
    filled::{ACCOUNTS, AT_ONCE, COMMON_ADDRESS, Database, Filled, Replies, copy},
    load::new_address,
    measure::{Target, Turns, per_second},
    settings::{Arguments, stored_runs, work},
};

const ENTRIES: usize = 20_000;
/// As published, on up to 7 cores.
const TESSERA_PER_SECOND: f64 = 10_000.0;

pub(crate) fn run(arguments: &Arguments) {
    let chosen = Database::ALL.into_iter().zip(arguments.parts(["sqlite", "postgres"]));
    let entries = work(ENTRIES);
    println!("Rounds of {entries} entries through the store, {AT_ONCE} at once, after {}.", stored_runs());
    for (database, _) in chosen.filter(|(_, is_chosen)| *is_chosen) {
        let mut store = Filled::new(database, stored_runs());
        let original = real_run(&mut store);
        let cases = [(Replies::Shared, "that share their replies"), (Replies::Own, "with replies of their own")]
            .map(|(replies, kind)| (replies, format!("{database}, runs {kind}")));
        let events = format!("{database}, events");
        let turns = Turns::take(|turns| {
            // An event that changes no other table.
            let event = AccountChange::TakenDown { agent: original.record.agent.clone() };
            let log_event = |store: Store, event| async move {
                let actor = Actor { account: LOCAL_ACCOUNT.into(), key: None };
                assert!(store.change_account(LOCAL_ACCOUNT, event, actor).await.unwrap());
            };
            turns.add(&events, append(&store, vec![event; entries], log_event));
            for (replies, name) in &cases {
                let copy =
                    |number| copy(&original, number, ACCOUNTS[number % ACCOUNTS.len()], &new_address(), *replies);
                let runs = (store.runs..store.runs + entries).map(copy).collect();
                store.runs += entries;
                turns.add(name, append(&store, runs, |store, run| async move { store.append_run(run).await.unwrap() }));
            }
        });
        turns.print("a second");
        for name in [&events].into_iter().chain(cases.iter().map(|(_, name)| name)) {
            let ratio = turns.median(name).unwrap() / TESSERA_PER_SECOND;
            Target::AtLeast(2.0).judge(name, ratio, "times Tessera's published 10,000");
        }
        store.audit();
    }
}

fn real_run(filled: &mut Filled) -> SealedRun {
    let input = format!("address={COMMON_ADDRESS}");
    let report = filled.inquest.json(&["run", "inquest/balance", "--network", "demo", "--input", &input]);
    filled.runs += 1;
    let id = report["run"].as_str().unwrap().parse().unwrap();
    filled.with_store(async |store| store.run(LOCAL_ACCOUNT, id).await.unwrap().unwrap())
}

/// Entries a second, from handing over the first until the last is durable under a signed checkpoint.
fn append<T, F>(filled: &Filled, entries: Vec<T>, write: impl Fn(Store, T) -> F) -> f64
where
    F: Future<Output: Send> + Send + 'static,
{
    let rate = filled.with_store(async |store| {
        let start = Instant::now();
        let append = |entry| tokio::spawn(write(store.clone(), entry));
        let count = stream::iter(entries).map(append).buffer_unordered(AT_ONCE).map(Result::unwrap).count().await;
        per_second(count, start.elapsed())
    });
    filled.settle();
    rate
}
