//! What reaches a node, and nodes that are limited, busy or newer.

use std::sync::atomic::{AtomicU64, Ordering};

use base64::{Engine, prelude::BASE64_STANDARD};
use inquest_tests::{Agent, Proxy, Reply, finding, findings, refused_rules};
use serde_json::{Value, json};
use solana_address::Address;
use solana_instruction::Instruction;
use solana_system_interface::instruction as system;
use spl_token_2022_interface::instruction as token;

use super::{
    MINT_SIZE, change,
    cluster::{Cluster, SOL, TOKEN, create_associated, key, other, pay, result, signed, user},
};

fn transfer(cluster: &Cluster) -> String {
    signed(&cluster.message(&[system::transfer(&user(), &other(), SOL)]))
}

fn inspect(cluster: &Cluster, transaction: &str, proxy: &Proxy) -> Value {
    cluster.inquest.json(&["inspect", transaction, "--rpc", proxy.url()])
}

/// A node on which every reply is of a later slot, and `edit` rewrites the value of each.
fn moving(cluster: &Cluster, edit: impl Fn(&Value, u64, &mut Value) + Send + Sync + 'static) -> Proxy {
    let slots = AtomicU64::new(1);
    Proxy::with_hook(cluster.node.url(), move |request| {
        let reply = request.forward();
        let mut body = reply.parsed();
        if request.is_batch() || body["result"].get("context").is_none() {
            return reply;
        }
        let slot = slots.fetch_add(1, Ordering::SeqCst);
        body["result"]["context"]["slot"] = slot.into();
        edit(&request.calls()[0], slot, &mut body["result"]["value"]);
        Reply::json(200, &body)
    })
}

/// Pays the other wallet a lamport in every slot.
fn pay_other(call: &Value, slot: u64, accounts: &mut Value) {
    let position =
        call["params"][0].as_array().and_then(|asked| asked.iter().position(|one| *one == other().to_string()));
    position.into_iter().for_each(|position| accounts[position]["lamports"] = (100 * SOL + slot).into());
}

#[test]
fn no_signature_reaches_the_node_and_no_request_passes_ten_accounts() {
    let cluster = Cluster::start();
    let proxy = moving(&cluster, |_, _, _| ());
    let payments: Vec<_> = (2..20).map(|seed| system::transfer(&user(), &key(seed), SOL)).collect();
    let message = cluster.message(&payments);
    let report = inspect(&cluster, &signed(&message), &proxy);
    assert_eq!(report["status"], "complete", "{report:#}");
    assert_eq!([change(&report, user(), "native"), change(&report, key(19), "native")], [-18_000_005_000, SOL.into()]);
    assert!(proxy.calls_of("getMultipleAccounts").iter().all(|call| call["params"][0].as_array().unwrap().len() <= 10));

    let params = &proxy.calls_of("simulateTransaction")[0]["params"];
    assert_eq!(params[0], BASE64_STANDARD.encode([&[1][..], &[0; 64], &message.serialize()].concat()));
    assert_eq!((&params[1]["sigVerify"], &params[1]["replaceRecentBlockhash"]), (&json!(false), &json!(true)));
    assert!(proxy.calls_of("sendTransaction").is_empty());
}

#[test]
fn what_others_change_meanwhile_is_never_put_down_to_the_transaction() {
    let cluster = Cluster::start();
    let report = inspect(&cluster, &transfer(&cluster), &moving(&cluster, pay_other));
    assert_eq!(report["status"], "partial");
    assert_eq!([change(&report, user(), "native"), change(&report, other(), "native")], [-1_000_005_000, 0]);
    assert!(findings(&report, "solana.tx.changes")[1]["reason"].as_str().unwrap().ends_with(&other().to_string()));

    // A newer node gives both sides from the simulation's own slot.
    let newer = moving(&cluster, |call, slot, value| {
        pay_other(call, slot, value);
        if call["method"] == "simulateTransaction" {
            value["fee"] = 6000.into();
            (value["preBalances"], value["postBalances"]) = (json!([2 * SOL, 77, 1]), json!([SOL - 6000, SOL + 77, 1]));
            (value["preTokenBalances"], value["postTokenBalances"]) = (json!([]), json!([]));
        }
    });
    let report = inspect(&cluster, &transfer(&cluster), &newer);
    assert_eq!(report["status"], "complete", "{report:#}");
    assert_eq!([change(&report, user(), "native"), change(&report, other(), "native")], [-1_000_006_000, SOL.into()]);
}

#[test]
fn a_node_that_withholds_something_leaves_it_unchecked() {
    let cluster = Cluster::start();
    let silent = moving(&cluster, |call, _, value| {
        if call["method"] == "simulateTransaction" {
            value["accounts"] = Value::Null;
        }
    });
    let report = inspect(&cluster, &transfer(&cluster), &silent);
    assert_eq!(report["status"], "partial");
    assert_eq!(finding(&report, "solana.tx.control")["outcome"], "not_checked");

    let refusing = Proxy::with_answers(cluster.node.url(), |call| {
        (call["method"] == "simulateTransaction")
            .then(|| json!({"error": {"code": -32601, "message": "Method not found"}}))
    });
    let report = inspect(&cluster, &transfer(&cluster), &refusing);
    assert_eq!(finding(&report, "solana.tx.result")["outcome"], "not_checked");
    assert_eq!(result(&report)["instructions"][0]["fields"]["lamports"], SOL.to_string());
}

#[test]
fn a_receiver_that_cannot_be_read_is_not_taken_for_a_wallet() {
    let (cluster, mint, receiver) = (Cluster::start(), key(2), key(3));
    for address in [mint, receiver] {
        cluster.mint(address, TOKEN, MINT_SIZE, &[]);
    }
    let refusing = Proxy::with_answers(cluster.node.url(), move |call| {
        call["params"][0]
            .as_array()
            .is_some_and(|asked| asked.contains(&json!(receiver.to_string())))
            .then(|| json!({"error": {"code": -32602, "message": "no such luck"}}))
    });
    let report = inspect(&cluster, &signed(&cluster.message(&pay(receiver, mint, TOKEN, 1))), &refusing);
    assert_eq!(finding(&report, "solana.tx.warning")["outcome"], "not_checked");
}

#[test]
fn signatures_inside_instructions_are_not_sent() {
    let cluster = Cluster::start();
    let proxy = Proxy::start(cluster.node.url());
    let checker = Address::from_str_const("Ed25519SigVerify111111111111111111111111111");
    let message = cluster.message(&[Instruction::new_with_bytes(checker, &[1; 120], Vec::new())]);
    let output = cluster.inquest.run(&["inspect", &signed(&message), "--rpc", proxy.url()]);
    output.says("carry signatures");
    assert!(proxy.calls_of("simulateTransaction").is_empty());
}

#[test]
fn a_creators_own_transaction_is_held_to_the_scope() {
    let cluster = Cluster::start();
    let proxy = Proxy::start(cluster.node.url());
    let agent = Agent::new().set("permissions/networks", json!(["local-solana"])).step(
        "pay",
        "solana.simulate",
        json!({"transaction": transfer(&cluster)}),
    );
    let output = agent.run(&cluster.inquest, &user().to_string(), &["--rpc", proxy.url(), "--json"]);
    assert_eq!(refused_rules(&output.json()), ["pay: address_scope"]);
    assert!(proxy.calls_of("simulateTransaction").is_empty() && !proxy.saw(&other().to_string()));

    let agent = agent.set("permissions/addresses/declared", json!([other().to_string()]));
    assert_eq!(change(&agent.report(&user().to_string(), proxy.url()), other(), "native"), SOL.into());
}

#[test]
fn providers_that_differ_on_an_effect_disagree_and_one_that_kept_less_does_not() {
    let cluster = Cluster::start();
    let held = cluster.mint(key(2), TOKEN, MINT_SIZE, &[]);
    let more = token::mint_to(&TOKEN, &key(2), &held, &user(), &[], 5).unwrap();
    let (signature, _) = cluster.send(&cluster.message(&[create_associated(other(), key(2), TOKEN), more]));
    let disagree = |pointer: &'static str, value: Value| {
        let second = Proxy::with_hook(cluster.node.url(), move |request| {
            let mut body = request.forward().parsed();
            if request.asks("getTransaction") {
                *body["result"]["meta"].pointer_mut(pointer).unwrap() = value.clone();
            }
            Reply::json(200, &body)
        });
        let options = ["--rpc", cluster.node.url(), "--rpc", second.url(), "--cross-check", "--json"];
        let report = cluster.inquest.run(&[&["inspect", &signature], &options[..]].concat()).json();
        let is_disputed = !findings(&report, "inquest.disagreement").is_empty();
        assert!(is_disputed || report["findings"].to_string().contains("keep different details"), "{report:#}");
        is_disputed
    };
    for (pointer, value, is_effect) in [
        ("/fee", json!(1), true),
        ("/postTokenBalances/0/uiTokenAmount/amount", json!("77"), true),
        ("/preTokenBalances/0/owner", json!(key(9).to_string()), true),
        ("/innerInstructions/0/instructions/0/data", json!("2"), true),
        ("/postTokenBalances/0/uiTokenAmount/uiAmountString", json!("0.1"), false),
        ("/preTokenBalances/0/owner", Value::Null, false),
        ("/innerInstructions/0/instructions/0/stackHeight", Value::Null, false),
        ("/innerInstructions", Value::Null, false),
    ] {
        assert_eq!(disagree(pointer, value), is_effect, "{pointer}");
    }
}
