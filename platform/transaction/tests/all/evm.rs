use alloy::{
    primitives::{B256, U256, keccak256},
    sol,
    sol_types::SolCall,
};
use inquest_transaction::{EvmTransaction, Pasted, Submission, holds_signature};
use serde_json::{Value, json};

use crate::{SAMPLES, WETH, assert_refused, read, sample_address};

#[track_caller]
fn transaction(input: impl ToString) -> EvmTransaction {
    let Submission::Evm(transaction) = read(input) else { panic!("not a transaction") };
    *transaction
}

#[test]
fn each_type_reads_the_same_as_a_request_and_as_bytes_signed_or_not() {
    for sample in SAMPLES["transactions"].as_array().unwrap() {
        let request = transaction(&sample["request"]);
        assert_eq!(request.value.to_string(), "123456789012345678901");
        assert_eq!((request.nonce, request.gas, request.from), (Some(7), Some(90_000), None));
        assert_eq!(request.chain_id, sample["request"]["chainId"].as_u64());
        assert!(request.authorizations.iter().all(|entry| entry.authority == Some(sample_address("authority"))));
        assert_eq!(transaction(&sample["unsigned"]), request);

        let signed = EvmTransaction { from: Some(sample_address("sender")), ..request };
        assert_eq!(transaction(&sample["signed"]), signed);
        assert_eq!(transaction(&sample["parsed"]), signed);
        let kept = read(&sample["signed"]).to_value().to_string();
        for signature in [&sample["parsed"], &sample["parsed"]["authorizationList"][0]] {
            assert!(signature["s"].as_str().is_none_or(|s| !kept.contains(&s[4..])));
        }
    }
}

#[test]
fn libraries_and_wrappers_give_one_transaction() {
    let from = sample_address("sender");
    let plain =
        json!({"from": from, "to": WETH, "value": "0x6b14e9f812f366c35", "data": "0xd0e30db0", "chainId": "0x1"});
    let expected = transaction(&plain);
    assert_eq!(expected.value.to_string(), "123456789012345678901");
    let without_chain = json!({"from": from, "to": WETH, "value": plain["value"], "input": "0xd0e30db0"});
    let request = json!({"jsonrpc": "2.0", "id": 1, "method": "eth_sendTransaction", "params": [without_chain]});
    for text in [
        format!(r#"{{"from":"{from}","to":"{WETH}","value":123456789012345678901,"input":"0xD0E30DB0","chain_id":1}}"#),
        format!("{{ account: {{ address: '{from}' }}, // me\n to: '{WETH}', value: 123456789012345678901n, data: '0xd0e30db0', chain: Chain {{ id: 1 }}, gas: undefined, }}"),
        format!("{{'from': '{from}', 'to': '{WETH}', 'value': 1.23456789012345678901e20, 'data': '0xd0e30db0', 'chainId': 1, 'nonce': None}}"),
        json!({"from": from, "to": WETH, "value": {"type": "BigNumber", "hex": plain["value"]}, "data": "0xd0e30db0", "input": "0xd0e30db0", "chainId": 1, "gasLimit": "0"}).to_string(),
        format!("\u{feff}{plain:#}\n").replace('\n', "\r\n").replace("0xd0e3", "0xd0\r\n  e3"),
        format!("```json\n{plain:#}\n```"),
        Value::from(plain.to_string()).to_string(),
        json!({"method": "eth_call", "params": [plain, "latest"]}).to_string(),
        json!({"id": 1, "params": {"chainId": "eip155:1", "request": request}}).to_string(),
    ] {
        assert_eq!(transaction(&text), expected, "{text}");
    }
    let raw = SAMPLES["transactions"][3]["signed"].as_str().unwrap();
    for text in [
        format!(" '{raw}',\r\n"),
        format!("{}\r\n{}", &raw[..77], &raw[77..]),
        raw[2..].to_uppercase(),
        json!({"method": "eth_sendRawTransaction", "params": [raw]}).to_string(),
        json!({"result": {"raw": raw, "tx": {}}}).to_string(),
    ] {
        assert_eq!(read(&text), read(raw), "{text}");
    }
}

#[test]
fn a_batch_keeps_its_calls_in_order() {
    let calls = json!([{"to": WETH, "value": "0x1"}, {"to": WETH, "data": "0x01020304"}]);
    let params = json!([{"version": "2.0.0", "chainId": "0x2105", "atomicRequired": true, "calls": calls}]);
    let Submission::EvmBatch(batch) = read(json!({"method": "wallet_sendCalls", "params": params})) else { panic!() };
    assert_eq!((batch.chain_id, batch.atomic_required), (Some(8453), true));
    assert_eq!((batch.calls[0].value, batch.calls[1].data.len()), (U256::from(1), 4));
}

#[test]
fn a_hash_keeps_the_network_of_its_link() {
    let hash = B256::repeat_byte(0xab);
    for (text, chain_id) in [
        (hash.to_string(), None),
        (format!("base:{hash}"), Some(8453)),
        (format!("<https://etherscan.io/tx/{hash}#eventlog>"), Some(1)),
        (json!({"result": {"hash": hash, "blockHash": hash, "to": WETH, "chainId": "0x1"}}).to_string(), Some(1)),
    ] {
        assert_eq!(read(text), Submission::EvmHash { hash, chain_id });
    }
}

#[test]
fn a_named_sender_fills_a_gap_and_overrules_nothing() {
    let (sender, other) = (sample_address("sender"), sample_address("authority"));
    let unsigned = json!({"to": WETH, "authorizationList": [{"address": WETH, "chainId": 1, "nonce": 0}]});
    let Submission::Evm(filled) = Pasted::read(&unsigned, Some(other)).unwrap().submission else { panic!() };
    assert_eq!((filled.from, filled.authorizations[0].authority), (Some(other), Some(other)));
    let error = Pasted::read(&SAMPLES["transactions"][3]["signed"], Some(other)).unwrap_err();
    assert_eq!(error.message, format!("the transaction is from {sender}, not from {other}"));
}

#[test]
fn each_mistake_is_named() {
    let raw = SAMPLES["transactions"][3]["signed"].as_str().unwrap();
    let with = |key: &str, value: Value| json!({"to": WETH, "data": "0x01", key: value}).to_string();
    for (text, cause) in [
        (" \n".to_owned(), "empty"),
        (WETH.into(), "an address, not a transaction"),
        (raw[..raw.len() - 2].into(), "cut off"),
        (raw[..raw.len() - 1].into(), "odd"),
        (format!("{raw}00"), "more bytes follow"),
        (format!("{raw}\n{raw}"), "two values were joined"),
        (format!("{}{}", &raw[..raw.len() - 64], "f".repeat(64)), "signature is invalid"),
        (format!("0xa9059cbb{}", "0".repeat(128)), "if this is call data"),
        (format!("0x{}", "ab".repeat(31)), "a hash has 32"),
        (format!("https://bscscan.com/tx/0x{}", "ab".repeat(32)), "bscscan.com is not the explorer"),
        (format!("https://etherscan.io/address/{WETH}"), "not to the page of a transaction"),
        (with("input", "0x02".into()), "`data` and `input` differ"),
        (with("value", json!(0.5)), "at `value`: \"0.5\" is not a whole number"),
        (with("value", "1,000".into()), "ambiguous"),
        (with("value", "-1".into()), "negative"),
        (with("nonce", "1e30".into()), "too large"),
        (with("vaule", "1".into()), "is it `value`?"),
        (with("from", WETH.replace("C02", "c02").into()), "wrong checksum"),
        (with("type", 4.into()), "no `authorizationList`"),
        (with("calls", json!([])), "also holds another"),
        (format!(r#"{{"to": "{WETH}", "value": 1, "value": 2}}"#), "`value` is given twice"),
        (format!(r#"{{"to": "{WETH}", "#), "cut off"),
        (json!({"to": WETH, "functionName": "deposit"}).to_string(), "not encoded"),
        (json!({"value": 1}).to_string(), "neither `to` nor init code"),
        (json!([{"to": WETH}, {"to": WETH}]).to_string(), "a list of 2"),
        (json!({"calls": [{"to": WETH}, {"to": "0x12"}]}).to_string(), "at `calls.1.to`"),
        (json!({"method": "personal_sign", "params": ["0x01", WETH]}).to_string(), "plain message"),
        ("[".repeat(100_000) + "]", "recursion limit"),
        ("0".repeat(3 << 20), "too large"),
    ] {
        assert_refused(text, cause);
    }
}

#[test]
fn a_signature_in_call_data_is_seen_at_any_depth_and_ordinary_words_are_not() {
    sol! {
        function permit(address owner, uint256 value, uint8 v, bytes32 r, bytes32 s);
        function claim(bytes signature);
        function prove(uint256 amount, bytes32[] proof);
        function multicall(bytes[] calls);
    }
    let (r, s) = (keccak256("r"), keccak256("s"));
    let permit = permitCall { owner: sample_address("sender"), value: U256::MAX, v: 27, r, s }.abi_encode();
    let claim = claimCall { signature: [&r[..], &s[..], &[28]].concat().into() }.abi_encode();
    for signed in [permit, claim] {
        assert!(holds_signature(&signed));
        assert!(holds_signature(&multicallCall { calls: vec![signed.into()] }.abi_encode()));
    }
    assert!(!holds_signature(&proveCall { amount: U256::from(27), proof: vec![r, s, r] }.abi_encode()));
}

#[test]
fn a_signed_transaction_as_data_is_refused_and_one_deeper_in_is_recognised() {
    for sample in SAMPLES["transactions"].as_array().unwrap() {
        let signed = sample["signed"].as_str().unwrap();
        for data in [signed.to_owned(), format!("{signed}00")] {
            let call = json!({"to": WETH, "data": data});
            assert_refused(&call, "itself a signed transaction");
            assert_refused(json!({"from": WETH, "calls": [call]}), "itself a signed transaction");
        }
        assert!(read(json!({"to": WETH, "data": signed.replace("0x", "0x12345678")})).has_inner_signatures());
        assert!(!read(json!({"to": WETH, "data": sample["unsigned"]})).has_inner_signatures());
    }
}

#[test]
fn a_request_and_its_transaction_must_name_the_same_chain() {
    let session = |chain| json!({"chainId": "eip155:1", "request": {"to": WETH, "chainId": chain}});
    assert_eq!(read(session(1)).chain_id(), Some(1));
    assert_refused(session(8453), "for chain 8453, and the request around it for chain 1");
}
