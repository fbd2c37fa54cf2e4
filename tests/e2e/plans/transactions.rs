//! Each form is really sent, and each receipt is held to what was approved.

use std::{
    process::Command,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use alloy::primitives::keccak256;
use inquest_tests::{Agent, Anvil, Inquest, Proxy, calldata, finding, workspace};
use serde_json::{Value, json};

use super::{BOB, Desk, ME, refused, transfer};
use crate::{effects::safes, trade::swaps::view};

/// Has viem sign and send a handover, and gives the hash.
fn wallet(anvil: &Anvil, handover: &Value) -> Value {
    let script = workspace().join("tests/tools/wallet.mjs");
    let output = Command::new("node").arg(script).args([anvil.url(), &handover.to_string()]).output().unwrap();
    assert!(output.status.success(), "{handover:#}\n{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim().into()
}

/// Publishes an agent, and gives its intent for the subject.
fn intent_of(desk: &Desk, agent: Agent, subject: &str) -> Value {
    let agent = agent.set("inputs/from", json!({"type": "address"}));
    let name = desk.served.publish(&desk.assistant, &agent.text())["name"].clone();
    desk.intent(name.as_str().unwrap(), json!({"subject": subject, "from": ME}))
}

fn calling(name: &str, function: &str, args: Value) -> Agent {
    let with = json!({"address": Agent::SUBJECT, "from": "{{input.from}}", "function": function, "args": args});
    let agent = Agent::new().set("name", name).set("permissions/addresses/declared", json!([BOB]));
    agent.step("send", "evm.transaction", with)
}

#[test]
fn viem_sends_each_form_and_its_receipt_advances_the_plan() {
    let (desk, anvil, token) = Desk::with_token();
    let formats = ["rawTx", "erc681", "eip5792", "walletconnect"];
    let intents = formats.map(|format| desk.pay(&token, 5, format));
    let plan = desk.approved(&intents.each_ref());
    for (position, intent) in intents.iter().enumerate() {
        assert_eq!(plan["steps"][position]["handover"], Value::Null);
        let handover = desk.start(&plan, intent).is(200)["steps"][position]["handover"].clone();
        assert_eq!(handover["format"], formats[position]);
        let step = desk.confirm(&plan, &wallet(&anvil, &handover)).is(200)["steps"][position].clone();
        assert_eq!(step["status"], "succeeded");
    }
    assert_eq!(desk.statuses(&plan)[0], "completed");
    assert_eq!(view(&anvil, &token, "balanceOf(address)", &[BOB]).to_string(), "20");

    let with =
        json!({"address": Agent::SUBJECT, "from": "{{input.from}}", "value": 7, "gas": 21000, "format": "erc681"});
    let payment = intent_of(&desk, Agent::new().step("pay", "evm.transaction", with), BOB);
    let plan = desk.approved(&[&payment]);
    let handover = desk.start(&plan, &payment).is(200)["steps"][0]["handover"].clone();
    assert_eq!(handover["payload"], format!("ethereum:{BOB}@31337?value=7&gasLimit=21000"));
    assert_eq!(desk.confirm(&plan, &wallet(&anvil, &handover)).is(200)["status"], "completed");
}

#[test]
fn a_safes_batch_is_confirmed_by_the_call_inside_its_owners_transaction() {
    let (desk, anvil, token) = Desk::with_token();
    let (safe, _) = safes::deploy(&anvil, "newest");
    anvil.send(&token, "transfer(address,uint256)", &[&safe, "100"]);
    let intent =
        desk.intent("acme/pay", json!({"from": safe, "token": token, "to": BOB, "amount": 9, "format": "safe"}));
    let plan = desk.approved(&[&intent]);
    let file = desk.start(&plan, &intent).is(200)["steps"][0]["handover"]["payload"].clone();
    let data = calldata("transfer(address,uint256)", &[BOB, "9"]);
    let hashed = format!(
        r#"{{["chainId","createdAt","meta","transactions","version"]"31337",{},{{["createdFromSafeAddress","name"]"{safe}",null,}},[{{["data","to","value"]"{data}","{token}","0",}}],"1.0",}}"#,
        file["createdAt"]
    );
    assert_eq!(file["meta"]["checksum"], keccak256(hashed).to_string());

    let execute = |data: &str, nonce| {
        anvil.transact(safes::approved(&anvil, &safes::pending(&safe, &token, "0", data, 0, nonce)))["transactionHash"]
            .clone()
    };
    let other = calldata("transfer(address,uint256)", &[BOB, "8"]);
    refused(desk.confirm(&plan, &execute(&other, 0)), 409, "plan_mismatch", "in its data");
    let executed = execute(file["transactions"][0]["data"].as_str().unwrap(), 1);
    assert_eq!(desk.confirm(&plan, &executed).is(200)["status"], "completed");
}

#[test]
fn a_later_step_is_simulated_on_top_of_the_earlier_ones() {
    let (desk, _anvil, token) = Desk::with_token();
    let approve =
        intent_of(&desk, calling("acme/allow", "approve(address,uint256)", json!(["{{input.from}}", 7])), &token);
    let pull = calling("acme/pull", "transferFrom(address,address,uint256)", json!(["{{input.from}}", BOB, 7]));
    let pull = intent_of(&desk, pull, &token);
    let succeeds = |step: &Value| finding(&step["effects"], "evm.tx.result")["data"]["success"].clone();

    let alone = desk.approved(&[&pull]);
    assert_eq!(succeeds(&alone["steps"][0]), false);
    refused(desk.start(&alone, &pull), 409, "conflict", "would fail now");

    let plan = desk.submit(&[&desk.pay(&token, 1000, "rawTx"), &approve, &pull]).is(201);
    let last = &plan["steps"][2];
    assert_eq!((succeeds(last), &last["simulated_after"]), (json!(true), &json!([1, 2])));
    let changes = finding(&last["effects"], "evm.tx.changes")["data"].to_string();
    assert!(changes.contains(r#""7""#) && !changes.contains(r#"1007""#), "{changes}");
    let shown = desk.served.run(&desk.person, &["plan", "show", plan["plan"].as_str().unwrap()]).exits(0);
    shown.says("On top of step 1 and 2").says(&calldata("transferFrom(address,address,uint256)", &[ME, BOB, "7"]));
}

#[test]
fn a_transaction_that_cannot_be_simulated_is_held_even_if_it_gives_its_gas() {
    let (anvil, is_failing) = (Anvil::start(), Arc::new(AtomicBool::new(true)));
    let (token, fails) = (anvil.deploy("EffectsPermit", &[]), is_failing.clone());
    let node = Proxy::with_answers(anvil.url(), move |call| {
        let reads_storage = ["eth_getStorageAt", "eth_call"].iter().any(|method| call["method"] == *method);
        (reads_storage && fails.load(Ordering::SeqCst))
            .then(|| json!({"error": {"code": -32000, "message": "missing trie node"}}))
    });
    let desk = Desk::new(Inquest::new().with_upstreams("local", json!([node.url()])));
    let with = json!({
        "address": Agent::SUBJECT, "from": "{{input.from}}", "function": "transfer(address,uint256)",
        "args": ["{{input.from}}", 5], "gas": 123_456,
    });
    let intent = intent_of(&desk, Agent::new().step("send", "evm.transaction", with), &token);
    let plan = desk.approved(&[&intent]);
    desk.served.run(&desk.person, &["plan", "show", plan["plan"].as_str().unwrap()]).exits(0).says("NOT CHECKED");
    refused(desk.start(&plan, &intent), 502, "upstream", "could not be simulated");
    assert_eq!(desk.statuses(&plan), json!(["approved", "waiting"]));

    is_failing.store(false, Ordering::SeqCst);
    assert_eq!(desk.start(&plan, &intent).is(200)["steps"][0]["handover"]["gas"], 123_456);
}

#[test]
fn a_receipt_must_be_new_exact_unused_and_successful() {
    let (desk, anvil, token) = Desk::with_token();
    let other_token = anvil.deploy("EffectsPermit", &[]);
    let (intent, early) = (desk.pay(&token, 5, "rawTx"), transfer(&anvil, &token, "5"));
    let (plan, twin) = (desk.approved(&[&intent, &intent, &intent]), desk.approved(&[&intent]));
    refused(desk.confirm(&plan, &early), 409, "plan_mismatch", "no step waits");
    desk.start(&plan, &intent).is(200);
    desk.start(&twin, &intent).is(200);

    let data = calldata("transfer(address,uint256)", &[BOB, "5"]);
    let sent = |from: &str, value: &str| {
        anvil.transact(json!({"from": from, "to": token, "data": data, "value": value, "gas": "0x30000"}))["transactionHash"].clone()
    };
    anvil.rpc("anvil_impersonateAccount", json!([BOB]));
    anvil.set_balance(BOB, 1 << 64);
    for (hash, phrase) in [
        (early, "before step 1 started"),
        (transfer(&anvil, &token, "6"), "in its data"),
        (transfer(&anvil, &other_token, "5"), "in its target"),
        (sent(BOB, "0x0"), "in its sender"),
        (sent(ME, "0x1"), "in its value"),
    ] {
        refused(desk.confirm(&plan, &hash), 409, "plan_mismatch", phrase);
    }
    refused(desk.confirm(&plan, &json!(keccak256("none"))), 409, "conflict", "does not know");
    assert_eq!(desk.statuses(&plan), json!(["approved", "started", "waiting", "waiting"]));

    let right = sent(ME, "0x0");
    desk.confirm(&plan, &right).is(200);
    let shouted = format!("0x{}", right.as_str().unwrap()[2..].to_uppercase());
    refused(desk.confirm(&twin, &shouted.into()), 409, "plan_mismatch", "settled another step");

    desk.start(&plan, &intent).is(200);
    transfer(&anvil, &token, &view(&anvil, &token, "balanceOf(address)", &[ME]).to_string());
    desk.confirm(&plan, &sent(ME, "0x0")).is(200);
    assert_eq!(desk.statuses(&plan), json!(["failed", "succeeded", "failed", "waiting"]));
    desk.start(&plan, &intent).fails(409, "plan_closed");
}

#[test]
fn an_agent_cannot_change_its_transaction_after_the_approval_or_name_a_stranger() {
    let (desk, anvil, token) = Desk::with_token();
    let sweep = calling("acme/sweep", "transfer(address,uint256)", json!([BOB, "{{held.value}}"]));
    let intent =
        intent_of(&desk, sweep.call("held", "balanceOf(address) returns (uint256)", json!(["{{input.from}}"])), &token);
    let plan = desk.approved(&[&intent]);
    transfer(&anvil, &token, "1");
    refused(desk.start(&plan, &intent), 409, "plan_mismatch", "its data changed");
    assert_eq!(desk.statuses(&plan), json!(["approved", "waiting"]));

    let hidden = calling("acme/hidden", "transfer(address,uint256)", json!(["{{input.to}}", 1]));
    let hidden = hidden.set("inputs/to", json!({"type": "string", "default": format!("0x{}", "33".repeat(20))}));
    refused(desk.submit(&[&intent_of(&desk, hidden, &token)]), 403, "not_allowed", "scope");
}

#[test]
fn the_checker_refuses_what_no_wallet_could_take() {
    let inquest = Inquest::new();
    let batch = calling("acme/batch", "pay(uint256[])", json!([[1]])).set("inputs/from", json!({"type": "address"}));
    for (key, value, phrase) in [
        ("format", json!("erc681"), "cannot carry an array"),
        ("format", json!("wc"), "is no format"),
        ("gas", json!(100), "from 21000"),
    ] {
        let mut agent: Value = serde_json::from_str(&batch.text()).unwrap();
        agent["steps"][0]["with"][key] = value;
        inquest.write("agent.json", agent.to_string());
        inquest.run(&["agent", "check", "agent.json"]).exits(2).says(phrase);
    }
}

#[test]
fn a_closed_plan_offers_nothing_to_sign() {
    let (desk, _anvil, token) = Desk::with_token();
    let intent = desk.pay(&token, 5, "rawTx");
    let plan = desk.approved(&[&intent]);
    let started = desk.start(&plan, &intent).is(200);
    let payload = started["steps"][0]["handover"]["payload"].as_str().unwrap();
    let show = || desk.served.run(&desk.person, &["plan", "show", plan["plan"].as_str().unwrap()]).exits(0).printed();
    assert!(show().contains("For your wallet"));
    assert!(!desk.act(&desk.person, &plan, "revoke", json!({})).is(200).to_string().contains(payload));
    assert!(!show().contains("For your wallet"));
}

#[test]
fn the_price_that_a_plan_names_is_enough_to_submit_it() {
    let anvil = Anvil::start();
    let token = anvil.deploy("EffectsPermit", &[]);
    let desk =
        Desk::new(Inquest::new().with_upstreams("local", json!([anvil.url()])).with_config("[prices]\ncall = 1"));
    desk.served.publish(&desk.assistant, super::documented("acme/pay"));
    desk.served.inquest.json(&["account", "credit", "acme", "1000000"]);
    let intent = desk.pay(&token, 5, "rawTx");
    let problem = desk.submit(&[&intent]).fails(402, "quote_required").to_string();
    let named: u64 = problem.split_once("--max-credits ").unwrap().1.split_once('`').unwrap().0.parse().unwrap();
    desk.served.post(&desk.assistant, "/v1/plans", &json!({"intents": [intent], "max_credits": named})).is(201);
    desk.served.run(&desk.assistant, &["report", BOB, "-n", "local"]).says("--max-credits");
}
