//! A transaction that has landed, from the node's record of it. No node keeps the accounts as they then were, so
//! balances are the record's, and approvals and authorities are those that its instructions state.

use std::collections::BTreeMap;

use inquest_engine::StepError;
use inquest_gateway::{Cited, Reader, SolanaBalances, SolanaFailure};
use serde_json::json;

use super::{
    Effects, Inspection,
    balances::{Custody, Ledger},
    controls::{Control, IMPLEMENTATION, KEEPERS, OWNER, PROGRAM},
    fee::Fee,
    instructions::{self, Instruction, Program},
    is_on_curve,
    parties::Parties,
    resolved::Resolved,
    stated::Stated,
    view::View,
};

pub(super) async fn inspect(reader: &Reader, signature: [u8; 64], is_input: bool) -> Result<Inspection, StepError> {
    let Cited { value: record, mut cites } = reader.solana_transaction(signature).await?;
    let misfit = || StepError::citing("the node's record does not fit the transaction in it", cites.clone());
    let transaction = Resolved { message: record.message.clone(), loaded: record.loaded.clone() };
    let meta = record.meta.clone();
    let inner = Option::<Vec<_>>::from(meta.inner_instructions);
    let instructions = instructions::decode(&transaction, inner.as_deref().unwrap_or_default()).ok_or_else(misfit)?;
    let has_token_balances = meta.pre_token_balances.is_some() && meta.post_token_balances.is_some();
    let side = |lamports, tokens: Option<_>| {
        let tokens = tokens.filter(|_| has_token_balances).unwrap_or_default();
        SolanaBalances::decode(Some(lamports), Some(tokens)).ok_or_else(misfit)
    };
    let balances = [
        side(meta.pre_balances, meta.pre_token_balances.into())?,
        side(meta.post_balances, meta.post_token_balances.into())?,
    ];
    let mut ledger = Ledger::reported(&transaction.addresses(), &balances).ok_or_else(misfit)?;

    let fee = Fee::recorded(&transaction.message, meta.fee, ledger.burnt());
    let mut effects = Effects::default();
    if !has_token_balances {
        effects.balance_gaps.push("the node's record has no token balances".into());
    }
    if inner.is_none() {
        effects.control_gaps.push("the node's record has no inner instructions".into());
    }
    if meta.err.is_none() {
        add_stated(&instructions, record.slot, &ledger, &mut effects);
        add_keepers(&instructions, &effects.controls, &mut ledger);
    }
    effects.changes = ledger.changes(transaction.fee_payer(), fee.total);
    let mut parties = Parties::new(ledger, &balances, BTreeMap::new());
    // A creator could otherwise reach any address, by naming a transaction that holds it.
    if is_input {
        for address in transaction.addresses() {
            reader.admit(address, "an account of the transaction", &cites);
        }
        parties.read(reader, &transaction, &effects, &mut cites).await;
    }
    Ok(Inspection {
        fee,
        transaction,
        is_mined: true,
        keeps_nonce: false,
        slot: record.slot,
        error: meta.err.map(|error| SolanaFailure(json!(error))),
        logs: Option::from(meta.log_messages).unwrap_or_default(),
        units: meta.compute_units_consumed.into(),
        instructions,
        effects,
        before: View::default(),
        parties,
        cites,
    })
}

/// A record names the owners of token accounts. Who keeps any other shows only where they withdraw, or change.
fn add_keepers(instructions: &[Instruction], controls: &[Control], ledger: &mut Ledger) {
    let custody = |keeper| Custody { keeper, is_encumbered: false };
    for instruction in instructions {
        let (account, keeper): (&[_], &[_]) = match (instruction.program, instruction.name.as_deref()) {
            (Program::Stake | Program::Vote, Some("withdraw")) => {
                (&["stakeAccount", "voteAccount"], &["withdrawAuthority"])
            }
            (Program::System, Some("withdrawFromNonce")) => (&["nonceAccount"], &["nonceAuthority"]),
            (Program::Loader, Some("close")) => (&["account"], &["authority"]),
            (Program::LookupTable, Some("closeLookupTable")) => (&["lookupTableAccount"], &["lookupTableAuthority"]),
            _ => continue,
        };
        if let Some(account) = instruction.address(account) {
            ledger.set_custody(account, [custody(instruction.address(keeper)); 2]);
        }
    }
    for control in controls.iter().filter(|control| control.what != OWNER && KEEPERS.contains(&control.what)) {
        let sides = [&control.before, &control.after].map(|side| side.as_ref().and_then(|keeper| keeper.parse().ok()));
        ledger.set_custody(control.address, sides.map(custody));
    }
}

fn add_stated(instructions: &[Instruction], slot: u64, ledger: &Ledger, effects: &mut Effects) {
    let Stated { mut grants, mut controls } = Stated::of(instructions, Some(slot));
    let exists = |address| ledger.get(address).map_or([false; 2], |sides| sides.map(|side| side.lamports > 0));
    let is_allocated = |address| {
        instructions.iter().any(|instruction| {
            (instruction.is("allocate") || instruction.is("allocateWithSeed"))
                && instruction.address(&["account"]) == Some(address)
        })
    };
    // As when accounts are compared: closing and creating are no changes of control.
    controls.retain(|&Control { address, what, .. }| match (exists(address), what) {
        ([_, false], _) => what == IMPLEMENTATION,
        ([false, _], PROGRAM) => is_on_curve(address) && !is_allocated(address),
        _ => true,
    });
    grants.retain(|grant| matches!(exists(grant.account), [_, true]));
    for grant in &mut grants {
        grant.mint = grant.mint.or(ledger.tokens(grant.account).map(|tokens| tokens.mint));
    }
    (effects.grants, effects.controls) = (grants, controls);

    let can_control = |program| {
        use Program::*;
        matches!(program, System | Token | Token2022 | Stake | Vote | Loader | LookupTable)
    };
    let undecoded = instructions.iter().find(|one| one.name.is_none() && can_control(one.program));
    effects.control_gaps.extend(undecoded.map(|one| format!("an instruction of {} is not decoded", one.program_id)));
}
