//! Base's B20 tokens. They are native code, so the node is asked for their roles and policies in place of execution.

mod findings;
mod rules;

use alloy::primitives::Address;
use inquest_engine::Finding;
use inquest_gateway::Reader;
use inquest_policies::{Chain, EvmRules, Network};

use self::rules::Rules;

/// Base's other precompiles, the factory among them, have the same code at other addresses.
const ADDRESS_PREFIX: [u8; 2] = [0xb2, 0x00];
const CODE: [u8; 1] = [0xef];

/// Whether the account with this code is a B20 token.
pub(crate) fn is_b20(network: &Network, address: Address, code: &[u8]) -> bool {
    matches!(network.chain, Chain::Evm { rules: EvmRules::Base, .. })
        && code == CODE
        && address.starts_with(&ADDRESS_PREFIX)
}

/// Who can mint, seize and restrict a B20 token. Every one has these powers, so none is ever `not_found`.
pub(crate) async fn powers(reader: &Reader, address: Address) -> Vec<Finding> {
    findings::of(&Box::pin(Rules::read(reader, address)).await)
}
