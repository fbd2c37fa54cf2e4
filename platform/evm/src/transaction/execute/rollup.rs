//! What rollups charge for posting a transaction to Ethereum. Their own contracts are asked, so no formula can go stale.

use std::collections::BTreeMap;

use alloy::{
    consensus::{SignableTransaction, TxEip1559},
    primitives::{Address, Bytes, U256, address, keccak256},
    sol,
    sol_types::SolCall,
};
use futures::future::join_all;
use inquest_gateway::{Call, CallOutcome, Citations, Cited, Draft, Reader};
use inquest_policies::EvmRules;
use inquest_transaction::{EvmTransaction, holds_signature};

use super::price::Price;
use crate::local::{Lab, State, rules_of};

/// The OP Stack's transaction from L1, which pays no fee.
pub(super) const DEPOSIT: u8 = 0x7e;
/// Arbitrum's transfer of ETH from L1.
pub(super) const ARBITRUM_DEPOSIT: u8 = 0x64;
/// ArbOS's own bookkeeping at the start of a block, which contracts see only through precompiles.
pub(super) const ARBITRUM_INTERNAL: u8 = 0x6a;

const GAS_PRICE_ORACLE: Address = address!("0x420000000000000000000000000000000000000F");
/// It exists only in a node's calls.
const NODE_INTERFACE: Address = address!("0x00000000000000000000000000000000000000C8");

sol! {
    function getL1Fee(bytes unsigned) returns (uint256);
    function getOperatorFee(uint256 gasUsed) returns (uint256);
    function gasEstimateL1Component(address to, bool isCreation, bytes data) returns (uint64 gas, uint256, uint256);
}

/// The gas that Arbitrum charges for L1, by call data.
pub(super) type L1Gas = BTreeMap<Bytes, u64>;

/// A call whose access list shows what Base's oracle reads.
pub(super) fn oracle_draft(reader: &Reader) -> Option<Draft> {
    reader.admit(GAS_PRICE_ORACLE, "the chain's oracle for L1 fees", &Citations::default());
    let data = getL1FeeCall { unsigned: Bytes::new() }.abi_encode().into();
    Draft::of(&EvmTransaction { to: Some(GAS_PRICE_ORACLE), data, ..Default::default() })
}

/// Base's fee for a transaction's bytes. Its signature is not known, so this is the oracle's estimate.
pub(super) fn l1_fee(
    lab: &mut Lab<'_>,
    state: &State,
    transaction: &EvmTransaction,
    price: &Price,
    nonce: u64,
) -> Option<U256> {
    let unsigned = TxEip1559 {
        chain_id: lab.block().chain_id,
        nonce,
        gas_limit: price.gas_limit,
        max_fee_per_gas: transaction.max_fee_per_gas.unwrap_or(price.gas),
        max_priority_fee_per_gas: transaction.max_priority_fee_per_gas.unwrap_or(0),
        to: transaction.to.into(),
        value: transaction.value,
        access_list: transaction.access_list.clone(),
        input: transaction.data.clone(),
    };
    lab.view(state, GAS_PRICE_ORACLE, &getL1FeeCall { unsigned: unsigned.encoded_for_signing().into() })
}

/// Zero before Isthmus, whose oracle first has the function.
pub(super) fn operator_fee(lab: &mut Lab<'_>, state: &State, gas_used: u64) -> U256 {
    lab.view(state, GAS_PRICE_ORACLE, &getOperatorFeeCall { gasUsed: U256::from(gas_used) }).unwrap_or_default()
}

/// Asks an Arbitrum node, and no other. Call data with a signature is replaced by as much noise.
pub(super) async fn ask_l1_gas(reader: &Reader, transactions: &[EvmTransaction]) -> Cited<L1Gas> {
    let ask = |EvmTransaction { to, data, .. }: &EvmTransaction| {
        let data = if holds_signature(data) { noise(data.len()) } else { data.clone() };
        let call = gasEstimateL1ComponentCall { to: to.unwrap_or_default(), isCreation: to.is_none(), data };
        reader.call(Call { to: NODE_INTERFACE, from: None, data: call.abi_encode().into(), mentions: Vec::new() })
    };
    let asked = transactions.iter().filter(|_| rules_of(reader.network()) == EvmRules::Arbitrum);
    let (mut value, mut cites) = (L1Gas::new(), Citations::default());
    for (transaction, answer) in transactions.iter().zip(join_all(asked.map(ask)).await) {
        if let Ok(CallOutcome::Returned(data)) = answer.map(|answer| answer.noted_in(&mut cites))
            && let Ok(estimate) = gasEstimateL1ComponentCall::abi_decode_returns_validate(&data)
        {
            value.insert(transaction.data.clone(), estimate.gas);
        }
    }
    Cited { value, cites }
}

fn noise(length: usize) -> Bytes {
    (0_u64..).flat_map(|word| keccak256(word.to_be_bytes())).take(length).collect()
}
