//! Brings a mined transaction's block to where that transaction began, and holds the result to its receipt.

use alloy::{
    consensus::{self, ReceiptEnvelope, TxType, proofs::calculate_receipt_root},
    eips::{
        eip2935::HISTORY_STORAGE_ADDRESS,
        eip4788::{BEACON_ROOTS_ADDRESS, SYSTEM_ADDRESS},
    },
    primitives::{Address, B256, Bytes},
};
use futures::future::{OptionFuture, join};
use inquest_engine::{StepError, text};
use inquest_gateway::{Cited, Header, MinedTransaction, Reader, Receipt};
use inquest_policies::EvmRules;
use inquest_transaction::EvmTransaction;

use super::{
    Execution, Opening, Reported, Session, Stage, prefetch,
    reported::logs_of,
    rollup::{ARBITRUM_DEPOSIT, ARBITRUM_INTERNAL, DEPOSIT},
    stage::{Bill, apply},
};
use crate::local::{Changes, Lab, Message, State, Verdict, World, rules_of};

/// A mined transaction that ran here as it did on the chain.
#[derive(Debug)]
pub(crate) struct Mined {
    pub(crate) transaction: EvmTransaction,
    pub(crate) block_number: u64,
    /// Its position in the block.
    pub(crate) index: usize,
    /// Sentences on how it was run.
    pub(crate) note: String,
    /// What the transactions before it gave here.
    earlier: Vec<consensus::Receipt>,
    earlier_types: Vec<Option<u8>>,
}

/// A block, run up to some transaction.
#[derive(Clone, Debug, Default)]
struct Progress {
    state: State,
    receipts: Vec<consensus::Receipt>,
    /// Those that only the chain's own nodes can run.
    left_out: usize,
    /// The position of the first that its sender could not have sent.
    invalid: Option<usize>,
}

pub(super) async fn open(reader: &Reader, hash: B256, is_input: bool) -> Result<Opening, StepError> {
    let (header, mined) = join(reader.header(), reader.mined_transaction(hash)).await;
    let (header, Cited { value: mined, cites }) = (header?, mined?);
    let (pinned, parent) = (header.value.number, mined.receipt.block_number.saturating_sub(1));
    let why = if !is_input {
        "only a transaction that is the run's input is run again".to_owned()
    } else if pinned != parent && reader.has_named_block() {
        format!("the run reads block {pinned}, and running it takes block {parent}")
    } else if pinned != parent {
        format!("the node lacks the state of block {parent}, which an archive node has")
    } else {
        let mut world = World::for_transactions(reader, header, mined.transaction.to.unwrap_or_default());
        match replay(reader, &mut world, &mined).await {
            Ok(Cited { value: (stage, mined), cites: mut all }) => {
                all.add(&cites);
                let session = Session { reader: reader.clone(), world, stage, mined: Some(mined), cites: all };
                return Ok(Opening::Ready(Box::new(session)));
            }
            Err(error) => error.reason,
        }
    };
    Ok(Opening::Reported(Box::new(Reported::of_receipt(reader, Cited { value: &mined, cites }, &why)?)))
}

async fn replay(
    reader: &Reader,
    world: &mut World,
    own: &MinedTransaction,
) -> Result<Cited<(Stage, Mined)>, StepError> {
    let (MinedTransaction { transaction, receipt }, rules) = (own, rules_of(reader.network()));
    if !is_runnable(transaction) {
        return Err(StepError::new("only the chain's own nodes can run its type of transaction"));
    }
    // A rollup's fees for L1 follow from signed bytes, which are not kept.
    let receipts = OptionFuture::from((rules != EvmRules::Ethereum).then(|| reader.next_receipts()));
    let (block, receipts) = join(reader.next_block(), receipts).await;
    let Cited { value: block, mut cites } = block?;
    let receipts = receipts.and_then(Result::ok).map(|receipts| receipts.noted_in(&mut cites)).unwrap_or_default();
    let (header, hash) = (&block.header, receipt.transaction_hash);
    let index = header.transactions.iter().position(|other| *other == hash);
    let Some(([earlier @ .., _], index)) = index.and_then(|index| Some((block.transactions.get(..=index)?, index)))
    else {
        return Err(StepError::new(format!("the node's block {} does not hold it", header.number)));
    };

    world.enter(header, receipt.blob_gas_price.and_then(|price| price.try_into().ok()));
    let mut wanted = prefetch::parties(block.transactions.get(..=index).unwrap_or_default());
    wanted.accounts.extend(system_calls(header, rules).flat_map(|call| [call.from, call.to]));
    wanted.addresses().for_each(|address| reader.admit(address, "a party to the transaction's block", &cites));
    world.prefetch(wanted).await;

    // What rests on no guess is not run again.
    let mut firm: Option<Progress> = None;
    let settled = world.settle(|lab| {
        let (mut progress, mut is_firm) =
            firm.clone().map_or_else(|| lab.watching(|lab| begin(lab, header)), |it| (it, true));
        firm = is_firm.then(|| progress.clone());
        for (position, transaction) in earlier.iter().enumerate().skip(progress.receipts.len()) {
            let known =
                receipts.get(position).filter(|it| Some(&it.transaction_hash) == header.transactions.get(position));
            let (execution, is_sure) = lab.watching(|lab| precede(lab, &mut progress.state, transaction, known));
            is_firm &= is_sure;
            progress.note(execution.as_ref(), rules);
            if let Some(firm) = firm.as_mut().filter(|_| is_firm) {
                firm.note(execution.as_ref(), rules);
                firm.state.apply(execution.as_ref().map_or(&Changes::default(), |execution| &execution.effects));
            }
        }
        let execution = apply(lab, &mut progress.state.clone(), transaction, Bill::Mined(Some(receipt)));
        (progress, execution)
    });
    let (progress, execution) = settled.await?.noted_in(&mut cites);
    progress.check(&execution, receipt, rules)?;

    let mined = Mined {
        transaction: transaction.clone(),
        block_number: header.number,
        index,
        note: progress.describe(world.header().number),
        earlier: progress.receipts,
        earlier_types: earlier.iter().map(|transaction| transaction.tx_type).collect(),
    };
    Ok(Cited { value: (Stage::mined(progress.state, receipt.clone()), mined), cites })
}

/// What a block tells two contracts before its transactions, by EIP-4788 and EIP-2935. ArbOS does without.
fn system_calls(header: &Header, rules: EvmRules) -> impl Iterator<Item = Message> {
    let call = |contract: Address, word: Option<B256>| Some(Message::new(SYSTEM_ADDRESS, contract, word?.0));
    let calls = [
        call(BEACON_ROOTS_ADDRESS, header.parent_beacon_block_root),
        call(HISTORY_STORAGE_ADDRESS, header.requests_hash.map(|_| header.parent_hash)),
    ];
    calls.into_iter().flatten().filter(move |_| rules != EvmRules::Arbitrum)
}

fn begin(lab: &mut Lab<'_>, header: &Header) -> Progress {
    let mut progress = Progress::default();
    for call in system_calls(header, lab.block().rules) {
        let run = lab.run(&progress.state, &call);
        progress.state.apply(&run.effects);
    }
    progress
}

fn is_runnable(transaction: &EvmTransaction) -> bool {
    transaction.tx_type.is_none_or(|stated| stated == DEPOSIT || TxType::try_from(stated).is_ok())
}

/// Runs a transaction that came before. `None` if only the chain's own nodes can.
fn precede(
    lab: &mut Lab<'_>,
    state: &mut State,
    transaction: &EvmTransaction,
    receipt: Option<&Receipt>,
) -> Option<Execution> {
    let mut done = Execution::idle(Address::ZERO, 0, Verdict::Returned(Bytes::new()));
    match (transaction.tx_type, transaction.to) {
        (Some(ARBITRUM_INTERNAL), _) => Some(done),
        (Some(ARBITRUM_DEPOSIT), Some(to)) => {
            done.effects.set_balance(to, lab.balance(state, to).saturating_add(transaction.value));
            state.apply(&done.effects);
            Some(done)
        }
        _ if !is_runnable(transaction) => None,
        _ => {
            let execution = lab.despite_native_code(|lab| apply(lab, state, transaction, Bill::Mined(receipt)));
            execution.native.is_none().then_some(execution)
        }
    }
}

impl Progress {
    fn gas_used(&self) -> u64 {
        self.receipts.last().map_or(0, |last| last.cumulative_gas_used)
    }

    fn note(&mut self, execution: Option<&Execution>, rules: EvmRules) {
        let is_invalid = |execution: &Execution| execution.calls.is_empty() || !execution.obstacles.is_empty();
        // On a rollup a sender's balance can be off by an estimated fee.
        if rules == EvmRules::Ethereum && execution.is_some_and(is_invalid) {
            self.invalid.get_or_insert(self.receipts.len());
        }
        self.left_out += usize::from(execution.is_none());
        self.receipts.push(consensus::Receipt {
            status: execution.is_some_and(Execution::succeeded).into(),
            cumulative_gas_used: self.gas_used().saturating_add(execution.map_or(0, |execution| execution.gas_used)),
            logs: execution.map(|execution| execution.logs.clone()).unwrap_or_default(),
        });
    }

    /// Fails unless the chain saw what was seen here.
    fn check(&self, execution: &Execution, receipt: &Receipt, rules: EvmRules) -> Result<(), StepError> {
        let all_gas = self.gas_used().saturating_add(execution.gas_used);
        let is_block_whole = self.left_out == 0 && rules != EvmRules::Arbitrum;
        let difference = if let Some(position) = self.invalid.filter(|_| is_block_whole) {
            format!("transaction {position} of its block is invalid")
        } else if receipt.status.is_some_and(|status| (status == 1) != execution.succeeded()) {
            format!("it {}", execution.ending())
        } else if !logs_of(receipt).eq(execution.logs.iter().cloned()) {
            "it emits other logs".to_owned()
        } else if receipt.gas_used != execution.gas_used {
            format!("it uses {} gas, not {}", execution.gas_used, receipt.gas_used)
        } else if is_block_whole && receipt.cumulative_gas_used.is_some_and(|gas| gas != all_gas) {
            "the transactions before it use another amount of gas".to_owned()
        } else {
            return Ok(());
        };
        Err(StepError::new(format!("run here, {difference}, so the chain's rules or state are not those of this run")))
    }

    fn describe(&self, parent: u64) -> String {
        let earlier = match self.receipts.len() {
            0 => "as the first of its block".to_owned(),
            count => format!("after the {} before it", text::count(count, "transaction")),
        };
        let ran = format!("It ran on the state of block {parent}, {earlier}, and matches its receipt.");
        match self.left_out {
            0 => ran,
            count => {
                format!("{ran} Of those, {count} could not run outside the chain's own nodes, and had no part in it.")
            }
        }
    }
}

impl Mined {
    /// The gas that the transactions before it used here.
    pub(crate) fn earlier_gas(&self) -> u64 {
        self.earlier.last().map_or(0, |last| last.cumulative_gas_used)
    }

    /// The root of their receipts, as a block that ended there would state it. `None` if any is of a rollup's own type.
    pub(crate) fn earlier_receipts_root(&self) -> Option<B256> {
        let seal = |(receipt, stated): (&consensus::Receipt, &Option<u8>)| {
            Some(ReceiptEnvelope::from_typed(stated.unwrap_or(0).try_into().ok()?, receipt.clone()))
        };
        let receipts: Option<Vec<_>> = self.earlier.iter().zip(&self.earlier_types).map(seal).collect();
        Some(calculate_receipt_root(&receipts?))
    }
}
