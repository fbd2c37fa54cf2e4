//! Proofs that geth, Erigon and a mainnet provider gave, served again to `--prove`.

use std::fs;

use alloy::{
    consensus::Header,
    primitives::{Bytes, keccak256},
};
use inquest_tests::{Agent, Inquest, Proxy, corpus, corpus_json, dead_url, findings};
use serde_json::{Value, json};

/// The report on a proof's account and slots, from a node that holds nothing but this block, proof and code.
fn report(block: &Value, proof: &Value, code: Option<&Value>) -> Value {
    let mut agent = Agent::new();
    if code.is_some() {
        agent = agent.step("account", "evm.account", json!({"address": Agent::SUBJECT}));
    }
    if let Some(slot) = proof["storageProof"].get(0) {
        agent = agent.step("slot", "evm.storage", json!({"address": Agent::SUBJECT, "slot": slot["key"]}));
    }
    let answers = json!({
        "eth_chainId": "0x7a69",
        "eth_getBlockByNumber": block,
        "eth_getProof": proof,
        "eth_getBalance": proof["balance"],
        "eth_getTransactionCount": proof["nonce"],
        "eth_getCode": code,
        "eth_getStorageAt": proof["storageProof"][0]["value"],
    });
    let node = Proxy::with_answers(&dead_url(), move |call| Some(json!({"result": answers[call["method"].as_str()?]})));
    let options = ["--rpc", node.url(), "--prove", "--json"];
    agent.run(&Inquest::new(), proof["address"].as_str().unwrap(), &options).exits(0).json()
}

/// Asserts that the proof holds, and that it fails with a value altered or with a node altered or cut.
fn assert_only_the_truth_is_proven(block: &Value, proof: &Value, code: Option<&Value>) {
    let has_slot = proof["storageProof"].get(0).is_some();
    let honest = report(block, proof, code);
    assert_eq!(
        honest["trust"]["reads"],
        json!({"proven": u8::from(has_slot) + u8::from(code.is_some())}),
        "{honest:#}"
    );

    let [mut value, mut altered, mut cut] = [(); 3].map(|()| proof.clone());
    *value.pointer_mut(if has_slot { "/storageProof/0/value" } else { "/balance" }).unwrap() = "0x1234".into();
    altered["accountProof"][1] = altered["accountProof"][1].as_str().unwrap().replacen("a0", "a1", 1).into();
    cut["accountProof"].as_array_mut().unwrap().pop();
    for forged in [value, altered, cut] {
        let report = report(block, &forged, code);
        assert_eq!(findings(&report, "inquest.disagreement").len(), 1, "{report:#}");
    }
}

/// The result in one of the specification's exchanges.
fn specified(name: &str) -> Value {
    let text = fs::read_to_string(corpus().join(format!("rpc-spec/execution-apis/{name}.io"))).unwrap();
    let reply = text.lines().find_map(|line| line.strip_prefix("<< ")).unwrap();
    serde_json::from_str::<Value>(reply).unwrap()["result"].take()
}

#[test]
fn mainnet_proofs_hold_under_their_own_header() {
    let [block, contract, miner, account] = ["block", "proof", "block_miner_proof", "account"]
        .map(|name| corpus_json(&format!("rpc-spec/helios-mainnet/{name}.json")));
    assert_only_the_truth_is_proven(&block, &contract, Some(&account["code"]));
    assert_only_the_truth_is_proven(&block, &miner, Some(&json!("0x")));
}

#[test]
fn the_specifications_proof_holds_under_its_own_header() {
    let proof = specified("eth_getProof/get-account-proof-with-storage");
    let mut block = specified("eth_getBlockByNumber/get-latest");
    // It was recorded with whole transactions, and Inquest asks for their hashes.
    block["transactions"].as_array_mut().unwrap().iter_mut().for_each(|whole| *whole = whole["hash"].take());
    assert_only_the_truth_is_proven(&block, &proof, None);
}

#[test]
fn the_header_of_each_fork_is_rehashed() {
    for name in [
        "genesis",
        "block-london-fork",
        "block-merge-fork",
        "block-shanghai-fork",
        "block-cancun-fork",
        "block-prague-fork",
    ] {
        let block = specified(&format!("eth_getBlockByNumber/get-{name}"));
        let report = report(&block, &specified("eth_getProof/get-account-proof-with-storage"), None);
        // The proof is of a later block, and is looked at only under a header that holds.
        let title = findings(&report, "inquest.disagreement")[0]["title"].to_string();
        assert!(title.contains("does not lead to the block's state root"), "{name}: {title}");
    }
}

/// These come without headers, so each gets one around its own root. Test 22 is test 23 without its slot.
#[test]
fn erigons_proofs_of_absence_hold() {
    for number in [21, 23, 24, 25, 26] {
        let proof =
            &corpus_json(&format!("rpc-spec/erigon-mainnet/eth_getProof/test_{number}.json"))[0]["response"]["result"];
        let root_node: Bytes = proof["accountProof"][0].as_str().unwrap().parse().unwrap();
        let header = Header { state_root: keccak256(root_node), ..Header::default() };
        let mut block = json!(header);
        block["hash"] = json!(header.hash_slow());
        assert_only_the_truth_is_proven(&block, proof, (proof["nonce"] == "0x0").then_some(&json!("0x")));
    }
}
