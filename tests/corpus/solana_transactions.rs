//! Recorded transactions, inspected by signature and as bytes, against the node's own answer for each.

use std::{collections::BTreeMap, fs, sync::LazyLock};

use base64::{Engine, prelude::BASE64_STANDARD};
use ed25519_dalek::{Signature, VerifyingKey};
use inquest_tests::{Inquest, Proxy, Surfpool, corpus, corpus_json, finding, findings};
use serde_json::{Value, json};

const TOKEN_PROGRAMS: [&str; 2] =
    ["TokenkegQfeZyiNwAJbNbGKPFXCWuBvf9Ss623VQ5DA", "TokenzQdBNbLqP5VEhdkAS6EPFLC1PHnBqCXEpPxuEb"];

static RENT: LazyLock<Value> = LazyLock::new(|| "SysvarRent111111111111111111111111111111111".into());

fn recorded(folder: &str) -> Vec<Value> {
    let mut names: Vec<_> =
        fs::read_dir(corpus().join(folder)).unwrap().map(|entry| entry.unwrap().file_name()).collect();
    names.sort();
    names.iter().map(|name| corpus_json(&format!("{folder}/{}", name.display()))).collect()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

fn base58(value: &Value) -> Vec<u8> {
    bs58::decode(text(value)).into_vec().unwrap()
}

fn keys(record: &Value) -> Vec<&str> {
    let loaded = &record["meta"]["loadedAddresses"];
    let lists = [&record["transaction"]["message"]["accountKeys"], &loaded["writable"], &loaded["readonly"]];
    lists.into_iter().flat_map(list).map(|key| text(key.get("pubkey").unwrap_or(key))).collect()
}

/// The accounts and data of an instruction that was recorded as `jsonParsed`.
fn unparsed(instruction: &Value) -> (Vec<&Value>, Vec<u8>) {
    let info = &instruction["parsed"]["info"];
    let (names, data): (&[_], _) = match instruction["parsed"]["type"].as_str() {
        None => return (list(&instruction["accounts"]).iter().collect(), base58(&instruction["data"])),
        Some("transfer") => (
            &["source", "destination"],
            [&[2, 0, 0, 0][..], &info["lamports"].as_u64().unwrap().to_le_bytes()].concat(),
        ),
        Some("advanceNonce") => (&["nonceAccount", "recentBlockhashesSysvar", "nonceAuthority"], vec![4, 0, 0, 0]),
        Some("create") => (&["source", "account", "wallet", "mint", "systemProgram", "tokenProgram"], Vec::new()),
        Some(_) => {
            let (amount, decimals) =
                (&info["tokenAmount"]["amount"], info["tokenAmount"]["decimals"].as_u64().unwrap());
            let data = [&[12][..], &text(amount).parse::<u64>().unwrap().to_le_bytes(), &[decimals as u8]].concat();
            (&["source", "mint", "destination", "authority"], data)
        }
    };
    // The parsed form drops the rent sysvar that old clients add.
    let rent = (instruction["parsed"]["type"] == "create").then_some(&*RENT);
    (names.iter().map(|name| &info[name]).chain(rent).collect(), data)
}

/// The transaction's bytes. Five were recorded only as `jsonParsed`, and are put together again here.
fn wire(entry: &Value) -> String {
    if let Some(wire) = entry["wire_base64"].as_str() {
        return wire.to_owned();
    }
    let (transaction, keys) = (&entry["result"]["transaction"], keys(&entry["result"]));
    let (message, accounts) = (&transaction["message"], list(&transaction["message"]["accountKeys"]));
    let count =
        |signer: bool| accounts.iter().filter(|key| key["signer"] == signer && key["writable"] == false).count() as u8;
    let index = |key: &Value| keys.iter().position(|listed| key == listed).unwrap() as u8;
    let signatures = list(&transaction["signatures"]);
    let mut bytes = vec![signatures.len() as u8, count(true), count(false), keys.len() as u8];
    bytes.extend(accounts.iter().map(|key| &key["pubkey"]).chain([&message["recentBlockhash"]]).flat_map(base58));
    bytes.push(list(&message["instructions"]).len() as u8);
    for instruction in list(&message["instructions"]) {
        let (named, data) = unparsed(instruction);
        bytes.extend(
            [index(&instruction["programId"]), named.len() as u8].into_iter().chain(named.into_iter().map(index)),
        );
        bytes.extend([u8::try_from(data.len()).ok().filter(|size| *size < 128).unwrap()].into_iter().chain(data));
    }
    let payer = VerifyingKey::try_from(&base58(&accounts[0]["pubkey"])[..]).unwrap();
    payer.verify_strict(&bytes, &Signature::from_slice(&base58(&signatures[0])).unwrap()).unwrap();
    BASE64_STANDARD.encode([vec![signatures.len() as u8], signatures.iter().flat_map(base58).collect(), bytes].concat())
}

/// Stake accounts' withdrawers, by account and side, as the bytes of `Initialize`, `Authorize` and `Withdraw` name them.
fn withdrawers(record: &Value) -> BTreeMap<(String, &str), String> {
    let (keys, mut found) = (keys(record), BTreeMap::new());
    let key = |index: &Value| index.as_u64().map(|index| keys[index as usize].to_owned());
    for instruction in recorded_instructions(record) {
        if key(&instruction["programIdIndex"]).as_deref() != Some("Stake11111111111111111111111111111111111111") {
            continue;
        }
        let (data, account) = (base58(&instruction["data"]), |at: usize| key(&instruction["accounts"][at]).unwrap());
        let written = |at: usize| bs58::encode(&data[at..at + 32]).into_string();
        let sides = match data[0] {
            0 => vec![("post", written(36))],
            1 if data[36] == 1 => vec![("pre", account(2)), ("post", written(4))],
            4 => vec![("pre", account(4)), ("post", account(4))],
            _ => Vec::new(),
        };
        found.extend(sides.into_iter().map(|(side, withdrawer)| ((account(0), side), withdrawer)));
    }
    found
}

fn recorded_changes<'r>(
    record: &'r Value,
    withdrawers: &'r BTreeMap<(String, &'r str), String>,
) -> BTreeMap<(&'r str, &'r str), i128> {
    let (mut sums, keys) = (BTreeMap::<_, i128>::new(), keys(record));
    for (sign, side) in [(-1, "pre"), (1, "post")] {
        let tokens = list(&record["meta"][format!("{side}TokenBalances")]);
        for (index, lamports) in list(&record["meta"][format!("{side}Balances")]).iter().enumerate() {
            let held = tokens.iter().find(|held| held["accountIndex"] == index);
            let withdrawer = withdrawers.get(&(keys[index].to_owned(), side));
            let party = held.map_or(withdrawer.map_or(keys[index], String::as_str), |held| text(&held["owner"]));
            *sums.entry((party, "native")).or_default() += sign * i128::from(lamports.as_u64().unwrap());
        }
        for held in tokens {
            let amount: i128 = text(&held["uiTokenAmount"]["amount"]).parse().unwrap();
            if held["mint"] == "So11111111111111111111111111111111111111112" {
                *sums.entry((text(&held["owner"]), "native")).or_default() -= sign * amount;
            }
            *sums.entry((text(&held["owner"]), text(&held["mint"]))).or_default() += sign * amount;
        }
    }
    sums.retain(|_, amount| *amount != 0);
    sums
}

/// Every instruction in the order in which it ran.
fn recorded_instructions(record: &Value) -> Vec<&Value> {
    let mut all = Vec::new();
    for (index, own) in list(&record["transaction"]["message"]["instructions"]).iter().enumerate() {
        let sets = list(&record["meta"]["innerInstructions"]).iter().filter(|set| set["index"] == index);
        all.extend([own].into_iter().chain(sets.flat_map(|set| list(&set["instructions"]))));
    }
    all
}

fn assert_instructions(ours: &[Value], record: &Value) {
    let (keys, theirs) = (keys(record), recorded_instructions(record));
    assert_eq!(ours.len(), theirs.len());
    for (ours, theirs) in ours.iter().zip(theirs) {
        let program =
            theirs["programIdIndex"].as_u64().map_or_else(|| text(&theirs["programId"]), |index| keys[index as usize]);
        assert_eq!(ours["program_id"], program);
        assert!(theirs["stackHeight"].as_u64().is_none_or(|height| ours["depth"] == height - 1));
        assert!(theirs["parsed"].get("type").is_none_or(|name| ours["name"] == *name));
        assert!(
            ours["program"].is_null() || ours["program"] == "Signature check" || ours["name"].is_string(),
            "{ours}"
        );
    }
    // The token programs log the name of each instruction that they run.
    let logs: Vec<_> = list(&record["meta"]["logMessages"]).iter().map(text).collect();
    let is_call = |line: &str| TOKEN_PROGRAMS.iter().any(|id| line.starts_with(&format!("Program {id} invoke")));
    let logged = logs
        .windows(2)
        .filter(|lines| is_call(lines[0]))
        .map(|lines| lines[1].strip_prefix("Program log: Instruction: "));
    for (ours, logged) in ours.iter().filter(|one| TOKEN_PROGRAMS.contains(&text(&one["program_id"]))).zip(logged) {
        assert!(logged.is_none_or(|name| name.eq_ignore_ascii_case(text(&ours["name"]))), "{ours} is not {logged:?}");
    }
}

fn addresses(data: &Value) -> Vec<&str> {
    list(&data["accounts"]).iter().map(|account| text(&account["address"])).collect()
}

#[test]
fn every_recorded_transaction_is_shown_as_its_record_has_it() {
    let (node, inquest, entries) = (Surfpool::start(), Inquest::new(), recorded("solana/transactions"));
    let encoded = |entry: &Value| {
        let mut record = entry["result"].clone();
        record["transaction"] = json!([wire(entry), "base64"]);
        (text(&entry["signature"]).to_owned(), record)
    };
    let records: BTreeMap<_, _> = entries.iter().map(encoded).collect();
    let archive = Proxy::with_answers(node.url(), move |call| {
        (call["method"] == "getTransaction").then(|| json!({"result": records[text(&call["params"][0])]}))
    });
    let mut approvals = 0;
    for entry in &entries {
        let (record, signature) = (&entry["result"], text(&entry["signature"]));
        let report = inquest.json(&["inspect", signature, "--rpc", archive.url()]);
        let data = &finding(&report, "solana.tx.result")["data"];
        assert_eq!((&data["success"], &data["slot"]), (&json!(true), &record["slot"]), "{report:#}");
        assert_eq!(data["fee"], record["meta"]["fee"].to_string());
        assert_eq!(data["version"], record["version"].to_string().trim_matches('"'));
        assert_eq!(addresses(data), keys(record), "{signature}");
        assert_instructions(list(&data["instructions"]), record);

        let mut sums = BTreeMap::<_, i128>::new();
        for change in list(&finding(&report, "solana.tx.changes")["data"]["changes"]) {
            *sums.entry((text(&change["party"]), text(&change["asset"]))).or_default() +=
                text(&change["amount"]).parse::<i128>().unwrap();
        }
        sums.retain(|_, amount| *amount != 0);
        assert_eq!(sums, recorded_changes(record, &withdrawers(record)), "{signature}");
        assert!(
            findings(&report, "solana.tx.control").iter().all(|one| one["outcome"] != "not_checked"),
            "{signature}"
        );
        let findings = report["findings"].to_string();
        assert!(list(&record["transaction"]["signatures"]).iter().all(|one| !findings.contains(text(one))));
        approvals += usize::from(finding(&report, "solana.tx.approval")["outcome"] == "found");
    }
    assert!(entries.len() >= 82, "the corpus lost some transactions");
    assert!(approvals <= 1, "only one of them logs an approval");
}

#[test]
fn recorded_bytes_give_the_recorded_accounts_and_fee() {
    let (node, inquest) = (Surfpool::start(), Inquest::new());
    for table in recorded("solana/accounts/lookup-table") {
        let data = BASE64_STANDARD.decode(text(&table["account"]["data"][0])).unwrap();
        node.set_account(text(&table["pubkey"]), 1_000_000_000, text(&table["account"]["owner"]), &data);
    }
    // Their programs are not here. A failure with no fee leaves the fee to our own rule.
    let failing = Proxy::with_answers(node.url(), |call| {
        let value = json!({"err": {"InstructionError": [0, "InvalidArgument"]}});
        (call["method"] == "simulateTransaction").then(|| json!({"result": {"context": {"slot": 1}, "value": value}}))
    });
    let mut with_tables = 0;
    for entry in recorded("solana/transactions") {
        let (record, signature) = (&entry["result"], text(&entry["signature"]));
        let output = inquest.run(&["inspect", &wire(&entry), "--rpc", failing.url(), "--json"]);
        if entry["lookup_check"] == "tables-missing" {
            output.says("does not exist on this network");
            continue;
        }
        let report = output.json();
        let result = finding(&report, "solana.tx.result");
        assert_eq!(addresses(&result["data"]), keys(record), "{signature}");
        // The limit of a transaction that sets none has changed since some were recorded.
        let has = |name| list(&result["data"]["instructions"]).iter().any(|one| one["name"] == name);
        if has("setComputeUnitLimit") || !has("setComputeUnitPrice") {
            assert_eq!(result["data"]["fee"], record["meta"]["fee"].to_string(), "{signature}");
        }
        with_tables += usize::from(entry["lookup_check"].is_string());
    }
    assert!(with_tables >= 20, "the corpus lost some lookup tables");
}
