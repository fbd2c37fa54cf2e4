//! `evm.proxy` on each pattern, judged by anvil's own trace.

mod trace;

use alloy::primitives::{B256, U256, keccak256};
use inquest_tests::{Agent, Anvil, Inquest, calldata, checksummed, contract, finding, findings, step_output};
use serde_json::{Value, json};

use self::trace::delegations;

const ACCOUNT: &str = "0x1111111111111111111111111111111111111111";
const KEY: &str = "0x2222222222222222222222222222222222222222";

fn agent() -> Agent {
    let data = json!({"is_proxy": "{{proxy.is_proxy}}", "kind": "{{proxy.kind}}", "implementation": "{{proxy.implementation}}"});
    let result = json!({"check": "step.result", "severity": "info", "title": "What later steps get", "data": data});
    Agent::new().step("proxy", "evm.proxy", json!({"address": Agent::SUBJECT})).set("findings", [result])
}

fn report(anvil: &Anvil, address: &str) -> Value {
    agent().report(address, anvil.url())
}

fn eip1967(name: &str) -> String {
    B256::from(U256::from_be_bytes(keccak256(format!("eip1967.proxy.{name}")).0) - U256::ONE).to_string()
}

fn store(anvil: &Anvil, account: &str, slot: &str, address: &str) {
    anvil.rpc("anvil_setStorageAt", json!([account, slot, format!("0x{:0>64}", &address[2..])]));
    anvil.mine(1);
}

fn slot_proxy(anvil: &Anvil, slot: &str, target: &str) -> String {
    let proxy = anvil.deploy("AnySlotProxy", &[slot]);
    store(anvil, &proxy, slot, target);
    proxy
}

fn set_up() -> String {
    calldata("setUp(uint256)", &["700"])
}

/// Asserts the kind, and that the chain is the one in anvil's trace. Returns the finding's data.
#[track_caller]
fn assert_resolves(anvil: &Anvil, proxy: &str, kind: &str) -> Value {
    let (report, traced) = (report(anvil, proxy), delegations(anvil, proxy, &set_up()));
    let found = finding(&report, "evm.proxy");
    assert_eq!(
        [&report["status"], &found["outcome"], &found["data"]["kind"]],
        ["complete", "found", kind],
        "{found:#}"
    );
    assert_eq!(found["data"]["chain"], json!(traced));
    assert_eq!(
        &finding(&report, "step.result")["data"],
        &json!({"is_proxy": true, "kind": kind, "implementation": traced[0]})
    );
    assert_eq!(findings(&report, "evm.proxy.mismatch"), [&Value::Null; 0]);
    found["data"].clone()
}

#[test]
fn openzeppelins_proxies_resolve_with_their_admin_and_beacon() {
    let anvil = Anvil::start();
    let logic = anvil.deploy("ProxiedLogic", &[]);
    let plain = anvil.deploy("OzProxy", &[&logic, &set_up()]);
    assert_eq!(assert_resolves(&anvil, &plain, "eip1967")["admin"], Value::Null);

    let transparent = anvil.deploy("OzTransparent", &[&logic, KEY, &set_up()]);
    let admin = anvil.rpc("eth_getStorageAt", json!([transparent, eip1967("admin"), "latest"]));
    let admin = checksummed(&admin.as_str().unwrap()[26..]);
    assert_eq!(assert_resolves(&anvil, &transparent, "eip1967")["admin"], admin);
    // The admin that counts is the one in its code.
    store(&anvil, &transparent, &eip1967("admin"), "0x00");
    assert_eq!(assert_resolves(&anvil, &transparent, "eip1967")["admin"], admin);

    let beacon = anvil.deploy("OzBeacon", &[&logic, KEY]);
    for proxy in [anvil.deploy("OzBeaconProxy", &[&beacon, &set_up()]), anvil.deploy("ConstantBeaconProxy", &[&beacon])]
    {
        assert_eq!(assert_resolves(&anvil, &proxy, "eip1967-beacon")["beacon"], checksummed(&beacon));
    }
    // A beacon has `implementation()` too.
    let of_beacon = report(&anvil, &beacon);
    assert!(findings(&of_beacon, "evm.proxy.mismatch").is_empty());
    assert_eq!(finding(&of_beacon, "evm.proxy")["outcome"], "not_found");
}

#[test]
fn each_slot_gives_its_kind_and_an_unknown_one_resolves_too() {
    let anvil = Anvil::start();
    let logic = anvil.deploy("ProxiedLogic", &[]);
    for (preimage, kind) in [
        ("org.zeppelinos.proxy.implementation", "zeppelinos"),
        ("PROXIABLE", "eip1822"),
        ("matic.network.proxy.implementation", "polygon"),
        ("a slot of its own choosing", "custom-slot"),
    ] {
        let slot = keccak256(preimage).to_string();
        assert_eq!(assert_resolves(&anvil, &slot_proxy(&anvil, &slot, &logic), kind)["hops"][0]["slot"], slot);
    }
    assert_resolves(&anvil, &anvil.deploy("PackedSlotProxy", &[&logic]), "custom-slot");
    assert_resolves(&anvil, &anvil.deploy("OneFunctionProxy", &[&logic]), "custom-slot");
    assert_resolves(&anvil, &anvil.deploy("TwoFacedProxy", &[&logic, &logic]), "custom-slot");
    let directory = anvil.deploy("NameDirectory", &[&logic]);
    assert_resolves(&anvil, &anvil.deploy("NamedTargetProxy", &[&directory]), "resolved-delegate");

    anvil.set_code(ACCOUNT, "0x363d3d373d3d3d363d30545af43d82803e903d91601857fd5bf3");
    store(&anvil, ACCOUNT, &format!("0x{:0>64}", &ACCOUNT[2..]), &logic);
    assert_resolves(&anvil, ACCOUNT, "sequence");
}

#[test]
fn clones_resolve_whatever_their_template() {
    let anvil = Anvil::start();
    let logic = anvil.deploy("ProxiedLogic", &[]);
    let short = "0x00000000aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa";
    anvil.set_code(short, &contract("ProxiedLogic").runtime);
    let (logic, short) = (&logic[2..], &short[10..]);
    for (code, kind) in [
        (format!("363d3d373d3d3d363d73{logic}5af43d82803e903d91602b57fd5bf3"), "eip1167"),
        (format!("363d3d373d3d3d363d73{logic}5af43d82803e903d91602b57fd5bf3c0ffee"), "eip1167"),
        (format!("363d3d373d3d3d363d6f{short}5af43d82803e903d91602757fd5bf3"), "eip1167"),
        (format!("3d3d3d3d363d3d37363d73{logic}5af43d3d93803e602a57fd5bf3"), "clone-variant"),
        (format!("365f5f375f5f365f73{logic}5af43d5f5f3e5f3d91602a57fd5bf3"), "clone-variant"),
        // This one appends three bytes of arguments to each call.
        (
            format!("3d3d3d3d363d3d376100036037363936610003013d73{logic}5af43d3d93803e603557fd5bf3070003"),
            "clone-variant",
        ),
    ] {
        anvil.set_code(ACCOUNT, &format!("0x{code}"));
        assert_resolves(&anvil, ACCOUNT, kind);
    }
}

#[test]
fn nested_proxies_give_every_hop_and_a_loop_ends() {
    let anvil = Anvil::start();
    let beacon = anvil.deploy("OzBeacon", &[&anvil.deploy("ProxiedLogic", &[]), KEY]);
    let inner = anvil.deploy("ConstantBeaconProxy", &[&beacon]);
    let outer = anvil.deploy("OzProxy", &[&inner, &set_up()]);
    assert_eq!(assert_resolves(&anvil, &outer, "eip1967")["chain"].as_array().unwrap().len(), 2);

    // The inner proxy reads the outer one's slot, and so finds itself.
    let slot = eip1967("implementation");
    let inner = anvil.deploy("AnySlotProxy", &[&slot]);
    let report = report(&anvil, &slot_proxy(&anvil, &slot, &inner));
    assert_eq!(finding(&report, "evm.proxy")["data"]["chain"], json!([checksummed(&inner)]));
}

#[test]
fn a_long_chain_is_followed_to_its_end() {
    let anvil = Anvil::start();
    let logic = anvil.deploy("ProxiedLogic", &[]);
    let outermost = (1..=12).fold(anvil.deploy("AnySlotProxy", &[&eip1967("implementation")]), |target, number| {
        let clone = format!("0x{}{number:02x}", "c1".repeat(19));
        anvil.set_code(&clone, &format!("0x363d3d373d3d3d363d73{}5af43d82803e903d91602b57fd5bf3", &target[2..]));
        clone
    });
    store(&anvil, &outermost, &eip1967("implementation"), &logic);
    let data = assert_resolves(&anvil, &outermost, "eip1167");
    assert_eq!([&data["chain"][12], &data["libraries"]], [&json!(checksummed(&logic)), &json!([])]);
}

#[test]
fn a_token_behind_a_proxy_has_the_proxys_state_and_the_finding_replays() {
    let (anvil, inquest) = (Anvil::start(), Inquest::new());
    let proxy = anvil.deploy("OzProxy", &[&anvil.deploy("ProxiedLogic", &[]), &set_up()]);
    let agent = agent().step("token", "evm.token", json!({"address": Agent::SUBJECT}));
    let report = agent.run(&inquest, &proxy, &["--rpc", anvil.url(), "--json"]).exits(0).json();
    let token = &finding(&report, "evm.token")["data"];
    assert_eq!([&token["symbol"], &token["total_supply"]], ["LOGIC", "700"]);
    inquest.assert_replays(&report);
}

#[test]
fn an_eip7702_account_is_a_key_with_a_delegate() {
    let anvil = Anvil::start();
    let logic = anvil.deploy("ProxiedLogic", &[]);
    anvil.set_code(ACCOUNT, &format!("0xef0100{}", &logic[2..]));
    let plain = report(&anvil, ACCOUNT);
    let found = finding(&plain, "evm.proxy");
    assert_eq!([&found["data"]["kind"], &found["data"]["implementation"]], ["eip7702", &checksummed(&logic)]);
    assert!(found["title"].as_str().unwrap().contains("key-held account"));

    let delegate = anvil.deploy("AnySlotProxy", &[&eip1967("implementation")]);
    anvil.set_code(ACCOUNT, &format!("0xef0100{}", &delegate[2..]));
    store(&anvil, ACCOUNT, &eip1967("implementation"), &logic);
    let nested = report(&anvil, ACCOUNT);
    let chain = [vec![checksummed(&delegate)], delegations(&anvil, ACCOUNT, &set_up())].concat();
    assert_eq!((&finding(&nested, "evm.proxy")["data"]["chain"], chain.len()), (&json!(chain), 2));
    assert!(findings(&nested, "evm.proxy.mismatch").is_empty());
}

#[test]
fn a_diamond_at_an_unusual_position_gives_its_facets_from_a_loupe_its_storage_or_its_logs() {
    let anvil = Anvil::start();
    let [logic, owned, loupe] = ["ProxiedLogic", "PlainOwned", "LoupeFacet"].map(|name| anvil.deploy(name, &[]));
    let calls = [(logic, set_up()), (owned, calldata("setOwner(address)", &[KEY])), (loupe, calldata("facets()", &[]))];
    let build = |calls: &[(String, String)], is_stored, is_logged| {
        let diamond = anvil.deploy("OddDiamond", &[]);
        for (facet, data) in calls {
            anvil.send(&diamond, "add(address,bytes4,bool,bool)", &[facet, &data[..10], is_stored, is_logged]);
        }
        diamond
    };
    for (calls, is_stored, is_logged) in
        [(&calls[..], "false", "false"), (&calls[..2], "true", "false"), (&calls[..2], "false", "true")]
    {
        let diamond = build(calls, is_stored, is_logged);
        let report = report(&anvil, &diamond);
        let data = &finding(&report, "evm.proxy")["data"];
        assert_eq!([&report["status"], &data["kind"]], ["complete", "diamond"], "{report:#}");
        let facets = data["facets"].as_array().unwrap();
        assert_eq!(facets.len(), calls.len());
        for (_, call) in calls {
            let traced = json!({"address": delegations(&anvil, &diamond, call)[0], "selectors": [&call[..10]], "is_default": false});
            assert!(facets.contains(&traced), "{traced} in {data:#}");
        }
    }

    let silent = report(&anvil, &build(&calls[..2], "false", "false"));
    assert_eq!([&silent["status"], &finding(&silent, "evm.proxy")["data"]["kind"]], ["partial", "diamond"]);

    // The loupe now lists the function twice, once under a facet that no longer answers it.
    let stale = build(&[calls[0].clone(), calls[2].clone(), (calls[1].0.clone(), set_up())], "false", "false");
    assert_mismatch(&anvil, &stale, &calls[0].0);
}

#[track_caller]
fn assert_mismatch(anvil: &Anvil, address: &str, claimed: &str) {
    let report = report(anvil, address);
    let mismatch = finding(&report, "evm.proxy.mismatch");
    assert_eq!([&mismatch["severity"], &mismatch["data"]["claimed"]], ["high", &checksummed(claimed)]);
    assert_eq!(mismatch["data"]["actual"], json!(delegations(anvil, address, &set_up()).first()));
}

#[test]
fn a_slot_or_getter_that_disagrees_with_execution_is_a_finding() {
    let anvil = Anvil::start();
    let [shown, used] = [(); 2].map(|()| anvil.deploy("ProxiedLogic", &[]));
    assert_mismatch(&anvil, &anvil.deploy("TwoFacedProxy", &[&shown, &used]), &shown);
    for (account, slot) in [
        (anvil.deploy("PackedSlotProxy", &[&used]), "implementation"),
        (anvil.deploy("PackedSlotProxy", &[&used]), "beacon"),
        (anvil.deploy("ProxiedLogic", &[]), "implementation"),
    ] {
        store(&anvil, &account, &eip1967(slot), &shown);
        assert_mismatch(&anvil, &account, &shown);
    }

    // A back door in the standard slot passes calls on to the code that the older slot shows.
    let older = keccak256("org.zeppelinos.proxy.implementation").to_string();
    let proxy = slot_proxy(&anvil, &eip1967("implementation"), &anvil.deploy("AnySlotProxy", &[&older]));
    store(&anvil, &proxy, &older, &shown);
    assert_mismatch(&anvil, &proxy, &shown);
}

#[test]
fn code_that_only_the_admin_reaches_is_listed() {
    let anvil = Anvil::start();
    let [for_admin, for_others] = [(); 2].map(|()| anvil.deploy("ProxiedLogic", &[]));
    let data = assert_resolves(&anvil, &anvil.deploy("TwoTargetProxy", &[KEY, &for_admin, &for_others]), "custom-slot");
    assert_eq!(data["admin"], KEY);
    assert!(data["facets"].as_array().unwrap().iter().any(|facet| facet["address"] == checksummed(&for_admin)));
}

#[test]
fn a_target_that_is_unset_or_has_no_code_is_said() {
    let anvil = Anvil::start();
    for (proxy, words) in [
        (anvil.deploy("AnySlotProxy", &[&eip1967("implementation")]), "is not set"),
        (anvil.deploy("CarefulProxy", &[]), "is not set"),
        (anvil.deploy("PackedSlotProxy", &[KEY]), "has no code"),
    ] {
        let report = report(&anvil, &proxy);
        let found = finding(&report, "evm.proxy");
        assert!(found["outcome"] == "found" && found["title"].as_str().unwrap().ends_with(words), "{found:#}");
    }
}

#[test]
fn what_is_no_proxy_is_told_apart_from_what_is_unresolved() {
    let anvil = Anvil::start();
    let logic = anvil.deploy("ProxiedLogic", &[]);
    assert!(findings(&report(&anvil, KEY), "evm.proxy").is_empty());
    assert_eq!(finding(&report(&anvil, &logic), "evm.proxy")["outcome"], "not_found");

    let with_library = report(&anvil, &anvil.deploy("LibraryUser", &[&logic]));
    let found = finding(&with_library, "evm.proxy");
    assert_eq!([&found["outcome"], &found["data"]["libraries"][0]], ["not_found", &checksummed(&logic)]);

    let secret = report(&anvil, &anvil.deploy("SecretDelegator", &[]));
    let found = finding(&secret, "evm.proxy");
    assert_eq!(
        [&secret["status"], &found["outcome"], &found["data"]["kind"]],
        ["partial", "not_checked", "unresolved"]
    );
    assert_eq!(step_output(&secret, "proxy")["is_proxy"], Value::Null);

    let replaced = report(&anvil, &anvil.deploy("ReplacedToken", &[&logic]));
    assert_eq!(finding(&replaced, "evm.proxy.forward")["data"]["target"], checksummed(&logic));
}

#[test]
fn a_target_that_may_not_be_read_is_not_checked() {
    let anvil = Anvil::start();
    let proxy = anvil.deploy("PackedSlotProxy", &[&anvil.deploy("ProxiedLogic", &[])]);
    let report = agent().set("permissions/addresses/returned_by_chain", false).report(&proxy, anvil.url());
    assert!(findings(&report, "evm.proxy").iter().all(|finding| finding["outcome"] == "not_checked"));
    assert_eq!(report["status"], "partial");
}
