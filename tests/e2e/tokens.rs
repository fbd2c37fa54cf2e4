//! What `report` says of tokens that bend the standard.

use inquest_tests::{Anvil, Inquest, finding};
use serde_json::{Value, json};

use crate::fixtures::assert_holds;

fn token_finding(contract: &str, arguments: &[&str]) -> Value {
    let anvil = Anvil::start();
    let report = Inquest::new().json(&["report", &anvil.deploy(contract, arguments), "--rpc", anvil.url()]);
    finding(&report, "evm.token").clone()
}

fn facts(token: &Value) -> Value {
    ["name", "symbol", "decimals", "total_supply"].iter().map(|key| token["data"][key].clone()).collect()
}

#[test]
fn a_bytes32_name_is_its_text_without_padding() {
    assert_eq!(facts(&token_finding("Bytes32Token", &[])), json!(["Old Coin", "OLD", 18, "3000000000000000000"]));
}

#[test]
fn zero_decimals_are_zero() {
    let token = token_finding("LabelledToken", &[&hex::encode("Whole"), &hex::encode("ONE"), "0", "10000"]);
    assert_eq!(facts(&token), json!(["Whole", "ONE", 0, "10000"]));
    assert!(token["title"].as_str().unwrap().ends_with("a supply of 10,000"), "{token}");
}

#[test]
fn missing_decimals_are_never_assumed() {
    let token = token_finding("UndividedToken", &[]);
    assert_eq!(facts(&token), json!(["Tickets", "TIX", null, "10000"]));
    assert_holds(&token["title"], "10,000 base units");
}

#[test]
fn a_supply_beyond_a_double_is_exact() {
    let token = token_finding("LabelledToken", &["0x41", "0x41", "6", "123456789012345678901234567891"]);
    assert_eq!(token["data"]["total_supply"], "123456789012345678901234567891");
    assert_holds(&token["title"], "123,456,789,012,345,678,901,234.567891");
}

#[test]
fn another_contract_is_no_token_and_the_report_says_what_was_tried() {
    let token = token_finding("Types", &[]);
    assert_eq!((&token["outcome"], facts(&token)), (&json!("not_found"), json!([null, null, null, null])));
    assert_holds(&token["title"], "totalSupply()");
    assert_eq!(token["evidence"].as_array().unwrap().len(), 4);
}
