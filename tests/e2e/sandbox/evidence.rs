//! Modules are part of a version, and of a bundle.

use std::fs;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use inquest_tests::{script_engine, step_output};
use sha2::{Digest, Sha256};

use super::*;
use crate::fixtures::log_key;

fn sha256(file: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(file))
}

#[test]
fn a_published_version_keeps_its_module_and_its_digest_covers_it() {
    let inquest = Inquest::new();
    inquest.write("agent.json", with_modules(agent(), &inquest, &[("guest", printing("", "", "\"first\""))]).text());
    let published = inquest.json(&["agent", "publish", "agent.json"]);
    inquest.write("guest.wat", printing("", "", "\"second\""));
    assert_ne!(inquest.json(&["agent", "check", "agent.json"])["digest"], published["digest"]);
    assert_holds(inquest.error(&["agent", "publish", "agent.json"], 2), "already");

    let report = inquest.json(&["run", "acme/probe", "--input", &format!("subject={TOKEN}"), "--network", "demo"]);
    assert_eq!([step_output(&report, "guest"), &report["agent"]["digest"]], [&json!("first"), &published["digest"]]);
    inquest.run(&["log", "audit"]).exits(0);
}

#[test]
fn a_declaration_can_pin_its_module() {
    let inquest = Inquest::new();
    let agent = with_modules(agent(), &inquest, &[("guest", echo())]);
    let check =
        |agent: Agent| inquest.run(&["agent", "check", inquest.write("a.json", agent.text()).to_str().unwrap()]);
    let pinned = |name: &str, file: &str| agent.clone().set("modules", json!({name: sha256(file)}));
    assert_eq!(check(pinned("guest.wat", &echo())).exits(0).stdout, check(agent.clone()).stdout);
    check(pinned("guest.wat", "another file")).exits(2).says("is not the file that `modules` pins");
    check(pinned("geust.wat", &echo())).exits(2).says("no step runs the module `geust.wat`");
}

#[test]
fn a_bundle_holds_its_modules_and_the_script_engine() {
    let (inquest, engine) = (Inquest::new(), fs::read(script_engine()).unwrap());
    let agent = with_modules(
        with_scripts(agent(), &[("script", "export default () => 0.1 + 0.2")]),
        &inquest,
        &[("guest", echo())],
    );
    let bundle: Value = serde_json::from_str(&inquest.read(&inquest.export(&report(&agent, &inquest)))).unwrap();
    let files = [engine, echo().into_bytes()].map(|file| (sha256(&file), BASE64_STANDARD.encode(file)));
    assert_eq!(bundle["modules"], files.into_iter().collect::<Value>());

    let (stranger, key) = (Inquest::new().with_env("INQUEST_SCRIPT_ENGINE", "missing"), log_key(&inquest));
    let verify = |bundle: &Value| {
        stranger.write("bundle.json", bundle.to_string());
        stranger.run(&["verify", "bundle.json", "--key", &key])
    };
    verify(&bundle).exits(0).says("Verified");
    for (digest, file, phrase) in [
        (sha256(echo()), Some("other"), "was changed"),
        (sha256(echo()), None, "is missing"),
        (sha256("other"), Some("other"), "was added"),
    ] {
        let mut changed = bundle.clone();
        let modules = changed["modules"].as_object_mut().unwrap();
        modules.remove(&digest);
        modules.extend(file.map(|file| (digest, BASE64_STANDARD.encode(file).into())));
        verify(&changed).exits(1).says(phrase);
    }
}

#[test]
fn a_bundle_leaves_out_the_engine_if_no_script_ran() {
    let (inquest, steps) = (Inquest::new(), json!([{"id": "idle", "when": false, "script": "export default () => 1"}]));
    let report = report(&agent().set("steps", steps), &inquest);
    assert!(inquest.read(&inquest.export(&report)).len() < 100_000);
    inquest.assert_replays(&report);
}
