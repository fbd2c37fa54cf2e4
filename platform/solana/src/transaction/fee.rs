//! What a transaction pays the network.

use agave_feature_set::FeatureSet;
use inquest_gateway::SolanaSimulation;
use solana_compute_budget_instruction::instructions_processor::process_compute_budget_instructions;
use solana_message::VersionedMessage;
use solana_transaction_error::TransactionError;

use super::instructions::Program;
use crate::lookup::key;

const LAMPORTS_PER_SIGNATURE: u64 = 5000;

/// In lamports.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Fee {
    pub(super) total: u64,
    /// The part above the price of its signatures.
    pub(super) priority: u64,
    /// The priority fee that the message offers, by today's rules.
    pub(super) offered: u64,
}

impl Fee {
    /// Splits the fee that a node charged.
    fn charged(message: &VersionedMessage, total: u64) -> Self {
        Self { total, priority: total.saturating_sub(base(message)), offered: offered(message).unwrap_or(0) }
    }

    /// The fee of a mined transaction. Surfpool's records leave out the priority fee that their balances show paid.
    pub(super) fn recorded(message: &VersionedMessage, recorded: u64, burnt: Option<u64>) -> Self {
        let by_rule = offered(message).map(|offered| base(message).saturating_add(offered));
        Self::charged(message, burnt.filter(|_| burnt == by_rule).unwrap_or(recorded))
    }

    /// The fee of a simulation. `burnt` is what its accounts lose in all, where that is known.
    pub(super) fn simulated(message: &VersionedMessage, simulation: &SolanaSimulation, burnt: Option<u64>) -> Self {
        let by_rule = offered(message).filter(|_| would_land(simulation));
        let total = by_rule.map(|offered| simulation.fee.or(burnt).unwrap_or(base(message).saturating_add(offered)));
        Self::charged(message, total.unwrap_or(0))
    }
}

/// The signatures that instructions ask the runtime to check. Each is paid for like the transaction's own.
pub(super) fn inner_signatures(message: &VersionedMessage) -> u64 {
    let keys = message.static_account_keys();
    let checks = message.instructions().iter().filter(|instruction| {
        let program = keys.get(usize::from(instruction.program_id_index));
        program.is_some_and(|id| Program::of(key(*id)) == Program::SignatureCheck)
    });
    checks.filter_map(|instruction| instruction.data.first()).map(|count| u64::from(*count)).sum()
}

fn base(message: &VersionedMessage) -> u64 {
    (u64::from(message.header().num_required_signatures) + inner_signatures(message)) * LAMPORTS_PER_SIGNATURE
}

/// `None` if its compute budget is invalid.
fn offered(message: &VersionedMessage) -> Option<u64> {
    if let VersionedMessage::V1(message) = message {
        return Some(message.config.priority_fee.unwrap_or(0));
    }
    let keys = message.static_account_keys();
    let instructions = message
        .instructions()
        .iter()
        .filter_map(|instruction| Some((keys.get(usize::from(instruction.program_id_index))?, instruction.into())));
    let limits = process_compute_budget_instructions(instructions, &FeatureSet::all_enabled());
    limits.ok().map(|limits| limits.get_prioritization_fee())
}

/// A transaction that fails while loading or running still lands and pays. One that is refused earlier does not.
fn would_land(simulation: &SolanaSimulation) -> bool {
    use TransactionError::*;
    let Some(error) = &simulation.error else { return true };
    !simulation.logs.is_empty()
        || matches!(
            error.known(),
            Some(
                InstructionError(..)
                    | ProgramAccountNotFound
                    | InvalidProgramForExecution
                    | MaxLoadedAccountsDataSizeExceeded
            )
        )
}
