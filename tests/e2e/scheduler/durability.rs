//! Crashes, shutdown and a full disk lose nothing.

#![allow(clippy::disallowed_types, reason = "the tests signal and limit their own server")]

use std::{
    collections::HashSet,
    process::Command,
    sync::mpsc::channel,
    thread::{scope, sleep},
    time::Duration,
};

use super::{Rig, balance};

const CLIENTS: usize = 4;

fn command(program: &str, arguments: &[&str]) {
    assert!(Command::new(program).args(arguments).status().unwrap().success());
}

/// Each client repeats the request that the crash cut off, so every stored run is acknowledged in the end.
#[test]
fn after_fifty_crashes_under_load_every_run_has_ended_once() {
    let (mut rig, mut sent, mut runs) = (Rig::start("recover_after = '1s'\nattempts = 100"), [0; CLIENTS], Vec::new());
    let request = |client: usize| balance(["demo", "local"][client % 2]);
    for round in 0..50 {
        let (acknowledge, acknowledged) = channel();
        scope(|scope| {
            for (client, sent) in sent.iter_mut().enumerate() {
                let (rig, acknowledge) = (&rig, acknowledge.clone());
                scope.spawn(move || {
                    while let Some(answer) = rig.submit_under(&format!("{client}-{sent}"), &request(client)) {
                        if answer.status != 429 {
                            acknowledge.send(answer.is(202)).unwrap();
                            *sent += 1;
                        }
                    }
                });
            }
            drop(acknowledge);
            runs.extend(acknowledged.iter().take(4 + round % 13));
            command("sh", &["-c", &format!("kill -9 {}", rig.served.pid())]);
        });
        runs.extend(acknowledged);
        rig.served.kill();
        rig.served.restart();
    }
    for (client, sent) in sent.iter().enumerate() {
        runs.push(rig.submit_under(&format!("{client}-{sent}"), &request(client)).unwrap().is(202));
    }
    // Waiting for a run would take it up, and this is to show that the start did.
    let has_any =
        |status| rig.served.get(&rig.key, &format!("/v1/runs?status={status}")).is(200)["items"][0].is_object();
    while has_any("queued") || has_any("running") {
        sleep(Duration::from_millis(100));
    }
    let ids: HashSet<_> = runs.iter().map(|answer| answer["run"].as_str().unwrap()).collect();
    assert_eq!(ids.len(), runs.len());
    ids.iter().for_each(|run| assert_eq!(rig.end_of(run)["status"], "complete"));
    rig.assert_charged(runs.len() as u64);
    eprintln!("{} runs", runs.len());
}

#[test]
fn a_shutdown_leaves_unfinished_runs_for_the_next_start() {
    let mut rig = Rig::start("running_per_account = 1\ngrace = '100ms'");
    let gate = rig.gate.clone();
    let closed = gate.write();
    let runs = [(); 3].map(|()| rig.submit(&balance("local")));
    assert_eq!(rig.served.stop(), Some(0));
    drop(closed);
    rig.served.restart();
    runs.iter().for_each(|run| assert_eq!(rig.end_of(run)["status"], "complete"));
    rig.assert_charged(3);
}

/// SQLite's server gets a limit on the size of files. PostgreSQL answers writes of runs as it does on a full disk.
#[cfg(target_os = "linux")]
fn set_disk(rig: &Rig, is_full: bool) {
    let storage = rig.served.inquest.storage();
    let execute = |sql| drop(storage.query::<(i64,)>(sql));
    if storage.database_url().is_none() {
        let size = if is_full { "1" } else { "unlimited" };
        command("prlimit", &["--pid", &rig.served.pid().to_string(), &format!("--fsize={size}:")]);
    } else if is_full {
        execute("CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END'");
        execute("CREATE TRIGGER no_room BEFORE INSERT OR UPDATE ON jobs EXECUTE FUNCTION no_room()");
    } else {
        execute("DROP FUNCTION no_room CASCADE");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_refuses_new_runs_and_loses_none() {
    let rig = Rig::start("");
    let closed = rig.gate.write();
    let runs = [(); 6].map(|()| rig.submit(&balance("local")));
    set_disk(&rig, true);
    let refused = rig.served.post(&rig.key, "/v1/runs", &balance("demo"));
    refused.fails(503, "unavailable");
    assert!(refused.header("retry-after").is_some());
    drop(closed);
    while rig.served.get("", "/readyz").status == 200 {
        sleep(Duration::from_millis(20));
    }
    assert_eq!(rig.served.get(&rig.key, "/v1/runs").is(200)["items"].as_array().unwrap().len(), 6);
    set_disk(&rig, false);
    runs.iter().for_each(|run| assert_eq!(rig.end_of(run)["status"], "complete"));
    assert_eq!(rig.end_of(&rig.submit(&balance("demo")))["status"], "complete");
    rig.assert_charged(7);
}
