use std::convert::Infallible;

use alloy::primitives::{Address, B256, Bytes, TxKind, U256};
use revm::{
    Context, DatabaseRef, ExecuteEvm, MainBuilder, MainContext,
    context::{BlockEnv, CfgEnv, TxEnv, result::ExecutionResult},
    primitives::hardfork::SpecId,
};

/// The block that code sees.
#[derive(Clone, Copy, Debug)]
pub struct BlockContext {
    /// What `CHAINID` gives.
    pub chain_id: u64,
    /// What `NUMBER` gives.
    pub number: u64,
    /// What `TIMESTAMP` gives.
    pub timestamp: u64,
}

/// A call that needs no signature, nonce or gas money.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Message {
    /// The caller.
    pub from: Address,
    /// The contract.
    pub to: Address,
    /// The call data.
    pub data: Bytes,
    /// The wei sent along.
    pub value: U256,
    /// The most gas.
    pub gas: u64,
}

/// How a call ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// With these bytes.
    Returned(Bytes),
    /// Undone, with these bytes.
    Reverted(Bytes),
    /// Undone by the machine, for this reason.
    Halted(String),
}

/// Runs one call over `state`, and changes nothing.
pub fn execute(state: impl DatabaseRef<Error = Infallible>, block: BlockContext, message: Message) -> Verdict {
    let mut config = CfgEnv::new_with_spec(SpecId::OSAKA).with_chain_id(block.chain_id).disable_tx_chain_id_check();
    config.disable_nonce_check = true;
    config.disable_eip3607 = true;
    config.disable_base_fee = true;
    config.tx_gas_limit_cap = Some(u64::MAX);
    let block = BlockEnv {
        number: U256::from(block.number),
        timestamp: U256::from(block.timestamp),
        prevrandao: Some(B256::ZERO),
        ..BlockEnv::default()
    };
    let Message { from, to, data, value, gas } = message;
    let transaction = TxEnv { caller: from, kind: TxKind::Call(to), data, value, gas_limit: gas, ..TxEnv::default() };
    match Context::mainnet()
        .with_cfg(config)
        .with_block(block)
        .with_ref_db(state)
        .build_mainnet()
        .transact_one(transaction)
    {
        Ok(ExecutionResult::Success { output, .. }) => Verdict::Returned(output.into_data()),
        Ok(ExecutionResult::Revert { output, .. }) => Verdict::Reverted(output),
        Ok(ExecutionResult::Halt { reason, .. }) => Verdict::Halted(format!("{reason:?}")),
        Err(error) => Verdict::Halted(error.to_string()),
    }
}
