//! Typed data, held to what its signature then does on the node.

use alloy::primitives::U256;
use inquest_tests::{Anvil, finding};
use serde_json::{Value, json};

use super::{ALICE, BOB, ME, ZERO, approvals, inspect, predict, request, token, warnings};
use crate::wallets::approvals::{PERMIT2, chain_with_permit2};

const LATER: &str = "4000000000";
const PERMIT: &str = "Permit: address owner, address spender, uint256 value, uint256 nonce, uint256 deadline";

/// A signing request. Each type is `Name: type field, …`, and the first is the primary one.
fn signing(types: &[&str], domain: Value, message: Value) -> Value {
    let version = if domain.get("version").is_some() { "string version, " } else { "" };
    let domain_type = format!("EIP712Domain: string name, {version}uint256 chainId, address verifyingContract");
    let definition = |text: &str| {
        let (name, fields) = text.split_once(": ").unwrap();
        let fields = fields.split(", ").flat_map(|field| field.split_once(' '));
        (name.to_owned(), fields.map(|(kind, name)| json!({"name": name, "type": kind})).collect::<Value>())
    };
    let all: Value = types.iter().copied().chain([domain_type.as_str()]).map(definition).collect();
    let data = json!({"types": all, "primaryType": definition(types[0]).0, "domain": domain, "message": message});
    json!({"method": "eth_signTypedData_v4", "params": [ME, data]})
}

fn domain(name: &str, contract: &str) -> Value {
    json!({"name": name, "version": "1", "chainId": 31337, "verifyingContract": contract})
}

fn sign(anvil: &Anvil, signing: &Value) -> String {
    anvil.rpc("eth_signTypedData_v4", signing["params"].clone()).as_str().unwrap().to_owned()
}

#[test]
fn a_permit_allows_what_using_it_grants_and_its_domain_is_checked() {
    let anvil = Anvil::start();
    let (coin, max) = (token(&anvil), U256::MAX.to_string());
    let message = json!({"owner": ME, "spender": ALICE, "value": max, "nonce": 0, "deadline": LATER});
    let permit = signing(&[PERMIT], domain("Permitted", &coin), message.clone());
    let explained = inspect(anvil.url(), &permit);
    assert_eq!(
        (&explained["status"], warnings(&explained)),
        (&json!("complete"), vec!["unlimited_approval", "spender_is_key"])
    );
    assert!(
        warnings(&inspect(anvil.url(), &signing(&[PERMIT], domain("Other", &coin), message))).contains(&"wrong_domain")
    );

    let signature = sign(&anvil, &permit);
    let [r, s, v] = [2..66, 66..130, 130..132].map(|range| format!("0x{}", &signature[range]));
    let using = request(
        &coin,
        "permit(address,address,uint256,uint256,uint8,bytes32,bytes32)",
        &[ME, ALICE, &max, LATER, &v, &r, &s],
    );
    let used = predict(&anvil, &using, &[ME], &[]);
    assert_eq!(approvals(&explained), json!([[ME, ALICE, coin, max, true]]));
    assert_eq!(approvals(&used), approvals(&explained));
    assert!(warnings(&used).contains(&"inner_signatures"));

    let dai = "Permit: address holder, address spender, uint256 nonce, uint256 expiry, bool allowed";
    let message = json!({"holder": ME, "spender": ALICE, "nonce": 0, "expiry": 0, "allowed": true});
    assert_eq!(
        approvals(&inspect(anvil.url(), &signing(&[dai], domain("Permitted", &coin), message))),
        approvals(&used)
    );
}

#[test]
fn permit2_kinds_are_explained() {
    let anvil = chain_with_permit2();
    // The package's code has the domain of another address cached for this chain id, so the cache is made to miss.
    let code = anvil.rpc("eth_getCode", json!([PERMIT2, "latest"]));
    anvil.set_code(PERMIT2, &code.as_str().unwrap().replace("00007a69", "00000000"));
    let (coin, other) = (token(&anvil), token(&anvil));
    let domain = json!({"name": "Permit2", "chainId": 31337, "verifyingContract": PERMIT2});
    let details = |token, amount| json!({"token": token, "amount": amount, "expiration": LATER, "nonce": 0});
    let types = [
        "PermitBatch: PermitDetails[] details, address spender, uint256 sigDeadline",
        "PermitDetails: address token, uint160 amount, uint48 expiration, uint48 nonce",
    ];
    let message = json!({"details": [details(&coin, 5), details(&other, 6)], "spender": BOB, "sigDeadline": LATER});
    let batch = signing(&types, domain.clone(), message);
    let explained = inspect(anvil.url(), &batch);
    assert_eq!((&explained["status"], warnings(&explained)), (&json!("complete"), vec!["spender_is_key"; 2]));
    let permit = format!("([({coin},5,{LATER},0),({other},6,{LATER},0)],{BOB},{LATER})");
    let function = "permit(address,((address,uint160,uint48,uint48)[],address,uint256),bytes)";
    let used = predict(&anvil, &request(PERMIT2, function, &[ME, &permit, &sign(&anvil, &batch)]), &[ME], &[]);
    assert_eq!((approvals(&explained), approvals(&used).as_array().unwrap().len()), (approvals(&used), 2));

    let permissions = "TokenPermissions: address token, uint256 amount";
    let fields = "TokenPermissions permitted, address spender, uint256 nonce, uint256 deadline";
    let message = json!({"permitted": {"token": coin, "amount": 8}, "spender": BOB, "nonce": 1, "deadline": LATER, "witness": {"id": 1}});
    for (root, status) in [
        (format!("PermitTransferFrom: {fields}"), "complete"),
        (format!("PermitWitnessTransferFrom: {fields}, Order witness"), "partial"),
    ] {
        let report =
            inspect(anvil.url(), &signing(&[&root, permissions, "Order: uint256 id"], domain.clone(), message.clone()));
        assert_eq!((approvals(&report), &report["status"]), (json!([[ME, BOB, coin, "8", false]]), &json!(status)));
    }
}

#[test]
fn a_seaport_order_that_pays_its_offerer_nothing_is_warned_of() {
    let anvil = Anvil::start();
    let (nft, seaport) =
        (inquest_tests::checksummed(&anvil.deploy("WalletNft", &[])), "0x0000000000000068F116a894984e2DB1123eB395");
    let item = "uint8 itemType, address token, uint256 identifierOrCriteria, uint256 startAmount, uint256 endAmount";
    let types = [
        "OrderComponents: address offerer, address zone, OfferItem[] offer, ConsiderationItem[] consideration, uint8 orderType, \
            uint256 startTime, uint256 endTime, bytes32 zoneHash, uint256 salt, bytes32 conduitKey, uint256 counter",
        &format!("OfferItem: {item}"),
        &format!("ConsiderationItem: {item}, address recipient"),
    ];
    for (recipient, wei, is_theft) in [(ME, 1_u64 << 60, false), (BOB, 1 << 60, true), (ME, 1, true)] {
        let (wei, none) = (wei.to_string(), format!("0x{:064}", 0));
        let order = json!({
            "offerer": ME, "zone": ZERO, "orderType": 0, "startTime": 0, "endTime": LATER, "zoneHash": none, "salt": 1, "conduitKey": none, "counter": 0,
            "offer": [{"itemType": 2, "token": nft, "identifierOrCriteria": 7, "startAmount": 1, "endAmount": 1}],
            "consideration": [{"itemType": 0, "token": ZERO, "identifierOrCriteria": 0, "startAmount": wei, "endAmount": wei, "recipient": recipient}],
        });
        let report = inspect(anvil.url(), &signing(&types, domain("Seaport", seaport), order));
        assert_eq!(approvals(&report), json!([[ME, seaport, nft, "1", false]]));
        assert_eq!(warnings(&report).contains(&"order_pays_nothing"), is_theft);
    }
}

#[test]
fn an_unknown_kind_is_shown_and_not_checked_even_if_it_is_called_a_permit() {
    let anvil = Anvil::start();
    let message = json!({"spender": ALICE, "note": "hello"});
    let report = inspect(
        anvil.url(),
        &signing(&["Permit: address spender, string note"], domain("Permitted", &token(&anvil)), message),
    );
    assert_eq!(
        (&report["status"], &finding(&report, "evm.tx.approval")["outcome"]),
        (&json!("partial"), &json!("not_checked"))
    );
    assert!(
        finding(&report, "evm.tx.result")["details"].as_array().unwrap().contains(&json!("message.note = \"hello\""))
    );
}

#[test]
fn repeated_entries_add_up() {
    let anvil = chain_with_permit2();
    let coin = token(&anvil);
    let types = [
        "PermitBatchTransferFrom: TokenPermissions[] permitted, address spender, uint256 nonce, uint256 deadline",
        "TokenPermissions: address token, uint256 amount",
    ];
    let message = json!({"permitted": vec![json!({"token": coin, "amount": 100}); 3], "spender": BOB, "nonce": 0, "deadline": LATER});
    let batch = signing(&types, json!({"name": "Permit2", "chainId": 31337, "verifyingContract": PERMIT2}), message);
    let expect =
        |amount| super::gate::expect(&anvil, &batch, &format!("sender approves {BOB} for {amount} units of {coin}"));
    expect("at most 299").exits(3).says("several transfers");
    expect("300").exits(0);
}
