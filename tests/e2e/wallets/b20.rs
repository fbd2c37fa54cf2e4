//! B20 tokens, on a node that runs a contract in place of their one byte of code.

use std::sync::Arc;

use inquest_tests::{Anvil, Inquest, POWER_CHECKS, Proxy, contract, finding, findings};
use serde_json::{Value, json};

use super::{ALICE, BOB, CAROL, OWNER, columns, mint, outcomes, report, ten_block_node, token};
use crate::fixtures::assert_holds;

const TOKEN: &str = "0xb200000000000000000000112233445566778899";
const REGISTRY: &str = "0x8453000000000000000000000000000000000002";
const POWERS: [&str; 3] = ["evm.power.mint", "evm.power.seize", "evm.power.restrict"];

/// Base, with a token as `prepare` leaves it. Only the proxy can run it.
fn base(prepare: impl FnOnce(&Anvil)) -> (Arc<Anvil>, Proxy) {
    let (anvil, code) = (Arc::new(Anvil::with_chain_id(8453)), contract("B20StandIn").runtime);
    [TOKEN, REGISTRY].iter().for_each(|address| anvil.set_code(address, &code));
    prepare(&anvil);
    [TOKEN, REGISTRY].iter().for_each(|address| anvil.set_code(address, "0xef"));
    let node = anvil.clone();
    let proxy = Proxy::with_answers(anvil.url(), move |call| {
        let [message, block] = [&call["params"][0], &call["params"][1]];
        let to = message["to"].as_str().filter(|to| [TOKEN, REGISTRY].contains(to))?;
        Some(match node.try_rpc("eth_call", json!([message, block, {to: {"code": code}}])) {
            Ok(result) => json!({"result": result}),
            Err(error) => json!({"error": error}),
        })
    });
    (anvil, proxy)
}

/// The admin's role has no name.
fn set_role(anvil: &Anvil, name: &str, account: &str, is_held: bool) {
    anvil.send(TOKEN, "setRole(string,address,bool)", &[&format!("\"{name}\""), account, &is_held.to_string()]);
}

fn standings(report: &Value) -> Value {
    let row = |check| {
        let found = finding(report, check);
        json!([found["outcome"], found["severity"], found["data"]["held_by"], found["data"]["holders"]])
    };
    json!(POWERS.map(row))
}

#[test]
fn its_powers_are_its_roles_and_policies() {
    let (_anvil, node) = base(|anvil| {
        for (role, account) in [("", OWNER), ("MINT_ROLE", ALICE), ("MINT_ROLE", BOB), ("SEIZE_ROLE", BOB)] {
            set_role(anvil, role, account, true);
        }
        set_role(anvil, "MINT_ROLE", BOB, false);
        for address in [TOKEN, REGISTRY] {
            anvil.send(address, "setPolicy(string,uint64,address)", &["TRANSFER_SENDER_POLICY", "7", CAROL]);
        }
        anvil.send(TOKEN, "pause(uint8)", &["0"]);
    });
    let report = report("evm.powers", TOKEN, node.url());
    assert_eq!(
        standings(&report),
        json!([
            ["found", "high", "listed", [ALICE, OWNER]],
            ["found", "high", "listed", [BOB, OWNER]],
            ["found", "critical", "listed", [CAROL, OWNER]],
        ])
    );
    let restrict = finding(&report, "evm.power.restrict");
    assert_eq!(restrict["data"]["policies"]["TRANSFER_SENDER_POLICY"], json!({"id": "7", "admin": CAROL}));
    assert_eq!(restrict["data"].get("demonstration"), Some(&Value::Null));
    assert_holds(&restrict["details"], "the node was asked");
    assert_eq!(report["status"], "complete");
}

#[test]
fn a_full_report_names_its_minter_and_clears_it_of_no_power() {
    let (_anvil, node) = base(|anvil| {
        set_role(anvil, "MINT_ROLE", ALICE, true);
        mint(anvil, TOKEN, BOB, "25");
    });
    let report = Inquest::new().json(&["report", TOKEN, "--rpc", node.url()]);
    assert_eq!(finding(&report, "evm.power.mint")["data"]["holders"], json!([ALICE]));
    assert_holds(&finding(&report, "evm.control")["details"], &format!("mint power: the key {ALICE}"));
    let token = &finding(&report, "evm.token")["data"];
    assert_eq!([&token["symbol"], &token["total_supply"]], ["NATIVE", "25"]);
    for check in POWER_CHECKS {
        assert!(!outcomes(&report, check).contains(&"not_found"), "{check}: {report:#}");
    }
}

#[test]
fn nobody_holds_a_power_only_if_the_whole_history_and_every_getter_say_so() {
    let (anvil, node) = base(|anvil| {
        set_role(anvil, "", OWNER, true);
        set_role(anvil, "", OWNER, false);
        anvil.mine(40);
    });
    let unheld = json!(["found", "low", "nobody", []]);
    assert_eq!(standings(&report("evm.powers", TOKEN, node.url())), json!([unheld, unheld, unheld]));

    let unlisted = json!(["found", "high", "unlisted", []]);
    for url in [ten_block_node(node.url()).url(), anvil.url()] {
        let report = report("evm.powers", TOKEN, url);
        assert_eq!(standings(&report), json!([unlisted, unlisted, unlisted]));
        assert_eq!(finding(&report, "evm.b20")["outcome"], "not_checked");
    }
    let paused = |url| finding(&report("evm.powers", TOKEN, url), "evm.power.restrict")["data"]["paused"].clone();
    assert_eq!([paused(node.url()), paused(anvil.url())], [json!([]), Value::Null]);
}

#[test]
fn its_balances_come_from_the_node_or_are_not_checked_beside_the_others() {
    let (anvil, node) = base(|anvil| {
        mint(anvil, &token(anvil, "Coin", "COIN", 18), ALICE, "5");
        mint(anvil, TOKEN, ALICE, "75");
        mint(anvil, TOKEN, BOB, "25");
    });
    let held = |report: &Value| columns(&finding(report, "evm.holdings")["data"]["holdings"], &["symbol", "balance"]);
    assert_eq!(held(&report("evm.holdings", ALICE, node.url())), json!([["NATIVE", "75"], ["COIN", "5"]]));
    let holders = report("evm.holders", TOKEN, node.url());
    let found = finding(&holders, "evm.holders");
    assert_eq!(columns(&found["data"]["holders"], &["address", "share_bps"]), json!([[ALICE, 7500], [BOB, 2500]]));
    assert_holds(&found["details"], "The node was asked");

    let refusing = Proxy::with_answers(anvil.url(), |call| {
        (call["params"][0]["to"] == TOKEN).then(|| json!({"error": {"code": -32000, "message": "not on this plan"}}))
    });
    let partial = report("evm.holdings", ALICE, refusing.url());
    assert_eq!(held(&partial), json!([["COIN", "5"]]));
    assert_holds(&findings(&partial, "evm.holdings")[1]["reason"], "not on this plan");
    assert_eq!(outcomes(&report("evm.holders", TOKEN, refusing.url()), "evm.holders"), ["not_checked"]);
}
