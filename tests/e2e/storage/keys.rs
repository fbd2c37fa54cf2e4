//! Keys from files and variables, and nodes that lack them.

use std::fs;

use inquest_evidence::{SigningKey, TrustedKeys};
use inquest_service::Location;
use inquest_tests::{Home, Inquest, Output};
use proptest::{prelude::*, test_runner::RngSeed};

use crate::fixtures::{TOKEN, log_key};

const REPORT: [&str; 4] = ["report", TOKEN, "--network", "demo"];

fn new_key(kind: &str) -> String {
    Inquest::new().run(&[kind, "new-key"]).exits(0).stdout.trim().to_owned()
}

fn set_secret(inquest: &Inquest) -> Output {
    inquest.run_with_input(&["secret", "set", "local/token", "--host", "api.example.com"], "a long secret")
}

fn refused_start(inquest: &Inquest) -> String {
    inquest.error(&["serve", "--listen", "127.0.0.1:0"], 1)
}

#[test]
fn keys_are_read_as_people_save_them() {
    let inquest =
        Inquest::new().with_env("INQUEST_LOG_KEY_FILE", "log").with_env("INQUEST_SECRETS_KEY_FILE", "secrets");
    let keys = [("log", "log"), ("secret", "secrets")].map(|(kind, file)| {
        assert!(!inquest.run(&[kind, "new-key", "-o", file]).exits(0).stdout.contains(inquest.read(file).trim()));
        inquest.run(&[kind, "new-key", "-o", file]).exits(1).says("exists");
        (file, inquest.read(file).trim().to_owned())
    });
    let spellings: [fn(&str) -> Vec<u8>; 4] = [
        |key| key.into(),
        |key| format!("{key}\r\n\r\n").into(),
        |key| format!("\u{feff}{key} \n").into(),
        |key| format!("\u{feff}{key}\r\n").encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ];
    for spell in spellings {
        for (file, key) in &keys {
            inquest.write(file, spell(key));
        }
        set_secret(&inquest).exits(0);
    }
    inquest.run(&["verify", &inquest.export(&inquest.json(&REPORT))]).exits(0);
    assert!(["log.key", "secrets.key"].iter().all(|name| !inquest.home().join(name).exists()));
}

#[test]
fn a_badly_given_key_is_named_and_never_shown_or_replaced() {
    let key = new_key("log");
    for (variables, cause) in [
        (vec![("INQUEST_LOG_KEY", &key[..key.len() - 3])], "INQUEST_LOG_KEY: this is not a log's signing key (line 1)"),
        (vec![("INQUEST_LOG_KEY_FILE", &key)], "the file that INQUEST_LOG_KEY_FILE names"),
        (vec![("INQUEST_LOG_KEY", &key), ("INQUEST_LOG_KEY_FILE", "key")], "set only one"),
        (vec![("INQUEST_SECRETS_KEY", &key)], "INQUEST_SECRETS_KEY: this is not a secrets key"),
    ] {
        let given = Inquest::new().with_env("INQUEST_SECRETS_KEY", &new_key("secret"));
        let inquest = variables.iter().fold(given, |inquest, (name, value)| inquest.with_env(name, value));
        let error = refused_start(&inquest);
        assert!(error.contains(cause) && !error.contains(&key[50..70]), "{error}");
    }
}

#[test]
fn with_postgres_and_both_keys_the_data_folder_is_never_made() {
    let inquest = Inquest::at(Home::on_postgres()).with_env("INQUEST_LOG_KEY", &(new_key("log") + "\r\n"));
    let absent = inquest.home().join("absent");
    let inquest = inquest.with_env("INQUEST_HOME", absent.to_str().unwrap());
    assert!(refused_start(&inquest).contains("inquest secret new-key"));

    let served = inquest.with_env("INQUEST_SECRETS_KEY", &new_key("secret")).serve();
    set_secret(&served.inquest).exits(0);
    served.run(&served.admin, &REPORT).exits(0);
    served.inquest.run(&["log", "audit"]).exits(0).says("1 run");
    assert!(!absent.exists());
}

#[test]
fn a_second_node_never_invents_a_key() {
    let first = Inquest::at(Home::on_postgres());
    log_key(&first);
    let second = Inquest::new().with_env("INQUEST_DATABASE_URL", &first.storage().database_url().unwrap());
    for (name, kind) in [("log.key", "log"), ("secrets.key", "secret")] {
        let path = second.home().join(name);
        for role in ["serve", "worker"] {
            assert!(second.error(&[role, "--listen", "127.0.0.1:0"], 1).contains(&format!("{name} is missing")));
        }
        set_secret(&second).exits(1).says(name);
        assert!(!path.exists());
        fs::write(&path, new_key(kind)).unwrap();
        assert!(refused_start(&second).contains(name));
        fs::copy(first.home().join(name), path).unwrap();
    }
    second.serve().get("", "/healthz").is(200);
}

#[test]
fn without_a_fingerprint_the_stored_secrets_tell_the_right_key() {
    let inquest = Inquest::new();
    set_secret(&inquest).exits(0);
    inquest.storage().tamper("DELETE FROM secrets_key");
    let path = inquest.home().join("secrets.key");
    let right = fs::read(&path).unwrap();
    fs::write(&path, new_key("secret")).unwrap();
    assert!(refused_start(&inquest).contains("holds another key"));
    fs::write(&path, right).unwrap();
    set_secret(&inquest).exits(0);

    fs::remove_file(&path).unwrap();
    set_secret(&inquest).exits(1).says("inquest secret reset-key");
    inquest.run(&["secret", "reset-key"]).exits(0);
    set_secret(&inquest).exits(0);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(8), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_key_file_gives_what_its_marks_allow(marks in prop::collection::vec((0..4, any::<u64>(), "[ \t]?\r?\n(#.{0,5}\n)?"), 1..4)) {
        let (home, mut file, mut expected) = (Home::on_sqlite(), String::new(), Vec::new());
        for (mark, size, ending) in marks {
            let text = SigningKey::generate().unwrap();
            let key = text.parse::<SigningKey>().unwrap().named("log").unwrap().verifying_key().to_string();
            let (mark, trusted) = match mark {
                0 => (String::new(), Some(key)),
                1 => ("retired".to_owned(), Some(key)),
                2 => (format!("retired {size}"), Some(format!("{key}@{size}"))),
                _ => ("leaked".to_owned(), None),
            };
            file += &format!("{text} {mark}{ending}");
            expected.splice(..0, trusted);
        }
        fs::write(home.path().join("log.key"), file).unwrap();
        let trusted = Location::sqlite(home.path()).trusted_keys("log").unwrap();
        prop_assert_eq!(trusted.to_string(), expected.join(","));
        prop_assert_eq!(expected.join(",").parse::<TrustedKeys>().unwrap_or_default(), trusted);
    }
}
