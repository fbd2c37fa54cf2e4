//! The `report` command: its formats, its sources and its exit codes.

use inquest_tests::{Agent, Anvil, Inquest, POWER_CHECKS, Proxy, checksummed, finding, findings};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::fixtures::{STRANGER, TOKEN, WALLET, assert_holds, demo_genesis, demo_node};

const MILLION_TOKENS: &str = "1000000000000000000000000";

#[test]
fn the_readmes_first_command_prints_a_report() {
    let command = include_str!("../../README.md").lines().find_map(|line| line.strip_prefix("cargo run --release -- "));
    let arguments: Vec<_> = command.unwrap().split_whitespace().collect();
    let output = Inquest::new().run(&arguments).exits(0).says("\"Demo Token\"").says("1,000,000").says("snapshot");
    assert!(output.stdout.starts_with(&format!("{} on the demo network\n", checksummed(TOKEN))), "{output}");
    assert!(!output.stdout.contains('\x1b'), "colours are for terminals: {output}");
    assert!(!output.stdout.to_lowercase().contains("safe"), "{output}");
}

#[test]
fn markdown_holds_the_same_facts() {
    let output = Inquest::new().run(&["report", TOKEN, "--network", "demo", "--format", "markdown"]).exits(0);
    assert!(output.says("Demo Token").says("1,000,000").says("snapshot").stdout.starts_with("# 0x"));
}

#[test]
fn every_finding_cites_replies_that_are_kept_byte_for_byte() {
    let anvil = demo_node();
    // Spaces that serialising the reply again would lose.
    let proxy = Proxy::with_hook(anvil.url(), |request| {
        let mut reply = request.forward();
        reply.body = reply.body.replace("\"result\":", "\"result\" :  ");
        reply
    });
    let inquest = Inquest::new();
    let report = inquest.json(&["report", TOKEN, "--rpc", proxy.url()]);
    assert_eq!(json!([report["agent"]["name"], report["refusals"]]), json!(["inquest/address", []]));
    assert_eq!(report["inputs"], json!({"address": checksummed(TOKEN)}));
    let token = &finding(&report, "evm.token")["data"];
    assert_eq!(
        json!([token["name"], token["symbol"], token["decimals"], token["total_supply"]]),
        json!(["Demo Token", "DEMO", 18, MILLION_TOKENS])
    );

    for check in ["evm.account", "evm.token"] {
        let found = finding(&report, check);
        assert_eq!([&found["outcome"], &found["origin"], &found["trust"]], ["found", "tool", "observed"]);
        assert_ne!(found["evidence"], json!([]));
        for id in found["evidence"].as_array().unwrap() {
            let entry = report["evidence"].as_array().unwrap().iter().find(|entry| entry["id"] == *id).unwrap();
            let show = ["evidence", "show", report["run"].as_str().unwrap(), id.as_str().unwrap()];
            let body = inquest.run(&[show.as_slice(), &["--raw"]].concat()).exits(0).stdout;
            assert_eq!(entry["sha256"], hex::encode(Sha256::digest(&body)));
            assert_holds(&body, "\"result\" :  ");

            let request: Value =
                serde_json::from_str(inquest.json(&show)["item"]["request"].as_str().unwrap()).unwrap();
            assert!(proxy.calls().contains(&request), "{request} was never sent");
            let answer = anvil.rpc(request["method"].as_str().unwrap(), request["params"].clone());
            assert_eq!(serde_json::from_str::<Value>(&body).unwrap()["result"], answer);
        }
    }
}

/// What depends neither on a network's catalogue, nor on its history, nor on its block's hash.
fn facts_of_state(report: &Value) -> Vec<Value> {
    let checks = ["evm.account", "evm.token", "evm.proxy"].into_iter().chain(POWER_CHECKS);
    let facts = checks.flat_map(|check| findings(report, check));
    facts.map(|finding| json!([finding["outcome"], finding["severity"], finding["title"]])).collect()
}

#[test]
fn a_snapshot_gives_what_a_node_gives_and_is_named_as_one() {
    let (anvil, inquest) = (demo_node(), Inquest::new());
    inquest.write("genesis.json", demo_genesis(8453).to_string());
    inquest.write("alloc.json", demo_genesis(1)["alloc"].to_string());
    for address in [TOKEN, WALLET, STRANGER] {
        let live = inquest.json(&["report", address, "--rpc", anvil.url()]);
        assert_eq!(live["network"]["snapshot"], Value::Null);
        for (option, name, network) in [
            ("--network", "demo", "demo"),
            ("--snapshot", "genesis.json", "base"),
            ("--snapshot", "alloc.json", "local"),
        ] {
            let report = inquest.json(&["report", address, option, name]);
            assert_eq!(facts_of_state(&report), facts_of_state(&live));
            assert_eq!([&report["network"]["snapshot"], &report["network"]["id"]], [name, network]);
        }
    }
    assert_holds(
        inquest.error(&["report", TOKEN, "--snapshot", "genesis.json", "--network", "ethereum"], 1),
        "another chain",
    );
    inquest.write("other.json", r#"{"name": "a package"}"#);
    assert_holds(inquest.error(&["report", TOKEN, "--snapshot", "other.json"], 2), "not a usable snapshot");
}

#[test]
fn an_older_block_can_be_read() {
    let (anvil, inquest) = (Anvil::start(), Inquest::new());
    let receipts = ["0x5", "0x7"].map(|wei| anvil.transact(json!({"to": STRANGER, "value": wei})));
    let command = |block| ["report", STRANGER, "--rpc", anvil.url(), "--block", block];
    for (block, balance, receipt) in
        [("1", "5", &receipts[0]), ("0x2", "12", &receipts[1]), ("latest", "12", &receipts[1])]
    {
        let report = inquest.json(&command(block));
        assert_eq!(finding(&report, "evm.account")["data"]["balance"], balance);
        assert_eq!(report["network"]["block"]["hash"], receipt["blockHash"]);
        inquest.assert_replays(&report);
    }
    assert_holds(inquest.error(&command("3"), 1), "does not have block 3");
    assert_holds(inquest.error(&command("yesterday"), 2), "--block");
}

#[test]
fn a_run_reads_one_block_while_the_chain_moves_on() {
    let anvil = Anvil::start();
    let url = anvil.url().to_owned();
    anvil.transact(json!({"to": STRANGER, "value": "0x5"}));
    let proxy = Proxy::with_hook(&url, move |request| {
        let reply = request.forward();
        if request.asks("eth_getBlockByNumber") {
            anvil.transact(json!({"to": STRANGER, "value": "0x7"}));
        }
        reply
    });
    let balance = || {
        finding(&Inquest::new().json(&["report", STRANGER, "--rpc", proxy.url()]), "evm.account")["data"]["balance"]
            .clone()
    };
    assert_eq!([balance(), balance()], ["5", "12"]);
}

#[test]
fn the_balance_agent_makes_one_call() {
    let report =
        Inquest::new().json(&["run", "inquest/balance", "--input", &format!("address={WALLET}"), "--network", "demo"]);
    assert_eq!(finding(&report, "evm.account")["data"]["balance"], "12500000000000000000");
    assert_eq!(json!([report["usage"]["calls"], report["usage"]["rounds"]]), json!([1, 1]));
}

#[test]
fn exit_codes_tell_a_finding_from_a_pass_and_from_no_verdict() {
    let declared =
        json!([{"check": "supply.set", "when": "{{slot_2.is_set}}", "severity": "medium", "title": "It has a supply"}]);
    let complete = Agent::new().slots(3).set("findings", declared);
    let partial = complete.clone().call("absent", "absent() returns (bool)", json!([]));
    let inquest = Inquest::new();
    let cases: [(&Agent, &[&str], i32); 8] = [
        (&complete, &[], 0),
        (&complete, &["--fail-on", "high"], 0),
        (&complete, &["--fail-on", "medium"], 3),
        (&complete, &["--fail-on", "low"], 3),
        (&partial, &[], 0),
        (&partial, &["--fail-on", "high"], 4),
        (&partial, &["--fail-on", "high", "--allow-partial"], 0),
        (&partial, &["--fail-on", "medium"], 3),
    ];
    for (agent, options, code) in cases {
        let report =
            agent.run(&inquest, TOKEN, &[options, &["--network", "demo", "--json"]].concat()).exits(code).json();
        assert_eq!(finding(&report, "supply.set")["outcome"], "found");
    }
}

#[test]
fn what_matters_comes_first_and_what_was_not_checked_next() {
    let declared = |check, severity, title| json!({"check": check, "when": true, "severity": severity, "title": title});
    let agent = Agent::new()
        .call("absent", "absent() returns (bool)", json!([]))
        .slots(1)
        .set("findings", [declared("a.minor", "low", "A minor thing"), declared("a.grave", "high", "A grave thing")]);
    let text = agent.run(&Inquest::new(), TOKEN, &["--network", "demo"]).exits(0).says("partial").stdout;
    let positions = ["A grave thing", "A minor thing", "absent()", "slot_0"].map(|phrase| text.find(phrase).unwrap());
    assert!(positions.is_sorted(), "{text}");
}
