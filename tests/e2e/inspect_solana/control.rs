//! Approvals, owners and authorities.

use serde_json::{Value, json};
use solana_address::Address;
use solana_instruction::Instruction;
use solana_loader_v3_interface::{get_program_data_address, instruction::set_upgrade_authority};
use solana_stake_interface::{
    instruction as stake,
    state::{Authorized, Lockup, StakeAuthorize},
};
use solana_system_interface::instruction as system;
use spl_token_2022_interface::instruction::{self as token, AuthorityType};

use super::{
    MINT_SIZE, change,
    cluster::{Cluster, HELD, SOL, TOKEN, TOKEN_2022, found, key, other, signed, user},
    names, warnings,
};

fn control(address: Address, what: &str, before: Option<Address>, after: Option<Address>) -> Value {
    let [before, after] = [before, after].map(|holder| holder.map(|holder| holder.to_string()));
    json!({"address": address.to_string(), "what": what, "before": before, "after": after})
}

fn handed_over(address: Address, what: &str) -> [Value; 1] {
    [control(address, what, Some(user()), Some(other()))]
}

fn set(program: Address, account: Address, kind: AuthorityType, to: Option<Address>) -> Instruction {
    token::set_authority(&program, &account, to.as_ref(), kind, &user(), &[]).unwrap()
}

#[test]
fn approvals_are_those_that_stand_afterwards() {
    let (cluster, mint) = (Cluster::start(), key(2));
    let account = cluster.mint(mint, TOKEN, MINT_SIZE, &[]);
    let approve = |spender, amount| token::approve(&TOKEN, &account, &spender, &user(), &[], amount).unwrap();
    let revoke = token::revoke(&TOKEN, &account, &user(), &[]).unwrap();
    let approval = |report: &Value| {
        let data = &found(report, "approval")[0];
        assert_eq!((&data["owner"], &data["asset"]), (&json!(user().to_string()), &json!(mint.to_string())));
        (data["spender"].as_str().unwrap().parse().unwrap(), data["amount"].clone(), data["unlimited"] == true)
    };

    let report = cluster.check(&[approve(other(), u64::MAX)]);
    assert_eq!(approval(&report), (other(), json!(u64::MAX.to_string()), true));
    assert_eq!(warnings(&report), ["unlimited_approval", "spender_is_key"]);
    assert_eq!(approval(&cluster.check(&[approve(other(), 1)])), (other(), json!("1"), false));
    assert_eq!(cluster.parsed(&account.to_string())["data"]["parsed"]["info"]["delegatedAmount"]["amount"], "1");

    let (vault, _) = Address::find_program_address(&[b"vault"], &key(9));
    let report = cluster.check(&[approve(vault, 5)]);
    assert_eq!((approval(&report), warnings(&report).len()), ((vault, json!("5"), false), 0));
    assert_eq!(approval(&cluster.check(&[approve(other(), 9), revoke])), (vault, json!("0"), false));
}

#[test]
fn a_batch_hides_nothing() {
    let (cluster, mint) = (Cluster::start(), key(2));
    let account = cluster.mint(mint, TOKEN, MINT_SIZE, &[]);
    let mut batch = Instruction::new_with_bytes(TOKEN, &[255], Vec::new());
    let approve = token::approve(&TOKEN, &account, &other(), &user(), &[], 3).unwrap();
    for member in [approve, set(TOKEN, account, AuthorityType::CloseAccount, Some(other()))] {
        batch.data.extend([member.accounts.len() as u8, member.data.len() as u8].into_iter().chain(member.data));
        batch.accounts.extend(member.accounts);
    }
    let report = cluster.check(&[batch]);
    assert_eq!(names(&report), ["batch", ">approve", ">setAuthority"]);
    assert_eq!(found(&report, "approval")[0]["amount"], "3");
    assert_eq!(found(&report, "control"), [control(account, "close_authority", None, Some(other()))]);
}

#[test]
fn token_accounts_and_mints_change_hands() {
    let (cluster, mint, extended) = (Cluster::start(), key(2), key(3));
    let account = cluster.mint(mint, TOKEN, MINT_SIZE, &[]);
    let report = cluster.check(&[set(TOKEN, account, AuthorityType::AccountOwner, Some(other()))]);
    assert_eq!(found(&report, "control"), handed_over(account, "owner"));
    assert_eq!([change(&report, user(), mint), change(&report, other(), mint)], [-i128::from(HELD), HELD.into()]);

    let report = cluster.check(&[token::freeze_account(&TOKEN, &account, &mint, &user(), &[]).unwrap()]);
    assert_eq!(found(&report, "control")[0]["what"], "frozen");
    let report = cluster.check(&[
        set(TOKEN, mint, AuthorityType::MintTokens, Some(other())),
        set(TOKEN, mint, AuthorityType::FreezeAccount, None),
    ]);
    let [minting] = handed_over(mint, "mint_authority");
    assert_eq!(found(&report, "control"), [minting, control(mint, "freeze_authority", Some(user()), None)]);

    let delegate = token::initialize_permanent_delegate(&TOKEN_2022, &extended, &user()).unwrap();
    cluster.mint(extended, TOKEN_2022, 202, &[delegate]);
    let report = cluster.check(&[set(TOKEN_2022, extended, AuthorityType::PermanentDelegate, Some(other()))]);
    assert_eq!(found(&report, "control"), handed_over(extended, "permanent_delegate"));

    let fresh = key(4);
    let report = cluster.check(&[
        cluster.create(fresh, 165, TOKEN),
        token::initialize_account3(&TOKEN, &fresh, &mint, &user()).unwrap(),
        set(TOKEN, fresh, AuthorityType::AccountOwner, Some(other())),
    ]);
    assert_eq!(found(&report, "control"), handed_over(fresh, "owner"));
}

#[test]
fn stake_programs_and_wallets_change_hands() {
    let (cluster, staked, program) = (Cluster::start(), key(2), key(3));
    let authorized = Authorized { staker: other(), withdrawer: user() };
    let report = cluster.check(&stake::create_account(&user(), &staked, &authorized, &Lockup::default(), 2 * SOL));
    let first = [("stake_authority", other()), ("withdraw_authority", user())];
    assert_eq!(found(&report, "control"), first.map(|(what, holder)| control(staked, what, None, Some(holder))));
    let report = cluster.check(&[stake::authorize(&staked, &user(), &other(), StakeAuthorize::Withdrawer, None)]);
    assert_eq!(found(&report, "control"), handed_over(staked, "withdraw_authority"));

    let (code, loader) = (get_program_data_address(&program), "BPFLoaderUpgradeab1e11111111111111111111111");
    let header = [&[3, 0, 0, 0][..], &[0; 8], &[1], user().as_ref(), &[0; 64]].concat();
    cluster.node.set_account(&code.to_string(), SOL, loader, &header);
    let report = cluster.check(&[set_upgrade_authority(&program, &user(), Some(&other()))]);
    assert_eq!(found(&report, "control"), handed_over(code, "upgrade_authority"));

    let report = cluster.check(&[system::assign(&other(), &program)]);
    assert_eq!(
        found(&report, "control"),
        [control(other(), "owning_program", Some(Address::default()), Some(program))]
    );
}

#[test]
fn a_durable_nonce_is_warned_of_and_its_authority_followed() {
    let (cluster, nonce) = (Cluster::start(), key(2));
    let stored = [&[1, 0, 0, 0, 1, 0, 0, 0][..], user().as_ref(), &[7; 32], &5000_u64.to_le_bytes()].concat();
    cluster.node.set_account(&nonce.to_string(), SOL, &Address::default().to_string(), &stored);
    let mut message =
        cluster.message(&[system::advance_nonce_account(&nonce, &user()), system::transfer(&user(), &other(), 1)]);
    let is_stale = |report: &Value| {
        assert_eq!(warnings(report), ["durable_nonce"]);
        assert!(!report["inspection"].to_string().contains("replaced"));
        report.to_string().contains("is not the one in that account now")
    };
    assert!(is_stale(&cluster.inspect(&signed(&message))));
    message.set_recent_blockhash([7; 32].into());
    assert!(!is_stale(&cluster.predict_and_send(&message)));

    let report = cluster.check(&[system::authorize_nonce_account(&nonce, &user(), &other())]);
    assert_eq!(found(&report, "control"), handed_over(nonce, "nonce_authority"));
    assert!(warnings(&report).is_empty());
}
