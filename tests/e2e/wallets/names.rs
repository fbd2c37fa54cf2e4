//! ENS names as input.

use inquest_tests::{Agent, Anvil, Inquest, checksummed, contract, finding};
use serde_json::json;

use super::{ALICE, BOB};
use crate::fixtures::assert_holds;

const REGISTRY: &str = "0x00000000000C2E074eC69A0dFb2997BA6C7d2e1e";
/// From EIP-137.
const FOO_ETH: &str = "0xde9b09fd7c5f901e23a3f19fecc54828e9c848539801e86591bd9801b019f84f";

/// Ethereum, where `foo.eth` is Alice, and the name's resolver.
fn ethereum() -> (Anvil, String) {
    let anvil = Anvil::with_chain_id(1);
    let resolver = anvil.deploy("EnsStandIn", &[]);
    anvil.set_code(REGISTRY, &contract("EnsStandIn").runtime);
    set(&anvil, REGISTRY, &resolver, BOB);
    set(&anvil, &resolver, BOB, ALICE);
    (anvil, resolver)
}

fn set(anvil: &Anvil, contract: &str, resolver: &str, address: &str) {
    anvil.send(contract, "set(bytes32,address,address)", &[FOO_ETH, resolver, address]);
}

#[test]
fn a_name_is_resolved_at_the_runs_block_in_a_run_that_replays() {
    let (anvil, resolver) = ethereum();
    let before = anvil.head().to_string();
    set(&anvil, &resolver, BOB, BOB);
    let inquest = Inquest::new().with_upstreams("ethereum", json!([anvil.url()]));
    assert_eq!(inquest.json(&["report", "foo.eth"])["inputs"]["address"], BOB);

    let report = inquest.json(&["report", "\u{ff26}oO.eth", "--rpc", anvil.url(), "--block", &before]);
    let name = &report["names"][0];
    assert_eq!([&report["inputs"]["address"], &name["name"], &name["network"]], [ALICE, "foo.eth", "ethereum"]);
    inquest.assert_replays(&report);
    let lookup = inquest.json(&["verify", &inquest.export(name)]);
    assert_eq!(lookup["replayed"], true);
    assert_eq!(finding(&lookup["report"], "evm.ens")["data"]["address"], ALICE);
    assert_eq!(lookup["report"]["network"]["block"], report["network"]["block"]);
    inquest.run(&["report", "foo.eth"]).exits(0).says(&format!("\"foo.eth\" is {BOB}"));
}

#[test]
fn for_a_run_on_base_a_name_is_resolved_on_ethereum() {
    let ((anvil, _), base) = (ethereum(), Anvil::with_chain_id(8453));
    base.set_balance(ALICE, 77);
    let inquest = Inquest::new().with_upstreams("ethereum", json!([anvil.url()]));
    let agent = Agent::new().set("permissions/networks", ["ethereum", "base"]);
    let agent = agent.step("account", "evm.account", json!({"address": Agent::SUBJECT}));
    for name in ["foo.eth", "base:foo.eth"] {
        let report = agent.run(&inquest, name, &["--rpc", base.url(), "--json"]).exits(0).json();
        assert_eq!([&report["network"]["id"], &report["names"][0]["network"]], ["base", "ethereum"]);
        assert_eq!(finding(&report, "evm.account")["data"]["balance"], "77");
    }
}

#[test]
fn a_wildcard_is_followed_and_a_name_without_an_address_is_refused() {
    let (anvil, resolver) = ethereum();
    let inquest = Inquest::new().with_upstreams("ethereum", json!([anvil.url()]));
    let error = |name: &str, code| inquest.error(&["report", name], code);
    assert_holds(error("bar.eth", 2), "has no address: it has no resolver");
    assert_holds(error("pay.foo.eth", 2), "has no address: it has no resolver");
    assert_holds(error("f\u{43e}o.eth", 2), "is not a valid ENS name");
    assert_holds(error(&format!("{ALICE}.eth"), 2), "looks like an address");
    assert_holds(error("demo:foo.eth", 2), "has no ENS names");
    set(&anvil, &resolver, BOB, &format!("0x{:040}", 0));
    assert_holds(error("foo.eth", 2), "its resolver holds none");

    let wildcard = anvil.deploy("EnsWildcard", &[]);
    set(&anvil, REGISTRY, &wildcard, BOB);
    assert_eq!(inquest.json(&["report", "pay.foo.eth"])["inputs"]["address"], checksummed(&wildcard));
    assert_holds(error("shop.foo.eth", 1), "is kept off the chain");
}
