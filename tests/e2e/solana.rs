//! Reports on Solana accounts, from the demo network and from a real node.

mod control;
mod gaps;
mod holders;
mod markets;

use base64::{Engine, prelude::BASE64_STANDARD};
use ed25519_dalek::{Signer, SigningKey};
use inquest_tests::{Inquest, Proxy, Surfpool, finding, findings};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use solana_address::Address;
use solana_instruction::{AccountMeta, Instruction};
use solana_message::Message;
use spl_token_2022_interface::instruction::transfer_checked;

const SOL: u64 = 1_000_000_000;
const SIGNER_SEED: [u8; 32] = [1; 32];
const WALLET: &str = "DemoUser11111111111111111111111111111111113";
const ISSUER: &str = "DemoAdmin1111111111111111111111111111111111";
const FIXED_MINT: &str = "DemoFixed1111111111111111111111111111111111";
const MINT: &str = "DemoMint11111111111111111111111111111111111";
const GOVERNED_MINT: &str = "DemoGoverned1111111111111111111111111111111";
const TOKEN_ACCOUNT: &str = "DemoTokenAccount111111111111111111111111111";
/// Not in the demo state.
const SPARE: &str = "DemoSpare1111111111111111111111111111111111";

const SYSTEM_PROGRAM: &str = "11111111111111111111111111111111";
const TOKEN_PROGRAM: &str = "TokenkegQfeZyiNwAJbNbGKPFXCWuBvf9Ss623VQ5DA";
const TOKEN_2022_PROGRAM: &str = "TokenzQdBNbLqP5VEhdkAS6EPFLC1PHnBqCXEpPxuEb";
const POWERS: [&str; 4] = ["solana.power.mint", "solana.power.seize", "solana.power.restrict", "solana.power.fee"];

fn demo_report(address: &str) -> Value {
    Inquest::new().json(&["report", address, "--network", "demo-solana"])
}

fn node_report(url: &str, address: &str) -> Value {
    Inquest::new().json(&["report", address, "--rpc", url])
}

fn demo_accounts() -> Vec<Value> {
    serde_json::from_str(include_str!("../../platform/snapshot/data/demo-solana.json")).unwrap()
}

fn data_of(entry: &Value) -> Vec<u8> {
    BASE64_STANDARD.decode(entry["account"]["data"][0].as_str().unwrap()).unwrap()
}

fn demo_data(address: &str) -> Vec<u8> {
    data_of(demo_accounts().iter().find(|entry| entry["pubkey"] == address).unwrap())
}

fn demo_node() -> Surfpool {
    let node = Surfpool::start();
    for entry in demo_accounts() {
        let (address, account) = (entry["pubkey"].as_str().unwrap(), &entry["account"]);
        let (lamports, owner) = (account["lamports"].as_u64().unwrap(), account["owner"].as_str().unwrap());
        node.set_account(address, lamports, owner, &data_of(&entry));
    }
    node
}

/// The node's own decoding of an account.
fn parsed(node: &Surfpool, address: &str) -> Value {
    node.rpc("getAccountInfo", json!([address, {"encoding": "jsonParsed"}]))["value"]["data"]["parsed"]["info"].take()
}

/// Reports on one account, given as a snapshot file.
fn snapshot_report(address: &str, owner: &str, lamports: u64, data: &[u8]) -> Value {
    let data = json!([BASE64_STANDARD.encode(data), "base64"]);
    let account =
        json!({"lamports": lamports, "data": data, "owner": owner, "executable": false, "rentEpoch": u64::MAX});
    let inquest = Inquest::new();
    inquest.write("account.json", json!({"pubkey": address, "account": account}).to_string());
    inquest.json(&["report", address, "--snapshot", "account.json"])
}

fn address(text: &str) -> Address {
    text.parse().unwrap()
}

fn bytes(text: &str) -> [u8; 32] {
    address(text).to_bytes()
}

fn derive(program: &str, seeds: &[&[u8]]) -> String {
    Address::find_program_address(seeds, &address(program)).0.to_string()
}

/// The first bytes of an Anchor program's account.
fn tag(name: &str) -> Vec<u8> {
    Sha256::digest(format!("account:{name}"))[..8].to_vec()
}

fn padded(fields: &[&[u8]], length: usize) -> Vec<u8> {
    let mut data = fields.concat();
    data.resize(length, 0);
    data
}

fn token_account(mint: &str, owner: &str, amount: u64) -> Vec<u8> {
    padded(&[&bytes(mint), &bytes(owner), &amount.to_le_bytes(), &[0; 36], &[1]], 165)
}

fn signer() -> Address {
    SigningKey::from_bytes(&SIGNER_SEED).verifying_key().to_bytes().into()
}

/// Really sends an instruction that only [`signer`] has to sign.
fn send(node: &Surfpool, instruction: Instruction) {
    node.set_account(&signer().to_string(), SOL, SYSTEM_PROGRAM, &[]);
    let blockhash = node.rpc("getLatestBlockhash", json!([]))["value"]["blockhash"].as_str().unwrap().parse().unwrap();
    let message = Message::new_with_blockhash(&[instruction], Some(&signer()), &blockhash).serialize();
    let signed = [&[1][..], &SigningKey::from_bytes(&SIGNER_SEED).sign(&message).to_bytes(), &message].concat();
    node.rpc("sendTransaction", json!([BASE64_STANDARD.encode(signed), {"encoding": "base64"}]));
}

/// Puts a transaction that names these accounts into their history.
fn mention(node: &Surfpool, accounts: &[&str]) {
    let mut nothing = solana_system_interface::instruction::transfer(&signer(), &signer(), 0);
    nothing.accounts.extend(accounts.iter().map(|account| AccountMeta::new(address(account), false)));
    send(node, nothing);
}

fn extension(number: u16, fields: &[&[u8]]) -> Vec<u8> {
    let value = fields.concat();
    [&number.to_le_bytes()[..], &u16::try_from(value.len()).unwrap().to_le_bytes(), &value].concat()
}

/// Drops the differences between the node's spelling and ours: the case of names, and quotes around numbers.
fn spelt_plainly(value: &Value) -> Value {
    match value {
        Value::Object(fields) => {
            fields.iter().map(|(name, field)| (name.replace('_', "").to_lowercase(), spelt_plainly(field))).collect()
        }
        Value::Number(number) => number.to_string().into(),
        other => other.clone(),
    }
}

#[track_caller]
fn assert_mint_agrees_with_node(node: &Surfpool, address: &str) {
    let ours = spelt_plainly(&finding(&node_report(node.url(), address), "solana.mint")["data"]);
    let theirs = spelt_plainly(&parsed(node, address));
    for field in ["decimals", "supply", "mintauthority", "freezeauthority"] {
        assert_eq!(ours.get(field), theirs.get(field), "{field}");
    }
    let (ours, theirs) = (ours["extensions"].as_array().unwrap(), theirs["extensions"].as_array());
    assert_eq!(ours.len(), theirs.map_or(0, Vec::len));
    for (ours, theirs) in ours.iter().map(spelt_plainly).zip(theirs.into_iter().flatten().map(spelt_plainly)) {
        let kind = |name: &Value| name.as_str().unwrap().trim_end_matches("Config").to_lowercase();
        assert_eq!(kind(&ours["type"]), kind(&theirs["extension"]));
        for (name, value) in theirs["state"].as_object().into_iter().flatten() {
            let name = if name == "accountstate" { "state" } else { name };
            assert_eq!(ours.get(name), Some(value), "{name} of {ours}");
        }
    }
}

#[test]
fn the_demo_accounts_are_told_apart() {
    let token_account = format!("A token account holding 250,000,000,000 base units of mint {FIXED_MINT}");
    let cases = [
        (WALLET, "wallet", "A wallet holding 1.5 SOL"),
        (ISSUER, "wallet", "A wallet holding 20 SOL"),
        (FIXED_MINT, "mint", "A token mint"),
        (TOKEN_ACCOUNT, "token_account", &token_account),
    ];
    for (address, kind, title) in cases {
        let report = demo_report(address);
        let account = finding(&report, "solana.account");
        assert_eq!((&account["data"]["kind"], &account["title"]), (&json!(kind), &json!(title)));
        // A snapshot cannot simulate a mint's transfer, and a token account leaves its mint to another report.
        assert_eq!(report["status"], if kind == "wallet" { "complete" } else { "partial" });
    }
    let report = demo_report(SPARE);
    let missing = finding(&report, "solana.account");
    assert_eq!((&missing["outcome"], &missing["data"]["exists"]), (&json!("not_found"), &json!(false)));
}

#[test]
fn the_issuer_holds_every_power_over_one_demo_mint_and_nobody_over_the_other() {
    let (issued, fixed) = (demo_report(MINT), demo_report(FIXED_MINT));
    assert_eq!(
        finding(&issued, "solana.mint")["title"],
        r#"A token named "Demo Dollar" ("DEMO"), with a supply of 1,000,000"#
    );
    assert_eq!(
        finding(&fixed, "solana.mint")["title"],
        r#"A token named "Demo Fixed" ("FIX"), with a supply of 21,000,000"#
    );
    for check in POWERS {
        let held = finding(&issued, check);
        assert_eq!((&held["outcome"], &held["data"]["holders"]), (&json!("found"), &json!([ISSUER])), "{check}");
        assert_eq!(finding(&fixed, check)["outcome"], "not_found", "{check}");
    }
    assert_eq!(finding(&issued, "solana.power.fee")["data"]["current_bps"], 250);
}

#[test]
fn a_node_with_the_demo_accounts_gives_the_same_findings() {
    let node = demo_node();
    let conclusions = |mut report: Value| {
        report["findings"].as_array_mut().unwrap().retain(|finding| finding["check"] != "solana.transfer");
        for finding in report["findings"].as_array_mut().unwrap() {
            finding["data"].as_object_mut().unwrap().remove("slot");
            finding["evidence"].take();
        }
        report["findings"].take()
    };
    for address in [WALLET, FIXED_MINT, MINT, TOKEN_ACCOUNT] {
        assert_eq!(conclusions(node_report(node.url(), address)), conclusions(demo_report(address)));
    }
    assert_mint_agrees_with_node(&node, FIXED_MINT);
    assert_mint_agrees_with_node(&node, MINT);
    let held = parsed(&node, TOKEN_ACCOUNT);
    assert_eq!([&held["mint"], &held["owner"], &held["tokenAmount"]["amount"]], [FIXED_MINT, WALLET, "250000000000"]);
    assert_eq!(finding(&node_report(node.url(), TOKEN_PROGRAM), "solana.account")["title"], "A program");
}

#[test]
fn rarer_extensions_are_read_as_the_node_reads_them() {
    let (time, later) = (1_700_000_000_i64.to_le_bytes(), 1_700_000_500_i64.to_le_bytes());
    let data = [
        demo_data(MINT),
        extension(6, &[&[2]]),
        extension(9, &[]),
        extension(10, &[&[1; 32], &time, &300_i16.to_le_bytes(), &later, &(-25_i16).to_le_bytes()]),
        extension(14, &[&[2; 32], &[3; 32]]),
        extension(24, &[&[4; 64], &[5; 36], &[6; 32], &[7; 64]]),
        extension(25, &[&[8; 32], &1.25_f64.to_le_bytes(), &later, &0.1_f64.to_le_bytes()]),
        extension(26, &[&[9; 32], &[1]]),
    ];
    let node = Surfpool::start();
    node.set_account(MINT, 10_000_000, TOKEN_2022_PROGRAM, &data.concat());
    assert_mint_agrees_with_node(&node, MINT);
}

#[test]
fn a_report_reads_its_mint_once_along_with_the_clock() {
    let node = demo_node();
    let proxy = Proxy::start(node.url());
    node_report(proxy.url(), MINT);
    let mut reads = proxy.calls_of("getMultipleAccounts");
    reads.retain(|read| read["params"][0].as_array().unwrap().contains(&json!(MINT)));
    assert_eq!(reads.len(), 1);
    assert_eq!(reads[0]["params"][0], json!([MINT, "SysvarC1ock11111111111111111111111111111111"]));
}

#[test]
fn an_address_off_the_curve_is_a_programs_and_its_balance_is_exact() {
    // No point of the ed25519 curve has these bytes as its y coordinate.
    let address = "DemoUser11111111111111111111111111111111111";
    let report = snapshot_report(address, SYSTEM_PROGRAM, u64::MAX, &[]);
    let account = finding(&report, "solana.account");
    assert_eq!(account["title"], "A program's address holding 18,446,744,073.709551615 SOL");
    assert_eq!(account["data"]["balance"], "18446744073709551615");
}

#[test]
fn what_cannot_be_decoded_makes_the_report_partial() {
    let mint = demo_data(MINT);
    let cases = [
        (TOKEN_PROGRAM, vec![0; 82], "not an initialised mint"),
        (TOKEN_PROGRAM, mint.clone(), "not an initialised mint"),
        (TOKEN_2022_PROGRAM, mint[..100].to_vec(), "not an initialised mint"),
        (TOKEN_2022_PROGRAM, mint[..200].to_vec(), "extension of type 1 is cut off"),
        (TOKEN_2022_PROGRAM, [mint, extension(999, &[&[1]])].concat(), "extension type 999"),
    ];
    for (owner, data, reason) in cases {
        let report = snapshot_report(SPARE, owner, 1, &data);
        assert_eq!(report["status"], "partial", "{report:#}");
        let mut gaps = report["findings"].as_array().unwrap().iter().filter_map(|finding| finding["reason"].as_str());
        assert!(gaps.any(|gap| gap.contains(reason)), "{report:#}");
    }
}

#[test]
fn the_mint_tool_finds_no_mint_in_other_accounts() {
    let inquest = Inquest::new();
    let declaration = json!({
        "name": "acme/mint", "version": "1.0.0", "description": "Reads a mint.",
        "inputs": {"address": {"type": "address", "description": "The mint"}},
        "permissions": {
            "networks": ["demo-solana"],
            "tools": {"solana.mint@1": {"max_calls": 1}},
            "limits": {"calls": 1, "time": "10s", "report_size": "64KiB"},
        },
        "steps": [{"id": "mint", "tool": "solana.mint", "with": {"address": "{{input.address}}"}}],
    });
    inquest.write("mint.json", declaration.to_string());
    for address in [WALLET, TOKEN_ACCOUNT, SPARE] {
        let input = format!("address={address}");
        let report = inquest.json(&["run", "mint.json", "--input", &input, "--network", "demo-solana"]);
        let outcomes = report["findings"].as_array().unwrap().iter().map(|finding| &finding["outcome"]);
        assert_eq!(Vec::from_iter(outcomes), ["not_found", "not_checked"]);
    }
}

#[test]
fn a_later_step_can_read_an_authority_that_the_mint_names() {
    let declaration = json!({
        "name": "acme/issuer", "version": "1.0.0", "description": "Reads a mint's authority.",
        "inputs": {"mint": {"type": "address", "description": "The mint"}},
        "permissions": {
            "networks": ["demo-solana"],
            "addresses": {"returned_by_chain": true},
            "tools": {"solana.mint@1": {"max_calls": 2}, "solana.account@1": {"max_calls": 1}},
            "limits": {"calls": 3, "time": "10s", "report_size": "64KiB"},
        },
        "steps": [
            {"id": "mint", "tool": "solana.mint", "with": {"address": "{{input.mint}}"}},
            {"id": "issuer", "tool": "solana.account", "with": {"address": "{{mint.mint_authority}}"}},
        ],
    });
    let inquest = Inquest::new();
    inquest.write("issuer.json", declaration.to_string());
    let report = inquest.json(&["run", "issuer.json", "--input", &format!("mint={MINT}"), "--network", "demo-solana"]);
    assert_eq!(finding(&report, "solana.account")["title"], "A wallet holding 20 SOL");
}
