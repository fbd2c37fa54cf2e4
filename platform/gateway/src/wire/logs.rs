use std::sync::Arc;

use alloy::primitives::U64;
use inquest_evidence::Item;
use serde_json::{Value, json};

use super::{Request, mismatch, parse};
use crate::{Header, Log, LogFilter, Logs, answer::Answer, ledger::Unusable};

pub(crate) fn page_request(filter: &LogFilter, first: u64, last: u64) -> Request {
    let topics: Vec<Value> = filter.topics.iter().map(|allowed| one_or_many(allowed)).collect();
    let page = json!({
        "address": one_or_many(&filter.addresses),
        "topics": topics,
        "fromBlock": U64::from(first),
        "toBlock": U64::from(last),
    });
    Request::new("eth_getLogs", json!([page]))
}

fn one_or_many<T: serde::Serialize>(values: &[T]) -> Value {
    match values {
        [] => Value::Null,
        [one] => json!(one),
        many => json!(many),
    }
}

/// Joins pages, newest first, that must run back from the range's end without a gap.
pub(super) fn decode(filter: &LogFilter, pages: &[&Item], pinned: &Header) -> Result<Answer, Unusable> {
    let (first_wanted, last_block) = filter.range(pinned.number).map_err(Unusable::Mismatch)?;
    let mut logs = Vec::new();
    let mut first_covered = None;
    for page in pages {
        let last =
            first_covered.map_or(Some(last_block), |first: u64| first.checked_sub(1)).ok_or_else(|| mismatch(page))?;
        let first = Request::of(page)?
            .params()
            .and_then(|[asked]: [Value; 1]| asked.get("fromBlock")?.as_str()?.parse::<U64>().ok())
            .map(|first| first.to())
            .filter(|first| (first_wanted..=last).contains(first))
            .ok_or_else(|| mismatch(page))?;
        page_request(filter, first, last).check(page)?;
        let found: Vec<Log> = parse(page)?;
        if !found.iter().all(|log| (first..=last).contains(&log.block_number) && matches(filter, log)) {
            return Err(Unusable::Reply("the node returned logs that were not asked for".into()));
        }
        if found.iter().any(|log| log.block_number == pinned.number && log.block_hash != pinned.hash) {
            return Err(Unusable::Reply("the chain reorganised during the run".into()));
        }
        logs.extend(found);
        first_covered = Some(first);
    }
    let first_block = first_covered.ok_or_else(|| Unusable::Mismatch("a read of logs cites no item".into()))?;
    logs.sort_by_key(|log| (log.block_number, log.log_index));
    Ok(Answer::Logs(Arc::new(Logs { logs, first_block, last_block, first_wanted })))
}

fn matches(filter: &LogFilter, log: &Log) -> bool {
    let topic_matches = |(position, allowed): (usize, &Vec<_>)| {
        allowed.is_empty() || log.topics.get(position).is_some_and(|topic| allowed.contains(topic))
    };
    (filter.addresses.is_empty() || filter.addresses.contains(&log.address))
        && filter.topics.iter().enumerate().all(topic_matches)
}
