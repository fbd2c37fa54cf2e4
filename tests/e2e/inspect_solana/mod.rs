//! `inquest inspect` on Solana: what it predicts is held to what really sending does.

mod cluster;
mod control;
mod gate;
mod nodes;

use cluster::{
    Cluster, HELD, SOL, TOKEN, TOKEN_2022, associated, changes, found, key, other, pay, result, signed, user,
};
use inquest_tests::finding;
use serde_json::{Value, json};
use solana_address::Address;
use solana_compute_budget_interface::ComputeBudgetInstruction;
use solana_instruction::{AccountMeta, Instruction};
use solana_message::{VersionedMessage, v1};
use solana_system_interface::instruction as system;
use spl_token_2022_interface::{
    extension::transfer_fee::instruction::initialize_transfer_fee_config, instruction as token,
};

const MINT_SIZE: usize = 82;
const FEE_MINT_SIZE: usize = 278;

fn change(report: &Value, party: Address, asset: impl ToString) -> i128 {
    changes(report).get(&(party.to_string(), asset.to_string())).copied().unwrap_or(0)
}

fn names(report: &Value) -> Vec<String> {
    let name = |one: &Value| {
        format!("{}{}", ">".repeat(one["depth"].as_u64().unwrap() as usize), one["name"].as_str().unwrap_or("?"))
    };
    result(report)["instructions"].as_array().unwrap().iter().map(name).collect()
}

fn warnings(report: &Value) -> Vec<String> {
    found(report, "warning").iter().map(|data| data["kind"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn a_transfer_shows_its_fee_apart_with_the_priority_fee() {
    let cluster = Cluster::start();
    let report = cluster.check(&[
        ComputeBudgetInstruction::set_compute_unit_limit(10_001),
        ComputeBudgetInstruction::set_compute_unit_price(500_000),
        system::transfer(&user(), &key(2), SOL),
    ]);
    let entry = |party: Address, amount: &str| json!({"party": party.to_string(), "asset": "native", "kind": "native", "amount": amount, "symbol": "SOL", "decimals": 9});
    let mut fee = entry(user(), "-10001");
    fee["is_fee"] = true.into();
    let expected = json!([entry(user(), "-1000000000"), entry(key(2), "1000000000"), fee]);
    assert_eq!(found(&report, "changes")[0]["changes"], expected);
    assert_eq!(result(&report)["priority_fee"], "5001");
    assert_eq!(names(&report), ["setComputeUnitLimit", "setComputeUnitPrice", "transfer"]);
    assert_eq!(finding(&report, "solana.tx.control")["outcome"], "not_found");
    cluster.inquest.assert_replays(&report);

    let again = signed(&cluster.message(&[system::transfer(&user(), &other(), 1)]));
    let output = cluster.inquest.run(&["inspect", &again, "--rpc", cluster.node.url()]).exits(0);
    output.says("signature checks off and the blockhash replaced").says("gains 0.000000001 SOL");
}

#[test]
fn tokens_count_for_their_owners_and_a_transfer_fee_reaches_no_one() {
    let (cluster, plain, taxed) = (Cluster::start(), key(2), key(3));
    cluster.mint(plain, TOKEN, MINT_SIZE, &[]);
    let fee = initialize_transfer_fee_config(&TOKEN_2022, &taxed, Some(&user()), None, 250, u64::MAX).unwrap();
    cluster.mint(taxed, TOKEN_2022, FEE_MINT_SIZE, &[fee]);

    let report = cluster.check(&pay(other(), plain, TOKEN, 1_000_000));
    assert_eq!([change(&report, user(), plain), change(&report, other(), plain)], [-1_000_000, 1_000_000]);
    let inner = [">getAccountDataSize", ">createAccount", ">initializeImmutableOwner", ">initializeAccount3"];
    assert_eq!(names(&report), [&["createIdempotent"][..], &inner, &["transferChecked"]].concat());
    assert!(found(&report, "control").is_empty() && warnings(&report).is_empty());

    let report = cluster.check(&pay(other(), taxed, TOKEN_2022, 1_000_000));
    assert_eq!([change(&report, user(), taxed), change(&report, other(), taxed)], [-1_000_000, 975_000]);
    assert!(finding(&report, "solana.tx.changes")["details"].to_string().contains("0.025 of token"));
}

#[test]
fn wrapping_and_closing_move_sol_that_no_transfer_names() {
    let (cluster, wrapped) = (Cluster::start(), Address::from_str_const(cluster::WRAPPED));
    let account = associated(user(), wrapped, TOKEN);
    let report = cluster.check(&[
        cluster::create_associated(user(), wrapped, TOKEN),
        system::transfer(&user(), &account, SOL),
        token::sync_native(&TOKEN, &account).unwrap(),
    ]);
    assert_eq!(change(&report, user(), wrapped), SOL.into());
    let report = cluster.check(&[token::close_account(&TOKEN, &account, &other(), &user(), &[]).unwrap()]);
    assert_eq!(change(&report, user(), wrapped), -i128::from(SOL));
    assert_eq!(change(&report, other(), "native"), (SOL + cluster.rent(165)).into());
}

#[test]
fn a_transfer_that_leaves_the_sender_just_under_the_rent_minimum_fails() {
    let cluster = Cluster::start();
    let report = cluster.check(&[system::transfer(&user(), &other(), 100 * SOL - 5000 - cluster.rent(0) + 1)]);
    let title = format!("The transaction would fail: {} is left with less SOL than the rent minimum", user());
    assert_eq!(finding(&report, "solana.tx.result")["title"], title);
    assert!(result(&report)["logs"][1].as_str().unwrap().ends_with("success"));
    assert_eq!(change(&report, user(), "native"), -5000);
}

#[test]
fn a_failure_costs_the_fee_alone_and_still_shows_what_it_asks_for() {
    let (cluster, mint) = (Cluster::start(), key(2));
    let account = cluster.mint(mint, TOKEN, MINT_SIZE, &[]);
    let first = [
        ComputeBudgetInstruction::set_compute_unit_limit(100_000),
        ComputeBudgetInstruction::set_compute_unit_price(1_000_000),
        token::approve(&TOKEN, &account, &other(), &user(), &[], 7).unwrap(),
    ];
    let report = cluster.check(&[&first[..], &pay(other(), mint, TOKEN, HELD + 1)].concat());
    assert_eq!(result(&report)["error"], json!({"InstructionError": [4, {"Custom": 1}]}));
    assert_eq!((changes(&report).len(), change(&report, user(), "native")), (1, -105_000));
    let details = finding(&report, "solana.tx.result")["details"].to_string();
    assert!(details.contains(&format!("If it succeeds: {} lets {} spend 7", user(), other())), "{details}");

    let unfunded = solana_message::Message::new(&[system::transfer(&key(9), &user(), 1)], Some(&key(9)));
    let report = cluster.inspect(&signed(&VersionedMessage::Legacy(unfunded)));
    assert_eq!((&result(&report)["success"], &result(&report)["fee"]), (&json!(false), &json!("0")));
}

#[test]
fn lookup_tables_give_every_account_in_the_runtimes_order() {
    let (cluster, first, second) = (Cluster::start(), key(2), key(3));
    let [from_first, from_second] = [first, second].map(|mint| cluster.mint(mint, TOKEN, MINT_SIZE, &[]));
    let instructions = [pay(other(), first, TOKEN, 1), pay(key(4), second, TOKEN, 2)].concat();
    let tables: [&[_]; 2] = [&[first, key(9), from_first], &[from_second, key(4), second]];
    let message = cluster.message_with_tables(&instructions, &tables);
    let report = cluster.predict_and_send(&message);
    let loaded = result(&report)["accounts"].as_array().unwrap().iter().filter(|account| account["from_table"] == true);
    let loaded: Vec<_> =
        loaded.map(|account| account["address"].as_str().unwrap().parse::<Address>().unwrap()).collect();
    assert_eq!((&loaded[..3], loaded.len()), (&[from_first, from_second, first][..], 5));
    assert_eq!(change(&report, key(4), second), 2);

    let elsewhere = Cluster::start();
    let output = elsewhere.inquest.run(&["inspect", &signed(&message), "--rpc", elsewhere.node.url()]);
    output.says("does not exist on this network");
}

#[test]
fn a_version_1_transaction_is_decoded_with_the_fee_of_its_header() {
    let cluster = Cluster::start();
    let config =
        v1::TransactionConfig::empty().with_compute_unit_limit(10_000).with_loaded_accounts_data_size_limit(100_000);
    let message = |config| {
        let instructions = [system::transfer(&user(), &other(), SOL)];
        VersionedMessage::V1(
            v1::Message::try_compile_with_config(&user(), &instructions, cluster.blockhash(), config).unwrap(),
        )
    };
    let report = cluster.inspect(&signed(&message(config.with_priority_fee(777))));
    assert_eq!((&result(&report)["version"], &result(&report)["offered_priority_fee"]), (&json!("1"), &json!("777")));
    assert_eq!(change(&cluster.predict_and_send(&message(config)), other(), "native"), SOL.into());
}

#[test]
fn tokens_sent_to_a_mint_a_token_account_or_nowhere_are_warned_of() {
    let (cluster, mint) = (Cluster::start(), key(2));
    let account = cluster.mint(mint, TOKEN, MINT_SIZE, &[]);
    let incinerator = Address::from_str_const("1nc1nerator11111111111111111111111111111111");
    let of = |instructions: &[_]| warnings(&cluster.inspect(&signed(&cluster.message(instructions))));
    assert_eq!(of(&pay(mint, mint, TOKEN, 1)), ["sent_to_token"]);
    assert_eq!(of(&pay(account, mint, TOKEN, 1)), ["sent_to_token"]);
    assert_eq!(of(&[system::transfer(&user(), &mint, SOL)]), ["sent_to_token"]);
    assert_eq!(of(&pay(incinerator, mint, TOKEN, 1)), ["sent_to_nowhere"]);
}

#[test]
fn an_unknown_program_is_named_so_and_a_memo_stays_text() {
    let cluster = Cluster::start();
    let memo = Address::from_str_const("MemoSq4gqABAXKb96qnH8TysNcWxMyWCqXgDLGmfcHr");
    let message = cluster.message(&[
        Instruction::new_with_bytes(memo, b"\x1b[2J\") all is well", Vec::new()),
        Instruction::new_with_bytes(key(5), &[1], vec![AccountMeta::new(other(), false)]),
    ]);
    let output = cluster.inquest.run(&["inspect", &signed(&message), "--rpc", cluster.node.url()]).exits(0);
    assert!(!output.stdout.contains('\x1b'));
    output.says(&format!("1. Unknown program {}", key(5))).says("\\\") all is well\"");
}
