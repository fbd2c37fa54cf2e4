//! The data folder, the database, the keys, the configuration and the script engine.

use std::{collections::BTreeMap, fs, path::Path};

use inquest_tests::{Home, Inquest, Proxy, dead_url};
use serde_json::json;

use super::{check, diagnosis, doctor, shortfalls};

const DEMO: [&str; 2] = ["--network", "demo"];

fn used(home: Home) -> Inquest {
    let inquest = Inquest::at(home);
    let set = ["secret", "set", "acme/key", "--host", "api.example.com"];
    inquest.run_with_input(&set, "a secret value\n").exits(0);
    inquest
}

fn files(folder: &Path) -> BTreeMap<String, Vec<u8>> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.map(|path| (path.display().to_string(), fs::read(path).unwrap_or_default())).collect()
}

#[test]
fn nothing_is_created_changed_or_fetched() {
    let (registry, empty) = (Proxy::start(&dead_url()), tempfile::tempdir().unwrap());
    let fresh = Inquest::new()
        .with_env("INQUEST_HOME", empty.path().join("home").to_str().unwrap())
        .with_env("INQUEST_CACHE", empty.path().join("cache").to_str().unwrap())
        .with_env("INQUEST_SCRIPT_ENGINE", "")
        .with_env("npm_config_registry", registry.url());
    // A second look finds the database as empty as the first did.
    for _ in 0..2 {
        let found = diagnosis(&fresh, &DEMO, 0);
        assert_eq!(shortfalls(&found["installation"]), ["script_engine: partly"]);
        assert!(check(&found["installation"], "database")["detail"].to_string().contains("will be set up"));
    }
    assert!(files(empty.path()).is_empty() && registry.requests().is_empty());

    let inquest = used(Home::new());
    let before = files(inquest.home());
    assert!(shortfalls(&diagnosis(&inquest, &DEMO, 0)["installation"]).is_empty());
    assert!(files(inquest.home()) == before);
}

#[test]
fn a_lost_signing_key_stops_reports_and_a_lost_secrets_key_does_not() {
    let inquest = used(Home::new());
    fs::write(inquest.home().join("secrets.key"), "ab".repeat(32)).unwrap();
    doctor(&inquest, &DEMO).exits(0).says("NO Secrets key").says("holds another key");
    fs::remove_file(inquest.home().join("log.key")).unwrap();
    doctor(&inquest, &DEMO).exits(1).says("is missing").says("Reports need what is broken: signing key.");
}

#[test]
fn a_database_that_would_not_open_is_named() {
    let newer = used(Home::new());
    newer.storage().tamper("UPDATE _sqlx_migrations SET version = 999 WHERE version = 7");
    doctor(&newer, &DEMO).exits(1).says("a newer release of Inquest");

    let damaged = Inquest::at(Home::on_sqlite());
    fs::write(damaged.home().join("inquest.db"), "not a database, though long enough for a header".repeat(9)).unwrap();
    doctor(&damaged, &DEMO).exits(1).says("NO Database");

    let forgotten = used(Home::on_postgres()).with_env("INQUEST_DATABASE_URL", "");
    doctor(&forgotten, &DEMO).exits(1).says("set INQUEST_DATABASE_URL");

    let url = dead_url().replace("http://", "postgres://ann:hunter2@") + "/runs";
    let away = doctor(&Inquest::new().with_env("INQUEST_DATABASE_URL", &url), &DEMO);
    assert!(!away.exits(1).says("cannot use the database runs at 127.0.0.1").printed().contains("hunter2"));
}

#[test]
fn a_folder_that_cannot_be_made_is_named() {
    let inquest = Inquest::at(Home::on_sqlite());
    let file = inquest.write("file", "");
    let inquest = inquest.with_env("INQUEST_HOME", file.join("home").to_str().unwrap());
    doctor(&inquest, &DEMO).exits(1).says("NO Data folder").says("is not a folder");
}

#[test]
fn faults_of_the_configuration_are_findings() {
    let unreadable = Inquest::new().with_config("[nonsense]");
    let found = diagnosis(&unreadable, &DEMO, 1);
    assert_eq!(shortfalls(&found["installation"]), ["configuration: no"]);
    assert_eq!(found["networks"], json!([]));

    let unset = Inquest::new()
        .with_upstreams("base", json!([dead_url() + "/${BASE_KEY}"]))
        .with_config("[web.'api.coingecko.com']\nheaders = { x-cg-demo-api-key = '${GECKO}' }")
        .with_env("INQUEST_SCRIPT_ENGINE", "missing.wasm");
    doctor(&unset, &DEMO).exits(0).says("variable GECKO is not set").says("NO Script engine");
    doctor(&unset, &["--network", "base"]).exits(1).says("variable BASE_KEY is not set");
    assert!(unset.error(&["doctor", "--network", "bsae"], 2).contains("did you mean `base`"));
}

#[test]
fn without_a_network_it_asks_each_that_is_in_use_and_allowed() {
    let found = diagnosis(&Inquest::new().with_policy("networks = ['base', 'solana', 'local']"), &[], 1);
    let asked: Vec<_> = found["networks"].as_array().unwrap().iter().map(|network| &network["network"]).collect();
    assert_eq!(asked, ["base", "solana"]);
}

#[test]
fn a_log_that_its_latest_checkpoint_does_not_cover_is_broken() {
    let inquest = Inquest::new();
    inquest.json(&["account", "create", "alice"]);
    inquest.storage().tamper("DELETE FROM checkpoints WHERE size = 1");
    let found = diagnosis(&inquest, &DEMO, 1);
    assert!(check(&found["installation"], "database")["detail"].to_string().contains("damaged"), "{found:#}");
}
