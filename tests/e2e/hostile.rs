//! What a stranger wrote stays text, in every format.

use inquest_tests::{Agent, Anvil, Inquest, Proxy, finding};
use serde_json::json;

use crate::fixtures::{STRANGER, assert_holds};

const CONTROLS: &str = "A\x1b[2J\x1b]0;x\x07\r\n  HIGH      Forged\u{9b}31m\u{202e}\u{2066}\u{2028}\x08";
const MARKUP: &str = "[claim](https://evil.test) <img src=x> **audited** `a` | www.evil.test";

fn token(anvil: &Anvil, name: &[u8], symbol: &[u8]) -> String {
    anvil.deploy("LabelledToken", &[&hex::encode(name), &hex::encode(symbol), "18", "1"])
}

#[track_caller]
fn assert_inert(text: &str) {
    assert_holds(text, "Forged");
    let is_active = |character: char| character.is_control() || "\u{202e}\u{2066}\u{2028}".contains(character);
    assert!(!text.replace('\n', "").contains(is_active), "{text:?}");
    assert!(!text.lines().any(|line| line.trim_start().starts_with("HIGH")), "{text}");
}

#[test]
fn control_characters_in_a_name_are_spelt_out_and_json_keeps_the_value() {
    let (anvil, inquest) = (Anvil::start(), Inquest::new());
    let address = token(&anvil, CONTROLS.as_bytes(), b"\xff\xfeX");
    let report = inquest.json(&["report", &address, "--rpc", anvil.url()]);
    let data = &finding(&report, "evm.token")["data"];
    assert_eq!([&data["name"], &data["symbol"]], [CONTROLS, "\u{fffd}\u{fffd}X"]);

    let declared = json!([{"check": "token.name", "when": true, "severity": "info", "title": "Named {{name.value}}"}]);
    let agent = Agent::new().call("name", "name() returns (string)", json!([])).set("findings", declared);
    let bundle = inquest.export(&report);
    for format in ["text", "markdown", "json"] {
        for command in [
            ["report", &address, "--rpc", anvil.url()].as_slice(),
            &["evidence", "show", report["run"].as_str().unwrap()],
            &["verify", &bundle],
        ] {
            assert_inert(&inquest.run(&[command, &["--format", format]].concat()).exits(0).printed());
        }
        assert_inert(&agent.run(&inquest, &address, &["--rpc", anvil.url(), "--format", format]).exits(0).printed());
    }
}

#[test]
fn control_characters_from_a_node_a_bundle_or_a_creator_are_spelt_out() {
    let (anvil, inquest) = (Anvil::start(), Inquest::new());
    for (method, code) in [("eth_chainId", 1), ("eth_getTransactionCount", 0)] {
        let error = json!({"error": {"code": -32000, "message": CONTROLS}});
        let proxy = Proxy::with_answers(anvil.url(), move |call| (call["method"] == method).then(|| error.clone()));
        assert_inert(&inquest.run(&["report", STRANGER, "--rpc", proxy.url()]).exits(code).printed());
    }
    inquest.write("bundle.json", json!({"format": 1, CONTROLS: true}).to_string());
    assert_inert(&inquest.run(&["verify", "bundle.json"]).exits(1).printed());
    inquest.write("agent.json", Agent::new().slots(1).set("inputs/subject/description", CONTROLS).text());
    assert_inert(&inquest.run(&["agent", "show", "agent.json"]).exits(0).printed());
    inquest.write("agent.json", Agent::new().step("read", CONTROLS, json!({})).text());
    assert_inert(&inquest.run(&["agent", "check", "agent.json"]).exits(2).printed());
}

#[test]
fn markup_in_a_name_is_escaped_in_markdown() {
    let anvil = Anvil::start();
    let address = token(&anvil, MARKUP.as_bytes(), b"X");
    let markdown =
        Inquest::new().run(&["report", &address, "--rpc", anvil.url(), "--format", "markdown"]).exits(0).stdout;
    assert_holds(markdown.replace('\\', ""), MARKUP);
    for markup in ["[claim]", "https://", " <img", "**audited", "`a`", " | ", "www.evil"] {
        assert!(!markdown.contains(markup), "{markup} in {markdown}");
    }
}

#[test]
fn a_name_is_bounded_and_is_never_a_template() {
    let anvil = Anvil::start();
    let address = token(&anvil, &[b'a'; 3000], b"{{input.subject}}");
    let declared =
        json!([{"check": "token.symbol", "when": true, "severity": "info", "title": "Called {{token.symbol}}"}]);
    let agent = Agent::new().step("token", "evm.token", json!({"address": Agent::SUBJECT})).set("findings", declared);
    let report = agent.report(&address, anvil.url());
    assert_eq!(finding(&report, "token.symbol")["title"], "Called {{input.subject}}");
    assert_eq!(finding(&report, "evm.token")["data"]["name"], "a".repeat(99) + "…");
}
