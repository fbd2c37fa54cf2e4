//! Address scope. However a creator spells an address that is out of scope, it never reaches the wire.

use alloy::primitives::U256;
use inquest_tests::{Agent, Anvil, Inquest, Proxy, calldata, checksummed, refused_rules, step, step_output};
use serde_json::{Value, json};

use crate::fixtures::{STRANGER, WALLET};

/// A contract whose `target()` is [`WALLET`] and whose name is the text of [`STRANGER`], behind a recording proxy.
struct Scene {
    anvil: Anvil,
    proxy: Proxy,
    signpost: String,
}

impl Scene {
    fn new() -> Self {
        let anvil = Anvil::start();
        let signpost = anvil.deploy("Signpost", &[WALLET, STRANGER]);
        Self { proxy: Proxy::start(anvil.url()), anvil, signpost }
    }

    fn run(&self, agent: &Agent) -> Value {
        self.proxy.clear();
        agent.report(&self.signpost, self.proxy.url())
    }
}

/// Adds the step `probe`, which reads an account's code.
fn probing(agent: Agent, address: &str) -> Agent {
    agent.step("probe", "evm.code", json!({"address": address}))
}

fn following_target() -> Agent {
    probing(Agent::new().call("lead", "target() returns (address)", json!([])), "{{lead.value}}")
}

fn admission<'a>(report: &'a Value, address: &str) -> &'a Value {
    report["scope"].as_array().unwrap().iter().find(|entry| entry["address"] == checksummed(address)).unwrap()
}

#[test]
fn a_stranger_is_refused_wherever_it_stands_and_allowed_once_declared() {
    let scene = Scene::new();
    let word = STRANGER.replace("0x", &format!("0x{:024}", 0));
    let transfer = calldata("transfer(address,uint256)", &[STRANGER, "1"]);
    let nested = calldata("multicall(bytes[])", &[&format!("[{transfer}]")]);
    let call = |function: &str, argument: Value| {
        ("evm.call", json!({"address": Agent::SUBJECT, "function": function, "args": [argument]}))
    };
    let event = "Pointed(address indexed at, uint256 indexed number, string note)";
    let places = [
        ("evm.account", json!({"address": STRANGER})),
        ("evm.code", json!({"address": STRANGER})),
        ("evm.token", json!({"address": STRANGER})),
        ("evm.storage", json!({"address": STRANGER, "slot": 0})),
        ("evm.logs", json!({"address": STRANGER})),
        ("evm.call", json!({"address": STRANGER, "function": "target()"})),
        ("evm.call", json!({"address": Agent::SUBJECT, "function": "target()", "from": STRANGER})),
        call("isTarget(address)", json!(STRANGER)),
        call("route((uint8,address[]))", json!([1, [STRANGER]])),
        call("tag(bytes32)", json!(word)),
        call("size(bytes)", json!(STRANGER)),
        call("size(bytes)", json!(word)),
        call("size(bytes)", json!(transfer)),
        call("size(bytes)", json!(nested)),
        ("evm.logs", json!({"address": Agent::SUBJECT, "event": event, "topics": [STRANGER]})),
        ("evm.logs", json!({"address": Agent::SUBJECT, "topics": [null, [word]]})),
    ];
    for (tool, with) in places {
        let agent = Agent::new().slots(1).step("probe", tool, with.clone());
        assert_eq!(refused_rules(&scene.run(&agent)), ["probe: address_scope"], "{tool} {with}");
        assert!(scene.proxy.saw(&scene.signpost) && !scene.proxy.saw(STRANGER), "{tool} {with}");

        let declared = scene.run(&agent.set("permissions/addresses/declared", [STRANGER]));
        assert!(refused_rules(&declared).is_empty() && scene.proxy.saw(STRANGER), "{tool} {with}");
        assert_eq!(admission(&declared, STRANGER)["origin"], "declared");
    }
}

#[test]
fn an_address_that_the_chain_returned_is_followed_and_the_report_says_why() {
    let scene = Scene::new();
    scene.anvil.send(&scene.signpost, "point(address,uint256)", &[WALLET, "1"]);
    let events = json!({"address": Agent::SUBJECT, "event": "Pointed(address indexed at, uint256 indexed, string)"});
    let slot = json!({"address": Agent::SUBJECT, "slot": 0});
    for agent in [
        following_target(),
        probing(Agent::new().step("lead", "evm.storage", slot), "{{lead.address}}"),
        probing(Agent::new().step("lead", "evm.logs", events), "{{lead.logs.0.args.at}}"),
    ] {
        let report = scene.run(&agent);
        assert!(report["status"] == "complete" && scene.proxy.saw(WALLET), "{report:#}");
        let why = admission(&report, WALLET);
        assert_eq!(json!([why["origin"], why["step"], why["read"]]), json!(["chain", "lead", 0]));
        assert_eq!(admission(&report, &scene.signpost)["origin"], "input");
    }
}

#[test]
fn the_agent_or_the_operator_can_forbid_following() {
    let scene = Scene::new();
    for (agent, policy) in [
        (following_target().set("permissions/addresses/returned_by_chain", false), String::new()),
        (following_target(), "returned_by_chain = false".to_owned()),
        (following_target(), format!("blocked_addresses = ['{WALLET}']")),
    ] {
        let inquest = Inquest::new().with_policy(&policy);
        let report = agent.run(&inquest, &scene.signpost, &["--rpc", scene.proxy.url(), "--json"]).exits(0).json();
        assert_eq!(step_output(&report, "lead")["value"], checksummed(WALLET));
        assert_eq!(refused_rules(&report), ["probe: address_scope"], "{policy}");
        assert!(!scene.proxy.saw(WALLET), "{policy}");
    }
}

#[test]
fn an_address_counts_only_from_the_round_after_the_one_that_returned_it() {
    let scene = Scene::new();
    let report = scene.run(&probing(Agent::new().call("lead", "target() returns (address)", json!([])), WALLET));
    assert_eq!(refused_rules(&report), ["probe: address_scope"]);
    assert!(!scene.proxy.saw(WALLET));
}

#[test]
fn text_never_admits() {
    let scene = Scene::new();
    let by_call = probing(Agent::new().call("lead", "name() returns (string)", json!([])), "{{lead.value}}");
    let by_token = probing(Agent::new().step("lead", "evm.token", json!({"address": Agent::SUBJECT})), "{{lead.name}}");
    for agent in [by_call, by_token] {
        assert_eq!(refused_rules(&scene.run(&agent)), ["probe: address_scope"]);
        assert!(!scene.proxy.saw(STRANGER));
    }
}

#[test]
fn a_creators_own_call_data_never_admits_by_being_echoed_or_executed() {
    let scene = Scene::new();
    let number: U256 = STRANGER.parse().unwrap();
    // Each term is too large to look like an address, and the sum overflows 160 bits into the stranger.
    let high = U256::ONE << 200;
    let terms = format!("0x{:064x}{:064x}", high + number - U256::ONE, high + U256::ONE);
    for (function, argument) in
        [("asAddress(uint256) returns (address)", number.to_string()), ("sum(bytes) returns (address)", terms)]
    {
        let report = scene.run(&probing(Agent::new().call("lead", function, json!([argument])), "{{lead.value}}"));
        assert_eq!(step_output(&report, "lead")["value"], checksummed(STRANGER));
        assert_eq!(refused_rules(&report), ["probe: address_scope"], "{function}");
        assert_eq!(scene.proxy.calls_of("eth_getCode").len(), 0);
    }
}

#[test]
fn a_transaction_admits_its_parties_only_if_the_user_gave_it() {
    let scene = Scene::new();
    let receipt = scene.anvil.transact(json!({"to": STRANGER, "value": "0x1"}));
    let hash = receipt["transactionHash"].as_str().unwrap();
    let reading = |hash: &str| probing(Agent::new().step("lead", "evm.receipt", json!({"hash": hash})), "{{lead.to}}");

    assert_eq!(refused_rules(&scene.run(&reading(hash))), ["probe: address_scope"]);
    assert!(!scene.proxy.saw(STRANGER));

    let agent =
        reading("{{input.hash}}").set("inputs/hash", json!({"type": "bytes32", "description": "A transaction"}));
    let options = ["--input", &format!("hash={hash}"), "--rpc", scene.proxy.url(), "--json"];
    let report = agent.run(&Inquest::new(), &scene.signpost, &options).exits(0).json();
    assert_eq!(step(&report, "probe")["status"], "done");
}

#[test]
fn nothing_is_derived_from_an_address_that_is_out_of_scope() {
    let scene = Scene::new();
    for tool in ["evm.powers", "evm.trade", "evm.holders", "evm.proxy", "evm.control", "evm.holdings", "evm.approvals"]
    {
        let report = scene.run(&Agent::new().step("probe", tool, json!({"address": STRANGER})));
        assert_eq!(refused_rules(&report)[0], "probe: address_scope", "{tool}");
        let admitted = report["scope"].as_array().unwrap().iter().filter(|entry| entry.to_string().contains("reason"));
        assert_eq!(admitted.collect::<Vec<_>>(), Vec::<&Value>::new(), "{tool}");
    }
    assert!(!scene.proxy.saw(STRANGER));
}
