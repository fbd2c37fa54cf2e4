//! Addresses as the machine holds them.

use alloy::primitives::{Address, U256};

pub(crate) fn word(address: Address) -> U256 {
    address.into_word().into()
}

/// The low 20 bytes of a word, which are all that a call uses.
pub(crate) fn address_in(word: U256) -> Address {
    Address::from_word(word.into())
}

/// The address that a word holds, if it holds nothing else.
pub(crate) fn as_address(word: U256) -> Option<Address> {
    (word.bit_len() <= 160).then(|| address_in(word))
}
