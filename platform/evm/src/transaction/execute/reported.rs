//! What a node says that a transaction did, where it cannot be run here.

use alloy::primitives::{Address, B256, Bytes, Log, U256};
use inquest_engine::StepError;
use inquest_gateway::{Citations, Cited, EvmSimulation, MinedTransaction, Reader, Receipt};
use inquest_policies::EvmRules;
use inquest_transaction::EvmTransaction;

use super::{Fees, execution::is_of_contract, price::Price};
use crate::local::BlockContext;

/// It has no call tree and no states, so its logs cannot be confirmed.
#[derive(Clone, Debug)]
pub(crate) struct Reported {
    pub(crate) transaction: EvmTransaction,
    /// The hash and the block's number, if it is from a receipt and not from a simulation.
    pub(crate) mined: Option<(B256, u64)>,
    pub(crate) success: bool,
    /// Where the node gave it.
    pub(crate) revert: Option<Bytes>,
    pub(crate) gas_used: u64,
    pub(crate) fees: Fees,
    pub(crate) logs: Vec<Log>,
    pub(crate) created: Option<Address>,
    /// A sentence on where it is from, and why.
    pub(crate) note: String,
    pub(crate) cites: Citations,
}

impl Reported {
    /// Fails for a receipt from before Byzantium, which does not tell whether its transaction succeeded.
    pub(super) fn of_receipt(reader: &Reader, mined: Cited<&MinedTransaction>, why: &str) -> Result<Self, StepError> {
        let Cited { value: MinedTransaction { transaction, receipt }, cites } = mined;
        let Some(status) = receipt.status else {
            return Err(StepError::citing(format!("{why}, and its receipt is too old to tell how it ended"), cites));
        };
        let gas_price = receipt.effective_gas_price.or(transaction.gas_price.map(U256::from)).unwrap_or_default();
        // Base reuses the field for another measure, with no price.
        let blobs = receipt.blob_gas_used.zip(receipt.blob_gas_price).map(|(used, price)| used.saturating_mul(price));
        let reported = Self {
            transaction: transaction.clone(),
            mined: Some((receipt.transaction_hash, receipt.block_number)),
            success: status == 1,
            revert: None,
            gas_used: receipt.gas_used,
            fees: Fees {
                gas_price,
                gas: gas_price.saturating_mul(U256::from(receipt.gas_used)),
                blobs: blobs.unwrap_or_default(),
                rollup: Some(receipt.l1_fee.unwrap_or_default()),
                ..Fees::default()
            },
            logs: logs_of(receipt).filter(is_of_contract).collect(),
            created: receipt.contract_address.filter(|_| status == 1),
            note: format!("It is shown from its receipt alone: {why}."),
            cites,
        };
        Ok(reported.admitted_to(reader))
    }

    pub(super) fn of_simulation(
        reader: &Reader,
        transaction: &EvmTransaction,
        Cited { value: simulation, cites }: Cited<EvmSimulation>,
        block: &BlockContext,
        why: &StepError,
    ) -> Self {
        let EvmSimulation { success, output, gas_used, logs } = simulation;
        let rollup = (block.rules == EvmRules::Ethereum).then_some(U256::ZERO);
        let reported = Self {
            transaction: transaction.clone(),
            mined: None,
            success,
            revert: (!success).then_some(output),
            gas_used,
            fees: Price::of(transaction, block).fees(gas_used, rollup),
            logs: logs.into_iter().filter(is_of_contract).collect(),
            created: None,
            note: format!("The node simulated it, and this is its word alone: {why}."),
            cites,
        };
        reported.admitted_to(reader)
    }

    fn admitted_to(self, reader: &Reader) -> Self {
        let parties = [self.transaction.from, self.transaction.to, self.created].into_iter().flatten();
        for address in parties.chain(self.logs.iter().map(|log| log.address)) {
            reader.admit(address, "a party to the transaction", &self.cites);
        }
        self
    }
}

pub(super) fn logs_of(receipt: &Receipt) -> impl Iterator<Item = Log> {
    receipt.logs.iter().map(|log| Log::new_unchecked(log.address, log.topics.clone(), log.data.clone()))
}
