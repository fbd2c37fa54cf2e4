//! `--expect` as a script's gate.

use inquest_tests::{Anvil, Inquest, Output, calldata};
use serde_json::{Value, json};

use crate::inspect_input::{FRIEND, without_state};

fn expect(node: &str, transaction: &Value, statements: &str, options: &[&str]) -> Output {
    let transaction = transaction.to_string();
    let arguments = ["inspect", &transaction, "--from", Anvil::SENDER, "--rpc", node, "--expect", statements];
    Inquest::new().run(&[&arguments, options].concat())
}

/// A token with six decimals, of which the sender holds 100.
fn token(anvil: &Anvil) -> String {
    let token = anvil.deploy("WalletToken", &["0x41", "0x41", "6"]);
    anvil.send(&token, "mint(address,uint256)", &[Anvil::SENDER, "100000000"]);
    token
}

fn call(to: &str, function: &str, arguments: &[&str]) -> Value {
    json!({"to": to, "data": calldata(function, arguments)})
}

#[test]
fn amounts_are_held_to_the_base_unit() {
    let anvil = Anvil::start();
    let token = token(&anvil);
    let transfer = call(&token, "transfer(address,uint256)", &[FRIEND, "1500000"]);
    for (statements, code) in [
        (format!("sender loses 1.5 tokens of {token}; {FRIEND} gains 1_500_000 units of {token}"), 0),
        (format!("sender loses 1 to 2 tokens of {token}; others gain anything"), 0),
        (format!("sender loses at most 1499999 units of {token}; others gain anything"), 3),
        (format!("sender loses at most 1 token of {token}; anyone loses anything; anyone gains anything"), 3),
        (format!("sender loses any {token}"), 3),
        ("sender loses any ETH; others gain anything".into(), 3),
        ("anyone loses anything; anyone gains anything; sender gains at least 1 wei".into(), 3),
        ("anyone loses anything; anyone gains anything; fee at most 1 wei".into(), 3),
        ("nothing".into(), 3),
    ] {
        expect(anvil.url(), &transfer, &statements, &[]).exits(code);
    }
    let verdict =
        expect(anvil.url(), &transfer, "sender loses anything", &["--json"]).exits(3).json()["expectation"].clone();
    assert_eq!((&verdict["outcome"], verdict["violations"].as_array().unwrap().len()), (&json!("violated"), 1));
    assert!(
        verdict["violations"][0]
            .as_str()
            .unwrap()
            .starts_with(&format!("Not expected: {FRIEND} gains 1500000 units of"))
    );
}

#[test]
fn approvals_nfts_control_and_failures_need_stating_too() {
    let anvil = Anvil::start();
    let (token, nft, owned) = (token(&anvil), anvil.deploy("WalletNft", &[]), anvil.deploy("HonestDeadFunctions", &[]));
    anvil.send(&nft, "mint(address)", &[Anvil::SENDER]);
    anvil.send(&nft, "mint(address)", &[Anvil::SENDER]);
    let moves = "anyone loses anything; anyone gains anything";
    let check = |transaction: &Value, statements: &str| expect(anvil.url(), transaction, statements, &[]);

    let approval = call(&token, "approve(address,uint256)", &[FRIEND, &format!("0x{}", "f".repeat(64))]);
    check(&approval, moves).exits(3).says(&format!("approves {FRIEND} for unlimited"));
    check(&approval, &format!("sender approves {FRIEND} for at most 5 tokens of {token}")).exits(3);
    check(&approval, &format!("sender approves {FRIEND} for unlimited {token}")).exits(0);

    let gift = call(&nft, "transferFrom(address,address,uint256)", &[Anvil::SENDER, FRIEND, "1"]);
    check(&gift, &format!("sender loses 1 unit of {nft}#1; others gain anything")).exits(0);
    check(&gift, &format!("sender loses 1 unit of {nft}#2; others gain anything")).exits(3);

    let handover = call(&owned, "transferOwnership(address)", &[FRIEND]);
    check(&handover, moves).exits(3).says("changes owner");
    check(&handover, &format!("{owned} changes owner to {}", FRIEND.to_lowercase())).exits(0);
    check(&handover, &format!("{owned} changes owner to {token}")).exits(3);

    check(&call(&token, "transfer(address,uint256)", &[FRIEND, "100000001"]), moves).exits(3).says("NOT as expected");
}

#[test]
fn a_partial_report_gives_no_verdict() {
    let anvil = Anvil::start();
    let transfer = call(&token(&anvil), "transfer(address,uint256)", &[FRIEND, "1"]);
    let pruned = without_state(&anvil);
    expect(pruned.url(), &transfer, "nothing", &[]).exits(4).says("No verdict");
    expect(pruned.url(), &transfer, "nothing", &["--allow-partial"]).exits(0);
}

#[test]
fn a_statement_that_could_be_misread_is_refused_before_any_read() {
    for (statement, cause) in [
        (format!("sender loses 5 {FRIEND}"), "`units of`"),
        ("sender loses 5".into(), "its unit"),
        ("sender loses 1,000 ETH".into(), "ambiguous"),
        ("sender loses 0.5 wei".into(), "too fine"),
        ("sender loses -1 ETH".into(), "without a sign"),
        ("sender loses 2 to 1 ETH".into(), "ends before it starts"),
        ("sender gains 5 MOON".into(), "any token can call itself"),
        ("me loses 1 ETH".into(), "a party is"),
        ("nothing; sender loses 1 ETH".into(), "beside other statements"),
        (String::new(), "empty"),
    ] {
        expect(&inquest_tests::dead_url(), &json!({"to": FRIEND}), &statement, &[]).exits(2).says(cause);
    }
}
