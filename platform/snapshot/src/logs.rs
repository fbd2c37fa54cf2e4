//! Answers `eth_getLogs` from a state file's `logs`.

use alloy::{
    eips::BlockNumberOrTag,
    primitives::{Address, B256, Bytes, U64},
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::RpcError;

/// Every event from the chain's first block to the snapshot's own.
pub(crate) struct History {
    logs: Vec<Log>,
    head: u64,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
struct Log {
    address: Address,
    topics: Vec<B256>,
    data: Bytes,
    block_number: U64,
    block_hash: B256,
    transaction_hash: B256,
    log_index: U64,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Filter {
    address: Option<Allowed<Address>>,
    #[serde(default)]
    topics: Vec<Option<Allowed<B256>>>,
    #[serde(default)]
    from_block: BlockNumberOrTag,
    #[serde(default)]
    to_block: BlockNumberOrTag,
}

/// An empty list allows anything.
#[derive(Deserialize)]
#[serde(untagged)]
enum Allowed<T> {
    One(T),
    Many(Vec<T>),
}

impl History {
    /// Logs of the snapshot's own block take the hash that stands in for that block's.
    pub(crate) fn parse(text: &str, head: u64, head_hash: B256) -> Result<Self, String> {
        let mut logs: Vec<Log> = serde_json::from_str(text).map_err(|error| format!("`logs`: {error}"))?;
        for log in &mut logs {
            match log.block_number.to::<u64>() {
                number if number > head => {
                    return Err(format!("`logs`: block {number} is after the file's own, {head}"));
                }
                number if number == head => log.block_hash = head_hash,
                _ => {}
            }
        }
        Ok(Self { logs, head })
    }
}

/// Without a history, an empty answer would read as "nothing happened".
pub(crate) fn answer(history: Option<&History>, params: &[Value]) -> Result<Value, RpcError> {
    let History { logs, head } = history.ok_or_else(|| RpcError::unknown_method("eth_getLogs"))?;
    let filter =
        params.first().and_then(|filter| Filter::deserialize(filter).ok()).ok_or_else(RpcError::invalid_params)?;
    let [first, last] = [filter.from_block, filter.to_block]
        .map(|block| if block.is_earliest() { 0 } else { block.as_number().unwrap_or(*head) });
    let matches = |log: &&Log| {
        (first..=last).contains(&log.block_number.to())
            && allows(filter.address.as_ref(), Some(&log.address))
            && filter
                .topics
                .iter()
                .enumerate()
                .all(|(position, topic)| allows(topic.as_ref(), log.topics.get(position)))
    };
    Ok(json!(logs.iter().filter(matches).collect::<Vec<_>>()))
}

/// As on a node, a filter that has a position matches no log that lacks it.
fn allows<T: PartialEq>(allowed: Option<&Allowed<T>>, value: Option<&T>) -> bool {
    value.is_some_and(|value| match allowed {
        None => true,
        Some(Allowed::One(one)) => one == value,
        Some(Allowed::Many(many)) => many.is_empty() || many.contains(value),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const HEAD_HASH: B256 = B256::repeat_byte(0xee);

    /// In each of the blocks 1 to 4, the contract of that number logs that many topics, each the block's number.
    fn written() -> String {
        let log = |block: u8| {
            json!({
                "address": Address::with_last_byte(block),
                "topics": vec![B256::with_last_byte(block); block.into()],
                "data": "0x",
                "blockNumber": U64::from(block),
                "blockHash": B256::ZERO,
                "transactionHash": B256::ZERO,
                "logIndex": "0x0",
                "removed": false,
            })
        };
        json!([1, 2, 3, 4].map(log)).to_string()
    }

    fn ask(filter: Value) -> Value {
        answer(Some(&History::parse(&written(), 4, HEAD_HASH).unwrap()), &[filter]).unwrap()
    }

    #[test]
    fn filters_select_by_block_address_and_topic() {
        let (address, topic) = (Address::with_last_byte, B256::with_last_byte);
        for (filter, blocks) in [
            (json!({}), json!(["0x4"])),
            (json!({"fromBlock": "0x2", "toBlock": "0x3", "address": null}), json!(["0x2", "0x3"])),
            (json!({"fromBlock": "earliest", "address": [address(1), address(3)]}), json!(["0x1", "0x3"])),
            (json!({"fromBlock": "0x0", "topics": [null, [topic(1), topic(2)]]}), json!(["0x2"])),
            (json!({"fromBlock": "0x0", "topics": [topic(3)], "address": address(2)}), json!([])),
        ] {
            let found: Value =
                ask(filter.clone()).as_array().unwrap().iter().map(|log| log["blockNumber"].clone()).collect();
            assert_eq!(found, blocks, "{filter}");
        }
    }

    #[test]
    fn only_the_snapshots_own_block_gets_its_hash() {
        let logs = ask(json!({"fromBlock": "0x3"}));
        assert_eq!([&logs[0]["blockHash"], &logs[1]["blockHash"]], [&json!(B256::ZERO), &json!(HEAD_HASH)]);
    }

    #[test]
    fn a_missing_or_impossible_history_is_an_error() {
        assert_eq!(answer(None, &[json!({})]).unwrap_err().0["code"], -32601);
        assert_eq!(
            History::parse(&written(), 3, HEAD_HASH).err().unwrap(),
            "`logs`: block 4 is after the file's own, 3"
        );
        assert!(History::parse("[{}]", 3, HEAD_HASH).err().unwrap().starts_with("`logs`: missing field `address`"));
    }
}
