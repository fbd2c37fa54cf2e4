//! Every form of input. `tests/tools/build-transactions.mjs` writes the samples with viem.

#![allow(
    clippy::unwrap_used,
    clippy::panic,
    clippy::indexing_slicing,
    clippy::string_slice,
    reason = "a panic fails the test"
)]

mod evm;
mod properties;
mod safe_and_typed;
mod solana;

use std::sync::LazyLock;

use alloy::primitives::Address;
use inquest_transaction::Submission;
use serde_json::Value;

const WETH: &str = "0xC02aaA39b223FE8D0A0e5C4F27eAD9083C756Cc2";
static SAMPLES: LazyLock<Value> = LazyLock::new(|| serde_json::from_str(include_str!("samples.json")).unwrap());

fn sample_address(name: &str) -> Address {
    SAMPLES[name].as_str().unwrap().parse().unwrap()
}

/// Also holds the canonical JSON to being read back unchanged, as a value and as text.
#[track_caller]
fn read(input: impl ToString) -> Submission {
    let text = input.to_string();
    let submission = Submission::parse(&text).unwrap_or_else(|error| panic!("{error}: {text}"));
    assert_eq!(Submission::from_value(&submission.to_value()).as_ref(), Ok(&submission));
    assert_eq!(Submission::parse(&submission.to_value().to_string()).as_ref(), Ok(&submission));
    submission
}

#[track_caller]
fn assert_refused(input: impl ToString, cause: &str) {
    let error = Submission::parse(&input.to_string()).unwrap_err();
    assert!(format!("{error}; {}", error.hint).contains(cause), "no {cause:?} in {error:?}");
}
