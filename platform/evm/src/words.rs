//! Numbers and addresses as the machine holds them.

use alloy::primitives::{Address, U256};

/// Old Vyper contracts pad their results, so only the first word counts.
pub(crate) fn first_word(data: &[u8]) -> Option<U256> {
    data.first_chunk().copied().map(U256::from_be_bytes::<32>)
}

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
