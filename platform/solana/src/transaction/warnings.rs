//! `solana.tx.warning`: what is seldom meant.

use inquest_declaration::Severity;
use inquest_engine::{Finding, StepError};
use inquest_gateway::Citations;
use inquest_policies::SolanaAddress;
use serde_json::json;
use solana_account_decoder::parse_nonce::{UiNonceState, parse_nonce};

use super::{
    Inspection, balances::Change, controls::Grant, effects::is_unlimited, instructions::Instruction, is_on_curve,
    resolved::Resolved, view::View,
};
use crate::{
    lookup::key,
    token::{TokenState, is_nobody, sol},
};

pub(super) const CHECK: &str = "solana.tx.warning";
/// 0.1 SOL, the price of 20,000 signatures.
const HIGH_FEE_LAMPORTS: u64 = 100_000_000;

pub(super) fn findings(inspection: &Inspection) -> Vec<Finding> {
    let Inspection { transaction, instructions, effects, before, cites, .. } = inspection;
    let of_grants =
        effects.grants.iter().flat_map(|grant| [unlimited(inspection, grant), plain_key(inspection, grant)]);
    let of_gains = effects.changes.iter().filter(|change| change.amount > 0).map(|gain| misdirected(inspection, gain));
    of_grants
        .chain(of_gains)
        .chain([high_fee(inspection), durable_nonce(transaction, instructions, Some(before), cites)])
        .flatten()
        .collect()
}

fn warning(kind: &str, address: SolanaAddress, severity: Severity, title: String, cites: &Citations) -> Finding {
    Finding::found(CHECK, severity, title, cites).with_data(json!({ "kind": kind, "address": address }))
}

fn high_fee(Inspection { transaction, is_mined, fee, cites, .. }: &Inspection) -> Option<Finding> {
    // Another node may charge what this one does not.
    let (payer, most) = (transaction.fee_payer(), if *is_mined { fee.total } else { fee.total.max(fee.offered) });
    let title = format!("The fee is very high: {payer} pays {}", sol(most));
    (most > HIGH_FEE_LAMPORTS).then(|| warning("high_fee", payer, Severity::High, title, cites))
}

fn unlimited(inspection: &Inspection, grant: &Grant) -> Option<Finding> {
    let Grant { spender, account, .. } = *grant;
    let title = format!("The approval is unlimited: {spender} can take all that {account} ever holds");
    is_unlimited(&inspection.parties, grant)
        .then(|| warning("unlimited_approval", spender, Severity::High, title, &inspection.cites))
}

fn plain_key(Inspection { parties, cites, .. }: &Inspection, &Grant { spender, .. }: &Grant) -> Option<Finding> {
    if !is_on_curve(spender) {
        return None;
    }
    match parties.account(spender) {
        None => {
            let error = StepError::citing("its account could not be read", cites.clone());
            Some(Finding::not_checked(CHECK, &format!("Whether the spender {spender} is a plain key"), error))
        }
        Some(account) if matches!(account.and_then(TokenState::of), Some(TokenState::Multisig(_))) => None,
        Some(_) => {
            let title = format!("The spender {spender} is a plain key: no program limits what its holder takes");
            Some(warning("spender_is_key", spender, Severity::High, title, cites))
        }
    }
}

fn misdirected(inspection: &Inspection, &Change { party, mint, amount }: &Change) -> Option<Finding> {
    let Inspection { parties, effects, before, cites, .. } = inspection;
    // The rent of the account that takes misdirected tokens needs no warning of its own.
    let is_paid = parties.ledger.get(party).is_some_and(|[before, after]| after.lamports > before.lamports);
    let gets_tokens =
        effects.changes.iter().any(|change| change.party == party && change.mint.is_some() && change.amount > 0);
    if mint.is_none() && gets_tokens && !is_paid {
        return None;
    }
    let state = parties.account(party).flatten().and_then(TokenState::of);
    let (kind, place) = match (mint, state) {
        _ if is_nobody(party.0.into()) => ("sent_to_nowhere", "for which no one can sign"),
        (Some(mint), _) if mint == party => ("sent_to_token", "which is the token's own mint"),
        (Some(_), Some(TokenState::Mint(_))) => ("sent_to_token", "which is a mint, not a wallet"),
        // A program's vault may be its own owner.
        (Some(_), Some(TokenState::Account(held))) if key(held.owner) != party => {
            ("sent_to_token", "which is a token account, not a wallet")
        }
        // A mint that is made or grows is paid its rent.
        (None, Some(TokenState::Mint(_)))
            if before.get(party).flatten().map(|account| account.data.len())
                == parties.account(party).flatten().map(|account| account.data.len()) =>
        {
            ("sent_to_token", "which is a mint, not a wallet")
        }
        (Some(_), None) => {
            let question = format!("Whether the receiver {party} is a mint or a token account");
            return parties.unread.get(&party).map(|error| Finding::not_checked(CHECK, &question, error.clone()));
        }
        _ => return None,
    };
    let title = format!("{} goes to {party}, {place}", parties.amount(amount.unsigned_abs(), mint));
    Some(warning(kind, party, Severity::High, title, cites))
}

/// A transaction whose first instruction advances a nonce has that nonce in place of a blockhash.
pub(super) fn durable_nonce(
    transaction: &Resolved,
    instructions: &[Instruction],
    before: Option<&View>,
    cites: &Citations,
) -> Option<Finding> {
    let first = instructions.first().filter(|_| transaction.has_durable_nonce())?;
    let (account, authority) = (first.address(&["nonceAccount"])?, first.address(&["nonceAuthority"])?);
    let stored = before.and_then(|before| parse_nonce(&before.get(account)??.data).ok());
    let is_stale = matches!(
        stored,
        Some(UiNonceState::Initialized(stored)) if stored.blockhash != transaction.message.recent_blockhash().to_string()
    );
    let stale = is_stale.then(|| "Its nonce is not the one in that account now, so it cannot land as it is.".into());
    let title = "It uses a durable nonce: once signed it does not expire, and can be sent at any later time".into();
    let how = format!("It stays valid until {authority} advances the nonce in {account}.");
    Some(warning("durable_nonce", account, Severity::Medium, title, cites).with_details([how].into_iter().chain(stale)))
}
