//! Every earlier format opens whole: on SQLite, or after a move in the pass of the suite that is on PostgreSQL.

use std::{thread, time::Duration};

use inquest_tests::{Home, Smtp};
use serde_json::json;

use super::saved::{Saved, all_formats, assert_holds};

/// Its bundles replay, which shows that no result has changed under the same revision.
const OF_TODAYS_REVISIONS: &str = "3";

#[test]
fn a_saved_folder_gives_its_releases_answers_and_goes_on() {
    for format in all_formats() {
        let (mut saved, target, smtp) = (Saved::unpack(&format), Home::new(), Smtp::start());
        if target.database_url().is_some() {
            saved = saved.moved(&target);
        }
        let said = saved.said.clone();
        assert_holds(&saved.inquest.json(&["log", "audit"]), &said["audit"], "the audit");
        assert_eq!(saved.inquest.json(&["log", "key"])["key"], said["keys"]["log"]);
        saved.inquest = saved.inquest.with_config(&smtp.config());
        let served = saved.assert_works();

        // The watch stops again, and tells the address that is sealed under the saved secrets key.
        let (key, watch) = (said["keys"]["acme"].as_str().unwrap(), said["watch"].as_str().unwrap());
        served.run(key, &["watch", "resume", watch, "--max-runs", "2"]).exits(0);
        for _ in (0..300).take_while(|_| smtp.messages().is_empty()) {
            served.post(key, &format!("/v1/watches/{watch}/check"), &json!({}));
            thread::sleep(Duration::from_millis(200));
        }
        assert_eq!(smtp.messages()[0]["recipients"], json!(["someone@example.com"]));
    }
}

#[test]
fn a_saved_bundle_verifies() {
    for format in all_formats() {
        let Saved { inquest, said } = Saved::unpack(&format);
        for name in ["evm.bundle.json", "solana.bundle.json"] {
            let (file, key) = (inquest.home().join(name), said["keys"]["log"].as_str().unwrap());
            let verified = inquest.run(&["verify", file.to_str().unwrap(), "--key", key]);
            if format.ends_with(OF_TODAYS_REVISIONS) {
                verified.exits(0).says("Verified");
            } else {
                verified.exits(4).says("Intact, but not replayed");
            }
        }
    }
}
