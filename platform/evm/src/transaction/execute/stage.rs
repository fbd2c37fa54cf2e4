//! One transaction's way through the machine: its nonce, its funds and its authorizations.

use std::collections::BTreeMap;

use alloy::{
    eips::eip7702::{self, RecoveredAuthority, RecoveredAuthorization},
    primitives::{Address, U256},
};
use inquest_gateway::Receipt;
use inquest_policies::EvmRules;
use inquest_transaction::{Authorization, EvmTransaction};
use revm::context::{TransactionType, TxEnv, either::Either};

use super::{
    Execution, Obstacle,
    execution::is_of_contract,
    price::{self, Price, cost},
    rollup::{self, DEPOSIT, L1Gas},
};
use crate::{
    local::{Cell, Changes, Lab, Run, State, Verdict},
    tools::delegate_of,
};

/// The sender of a transaction that names none. Number 0 calls the getters.
const ANYONE: u8 = 1;

/// Where a session's transactions start from.
#[derive(Debug)]
pub(crate) struct Stage {
    start: State,
    /// For a mined transaction.
    receipt: Option<Receipt>,
    l1_gas: L1Gas,
}

/// Who bears a transaction's fees.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Payer {
    Sender,
    /// It runs for free, as when it is not yet known who will send it.
    Nobody,
}

/// What is known of a transaction's costs beyond its own fields.
#[derive(Clone, Copy, Debug)]
pub(super) enum Bill<'a> {
    /// It is yet to be sent. On Arbitrum chains, with the node's estimate of its gas for L1.
    Pending(Option<u64>),
    Mined(Option<&'a Receipt>),
    Waived,
}

impl Stage {
    pub(super) fn pending(l1_gas: L1Gas) -> Self {
        Self { start: State::pinned(), receipt: None, l1_gas }
    }

    pub(super) fn mined(start: State, receipt: Receipt) -> Self {
        Self { start, receipt: Some(receipt), l1_gas: L1Gas::new() }
    }

    /// The pinned block's state or, for a mined transaction, the state after those before it.
    pub(crate) fn state(&self) -> State {
        self.start.clone()
    }

    /// Runs a transaction and moves `state` on.
    pub(crate) fn transact(
        &self,
        lab: &mut Lab<'_>,
        state: &mut State,
        transaction: &EvmTransaction,
        payer: Payer,
    ) -> Execution {
        let bill = match (payer, &self.receipt) {
            (Payer::Nobody, _) => Bill::Waived,
            (Payer::Sender, Some(receipt)) => Bill::Mined(Some(receipt)),
            (Payer::Sender, None) => Bill::Pending(self.l1_gas.get(&transaction.data).copied()),
        };
        if transaction.from.is_none() {
            let (anyone, held) = (lab.probe(ANYONE), lab.balance(state, lab.probe(ANYONE)));
            state.set_balance(anyone, held.max(transaction.value));
        }
        let mut before = state.clone();
        let mut execution = apply(lab, state, transaction, bill);
        execution.logs.retain(is_of_contract);
        if !execution.loan.is_zero() {
            let held = lab.balance(&before, execution.sender);
            before.set_balance(execution.sender, held.saturating_add(execution.loan));
        }
        Execution { before, after: state.clone(), ..execution }
    }
}

/// The same, without keeping the states, which for a whole block would copy each of them.
pub(super) fn apply(lab: &mut Lab<'_>, state: &mut State, transaction: &EvmTransaction, bill: Bill<'_>) -> Execution {
    let (block, sender) = (*lab.block(), transaction.from.unwrap_or(lab.probe(ANYONE)));
    let is_deposit = transaction.tx_type == Some(DEPOSIT);
    let (is_free, mut price) = (is_deposit || matches!(bill, Bill::Waived), Price::of(transaction, &block));
    if is_free {
        price = price.waived();
    }
    // A block vouches for its transactions' nonces, which saves a request for each sender.
    let next = match (bill, transaction.nonce) {
        (Bill::Mined(_), Some(nonce)) if !is_deposit => nonce,
        _ => lab.nonce(state, sender),
    };
    let nonce = transaction.nonce.filter(|_| !is_deposit).unwrap_or(next);
    let held = lab.balance(state, sender).saturating_add(U256::from(transaction.mint.unwrap_or(0)));
    let (l1_gas, l1_fee) = match (block.rules, bill) {
        (EvmRules::Ethereum, _) => (0, Some(U256::ZERO)),
        _ if is_free => (0, Some(U256::ZERO)),
        (_, Bill::Mined(Some(&Receipt { gas_used_for_l1: Some(gas), .. })) | Bill::Pending(Some(gas))) => {
            (gas, Some(cost(gas, price.gas)))
        }
        (_, Bill::Mined(Some(receipt))) => (0, Some(receipt.l1_fee.unwrap_or_default())),
        (EvmRules::Base, _) => (0, rollup::l1_fee(lab, state, transaction, &price, nonce)),
        (EvmRules::Arbitrum, _) => (0, None),
    };
    let gas = price.gas_limit.saturating_sub(if transaction.gas.is_some() { l1_gas } else { 0 });

    // The machine takes the whole limit's price first. A limit that only stands in for an estimate is advanced.
    let advance = price.fees(gas, None).total();
    let funds = match transaction.gas {
        Some(_) => held.saturating_sub(l1_fee.unwrap_or_default()).max(advance.saturating_add(transaction.value)),
        None => held.saturating_add(advance),
    };
    let mut execution = Execution::idle(sender, price.gas_limit, Verdict::Unknown);
    let mut effects = Changes::account(sender, held, next);
    // A balance that could not be read is not a balance of zero.
    if transaction.value > held && lab.known_code(state, sender).is_some() {
        execution.verdict = Verdict::Halted("it sends more ETH than its sender holds".into());
    } else {
        state.apply(&Changes::account(sender, funds, nonce));
        let applied = authorize(lab, state, transaction, (sender, nonce));
        let run = lab.transact(state, environment(transaction, sender, nonce, gas, &price));
        (execution.verdict, execution.native) = (verdict(&run), run.native);
        if !run.calls.is_empty() {
            let operator_fee = match (block.rules, bill) {
                (EvmRules::Base, Bill::Pending(_)) => rollup::operator_fee(lab, state, run.gas_used),
                _ => U256::ZERO,
            };
            execution.fees = price.fees(run.gas_used, l1_fee.map(|fee| fee.saturating_add(operator_fee)));
            let left = run.effects.balance(sender).unwrap_or(funds);
            let credit = held.saturating_add(left.saturating_sub(funds));
            let debit = funds.saturating_sub(left).saturating_add(execution.fees.rollup.unwrap_or_default());
            execution.loan = debit.saturating_sub(credit);
            execution.applied = applied;
            effects = record(&mut execution, run, l1_gas, transaction.to.is_none());
            effects.set_balance(sender, credit.saturating_sub(debit));
        }
    }
    if is_deposit && execution.calls.is_empty() && execution.native.is_none() {
        // A deposit is never refused. It fails, having minted its ETH and used all its gas.
        (execution.gas_used, effects) = (price.gas_limit, Changes::account(sender, held, nonce.saturating_add(1)));
    }
    state.apply(&effects);

    let reserved = transaction.gas.map_or(execution.gas_used, |_| price.gas_limit).saturating_sub(l1_gas);
    let needs = [transaction.value, execution.fees.rollup.unwrap_or_default()]
        .into_iter()
        .fold(price.reserve(reserved), U256::saturating_add);
    if needs > held && transaction.from.is_some() && !is_deposit {
        execution.obstacles.push(Obstacle::CannotPay { needs, has: held });
    }
    if let Bill::Pending(_) = bill {
        execution.obstacles.extend(price::obstacles(transaction, &block));
        execution.obstacles.extend((nonce < next).then_some(Obstacle::NonceUsed { given: nonce, next }));
        execution.obstacles.extend((nonce > next).then_some(Obstacle::NonceAhead { given: nonce, next }));
        execution.filled = price::filled(transaction, &price, nonce);
    }
    Execution { effects, ..execution }
}

/// Moves what a run saw into the execution, and gives what it changed.
fn record(execution: &mut Execution, run: Run, l1_gas: u64, is_deployment: bool) -> Changes {
    execution.gas_used = run.gas_used.saturating_add(l1_gas);
    let preimages = |cell: &Cell| (*cell, run.preimages_of(cell.slot).into_iter().map(<[u8]>::to_vec).collect());
    execution.preimages = run.effects.slots.keys().map(preimages).collect();
    execution.logs = run.logs;
    execution.calls = run.calls;
    execution.written = run.effects.slots.clone();
    execution.recoded = run.effects.recoded().collect();
    if let Some(own) = execution.calls.first_mut() {
        (own.gas, own.gas_used) = (execution.gas_limit, execution.gas_used);
        execution.created = (is_deployment && !own.is_undone).then_some(own.to);
    }
    run.effects
}

fn verdict(run: &Run) -> Verdict {
    match (&run.verdict, run.calls.first().and_then(|own| own.error.clone())) {
        (Verdict::Halted(_), Some(plain_words)) => Verdict::Halted(plain_words),
        (verdict, _) => verdict.clone(),
    }
}

/// Which authorizations the chain will take, by EIP-7702's rules. This also has their authorities' nonces fetched.
fn authorize(
    lab: &mut Lab<'_>,
    state: &State,
    transaction: &EvmTransaction,
    (sender, nonce): (Address, u64),
) -> Vec<bool> {
    let mut nonces = BTreeMap::from([(sender, nonce.saturating_add(1))]);
    let this_chain = U256::from(lab.block().chain_id);
    let judge = |&Authorization { chain_id, nonce, authority, .. }| {
        authority.filter(|_| chain_id.is_zero() || chain_id == this_chain).is_some_and(|authority| {
            let code = lab.known_code(state, authority).unwrap_or_default();
            let next = nonces.entry(authority).or_insert_with(|| lab.nonce(state, authority));
            let holds = *next == nonce && nonce < u64::MAX && (code.is_empty() || delegate_of(&code).is_some());
            *next += u64::from(holds);
            holds
        })
    };
    transaction.authorizations.iter().map(judge).collect()
}

fn environment(transaction: &EvmTransaction, sender: Address, nonce: u64, gas_limit: u64, price: &Price) -> TxEnv {
    let recovered = |&Authorization { chain_id, delegate, nonce, authority }| {
        let authority = authority.map_or(RecoveredAuthority::Invalid, RecoveredAuthority::Valid);
        let unsigned = eip7702::Authorization { chain_id, address: delegate, nonce };
        Either::Right(RecoveredAuthorization::new_unchecked(unsigned, authority))
    };
    // The price is settled, so the type decides only which of the lists count.
    let tx_type = match transaction.tx_type.map(TransactionType::from) {
        Some(stated @ (TransactionType::Eip4844 | TransactionType::Eip7702)) => stated,
        _ if !transaction.authorizations.is_empty() => TransactionType::Eip7702,
        _ if !transaction.blob_hashes.is_empty() => TransactionType::Eip4844,
        _ if !transaction.access_list.is_empty() => TransactionType::Eip2930,
        _ => TransactionType::Legacy,
    };
    TxEnv {
        tx_type: tx_type as u8,
        caller: sender,
        gas_limit,
        gas_price: price.gas,
        kind: transaction.to.into(),
        value: transaction.value,
        data: transaction.data.clone(),
        nonce,
        chain_id: None,
        access_list: transaction.access_list.clone(),
        gas_priority_fee: Some(price.gas),
        blob_hashes: transaction.blob_hashes.clone(),
        max_fee_per_blob_gas: price.blob,
        authorization_list: transaction.authorizations.iter().map(recovered).collect(),
    }
}
