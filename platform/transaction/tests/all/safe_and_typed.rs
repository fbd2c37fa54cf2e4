use alloy::primitives::{Address, U256};
use inquest_transaction::{SafeAction, SafeTransaction, Submission, TypedMessage};
use serde_json::{Map, Value, json};

use crate::{SAMPLES, WETH, assert_refused, read, sample_address};

#[track_caller]
fn safe(input: impl ToString) -> SafeTransaction {
    let Submission::Safe(safe) = read(input) else { panic!("not a Safe's") };
    *safe
}

#[track_caller]
fn typed(input: impl ToString) -> TypedMessage {
    let Submission::TypedData(typed) = read(input) else { panic!("not typed data") };
    *typed
}

fn changed(pointer: &str, value: impl Into<Value>) -> Value {
    let mut data = SAMPLES["typedData"].clone();
    *data.pointer_mut(pointer).unwrap() = value.into();
    data
}

#[test]
fn the_services_json_and_the_typed_data_are_one_safe_transaction() {
    let (address, zero) = (sample_address("sender"), Address::ZERO);
    let message = json!({"to": WETH, "value": "5", "data": "0x01", "operation": 1, "safeTxGas": 1, "baseGas": "2",
        "gasPrice": "3", "gasToken": zero, "refundReceiver": WETH, "nonce": 9});
    let mut service = message.clone();
    (service["safe"], service["confirmations"]) = (json!(address), json!([{"signature": "0xfeedface"}]));
    let from_service = safe(json!({"count": 1, "results": [service]}));
    assert!(matches!(from_service.action, SafeAction::DelegateCall(_)));
    assert_eq!(
        (from_service.safe, from_service.base_gas, from_service.nonce),
        (address, U256::from(2), Some(U256::from(9)))
    );
    assert!(!read(&service).to_value().to_string().contains("feedface"));

    let kinds =
        ["address", "uint256", "bytes", "uint8", "uint256", "uint256", "uint256", "address", "address", "uint256"];
    let fields: Vec<_> = message
        .as_object()
        .unwrap()
        .keys()
        .zip(kinds)
        .map(|(name, kind)| json!({"name": name, "type": kind}))
        .collect();
    let data = json!({"types": {"SafeTx": fields}, "domain": {"verifyingContract": address}, "message": message});
    assert_eq!(safe(&data), from_service);
    assert_eq!(safe(data.to_string().replace("baseGas", "dataGas")), from_service);
    assert_refused(message, "name the Safe with --from");
}

#[test]
fn a_builder_files_method_is_encoded_as_viem_does() {
    let sample = &SAMPLES["builder"];
    let entry = |data: Value| json!({"to": WETH, "value": "0", "data": data, "contractMethod": sample["contractMethod"], "contractInputsValues": sample["contractInputsValues"]});
    let file = |entries: Value| json!({"version": "1.0", "chainId": "8453", "meta": {"createdFromSafeAddress": WETH}, "transactions": entries});
    let batch =
        safe(file(json!([entry(Value::Null), {"to": WETH, "value": "7", "data": null, "contractMethod": null}])));
    assert_eq!((batch.chain_id, batch.nonce), (Some(8453), None));
    assert_eq!(batch.action.calls()[0].data.to_string(), sample["encoded"].as_str().unwrap());
    assert_eq!(batch.action.calls()[1].value, U256::from(7));
    assert!(matches!(safe(file(json!([entry(sample["encoded"].clone())]))).action, SafeAction::Call(_)));
    assert_refused(file(json!([entry("0x01".into())])), "not the call that `contractMethod` describes");
    assert_refused(
        file(json!([entry(Value::Null)])).to_string().replace("-3", "-300"),
        "contractInputsValues.step`: the number does not fit",
    );
}

#[test]
fn typed_data_hashes_as_viem_does_however_it_is_written() {
    let (data, signer) = (&SAMPLES["typedData"], sample_address("sender"));
    let spender_in_decimal = U256::from_be_slice(sample_address("authority").as_slice()).to_string();
    let mut with_decoy = data.clone();
    with_decoy["message"]["amount"] = "1".into();
    let expected = typed(data).data;
    assert_eq!(expected.eip712_signing_hash().unwrap().to_string(), SAMPLES["typedDataHash"].as_str().unwrap());
    for input in [
        json!({"domain": data["domain"], "types": data["types"], "value": data["message"]}),
        changed("/domain/chainId", "0x1"),
        changed("/message/spender", spender_in_decimal),
        with_decoy,
    ] {
        assert_eq!(typed(&input).data, expected, "{input}");
    }
    let request = typed(json!({"method": "eth_signTypedData_v4", "params": [signer, data.to_string()]}));
    assert_eq!(request, TypedMessage { signer: Some(signer), data: expected });
    assert!(read(data).addresses().contains(&WETH.parse().unwrap()));
}

#[test]
fn typed_data_that_wallets_could_read_otherwise_is_refused() {
    let doubling = |level: u8| {
        (format!("T{level}"), json!(["a", "b"].map(|name| json!({"name": name, "type": format!("T{}", level + 1)}))))
    };
    for (input, cause) in [
        (changed("/message/open", "false"), "at `message.open`: expected true or false"),
        (changed("/message/details/0/expiration", 1_u64 << 48), "does not fit in a uint48"),
        (changed("/message/spender", Value::Null), "at `message.spender`: it has no value"),
        (changed("/primaryType", "Other"), "not among `types`"),
        (changed("/types/PermitDetails/0/type", "PermitBatch"), "refer to themselves"),
        (changed("/types/PermitDetails/0/type", format!("uint8{}", "[]".repeat(5000))), "too long"),
        (json!({"types": (0..60).map(doubling).collect::<Map<_, _>>(), "primaryType": "T0"}), "nest too deep"),
    ] {
        assert_refused(input, cause);
    }
}
