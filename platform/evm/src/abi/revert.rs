use alloy::{
    hex,
    sol_types::{Panic, Revert, SolError},
};
use inquest_engine::text;

/// Why a call reverted, in words that follow "it reverted". The contract's own text stands in quotes.
pub(crate) fn describe_revert(data: &[u8]) -> String {
    if let Ok(Revert { reason }) = Revert::abi_decode(data) {
        format!("with {}", text::quoted(&reason))
    } else if let Ok(panic) = Panic::abi_decode(data) {
        format!("with a {panic}")
    } else if let Some(selector) = data.first_chunk::<4>() {
        format!("with the error {}", hex::encode_prefixed(selector))
    } else {
        "without a reason".into()
    }
}
