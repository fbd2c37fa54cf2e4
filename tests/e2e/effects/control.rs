use alloy::primitives::{Address, B256};
use inquest_tests::{Anvil, calldata, checksummed};
use serde_json::json;

use super::{ALICE, ME, controls, inspect, predict, request, token, warnings};

#[test]
fn upgrades_owners_and_roles_are_listed() {
    let anvil = Anvil::start();
    let deploy = |name, arguments: &[&str]| checksummed(&anvil.deploy(name, arguments));
    let (old, new) = (deploy("ProxiedLogic", &[]), deploy("ProxiedLogic", &[]));
    let setup = calldata("setUp(uint256)", &["1"]);
    let proxy = deploy("OzTransparent", &[&old, ME, &setup]);
    let admin = proxy.parse::<Address>().unwrap().create(1).to_string();
    let (beacon, quiet) = (deploy("OzBeacon", &[&old, ME]), deploy("EffectsQuietProxy", &[]));
    anvil.send(&quiet, "set(address,address)", &[&old, ME]);
    let (upgrade, handover) = (json!(["implementation", old, new]), json!(["owner", ME, ALICE]));
    let transfer = |contract: &str| request(contract, "transferOwnership(address)", &[ALICE]);
    for (request, expected) in [
        (request(&admin, "upgradeAndCall(address,address,bytes)", &[&proxy, &new, "0x"]), json!([upgrade])),
        (request(&beacon, "upgradeTo(address)", &[&new]), json!([upgrade])),
        (request(&quiet, "set(address,address)", &[&new, ALICE]), json!([upgrade, handover])),
        (transfer(&admin), json!([handover])),
        (transfer(&deploy("OzOwned", &[ME])), json!([["pending_owner", null, ALICE]])),
        (
            request(&deploy("OzRoles", &[ME]), "grantRole(bytes32,address)", &[&B256::ZERO.to_string(), ALICE]),
            json!([["role", null, ALICE]]),
        ),
    ] {
        let report = predict(&anvil, &request, &[ME], &[]);
        assert_eq!((controls(&report), warnings(&report)), (expected, vec![]), "{request}");
    }
}

#[test]
fn a_delegation_is_listed_and_one_that_the_chain_skips_is_warned_of() {
    let anvil = Anvil::start();
    let delegate = token(&anvil);
    let report = |chain: u64, nonce: u64| {
        let authorization = json!({"chainId": chain, "address": delegate, "nonce": nonce});
        inspect(anvil.url(), &json!({"from": ME, "to": ALICE, "authorizationList": [authorization]}))
    };
    let (applied, skipped) = (report(0, 2), report(31337, 9));
    assert_eq!(
        (controls(&applied), warnings(&applied)),
        (json!([["delegation", null, delegate]]), vec!["every_chain"])
    );
    assert_eq!((controls(&skipped), warnings(&skipped)), (controls(&applied), vec!["authorization_skipped"]));
    let (elsewhere, used_up) = (report(1, 0), report(31337, 0));
    assert_eq!((controls(&elsewhere), controls(&used_up)), (controls(&applied), json!([])));
    let statuses = [&applied, &skipped, &elsewhere, &used_up].map(|report| report["status"].clone());
    assert_eq!(statuses, ["complete", "partial", "partial", "complete"]);
}

#[test]
fn an_authorization_is_shown_though_no_block_could_hold_its_transaction() {
    let anvil = Anvil::start();
    let delegate = token(&anvil);
    let authorization = json!({"chainId": 31337, "address": delegate, "nonce": 2});
    for (field, value) in [("value", "1000000000000000000000000000"), ("gas", "21000")] {
        let request = json!({"from": ME, "to": ALICE, field: value, "authorizationList": [authorization]});
        let report = inspect(anvil.url(), &request);
        assert_eq!(controls(&report), json!([["delegation", null, delegate]]), "{field}");
        assert!(warnings(&report).contains(&"authorization_skipped"), "{field}");
    }
}
