//! How a transaction ended, and what it cost.

use alloy::primitives::{Address, Bytes, U256};
use inquest_declaration::Severity;
use inquest_engine::{Finding, text};
use inquest_gateway::Citations;
use serde_json::{Value, json};

use super::{
    execute::{Execution, Fees},
    revert,
};
use crate::{local::Verdict, tools::ether};

pub(super) const CHECK: &str = "evm.tx.result";
const GWEI_DECIMALS: u8 = 9;
const MAX_REVERT_BYTES: usize = 1024;

#[derive(Clone, Debug)]
pub(super) enum Failure {
    Reverted(Bytes),
    Halted(String),
    /// A receipt gives no reason.
    Unexplained,
}

/// Of one transaction, or of all the calls of a batch.
#[derive(Debug)]
pub(super) struct Outcome {
    /// What the title speaks of.
    pub(super) what: String,
    pub(super) sender: Address,
    pub(super) failure: Option<Failure>,
    pub(super) gas_used: u64,
    /// Empty where the payer is not known.
    pub(super) fees: Vec<Fees>,
    pub(super) created: Option<Address>,
}

impl Failure {
    pub(super) fn of(execution: &Execution) -> Option<Self> {
        match &execution.verdict {
            Verdict::Returned(_) => None,
            Verdict::Reverted(data) => Some(Self::Reverted(data.clone())),
            Verdict::Halted(reason) => Some(Self::Halted(reason.clone())),
            Verdict::Unknown => Some(Self::Unexplained),
        }
    }

    /// Words that follow "it".
    pub(super) fn ending(&self) -> String {
        match self {
            Self::Reverted(data) => revert::ending(data),
            Self::Halted(reason) => format!("failed: {reason}"),
            Self::Unexplained => "failed".into(),
        }
    }

    fn reason(&self) -> Option<String> {
        match self {
            Self::Reverted(data) => Some(revert::reason(data)),
            Self::Halted(reason) => Some(reason.clone()),
            Self::Unexplained => None,
        }
    }
}

impl Outcome {
    pub(super) fn of(what: &str, executions: &[Execution]) -> Self {
        Self {
            what: what.to_owned(),
            sender: executions.first().map(|execution| execution.sender).unwrap_or_default(),
            failure: executions.iter().find_map(Failure::of),
            gas_used: executions.iter().map(|execution| execution.gas_used).sum(),
            fees: executions.iter().map(|execution| execution.fees.clone()).collect(),
            created: executions.iter().find_map(|execution| execution.created),
        }
    }

    /// In wei, in all.
    pub(super) fn fee(&self) -> U256 {
        self.sum(Fees::total)
    }

    pub(super) fn data(&self, block: u64) -> Value {
        let revert_data = match &self.failure {
            Some(Failure::Reverted(data)) => Some(data.slice(..data.len().min(MAX_REVERT_BYTES))),
            _ => None,
        };
        json!({
            "success": self.failure.is_none(),
            "gas_used": self.gas_used,
            "revert": self.failure.as_ref().and_then(Failure::reason),
            "revert_data": revert_data,
            "from": self.sender.to_string(),
            "fee": self.fees.first().map(|_| self.fee().to_string()),
            "gas_price": self.fees.first().map(|fees| fees.gas_price.to_string()),
            "contract_address": self.created.map(|created| created.to_string()),
            "block": block,
            "broadcast": false,
        })
    }

    pub(super) fn finding(&self, block: u64, is_mined: bool, cites: &Citations) -> Finding {
        let (severity, ending) = match &self.failure {
            Some(failure) => (Severity::Medium, failure.ending()),
            None => (Severity::Info, "succeeded".into()),
        };
        let place = if is_mined { format!("in block {block}") } else { "in simulation".into() };
        let title = format!("{} {ending} ({place}, {} gas)", self.what, text::amount(self.gas_used, 0));
        let created = self.created.map(|created| format!("It deploys a contract at {created}"));
        Finding::found(CHECK, severity, title, cites)
            .with_data(self.data(block))
            .with_details(self.fee_line().into_iter().chain(created))
    }

    fn fee_line(&self) -> Option<String> {
        let price = text::amount(self.fees.first()?.gas_price, GWEI_DECIMALS);
        let mut line = format!("Fee: {}, with gas at {price} gwei", ether(self.fee()));
        let blobs = self.sum(|fees| fees.blobs);
        for (wei, purpose) in [(blobs, "blobs"), (self.sum(|fees| fees.rollup.unwrap_or_default()), "the rollup")] {
            if !wei.is_zero() {
                line += &format!(", including {} for {purpose}", ether(wei));
            }
        }
        if self.fees.iter().any(|fees| fees.rollup.is_none()) {
            line += ". The rollup's fee for L1 could not be told, and comes on top";
        }
        Some(line)
    }

    fn sum(&self, part: fn(&Fees) -> U256) -> U256 {
        self.fees.iter().map(part).fold(U256::ZERO, U256::saturating_add)
    }
}
