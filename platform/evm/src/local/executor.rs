use std::convert::Infallible;

use alloy::primitives::{Address, B256, Bytes, TxKind, U256};
use inquest_gateway::Header;
use inquest_policies::{Chain, EvmRules, Network};
use revm::{
    Context, DatabaseRef, ExecuteEvm, MainBuilder, MainContext,
    context::{
        BlockEnv, CfgEnv, TxEnv,
        result::{EVMError, ExecutionResult},
    },
    context_interface::block::BlobExcessGasAndPrice,
    primitives::{eip7825::TX_GAS_LIMIT_CAP, hardfork::SpecId},
    state::Bytecode,
};

use super::fork;
use crate::code_cache::CodeCache;

/// What Arbitrum lets a transaction spend on execution.
const ARBITRUM_GAS_CAP: u64 = 32_000_000;
/// Robinhood Chain's limit on a contract's code.
const ARBITRUM_CODE_BYTES: usize = 96 << 10;
/// Several times what a taxed token's sale with a swap-back needs, and under EIP-7825's cap.
const DEFAULT_GAS: u64 = 8_000_000;

/// The block that code sees, and the rules under which it runs.
#[derive(Clone, Copy, Debug)]
pub struct BlockContext {
    pub(crate) chain_id: u64,
    pub(crate) rules: EvmRules,
    pub(super) spec: SpecId,
    /// The chain's own height.
    pub(super) height: u64,
    /// What `NUMBER` gives, which on Arbitrum chains is the L1 height.
    number: u64,
    timestamp: u64,
    pub(crate) coinbase: Address,
    gas_limit: u64,
    pub(crate) base_fee: u64,
    pub(crate) blob_price: u128,
    randomness: B256,
    difficulty: U256,
    slot: u64,
    /// Whether real transactions run in it. Then time stands still, and `BLOCKHASH` gives the chain's own hashes.
    pub(super) is_exact: bool,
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
        Self {
            chain_id,
            rules: EvmRules::Ethereum,
            spec: SpecId::OSAKA,
            height: number,
            number,
            timestamp,
            coinbase: Address::ZERO,
            gas_limit,
            base_fee: 0,
            blob_price: 1,
            randomness: B256::ZERO,
            difficulty: U256::ZERO,
            slot: 0,
            is_exact: false,
        }
    }

    pub(super) fn of(header: &Header, network: &Network, is_exact: bool) -> Self {
        let (chain_id, rules) = (network.chain_id().unwrap_or(0), rules_of(network));
        let (spec, is_arbitrum) = (fork::spec(header, chain_id, rules), rules == EvmRules::Arbitrum);
        Self {
            chain_id,
            rules,
            spec,
            height: header.number,
            number: header.l1_block_number.filter(|_| is_arbitrum).unwrap_or(header.number),
            timestamp: header.timestamp,
            coinbase: header.miner,
            gas_limit: header.gas_limit,
            base_fee: header.base_fee_per_gas.unwrap_or(0),
            blob_price: fork::blob_price(header, chain_id, spec),
            randomness: if is_arbitrum { U256::ONE.into() } else { header.mix_hash.unwrap_or_default() },
            difficulty: header.difficulty,
            slot: header.slot_number.unwrap_or(0),
            is_exact,
        }
    }

    /// The most gas that the chain lets a transaction have.
    pub(crate) fn gas_cap(&self) -> u64 {
        self.gas_limit.min(match (self.rules, self.spec) {
            (EvmRules::Arbitrum, _) => ARBITRUM_GAS_CAP,
            (_, SpecId::OSAKA) => TX_GAS_LIMIT_CAP,
            _ => u64::MAX,
        })
    }

    pub(super) fn config(&self) -> CfgEnv {
        let mut config = CfgEnv::new_with_spec(self.spec).with_chain_id(self.chain_id).disable_tx_chain_id_check();
        config.disable_nonce_check = true;
        config.disable_eip3607 = true;
        config.disable_base_fee = true;
        config.disable_block_gas_limit = true;
        // From Amsterdam on the cap refuses nothing: it divides the gas between execution and state.
        config.tx_gas_limit_cap = (self.spec < SpecId::AMSTERDAM).then_some(u64::MAX);
        if self.rules == EvmRules::Arbitrum {
            config.limit_contract_code_size = Some(ARBITRUM_CODE_BYTES);
            config.limit_contract_initcode_size = Some(2 * ARBITRUM_CODE_BYTES);
        }
        config
    }

    /// The environment of a call that runs this many blocks and seconds later, and pays this price for gas.
    pub(super) fn environment(&self, blocks: u64, seconds: u64, gas_price: u64) -> BlockEnv {
        BlockEnv {
            number: U256::from(self.number) + U256::from(blocks),
            timestamp: U256::from(self.timestamp) + U256::from(seconds),
            beneficiary: self.coinbase,
            gas_limit: self.gas_limit,
            basefee: self.base_fee.min(gas_price),
            difficulty: self.difficulty,
            prevrandao: Some(self.randomness),
            blob_excess_gas_and_price: Some(BlobExcessGasAndPrice {
                excess_blob_gas: 0,
                blob_gasprice: self.blob_price,
            }),
            slot_num: self.slot,
        }
    }
}

pub(crate) fn rules_of(network: &Network) -> EvmRules {
    match network.chain {
        Chain::Evm { rules, .. } => rules,
        Chain::Solana { .. } => EvmRules::Ethereum,
    }
}

impl Verdict {
    pub(crate) fn is_out_of_gas(&self) -> bool {
        matches!(self, Self::Halted(reason) if reason.starts_with("OutOfGas"))
    }

    /// The same by plain work, and not by one absurd offset, as old code does on an argument that it cannot decode.
    pub(crate) fn has_spent_its_gas(&self) -> bool {
        matches!(self, Self::Halted(reason) if ["OutOfGas(Basic)", "OutOfGas(ReentrancySentry)"].contains(&reason.as_str()))
    }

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
/// The result keeps its hash once that has been asked for.
pub fn analyse(code: &[u8]) -> Bytecode {
    static ANALYSED: CodeCache<Bytecode> = CodeCache::new(
        |code| {
            // A copy, since the code may be a slice of a large reply.
            let code = Bytes::copy_from_slice(code);
            Bytecode::new_raw_checked(code.clone()).unwrap_or_else(|_| Bytecode::new_legacy(code))
        },
        // The jump table has a bit for each byte.
        |analysed| analysed.len() * 9 / 8,
    );
    if code.is_empty() { Bytecode::default() } else { ANALYSED.get(code) }
}

/// Runs one call over `state`, and changes nothing.
pub fn execute(state: impl DatabaseRef<Error = Infallible>, block: BlockContext, message: &Message) -> Verdict {
    let context = Context::mainnet().with_cfg(block.config()).with_block(block.environment(0, 0, message.gas_price));
    Verdict::of(context.with_ref_db(state).build_mainnet().transact_one(message.to_transaction()).as_ref())
}
