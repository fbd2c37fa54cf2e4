//! An AI step against a real llama.cpp server. `tests/model` installs one and runs this.

#![allow(clippy::unwrap_used, clippy::indexing_slicing, reason = "a panic fails the test")]

use inquest_tests::{Agent, Inquest, Llama, findings, step};
use serde_json::json;

const KEY: &str = "llama-key-0123456789";
const MINT: &str = "DemoMint11111111111111111111111111111111111";

#[test]
fn a_real_server_answers_in_the_schema_and_its_errors_are_read() {
    let llama = Llama::start(KEY);
    let run = |key: &str, instructions: &str, settings: &str| {
        let inquest = Inquest::new().with_config(&format!(
            "[ai]\nprovider = 'openai'\nmodel = 'smollm2'\nurl = '{}/v1'\nkey = '{key}'\n{settings}",
            llama.url()
        ));
        let agent = Agent::new()
            .step("mint", "solana.mint", json!({"address": Agent::SUBJECT}))
            .push(json!({"id": "review", "ai": instructions}))
            .set("permissions/networks", json!(["demo-solana"]))
            .set("permissions/limits/time", "2m");
        let report = agent.run(&inquest, MINT, &["--json"]).exits(0).json();
        assert_eq!(report["status"], "complete");
        assert_eq!(inquest.json(&["verify", &inquest.export(&report)])["replayed"], true);
        let exchange = step(&report, "review")["evidence"][0].as_str().unwrap();
        println!("{}", inquest.run(&["evidence", "show", "latest", exchange]).exits(0).stdout);
        report
    };
    let task = "Make one claim: what is the token's name?";
    let report = run(KEY, task, "max_input_bytes = 700\nmax_output_tokens = 400");
    println!("{}\n{:?}", report["analyses"], findings(&report, "ai.review"));
    assert_eq!(step(&report, "review")["status"], "done", "{}", step(&report, "review"));
    assert_ne!([&report["analyses"][0]["kept"], &report["analyses"][0]["dropped"]], [0, 0]);

    for (key, task, settings, reason) in [
        ("another-key", task, "", "HTTP 401"),
        (KEY, task, "max_input_bytes = 1\nmax_output_tokens = 2", "limit of tokens"),
        (KEY, &"1".repeat(4000), "", "context"),
    ] {
        let report = run(key, task, settings);
        assert!(step(&report, "review")["error"].as_str().unwrap().contains(reason), "{}", step(&report, "review"));
    }
}
