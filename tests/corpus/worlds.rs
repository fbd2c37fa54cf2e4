//! `report` on recorded mainnet state, judged by anvil's own answers and by the corpus's labels.

use alloy::primitives::U256;
use inquest_tests::{
    Agent, Anvil, Inquest, POWER_CHECKS, World, calldata, checksummed, corpus_json, decimal, finding, findings,
    step_output,
};
use serde_json::{Map, Value, json};

/// Of each world's accounts, in the order of their addresses, every so many are reported on.
const CONTRACT_STRIDE: usize = 8;
const WALLET_STRIDE: usize = 100;

/// What a getter returns, or nothing if it reverts.
fn ask(anvil: &Anvil, address: &str, getter: &str) -> Vec<u8> {
    let returned = anvil.try_rpc("eth_call", json!([{"to": address, "data": calldata(getter, &[])}, "latest"]));
    returned.map(|data| hex::decode(data.as_str().unwrap().trim_start_matches("0x")).unwrap()).unwrap_or_default()
}

fn word(data: &[u8], offset: usize) -> Option<U256> {
    data.get(offset..offset + 32).map(U256::from_be_slice)
}

/// A `string` or a `bytes32`, decoded by hand.
fn text(data: &[u8]) -> Option<String> {
    let bytes = if data.len() == 32 { data } else { data.get(64..64 + usize::try_from(word(data, 32)?).ok()?)? };
    Some(String::from_utf8_lossy(bytes).trim_end_matches('\0').to_owned()).filter(|text| !text.is_empty())
}

/// Asserts that a report says what the recording holds and what the node answers when asked directly.
fn assert_right(report: &Value, anvil: &Anvil, address: &str, account: &Value) {
    let code = account["code"].as_str().unwrap_or("0x");
    let kind = match code.len() {
        2 => "eoa",
        48 if code.starts_with("0xef0100") => "delegated",
        _ => "contract",
    };
    let data = &finding(report, "evm.account")["data"];
    assert_eq!([&data["kind"], &data["balance"]], [kind, &decimal(&account["balance"])], "{address}: {report:#}");
    // A tool that panics says this, and one that hangs is refused for its time.
    assert!(!report.to_string().contains("a bug in Inquest"), "{address}: {report:#}");
    assert_eq!(report["refusals"], json!([]), "{address}");
    if kind != "contract" {
        assert!(findings(report, "evm.token").is_empty(), "{address}");
        return;
    }
    let expected = json!({
        "name": text(&ask(anvil, address, "name()")),
        "symbol": text(&ask(anvil, address, "symbol()")),
        "decimals": word(&ask(anvil, address, "decimals()"), 0).and_then(|decimals| u8::try_from(decimals).ok()),
        "total_supply": word(&ask(anvil, address, "totalSupply()"), 0).map(|supply| supply.to_string()),
    });
    for (key, expected) in expected.as_object().unwrap() {
        assert_eq!(&finding(report, "evm.token")["data"][key], expected, "the {key} of {address}");
    }
}

/// What rests on state alone. A snapshot has no history, and its block has another hash, so other test accounts.
fn conclusions(report: &Value) -> Vec<Value> {
    let checks = ["evm.account", "evm.token", "evm.proxy"].into_iter().chain(POWER_CHECKS);
    let findings = checks.flat_map(|check| findings(report, check));
    findings.map(|finding| json!([finding["check"], finding["outcome"], finding["severity"]])).collect()
}

#[test]
fn reports_on_each_world_are_right_and_a_snapshot_gives_the_same() {
    let mut tokens = 0;
    for world in World::numbers().into_iter().map(World::load) {
        let (anvil, inquest) = (Anvil::with_genesis(&world.genesis()), Inquest::new());
        inquest.write("world.json", world.genesis().to_string());
        let (contracts, wallets): (Vec<_>, Vec<_>) =
            world.recorded["alloc"].as_object().unwrap().iter().partition(|(_, account)| account.get("code").is_some());
        let sample = contracts.into_iter().step_by(CONTRACT_STRIDE).chain(wallets.into_iter().step_by(WALLET_STRIDE));
        for (position, (address, account)) in sample.enumerate() {
            let report = inquest.json(&["report", address, "--rpc", anvil.url()]);
            assert_eq!(
                json!([report["network"]["id"], report["network"]["block"]["number"]]),
                json!(["ethereum", world.number])
            );
            assert_right(&report, &anvil, address, account);
            tokens += findings(&report, "evm.token").iter().filter(|token| token["outcome"] == "found").count();
            // Loading a world takes far longer than a report does.
            if position % 4 == 0 {
                let from_file = inquest.json(&["report", address, "--snapshot", "world.json"]);
                assert_eq!(conclusions(&from_file), conclusions(&report), "{address}");
            }
        }
        inquest.run(&["log", "audit"]).exits(0);
    }
    assert!(tokens >= 50, "the sample holds only {tokens} tokens");
}

#[test]
fn listed_tokens_have_their_listed_decimals_and_symbols() {
    let index = corpus_json("evm-mainnet/index.json");
    let load =
        |entry: &Value| corpus_json(&format!("evm-mainnet/contracts/{}.json", entry["address"].as_str().unwrap()));
    let contracts: Vec<Value> = index.as_array().unwrap().iter().map(load).collect();
    let account = |contract: &Value| {
        let fields = ["balance", "nonce", "code", "storage"].map(|key| (key.to_owned(), contract[key].clone()));
        (contract["address"].as_str().unwrap().to_owned(), Value::from_iter(fields))
    };
    let alloc: Map<_, _> = contracts.iter().map(account).collect();
    let (anvil, inquest) = (Anvil::with_genesis(&json!({"config": {"chainId": 1}, "alloc": alloc})), Inquest::new());

    let (mut listed, mut decimals, mut symbols) = (0, 0, 0);
    for contract in contracts.iter().filter(|contract| contract["truth"]["token"].is_object()) {
        let (address, truth) = (contract["address"].as_str().unwrap(), &contract["truth"]["token"]);
        let report = inquest.json(&["report", address, "--rpc", anvil.url()]);
        assert_right(&report, &anvil, address, contract);
        let token = &finding(&report, "evm.token")["data"];
        listed += 1;
        decimals += usize::from(token["decimals"] == truth["decimals"]);
        symbols += usize::from(token["symbol"] == truth["symbol"]);
    }
    // The recordings lack most slots. The corpus states how many tokens still answer as listed.
    assert!(listed == 134 && decimals >= 62 && symbols >= 51, "{decimals} decimals and {symbols} symbols of {listed}");
}

#[test]
fn an_agent_follows_each_pair_to_the_tokens_and_reserves_that_the_corpus_derived() {
    let world = World::load(19426586);
    let anvil = Anvil::with_genesis(&world.genesis());
    let held = json!({"address": "{{token.value}}", "function": "balanceOf(address) returns (uint256)", "args": [Agent::SUBJECT]});
    let agent = Agent::new()
        .call("token", "token0() returns (address)", json!([]))
        .call("reserves", "getReserves() returns (uint112 first, uint112 second, uint32 time)", json!([]))
        .step("held", "evm.call", held)
        .set("permissions/networks", ["ethereum"]);
    let pairs = world.recorded["derived"]["v2_pairs"].as_array().unwrap();
    assert_eq!(pairs.len(), 28);
    for pair in pairs {
        let report = agent.report(pair["pair"].as_str().unwrap(), anvil.url());
        assert_eq!(step_output(&report, "token")["value"], checksummed(pair["token0"].as_str().unwrap()));
        let reserves = step_output(&report, "reserves");
        assert_eq!([&reserves["first"], &reserves["second"]], [&pair["reserve0"], &pair["reserve1"]]);
        assert_eq!(step_output(&report, "held")["value"], pair["reserve0"]);
    }
}

#[test]
fn the_code_behind_steth_is_no_imitation_of_it() {
    let anvil = Anvil::with_genesis(&World::load(19932148).genesis());
    let report = Inquest::new().json(&["report", "0x17144556fd3424edc8fc8a4c940b2d04936d17eb", "--rpc", anvil.url()]);
    assert_eq!(finding(&report, "evm.token")["data"]["symbol"], "stETH");
    assert_eq!(finding(&report, "evm.imitation")["outcome"], "not_found");
    let original = &finding(&report, "evm.implementation")["data"]["address"];
    assert_eq!(*original, checksummed("0xae7ab96520de3a18e5e111b5eaab095312d7fe84"));
}
