//! Every recorded account that is not a mint, against its recorded truth.

use std::fs;

use inquest_tests::{Inquest, corpus, corpus_json, finding};
use serde_json::{Value, json};

fn recorded(kind: &str) -> Vec<Value> {
    let folder = format!("solana/accounts/{kind}");
    let names = fs::read_dir(corpus().join(&folder)).unwrap().map(|entry| entry.unwrap().file_name());
    names.map(|name| corpus_json(&format!("{folder}/{}", name.display()))).collect()
}

/// Reports on each account of a kind, from a snapshot of it and `beside`, and gives `check` the report and the truth.
fn for_each(kind: &str, at_least: usize, beside: &[Value], check: impl Fn(&Value, &Value)) {
    let (inquest, entries) = (Inquest::new(), recorded(kind));
    assert!(entries.len() >= at_least, "the corpus lost some of {kind}");
    for entry in entries {
        inquest.write("state.json", json!([beside, std::slice::from_ref(&entry)].concat()).to_string());
        check(
            &inquest.json(&["report", entry["pubkey"].as_str().unwrap(), "--snapshot", "state.json"]),
            &entry["truth"],
        );
    }
}

#[track_caller]
fn state<'r>(report: &'r Value, kind: &str) -> &'r Value {
    let data = &finding(report, "solana.account")["data"];
    assert_eq!(data["kind"], kind, "{report:#}");
    &data["state"]
}

fn column(rows: &Value, pointer: &str) -> Vec<Value> {
    rows.as_array().into_iter().flatten().map(|row| row.pointer(pointer).unwrap().clone()).collect()
}

#[test]
fn token_accounts_and_multisigs() {
    for_each("token-account", 20, &[], |report, truth| {
        let ours = state(report, "token_account");
        let expected = json!({
            "mint": truth["mint"], "owner": truth["owner"], "amount": truth["amount"], "delegate": truth["delegate"],
            "delegated_amount": truth["delegatedAmount"], "close_authority": truth["closeAuthority"],
            "is_frozen": truth["state"] == 2, "is_native": !truth["isNative"].is_null(),
            "extensions": column(&truth["extensions"], "/__kind"),
        });
        assert_eq!(*ours, expected);
    });
    for_each("token-multisig", 1, &[], |report, truth| {
        assert_eq!(*state(report, "token_multisig"), json!({"threshold": truth["m"], "signers": truth["signers"]}));
    });
}

#[test]
fn metadata_lookup_tables_and_the_rest() {
    for_each("metaplex-metadata", 29, &[], |report, truth| assert_eq!(state(report, "metadata"), truth));
    for_each("lookup-table", 33, &[], |report, truth| {
        let ours = state(report, "lookup_table");
        assert_eq!(
            json!({"authority": ours["authority"], "address_count": ours["addresses"].as_array().unwrap().len()}),
            *truth
        );
    });
    for_each("other", 1, &[], |report, _| assert_eq!(*state(report, "data"), json!({})));
}

#[test]
fn a_mint_finds_its_metadata_by_derivation() {
    let metadata = recorded("metaplex-metadata");
    let (inquest, mints) = (Inquest::new(), recorded("mint"));
    let pairs = mints
        .iter()
        .filter_map(|mint| Some((mint, metadata.iter().find(|entry| entry["truth"]["mint"] == mint["pubkey"])?)));
    let pairs: Vec<_> = pairs.collect();
    assert!(pairs.len() >= 10, "the corpus lost some metadata");
    for (mint, entry) in pairs {
        inquest.write("state.json", json!([mint, entry]).to_string());
        let report = inquest.json(&["report", mint["pubkey"].as_str().unwrap(), "--snapshot", "state.json"]);
        assert_eq!(finding(&report, "solana.mint")["data"]["name"], entry["truth"]["name"]);
        assert_eq!(finding(&report, "solana.metadata")["data"]["is_mutable"], entry["truth"]["is_mutable"]);
    }
}

#[test]
fn programs_and_their_data() {
    let headers = recorded("programdata-header");
    for_each("programdata-header", 6, &[], |report, truth| {
        let expected = json!({"last_deployed_slot": truth["slot"], "upgrade_authority": truth["upgrade_authority"]});
        assert_eq!(*state(report, "program_data"), expected);
    });
    for_each("program", 7, &headers, |report, truth| {
        let ours = &finding(report, "solana.program")["data"];
        assert_eq!(ours["program_data"], truth["programdata"]);
        let header = headers.iter().find(|header| header["pubkey"] == truth["programdata"]).unwrap_or(&Value::Null);
        assert_eq!(
            [&ours["upgrade_authority"], &ours["last_deployed_slot"]],
            [&header["truth"]["upgrade_authority"], &header["truth"]["slot"]]
        );
    });
}

#[test]
fn squads_multisigs() {
    for_each("squads-multisig", 4, &[], |report, truth| {
        let ours = state(report, "squads_multisig");
        let mask = |names: &Value| -> u8 {
            let bits = [("propose", 1), ("vote", 2), ("execute", 4)].into_iter();
            bits.filter(|(name, _)| names.as_array().unwrap().contains(&json!(name))).map(|(_, bit)| bit).sum()
        };
        let masks: Vec<_> = column(&ours["members"], "/permissions").iter().map(mask).collect();
        let members: Vec<_> = column(&ours["members"], "/address").into_iter().zip(masks.clone()).collect();
        let ours = json!({
            "threshold": ours["threshold"], "rent_collector": ours["rent_collector"], "vault0": ours["vault"],
            "members": members, "member_masks": masks,
        });
        for (name, expected) in truth.as_object().unwrap() {
            assert_eq!(ours.get(name), Some(expected), "{name}");
        }
    });
}
