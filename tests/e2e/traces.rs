//! `evm.trace` against anvil's own traces and receipts.

use inquest_tests::{
    Agent, Anvil, Inquest, Proxy, Reply, assert_same_calls, calldata, contract, decimal, finding, trace,
};
use serde_json::{Value, json};

const HEIR: &str = "0x00000000000000000000000000000000000a11ce";
/// It has a nonce and no ETH, so only its nonce shows that it exists.
const DRAINED: &str = "0x1111111111111111111111111111111111110b0b";

fn chain(anvil: Anvil) -> (Anvil, String) {
    anvil.rpc("anvil_setNonce", json!([DRAINED, "0x5"]));
    let traced = anvil.deploy("Traced", &[]);
    (anvil, traced)
}

fn call(to: &str, signature: &str, arguments: &[&str]) -> Value {
    json!({"from": Anvil::SENDER, "to": to, "data": calldata(signature, arguments), "gas": "0x100000"})
}

fn everything(traced: &str) -> Value {
    let mut request = call(traced, "everything(address,address)", &[HEIR, DRAINED]);
    request["value"] = "0x64".into();
    request
}

fn traced_at(url: &str, transaction: &Value) -> Value {
    trace(&Inquest::new(), transaction, &["--rpc", url]).json()
}

/// anvil gives the outer call the gas of all its block so far, so that comes from the receipt.
fn anvils_trace(anvil: &Anvil, hash: &Value) -> Value {
    let options = json!({"tracer": "callTracer", "tracerConfig": {"withLog": true}});
    let mut trace = anvil.rpc("debug_traceTransaction", json!([hash, options]));
    trace["gasUsed"] = anvil.rpc("eth_getTransactionReceipt", json!([hash]))["gasUsed"].clone();
    trace
}

fn said(report: &Value) -> String {
    let found = finding(report, "evm.tx.trace");
    format!("{} {}", found["title"], found["details"])
}

fn quantity(value: &Value) -> u128 {
    value.as_str().map_or(0, |_| decimal(value).parse().unwrap())
}

fn fee_of(receipt: &Value) -> String {
    let product = |gas: &str, price: &str| quantity(&receipt[gas]) * quantity(&receipt[price]);
    (product("gasUsed", "effectiveGasPrice") + product("blobGasUsed", "blobGasPrice")).to_string()
}

/// Traces a transaction before it is sent and after, and holds both to anvil's trace.
#[track_caller]
fn assert_faithful(anvil: &Anvil, transaction: &Value) {
    let predicted = traced_at(anvil.url(), transaction);
    let method = if transaction.is_string() { "eth_sendRawTransactionSync" } else { "eth_sendTransactionSync" };
    let receipt = anvil.rpc(method, json!([transaction]));
    let expected = anvils_trace(anvil, &receipt["transactionHash"]);
    assert_same_calls(&predicted, &expected, true);
    anvil.mine(2);
    let mined = traced_at(anvil.url(), &receipt["transactionHash"]);
    assert_same_calls(&mined, &expected, true);
    assert_eq!(finding(&mined, "evm.tx.trace")["data"]["fee"], fee_of(&receipt));
}

#[test]
fn every_kind_of_call_matches_anvil() {
    let (anvil, traced) = chain(Anvil::start());
    // The second time, the contract's nonce has moved on.
    assert_faithful(&anvil, &everything(&traced));
    assert_faithful(&anvil, &everything(&traced));
    assert_faithful(&anvil, &call(&traced, "regret()", &[]));
    assert_faithful(&anvil, &json!({"from": Anvil::SENDER, "data": contract("Mayfly").creation, "value": "0x5"}));
    let mut listed = call(&traced, "bump()", &[]);
    listed["gasPrice"] = "0x77359400".into();
    listed["accessList"] = json!([{"address": traced, "storageKeys": [format!("0x{:064x}", 0)]}]);
    assert_faithful(&anvil, &listed);
}

#[test]
fn blockhash_gives_the_chains_own_hashes() {
    let (anvil, traced) = chain(Anvil::start());
    anvil.mine(8);
    assert_faithful(&anvil, &call(&traced, "hashes(uint256,uint256)", &["2", "8"]));
}

#[test]
fn a_blob_transaction_sees_its_hashes_and_pays_for_them() {
    let (anvil, traced) = chain(Anvil::with_options(&["--hardfork", "prague"]));
    // The commitment to a blob of zeros, and its proof, are both the point at infinity.
    let (blob, infinity) = (format!("0x{}", "00".repeat(131_072)), format!("0xc0{}", "00".repeat(47)));
    let mut request = call(&traced, "blobs()", &[]);
    request["maxFeePerBlobGas"] = "0x10".into();
    request["blobVersionedHashes"] = json!(["0x010657f37554c781402a22917dee2f75def7ab966d7b770905398eba3c444014"]);
    let predicted = traced_at(anvil.url(), &request);
    (request["blobs"], request["commitments"], request["proofs"]) =
        (json!([blob]), json!([infinity]), json!([infinity]));
    let receipt = anvil.transact(request);
    assert_eq!(receipt["blobGasUsed"], "0x20000");
    let (expected, mined) =
        (anvils_trace(&anvil, &receipt["transactionHash"]), traced_at(anvil.url(), &receipt["transactionHash"]));
    assert_same_calls(&predicted, &expected, true);
    assert_same_calls(&mined, &expected, true);
    assert_eq!(finding(&mined, "evm.tx.trace")["data"]["fee"], fee_of(&receipt));
}

/// Mines three bumps in one block, and gives the last one's hash.
fn third_of_a_block(anvil: &Anvil, traced: &str) -> Value {
    anvil.rpc("evm_setAutomine", json!([false]));
    let hashes = [(); 3].map(|()| anvil.rpc("eth_sendTransaction", json!([call(traced, "bump()", &[])])));
    anvil.mine(3);
    hashes[2].clone()
}

#[test]
fn a_mined_transaction_runs_after_its_predecessors_and_replays() {
    let (anvil, traced) = chain(Anvil::start());
    let (hash, inquest) = (third_of_a_block(&anvil, &traced), Inquest::new());
    let report = trace(&inquest, &hash, &["--rpc", anvil.url()]).json();
    assert_same_calls(&report, &anvils_trace(&anvil, &hash), true);
    assert_eq!(report["network"]["block"]["number"], 1);
    assert!(said(&report).contains("after the 2 transactions before it"), "{report:#}");
    inquest.assert_replays(&report);
}

#[test]
fn a_mined_transaction_that_cannot_be_run_again_says_why() {
    let (anvil, traced) = chain(Anvil::start());
    let hash = third_of_a_block(&anvil, &traced);
    let pruned = Proxy::with_answers(anvil.url(), |call| {
        (call["params"][1] == "0x1").then(|| json!({"error": {"code": -32000, "message": "missing trie node"}}))
    });
    let mut receipt = anvil.rpc("eth_getTransactionReceipt", json!([hash]));
    receipt["logs"] = json!([]);
    let altered = Proxy::with_answers(anvil.url(), move |call| {
        (call["method"] == "eth_getTransactionReceipt").then(|| json!({"result": receipt}))
    });
    for (options, why) in [
        (vec!["--rpc", pruned.url()], "the node lacks the state of block 1"),
        (vec!["--rpc", altered.url()], "it emits other logs"),
        (vec!["--rpc", anvil.url(), "--block", "3"], "running it takes block 1"),
        (vec!["--rpc", anvil.url(), "--block", "0"], "after the run's block"),
    ] {
        let report = trace(&Inquest::new(), &hash, &options).json();
        assert!(report["status"] != "complete" && report["findings"].to_string().contains(why), "{report:#}");
    }
}

#[test]
fn a_typical_call_takes_two_round_trips_and_any_refusal_of_the_hint_is_survived() {
    let (anvil, traced) = chain(Anvil::start());
    let other = anvil.deploy("Traced", &[]);
    let request = call(&traced, "ask(address,bytes)", &[&other, &calldata("bump()", &[])]);
    let node = Proxy::start(anvil.url());
    let mut calls = Vec::new();
    for options in [&["--rpc", node.url()][..], &["--rpc", node.url(), "--network", "local"]] {
        let (inquest, ()) = (Inquest::new(), node.clear());
        let report = trace(&inquest, &request, options).json();
        assert_eq!(node.requests().len(), 2, "{:#?}", node.calls());
        inquest.assert_replays(&report);
        calls.push(finding(&report, "evm.tx.trace")["data"].clone());
    }
    let unwell = Proxy::with_answers(anvil.url(), |call| {
        (call["method"] == "eth_createAccessList").then(|| json!({"error": {"code": -32603, "message": "internal"}}))
    });
    let strict = Proxy::with_hook(anvil.url(), |request| match request.asks("eth_createAccessList") {
        true => Reply::text(403, "forbidden"),
        false => request.forward(),
    });
    for node in [unwell, strict] {
        assert_eq!(finding(&traced_at(node.url(), &request), "evm.tx.trace")["data"], calls[0]);
        assert_eq!(node.calls_of("eth_createAccessList").len(), 1);
    }
}

#[test]
fn call_data_with_a_signature_never_reaches_a_node() {
    let (anvil, traced) = chain(Anvil::start());
    let signature = anvil.rpc("eth_sign", json!([Anvil::SENDER, "0x1234"]));
    let (signature, node) = (signature.as_str().unwrap(), Proxy::start(anvil.url()));
    let report = traced_at(node.url(), &call(&traced, "ask(address,bytes)", &[&traced, signature]));
    assert_eq!(finding(&report, "evm.tx.trace")["data"]["count"], 2);
    assert!(!node.saw(&signature[2..66]));
}

#[test]
fn what_keeps_a_node_from_taking_it_is_said() {
    let (anvil, traced) = chain(Anvil::start());
    let bump = calldata("bump()", &[]);
    for (mut request, words, is_run) in [
        (json!({"from": DRAINED}), "The sender cannot pay", true),
        (json!({"from": DRAINED, "value": "0x1"}), "more ETH than its sender holds", false),
        (json!({"from": Anvil::SENDER, "nonce": 0}), "Its nonce, 0, is used up", true),
        (json!({"from": Anvil::SENDER, "gasPrice": 1}), "less than the base fee", true),
        (json!({"from": Anvil::SENDER, "gas": 20_000_000}), "above the 16,777,216", true),
        (json!({"from": Anvil::SENDER, "gas": 20_000}), "It makes no call", false),
    ] {
        (request["to"], request["data"]) = (json!(traced), json!(bump));
        let report = traced_at(anvil.url(), &request);
        assert!(said(&report).contains(words), "{report:#}");
        assert_eq!(finding(&report, "evm.tx.trace")["data"]["success"], is_run, "{words}");
    }
}

#[test]
fn base_adds_its_l1_fee_and_native_code_is_never_run_as_empty() {
    let (anvil, traced) = chain(Anvil::with_chain_id(8453));
    let token = "0xb200000000000000000000000000000000000001";
    anvil.set_code(token, "0xef");
    anvil.set_code("0x420000000000000000000000000000000000000F", &contract("FlatOracle").runtime);
    let mut request = call(&traced, "bump()", &[]);
    request["gasPrice"] = "0x77359400".into();
    let predicted = traced_at(anvil.url(), &request);
    let on_l2: u128 = fee_of(&anvil.transact(request)).parse().unwrap();
    assert_eq!(finding(&predicted, "evm.tx.trace")["data"]["fee"], (on_l2 + 7_000_000).to_string());

    let report = traced_at(anvil.url(), &call(&traced, "ask(address,bytes)", &[token, "0x18160ddd"]));
    assert!(report["status"] != "complete" && report["findings"].to_string().contains("native code"), "{report:#}");
}

#[test]
fn native_code_is_left_to_the_node_and_said_to_be() {
    let (anvil, traced) = chain(Anvil::with_chain_id(8453));
    let token = "0xb200000000000000000000000000000000000001";
    anvil.set_code(token, "0xef");
    let request = call(&traced, "ask(address,bytes)", &[token, "0x18160ddd"]).to_string();
    let inspect = |simulated: Value| {
        let node = Proxy::with_answers(anvil.url(), move |call| {
            (call["method"] == "eth_simulateV1").then(|| json!({"result": [{"calls": [simulated]}]}))
        });
        Inquest::new().run(&["inspect", &request, "--rpc", node.url(), "--json"]).json()
    };
    let report = inspect(json!({"status": "0x1", "gasUsed": "0xc350", "returnData": "0x", "logs": []}));
    let result = finding(&report, "evm.tx.result");
    assert_eq!(result["data"]["gas_used"], 50_000, "{report:#}");
    assert!(result.to_string().contains("The node simulated it"), "{result:#}");

    let failed = inspect(json!({"status": "0x0", "gasUsed": "0xc350"}));
    assert_eq!(finding(&failed, "evm.tx.result")["data"]["gas_used"], 50_000, "{failed:#}");
    for silent in [json!({"status": "0x1", "gasUsed": "0x1"}), json!({"status": "0x1", "gasUsed": "0x1", "logs": null})]
    {
        let findings = inspect(silent)["findings"].to_string();
        assert!(findings.contains("leaves out the events") && !findings.contains("not_found"), "{findings}");
    }
}

#[test]
fn arbitrum_adds_the_nodes_gas_for_l1_and_takes_no_tip() {
    let (anvil, traced) = chain(Anvil::with_chain_id(4663));
    let node = Proxy::with_answers(anvil.url(), |call| {
        let is_estimate = call["params"][0]["to"] == "0x00000000000000000000000000000000000000c8";
        is_estimate.then(|| json!({"result": format!("0x{:064x}{:0128x}", 900, 0)}))
    });
    let mut request = call(&traced, "bump()", &[]);
    request["maxPriorityFeePerGas"] = "0x5".into();
    let base_fee = quantity(&anvil.rpc("eth_getBlockByNumber", json!(["latest", false]))["baseFeePerGas"]);
    let report = traced_at(node.url(), &request);
    let gas = quantity(&anvil.transact(request)["gasUsed"]) + 900;
    let data = &finding(&report, "evm.tx.trace")["data"];
    assert_eq!(json!([data["gas_used"], data["fee"]]), json!([gas, (gas * base_fee).to_string()]));
}

#[test]
fn a_block_records_its_parents_hash_before_its_transactions() {
    let (anvil, traced) = chain(Anvil::start());
    let history = "0x0000F90827F1C53a10cb7A02335B175320002935";
    anvil.set_code(history, &alloy::eips::eip2935::HISTORY_STORAGE_CODE.to_string());
    let parent = anvil.rpc("eth_getBlockByNumber", json!(["latest", false]));
    let receipt = anvil.transact(call(&traced, "ask(address,bytes)", &[history, &format!("0x{:064x}", anvil.head())]));
    let report = trace(&Inquest::new(), &receipt["transactionHash"], &["--rpc", anvil.url(), "--prove"]).json();
    assert_eq!(finding(&report, "evm.tx.trace")["data"]["calls"][1]["output"], parent["hash"], "{report:#}");
}

#[test]
fn a_deposit_runs_without_fees() {
    let (anvil, traced) = chain(Anvil::with_options(&["--chain-id", "8453", "--optimism"]));
    anvil.rpc("evm_setAutomine", json!([false]));
    let deposit = json!({
        "type": "0x7e", "from": Anvil::SENDER, "to": traced, "gas": "0x100000", "mint": "0x3e8", "value": "0x3e8",
        "sourceHash": format!("0x{:064x}", 1), "isSystemTx": false,
    });
    let deposit = anvil.rpc("eth_sendTransaction", json!([deposit]));
    anvil.mine(1);
    assert_same_calls(&traced_at(anvil.url(), &deposit), &anvils_trace(&anvil, &deposit), true);
}

#[test]
fn a_creators_transaction_reaches_nothing_that_is_out_of_scope() {
    let (anvil, traced) = chain(Anvil::start());
    let (hidden, node) = (anvil.deploy("Traced", &[]), Proxy::start(anvil.url()));
    let data = calldata("ask(address,bytes)", &[&hidden, "0x"]);
    for transaction in [
        json!({"from": Agent::SUBJECT, "to": Agent::SUBJECT, "data": data}),
        json!({"from": Agent::SUBJECT, "data": format!("0x73{}31", &hidden[2..])}),
    ] {
        let report =
            Agent::new().step("trace", "evm.trace", json!({"transaction": transaction})).report(&traced, node.url());
        assert!(report["status"] != "complete" && !node.saw(&hidden), "{report:#}");
    }
}
