//! What a submission names and holds.

use std::{collections::BTreeSet, slice};

use alloy::primitives::{Address as EvmAddress, Bytes};
use inquest_policies::{Address, Family, SolanaAddress, addresses_in_bytes};
use serde_json::Value;
use solana_message::{Address as Key, VersionedMessage};

use crate::{Call, EvmTransaction, SafeAction, Submission, holds_signature};

/// The programs whose instructions are signatures.
const SIGNATURE_PROGRAMS: [Key; 3] = [
    Key::from_str_const("Ed25519SigVerify111111111111111111111111111"),
    Key::from_str_const("KeccakSecp256k11111111111111111111111111111"),
    Key::from_str_const("Secp256r1SigVerify1111111111111111111111111"),
];

impl Submission {
    /// The family of the networks that can run it.
    pub fn family(&self) -> Family {
        match self {
            Self::Solana { .. } | Self::SolanaSignature { .. } => Family::Solana,
            _ => Family::Evm,
        }
    }

    /// The EVM chain that it was made for, if it says.
    pub fn chain_id(&self) -> Option<u64> {
        match self {
            Self::Evm(transaction) => transaction.chain_id,
            Self::EvmBatch(batch) => batch.chain_id,
            Self::Safe(safe) => safe.chain_id,
            Self::TypedData(typed) => typed.data.domain.chain_id.map(|id| id.saturating_to()),
            Self::EvmHash { chain_id, .. } => *chain_id,
            Self::Solana { .. } | Self::SolanaSignature { .. } => None,
        }
    }

    /// Whose it is, if it says: the sender, the Safe, the signer, or a Solana transaction's only signer.
    pub fn sender(&self) -> Option<Address> {
        match self {
            Self::Evm(transaction) => transaction.from.map(Address::from),
            Self::EvmBatch(batch) => batch.from.map(Address::from),
            Self::Safe(safe) => Some(safe.safe.into()),
            Self::TypedData(typed) => typed.signer.map(Address::from),
            // Among several, the fee payer is whoever its author picks.
            Self::Solana { message } => <[_; 1]>::try_from(solana_signers(message)).ok().map(|[only]| only),
            Self::EvmHash { .. } | Self::SolanaSignature { .. } => None,
        }
    }

    /// All that it names, in order and without repeats. Address-shaped words of call data count, and so do lookup tables.
    pub fn addresses(&self) -> Vec<Address> {
        let targets = |calls: &[Call]| calls.iter().filter_map(|call| call.to).collect::<Vec<_>>();
        let stated = match self {
            Self::Evm(transaction) => transaction.addresses(),
            Self::EvmBatch(batch) => targets(&batch.calls),
            Self::Safe(safe) => [targets(safe.action.calls()), vec![safe.gas_token, safe.refund_receiver]].concat(),
            Self::TypedData(typed) => Vec::from_iter(typed.data.domain.verifying_contract),
            Self::Solana { message } => return solana_addresses(message),
            Self::EvmHash { .. } | Self::SolanaSignature { .. } => Vec::new(),
        };
        let mentioned = self.payloads().into_iter().flat_map(|payload| addresses_in_bytes(&payload));
        sorted(stated.into_iter().chain(mentioned).map(Address::from).chain(self.sender()))
    }

    /// Whether its call data or instructions hold a signature, which had to stay.
    pub fn has_inner_signatures(&self) -> bool {
        match self {
            Self::Solana { message } => message.instructions().iter().any(|instruction| {
                let program = message.static_account_keys().get(usize::from(instruction.program_id_index));
                program.is_some_and(|program| SIGNATURE_PROGRAMS.contains(program))
            }),
            _ => self.payloads().iter().any(|payload| holds_signature(payload)),
        }
    }

    /// Whether it chooses code to run as an account: init code, an authorization, or a Safe's delegatecall.
    pub fn has_own_code(&self) -> bool {
        match self {
            Self::Evm(transaction) => transaction.to.is_none() || !transaction.authorizations.is_empty(),
            Self::EvmBatch(batch) => batch.calls.iter().any(|call| call.to.is_none()),
            Self::Safe(safe) => matches!(safe.action, SafeAction::DelegateCall(_)),
            _ => false,
        }
    }

    /// The EVM calls that it comes down to. A Safe's are from the Safe; a hash and typed data have none.
    pub fn evm_calls(&self) -> Vec<EvmTransaction> {
        let of_calls = |from, calls: &[Call]| {
            let transaction = |Call { to, value, data }| EvmTransaction { from, to, value, data, ..Default::default() };
            calls.iter().cloned().map(transaction).collect()
        };
        match self {
            Self::Evm(transaction) => vec![(**transaction).clone()],
            Self::EvmBatch(batch) => of_calls(batch.from, &batch.calls),
            Self::Safe(safe) => of_calls(Some(safe.safe), safe.action.calls()),
            _ => Vec::new(),
        }
    }

    /// Its call data, or the addresses and bytes of its message.
    pub(crate) fn payloads(&self) -> Vec<Bytes> {
        let data = |calls: &[Call]| calls.iter().map(|call| call.data.clone()).collect();
        match self {
            Self::Evm(transaction) => vec![transaction.data.clone()],
            Self::EvmBatch(batch) => data(&batch.calls),
            Self::Safe(safe) => data(safe.action.calls()),
            Self::TypedData(typed) => bytes_in(&typed.data.message),
            _ => Vec::new(),
        }
    }
}

impl EvmTransaction {
    /// All that it names, in order and without repeats.
    pub fn addresses(&self) -> Vec<EvmAddress> {
        let listed = self.access_list.iter().map(|item| item.address);
        let delegations =
            self.authorizations.iter().flat_map(|entry| entry.authority.into_iter().chain([entry.delegate]));
        sorted(
            self.from.into_iter().chain(self.to).chain(listed).chain(delegations).chain(addresses_in_bytes(&self.data)),
        )
    }
}

impl SafeAction {
    /// Its one call, or its several.
    pub fn calls(&self) -> &[Call] {
        match self {
            Self::Call(call) | Self::DelegateCall(call) => slice::from_ref(call),
            Self::Calls(calls) => calls,
        }
    }
}

fn bytes_in(value: &Value) -> Vec<Bytes> {
    match value {
        Value::String(text) if text.starts_with("0x") => Vec::from_iter(text.parse().ok()),
        Value::Array(elements) => elements.iter().flat_map(bytes_in).collect(),
        Value::Object(fields) => fields.values().flat_map(bytes_in).collect(),
        _ => Vec::new(),
    }
}

pub(crate) fn solana_signers(message: &VersionedMessage) -> Vec<Address> {
    let count = message.header().num_required_signatures.into();
    message.static_account_keys().iter().take(count).map(solana_address).collect()
}

fn solana_addresses(message: &VersionedMessage) -> Vec<Address> {
    let tables = message.address_table_lookups().into_iter().flatten().map(|lookup| &lookup.account_key);
    sorted(message.static_account_keys().iter().chain(tables).map(solana_address))
}

fn solana_address(key: &Key) -> Address {
    SolanaAddress(key.to_bytes()).into()
}

fn sorted<T: Ord>(items: impl Iterator<Item = T>) -> Vec<T> {
    items.collect::<BTreeSet<_>>().into_iter().collect()
}
