//! `evm.proxy` on recorded state, judged by anvil's traces and by the proxies that the corpus derived.

#[path = "../e2e/proxies/trace.rs"]
mod trace;

use inquest_tests::{Agent, Anvil, Inquest, World, calldata, checksummed, corpus_json, findings};
use serde_json::{Map, Value, json};

use self::trace::delegations;

/// How many addresses one run resolves, each in a step of its own.
const STEPS: usize = 20;

/// Checks every proxy of one state, and returns how many there are.
fn check(genesis: &Value, derived: &Map<String, Value>) -> usize {
    let mut genesis = genesis.clone();
    genesis["config"]["chainId"] = 31337.into();
    let anvil = Anvil::with_genesis(&genesis);
    let calls = [format!("0x12345678{:0>64}", ""), calldata("balanceOf(address)", &[Anvil::SENDER])];
    let contracts = genesis["alloc"].as_object().unwrap().iter().filter(|(_, account)| account.get("code").is_some());
    let traced = contracts.map(|(address, _)| {
        let chains: Vec<_> = calls.iter().map(|data| delegations(&anvil, address, data)).collect();
        (address, chains.into_iter().filter(|chain| !chain.is_empty()).collect::<Vec<_>>())
    });
    let proxies: Vec<_> =
        traced.filter(|(address, chains)| !chains.is_empty() || derived.contains_key(*address)).collect();

    for batch in proxies.chunks(STEPS) {
        let addresses: Vec<_> = batch.iter().map(|(address, _)| address.as_str()).collect();
        let agent = addresses.iter().enumerate().fold(Agent::new(), |agent, (position, address)| {
            agent.step(&format!("proxy_{position}"), "evm.proxy", json!({"address": address}))
        });
        let agent = agent
            .set("permissions/addresses/declared", addresses.clone())
            .set("permissions/tools/evm.proxy@1/max_calls", 10_000);
        let report = agent.run(&Inquest::new(), addresses[0], &["--rpc", anvil.url(), "--json"]).exits(0).json();
        for (address, chains) in batch {
            let mut found = findings(&report, "evm.proxy").into_iter().map(|finding| &finding["data"]);
            let data = found
                .find(|data| data["address"] == checksummed(address))
                .unwrap_or_else(|| panic!("{address} is missing from {:#}", report["findings"]));
            assert_agrees(&anvil, data, chains, derived.get(*address));
        }
        // No proxy of these states is known to hide its code.
        assert_eq!(findings(&report, "evm.proxy.mismatch"), [&Value::Null; 0]);
    }
    proxies.len()
}

fn assert_agrees(anvil: &Anvil, data: &Value, traced: &[Vec<String>], derived: Option<&Value>) {
    let hops = data["hops"].as_array().unwrap();
    // A trace shows an EIP-7702 delegate's code as the account's own.
    let chain: Vec<_> = hops
        .iter()
        .filter(|hop| hop["kind"] != "eip7702")
        .map(|hop| hop["address"].as_str().unwrap().to_owned())
        .collect();
    // A dispatcher's later hops depend on the selector, so the whole chain is traced with the one that the finding names.
    let named = delegations(
        anvil,
        data["address"].as_str().unwrap(),
        &format!("{}{:0>64}", data["selector"].as_str().unwrap(), ""),
    );
    assert!(named == chain || named.is_empty() && hops[0]["has_code"] == false, "{named:?} and {data:#}");
    assert!(traced.iter().all(|other| other.first() == chain.first()), "{traced:?} and {data:#}");
    for (name, expected) in derived.and_then(Value::as_object).into_iter().flatten() {
        match (name.as_str(), expected.as_str()) {
            ("kind", _) => assert_eq!(&data[name], expected, "{data:#}"),
            ("implementation" | "admin" | "beacon", Some(address)) => {
                assert_eq!(data[name], checksummed(address), "the {name} in {data:#}");
            }
            _ => {}
        }
    }
}

#[test]
fn every_proxy_of_each_world_resolves_to_the_code_in_anvils_trace() {
    let (mut checked, mut derived) = (0, 0);
    for world in World::numbers().into_iter().map(World::load) {
        let proxies = world.recorded["derived"]["proxies"].as_object().unwrap();
        checked += check(&world.genesis(), proxies);
        derived += proxies.len();
    }
    assert_eq!((checked, derived), (224, 194), "proxies checked, and those of them that the corpus derived");
}

#[test]
fn the_proxies_of_an_op_stack_genesis_resolve() {
    let recorded = corpus_json("evm-op-genesis/unichain.json");
    let truths = recorded["truth"].as_object().unwrap().iter();
    let derived: Map<_, _> =
        truths.filter_map(|(address, truth)| Some((address.clone(), truth.get("proxy")?.clone()))).collect();
    assert_eq!(check(&json!({"config": {}, "alloc": recorded["alloc"]}), &derived), 18);
}
