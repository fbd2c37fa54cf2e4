use alloy::{hex, primitives::keccak256};
use inquest_tests::{Anvil, Reply, WebServer, checksummed, finding, findings, sources, with_sources};
use serde_json::{Value, json};

use super::{BOB, POOL, pair, proposal};
use crate::effects::safes::{deploy, own_hash, pending};

fn serving(status: u16, body: Value) -> WebServer {
    sources(move |_| Reply::json(status, &body))
}

#[test]
fn a_safes_link_is_inspected_and_held_to_its_hash_without_its_signatures() {
    let anvil = Anvil::with_chain_id(8453);
    let (safe, _) = deploy(&anvil, "safe130");
    let hash = own_hash(&anvil, &pending(&safe, BOB, "7", "0x", 0, 0));
    let hash = hash.as_str().unwrap();
    let link = format!("https://app.safe.global/transactions/tx?safe=base:{safe}&id=multisig_{safe}_{hash}");
    let signature = format!("{}{}1b", hex::encode(keccak256("r")), hex::encode(keccak256("s")));
    let mut honest = proposal(&safe, 0);
    honest["safeTxHash"] = hash.into();
    honest["confirmations"] = json!([{"owner": BOB, "signature": format!("0x{signature}"), "signatureType": "EOA"}]);
    honest["signatures"] = format!("0x{signature}").into();
    let is_mismatched = |report: &Value| {
        findings(report, "evm.tx.warning").iter().any(|warning| warning["data"]["kind"] == "safe_hash_mismatch")
    };

    let server = serving(200, honest.clone());
    let inquest = with_sources(&server);
    let report = inquest.json(&["inspect", &link, "--rpc", anvil.url()]);
    assert_eq!(server.requests()[0].path, format!("/tx-service/base/api/v2/multisig-transactions/{hash}/"));
    assert_eq!(finding(&report, "evm.tx.safe")["data"]["safe_tx_hash"], hash);
    assert!(report["status"] == "complete" && !is_mismatched(&report), "{report:#}");
    let [inspection, lookup] = [&report, &report["names"][0]].map(|run| {
        let bundle = inquest.export(run);
        assert_eq!(inquest.json(&["verify", &bundle])["replayed"], true);
        inquest.read(&bundle)
    });
    assert!(lookup.contains("signatureType") && !lookup.contains(&signature) && !inspection.contains(&signature));

    // The service may lie about any field, and about the hash too.
    for (field, value) in [("to", POOL), ("value", "8"), ("nonce", "1"), ("data", "0x00"), ("baseGas", "1")] {
        let mut forged = honest.clone();
        forged[field] = value.into();
        forged["safeTxHash"] = if field == "to" { json!(keccak256("other")) } else { hash.into() };
        let server = serving(200, forged);
        let output =
            with_sources(&server).run(&["inspect", &link, "--rpc", anvil.url(), "--fail-on", "high", "--json"]);
        assert!(is_mismatched(&output.exits(3).json()), "{field}");
    }
}

#[test]
fn a_link_that_cannot_be_followed_says_why() {
    let server = serving(404, json!({"detail": "No MultisigTransaction matches the given query."}));
    let (inquest, hash) = (with_sources(&server), keccak256("none"));
    let link = |query: &str| format!("https://app.safe.global/transactions/tx?{query}");
    let good = link(&format!("safe=eth:{BOB}&id=multisig_{BOB}_{hash}"));
    for (arguments, cause) in [
        (vec!["inspect", &link(&format!("safe=eth:{BOB}"))], "not to one transaction"),
        (vec!["inspect", &link(&format!("safe=gno:{BOB}&id={hash}"))], "a network that Inquest does not read"),
        (vec!["inspect", &link(&format!("safe=eth:{BOB}&id=multisig_{POOL}_{hash}"))], "two Safes"),
        (vec!["inspect", &link(&format!("safe=eth:{BOB}&id=0x12"))], "cut off"),
        (vec!["inspect", &good, "--network", "base"], "two networks"),
        (vec!["report", "https://dexscreener.com/base"], "not to DexScreener's page"),
        (vec!["report", &format!("https://dexscreener.com/bsc/{POOL}")], "a network that Inquest does not read"),
    ] {
        let error = inquest.error(&arguments, 2);
        assert!(error.contains(cause), "{error}");
    }
    assert!(server.requests().is_empty());
    assert!(inquest.error(&["inspect", &good], 2).contains("No MultisigTransaction matches"));
}

#[test]
fn a_dexscreener_link_stands_for_its_pairs_token() {
    let anvil = Anvil::with_chain_id(8453);
    let (token, pool_id) = (checksummed(&anvil.deploy("Bytes32Token", &[])), keccak256("pool").to_string());
    let server = serving(200, json!({"pairs": [pair("base", POOL, &token), pair("base", &pool_id, &token)]}));
    let inquest = with_sources(&server);
    let balance = |id: &str| {
        let input = format!("address=https://dexscreener.com/base/{id}?maker={BOB}");
        inquest.run(&["run", "inquest/balance", "--input", &input, "--rpc", anvil.url()])
    };
    for id in [POOL, &pool_id] {
        balance(id).exits(0).says(&format!("DexScreener says that the link's pair trades {token}"));
    }
    balance(BOB).exits(0).says("so the link's own address was read").says(BOB);
    balance(&keccak256("other").to_string()).exits(2).says("DexScreener knows no pair");
    let report = inquest.json(&["report", &format!("dexscreener.com/base/{POOL}"), "--rpc", anvil.url()]);
    assert_eq!(finding(&report, "evm.token")["data"]["symbol"], "OLD");

    // Spelled in lower case, this is still an address, but not the pair's.
    let solana = "https://dexscreener.com/solana/5zpyutju9ee6jfymdgok7f6s5kczqtc9fomp3uekuya9";
    assert!(inquest.error(&["report", solana], 2).contains("knows no pair"));
}

#[test]
fn a_failure_of_dexscreener_is_not_told_as_its_answer() {
    let (anvil, server) = (Anvil::with_chain_id(8453), serving(403, json!({})));
    let input = format!("address=https://dexscreener.com/base/{BOB}");
    let ran = with_sources(&server).run(&["run", "inquest/balance", "--input", &input, "--rpc", anvil.url()]);
    ran.exits(0).says("The lookup at DexScreener failed, so the link's own address was read");
}
