//! Simulates a message, and compares its writable accounts before and after.
//!
//! A node cannot be asked for a slot, so "before" may be older than the simulation. It is then read once more, and
//! what moved in between is reported as unknown, never as the transaction's doing.

use std::collections::BTreeMap;

use inquest_engine::StepError;
use inquest_gateway::{Citations, Reader, SolanaAccount, SolanaFailure, SolanaSimulation};
use inquest_policies::SolanaAddress;
use solana_sdk_ids::sysvar;
use solana_transaction_error::TransactionError::BlockhashNotFound;

use super::{
    Effects, Inspection,
    balances::{Holding, Ledger},
    controls::{Controls, DELEGATE, Layout, OWNER},
    fee::{self, Fee},
    instructions, listed,
    parties::Parties,
    resolved::Resolved,
    stated::Stated,
    view::View,
};
use crate::lookup::key;

const MOVED: &str = "other transactions changed these accounts while they were being read, so inspect it again";

pub(super) async fn inspect(
    reader: &Reader,
    transaction: Resolved,
    mut cites: Citations,
) -> Result<Inspection, StepError> {
    if fee::inner_signatures(&transaction.message) > 0 {
        let reason = "its instructions carry signatures, which a node could use, so it was not sent to one";
        return Err(StepError::citing(reason, cites));
    }
    let writable = transaction.writable();
    let before = View::read(reader, &writable, &mut cites).await;
    let Resolved { message, loaded } = &transaction;
    let mut simulation = reader.solana_simulate(message, loaded).await?.noted_in(&mut cites);
    // Some nodes hold the replaced blockhash to the nonce account, and so fail every such transaction.
    let keeps_nonce = simulation.error.as_ref().and_then(SolanaFailure::known) == Some(BlockhashNotFound);
    if keeps_nonce {
        if !transaction.has_durable_nonce() {
            return Err(StepError::citing("the node did not replace the blockhash", cites));
        }
        simulation = reader.solana_simulate_with_nonce(message, loaded).await?.noted_in(&mut cites);
    }
    let inner = simulation.inner_instructions.as_deref().unwrap_or_default();
    let instructions = instructions::decode(&transaction, inner)
        .ok_or_else(|| StepError::citing("the node's inner instructions are not of this transaction", cites.clone()))?;

    let (mut effects, mut parties) = (Effects::default(), Parties::default());
    let mut fee = Fee::simulated(&transaction.message, &simulation, None);
    if simulation.error.is_none() {
        let is_older = |address: &SolanaAddress| before.slot_of(*address).is_some_and(|slot| slot != simulation.slot);
        let older: Vec<_> = writable.iter().copied().filter(is_older).collect();
        let again = View::read_again(reader, &older, &mut cites).await;
        let comparison = Comparison { writable: &writable, before: &before, again: &again, simulation: &simulation };

        let reported = simulation.balances.as_ref().and_then(|sides| Ledger::reported(&transaction.addresses(), sides));
        let mut ledger = reported.unwrap_or_else(|| comparison.ledger(&mut effects.balance_gaps));
        comparison.controls(&Stated::of(&instructions, Some(simulation.slot)), &mut ledger, &mut effects);
        let burnt = ledger.burnt().filter(|_| effects.balance_gaps.is_empty());
        fee = Fee::simulated(&transaction.message, &simulation, burnt);
        effects.changes = ledger.changes(transaction.fee_payer(), fee.total);
        parties = Parties::new(ledger, simulation.balances.iter().flatten(), simulation.accounts.clone());
        parties.read(reader, &transaction, &effects, &mut cites).await;
    }
    Ok(Inspection {
        transaction,
        is_mined: false,
        keeps_nonce,
        slot: simulation.slot,
        error: simulation.error.clone(),
        logs: simulation.logs.clone(),
        units: simulation.units,
        instructions,
        fee,
        effects,
        before,
        parties,
        cites,
    })
}

struct Comparison<'a> {
    writable: &'a [SolanaAddress],
    before: &'a View,
    again: &'a View,
    simulation: &'a SolanaSimulation,
}

impl Comparison<'_> {
    /// One aspect of every writable account, before and after. Those for which it is not known go into `gaps`.
    fn sides<T: PartialEq>(
        &self,
        aspect: impl Fn(SolanaAddress, Option<&SolanaAccount>) -> T,
        gaps: &mut Vec<String>,
    ) -> Vec<(SolanaAddress, [T; 2])> {
        let unread = |view: &View| {
            let cause = view.error.as_ref().map(ToString::to_string).unwrap_or_default();
            format!("these accounts could not be read ({cause})")
        };
        let sides = |address| -> Result<_, String> {
            let account = self.before.get(address).ok_or_else(|| unread(self.before))?;
            let before = aspect(address, account);
            if self.before.slot_of(address) != Some(self.simulation.slot)
                && aspect(address, self.again.get(address).ok_or_else(|| unread(self.again))?) != before
            {
                return Err(MOVED.into());
            }
            let after = match (self.simulation.accounts.get(&address), account) {
                (Some(after), _) => after.as_ref(),
                (None, None) if !self.simulation.accounts.is_empty() => None,
                // The runtime lets no transaction write to a program or a sysvar, whatever its message asks.
                (None, Some(account)) if is_locked(account) => Some(account),
                (None, _) => return Err("the node did not say what becomes of these accounts".into()),
            };
            Ok([before, aspect(address, after)])
        };
        let (mut known, mut unknown) = (Vec::new(), BTreeMap::<String, Vec<_>>::new());
        for address in self.writable {
            match sides(*address) {
                Ok(sides) => known.push((*address, sides)),
                Err(why) => unknown.entry(why).or_default().push(address),
            }
        }
        gaps.extend(unknown.into_iter().map(|(why, addresses)| format!("{why}: {}", listed(addresses))));
        known
    }

    fn ledger(&self, gaps: &mut Vec<String>) -> Ledger {
        Ledger(self.sides(|_, account| Holding::of(account), gaps))
    }

    fn controls(&self, stated: &Stated, ledger: &mut Ledger, effects: &mut Effects) {
        for (address, [before, after]) in self.sides(Controls::of, &mut effects.control_gaps) {
            ledger.set_custody(address, [before.custody(), after.custody()]);
            // An allowance that only shrinks is being spent, unless an instruction sets it anew.
            let grant = after.grant.filter(|grant| {
                before.grant.is_none_or(|old| old.spender != grant.spender || old.amount < grant.amount)
                    || stated.grants.iter().any(|approved| approved.account == address)
            });
            let changes = before.changes(address, &after).into_iter();
            effects.controls.extend(changes.filter(|control| control.what != DELEGATE || grant.is_none()));
            effects.grants.extend(grant);
            // A token account that is made for one owner and handed to another has no "before" that shows it.
            if before.layout != Layout::TokenAccount && after.layout == Layout::TokenAccount {
                let handed =
                    stated.controls.iter().filter(|control| (control.address, control.what) == (address, OWNER));
                effects.controls.extend(handed.cloned());
            }
            let data_before = self.before.get(address).flatten().map(|account| &account.data);
            let account_after = self.simulation.accounts.get(&address).and_then(Option::as_ref);
            match after.layout {
                _ if account_after.is_none_or(|account| Some(&account.data) == data_before) => {}
                Layout::Foreign => effects.opaque.push(address),
                Layout::Unreadable => {
                    effects.control_gaps.push(format!("{address} changes, and its layout is not wholly known"));
                }
                _ => {}
            }
        }
    }
}

fn is_locked(account: &SolanaAccount) -> bool {
    account.executable || account.owner == key(sysvar::ID)
}
