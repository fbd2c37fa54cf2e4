//! `--prove` and `--cross-check`, on honest nodes and on nodes that lie.

use alloy::primitives::{B256, U256};
use base64::prelude::{BASE64_STANDARD, Engine};
use inquest_tests::{Agent, Anvil, Inquest, Proxy, Reply, Surfpool, dead_url, finding, findings, step, step_output};
use serde_json::{Value, json};

use crate::{
    fixtures::{STRANGER, TOKEN, WALLET, assert_holds, demo_genesis},
    forgery::Forger,
};

/// A slot of the token that the tests fill, and what they put there.
const SLOT: u8 = 1;
const TRUTH: &str = "00000000000000000000000000000000000000000000000000000000c0ffee11";
const LIE: &str = "00000000000000000000000000000000000000000000000000000000c0ffee12";
const MINT: &str = "So11111111111111111111111111111111111111112";
const DISAGREEMENT: &str = "inquest.disagreement";

/// The demo state, one block after genesis, where anvil's proofs begin to hold.
fn node_of(chain_id: u64) -> Anvil {
    let node = Anvil::with_genesis(&demo_genesis(chain_id));
    node.mine(1);
    node
}

fn node() -> Anvil {
    node_of(31337)
}

fn node_with_marked_slot() -> Anvil {
    let node = node();
    node.rpc("anvil_setStorageAt", json!([TOKEN, B256::with_last_byte(SLOT), format!("0x{TRUTH}")]));
    node.mine(1);
    node
}

/// Passes each result, with its method, through `alter`.
fn liar(node: &Anvil, alter: impl Fn(&str, &mut Value) + Send + Sync + 'static) -> Proxy {
    Proxy::with_hook(node.url(), move |request| {
        let (calls, mut body) = (request.calls(), request.forward().parsed());
        let members = if request.is_batch() { body.as_array_mut().unwrap() } else { std::slice::from_mut(&mut body) };
        for member in members {
            let call = calls.iter().find(|call| call["id"] == member["id"]).unwrap();
            member.get_mut("result").into_iter().for_each(|result| alter(call["method"].as_str().unwrap(), result));
        }
        Reply::json(200, &body)
    })
}

/// Gives one word for another in the results of these methods.
fn swapping(node: &Anvil, methods: &'static [&str], truth: &str, lie: &str) -> Proxy {
    let (truth, lie) = (truth.to_owned(), lie.to_owned());
    liar(node, move |method, result| {
        if methods.contains(&method) {
            *result = serde_json::from_str(&result.to_string().replace(&truth, &lie)).unwrap();
        }
    })
}

/// An agent's report, after its bundle has been replayed.
#[track_caller]
fn verified(agent: &Agent, subject: &str, options: &[&str]) -> Value {
    let inquest = Inquest::new();
    let report = agent.run(&inquest, subject, &[options, &["--json"]].concat()).exits(0).json();
    inquest.assert_replays(&report);
    report
}

fn account() -> Agent {
    Agent::new().step("account", "evm.account", json!({"address": Agent::SUBJECT}))
}

/// Reads slots, and concludes from the marked one.
fn slots(count: usize) -> Agent {
    let declared = json!([{"check": "slot.set", "severity": "low", "title": "It holds {{slot_1.value}}"}]);
    Agent::new().slots(count).set("findings", declared)
}

fn supply() -> Agent {
    let declared = json!([{"check": "supply.known", "severity": "info", "title": "{{supply.value}}"}]);
    Agent::new().call("supply", "totalSupply() returns (uint256)", json!([])).set("findings", declared)
}

#[track_caller]
fn assert_disputed(report: &Value, check: &str, phrase: &str) {
    let disagreement = finding(report, DISAGREEMENT);
    assert_eq!([&disagreement["outcome"], &disagreement["severity"]], ["found", "high"]);
    assert_holds(&disagreement["title"], phrase);
    assert_eq!([&finding(report, check)["outcome"], &report["status"]], ["not_checked", "partial"]);
}

fn conclusions(report: &Value) -> Vec<[&Value; 3]> {
    let findings = report["findings"].as_array().unwrap().iter();
    findings.map(|finding| [&finding["check"], &finding["outcome"], &finding["title"]]).collect()
}

#[test]
fn a_token_report_is_proven_with_the_same_findings_on_each_chain() {
    for chain_id in [31337, 8453, 4663] {
        let (node, inquest) = (node_of(chain_id), Inquest::new());
        let plain = inquest.json(&["report", TOKEN, "--rpc", node.url()]);
        let proven = inquest.json(&["report", TOKEN, "--rpc", node.url(), "--prove"]);
        assert_eq!(conclusions(&proven), conclusions(&plain));
        for check in ["evm.account", "evm.token", "evm.proxy", "evm.power.mint"] {
            assert_eq!([&finding(&plain, check)["trust"], &finding(&proven, check)["trust"]], ["observed", "proven"]);
        }
        assert_eq!(proven["trust"]["vouched_by"], "one_provider");
        inquest.assert_replays(&proven);
    }
}

#[test]
fn absent_accounts_and_empty_tries_are_proven_with_one_request_for_each_account() {
    let node = node();
    let proxy = Proxy::start(node.url());
    for subject in [STRANGER, WALLET, TOKEN] {
        proxy.clear();
        let report = verified(&account().slots(30), subject, &["--rpc", proxy.url(), "--prove"]);
        assert_eq!(report["trust"]["reads"], json!({"proven": 31}));
        assert_eq!(proxy.calls_of("eth_getProof").len(), 1);
    }
}

#[test]
fn an_altered_slot_is_caught_in_a_plain_reply_in_a_bulk_one_and_in_the_proof() {
    let node = node_with_marked_slot();
    for (count, methods) in [(2, &["eth_getStorageAt"]), (8, &["eth_call"])] {
        let proxy = swapping(&node, methods, TRUTH, LIE);
        assert_holds(&step_output(&slots(count).report(TOKEN, proxy.url()), "slot_1")["value"], LIE);
        let report = verified(&slots(count), TOKEN, &["--rpc", proxy.url(), "--prove"]);
        assert_disputed(&report, "slot.set", &format!("value 0x{LIE}, and the proof shows 0x{TRUTH}"));
        assert_eq!(step(&report, "slot_0")["status"], "done");
    }
    let proxy = swapping(&node, &["eth_getStorageAt", "eth_getProof"], "c0ffee11", "c0ffee12");
    let report = verified(&slots(2), TOKEN, &["--rpc", proxy.url(), "--prove"]);
    assert_disputed(&report, "slot.set", "does not lead to the block's state root");
}

#[test]
fn a_node_that_hides_a_tokens_owner_gets_no_conclusion_from_it() {
    let node = node();
    let proxy = swapping(&node, &["eth_call", "eth_getStorageAt"], WALLET.trim_start_matches("0x"), &"0".repeat(40));
    let report = Inquest::new().json(&["report", TOKEN, "--rpc", proxy.url(), "--prove"]);
    assert_disputed(&report, "evm.power.mint", "the proof shows");
    assert_eq!(finding(&report, "evm.control")["outcome"], "not_checked");
    assert_eq!(report["trust"]["disputed"], 1);
}

#[test]
fn an_altered_balance_nonce_or_code_is_caught() {
    let node = node();
    for (altered, what) in
        [("eth_getBalance", "balance"), ("eth_getTransactionCount", "nonce"), ("eth_getCode", "code")]
    {
        let proxy = liar(&node, move |method, result| {
            if method == altered {
                *result = "0x77".into();
            }
        });
        let report = verified(&account(), TOKEN, &["--rpc", proxy.url(), "--prove"]);
        assert_disputed(&report, "evm.account", &format!("the node gave the {what}"));
    }
}

#[test]
fn an_altered_header_is_caught_and_one_of_an_unknown_shape_proves_nothing() {
    let node = node();
    let report_with = |field: &'static str, value: String| {
        let proxy = liar(&node, move |method, result| {
            if method == "eth_getBlockByNumber" {
                result[field] = value.as_str().into();
                result["gasUsed"] = "0x1".into();
            }
        });
        verified(&account(), TOKEN, &["--rpc", proxy.url(), "--prove"])
    };
    let report = report_with("stateRoot", format!("0x{LIE}"));
    assert_disputed(&report, "evm.account", "does not hash to");
    assert_eq!(report["trust"]["vouched_by"], Value::Null);

    let report = report_with("rootOfALaterFork", format!("0x{LIE}"));
    assert_holds(&finding(&report, "inquest.proof")["reason"], "cannot be reproduced");
    assert_eq!(report["trust"]["reads"], json!({"observed": 1}));
}

#[test]
fn a_call_runs_locally_counts_once_and_never_rests_on_a_disputed_slot() {
    let node = node();
    let truth = node.rpc("eth_call", json!([{"to": TOKEN, "data": "0x18160ddd"}, "latest"]));
    let truth = truth.as_str().unwrap();
    let agent = supply().set("permissions/limits/calls", 1).set("permissions/addresses/returned_by_chain", false);
    let report = verified(&agent, TOKEN, &["--rpc", node.url(), "--prove"]);
    assert_eq!(step_output(&report, "supply")["value"], truth.parse::<U256>().unwrap().to_string());
    assert_eq!([&finding(&report, "supply.known")["trust"], &report["status"]], ["proven", "complete"]);

    let proxy = swapping(&node, &["eth_call"], truth.trim_start_matches("0x"), LIE);
    let report = verified(&agent, TOKEN, &["--rpc", proxy.url(), "--prove"]);
    assert_disputed(&report, "supply.known", "the proof shows");
}

#[test]
fn a_call_that_leaves_the_scope_goes_to_the_node_and_stays_observed() {
    let node = node();
    // Returns the wallet's balance.
    node.set_code(STRANGER, &format!("0x73{}3160005260206000f3", WALLET.trim_start_matches("0x")));
    for (follows, trust) in [(true, "proven"), (false, "observed")] {
        let proxy = Proxy::start(node.url());
        let agent = supply().set("permissions/limits/calls", 1).set("permissions/addresses/returned_by_chain", follows);
        let report = verified(&agent, STRANGER, &["--rpc", proxy.url(), "--prove"]);
        assert_eq!([&finding(&report, "supply.known")["trust"], &report["status"]], [trust, "complete"]);
        assert_eq!(proxy.saw(WALLET), follows);
    }
}

#[test]
fn a_call_to_native_code_goes_to_the_node_and_stays_observed() {
    let node = node_of(8453);
    node.set_code(STRANGER, "0xef");
    let proxy = Proxy::with_answers(node.url(), |call| {
        (call["params"][0]["data"] == "0x18160ddd").then(|| json!({"result": format!("0x{TRUTH}")}))
    });
    let agent = supply().set("permissions/networks", json!(["base"]));
    let report = verified(&agent, STRANGER, &["--rpc", proxy.url(), "--prove"]);
    assert_eq!(step_output(&report, "supply")["value"], 0xc0ff_ee11_u32.to_string());
    assert_eq!(finding(&report, "supply.known")["trust"], "observed");
    assert_eq!(report["trust"]["unprovable"], json!(["calls that the node had to run"]));
}

#[test]
fn a_refused_proof_leaves_the_read_observed_and_is_told() {
    let node = node();
    let refusal = "distance to target block exceeds maximum proof window";
    let proxy = Proxy::with_answers(node.url(), move |call| {
        (call["method"] == "eth_getProof").then(|| json!({"error": {"code": -32602, "message": refusal}}))
    });
    let report = verified(&account(), TOKEN, &["--rpc", proxy.url(), "--prove"]);
    let account = finding(&report, "evm.account");
    assert_eq!([&account["outcome"], &account["trust"]], ["found", "observed"]);
    assert_holds(&finding(&report, "inquest.proof")["reason"], refusal);
    assert!(findings(&report, DISAGREEMENT).is_empty());

    let report = verified(&supply(), TOKEN, &["--rpc", proxy.url(), "--rpc", node.url(), "--prove"]);
    assert_eq!(finding(&report, "supply.known")["trust"], "proven", "the next node gives the proofs");
}

#[test]
fn two_providers_that_say_the_same_agree() {
    let node = node();
    let (second, inquest) = (Proxy::start(node.url()), Inquest::new());
    let inquest = inquest.with_upstreams("local", json!([node.url(), second.url()]));
    let report = inquest.json(&["report", TOKEN, "--network", "local", "--cross-check"]);
    for check in ["evm.account", "evm.token", "evm.power.mint"] {
        assert_eq!(finding(&report, check)["trust"], "agreed");
    }
    assert_eq!(report["trust"]["vouched_by"], "two_providers");
    inquest.assert_replays(&report);
    for format in ["text", "markdown"] {
        let options = ["--network", "local", "--cross-check", "--prove", "--format", format];
        account().run(&inquest, TOKEN, &options).exits(0).says("Reads: 1 proven").says("Two providers vouch");
    }
}

#[test]
fn providers_that_differ_on_a_slot_or_on_the_block_are_a_finding() {
    let node = node_with_marked_slot();
    let proxy = swapping(&node, &["eth_call"], TRUTH, LIE);
    for [first, second] in [[node.url(), proxy.url()], [proxy.url(), node.url()]] {
        let report = verified(&slots(8), TOKEN, &["--rpc", first, "--rpc", second, "--cross-check"]);
        assert_disputed(&report, "slot.set", "different answers for slot 0x1");
    }
    let fork = self::node();
    fork.mine(1);
    let report = verified(&account(), TOKEN, &["--rpc", node.url(), "--rpc", fork.url(), "--cross-check"]);
    assert_disputed(&report, "evm.account", &format!("different headers for block {}", node.head()));
}

#[test]
fn logs_have_no_proof_but_a_second_provider_shows_one_that_is_withheld() {
    let node = node();
    // Emits a log.
    node.set_code(STRANGER, "0x60006000a0");
    node.transact(json!({"to": STRANGER}));
    let agent = Agent::new().step("logs", "evm.logs", json!({"address": Agent::SUBJECT, "from_block": node.head()}));
    let honest = Proxy::start(node.url());
    let report = verified(&agent, STRANGER, &["--rpc", honest.url(), "--rpc", node.url(), "--prove", "--cross-check"]);
    assert_eq!(report["trust"], json!({"vouched_by": "two_providers", "reads": {"agreed": 1}, "unprovable": ["logs"]}));

    let silent =
        Proxy::with_answers(node.url(), |call| (call["method"] == "eth_getLogs").then(|| json!({"result": []})));
    let report = verified(&agent, STRANGER, &["--rpc", silent.url(), "--rpc", node.url(), "--cross-check"]);
    assert_disputed(&report, "evm.logs", "different answers for a range of logs");
}

#[test]
fn solana_providers_disagree_only_at_the_same_slot() {
    let node = Surfpool::start();
    let provider = |slot: u64, lamports: u64| {
        let account = |lamports: u64, data: &[u8]| {
            let (owner, data) = ("11111111111111111111111111111111", BASE64_STANDARD.encode(data));
            json!({"lamports": lamports, "owner": owner, "executable": false, "data": [data, "base64"], "rentEpoch": 0})
        };
        let clock = [slot, 0, 3, 4, 1_800_000_000 + slot].map(u64::to_le_bytes);
        let value = [account(lamports, &[]), account(1, clock.as_flattened())];
        let answer = json!({"result": {"context": {"slot": slot}, "value": value}});
        Proxy::with_answers(node.url(), move |call| (call["method"] == "getMultipleAccounts").then(|| answer.clone()))
    };
    let report_beside = |second: Proxy| {
        let (first, agent) = (provider(7, 100), Agent::new().set("permissions/networks", json!(["local-solana"])));
        let agent = agent.step("account", "solana.account", json!({"address": Agent::SUBJECT}));
        verified(&agent, MINT, &["--rpc", first.url(), "--rpc", second.url(), "--cross-check"])
    };
    assert_eq!(finding(&report_beside(provider(8, 100)), "solana.account")["trust"], "agreed");
    assert_holds(&finding(&report_beside(provider(8, 99)), "inquest.cross_check")["reason"], "different slots");
    assert_disputed(&report_beside(provider(7, 99)), "solana.account", "different answers");
}

#[test]
fn a_provider_never_agrees_with_itself() {
    let node = node();
    let spent = Proxy::with_answers(node.url(), |call| {
        call["params"]
            .to_string()
            .contains("blockHash")
            .then(|| json!({"error": {"code": -1, "message": "out of credits"}}))
    });
    let dead = dead_url();
    for [first, second] in [[spent.url(), node.url()], [node.url(), &dead], [&dead, node.url()]] {
        let report = verified(&account(), TOKEN, &["--rpc", first, "--rpc", second, "--cross-check"]);
        let account = finding(&report, "evm.account");
        assert_eq!([&account["outcome"], &account["trust"]], ["found", "observed"]);
        assert_eq!(finding(&report, "inquest.cross_check")["outcome"], "not_checked");
    }
}

#[test]
fn the_user_vouches_for_a_block_given_by_hash() {
    let node = node();
    let block = node.rpc("eth_getBlockByNumber", json!(["latest", false]));
    node.transact(json!({"to": STRANGER, "value": "0x5"}));
    let report =
        verified(&account(), STRANGER, &["--rpc", node.url(), "--prove", "--block", block["hash"].as_str().unwrap()]);
    let account = finding(&report, "evm.account");
    assert_eq!(
        [&account["data"]["balance"], &account["trust"], &report["trust"]["vouched_by"]],
        ["0", "proven", "user"]
    );
    let unknown = format!("0x{LIE}");
    assert_holds(
        Inquest::new().error(&["report", TOKEN, "--rpc", node.url(), "--block", &unknown], 1),
        "does not have block",
    );
}

#[test]
fn an_option_that_cannot_apply_is_an_error() {
    let (inquest, dead) = (Inquest::new(), dead_url());
    for (arguments, phrase) in [
        (&[TOKEN, "-n", "demo", "--prove"][..], "--prove does not apply to a snapshot"),
        (&[TOKEN, "-n", "demo", "--cross-check"], "--cross-check does not apply to a snapshot"),
        (&[MINT, "-n", "solana", "--prove"], "--prove does not apply to Solana"),
        (&[TOKEN, "-n", "base", "--cross-check"], "needs a second provider"),
        (&[TOKEN, "-n", "base", "--rpc", &dead, "--rpc", &dead, "--cross-check"], "needs a second provider"),
    ] {
        assert_holds(inquest.error(&[&["report"], arguments].concat(), 2), phrase);
    }
}

#[test]
fn verify_checks_the_proofs_again() {
    let node = node_with_marked_slot();
    let forger = Forger::of(&slots(2), TOKEN, &["--rpc", node.url(), "--prove"]);
    forger.verify(|_| ()).exits(0);
    forger.assert_caught("the finding inquest.disagreement differs", |run| {
        let is_proof = |item: &&mut Value| item["body"].as_str().unwrap().contains("accountProof");
        let body = &mut run.items.iter_mut().find(is_proof).unwrap()["body"];
        *body = body.as_str().unwrap().replace("84c0ffee11", "84c0ffee12").into();
    });
    forger.assert_caught("no request for a proof", |run| run.record["reads"][1]["proof"] = Value::Null);
}
