//! Pending transactions of the makers' own Safes.

use std::fs;

use alloy::primitives::{B256, U256, keccak256};
use inquest_tests::{Anvil, calldata, checksummed, finding, workspace};
use serde_json::{Value, json};

use super::{ALICE, BOB, CAROL, ME, ZERO, changes, controls, inspect, observe, request, token, warnings};
use crate::{control::deploy_from_safe, trade::swaps::view};

const FIELDS: &str = "address,uint256,bytes,uint8,uint256,uint256,uint256,address,address";
const SENTINEL: &str = "0x0000000000000000000000000000000000000001";

/// A 2-of-2 Safe of the sender and Alice, with 1000 wei, and its singleton.
pub(crate) fn deploy(anvil: &Anvil, release: &str) -> (String, String) {
    let path = "tests/tools/node_modules/@safe-global/safe-smart-account/test/json/safeDeployment.json";
    let releases: Value = serde_json::from_str(&fs::read_to_string(workspace().join(path)).unwrap()).unwrap();
    let singleton = match releases.get(release) {
        Some(code) => checksummed(anvil.transact(json!({"data": code}))["contractAddress"].as_str().unwrap()),
        None => deploy_from_safe(anvil, "Safe.sol/Safe.json", ""),
    };
    let safe = deploy_from_safe(anvil, "proxies/SafeProxy.sol/SafeProxy.json", &format!("{:0>64}", &singleton[2..]));
    let setup = "setup(address[],uint256,address,bytes,address,address,uint256,address)";
    anvil.send(&safe, setup, &[&format!("[{ME},{ALICE}]"), "2", ZERO, "0x", ZERO, ZERO, "0", ZERO]);
    anvil.rpc("anvil_impersonateAccount", json!([ALICE]));
    anvil.set_balance(ALICE, 1 << 64);
    anvil.set_balance(&safe, 1000);
    (safe, singleton)
}

pub(crate) fn pending(safe: &str, to: &str, value: &str, data: &str, operation: u8, nonce: u64) -> Value {
    json!({"safe": safe, "to": to, "value": value, "data": data, "operation": operation, "nonce": nonce})
}

fn call_with(pending: &Value, function: &str, last_type: &str, last: &str) -> Value {
    let [safe, to, value, data] = ["safe", "to", "value", "data"].map(|field| pending[field].as_str().unwrap());
    let arguments = [to, value, data, &pending["operation"].to_string(), "0", "0", "0", ZERO, ZERO, last];
    request(safe, &format!("{function}({FIELDS},{last_type})"), &arguments)
}

pub(crate) fn own_hash(anvil: &Anvil, pending: &Value) -> Value {
    anvil.rpc(
        "eth_call",
        json!([call_with(pending, "getTransactionHash", "uint256", &pending["nonce"].to_string()), "latest"]),
    )
}

/// Has Alice approve it, and gives the request by which the sender executes it.
pub(crate) fn approved(anvil: &Anvil, pending: &Value) -> Value {
    let data = calldata("approveHash(bytes32)", &[own_hash(anvil, pending).as_str().unwrap()]);
    anvil.transact(json!({"from": ALICE, "to": pending["safe"], "data": data}));
    let signatures = [ALICE, ME].map(|owner| format!("{:0>64}{:0>64}01", &owner[2..], "")).concat();
    call_with(pending, "execTransaction", "bytes", &format!("0x{signatures}"))
}

#[test]
fn every_release_gives_its_own_hashes_and_the_real_changes() {
    let anvil = Anvil::start();
    for release in ["safe111", "safe120", "safe130", "safe141l2", "newest"] {
        let (safe, _) = deploy(&anvil, release);
        let queued = pending(&safe, BOB, "7", "0x", 0, 3);
        let report = inspect(anvil.url(), &queued);
        assert_eq!(report["status"], "complete", "{release}: {:#}", report["findings"]);
        let hashes = &finding(&report, "evm.tx.safe")["data"];
        assert_eq!(hashes["safe_tx_hash"], own_hash(&anvil, &queued), "{release}");
        assert_eq!(hashes["domain_hash"], json!(B256::from(view(&anvil, &safe, "domainSeparator()", &[]))));
        assert!(
            finding(&report, "evm.tx.result")["details"].to_string().contains("threshold and nonce were overridden")
        );
        let execute = approved(&anvil, &pending(&safe, BOB, "7", "0x", 0, 0));
        assert_eq!(changes(&report), observe(&anvil, &[&safe, BOB], &[], || _ = anvil.transact(execute)));
        assert_eq!((controls(&report), warnings(&report)), (json!([]), vec![]));

        let report = inspect(anvil.url(), &pending(&safe, BOB, "5000", "0x", 0, 1));
        assert_eq!(finding(&report, "evm.tx.result")["data"]["success"], false, "{release}");
    }
}

#[test]
fn changes_of_set_up_are_those_of_the_signed_transaction_despite_the_overrides() {
    let anvil = Anvil::start();
    let ((safe, singleton), overwriter) = (deploy(&anvil, "safe130"), anvil.deploy("EffectsOverwriter", &[]));
    let own = |signature, arguments: &[&str]| pending(&safe, &safe, "0", &calldata(signature, arguments), 0, 0);
    let overwrite = |slot: &str, value: &str| {
        pending(&safe, &overwriter, "0", &calldata("overwrite(uint256,uint256)", &[slot, value]), 1, 0)
    };
    let hidden_module = keccak256([BOB, "1"].map(|word| word.parse::<U256>().unwrap().to_be_bytes::<32>()).concat());
    let to_one = json!(["safe_threshold", "2", "1"]);
    for (transaction, expected) in [
        (own("changeThreshold(uint256)", &["1"]), json!([to_one])),
        (own("addOwnerWithThreshold(address,uint256)", &[BOB, "2"]), json!([["safe_owner", null, BOB]])),
        (
            own("addOwnerWithThreshold(address,uint256)", &[BOB, "3"]),
            json!([["safe_owner", null, BOB], ["safe_threshold", "2", "3"]]),
        ),
        (own("removeOwner(address,address,uint256)", &[SENTINEL, ME, "1"]), json!([["safe_owner", ME, null], to_one])),
        (own("enableModule(address)", &[BOB]), json!([["safe_module", null, BOB]])),
        (own("setGuard(address)", &[BOB]), json!([["safe_guard", null, BOB]])),
        (own("setFallbackHandler(address)", &[BOB]), json!([["safe_fallback_handler", null, BOB]])),
        (overwrite("0", CAROL), json!([["safe_singleton", singleton, CAROL]])),
        (overwrite("4", "1"), json!([to_one])),
        (overwrite(&hidden_module.to_string(), "1"), json!([["safe_storage", B256::ZERO, B256::with_last_byte(1)]])),
    ] {
        for input in [&transaction, &approved(&anvil, &transaction)] {
            let report = inspect(anvil.url(), input);
            assert_eq!(controls(&report), expected, "{input}");
            assert_eq!(warnings(&report).contains(&"untrusted_delegatecall"), transaction["operation"] == 1);
        }
    }
}

#[test]
fn a_builder_file_and_the_official_multisend_are_unpacked() {
    let anvil = Anvil::start();
    let ((safe, _), coin) = (deploy(&anvil, "newest"), token(&anvil));
    anvil.send(&coin, "transfer(address,uint256)", &[&safe, "50"]);
    let transfer = calldata("transfer(address,uint256)", &[CAROL, "20"]);
    let calls = json!([{"to": BOB, "value": "7", "data": "0x"}, {"to": coin, "value": "0", "data": transfer}]);
    let file =
        json!({"version": "1.0", "chainId": "31337", "meta": {"createdFromSafeAddress": safe}, "transactions": calls});
    let without_library = inspect(anvil.url(), &file);
    let call_only = deploy_from_safe(&anvil, "libraries/MultiSendCallOnly.sol/MultiSendCallOnly.json", "");
    let code = anvil.rpc("eth_getCode", json!([call_only, "latest"]));
    anvil.set_code("0xA83c336B20401Af773B6219BA5027174338D1836", code.as_str().unwrap());
    let with_library = inspect(anvil.url(), &file);
    assert_eq!(finding(&with_library, "evm.tx.safe")["data"]["safe_tx_hash"], Value::Null);

    let entry = |to: &str, value: u8, data: &str| {
        format!("00{}{value:064x}{:064x}{}", &to[2..], data.len() / 2 - 1, &data[2..])
    };
    let packed = calldata("multiSend(bytes)", &[&format!("0x{}{}", entry(BOB, 7, "0x"), entry(&coin, 0, &transfer))]);
    let signed =
        pending(&safe, &deploy_from_safe(&anvil, "libraries/MultiSend.sol/MultiSend.json", ""), "0", &packed, 1, 0);
    let (packed, execute) = (inspect(anvil.url(), &signed), approved(&anvil, &signed));
    let real = observe(&anvil, &[&safe, BOB, CAROL], &[&coin], || _ = anvil.transact(execute));
    assert_eq!(real.len(), 4);
    for report in [without_library, with_library, packed] {
        assert_eq!((changes(&report), warnings(&report), controls(&report)), (real.clone(), vec![], json!([])));
        assert_eq!(finding(&report, "evm.tx.safe")["data"]["calls"].as_array().unwrap().len(), 2);
    }
}

#[test]
fn a_wrong_hash_a_refund_and_an_address_that_is_no_safe_are_told() {
    let anvil = Anvil::start();
    let mut transaction = pending(&deploy(&anvil, "newest").0, BOB, "0", "0x", 0, 0);
    transaction["safeTxHash"] = json!(B256::with_last_byte(1));
    transaction["gasPrice"] = "1".into();
    assert_eq!(warnings(&inspect(anvil.url(), &transaction)), ["safe_hash_mismatch", "gas_refund"]);
    let input = pending(BOB, BOB, "0", "0x", 0, 0).to_string();
    inquest_tests::Inquest::new().run(&["inspect", &input, "--rpc", anvil.url()]).says("is not a Safe on this network");
}

#[test]
fn a_delegatecall_to_missing_code_gives_no_verdict() {
    let anvil = Anvil::start();
    let (safe, _) = deploy(&anvil, "newest");
    super::gate::expect(&anvil, &pending(&safe, CAROL, "0", "0x", 1, 0), "nothing").exits(4);
    super::gate::expect(&anvil, &pending(&safe, CAROL, "0", "0x", 0, 0), "nothing").exits(0);
}
