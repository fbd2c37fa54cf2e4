//! Recognises signatures inside call data. They cannot be dropped, as the call would fail without them.

use std::sync::LazyLock;

use alloy::{
    primitives::{U256, keccak256},
    rlp::Header,
};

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
/// RLP's first byte for a list of more than 55 bytes, as any with a signature is.
const LONG_LIST: u8 = 0xf8;
/// Those of a signed legacy transaction, and of one with blobs.
const MIN_FIELDS: usize = 9;
const MAX_FIELDS: usize = 14;

/// Whether call data holds what looks like a signature, at any depth. Such data must not be sent to a node.
pub fn holds_signature(call_data: &[u8]) -> bool {
    static SELECTORS: LazyLock<[[u8; 4]; 8]> = LazyLock::new(|| {
        SIGNED_FUNCTIONS.map(|function| keccak256(function).first_chunk().copied().unwrap_or_default())
    });
    // Nested and packed calls shift the words, so every offset is tried.
    call_data.array_windows().any(|window| SELECTORS.contains(window))
        || (0..call_data.len()).filter_map(|start| call_data.get(start..)).any(starts_with_signed_fields)
        || call_data.windows(96).any(|window| match window.as_chunks().0 {
            [first, second, third] => {
                is_random(second)
                    && (introduces_signature(first) && is_random(third) || is_v(third) && is_random(first))
            }
            _ => false,
        })
}

/// Whether the bytes begin with a signed transaction of any type.
pub(crate) fn starts_with_signed_transaction(bytes: &[u8]) -> bool {
    starts_with_signed_fields(bytes) || matches!(bytes, [..0x80, fields @ ..] if starts_with_signed_fields(fields))
}

/// A list of a transaction's fields that ends in `v`, `r` and `s`. One with blobs has it inside another list.
fn starts_with_signed_fields(bytes: &[u8]) -> bool {
    list_payload(bytes).is_some_and(|fields| are_signed(fields) || list_payload(fields).is_some_and(are_signed))
}

fn list_payload(mut bytes: &[u8]) -> Option<&[u8]> {
    bytes.first().filter(|first| **first >= LONG_LIST)?;
    Header::decode_bytes(&mut bytes, true).ok()
}

fn are_signed(mut fields: &[u8]) -> bool {
    let mut next_length = || {
        let length = Header::decode(&mut fields).ok()?.payload_length;
        fields = fields.get(length..)?;
        Some(length)
    };
    let lengths: Vec<_> = std::iter::from_fn(&mut next_length).take(MAX_FIELDS).collect();
    fields.is_empty() && lengths.len() >= MIN_FIELDS && matches!(lengths.as_slice(), [.., ..=9, 28..=32, 28..=32])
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
