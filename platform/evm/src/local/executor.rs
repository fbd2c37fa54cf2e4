use std::convert::Infallible;

use alloy::primitives::{Address, B256, Bytes, TxKind, U256};
use inquest_gateway::Header;
use inquest_policies::{Chain, EvmRules};
use revm::{
    Context, DatabaseRef, ExecuteEvm, MainBuilder, MainContext,
    context::{
        BlockEnv, CfgEnv, TxEnv,
        result::{EVMError, ExecutionResult},
    },
    primitives::hardfork::SpecId,
    state::Bytecode,
};

/// When Osaka came to Ethereum's main network. Its headers look like Prague's.
const OSAKA_TIME: u64 = 1_764_798_551;
/// Several times what a taxed token's sale with a swap-back needs, and under EIP-7825's cap.
const DEFAULT_GAS: u64 = 8_000_000;

/// The block that code sees, and the rules under which it runs.
#[derive(Clone, Copy, Debug)]
pub struct BlockContext {
    chain_id: u64,
    spec: SpecId,
    /// What `NUMBER` gives, which on Arbitrum chains is the L1 height.
    number: u64,
    timestamp: u64,
    coinbase: Address,
    gas_limit: u64,
    base_fee: u64,
    randomness: B256,
}

/// A call that needs no signature or nonce.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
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
    /// In wei. At zero, the caller needs no money and the block has no base fee, as in a node's simulation.
    pub gas_price: u64,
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
    /// It needed state or code that cannot be had. This is neither a success nor a failure.
    Unknown,
}

impl Message {
    /// A free call with no value.
    pub fn new(from: Address, to: Address, data: impl Into<Bytes>) -> Self {
        Self { from, to, data: data.into(), value: U256::ZERO, gas: DEFAULT_GAS, gas_price: 0 }
    }

    pub(super) fn to_transaction(&self) -> TxEnv {
        TxEnv {
            caller: self.from,
            kind: TxKind::Call(self.to),
            data: self.data.clone(),
            value: self.value,
            gas_limit: self.gas,
            gas_price: self.gas_price.into(),
            ..TxEnv::default()
        }
    }
}

impl BlockContext {
    /// A block of which only this much is known, under the newest rules.
    pub fn bare(chain_id: u64, number: u64, timestamp: u64, gas_limit: u64) -> Self {
        let (coinbase, randomness) = Default::default();
        Self { chain_id, spec: SpecId::OSAKA, number, timestamp, coinbase, gas_limit, base_fee: 0, randomness }
    }

    /// The header's fields tell the fork, so a local node with any timestamps gets the rules that it really runs.
    pub(super) fn of(header: &Header, chain: &Chain) -> Self {
        let (chain_id, rules) = match chain {
            Chain::Evm { id, rules } => (*id, *rules),
            Chain::Solana { .. } => (0, EvmRules::Ethereum),
        };
        let spec = match header {
            _ if rules == EvmRules::Arbitrum => SpecId::OSAKA,
            Header { requests_hash: Some(_), .. } if chain_id == 1 && header.timestamp < OSAKA_TIME => SpecId::PRAGUE,
            Header { requests_hash: Some(_), .. } => SpecId::OSAKA,
            Header { excess_blob_gas: Some(_), .. } => SpecId::CANCUN,
            Header { withdrawals_root: Some(_), .. } => SpecId::SHANGHAI,
            Header { base_fee_per_gas: Some(_), .. } => SpecId::MERGE,
            _ => SpecId::BERLIN,
        };
        let is_arbitrum = rules == EvmRules::Arbitrum;
        Self {
            chain_id,
            spec,
            number: header.l1_block_number.filter(|_| is_arbitrum).unwrap_or(header.number),
            timestamp: header.timestamp,
            coinbase: header.miner,
            gas_limit: header.gas_limit,
            base_fee: header.base_fee_per_gas.unwrap_or(0),
            randomness: if is_arbitrum { U256::ONE.into() } else { header.mix_hash.unwrap_or_default() },
        }
    }

    pub(super) fn config(&self) -> CfgEnv {
        let mut config = CfgEnv::new_with_spec(self.spec).with_chain_id(self.chain_id).disable_tx_chain_id_check();
        config.disable_nonce_check = true;
        config.disable_eip3607 = true;
        config.disable_base_fee = true;
        config.disable_block_gas_limit = true;
        config.tx_gas_limit_cap = Some(u64::MAX);
        config
    }

    /// The environment of a call that runs this many blocks and seconds later.
    pub(super) fn environment(&self, blocks: u64, seconds: u64, message: &Message) -> BlockEnv {
        BlockEnv {
            number: U256::from(self.number) + U256::from(blocks),
            timestamp: U256::from(self.timestamp) + U256::from(seconds),
            beneficiary: self.coinbase,
            gas_limit: self.gas_limit,
            basefee: self.base_fee.min(message.gas_price),
            prevrandao: Some(self.randomness),
            ..BlockEnv::default()
        }
    }
}

impl Verdict {
    pub(super) fn of(result: Result<&ExecutionResult, &EVMError<Infallible>>) -> Self {
        match result {
            Ok(ExecutionResult::Success { output, .. }) => Self::Returned(output.data().clone()),
            Ok(ExecutionResult::Revert { output, .. }) => Self::Reverted(output.clone()),
            Ok(ExecutionResult::Halt { reason, .. }) => Self::Halted(format!("{reason:?}")),
            Err(error) => Self::Halted(error.to_string()),
        }
    }
}

/// Prepares an account's code for execution. What is not a valid delegation runs as plain code.
pub fn analyse(code: &Bytes) -> Bytecode {
    Bytecode::new_raw_checked(code.clone()).unwrap_or_else(|_| Bytecode::new_legacy(code.clone()))
}

/// Runs one call over `state`, and changes nothing.
pub fn execute(state: impl DatabaseRef<Error = Infallible>, block: BlockContext, message: &Message) -> Verdict {
    let context = Context::mainnet().with_cfg(block.config()).with_block(block.environment(0, 0, message));
    Verdict::of(context.with_ref_db(state).build_mainnet().transact_one(message.to_transaction()).as_ref())
}
