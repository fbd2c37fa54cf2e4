//! The findings `solana.tx.changes`, `solana.tx.approval` and `solana.tx.control`.

use std::collections::BTreeMap;

use inquest_declaration::Severity;
use inquest_engine::{Finding, StepError, text};
use inquest_policies::SolanaAddress;
use serde_json::{Value, json};
use solana_address::Address;

use super::{
    Effects, Inspection,
    balances::Change,
    controls::{Control, DATA_SIZE, DELEGATE, FROZEN, Grant, PAUSED},
    instructions::Program,
    listed,
    parties::Parties,
};
use crate::{lookup::key, token::sol};

const CHANGES: &str = "solana.tx.changes";
pub(super) const APPROVAL: &str = "solana.tx.approval";
pub(super) const CONTROL: &str = "solana.tx.control";

/// Programs whose assets are in no token account.
const OTHER_ASSETS: [(Address, &str); 2] = [
    (Address::from_str_const("CoREENxT6tW1HoK8ypY1SxRMZTcVPm7R94rH4PZNhX7d"), "Metaplex Core"),
    (Address::from_str_const("BGUMAp9Gq7iTEuizy4pqaxsTyUCBK68MDfK752saRPUY"), "Bubblegum"),
];

pub(super) fn findings(inspection: &Inspection) -> Vec<Finding> {
    let Inspection { effects, parties, cites, .. } = inspection;
    let Effects { grants, controls, balance_gaps, control_gaps, .. } = effects;
    let mut findings = vec![changes(inspection)];
    if inspection.error.is_some() {
        return findings;
    }
    let gap = |check, what, why: &String| Finding::not_checked(check, what, StepError::citing(why, cites.clone()));
    let unseen = unseen_assets(inspection);
    findings.extend(balance_gaps.iter().chain(&unseen).map(|why| gap(CHANGES, "Some balance changes", why)));
    findings.extend(grants.iter().map(|grant| {
        let note = format!("The approval covers the token account {}, and lasts until it is revoked.", grant.account);
        Finding::found(APPROVAL, Severity::Medium, grant_title(parties, grant), cites)
            .with_details([note])
            .with_data(grant_data(inspection, grant))
    }));
    // A delegate that changes without a grant is left with nothing to spend.
    let (revoked, controls): (Vec<_>, Vec<_>) = controls.iter().partition(|control| control.what == DELEGATE);
    findings.extend(revoked.iter().map(|control| revocation(inspection, control)));
    findings.extend(controls.iter().map(|control| {
        Finding::found(CONTROL, severity(inspection, control), control_title(parties, control), cites)
            .with_data(control_data(control))
    }));
    findings.extend(control_gaps.iter().map(|why| gap(CONTROL, "Some approvals and changes of authority", why)));
    if control_gaps.is_empty() && grants.is_empty() && revoked.is_empty() {
        findings.push(Finding::not_found(APPROVAL, "No token account is left with a new approval", cites));
    }
    if control_gaps.is_empty() && controls.is_empty() {
        let title = "No wallet, token account, mint, stake, nonce or program changes its owner or an authority";
        findings.push(Finding::not_found(CONTROL, title, cites).with_details(limits(inspection)));
    }
    findings
}

/// What "no change of control" does not cover.
fn limits(Inspection { is_mined, effects, instructions, .. }: &Inspection) -> Option<String> {
    if *is_mined {
        let calls_unknown = instructions.iter().any(|instruction| instruction.program == Program::Unknown);
        return calls_unknown
            .then(|| "What unknown programs changed in their own accounts is not in the record.".into());
    }
    let opaque = listed(&effects.opaque);
    (!opaque.is_empty()).then(|| format!("Other programs change data of their own, which is not decoded: {opaque}."))
}

/// Why assets may move without any balance showing it.
fn unseen_assets(Inspection { instructions, .. }: &Inspection) -> Vec<String> {
    let is_called = |id: &Address| instructions.iter().any(|instruction| instruction.program_id == key(*id));
    let called = OTHER_ASSETS.iter().filter(|(id, _)| is_called(id));
    let mut reasons: Vec<_> =
        called.map(|(_, name)| format!("it calls {name}, whose NFTs are not held in token accounts")).collect();
    let mut names = instructions.iter().filter_map(|instruction| instruction.name.as_ref());
    if names.any(|name| name.starts_with("confidential") || name == "permissionedConfidentialBurn") {
        reasons.push("it moves confidential balances, whose amounts are encrypted".into());
    }
    reasons
}

fn changes(inspection: &Inspection) -> Finding {
    let Inspection { transaction, effects, parties, fee, cites, .. } = inspection;
    let moves = |change: &Change| {
        let verb = if change.amount < 0 { "loses" } else { "gains" };
        format!("{verb} {}", parties.amount(change.amount.unsigned_abs(), change.mint))
    };
    let of_signer = |signer| {
        let own: Vec<_> = effects.changes.iter().filter(|change| change.party == signer).map(moves).collect();
        (!own.is_empty()).then(|| format!("{signer} {}", own.join(" and ")))
    };
    let of_signers: Vec<_> = transaction.signers().into_iter().filter_map(of_signer).collect();
    let title = match (of_signers.as_slice(), effects.changes.len()) {
        ([_, ..], _) => format!("Apart from the fee, {}", of_signers.join("; ")),
        _ if !effects.balance_gaps.is_empty() => "Not every balance change is known".into(),
        (_, 0) if fee.total == 0 => "No balance of SOL or tokens changes".into(),
        (_, 0) => "No balance of SOL or tokens changes, apart from the fee".into(),
        (_, count) => format!("{}, none of them a signer's apart from the fee", text::count(count, "balance change")),
    };
    let lines = effects.changes.iter().map(|change| format!("{} {}.", parties.name(change.party), moves(change)));
    let fee = (fee.total > 0).then(|| format!("{} pays a fee of {}.", transaction.fee_payer(), sol(fee.total)));
    Finding::found(CHANGES, Severity::Info, title, cites)
        .with_details(lines.chain(fee).chain(kept_sol(parties)).chain(imbalances(inspection)))
        .with_data(json!({ "changes": changes_data(inspection) }))
}

/// Names the accounts whose SOL changes, and counts for someone else.
fn kept_sol(parties: &Parties) -> Vec<String> {
    let lines = parties.ledger.0.iter().filter_map(|(address, [before, after])| {
        let (keeper, change) = (after.keeper().or(before.keeper())?, after.sol() - before.sol());
        let (amount, way) =
            (parties.amount(change.unsigned_abs(), None), if change < 0 { "leaves" } else { "goes into" });
        (change != 0).then(|| format!("{amount} {way} {address}, an account of {keeper}."))
    });
    lines.collect()
}

/// Says so where a token's gains and losses do not add up.
fn imbalances(Inspection { effects, parties, .. }: &Inspection) -> Vec<String> {
    let mut sums = BTreeMap::<SolanaAddress, i128>::new();
    for change in effects.changes.iter().filter(|_| effects.balance_gaps.is_empty()) {
        change.mint.into_iter().for_each(|mint| *sums.entry(mint).or_default() += change.amount);
    }
    let line = |(mint, sum): (_, i128)| match parties.amount(sum.unsigned_abs(), Some(mint)) {
        amount if sum < 0 => format!("{amount} reaches no one: it is withheld as a transfer fee, burnt or unwrapped."),
        amount => format!("{amount} comes from no one: it is minted, wrapped or collected from transfer fees."),
    };
    sums.into_iter().filter(|(_, sum)| *sum != 0).map(line).collect()
}

pub(super) fn changes_data(Inspection { transaction, effects, parties, fee, .. }: &Inspection) -> Vec<Value> {
    let entry = |Change { party, mint, amount }: Change, is_fee: bool| {
        let kind = mint.map_or("native", |mint| if parties.is_nft(mint) { "nft" } else { "token" });
        let fields = [
            ("party", json!(party)),
            ("asset", mint.map_or_else(|| json!("native"), |mint| json!(mint))),
            ("kind", json!(kind)),
            ("amount", json!(amount.to_string())),
            ("symbol", json!(parties.symbol(mint))),
            ("decimals", json!(parties.decimals(mint))),
            ("is_fee", json!(is_fee.then_some(true))),
        ];
        fields.into_iter().filter(|(_, value)| !value.is_null()).collect()
    };
    let paid = Change { party: transaction.fee_payer(), mint: None, amount: -i128::from(fee.total) };
    effects
        .changes
        .iter()
        .map(|change| entry(*change, false))
        .chain((fee.total > 0).then(|| entry(paid, true)))
        .collect()
}

/// The largest amount, or one in the top half of the range that is more than exists.
pub(super) fn is_unlimited(parties: &Parties, grant: &Grant) -> bool {
    let supply = grant.mint.and_then(|mint| parties.mint(mint)).map_or(0, |mint| mint.base.supply);
    grant.amount == u64::MAX || (grant.amount >= u64::MAX / 2 && grant.amount > supply)
}

pub(super) fn grant_title(parties: &Parties, grant: &Grant) -> String {
    let amount = match (grant.mint, is_unlimited(parties, grant)) {
        (Some(mint), true) => format!("any amount of token {mint}"),
        (Some(mint), false) => parties.amount(grant.amount.into(), Some(mint)),
        (None, true) => format!("any amount in {}", grant.account),
        (None, false) => format!("{} base units in {}", text::amount(grant.amount, 0), grant.account),
    };
    format!("{} lets {} spend {amount}", grant.owner, grant.spender)
}

fn grant_data(inspection: &Inspection, grant: &Grant) -> Value {
    json!({
        "owner": grant.owner,
        "spender": grant.spender,
        "asset": grant.mint,
        "amount": grant.amount.to_string(),
        "unlimited": is_unlimited(&inspection.parties, grant),
        "decimals": grant.mint.and_then(|mint| inspection.parties.decimals(Some(mint))),
        "token_account": grant.account,
    })
}

fn revocation(Inspection { parties, cites, .. }: &Inspection, control: &Control) -> Finding {
    let tokens = parties.ledger.tokens(control.address);
    Finding::found(APPROVAL, Severity::Info, control_title(parties, control), cites).with_data(json!({
        "owner": tokens.map(|tokens| tokens.owner),
        "spender": control.before.as_ref().or(control.after.as_ref()),
        "asset": tokens.map(|tokens| tokens.mint),
        "amount": "0",
        "unlimited": false,
        "token_account": control.address,
    }))
}

pub(super) fn control_title(parties: &Parties, Control { address, what, before, after, is_new }: &Control) -> String {
    let (account, role) = (parties.name(*address), what.replace('_', " "));
    match (*what, before, after) {
        (DELEGATE, ..) => format!("No delegate is left with an approval for {account}"),
        (DATA_SIZE, _, Some(size)) => {
            format!("{account} is given {size} bytes of data, and can then neither pay fees nor send SOL")
        }
        (FROZEN | PAUSED, _, Some(_)) => format!("{account} is {what}"),
        (FROZEN | PAUSED, _, None) => format!("{account} is no longer {what}"),
        (_, _, Some(after)) if *is_new => format!("The {role} of the new account {account} is {after}"),
        (_, Some(before), Some(after)) => format!("The {role} of {account} changes from {before} to {after}"),
        (_, None, Some(after)) => format!("The {role} of {account} becomes {after}"),
        (_, Some(before), None) => format!("The {role} of {account}, {before}, is removed"),
        (_, None, None) => format!("The {role} of {account} is removed"),
    }
}

fn control_data(Control { address, what, before, after, .. }: &Control) -> Value {
    json!({ "address": address, "what": what, "before": before, "after": after })
}

fn severity(inspection: &Inspection, control: &Control) -> Severity {
    let holder = control.after.as_ref().and_then(|after| after.parse::<SolanaAddress>().ok());
    let is_fee_payer = holder == Some(inspection.transaction.fee_payer());
    match (control.what, &control.after) {
        ("validator", _) => Severity::Low,
        _ if control.is_new && (is_fee_payer || holder.is_none()) => Severity::Info,
        // Whoever may withdraw from a new stake or nonce account has the SOL that was put into it.
        ("withdraw_authority" | "nonce_authority", _) => Severity::High,
        _ if control.is_new => Severity::Low,
        (_, None) => Severity::Medium,
        _ => Severity::High,
    }
}
