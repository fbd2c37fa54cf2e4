//! Which claims are kept.

use super::*;

/// Has each text claimed on the items of the step `subject`, and compares what became of it: `kept`, or a reason.
#[track_caller]
fn assert_verdicts(agent: Agent, subject: &str, options: &[&str], cases: &[(String, &str)]) {
    let options = [options, &["--json"]].concat();
    let agent = analysed(agent);
    let evidence = step(&agent.run(&Inquest::new(), subject, &options).exits(0).json(), "subject")["evidence"].clone();
    for (text, expected) in cases {
        let claims = json!([{"text": text, "evidence": evidence}]);
        let report = agent.run(&using(&model(move |_| claims.clone())), subject, &options).exits(0).json();
        let reasons = report["analyses"][0]["dropped_for"].as_object().unwrap();
        assert_eq!(reasons.keys().next().map_or("kept", String::as_str), *expected, "{text}");
        assert_eq!(kept(&report).len(), usize::from(*expected == "kept"), "{text}");
    }
}

#[test]
fn evm_amounts_and_addresses_count_in_any_honest_spelling() {
    let anvil = Anvil::start();
    let token = anvil.deploy("LabelledToken", &[&hex::encode("Coin"), &hex::encode("C"), "6", "1234500000000"]);
    let twin = format!("{}{}", &token[..41], if token.ends_with('0') { '1' } else { '0' });
    let cases = [
        (format!("The ERC-20 at {} has 6 decimals.", inquest_tests::checksummed(&token)), "kept"),
        (format!("The supply is 1234500000000 base units, or {:#x}.", 1_234_500_000_000_u64), "kept"),
        ("The supply is 1,234,500 tokens: 1.2345 million, 1.2345M, 1 234 500.00 or 1.2345e6.".into(), "kept"),
        ("The supply is 1,234,501 tokens.".into(), "amount"),
        ("The supply is 12,345,000 tokens.".into(), "amount"),
        ("The supply is 1.2345 billion tokens.".into(), "amount"),
        ("The supply is 1,234,500 base units.".into(), "amount"),
        ("It is worth USD5000.".into(), "amount"),
        ("The tax is 99%.".into(), "amount"),
        ("It has 2 owners.".into(), "amount"),
        (format!("The owner is {twin}."), "address"),
        (format!("The owner is {}.", &token[..40]), "address"),
        (format!("The owner is {}.", &STRANGER[2..]), "address"),
        (format!("The token is {}…{}.", &token[..6], &token[38..]), "uncheckable"),
        ("The supply is five million.".into(), "uncheckable"),
        ("The tax is ９９%.".into(), "uncheckable"),
        ("It is safe.".into(), "verdict"),
    ];
    let agent = Agent::new().step("subject", "evm.token", json!({"address": Agent::SUBJECT}));
    assert_verdicts(agent, &token, &["--rpc", anvil.url()], &cases);

    anvil.set_balance(STRANGER, 1_500_000_000_000_000_000);
    let agent = Agent::new().step("subject", "evm.account", json!({"address": Agent::SUBJECT}));
    let cases = [("It holds 1.5 ETH.".into(), "kept"), ("It holds 15 ETH.".into(), "amount")];
    assert_verdicts(agent, STRANGER, &["--rpc", anvil.url()], &cases);
}

#[test]
fn solana_keys_and_amounts_are_found_inside_account_data() {
    let agent = Agent::new().step("subject", "solana.mint", json!({"address": Agent::SUBJECT}));
    let cases = [
        ("DemoAdmin1111111111111111111111111111111111 can add to the supply of 1,000,000.".into(), "kept"),
        ("This Token-2022 mint has 6 decimals and a fee of 2.5%.".into(), "kept"),
        ("DemoSpare1111111111111111111111111111111111 can mint.".into(), "address"),
        ("The supply is 1,000,001.".into(), "amount"),
        ("The fee is 25%.".into(), "amount"),
    ];
    let agent = agent.set("permissions/networks", json!(["demo-solana"]));
    assert_verdicts(agent, "DemoMint11111111111111111111111111111111111", &[], &cases);
}

#[test]
fn a_claim_must_cite_the_items_that_hold_what_it_quotes() {
    let model = model(|lines| {
        // The id that this very exchange is about to get.
        let own = format!("e{}", lines.iter().filter(|line| line["item"].is_string()).count() + 1);
        let on = |evidence: Value| json!({"text": format!("It is {STRANGER}."), "evidence": evidence});
        json!([
            on(json!(["input"])),
            on(json!(["input"])),
            on(json!(["e1"])),
            on(json!([])),
            on(json!(["input", "e999"])),
            on(json!([own])),
            on(json!([1])),
            claim("…"),
            claim(&"a ".repeat(300)),
            "It is so.",
        ])
    });
    let report = on_demo(&account_agent(), &using(&model));
    let reasons = json!({"malformed": 3, "citation": 4, "address": 1, "surplus": 1});
    assert_eq!(
        report["analyses"],
        json!([{"step": "review", "model": "m-1", "kept": 1, "dropped": 9, "dropped_for": reasons, "not_shown": 0}])
    );
}
