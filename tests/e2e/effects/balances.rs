use inquest_tests::{Anvil, Proxy, calldata, checksummed, finding, findings};
use serde_json::{Value, json};

use super::{ALICE, BOB, CAROL, ME, ZERO, approvals, changes, inspect, observe, predict, request, token, warnings};
use crate::trade::venue::uniswap;

const TRANSFER: &str = "transfer(address,uint256)";

fn with_value(mut request: Value, wei: &str) -> Value {
    request["value"] = wei.into();
    request
}

fn entries(report: &Value, kind: &str, fields: &[&str]) -> Value {
    let all = finding(report, "evm.tx.changes")["data"]["changes"].as_array().unwrap().iter();
    all.filter(|it| it["kind"] == kind)
        .map(|it| fields.iter().map(|field| it[field].clone()).collect::<Value>())
        .collect()
}

#[test]
fn unwrapping_weth_is_weth_down_and_eth_up() {
    let anvil = Anvil::start();
    let receipt = anvil.transact(json!({"data": uniswap("v2-periphery/build/WETH9").creation}));
    let weth = receipt["contractAddress"].as_str().unwrap();
    predict(&anvil, &with_value(request(weth, "deposit()", &[]), "0x1000"), &[ME, weth], &[weth]);
    let report = predict(&anvil, &request(weth, "withdraw(uint256)", &["1000"]), &[ME, weth], &[weth]);
    assert_eq!(entries(&report, "token", &["party", "amount", "symbol"]), json!([[ME, "-1000", "WETH"]]));
    assert_eq!(warnings(&report), [""; 0]);
}

#[test]
fn tokens_that_move_without_an_event_are_found_with_their_hidden_fee() {
    let anvil = Anvil::start();
    let silent = anvil.deploy("EffectsSilent", &[CAROL]);
    let report =
        predict(&anvil, &request(&silent, "pass(address,uint256)", &[BOB, "100"]), &[ME, BOB, CAROL], &[&silent]);
    assert_eq!(entries(&report, "token", &["amount", "decimals"]), json!([["-100", null], ["90", null], ["10", null]]));
    assert!(finding(&report, "evm.tx.changes")["title"].as_str().unwrap().contains("loses 100 base units"));
}

#[test]
fn false_events_move_nothing_and_unconfirmed_ones_are_not_checked() {
    let anvil = Anvil::start();
    let liar = anvil.deploy("WalletStock", &[]);
    let lie = request(&liar, "pretend(address,address,uint256)", &[ALICE, ME, "5"]);
    let report = predict(&anvil, &lie, &[ME, ALICE], &[&liar]);
    assert_eq!((warnings(&report), approvals(&report)), (vec!["false_event"], json!([])));

    let report = inspect(anvil.url(), &request(&anvil.deploy("EffectsMute", &[]), "pretend(address)", &[ALICE]));
    assert_eq!(report["status"], "partial");
    let open = |check| findings(&report, check).iter().filter(|it| it["outcome"] == "not_checked").count();
    assert_eq!((open("evm.tx.changes"), open("evm.tx.approval")), (2, 1));
}

#[test]
fn value_in_a_reverted_frame_stays_and_a_selfdestruct_pays() {
    let anvil = Anvil::start();
    let payer = anvil.deploy("EffectsPayer", &[]);
    let scatter = with_value(request(&payer, "scatter(address,address)", &[ALICE, BOB]), "0x64");
    assert_eq!(changes(&predict(&anvil, &scatter, &[ME, ALICE, BOB, &payer], &[])).len(), 3);
}

#[test]
fn a_multiplier_of_four_is_shown_beside_the_raw_amount() {
    let anvil = Anvil::start();
    let stock = anvil.deploy("WalletStock", &[]);
    let report = predict(&anvil, &request(&stock, "mint(address,uint256)", &[ME, "2 ether"]), &[ME], &[&stock]);
    assert!(finding(&report, "evm.tx.changes")["title"].as_str().unwrap().contains("gains 8 (raw: 2) of"));
}

#[test]
fn nfts_are_listed_by_id() {
    let anvil = Anvil::start();
    let (nft, editions) = (anvil.deploy("WalletNft", &[]), anvil.deploy("EffectsEditions", &[]));
    anvil.send(&nft, "mint(address)", &[ME]);
    let fields = ["party", "token_id", "amount"];
    let report =
        predict(&anvil, &request(&nft, "transferFrom(address,address,uint256)", &[ME, BOB, "1"]), &[ME, BOB], &[&nft]);
    assert_eq!(entries(&report, "nft", &fields), json!([[ME, "1", "-1"], [BOB, "1", "1"]]));
    let batch = "safeBatchTransferFrom(address,address,uint256[],uint256[],bytes)";
    let report = inspect(anvil.url(), &request(&editions, batch, &[ME, BOB, "[1,2]", "[3,4]", "0x"]));
    assert_eq!(
        entries(&report, "nft", &fields),
        json!([[ME, "1", "-3"], [ME, "2", "-4"], [BOB, "1", "3"], [BOB, "2", "4"]])
    );
}

#[test]
fn a_revert_is_decoded_and_costs_only_its_fee() {
    let anvil = Anvil::start();
    let (coin, payer) = (token(&anvil), anvil.deploy("EffectsPayer", &[]));
    let revert =
        |request| finding(&predict(&anvil, &request, &[ME, BOB], &[&coin]), "evm.tx.result")["data"]["revert"].clone();
    assert_eq!(revert(with_value(request(&payer, "payAndRevert(address)", &[BOB]), "0x5")), "undone");
    assert_eq!(
        revert(request(&coin, "transferFrom(address,address,uint256)", &[ALICE, BOB, "3"])),
        format!("ERC20InsufficientAllowance(spender: {ME}, allowance: 0, needed: 3)")
    );
}

#[test]
fn lost_value_and_another_chain_are_warned_of() {
    let anvil = Anvil::start();
    let (coin, dead) = (token(&anvil), "0x000000000000000000000000000000000000dEaD");
    let mut elsewhere = request(&coin, TRANSFER, &[BOB, "1"]);
    elsewhere["chainId"] = 8453.into();
    for (input, expected) in [
        (request(&coin, TRANSFER, &[&coin, "1"]), "sent_to_token"),
        (request(&coin, TRANSFER, &[dead, "1"]), "sent_to_nowhere"),
        (request(&coin, TRANSFER, &[ZERO, "1"]), "sent_to_nowhere"),
        (json!({"from": ME, "to": ZERO, "value": "0x1"}), "sent_to_nowhere"),
        (request(ALICE, TRANSFER, &[BOB, "1"]), "no_code"),
        (request(&format!("0x{}", "e".repeat(40)), TRANSFER, &[BOB, "1"]), "no_code"),
        (request(ZERO, TRANSFER, &[BOB, "1"]), "no_code"),
        (elsewhere, "wrong_chain"),
    ] {
        assert_eq!(warnings(&inspect(anvil.url(), &input)), [expected], "{input}");
    }
}

#[test]
fn a_batch_runs_in_order_and_an_atomic_one_falls_as_a_whole() {
    let anvil = Anvil::start();
    let coin = token(&anvil);
    let call = |signature, arguments: &[&str]| json!({"to": coin, "data": calldata(signature, arguments)});
    let pull = |amount| call("transferFrom(address,address,uint256)", &[ME, BOB, amount]);
    let batch = |amount, is_atomic: bool| {
        let calls = [call(TRANSFER, &[ALICE, "1"]), call("approve(address,uint256)", &[ME, "5"]), pull(amount)];
        let report =
            inspect(anvil.url(), &json!({"version": "2.0.0", "from": ME, "atomicRequired": is_atomic, "calls": calls}));
        (finding(&report, "evm.tx.result")["data"]["success"].clone(), entries(&report, "token", &["amount"]))
    };
    assert_eq!(batch("5", true), (json!(true), json!([["-6"], ["1"], ["5"]])));
    assert_eq!(batch("6", true), (json!(false), json!([])));
    assert_eq!(batch("6", false), (json!(false), json!([["-1"], ["1"]])));
}

#[test]
fn a_mined_transaction_is_confirmed_or_else_shown_from_its_receipt() {
    let anvil = Anvil::start();
    let (coin, mut receipt) = (token(&anvil), Value::Null);
    let real = observe(&anvil, &[ME, BOB], &[&coin], || receipt = anvil.send(&coin, TRANSFER, &[BOB, "9"]));
    let report = inspect(anvil.url(), &receipt["transactionHash"]);
    assert_eq!((changes(&report), &report["status"]), (real.clone(), &json!("complete")));

    let pruned = Proxy::with_answers(anvil.url(), |call| {
        let state = ["eth_call", "eth_getCode", "eth_getBalance", "eth_getStorageAt", "eth_getTransactionCount"];
        state
            .contains(&call["method"].as_str()?)
            .then(|| json!({"error": {"code": -32000, "message": "missing trie node"}}))
    });
    let report = inspect(pruned.url(), &receipt["transactionHash"]);
    assert_eq!((changes(&report), &finding(&report, "evm.tx.changes")["outcome"]), (real, &json!("not_checked")));
    assert_eq!(finding(&report, "evm.tx.result")["data"]["from"], checksummed(ME));
}

#[test]
fn the_getters_cost_no_round_of_their_own() {
    let anvil = Anvil::start();
    let report = inspect(anvil.url(), &request(&token(&anvil), TRANSFER, &[BOB, "1"]));
    assert_eq!(report["usage"]["rounds"], 2);
}
