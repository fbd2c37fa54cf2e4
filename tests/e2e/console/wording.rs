//! What pages say where a reader could take too much comfort, or miss a warning. It needs no browser.

use inquest_tests::{Agent, Anvil, Inquest, Served, Session, calldata, finding};
use serde_json::{Value, json};

use crate::fixtures::{STRANGER, TOKEN, WALLET, assert_holds};

fn run(served: &Served, agent: &str, inputs: Value) -> Value {
    served
        .post(&served.admin, "/v1/runs?wait=true", &json!({"agent": agent, "network": "demo", "inputs": inputs}))
        .is(200)
}

fn page_of(served: &Served, report: &Value) -> String {
    Session::signed_in(served, &served.admin).get(&format!("/runs/{}", report["run"].as_str().unwrap())).text()
}

/// The text between the tags, with single spaces.
fn words(page: &str) -> String {
    let pieces = page.split('<').filter_map(|piece| Some(piece.split_once('>')?.1));
    pieces.flat_map(str::split_whitespace).collect::<Vec<_>>().join(" ")
}

#[test]
fn what_was_not_checked_never_reads_as_none() {
    let served = Inquest::new().serve();
    let findings =
        json!([{"check": "supply.zero", "when": "{{supply.value}} == 0", "severity": "high", "title": "No supply"}]);
    let agent = Agent::new().call("supply", "totalSupply() returns (uint256)", json!([])).set("findings", findings);
    served.publish(&served.admin, &agent.text());
    // An address with no code answers no call.
    let [whole, partial] = [TOKEN, STRANGER].map(|subject| run(&served, "acme/probe", json!({"subject": subject})));
    assert_eq!([&whole["status"], &partial["status"]], ["complete", "partial"]);

    let page = words(&page_of(&served, &whole));
    assert_holds(&page, "0 Critical 0 High 0 Medium 0 Low 0 Not checked 1 Not found");
    assert!(!page.contains("Unknown"), "{page}");
    let page = words(&page_of(&served, &partial));
    assert_holds(&page, "? Critical ? High ? Medium ? Low 2 Not checked 0 Not found");
    assert_holds(&page, "Each of these may or may not be there. Unknown");
    assert_eq!(page.matches("Unknown").count(), 2, "{page}");

    let session = Session::signed_in(&served, &served.admin);
    let compare = |from: &Value, to: &Value| {
        let [from, to] = [from, to].map(|report| report["run"].as_str().unwrap());
        words(&session.get(&format!("/compare?from={from}&to={to}")).text())
    };
    let warning = "A change may lie in what it could not check.";
    assert!(!compare(&whole, &whole).contains(warning));
    assert_holds(compare(&partial, &partial), warning);
    let page = compare(&whole, &partial);
    for phrase in [warning, "Not checked Before Not found", "Now Not checked"] {
        assert_holds(&page, phrase);
    }
    assert!(!page.contains("Gone"), "{page}");
}

#[test]
fn a_findings_own_items_lead_its_citations() {
    let served = Inquest::new().serve();
    let report = run(&served, "inquest/address", json!({"address": TOKEN}));
    let (all, holders) = (report["findings"].as_array().unwrap(), finding(&report, "evm.holders"));
    let citing = |item: &Value| all.iter().filter(|it| it["evidence"].as_array().unwrap().contains(item)).count();
    assert!(citing(&holders["evidence"][0]) > 1, "the report's own order starts with a shared item");

    let (page, position) = (page_of(&served, &report), all.iter().position(|it| it == holders).unwrap());
    let first = page.split_once(&format!("?finding={position}\"")).unwrap().0.rsplit('/').next().unwrap();
    assert_eq!(citing(&first.into()), 1, "{first}");
}

#[test]
fn sharing_warns_only_of_a_signature_that_stayed() {
    let served = Inquest::new().serve();
    let word = format!("0x{}", "5a".repeat(32));
    let permit = "permit(address,address,uint256,uint256,uint8,bytes32,bytes32)";
    for (data, is_warned) in [
        (calldata("transfer(address,uint256)", &[STRANGER, "1"]), false),
        (calldata(permit, &[WALLET, Anvil::SENDER, "1", "1", "27", &word, &word]), true),
    ] {
        let transaction = json!({"from": WALLET, "to": TOKEN, "data": data});
        let page = page_of(&served, &run(&served, "inquest/transaction", json!({"transaction": transaction})));
        assert_holds(&page, "Create a link");
        assert_eq!(page.contains("which a reader could use"), is_warned);
    }
}
