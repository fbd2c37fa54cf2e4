//! `evm.mined`: what a mined transaction itself says, to be held against what was approved.

use alloy::{
    sol,
    sol_types::{SolCall, SolEvent},
};
use futures::FutureExt;
use inquest_declaration::{Parameter, Severity, Shape, ValueType};
use inquest_engine::{Arguments, Finding, Output, StepError, Tool, Workload};
use inquest_gateway::{Cited, Log, MinedTransaction, Reader, Receipt};
use inquest_transaction::EvmTransaction;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::bound_part;
use crate::{
    tools::{describe, ether, transaction_hash},
    transaction::execTransactionCall,
};

sol! {
    event ExecutionSuccess(bytes32 hash, uint256 payment);
    event ExecutionFailure(bytes32 hash, uint256 payment);
}

/// A call in a block. It is the `data` of the finding [`Self::CHECK`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MinedCall {
    /// Its chain, sender, target, value and data.
    pub transaction: EvmTransaction,
    /// Whether it succeeded.
    pub success: bool,
    /// Its block's number.
    pub block: u64,
    /// The call that it had a Safe make, if that was a plain call with no refund of gas.
    pub by_safe: Option<Box<Self>>,
}

impl MinedCall {
    /// The check whose finding holds one.
    pub const CHECK: &str = "evm.tx.mined";

    fn of_safe(&self, receipt: &Receipt) -> Option<Self> {
        let EvmTransaction { chain_id, to: safe, ref data, .. } = self.transaction;
        let call = execTransactionCall::abi_decode(data).ok();
        let call = call.filter(|call| call.operation == 0 && call.gasPrice.is_zero())?;
        // A Safe can report a failed call without reverting. Its last word is about the outermost call.
        let verdict = |log: &Log| match *log.topics.first().filter(|_| Some(log.address) == safe)? {
            ExecutionSuccess::SIGNATURE_HASH => Some(true),
            ExecutionFailure::SIGNATURE_HASH => Some(false),
            _ => None,
        };
        let success = self.success && receipt.logs.iter().rev().find_map(verdict)?;
        let (to, value, data) = (Some(call.to), call.value, call.data);
        let transaction = EvmTransaction { chain_id, from: safe, to, value, data, ..EvmTransaction::default() };
        Some(Self { transaction, success, block: self.block, by_safe: None })
    }
}

pub(super) fn tool() -> Tool {
    let parameters = [Parameter::required("hash", ValueType::Bytes32, "The transaction's hash")];
    let output = Shape::record([
        ("success", ValueType::Boolean),
        ("block_number", ValueType::Uint256),
        ("value", ValueType::Uint256),
        ("data", ValueType::Bytes),
    ]);
    let summary = "Reads a mined transaction's sender, target, value and data, and whether it succeeded.";
    Tool {
        description: describe("evm.mined", 1, summary, &parameters, output),
        workload: Workload::Light,
        run: |reader, arguments| run(reader, arguments).boxed(),
    }
}

async fn run(reader: Reader, arguments: Arguments) -> Result<Output, StepError> {
    let hash = transaction_hash(&arguments)?;
    let Cited { value: mined, cites } = reader.mined_transaction(hash).await?;
    let MinedTransaction { transaction, receipt } = mined.as_ref();
    let status = receipt.status.ok_or_else(|| StepError::citing("its receipt has no status", cites.clone()))?;
    let (success, block) = (status == 1, receipt.block_number);
    // A transaction from before EIP-155 names no chain, and the gateway has checked the node's.
    let chain_id = transaction.chain_id.or(reader.network().chain_id());
    let transaction = EvmTransaction { chain_id, ..bound_part(transaction) };

    let (value, ending) = (transaction.value, if success { "succeeded" } else { "failed" });
    let target = transaction.to.map_or("a new contract".into(), |to| to.to_string());
    let title =
        format!("A transaction from {} to {target} with {} {ending} in block {block}", receipt.from, ether(value));
    let value = json!({
        "success": success,
        "block_number": block.to_string(),
        "value": value.to_string(),
        "data": transaction.data,
    });
    let mut call = MinedCall { transaction, success, block, by_safe: None };
    call.by_safe = call.of_safe(receipt).map(Box::new);
    let finding = Finding::found(MinedCall::CHECK, Severity::Info, title, &cites).with_data(json!(call));
    Ok(Output { value, findings: vec![finding] })
}
