//! The powers that `report` finds in well-known mainnet tokens, against the corpus's model-labelled truth.

use inquest_tests::{Anvil, POWER_CHECKS, World, assert_no_faults, check_demonstration, corpus_json, finding};
use serde_json::{Map, Value, json};

/// Whether a token has a power, where its labels say.
fn labelled(contract: &Value, check: &str) -> Option<bool> {
    // Wrapped ether has no privileged caller at all, so it also lacks the powers that have no label.
    if contract["name"] == "WETH9" {
        return Some(false);
    }
    let label = |name: &str| contract["truth"]["powers"][name].as_bool();
    match check {
        "evm.power.mint" => label("mint"),
        "evm.power.fee" => label("fee"),
        "evm.power.upgrade" => label("upgradeable"),
        "evm.power.restrict" => match (label("pause"), label("blacklist")) {
            (Some(true), _) | (_, Some(true)) => Some(true),
            (Some(false), Some(false)) => Some(false),
            _ => None,
        },
        _ => None,
    }
}

fn faults(anvil: &Anvil, address: &str, report: &Value, contract: &Value) -> Vec<String> {
    let mut faults = Vec::new();
    for check in POWER_CHECKS {
        let finding = finding(report, check);
        let found = finding["outcome"] == "found";
        if labelled(contract, check) == Some(!found) {
            faults.push(format!("{check}: wrongly {}: {}", finding["outcome"], finding["title"]));
        }
        if found && let Err(fault) = check_demonstration(anvil, address, finding) {
            faults.push(format!("{check}: {fault}"));
        }
    }
    faults
}

#[test]
fn labelled_powers_are_found_and_each_demonstration_reproduces() {
    let address = |contract: &Value| contract["address"].as_str().unwrap().to_owned();
    let load = |entry: &Value| corpus_json(&format!("evm-mainnet/contracts/{}.json", address(entry)));
    let contracts: Vec<_> = corpus_json("evm-mainnet/index.json").as_array().unwrap().iter().map(load).collect();
    let account = |contract: &Value| {
        let fields = ["balance", "nonce", "code", "storage"].map(|key| (key, contract[key].clone()));
        (address(contract), Value::from_iter(fields))
    };
    let mut alloc: Map<_, _> = contracts.iter().map(account).collect();
    // stETH's kernel and implementation are recorded only in the world of its block.
    let steth = contracts.iter().find(|contract| contract["name"] == "stETH").unwrap();
    for (address, account) in World::load(steth["block"].as_u64().unwrap()).recorded["alloc"].as_object().unwrap() {
        alloc.entry(address).or_insert_with(|| account.clone());
    }
    let anvil = Anvil::with_genesis(&json!({"config": {"chainId": 1}, "alloc": alloc}));

    let tokens: Vec<_> = contracts
        .iter()
        .filter(|contract| contract["truth"]["powers"].is_object())
        .map(|contract| (contract["name"].as_str().unwrap(), address(contract), contract))
        .collect();
    for name in ["USDT", "WETH9"] {
        assert!(tokens.iter().any(|token| token.0 == name), "the corpus has no labels for {name}");
    }
    assert_no_faults(&anvil, &tokens, |address, report, contract| faults(&anvil, address, report, contract));
}
