//! What must not pass `--expect`, and what still does.

use inquest_tests::{Output, finding};
use solana_compute_budget_interface::ComputeBudgetInstruction;
use solana_instruction::Instruction;
use solana_stake_interface::{
    instruction as stake,
    state::{Authorized, Lockup},
};
use solana_system_interface::instruction as system;
use spl_token_2022_interface::instruction::{self as token, AuthorityType};

use super::{
    MINT_SIZE, change,
    cluster::{Cluster, SOL, TOKEN, associated, create_associated, found, key, other, signed, user},
};

const SAFE: &str = "sender loses nothing; others lose anything; anyone gains anything";

fn expect(cluster: &Cluster, instructions: &[Instruction], statements: &str, options: &[&str]) -> Output {
    let transaction = signed(&cluster.message(instructions));
    let arguments = ["inspect", &transaction, "--rpc", cluster.node.url(), "--expect", statements];
    cluster.inquest.run(&[&arguments, options].concat())
}

#[test]
fn the_fee_payer_is_not_taken_for_the_sender_among_several_signers() {
    let (cluster, drain) = (Cluster::start(), [system::transfer(&other(), &user(), SOL)]);
    expect(&cluster, &drain, SAFE, &[]).exits(3).says("several signers");
    for (from, code) in [(other(), 3), (user(), 0), (key(9), 2)] {
        expect(&cluster, &drain, SAFE, &["--from", &from.to_string()]).exits(code);
    }
    expect(&cluster, &drain, &format!("{} loses 1 SOL; {} gains 1 SOL", other(), user()), &[]).exits(0);
}

#[test]
fn sol_in_stake_and_token_accounts_is_their_keepers() {
    let (cluster, staked, mint) = (Cluster::start(), key(2), key(3));
    cluster.check(&stake::create_account(&user(), &staked, &Authorized::auto(&user()), &Lockup::default(), 2 * SOL));
    let withdrawal = [stake::withdraw(&staked, &user(), &other(), SOL, None)];
    expect(&cluster, &withdrawal, SAFE, &[]).exits(3);
    assert_eq!(change(&cluster.check(&withdrawal), user(), "native"), -i128::from(SOL + 5000));

    let held = cluster.mint(mint, TOKEN, MINT_SIZE, &[]);
    let wrapped = super::cluster::WRAPPED.parse().unwrap();
    let (open, account) = ([create_associated(user(), wrapped, TOKEN)], associated(user(), wrapped, TOKEN));
    expect(&cluster, &open, "nothing", &[]).exits(0);
    cluster.check(&open);
    expect(&cluster, &[token::close_account(&TOKEN, &account, &other(), &user(), &[]).unwrap()], SAFE, &[]).exits(3);

    cluster.check(&[
        token::set_authority(&TOKEN, &held, Some(&other()), AuthorityType::CloseAccount, &user(), &[]).unwrap()
    ]);
    expect(&cluster, &[system::transfer(&user(), &held, SOL)], SAFE, &[]).exits(3);
}

#[test]
fn data_in_a_wallet_is_a_change_of_control_and_hides_none_of_its_tokens() {
    let (cluster, mint) = (Cluster::start(), key(2));
    cluster.mint(mint, TOKEN, MINT_SIZE, &[]);
    let allocate = [system::allocate(&user(), 100)];
    expect(&cluster, &allocate, "nothing", &[]).exits(3).says("neither pay fees nor send SOL");
    assert_eq!(found(&cluster.check(&allocate), "control")[0]["what"], "data_size");

    let report = cluster.inquest.json(&["report", &user().to_string(), "--rpc", cluster.node.url()]);
    assert_eq!(finding(&report, "solana.account")["severity"], "high");
    assert!(report["findings"].to_string().contains(&mint.to_string()), "{report:#}");
}

#[test]
fn a_very_high_fee_needs_stating() {
    let cluster = Cluster::start();
    let costly = [
        ComputeBudgetInstruction::set_compute_unit_limit(1_000_000),
        ComputeBudgetInstruction::set_compute_unit_price(5 * SOL),
    ];
    expect(&cluster, &costly, "nothing", &[]).exits(3).says("The fee is very high");
    expect(&cluster, &costly, "fee at most 5.1 SOL", &[]).exits(0);
}
