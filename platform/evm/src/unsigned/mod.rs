//! Transactions that someone else signs and sends: building one, its forms for wallets, and what was mined.

mod build;
mod forms;
mod mined;

use inquest_engine::Tool;
use inquest_transaction::EvmTransaction;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub use self::{forms::WalletFormat, mined::MinedCall};

/// A call that an agent built. It is the `data` of the finding [`Self::CHECK`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct UnsignedCall {
    /// With the nonce and the fees that suit the run's block, and the gas if the step states it.
    pub transaction: EvmTransaction,
    /// The function's canonical signature; `None` for a plain payment.
    pub function: Option<String>,
    /// Its arguments, decoded again from the call data.
    pub arguments: Map<String, Value>,
    /// How a wallet is to get it.
    pub format: WalletFormat,
}

impl UnsignedCall {
    /// The check whose finding holds one.
    pub const CHECK: &str = "evm.tx.unsigned";

    /// The same without its nonce and fees, which hold only for a moment.
    #[must_use]
    pub fn timeless(self) -> Self {
        Self { transaction: EvmTransaction { gas: self.transaction.gas, ..bound_part(&self.transaction) }, ..self }
    }

    /// The names of the parts that an approval binds, and in which `other` differs.
    pub fn differences(&self, other: &EvmTransaction) -> Vec<&'static str> {
        let own = &self.transaction;
        let parts = [
            ("chain", own.chain_id == other.chain_id),
            ("sender", own.from == other.from),
            ("target", own.to == other.to),
            ("value", own.value == other.value),
            ("data", own.data == other.data),
        ];
        parts.into_iter().filter(|(_, is_same)| !is_same).map(|(name, _)| name).collect()
    }
}

fn bound_part(transaction: &EvmTransaction) -> EvmTransaction {
    let EvmTransaction { chain_id, from, to, value, ref data, .. } = *transaction;
    EvmTransaction { chain_id, from, to, value, data: data.clone(), ..EvmTransaction::default() }
}

pub(crate) fn tools() -> Vec<Tool> {
    vec![build::tool(), mined::tool()]
}
