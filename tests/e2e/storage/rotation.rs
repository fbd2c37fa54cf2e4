//! Handing the log over to a new key.

use std::fs;

use inquest_tests::{Inquest, Session, verify_with_go};
use serde_json::Value;

use crate::{
    fixtures::{TOKEN, assert_holds, log_key},
    log::{backup, save_checkpoint},
};

const REPORT: [&str; 4] = ["report", TOKEN, "--network", "demo"];

/// A new run, and its bundle's path.
fn exported(inquest: &Inquest, name: &str) -> (Value, String) {
    let report = inquest.json(&REPORT);
    let path = inquest.write(name, inquest.read(&inquest.export(&report)));
    (report, path.to_str().unwrap().to_owned())
}

#[test]
fn old_bundles_and_checkpoints_outlive_two_rotations() {
    let (inquest, stranger) = (Inquest::new(), Inquest::new());
    let ((old_run, old), old_key) = (exported(&inquest, "old"), log_key(&inquest));
    let saved = save_checkpoint(&inquest, "saved");
    inquest.run(&["log", "rotate"]).exits(0).says("entry 1");
    let (_, middle) = exported(&inquest, "middle");
    let keys = inquest.json(&["log", "rotate"])["key"].as_str().unwrap().to_owned();
    let (_, new) = exported(&inquest, "new");
    assert_eq!(keys, log_key(&inquest));
    assert!(keys.ends_with(&format!(",{old_key}@1")), "{keys}");

    for (bundle, is_retired) in [(&old, true), (&middle, true), (&new, false)] {
        assert_eq!(inquest.json(&["verify", bundle])["key_retired"], is_retired);
        stranger.run(&["verify", bundle, "--key", &keys]).exits(0);
        verify_with_go(&["inclusion", &keys, bundle]).exits(0);
    }
    let new_key = keys.split(',').next().unwrap();
    stranger.run(&["verify", &old, "--key", &old_key]).exits(0);
    stranger.run(&["verify", &new, "--key", &old_key]).exits(1).says("rotated");
    stranger.run(&["verify", &old, "--key", new_key]).exits(1).says("do not trust");
    inquest.run(&["verify", &inquest.export(&old_run), "--key", new_key]).exits(0);

    inquest.run(&["evidence", "archive", "archive"]).exits(0);
    let archived = format!("archive/{}.json", old_run["run"].as_str().unwrap());
    inquest.run(&["verify", &archived, "--key", new_key]).exits(0);

    let origin = |path: &str| fs::read_to_string(path).unwrap().lines().next().unwrap().to_owned();
    assert_eq!(origin(&saved), origin(&save_checkpoint(&inquest, "latest")));
    inquest.run(&["log", "audit", "--since", &saved]).exits(0).says("3 runs").says("of size 1");
    for change in [
        "DELETE FROM events WHERE leaf = 1",
        "DELETE FROM events WHERE leaf = 3",
        "UPDATE checkpoints SET signer = (SELECT signer FROM checkpoints WHERE size = 0) WHERE size = 2",
    ] {
        let damaged = backup(&inquest);
        damaged.storage().tamper(change);
        damaged.run(&["log", "audit"]).exits(1).says("The audit failed");
    }
}

#[test]
fn a_retired_key_signs_nothing_more() {
    let inquest = Inquest::new();
    exported(&inquest, "old");
    let earlier = backup(&inquest);
    let rolled_back = backup(&inquest);
    inquest.run(&["log", "rotate"]).exits(0);

    // A copy that runs on under the old key.
    let (_, late) = exported(&earlier, "late");
    inquest.run(&["verify", &late]).exits(1).says("retired");
    inquest.run(&["verify", &late, "--key", &log_key(&inquest)]).exits(1).says("retired");

    // The old database with the new keys: neither the retired key nor the one after it may sign this branch.
    fs::copy(inquest.home().join("log.key"), rolled_back.home().join("log.key")).unwrap();
    rolled_back.run(&REPORT).exits(1).says("rolled back");
    let handover = &rolled_back.json(&["log", "rotate"])["handover"];
    assert_eq!(handover["reason"], "restored");
    assert!(!log_key(&inquest).contains(handover["to"].as_str().unwrap()));
    exported(&rolled_back, "next");

    // The new database with the old key.
    fs::copy(earlier.home().join("log.key"), inquest.home().join("log.key")).unwrap();
    for command in [&REPORT[..], &["log", "rotate"], &["log", "audit"]] {
        inquest.run(command).exits(1).says("is not the key that signed this log");
    }
}

#[test]
fn a_leaked_key_vouches_for_nothing() {
    let inquest = Inquest::new();
    let (run, old) = exported(&inquest, "old");
    inquest.run(&["log", "rotate", "--leaked"]).exits(0);
    inquest.run(&["verify", &old]).exits(1).says("do not trust");
    inquest.run(&["verify", &old, "--key", &log_key(&inquest)]).exits(1);
    inquest.run(&["verify", &inquest.export(&run)]).exits(0);
    inquest.run(&["log", "audit"]).exits(0);
}

#[test]
fn given_keys_rotate_to_the_last_line_and_never_back() {
    let inquest =
        Inquest::new().with_env("INQUEST_LOG_KEY_FILE", "keys").with_env("INQUEST_SECRETS_KEY", &"ab".repeat(32));
    let [first, second] = [(); 2].map(|()| inquest.run(&["log", "new-key"]).exits(0).stdout);
    inquest.write("keys", &first);
    let (_, old) = exported(&inquest, "old");
    inquest.run(&["log", "rotate"]).exits(1).says("inquest log new-key");
    inquest.write("keys", format!("{first}{second}"));
    inquest.run(&["log", "rotate"]).exits(0);
    inquest.run(&["verify", &old]).exits(0);
    inquest.write("keys", format!("{second}{first}"));
    inquest.run(&["log", "rotate"]).exits(1).says("no new key");
    inquest.write("keys", &second);
    inquest.run(&["verify", &exported(&inquest, "new").1]).exits(0);
    inquest.run(&["log", "audit"]).exits(0);
}

#[test]
fn a_running_server_follows_a_rotation_and_its_console_verifies_old_bundles() {
    let served = Inquest::new().serve();
    let (inquest, session) = (&served.inquest, Session::signed_in(&served, &served.admin));
    exported(inquest, "old");
    inquest.run(&["log", "rotate"]).exits(0);
    served.run(&served.admin, &REPORT).exits(0);
    assert_holds(session.get("/audit/verify").text(), &log_key(inquest));
    let verdict = session.upload("/audit/verify", &inquest.read("old")).text();
    assert!(verdict.contains("Verified") && verdict.contains("Its key is retired"), "{verdict}");
    inquest.run(&["log", "audit"]).exits(0).says("2 runs");
}
