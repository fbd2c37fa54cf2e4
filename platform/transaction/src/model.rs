//! What a submission is, once its signatures are gone.

use alloy::{
    dyn_abi::TypedData,
    eips::eip2930::AccessList,
    primitives::{Address, B256, Bytes, U256},
};
use serde::{Deserialize, Serialize};
use solana_message::VersionedMessage;

use crate::canonical::{base58, base64_message, decimal};

/// Something that a person is asked to sign, or that was mined, without its signatures.
///
/// Its JSON is canonical: [`Submission::from_value`] reads it back unchanged.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case", deny_unknown_fields)]
pub enum Submission {
    /// One EVM transaction: a request, or raw bytes.
    Evm(Box<EvmTransaction>),
    /// The calls of EIP-5792's `wallet_sendCalls`.
    EvmBatch(Batch),
    /// What a Safe is asked to execute: its service's JSON, `SafeTx` typed data, or a Transaction Builder file.
    Safe(Box<SafeTransaction>),
    /// Any other EIP-712 message.
    TypedData(Box<TypedMessage>),
    /// A mined EVM transaction.
    EvmHash {
        /// Its hash.
        hash: B256,
        /// The chain that a link named.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        chain_id: Option<u64>,
    },
    /// A Solana transaction of any version. The message has passed `sanitize`.
    Solana {
        /// All but the signatures.
        #[serde(with = "base64_message")]
        message: VersionedMessage,
    },
    /// A Solana transaction that has landed.
    SolanaSignature {
        /// Its first signature, which is its name.
        #[serde(with = "base58")]
        signature: [u8; 64],
    },
}

/// An EVM transaction. What a request leaves to the wallet is `None`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct EvmTransaction {
    /// The EIP-2718 type, where the input states it.
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    pub tx_type: Option<u8>,
    /// The chain that it was made for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub chain_id: Option<u64>,
    /// The sender: stated, or recovered from the signature.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<Address>,
    /// The target. Without one, `data` is init code.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub to: Option<Address>,
    /// The wei sent.
    #[serde(with = "decimal")]
    pub value: U256,
    /// The call data.
    pub data: Bytes,
    /// The sender's nonce.
    #[serde(with = "decimal::optional", skip_serializing_if = "Option::is_none")]
    pub nonce: Option<u64>,
    /// The gas limit.
    #[serde(with = "decimal::optional", skip_serializing_if = "Option::is_none")]
    pub gas: Option<u64>,
    /// The price of gas in types 0 and 1. Never set together with `max_fee_per_gas`.
    #[serde(with = "decimal::optional", skip_serializing_if = "Option::is_none")]
    pub gas_price: Option<u128>,
    /// EIP-1559's cap.
    #[serde(with = "decimal::optional", skip_serializing_if = "Option::is_none")]
    pub max_fee_per_gas: Option<u128>,
    /// EIP-1559's tip.
    #[serde(with = "decimal::optional", skip_serializing_if = "Option::is_none")]
    pub max_priority_fee_per_gas: Option<u128>,
    /// EIP-4844's cap.
    #[serde(with = "decimal::optional", skip_serializing_if = "Option::is_none")]
    pub max_fee_per_blob_gas: Option<u128>,
    /// EIP-2930's list.
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    pub access_list: AccessList,
    /// EIP-4844's versioned hashes. The blobs themselves are dropped.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub blob_hashes: Vec<B256>,
    /// EIP-7702's list.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub authorizations: Vec<Authorization>,
    /// The wei that an OP Stack deposit (type 0x7e) creates. Only a node's transactions have it.
    #[serde(skip)]
    pub mint: Option<u128>,
}

/// An EIP-7702 authorization without its signature.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Authorization {
    /// The chain on which it holds. Zero means every chain.
    #[serde(with = "decimal")]
    pub chain_id: U256,
    /// The code that the authority is to run. Zero clears a delegation.
    pub delegate: Address,
    /// The authority's nonce.
    #[serde(with = "decimal")]
    pub nonce: u64,
    /// Who signed it, or the sender if it is yet unsigned. `None` if the signature is invalid, so that the chain skips it.
    pub authority: Option<Address>,
}

/// One call of a batch.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Call {
    /// The target. Without one, `data` is init code; a Safe's calls always have one.
    pub to: Option<Address>,
    /// The wei sent.
    #[serde(with = "decimal")]
    pub value: U256,
    /// The call data.
    pub data: Bytes,
}

/// Calls that one account makes in order.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Batch {
    /// The chain that it was made for.
    pub chain_id: Option<u64>,
    /// The account.
    pub from: Option<Address>,
    /// Whether the wallet must undo them all if one fails.
    pub atomic_required: bool,
    /// At least one.
    pub calls: Vec<Call>,
}

/// A transaction that waits for a Safe's owners.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SafeTransaction {
    /// The chain that it was made for.
    pub chain_id: Option<u64>,
    /// The Safe.
    pub safe: Address,
    /// What it is to do.
    pub action: SafeAction,
    /// `safeTxGas`.
    #[serde(with = "decimal")]
    pub safe_tx_gas: U256,
    /// `baseGas`, which versions before 1.0.0 call `dataGas`.
    #[serde(with = "decimal")]
    pub base_gas: U256,
    /// The price at which the Safe refunds gas.
    #[serde(with = "decimal")]
    pub gas_price: U256,
    /// The token of the refund. Zero means the native coin.
    pub gas_token: Address,
    /// Who gets the refund. Zero means whoever executes.
    pub refund_receiver: Address,
    /// The Safe's nonce. A Builder file has none.
    #[serde(default, with = "decimal::optional")]
    pub nonce: Option<U256>,
    /// The `safeTxHash` that the input claims, to be compared with the computed one.
    pub claimed_hash: Option<B256>,
}

/// What a Safe is to do.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SafeAction {
    /// Operation 0. Also a Builder file with one call.
    Call(Call),
    /// Operation 1.
    DelegateCall(Call),
    /// A Builder file's two or more calls, which the Safe's app will pack for MultiSendCallOnly.
    Calls(Vec<Call>),
}

/// An EIP-712 message.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TypedMessage {
    /// Who is asked to sign, if the request says so.
    pub signer: Option<Address>,
    /// Just what the signature covers: fields that the types do not name are gone, and the signing hash can be computed.
    ///
    /// In `message`, integers are decimal strings, addresses checksummed, bytes `0x` hex, and booleans booleans.
    pub data: TypedData,
}
