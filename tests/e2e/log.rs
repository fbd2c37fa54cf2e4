//! The signed log: audits, many writers at once, and Go's verifier.

use std::{fs, thread};

use inquest_evidence::Digest;
use inquest_evidence::tree::Proof;
use inquest_tests::{Agent, Inquest, verify_with_go};
use serde_json::Value;

use crate::fixtures::{TOKEN, WALLET, log_key};

fn report(inquest: &Inquest) -> Value {
    inquest.json(&["report", TOKEN, "--network", "demo"])
}

/// Saves the latest checkpoint under `name`, and returns the file's path.
pub(crate) fn save_checkpoint(inquest: &Inquest, name: &str) -> String {
    inquest.write(name, inquest.run(&["log", "checkpoint"]).exits(0).stdout).to_str().unwrap().to_owned()
}

/// A second installation with the same key and the same history so far.
pub(crate) fn backup(inquest: &Inquest) -> Inquest {
    Inquest::at(inquest.storage().copy())
}

#[test]
fn runs_are_listed_newest_first_and_shown_as_they_were_reported() {
    let inquest = Inquest::new();
    let reports = [report(&inquest), inquest.json(&["report", WALLET, "--network", "demo"])];
    let listed = inquest.json(&["evidence", "list"]);
    assert_eq!(
        [&listed[0]["run"], &listed[1]["run"], &listed[2]],
        [&reports[1]["run"], &reports[0]["run"], &Value::Null]
    );
    for report in reports {
        assert_eq!(inquest.json(&["evidence", "show", report["run"].as_str().unwrap()])["report"], report);
    }
}

#[test]
fn an_audit_tells_a_log_that_grew_from_one_that_was_rolled_back_or_rewritten() {
    let inquest = Inquest::new();
    let empty = save_checkpoint(&inquest, "empty");
    report(&inquest);
    let restored = backup(&inquest);
    report(&inquest);
    let earlier = save_checkpoint(&inquest, "earlier");
    report(&inquest);
    inquest.run(&["log", "audit", "--since", &empty]).exits(0);
    inquest
        .run(&["log", "audit", "--since", &earlier])
        .exits(0)
        .says("3 runs")
        .says("extends the earlier checkpoint of size 2");

    // Shorter than the checkpoint, then as long, then longer: each is sound by itself.
    for _ in 0..3 {
        restored.run(&["log", "audit"]).exits(0);
        restored.run(&["log", "audit", "--since", &earlier]).exits(1).says("earlier checkpoint");
        report(&restored);
    }
    Inquest::new().run(&["log", "audit", "--since", &earlier]).exits(1).says("another log");
}

#[test]
fn an_audit_finds_a_change_to_any_table() {
    let inquest = Inquest::new();
    for _ in 0..3 {
        report(&inquest);
    }
    inquest.write("agent.json", Agent::new().slots(1).text());
    inquest.json(&["agent", "publish", "agent.json"]);
    backup(&inquest).run(&["log", "audit"]).exits(0);
    for change in [
        "UPDATE bodies SET zstd = (SELECT zstd FROM bodies ORDER BY size DESC LIMIT 1)
         WHERE hash = (SELECT body FROM items LIMIT 1)",
        "DELETE FROM bodies WHERE hash = (SELECT report FROM runs LIMIT 1)",
        "UPDATE leaves SET salt = zeroblob(32) WHERE leaf = 1",
        "DELETE FROM leaves WHERE leaf = 3",
        "UPDATE tree_hashes SET hash = zeroblob(32) WHERE node = 2",
        "UPDATE checkpoints SET note = replace(note, '\n2\n', '\n3\n')",
        "UPDATE runs SET status = 'partial' WHERE leaf = 0",
        "DELETE FROM runs WHERE leaf = 1",
        "DELETE FROM items WHERE leaf = 2 AND id = 'e3'",
        "DELETE FROM subjects WHERE leaf = 0",
        "UPDATE agents SET version = '2.0.0'",
    ] {
        let damaged = backup(&inquest);
        damaged.storage().tamper(change);
        let output = damaged.run(&["log", "audit"]);
        assert_eq!(output.code, Some(1), "{change}: {output}");
    }
}

#[test]
fn many_commands_at_once_share_one_new_data_folder() {
    const RUNS: usize = 16;
    let inquest = Inquest::new();
    inquest.write("agent.json", Agent::new().slots(1).text());
    let (reports, keys, publications) = thread::scope(|scope| {
        let reports = [(); RUNS].map(|()| scope.spawn(|| report(&inquest)));
        let keys = [(); 4].map(|()| scope.spawn(|| log_key(&inquest)));
        let publications = [(); 4].map(|()| scope.spawn(|| inquest.json(&["agent", "publish", "agent.json"])));
        (
            reports.map(|thread| thread.join().unwrap()),
            keys.map(|thread| thread.join().unwrap()),
            publications.map(|thread| thread.join().unwrap()),
        )
    });
    assert!(keys.iter().all(|key| *key == keys[0]), "{keys:?}");
    assert_eq!(publications.iter().filter(|publication| publication["new"] == true).count(), 1);
    inquest.run(&["log", "audit"]).exits(0).says(&format!("{RUNS} runs, 1 publication"));
    for report in &reports {
        inquest.run(&["verify", &inquest.export(report), "--key", &keys[0]]).exits(0);
    }
}

#[test]
fn a_lost_key_is_never_replaced_in_silence() {
    let inquest = Inquest::new();
    report(&inquest);
    fs::remove_file(inquest.home().join("log.key")).unwrap();
    assert_eq!(inquest.run(&["report", TOKEN, "--network", "demo"]).exits(1).says("log.key").stdout, "");
}

#[test]
fn gos_checksum_database_packages_accept_our_checkpoints_and_proofs() {
    let inquest = Inquest::new();
    let grow = |size: u64| (report(&inquest), save_checkpoint(&inquest, &format!("checkpoint-{size}")));
    let history: Vec<_> = (1..=7).map(grow).collect();
    let (key, newest) = (log_key(&inquest), &history[6].1);
    let rows: Vec<(i64, Vec<u8>)> = inquest.storage().query("SELECT node, hash FROM tree_hashes");
    let stored =
        rows.into_iter().map(|(node, hash)| (node.try_into().unwrap(), Digest(hash.try_into().unwrap()))).collect();

    for index in [0, 2, 5] {
        let (report, checkpoint) = &history[index];
        let text = inquest.read(&inquest.export(report));
        let bundle = inquest.write("bundle.json", &text);
        let inclusion = ["inclusion", &key, bundle.to_str().unwrap()];
        verify_with_go(&inclusion).exits(0).says(&format!("leaf {index} is in the tree of 7"));
        inquest.write("bundle.json", text.replace("complete", "partial"));
        verify_with_go(&inclusion).exits(1).says("invalid transparency proof");

        let proof = Proof::Consistency { old_size: index as u64 + 1, size: 7 }.make(&stored).unwrap();
        let hashes: Vec<_> = proof.iter().map(Digest::to_string).collect();
        let mut consistency = vec!["consistency", &key, checkpoint, newest];
        consistency.extend(hashes.iter().map(String::as_str));
        verify_with_go(&consistency).exits(0).says(&format!("the tree of 7 extends the tree of {}", index + 1));
    }
    verify_with_go(&["consistency", &log_key(&Inquest::new()), newest, newest])
        .exits(1)
        .says("no verifiable signatures");
}
