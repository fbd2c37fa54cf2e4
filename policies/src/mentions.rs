//! Finds addresses in data that has no types.

use alloy::primitives::{Address, B256, U256};

const SELECTOR_BYTES: usize = 4;
const WORD_BYTES: usize = 32;
/// Call data nests this deep in a Safe's batch of router calls, and no deeper in practice.
const MAX_NESTING: u8 = 8;

/// The address in a word, if it looks like one: a value from 2^96, above ordinary amounts, to below 2^160.
///
/// The largest `uint160` is Permit2's "unlimited", not an address.
pub fn address_in_word(word: &B256) -> Option<Address> {
    let value = U256::from_be_bytes(word.0);
    ((97..=160).contains(&value.bit_len()) && value.count_ones() < 160).then(|| Address::from_word(*word))
}

/// The addresses in a `bytes` value: the value itself, its words, and those of call data nested in it.
pub fn addresses_in_bytes(data: &[u8]) -> Vec<Address> {
    let mut found = Vec::from_iter(Address::try_from(data));
    scan(data, MAX_NESTING, &mut found);
    found
}

fn scan(data: &[u8], depth_left: u8, found: &mut Vec<Address>) {
    let mut rest = if is_call_data(data.len()) { data.get(SELECTOR_BYTES..).unwrap_or_default() } else { data };
    while let Some((word, after)) = rest.split_first_chunk::<WORD_BYTES>() {
        found.extend(address_in_word(&word.into()));
        rest = after;
        // A length word followed by that much call data shifts the words inside it by a selector.
        if let Ok(length) = usize::try_from(U256::from_be_bytes(*word))
            && is_call_data(length)
            && depth_left > 0
            && let Some((padded, after)) =
                length.checked_next_multiple_of(WORD_BYTES).and_then(|padded| rest.split_at_checked(padded))
            && let Some((nested, padding)) = padded.split_at_checked(length)
            && padding.iter().all(|byte| *byte == 0)
            && !nested.starts_with(&[0; SELECTOR_BYTES])
        {
            scan(nested, depth_left - 1, found);
            rest = after;
        }
    }
}

fn is_call_data(length: usize) -> bool {
    length % WORD_BYTES == SELECTOR_BYTES
}

#[cfg(test)]
mod tests {
    use alloy::{
        sol,
        sol_types::{SolCall, SolValue},
    };
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    sol! {
        function transfer(address to, uint256 amount);
        function multicall(bytes[] calls);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..Default::default() })]

        #[test]
        fn an_address_is_found_at_any_depth_and_an_amount_never(bytes: [u8; 20], amount: u64, depth in 0..5) {
            let to = Address::from(bytes);
            let mut data = transferCall { to, amount: U256::from(amount) }.abi_encode();
            for _ in 0..depth {
                data = multicallCall { calls: vec![data.into()] }.abi_encode();
            }
            prop_assert_eq!(addresses_in_bytes(&data), [to]);
            prop_assert_eq!(addresses_in_bytes(&(U256::from(36), to, to).abi_encode()), [to, to]);
            prop_assert_eq!(addresses_in_bytes(&bytes), [to]);
        }
    }
}
