//! Recognises signatures inside call data. They cannot be dropped, as the call would fail without them.

use std::sync::LazyLock;

use alloy::primitives::{U256, keccak256};

/// Functions whose signatures may be a contract's or a passkey's, which have no fixed shape.
const SIGNED_FUNCTIONS: [&str; 8] = [
    "execTransaction(address,uint256,bytes,uint8,uint256,uint256,uint256,address,address,bytes)",
    "handleOps((address,uint256,bytes,bytes,uint256,uint256,uint256,uint256,uint256,bytes,bytes)[],address)",
    "handleOps((address,uint256,bytes,bytes,bytes32,uint256,bytes32,bytes,bytes)[],address)",
    "permit(address,((address,uint160,uint48,uint48),address,uint256),bytes)",
    "permit(address,((address,uint160,uint48,uint48)[],address,uint256),bytes)",
    "permitTransferFrom(((address,uint256),uint256,uint256),(address,uint256),address,bytes)",
    "permit(address,address,uint256,uint256,bytes)",
    "transferWithAuthorization(address,address,uint256,uint256,uint256,bytes32,bytes)",
];
/// A random word has more bytes of 0x00 or 0xff than this less than once in 10^8 times.
const MAX_PLAIN_BYTES: usize = 6;

/// Whether call data holds what looks like a signature, at any depth. Such data must not be sent to a node.
pub fn holds_signature(call_data: &[u8]) -> bool {
    static SELECTORS: LazyLock<[[u8; 4]; 8]> = LazyLock::new(|| {
        SIGNED_FUNCTIONS.map(|function| keccak256(function).first_chunk().copied().unwrap_or_default())
    });
    // Nested and packed calls shift the words, so every offset is tried.
    call_data.array_windows().any(|window| SELECTORS.contains(window))
        || call_data.windows(96).any(|window| match window.as_chunks().0 {
            [first, second, third] => {
                is_random(second)
                    && (introduces_signature(first) && is_random(third) || is_v(third) && is_random(first))
            }
            _ => false,
        })
}

/// A `v`, or the length of `bytes` that hold one compact signature, one with a type's byte, or several whole ones.
fn introduces_signature(word: &[u8; 32]) -> bool {
    is_v(word) || small(word).is_some_and(|length| matches!(length, 64 | 66) || (length > 0 && length % 65 == 0))
}

fn is_v(word: &[u8; 32]) -> bool {
    matches!(small(word), Some(27 | 28))
}

fn small(word: &[u8; 32]) -> Option<u16> {
    U256::from_be_bytes(*word).try_into().ok()
}

fn is_random(word: &[u8; 32]) -> bool {
    word.iter().filter(|byte| matches!(byte, 0x00 | 0xff)).count() <= MAX_PLAIN_BYTES
}
