//! Backups and restores, from either database to either.

use std::{
    fs,
    os::unix::fs::PermissionsExt as _,
    process::Command,
    sync::atomic::{AtomicBool, Ordering},
    thread,
};

use inquest_tests::{Home, Inquest};
use serde_json::{Value, json};

use super::saved::{RUN, Saved, assert_holds};

/// A new installation that has only the keys of `old`.
pub(super) fn with_keys_of(old: &Inquest, home: Home) -> Inquest {
    for name in ["log.key", "secrets.key"].into_iter().filter(|name| old.home().join(name).exists()) {
        fs::copy(old.home().join(name), home.path().join(name)).unwrap();
    }
    Inquest::at(home)
}

pub(super) fn back_up(inquest: &Inquest, name: &str) -> (String, Value) {
    let file = inquest.home().join(name).to_str().unwrap().to_owned();
    let saved = inquest.json(&["database", "backup", &file]);
    (file, saved)
}

/// The audit passes, and the log extends this checkpoint.
#[track_caller]
fn assert_extends(inquest: &Inquest, checkpoint: &Value) {
    inquest.write("earlier", checkpoint.as_str().unwrap());
    inquest.run(&["log", "audit", "--since", "earlier"]).exits(0).says("extends the earlier checkpoint");
}

fn largest_tree_signed_by(inquest: &Inquest, key: &Value) -> i64 {
    let sql = format!("SELECT max(size) FROM checkpoints WHERE signer = '{}'", key.as_str().unwrap());
    inquest.storage().query::<(i64,)>(&sql)[0].0
}

#[test]
fn a_restored_folder_works_on_either_database() {
    let (mut saved, source) = (Saved::first(), Home::new());
    if source.database_url().is_some() {
        saved = saved.moved(&source);
    }
    let (file, backup) = back_up(&saved.inquest, "backup");
    assert_eq!(backup["checkpoint"], saved.said["audit"]["checkpoint"]);
    assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o600);
    for home in [Home::on_sqlite(), Home::on_postgres()] {
        let inquest = with_keys_of(&saved.inquest, home);
        assert_eq!(inquest.json(&["database", "restore", &file])["checkpoint"], backup["checkpoint"]);
        Saved { inquest, said: saved.said.clone() }.assert_works();
    }
}

#[test]
fn a_backup_is_of_one_moment_while_a_server_writes() {
    let (served, is_done) = (Inquest::new().serve(), AtomicBool::new(false));
    let inputs = json!({"address": "0xde30000000000000000000000000000000000001"});
    let run = json!({"agent": "inquest/balance", "network": "demo", "inputs": inputs});
    let backups = thread::scope(|scope| {
        scope.spawn(|| {
            while !is_done.load(Ordering::Relaxed) {
                served.post(&served.admin, "/v1/runs?wait=true", &run).is(200);
            }
        });
        let backups = scope.spawn(|| ["first", "second"].map(|name| back_up(&served.inquest, name))).join();
        is_done.store(true, Ordering::Relaxed);
        backups.unwrap()
    });
    for (file, backup) in backups {
        let keyless = Inquest::new();
        keyless.json(&["database", "restore", &file, "--keep-key"]);
        let same = json!({"checkpoint": backup["checkpoint"], "leaves": backup["leaves"]});
        assert_holds(&keyless.json(&["log", "audit"]), &same, "the audit");
        keyless.error(&RUN, 1);
        assert_extends(&served.inquest, &backup["checkpoint"]);
    }
}

#[test]
fn the_old_key_signs_no_second_tree_after_a_restore() {
    let old = Inquest::new();
    old.json(&RUN);
    let ((file, backup), old_key) = (back_up(&old, "backup"), old.json(&["log", "key"])["key"].take());
    let lost = old.read(&old.export(&old.json(&RUN)));

    let new = with_keys_of(&old, Home::new());
    let new_key = new.json(&["database", "restore", &file])["new_key"].take();
    assert!(new_key != old_key);
    new.run(&["log", "key"]).exits(0).says(new_key.as_str().unwrap());
    new.json(&RUN);
    assert_eq!((largest_tree_signed_by(&new, &old_key), largest_tree_signed_by(&new, &new_key)), (1, 3));
    assert_extends(&new, &backup["checkpoint"]);
    new.write("lost.json", lost);
    new.run(&["verify", "lost.json"]).exits(0);
}

#[test]
fn a_restore_never_takes_a_given_key_which_may_have_signed() {
    let given =
        |keys: &str| Inquest::new().with_env("INQUEST_LOG_KEY", keys).with_env("INQUEST_SECRETS_KEY", &"ab".repeat(32));
    let maker = Inquest::new();
    let [first, second, third] = [(); 3].map(|()| maker.run(&["log", "new-key"]).exits(0).stdout.trim().to_owned());
    let old = given(&first);
    old.json(&RUN);
    let (file, _) = back_up(&old, "backup");
    let assert_needs_its_file = |new: Inquest, keys: &str, said: Value| {
        let path = said["new_key_file"].as_str().unwrap();
        assert_eq!(fs::metadata(path).unwrap().permissions().mode() & 0o777, 0o600);
        assert!(new.error(&RUN, 1).contains("is not the key that signed this log"));
        new.with_env("INQUEST_LOG_KEY", &format!("{keys}\n{}", fs::read_to_string(path).unwrap())).json(&RUN);
    };
    for keys in [format!("{first}\n{second}"), format!("{first} retired\n{second} retired\n{third}")] {
        let new = given(&keys);
        let restored = new.json(&["database", "restore", &file]);
        assert_needs_its_file(new, &keys, restored);

        let new = given(&keys);
        assert!(new.error(&["database", "restore", &file, "--keep-key"], 1).contains("--original-is-gone"));
        new.json(&["database", "restore", &file, "--keep-key", "--original-is-gone"]);
        let rotated = new.json(&["log", "rotate", "--restored"]);
        assert_needs_its_file(new, &keys, rotated);
    }
}

#[test]
fn a_live_nodes_folder_restores_elsewhere_only_once_its_database_is_gone() {
    let (live, scratch) = (Inquest::at(Home::on_postgres()), Home::on_postgres());
    live.json(&RUN);
    let read = |node: &Inquest, name| fs::read_to_string(node.home().join(name)).unwrap();
    let ((file, _), key) = (back_up(&live, "backup"), read(&live, "log.key"));
    let mut node = live;
    for url in [String::new(), scratch.database_url().unwrap()] {
        node = node.with_env("INQUEST_DATABASE_URL", &url);
        for command in [&["database", "restore", &file][..], &["database", "restore", &file, "--keep-key"]] {
            assert!(node.error(command, 1).contains("--original-is-gone"));
        }
    }
    assert_eq!(read(&node, "log.key"), key);
    let marker = read(&node, "log.database");
    node.json(&["database", "restore", &file, "--original-is-gone"]);
    assert_ne!(read(&node, "log.database"), marker);
    node.json(&RUN);
}

#[test]
fn a_missing_database_is_told_in_the_servers_words() {
    let home = Home::on_postgres();
    let inquest = Inquest::new().with_env("INQUEST_DATABASE_URL", &format!("{}_absent", home.database_url().unwrap()));
    let error = inquest.error(&["log", "audit"], 1);
    assert!(error.contains("does not exist") && !error.contains("at line"), "{error}");
}

#[test]
fn nothing_is_overwritten_and_a_bad_file_restores_nothing() {
    let inquest = Inquest::new();
    assert!(inquest.error(&["database", "backup", "early"], 1).contains("no log"));
    inquest.json(&RUN);
    let ((file, backup), key) = (back_up(&inquest, "backup"), inquest.json(&["log", "key"]));
    let whole = fs::read(&file).unwrap();
    inquest.json(&RUN);
    assert!(inquest.error(&["database", "backup", &file], 1).contains("exists"));
    assert!(inquest.error(&["database", "restore", &file], 1).contains("is in use already"));
    assert_eq!((fs::read(&file).unwrap(), inquest.json(&["log", "key"])), (whole.clone(), key));

    inquest.storage().tamper("UPDATE runs SET items = items + 1");
    let (damaged, new) = (fs::read(back_up(&inquest, "damaged").0).unwrap(), with_keys_of(&inquest, Home::new()));
    for (content, cause) in [
        (&b""[..], "not a backup"),
        (&b"PGDMP and so on ".repeat(100), "not a database"),
        (&whole[..whole.len() / 2], "malformed"),
        (&damaged, "fails its audit"),
    ] {
        new.write("bad", content);
        let error = new.error(&["database", "restore", "bad"], 1);
        assert!(error.contains(cause), "{error}");
    }
    assert!(new.error(&["database", "restore", "absent"], 1).contains("absent"));
    assert_eq!(new.json(&["database", "restore", &file])["checkpoint"], backup["checkpoint"]);
}

#[test]
fn the_file_that_a_move_left_is_a_backup() {
    let target = Home::on_postgres();
    let Saved { inquest: moved, said } = Saved::first().moved(&target);
    let inquest = with_keys_of(&moved, Home::new());
    inquest.json(&["database", "restore", moved.home().join("inquest.db").to_str().unwrap()]);
    inquest.json(&RUN);
    assert_extends(&inquest, &said["audit"]["checkpoint"]);
}

#[test]
fn postgresqls_own_tools_restore_it_as_documented() {
    let source = Home::on_postgres();
    let Saved { inquest: old, said } = Saved::first().moved(&source);
    let inquest = with_keys_of(&old, Home::on_postgres());
    let (from, to) = (source.database_url().unwrap(), inquest.storage().database_url().unwrap());
    let dump = ["pg_dump", "--format", "custom", "--file", "inquest.dump", &from];
    for command in [dump, ["pg_restore", "--single-transaction", "--no-owner", "--dbname", &to, "inquest.dump"]] {
        assert!(Command::new(command[0]).args(&command[1..]).current_dir(old.home()).status().unwrap().success());
    }
    assert_holds(&inquest.json(&["log", "audit"]), &said["audit"], "the audit");
    inquest.json(&["log", "rotate", "--restored"]);
    let served = Saved { inquest, said: said.clone() }.assert_works();
    assert_eq!(largest_tree_signed_by(&served.inquest, &said["keys"]["log"]), said["audit"]["leaves"]);
}
