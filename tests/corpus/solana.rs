//! Reports on recorded mints, served by a real node, against what an independent decoder read from them.

use std::fs;

use base64::{Engine, prelude::BASE64_STANDARD};
use inquest_tests::{Inquest, Surfpool, corpus, corpus_json, finding, findings};
use serde_json::{Map, Value, json};

/// How the reference decoder writes an extension's address that is not set.
const UNSET: &str = "11111111111111111111111111111111";

fn recorded_mints() -> Vec<Value> {
    let mut mints = Vec::new();
    for folder in ["solana/accounts/mint", "solana/accounts/mint-2022"] {
        let names = fs::read_dir(corpus().join(folder)).unwrap().map(|entry| entry.unwrap().file_name());
        mints.extend(names.map(|name| corpus_json(&format!("{folder}/{}", name.display()))));
    }
    mints.sort_by_key(|mint| mint["pubkey"].to_string());
    mints
}

fn has_truth(mint: &Value) -> bool {
    mint["truth"].as_object().is_some_and(|truth| !truth.is_empty())
}

fn snake_case(name: &str) -> String {
    name.chars()
        .flat_map(|letter| letter.is_uppercase().then_some('_').into_iter().chain(letter.to_lowercase()))
        .collect()
}

/// A recorded extension, or a field of one, in the report's spelling.
fn as_reported(recorded: &Value) -> Value {
    let Some(fields) = recorded.as_object() else {
        return if recorded == UNSET { Value::Null } else { recorded.clone() };
    };
    let mut reported = Map::new();
    for (name, field) in fields {
        match name.as_str() {
            "__kind" if field == "ConfidentialTransferFee" => {
                reported.insert("type".into(), "ConfidentialTransferFeeConfig".into())
            }
            "__kind" => reported.insert("type".into(), field.clone()),
            "elgamalPubkey" => {
                let key = BASE64_STANDARD.encode(bs58::decode(field.as_str().unwrap()).into_vec().unwrap());
                reported.insert("withdraw_withheld_authority_elgamal_pubkey".into(), key.into())
            }
            "additionalMetadata" => {
                let pairs = field.as_object().unwrap();
                reported.insert("additional_metadata_count".into(), pairs.len().into());
                reported.insert("additional_metadata".into(), pairs.iter().map(|pair| json!(pair)).collect())
            }
            _ => reported.insert(snake_case(name), as_reported(field)),
        };
    }
    reported.into()
}

fn has_unknown_extension(report: &Value) -> bool {
    findings(report, "solana.extension").iter().any(|finding| finding["outcome"] == "not_checked")
}

fn assert_matches_truth(report: &Value, address: &str, truth: &Value) {
    assert!(!has_unknown_extension(report), "{report:#}");
    let data = &finding(report, "solana.mint")["data"];
    for name in ["mintAuthority", "freezeAuthority", "supply", "decimals"] {
        assert_eq!(data.get(snake_case(name)), truth.get(name), "{name} of {address}");
    }
    let extensions: Vec<_> = truth["extensions"].as_array().into_iter().flatten().map(as_reported).collect();
    assert_eq!(data["extensions"], json!(extensions), "{address}");

    let field = |name| extensions.iter().find_map(|extension| extension.get(name)).unwrap_or(&Value::Null);
    assert_eq!((&data["name"], &data["symbol"]), (field("name"), field("symbol")), "{address}");
    let hook = extensions.iter().find(|extension| extension["type"] == "TransferHook").unwrap_or(&Value::Null);
    let charges = field("newer_transfer_fee")["transfer_fee_basis_points"].as_u64().is_some_and(|bps| bps > 0);
    let powers = [
        ("solana.power.mint", vec![&truth["mintAuthority"]], false),
        ("solana.power.seize", vec![field("delegate")], false),
        ("solana.power.restrict", vec![&truth["freezeAuthority"], &hook["authority"]], false),
        ("solana.power.fee", vec![field("transfer_fee_config_authority")], charges),
    ];
    for (check, mut holders, exists_without_holder) in powers {
        holders.retain(|holder| !holder.is_null());
        holders.dedup();
        let outcome = if holders.is_empty() && !exists_without_holder { "not_found" } else { "found" };
        let power = finding(report, check);
        assert_eq!((&power["outcome"], &power["data"]["holders"]), (&json!(outcome), &json!(holders)), "{address}");
    }
}

#[test]
fn every_recorded_mint_is_reported_as_the_reference_decoder_reads_it() {
    let (node, inquest, mints) = (Surfpool::start(), Inquest::new(), recorded_mints());
    for mint in &mints {
        let (address, account) = (mint["pubkey"].as_str().unwrap(), &mint["account"]);
        let data = BASE64_STANDARD.decode(account["data"][0].as_str().unwrap()).unwrap();
        node.set_account(address, account["lamports"].as_u64().unwrap(), account["owner"].as_str().unwrap(), &data);
    }
    for mint in &mints {
        let address = mint["pubkey"].as_str().unwrap();
        let report = inquest.json(&["report", address, "--rpc", node.url()]);
        if !has_truth(mint) {
            // The reference decoder rejects these, whose group extensions have an old layout.
            assert!(has_unknown_extension(&report), "{report:#}");
            assert_eq!(finding(&report, "solana.mint")["outcome"], "found", "{report:#}");
        } else {
            assert_matches_truth(&report, address, &mint["truth"]);
        }
    }
    assert!(mints.iter().filter(|mint| has_truth(mint)).count() >= 49, "the corpus lost some mints");
}
