//! `evm.control` on OpenZeppelin's and Safe's own contracts.

use std::fs;

use alloy::primitives::keccak256;
use inquest_tests::{Agent, Anvil, Inquest, Proxy, calldata, checksummed, finding, findings, refused_rules, workspace};
use serde_json::{Value, json};

const ZERO: &str = "0x0000000000000000000000000000000000000000";
const ALICE: &str = "0x1111111111111111111111111111111111111111";
const BOB: &str = "0x2222222222222222222222222222222222222222";
const CAROL: &str = "0x3333333333333333333333333333333333333333";

fn agent() -> Agent {
    let data = json!({"is_safe": "{{control.is_safe}}", "keys": "{{control.keys}}"});
    let result = json!({"check": "step.result", "severity": "info", "title": "What later steps get", "data": data});
    Agent::new().step("control", "evm.control", json!({"address": Agent::SUBJECT})).set("findings", [result])
}

fn result(report: &Value) -> &Value {
    &finding(report, "step.result")["data"]
}

fn report(anvil: &Anvil, address: &str) -> Value {
    agent().report(address, anvil.url())
}

fn node<'r>(report: &'r Value, address: &str) -> &'r Value {
    let nodes = finding(report, "evm.control")["data"]["nodes"].as_array().unwrap();
    nodes.iter().find(|node| node["address"] == checksummed(address)).unwrap()
}

fn tree(report: &Value) -> String {
    let lines = finding(report, "evm.control")["details"].as_array().unwrap();
    lines.iter().map(|line| line.as_str().unwrap()).collect::<Vec<_>>().join("\n")
}

#[track_caller]
fn assert_edge(report: &Value, from: &str, relation: &str, to: &str) {
    let edge = json!({"from": checksummed(from), "to": checksummed(to), "relation": relation});
    let edges = finding(report, "evm.control")["data"]["edges"].as_array().unwrap();
    assert!(edges.contains(&edge), "no {edge} in\n{}", tree(report));
}

/// Deploys a contract as Safe's package has it compiled.
pub(crate) fn deploy_from_safe(anvil: &Anvil, artifact: &str, arguments: &str) -> String {
    let folder = workspace().join("tests/tools/node_modules/@safe-global/safe-smart-account/build/artifacts/contracts");
    let artifact: Value = serde_json::from_str(&fs::read_to_string(folder.join(artifact)).unwrap()).unwrap();
    let receipt = anvil.transact(json!({"data": format!("{}{arguments}", artifact["bytecode"].as_str().unwrap())}));
    checksummed(receipt["contractAddress"].as_str().unwrap())
}

/// A Safe and its singleton.
fn deploy_safe(anvil: &Anvil, owners: &[&str], threshold: &str) -> (String, String) {
    let singleton = deploy_from_safe(anvil, "Safe.sol/Safe.json", "");
    let safe = deploy_from_safe(anvil, "proxies/SafeProxy.sol/SafeProxy.json", &format!("{:0>64}", &singleton[2..]));
    let setup = "setup(address[],uint256,address,bytes,address,address,uint256,address)";
    anvil.send(&safe, setup, &[&format!("[{}]", owners.join(",")), threshold, ZERO, "0x", ZERO, ZERO, "0", ZERO]);
    (safe, singleton)
}

/// Has a Safe whose only owner is the sender call itself.
fn configure(anvil: &Anvil, safe: &str, function: &str, address: &str) {
    let execute = "execTransaction(address,uint256,bytes,uint8,uint256,uint256,uint256,address,address,bytes)";
    let approval = format!("0x{:0>64}{:0>64}01", &Anvil::SENDER[2..], "");
    anvil.send(safe, execute, &[safe, "0", &calldata(function, &[address]), "0", "0", "0", "0", ZERO, ZERO, &approval]);
}

fn owned_by(anvil: &Anvil, owner: &str) -> String {
    let owned = anvil.deploy("PlainOwned", &[]);
    anvil.send(&owned, "setOwner(address)", &[owner]);
    checksummed(&owned)
}

#[test]
fn a_proxy_leads_through_its_admin_a_timelock_and_a_safe_to_the_keys() {
    let (anvil, inquest) = (Anvil::start(), Inquest::new());
    let (safe, singleton) = deploy_safe(&anvil, &[ALICE, BOB, CAROL], "2");
    let timelock = checksummed(&anvil.deploy("OzTimelock", &["172800", &format!("[{safe}]"), &format!("[{ZERO}]")]));
    let logic = anvil.deploy("ProxiedLogic", &[]);
    let proxy = checksummed(&anvil.deploy("OzTransparent", &[&logic, &timelock, &calldata("setUp(uint256)", &["1"])]));
    let admin = proxy.parse::<alloy::primitives::Address>().unwrap().create(1);

    let report = agent().run(&inquest, &proxy, &["--rpc", anvil.url(), "--json"]).exits(0).json();
    assert_eq!(report["status"], "complete");
    assert_eq!(result(&report), &json!({"is_safe": false, "keys": [ALICE, BOB, CAROL]}));
    assert_eq!(
        finding(&report, "evm.control")["title"],
        format!("It is controlled by the timelock {timelock} (2 days), with 3 keys at the end")
    );
    let expected = format!(
        "the contract {proxy}
└─ proxy admin: the proxy admin {admin}
   └─ owner: the timelock {timelock} (2 days)
      ├─ DEFAULT_ADMIN_ROLE: the timelock {timelock} (2 days) ↺ itself
      ├─ PROPOSER_ROLE, CANCELLER_ROLE: the 2-of-3 Safe {safe}
      │  ├─ signer: the key {ALICE}
      │  ├─ signer: the key {BOB}
      │  ├─ signer: the key {CAROL}
      │  └─ singleton: {singleton}, the official Safe 1.5.0
      ├─ EXECUTOR_ROLE: anyone
      └─ it does not list its roles' members, so there may be more
The role holders of {timelock} come from the RoleGranted logs of blocks 0 to {}",
        anvil.head()
    );
    assert!(tree(&report).starts_with(&expected), "{}", tree(&report));
    inquest.assert_replays(&report);
    agent().run(&inquest, &proxy, &["--rpc", anvil.url()]).exits(0).says(&format!("├─ signer: the key {BOB}"));
}

#[test]
fn a_safe_shows_its_modules_guards_and_handler_and_whether_its_code_is_official() {
    let anvil = Anvil::start();
    let (safe, singleton) = deploy_safe(&anvil, &[Anvil::SENDER], "1");
    let (module, guard) = (owned_by(&anvil, ALICE), anvil.deploy("WillingGuard", &[]));
    configure(&anvil, &safe, "enableModule(address)", &module);
    configure(&anvil, &safe, "setFallbackHandler(address)", BOB);
    configure(&anvil, &safe, "setModuleGuard(address)", &guard);
    configure(&anvil, &safe, "setGuard(address)", &guard);

    let official = report(&anvil, &safe);
    assert_eq!(result(&official), &json!({"is_safe": true, "keys": [Anvil::SENDER, ALICE]}));
    let expected = json!({
        "threshold": 1, "owners": [Anvil::SENDER], "modules": [module], "guard": checksummed(&guard),
        "module_guard": checksummed(&guard), "fallback_handler": BOB, "singleton": singleton, "is_official": true,
    });
    for (name, value) in expected.as_object().unwrap() {
        assert_eq!(&node(&official, &safe)[name], value, "{name}");
    }
    let proxy = Agent::new().step("proxy", "evm.proxy", json!({"address": Agent::SUBJECT})).report(&safe, anvil.url());
    let data = &finding(&proxy, "evm.proxy")["data"];
    assert_eq!([&data["kind"], &data["implementation"]], ["safe", &singleton]);

    let code = anvil.rpc("eth_getCode", json!([singleton, "latest"]));
    anvil.set_code(&singleton, &format!("{}00", code.as_str().unwrap()));
    let altered = report(&anvil, &safe);
    assert_eq!(node(&altered, &safe)["is_official"], false);
    assert_eq!(finding(&altered, "evm.control")["severity"], "medium");
}

#[test]
fn a_safe_with_many_signers_takes_no_more_rounds() {
    let anvil = Anvil::start();
    let signers: Vec<_> = (1..=30).map(|number| format!("0x{:1>38}{number:02}", "")).collect();
    let signers: Vec<_> = signers.iter().map(String::as_str).collect();
    let [few, many] = [&signers[..3], &signers].map(|owners| report(&anvil, &deploy_safe(&anvil, owners, "2").0));
    assert_eq!([&many["status"], &result(&many)["keys"]], [&json!("complete"), &json!(signers)]);
    assert_eq!(many["usage"]["rounds"], few["usage"]["rounds"]);
}

#[test]
fn a_beacons_owner_controls_its_proxies() {
    let anvil = Anvil::start();
    let beacon = anvil.deploy("OzBeacon", &[&anvil.deploy("ProxiedLogic", &[]), ALICE]);
    let setup = calldata("setUp(uint256)", &["1"]);
    for proxy in [anvil.deploy("OzBeaconProxy", &[&beacon, &setup]), anvil.deploy("ConstantBeaconProxy", &[&beacon])] {
        let report = report(&anvil, &proxy);
        assert_edge(&report, &proxy, "beacon", &beacon);
        assert_edge(&report, &beacon, "owner", ALICE);
        assert_eq!(finding(&report, "evm.control")["title"], format!("It is controlled by the key {ALICE}"));
    }
}

#[test]
fn a_pending_owner_a_compound_timelock_and_a_delegated_key_are_followed() {
    let anvil = Anvil::start();
    let (timelock, owned) = (anvil.deploy("QueueTimelock", &[ALICE]), anvil.deploy("OzOwned", &[Anvil::SENDER]));
    anvil.send(&owned, "transferOwnership(address)", &[&timelock]);
    let delegate = checksummed(&anvil.deploy("ProxiedLogic", &[]));
    anvil.set_code(ALICE, &format!("0xef0100{}", &delegate[2..]));

    let report = report(&anvil, &owned);
    assert_edge(&report, &owned, "pending owner", &timelock);
    assert_edge(&report, &timelock, "admin", ALICE);
    assert_eq!(node(&report, &timelock)["delay"], "129600");
    assert_eq!([&node(&report, ALICE)["kind"], &node(&report, ALICE)["delegate"]], ["key", &delegate]);
    assert_eq!(result(&report)["keys"], json!([Anvil::SENDER, ALICE]));
}

#[test]
fn roles_are_listed_or_taken_from_logs_and_confirmed() {
    let anvil = Anvil::start();
    let listed = anvil.deploy("OzListedRoles", &[ALICE, BOB]);
    let of_listed = report(&anvil, &listed);
    assert_edge(&of_listed, &listed, "DEFAULT_ADMIN_ROLE", ALICE);
    assert_edge(&of_listed, &listed, &format!("role {}", keccak256("a role with no usual name")), BOB);
    assert!(!tree(&of_listed).contains("logs"));

    let (unlisted, minter) = (anvil.deploy("OzRoles", &[Anvil::SENDER]), keccak256("MINTER_ROLE").to_string());
    anvil.send(&unlisted, "grantRole(bytes32,address)", &[&minter, BOB]);
    anvil.send(&unlisted, "grantRole(bytes32,address)", &[&minter, CAROL]);
    anvil.send(&unlisted, "revokeRole(bytes32,address)", &[&minter, CAROL]);
    let of_unlisted = report(&anvil, &unlisted);
    assert_edge(&of_unlisted, &unlisted, "MINTER_ROLE", BOB);
    assert_eq!(result(&of_unlisted)["keys"], json!([Anvil::SENDER, BOB]));
    assert!(tree(&of_unlisted).contains("may be incomplete"));
}

#[test]
fn logs_are_read_only_for_unlisted_roles_and_withheld_blocks_are_not_checked() {
    let anvil = Anvil::start();
    let (listed, unlisted) = (anvil.deploy("OzListedRoles", &[ALICE, BOB]), anvil.deploy("OzRoles", &[ALICE]));
    anvil.mine(200);
    let node = Proxy::with_answers(anvil.url(), |call| {
        let block = |end: &str| u64::from_str_radix(&call["params"][0][end].as_str()?[2..], 16).ok();
        let refusal = json!({"error": {"code": -32602, "message": "exceed maximum block range: 10"}});
        (block("toBlock")? - block("fromBlock")? >= 10).then_some(refusal)
    });
    assert_eq!(agent().report(&listed, node.url())["status"], "complete");
    assert!(node.calls_of("eth_getLogs").is_empty());

    let report = agent().report(&unlisted, node.url());
    let unchecked = finding(&report, "evm.control");
    assert_eq!([&report["status"], &unchecked["outcome"]], ["partial", "not_checked"]);
    assert!(unchecked["title"].as_str().unwrap().ends_with(&format!(" to {} only", anvil.head())), "{unchecked:#}");
}

#[test]
fn nobody_no_getter_and_a_closed_contract_are_three_answers() {
    let anvil = Anvil::start();
    for nobody in [ZERO, "0x000000000000000000000000000000000000dEaD"] {
        let report = report(&anvil, &owned_by(&anvil, nobody));
        assert_eq!(node(&report, nobody)["kind"], "nobody");
        assert_eq!(result(&report)["keys"], json!([]));
    }
    let closed = anvil.deploy("ProxiedLogic", &[]);
    let without_getter = report(&anvil, &closed);
    let none = finding(&without_getter, "evm.control");
    assert!(
        none["outcome"] == "not_found" && none["title"].as_str().unwrap().contains("does not show that it has none")
    );

    let behind = report(&anvil, &owned_by(&anvil, &closed));
    assert_eq!(node(&behind, &closed)["is_opaque"], true);
    assert!(tree(&behind).ends_with("cannot be seen through"));
    assert!(findings(&report(&anvil, ALICE), "evm.control").is_empty());
}

#[test]
fn a_cycle_is_marked_and_a_bound_is_said() {
    let anvil = Anvil::start();
    let first = owned_by(&anvil, ALICE);
    let second = owned_by(&anvil, &first);
    let far = (0..10).fold(second.clone(), |owner, _| owned_by(&anvil, &owner));
    let deep = report(&anvil, &far);
    assert_eq!([&deep["status"], &findings(&deep, "evm.control")[1]["outcome"]], ["partial", "not_checked"]);
    assert!(tree(&deep).ends_with("which was not examined"));

    anvil.send(&first, "setOwner(address)", &[&second]);
    assert!(tree(&report(&anvil, &first)).ends_with(&format!("owner: the contract {first} ↺ a cycle")));
}

#[test]
fn holders_are_followed_if_they_are_in_scope() {
    let anvil = Anvil::start();
    let (subject, holder) = (owned_by(&anvil, ALICE), owned_by(&anvil, ALICE));
    let with =
        |holders| Agent::new().step("control", "evm.control", json!({"address": Agent::SUBJECT, "holders": holders}));
    let agent = with(json!([{"address": holder, "power": "mint"}, BOB]));
    let declared =
        agent.clone().set("permissions/addresses/declared", [holder.as_str(), BOB]).report(&subject, anvil.url());
    assert_edge(&declared, &subject, "mint power", &holder);
    assert_edge(&declared, &subject, "holder of a power", BOB);
    assert!(tree(&declared).contains(&format!("owner: the key {ALICE} ↑ shown above")));

    let undeclared = agent.report(&subject, anvil.url());
    assert_eq!(finding(&undeclared, "evm.control")["outcome"], "not_checked");
    assert!(!refused_rules(&undeclared).is_empty());
    let malformed = with(json!(["0x12"])).report(&subject, anvil.url());
    assert!(finding(&malformed, "evm.control")["title"].as_str().unwrap().contains("`holders`"));
}
