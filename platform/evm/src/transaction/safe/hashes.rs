//! The three hashes that a hardware wallet shows for a Safe's transaction.

use alloy::{
    primitives::{Address, B256, U256, keccak256},
    sol,
    sol_types::{Eip712Domain, SolStruct},
};

sol! {
    #[derive(Debug)]
    struct SafeTx {
        address to;
        uint256 value;
        bytes data;
        uint8 operation;
        uint256 safeTxGas;
        uint256 baseGas;
        uint256 gasPrice;
        address gasToken;
        address refundReceiver;
        uint256 nonce;
    }
}

/// A Safe's major and minor version.
pub(super) type Version = [u32; 2];

const FIRST_WITH_BASE_GAS: Version = [1, 0];
const FIRST_WITH_CHAIN_ID: Version = [1, 3];

#[derive(Clone, Copy, Debug)]
pub(super) struct Hashes {
    pub(super) domain: B256,
    pub(super) message: B256,
    pub(super) transaction: B256,
}

pub(super) fn parse_version(text: &str) -> Option<Version> {
    let mut numbers = text.split('.').map(str::parse);
    Some([numbers.next()?.ok()?, numbers.next()?.ok()?])
}

impl Hashes {
    pub(super) fn of(fields: &SafeTx, safe: Address, version: Version, chain_id: u64) -> Self {
        let chain_id = (version >= FIRST_WITH_CHAIN_ID).then_some(U256::from(chain_id));
        let domain = Eip712Domain { chain_id, verifying_contract: Some(safe), ..Default::default() }.separator();
        let gas_field = if version >= FIRST_WITH_BASE_GAS { "baseGas" } else { "dataGas" };
        let type_hash = keccak256(SafeTx::eip712_encode_type().replace("baseGas", gas_field));
        let message = keccak256([type_hash.as_slice(), &fields.eip712_encode_data()].concat());
        Self {
            domain,
            message,
            transaction: keccak256([&[0x19, 0x01], domain.as_slice(), message.as_slice()].concat()),
        }
    }
}
