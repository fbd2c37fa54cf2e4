//! The executor against recorded mainnet blocks and geth's own traces.
//!
//! anvil holds the recorded state. A proxy in front of it gives the recorded headers, so the rules are those of the day.

use std::fs;

use alloy::primitives::{B256, keccak256};
use inquest_tests::{
    Anvil, Inquest, Proxy, World, assert_same_calls, checksummed, corpus, corpus_json, decimal, finding, trace,
};
use serde_json::{Value, json};

/// The sender of a plain transfer that is put at the end of each block, so that the whole block runs before it.
const LAST_SENDER: &str = "0x00000000000000000000000000000000c0ffee00";

fn number(quantity: &Value) -> u64 {
    quantity.as_u64().unwrap_or_else(|| decimal(quantity).parse().unwrap())
}

fn hex(number: u64) -> Value {
    format!("{number:#x}").into()
}

fn with(mut object: Value, fields: Value) -> Value {
    object.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    object
}

/// An anvil with this state, and the hash by which the state can be read.
fn holding(alloc: &Value) -> (Anvil, Value) {
    let anvil = Anvil::with_genesis(&json!({"config": {"chainId": 1}, "alloc": alloc}));
    let hash = anvil.rpc("eth_getBlockByNumber", json!(["latest", false]))["hash"].clone();
    (anvil, hash)
}

/// One world is recorded as revm's environments, not as a node's block.
fn as_block(block: &Value) -> Value {
    let quantity = |field: &Value| field.as_u64().map_or_else(|| field.clone(), hex);
    let transaction = |(position, it): (usize, &Value)| {
        let authorization = |signed: &Value| {
            with(
                signed.clone(),
                json!({"chainId": signed["chain_id"], "yParity": quantity(&signed["y_parity"]), "nonce": quantity(&signed["nonce"])}),
            )
        };
        let fees = match number(&it["tx_type"]) {
            0 | 1 => json!({"gasPrice": quantity(&it["gas_price"])}),
            _ => {
                json!({"maxFeePerGas": quantity(&it["gas_price"]), "maxPriorityFeePerGas": quantity(&it["gas_priority_fee"])})
            }
        };
        let authorizations: Vec<_> = it["authorization_list"].as_array().unwrap().iter().map(authorization).collect();
        let listed = |item: &Value| json!({"address": item["address"], "storageKeys": item.get("storageKeys").unwrap_or(&item["storage_keys"])});
        let fields = json!({
            "hash": keccak256(position.to_string()), "type": quantity(&it["tx_type"]), "from": it["caller"], "to": it["to"],
            "nonce": quantity(&it["nonce"]), "value": it["value"], "input": it["data"], "gas": quantity(&it["gas_limit"]),
            "accessList": it["access_list"].as_array().unwrap().iter().map(listed).collect::<Vec<_>>(),
            "authorizationList": authorizations,
        });
        with(fields, fees)
    };
    json!({
        "number": quantity(&block["number"]), "hash": B256::repeat_byte(1), "miner": block["coinbase"],
        "timestamp": quantity(&block["timestamp"]), "gasLimit": quantity(&block["gas_limit"]), "gasUsed": "0x0",
        "baseFeePerGas": quantity(&block["basefee"]), "mixHash": block["prevrandao"],
        "excessBlobGas": quantity(&block["excess_blob_gas"]), "requestsHash": B256::ZERO,
        "transactions": block["transactions"].as_array().unwrap().iter().enumerate().map(transaction).collect::<Vec<_>>(),
    })
}

/// What the executor says of a world's transactions, having run them all before one more.
fn replay(world: World) -> Value {
    let (recorded, mut alloc) = (world.recorded["block"].clone(), world.recorded["alloc"].clone());
    alloc[LAST_SENDER] = json!({"balance": "0xde0b6b3a7640000"});
    let (anvil, parent_hash) = holding(&alloc);
    let mut block = if recorded.get("receiptsRoot").is_some() { recorded.clone() } else { as_block(&recorded) };
    block["parentHash"] = parent_hash.clone();
    let header = with(block.clone(), json!({"transactions": []}));
    let hash = json!(B256::repeat_byte(7));
    let last = json!({
        "hash": hash, "transactionHash": hash, "blockNumber": block["number"], "type": "0x0", "from": LAST_SENDER, "to": LAST_SENDER,
        "nonce": "0x0", "value": "0x0", "input": "0x", "gas": "0x5208", "gasPrice": block["baseFeePerGas"],
    });
    let receipt = with(last.clone(), json!({"status": "0x1", "gasUsed": "0x5208", "logs": []}));
    block["transactions"].as_array_mut().unwrap().push(last.clone());

    let node = Proxy::with_answers(anvil.url(), move |call| {
        let result = match (call["method"].as_str()?, &call["params"][0], &call["params"][1]) {
            ("eth_getTransactionByHash", ..) => last.clone(),
            ("eth_getTransactionReceipt", ..) => receipt.clone(),
            ("eth_getBalance", _, Value::String(_)) => "0x0".into(),
            ("eth_getBlockByNumber", _, Value::Bool(true)) => block.clone(),
            ("eth_getBlockByNumber", height, _) if height == "latest" => header.clone(),
            ("eth_getBlockByNumber", height, _) => {
                let older = recorded["block_hashes"]
                    .get(number(height).to_string())
                    .filter(|_| number(height) + 1 < world.number);
                with(header.clone(), json!({"number": height, "hash": older.unwrap_or(&parent_hash)}))
            }
            _ => return None,
        };
        Some(json!({"result": result}))
    });
    let report = trace(&Inquest::new(), &hash, &["--rpc", node.url()]).json();
    assert_eq!(finding(&report, "evm.tx.trace")["outcome"], "found", "{}: {:#}", world.number, report["findings"]);
    finding(&report, "evm.tx.trace")["data"]["earlier"].clone()
}

fn assert_header_is_reproduced(block: u64) {
    let world = World::load(block);
    let header = world.recorded["block"].clone();
    let count = header["transactions"].as_array().unwrap().len();
    let expected =
        json!({"count": count, "gas_used": number(&header["gasUsed"]), "receipts_root": header["receiptsRoot"]});
    assert_eq!(replay(world), expected, "block {block}");
}

#[test]
fn blocks_under_shanghai_give_their_gas_and_receipts_root() {
    [17666333, 18085863, 18988207].into_iter().for_each(assert_header_is_reproduced);
}

#[test]
fn blocks_under_cancun_give_their_gas_and_receipts_root() {
    [19426586, 19917570, 19932148, 19933612].into_iter().for_each(assert_header_is_reproduced);
}

/// An invalid transaction before it would leave the last one to its receipt.
#[test]
fn the_block_under_prague_has_no_invalid_transaction() {
    assert_eq!(replay(World::load(22546209))["count"], 180);
}

/// Traces a fixture's transaction in its own block.
fn trace_fixture(fixture: &Value) -> Value {
    let (context, genesis) = (&fixture["context"], &fixture["genesis"]);
    let mut alloc = genesis["alloc"].clone();
    for account in alloc.as_object_mut().unwrap().values_mut() {
        account["nonce"] = hex(account.get("nonce").map_or(0, number));
    }
    let (anvil, hash) = holding(&alloc);
    // A test network's block is given the height at which the main network had the same rules.
    let height = number(&context["number"]);
    let shift = match (number(&genesis["config"]["chainId"]), height) {
        (3, ..1_700_000) => 2_675_000,
        (3, _) => 4_370_000,
        (5, _) => 6_000_000,
        _ => 0,
    };
    let mut header = json!({"hash": hash, "parentHash": B256::ZERO, "miner": context["miner"], "gasUsed": "0x0"});
    for field in
        ["timestamp", "gasLimit", "difficulty", "baseFeePerGas"].into_iter().filter(|it| context.get(it).is_some())
    {
        header[field] = hex(number(&context[field]));
    }
    let header = with(header, json!({"number": hex(height + shift), "requestsHash": genesis["requestsHash"]}));
    let node = Proxy::with_answers(anvil.url(), move |call| {
        (call["method"] == "eth_getBlockByNumber").then(|| json!({"result": header}))
    });
    trace(&Inquest::new(), &fixture["input"], &["--rpc", node.url(), "--network", "ethereum"]).json()
}

#[test]
fn call_trees_are_those_of_geth() {
    let mut count = 0;
    for tracer in ["call_tracer", "call_tracer_withLog"] {
        for file in fs::read_dir(corpus().join("evm-mainnet/geth-traces").join(tracer)).unwrap() {
            let path = format!("evm-mainnet/geth-traces/{tracer}/{}", file.unwrap().file_name().display());
            eprintln!("{path}");
            let fixture = corpus_json(&path);
            assert_same_calls(&trace_fixture(&fixture), &fixture["result"], tracer.ends_with("withLog"));
            count += 1;
        }
    }
    assert_eq!(count, 8);
}

#[test]
fn a_delegation_reaches_the_accounts_that_geth_does() {
    let fixture = corpus_json("evm-mainnet/geth-traces/prestate_tracer/7702_delegate.json");
    let report = trace_fixture(&fixture);
    let calls = finding(&report, "evm.tx.trace")["data"]["calls"].as_array().unwrap();
    let mut reached: Vec<_> =
        calls.iter().flat_map(|call| [&call["from"], &call["to"]]).map(|it| it.as_str().unwrap()).collect();
    // Neither the fee recipient nor the code that an account delegates to is a party to a call.
    let silent =
        [fixture["context"]["miner"].as_str().unwrap(), "0xb684710e6d5914ad6e64493de2a3c424cc43e970"].map(checksummed);
    reached.extend(silent.iter().map(String::as_str));
    reached.sort_unstable_by_key(|address| address.to_lowercase());
    reached.dedup();
    assert_eq!(reached, fixture["result"].as_object().unwrap().keys().map(|it| checksummed(it)).collect::<Vec<_>>());
}
