//! Hashes a header again, so that its state root rests on the block's hash and not on the node's word.
//!
//! Base and Arbitrum chains keep Ethereum's fields and reuse some, so one encoding serves every chain.

use alloy::{consensus, primitives::B256};
use inquest_evidence::Item;
use serde_json::{Map, Value, json};

use super::parse;
use crate::{Header, trust::Check};

/// What nodes add to a header that its hash does not cover.
const UNHASHED_FIELDS: [&str; 9] = [
    "hash",
    "size",
    "totalDifficulty",
    "transactions",
    "uncles",
    "withdrawals",
    "l1BlockNumber",
    "sendCount",
    "sendRoot",
];

/// The state root of the header that `item` holds, if its fields hash to its hash.
pub(crate) fn state_root(item: &Item, header: &Header) -> Result<B256, Check> {
    let unmade = |why: &str| Check::Unmade(format!("the hash of block {} {why}", header.number));
    let hashed: consensus::Header = parse(item).map_err(|_| unmade("cannot be reproduced: its header lacks fields"))?;
    if hashed.hash_slow() != header.hash {
        let (given, known) = (parse::<Map<String, Value>>(item).unwrap_or_default(), json!(hashed));
        let is_unknown = |(name, value): (&String, &Value)| {
            !value.is_null() && known.get(name).is_none() && !UNHASHED_FIELDS.contains(&name.as_str())
        };
        // A fork that this release does not know looks like this too.
        return Err(if given.iter().any(is_unknown) {
            unmade("cannot be reproduced: its header has fields that this release does not know")
        } else {
            Check::Failed(format!(
                "the header that {} gives for block {} does not hash to {}",
                item.header.source, header.number, header.hash
            ))
        });
    }
    // Contracts on Arbitrum chains see the L1 height, which the header holds as the second 8 bytes of `mixHash`.
    if header.l1_block_number.is_some_and(|height| hashed.mix_hash.get(8..16) != Some(&height.to_be_bytes())) {
        return Err(unmade("does not cover the L1 height that the node gives"));
    }
    if hashed.state_root.is_zero() {
        return Err(unmade("covers no state root"));
    }
    Ok(hashed.state_root)
}
