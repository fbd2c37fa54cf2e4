//! What `inquest inspect` takes, where it runs it, and what never gets past the door.

use base64::prelude::{BASE64_STANDARD, Engine};
use inquest_tests::{Agent, Anvil, Inquest, Proxy, Surfpool, calldata, finding};
use serde_json::{Value, json};

pub(crate) const FRIEND: &str = "0x70997970C51812dc3A010C7d01b50e0d17dc79C8";

fn payment() -> Value {
    json!({"from": Anvil::SENDER, "to": FRIEND, "value": "0x5"})
}

/// A node that gives blocks, but no state.
pub(crate) fn without_state(anvil: &Anvil) -> Proxy {
    Proxy::with_answers(anvil.url(), |call| {
        matches!(call["method"].as_str(), Some("eth_call" | "eth_getStorageAt" | "eth_getCode"))
            .then(|| json!({"error": {"code": -32000, "message": "missing trie node"}}))
    })
}

/// Runs an inspection, and asserts that no output, request, bundle or verification holds any of `secrets`.
fn assert_dropped(input: &str, node: &str, secrets: &[String]) -> Value {
    let (inquest, proxy) = (Inquest::new(), Proxy::start(node));
    let report = inquest.json(&["inspect", input, "--rpc", proxy.url()]);
    let bundle = inquest.export(&report);
    let verified = inquest.run(&["verify", &bundle]).exits(0).printed();
    let text = inquest.run(&["inspect", input, "--rpc", proxy.url(), "--verbose"]).exits(0).printed();
    let error = inquest.run(&["inspect", &format!("{input}0000"), "--rpc", proxy.url(), "--json"]).exits(2).printed();
    let everything = [report.to_string(), inquest.read(&bundle), verified, text, error].concat();
    for secret in secrets {
        assert!(!everything.contains(secret) && !proxy.saw(secret), "{secret} got past the door");
    }
    assert!(proxy.calls().iter().all(|call| !call["method"].as_str().unwrap().contains("send")));
    report
}

#[test]
fn an_evm_signature_reaches_no_record_report_error_or_request() {
    let anvil = Anvil::start();
    let raw = anvil.rpc("eth_signTransaction", json!([payment()]));
    let raw = raw.as_str().unwrap();
    // The bytes end with `r` and `s`, each after a byte of length.
    let secrets = [raw[raw.len() - 60..].to_owned(), raw[raw.len() - 126..raw.len() - 68].to_owned()];
    let report = assert_dropped(raw, anvil.url(), &secrets);
    assert_eq!(report["inputs"]["transaction"]["from"], Anvil::SENDER.to_lowercase());
    assert_eq!(finding(&report, "evm.tx.result")["data"]["success"], true);
    assert_eq!(anvil.rpc("eth_getTransactionCount", json!([Anvil::SENDER, "pending"])), "0x0");
}

#[test]
fn a_solana_signature_reaches_no_record_report_error_or_request() {
    let (surfpool, payer, system) = (Surfpool::start(), [7; 32], [0; 32]);
    let base58 = |bytes: &[u8]| bs58::encode(bytes).into_string();
    surfpool.set_account(&base58(&payer), 5_000_000_000, &base58(&system), &[]);
    let signature: Vec<u8> = (100..164).collect();
    let transfer = [&[1, 2, 2, 0, 1, 12, 2, 0, 0, 0][..], &1_000_000_000_u64.to_le_bytes()].concat();
    let wire = [&[1][..], &signature, &[1, 0, 1, 3], &payer, &[8; 32], &system, &[9; 32], &transfer].concat();
    let input = BASE64_STANDARD.encode(wire);
    let report =
        assert_dropped(&input, surfpool.url(), &[input[4..80].to_owned(), base58(&signature), hex::encode(&signature)]);
    assert_eq!(finding(&report, "solana.tx.result")["data"]["success"], true);
    assert!(
        report["inspection"]["notices"][0]
            .as_str()
            .unwrap()
            .contains("signature checks were off and the blockhash was replaced")
    );

    let expect = |amount: &str| {
        let statements = format!("sender loses {amount}; others gain any SOL; fee at most 5000 lamports");
        Inquest::new().run(&["inspect", &input, "--rpc", surfpool.url(), "--expect", &statements])
    };
    expect("1 SOL").exits(0);
    expect("at most 0.5 SOL").exits(3).says("loses 1 SOL");
    expect("1 ETH").exits(2).says("EVM family");
}

#[test]
fn a_signature_inside_call_data_stays_off_the_wire_and_the_report_says_so() {
    let (anvil, inquest) = (Anvil::start(), Inquest::new());
    let proxy = Proxy::start(anvil.url());
    let (r, s) = (format!("0x{}", "a7".repeat(32)), format!("0x{}", "3c".repeat(32)));
    let token = anvil.deploy("UndividedToken", &[]);
    let request =
        json!({"from": Anvil::SENDER, "to": token, "data": calldata("permit(uint8,bytes32,bytes32)", &["27", &r, &s])});
    inquest
        .run(&["inspect", &request.to_string(), "--rpc", proxy.url()])
        .exits(0)
        .says("looks like a signature, which had to stay");
    assert!(!proxy.saw(&r) && !proxy.saw(&s));
}

#[test]
fn every_format_says_that_nothing_was_broadcast_also_when_the_run_is_partial() {
    let anvil = Anvil::start();
    anvil.mine(3);
    let (inquest, pruned) = (Inquest::new(), without_state(&anvil));
    inquest.write("payment.json", format!("\u{feff}{:#}", payment()).replace('\n', "\r\n"));
    for (node, status) in [(anvil.url(), "complete"), (pruned.url(), "partial")] {
        for format in ["text", "markdown", "json"] {
            let output = inquest.run(&["inspect", "payment.json", "--rpc", node, "--format", format]).exits(0);
            output.says(status).says("Nothing was broadcast.").says("pinned to block 3");
        }
    }
}

#[test]
fn the_network_comes_from_the_chain_id_the_link_or_a_search() {
    let (ethereum, base) = (Anvil::with_chain_id(1), Anvil::with_chain_id(8453));
    let inquest =
        Inquest::new().with_upstreams("ethereum", json!([ethereum.url()])).with_upstreams("base", json!([base.url()]));
    let network = |arguments: &[&str]| inquest.json(&[&["inspect"], arguments].concat())["network"]["id"].clone();
    let for_chain = |id: u64| json!({"from": Anvil::SENDER, "to": FRIEND, "chainId": id}).to_string();
    assert_eq!(network(&[&for_chain(1)]), "ethereum");
    assert_eq!(network(&[&for_chain(56), "--network", "ethereum"]), "ethereum");
    assert!(inquest.error(&["inspect", &for_chain(56)], 2).contains("chain id 56"));
    assert!(inquest.error(&["inspect", &payment().to_string()], 2).contains("--network"));

    let hash = base.transact(payment())["transactionHash"].as_str().unwrap().to_owned();
    let link = format!("https://basescan.org/tx/{hash}");
    assert_eq!([network(&[&hash]), network(&[&link])], ["base", "base"]);
    assert!(inquest.error(&["inspect", &link, "--network", "ethereum"], 2).contains("two networks"));
    assert!(inquest.error(&["inspect", &hash, "--network", "solana"], 2).contains("EVM family"));
    assert!(
        inquest
            .error(&["inspect", &format!("0x{}", "ab".repeat(32))], 2)
            .contains("no main network gave this transaction")
    );
    assert!(inquest.error(&["report", &hash], 2).contains("inquest inspect"));
}

#[test]
fn a_missing_sender_file_or_input_and_a_large_file_are_named() {
    let (anvil, inquest) = (Anvil::start(), Inquest::new());
    let anonymous = json!({"to": FRIEND, "value": 5}).to_string();
    inquest.write("large.json", " ".repeat(9 << 20));
    for (input, cause) in
        [(&*anonymous, "--from"), ("gone.json", "cannot read gone.json"), ("-", "empty"), ("large.json", "too large")]
    {
        assert!(inquest.error(&["inspect", input, "--rpc", anvil.url()], 2).contains(cause), "{cause}");
    }
    let report = inquest.json(&["inspect", &anonymous, "--from", Anvil::SENDER, "--rpc", anvil.url()]);
    assert_eq!(finding(&report, "evm.tx.result")["data"]["success"], true);
}

#[test]
fn a_creators_transaction_admits_nothing() {
    let anvil = Anvil::start();
    let proxy = Proxy::start(anvil.url());
    let written = json!({"from": Agent::SUBJECT, "to": FRIEND, "value": 5});
    let report =
        Agent::new().step("pay", "evm.simulate", json!({"transaction": written})).report(Anvil::SENDER, proxy.url());
    assert_eq!(report["refusals"][0]["rule"], "address_scope");
    assert!(!proxy.saw(FRIEND));
}
