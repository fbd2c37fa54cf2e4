//! Addresses to which nobody holds a key.

use alloy::primitives::{Address, address};
use inquest_policies::is_precompile;

/// Where tokens are burnt so often that their balances are always worth reading.
pub(crate) const BURN_ADDRESSES: [Address; 2] = [Address::ZERO, address!("0x000000000000000000000000000000000000dEaD")];
/// Rarer burn addresses, and the placeholder for ETH. Finding a key for such a pattern is as hard as for any one address.
const PATTERNS: [Address; 4] = [
    address!("0xdead000000000000000042069420694206942069"),
    address!("0xdeaddeaddeaddeaddeaddeaddeaddeaddeaddead"),
    Address::repeat_byte(0xee),
    Address::repeat_byte(0xff),
];

/// Whether no key can be found for an address. A precompile's may still have code.
pub(crate) fn is_nobody(address: Address) -> bool {
    is_burn_address(address) || is_precompile(&address.into())
}

/// Whether an address has no key, and no code either.
pub(super) fn is_burn_address(address: Address) -> bool {
    BURN_ADDRESSES.contains(&address) || PATTERNS.contains(&address)
}
