//! A holder's transfers, which a power may stop or tax.

use std::{collections::BTreeSet, sync::Arc};

use alloy::{
    primitives::{Address, U256},
    sol_types::SolEvent,
};

use super::{
    cast::{Cast, PURSE},
    patch::Patch,
    script::Script,
};
use crate::{
    local::{Cell, Lab, Message, Run, State},
    standards::Erc20::{Transfer, approveCall, transferCall, transferFromCall},
};

pub(super) const WHOLE_BPS: u64 = 10_000;
/// Longer than honest cooldowns, so that a cooldown which a call merely starts is not taken for a block.
pub(super) const SETTLING_SECONDS: u64 = 600;

/// One transfer, with the overrides that it needs.
#[derive(Clone, Debug)]
pub(super) struct Scenario {
    pub(super) kind: Move,
    pub(super) from: Address,
    pub(super) to: Address,
    pub(super) amount: U256,
    pub(super) patches: Vec<Patch>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Move {
    /// To another wallet.
    Transfer,
    /// To the pool, through a spender, as a router does it.
    Sale,
    /// A sale while the token holds enough of itself to swap its fees.
    SaleWithSwapBack,
    /// A sale that follows another.
    SecondSale,
    /// A sale of 1% of the supply.
    LargeSale,
    /// From the pool. Only its fee counts.
    Purchase,
    /// So small that a fee's cap does not bite. Only its fee counts.
    SmallTransfer,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Passage {
    /// It went through, less this much.
    Passed {
        fee_bps: u64,
    },
    /// It failed or moved nothing, in these words.
    Blocked(String),
    Unknown,
}

/// A scenario played to its end.
#[derive(Clone, Debug)]
pub(super) struct Played {
    pub(super) passage: Passage,
    pub(super) reads: BTreeSet<Cell>,
    /// The transfer, and the state that it met.
    pub(super) last: (State, Message),
}

impl Move {
    /// In the plural, for a sentence.
    pub(super) fn words(self) -> &'static str {
        match self {
            Self::Transfer | Self::SmallTransfer => "transfers",
            Self::Sale | Self::SaleWithSwapBack => "sales",
            Self::SecondSale => "repeated sales",
            Self::LargeSale => "sales of 1% of the supply",
            Self::Purchase => "purchases",
        }
    }

    pub(super) fn shows_blocks(self) -> bool {
        !matches!(self, Self::Purchase | Self::SmallTransfer)
    }
}

impl Passage {
    /// The holder's tokens do not get there: the transfer fails, or almost nothing arrives.
    pub(super) fn is_stopped(&self) -> bool {
        matches!(self, Self::Blocked(_) | Self::Passed { fee_bps: 9900.. })
    }

    /// For one that is stopped, in words that follow "one".
    pub(super) fn how_stopped(self) -> String {
        if let Self::Blocked(how) = self { how } else { "lost almost all to a fee".into() }
    }

    pub(super) fn is_open(&self) -> bool {
        *self != Self::Unknown && !self.is_stopped()
    }
}

impl Played {
    /// The transfer again, with its tests.
    pub(super) fn trace(&self, lab: &mut Lab<'_>) -> Arc<Run> {
        lab.trace(&self.last.0, &self.last.1)
    }
}

impl Scenario {
    /// The same transfer to someone else.
    pub(super) fn by(&self, cast: &Cast, buyer: Address) -> Message {
        cast.call(self.from, &transferCall { to: buyer, amount: self.amount })
    }

    /// Plays it a little later. Its patches must be in the script already.
    pub(super) fn play(&self, lab: &mut Lab<'_>, cast: &Cast, script: &mut Script) -> Played {
        let Self { from, to, amount, .. } = *self;
        script.wait(SETTLING_SECONDS);
        let gas_price = if self.kind == Move::Purchase { 0 } else { cast.gas_price };
        if gas_price > 0 {
            [from, cast.spender].into_iter().for_each(|payer| script.state.set_balance(payer, PURSE));
        }
        let mut runs = Vec::new();
        let transfer = if matches!(self.kind, Move::Transfer | Move::SmallTransfer | Move::Purchase) {
            cast.call(from, &transferCall { to, amount })
        } else {
            let approval = approveCall { spender: cast.spender, amount: amount.saturating_mul(U256::from(2)) };
            runs.push(script.send(lab, &cast.call(from, &approval), "the holder approves a router"));
            cast.call(cast.spender, &transferFromCall { from, to, amount })
        };
        let transfer = Message { gas_price, ..transfer };
        if self.kind == Move::SecondSale {
            runs.push(script.send(lab, &transfer, "a first sale"));
            script.wait(SETTLING_SECONDS);
        }
        let balances = |lab: &mut Lab<'_>, script: &mut Script, notes: [&'static str; 2]| {
            let [sender, recipient] = [(from, notes[0]), (to, notes[1])]
                .map(|(holder, note)| script.send(lab, &cast.balance_query(holder), note));
            sender
                .word()
                .zip(recipient.word())
                .ok_or(sender.failed() || recipient.failed() || sender.succeeded() && recipient.succeeded())
        };
        let before = balances(lab, script, ["the sender's balance before", "the recipient's balance before"]);
        let last = (script.state.clone(), transfer);
        let run = script.send(lab, &last.1, "the holder's transfer");
        let after = balances(lab, script, ["the sender's balance after", "the recipient's balance after"]);

        let passage = match (before, after) {
            _ if runs.iter().chain([&run]).any(|run| !run.succeeded() && !run.failed()) => Passage::Unknown,
            _ if run.failed() => Passage::Blocked(run.ending()),
            (Ok(before), Ok(after)) => self.measure(cast, &run, before, after),
            (Err(true), _) | (_, Err(true)) => Passage::Blocked("left balances unreadable".into()),
            _ => Passage::Unknown,
        };
        Played { passage, reads: runs.iter().chain([&run]).flat_map(|run| &run.reads).copied().collect(), last }
    }

    fn measure(&self, cast: &Cast, run: &Run, before: (U256, U256), after: (U256, U256)) -> Passage {
        // The token's own swap of its fees lands in the pool too.
        let transfers =
            run.logs.iter().filter(|log| log.address == cast.token).filter_map(|log| Transfer::decode_log(log).ok());
        let swapped_back = transfers.filter(|log| {
            log.from == cast.token && log.to == self.to && run.frames.iter().any(|frame| frame.context == self.to)
        });
        let arrived =
            swapped_back.fold(after.1.saturating_sub(before.1), |arrived, log| arrived.saturating_sub(log.amount));
        let spent = before.0.saturating_sub(after.0);
        if arrived.is_zero() && spent.is_zero() {
            return Passage::Blocked("moved nothing".into());
        }
        let spent = spent.max(self.amount).max(U256::ONE);
        let lost = spent.saturating_sub(arrived);
        let fee_bps = lost.saturating_mul(U256::from(WHOLE_BPS)).saturating_add(spent / U256::from(2)) / spent;
        Passage::Passed { fee_bps: fee_bps.saturating_to::<u64>().min(WHOLE_BPS) }
    }
}
