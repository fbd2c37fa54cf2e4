use alloy::{
    dyn_abi::{DynSolType, DynSolValue},
    primitives::{Address, B256, keccak256},
};
use futures::FutureExt;
use inquest_declaration::{ArgumentProblem, Parameter, Refinement, Shape, ToolDescription, ValueType, parse_integer};
use inquest_engine::{Arguments, Finding, Output, StepError, Tool, Workload};
use inquest_gateway::{BlockSelector, Citations, Cited, Log, LogFilter, LogStart, Reader, address_in_word};
use serde_json::{Map, Value, json};

use super::{ADDRESS, describe, problem};
use crate::abi::{Encoder, Kind, Nulls, Signature, decode_event, shape_of};

/// A range that Base's public node takes in one request.
const DEFAULT_BLOCKS: u64 = 500;
/// Enough for the default range on a node that allows ten blocks at a time.
const MAX_PAGES: u32 = 50;

pub(super) fn tool() -> Tool {
    let parameters = [
        ADDRESS,
        Parameter::optional("event", ValueType::String, "The event's signature, with `indexed` where it applies"),
        Parameter::optional(
            "topics",
            ValueType::Any,
            "For each topic, or each indexed argument of `event`: a value, a list of them, or null",
        ),
        Parameter::optional("from_block", ValueType::Uint256, "The oldest block"),
        Parameter::optional("to_block", ValueType::Uint256, "The newest block; the run's block if left out"),
        Parameter::optional(
            "last_blocks",
            ValueType::Uint256,
            "How many blocks, in place of `from_block`; 500 if neither is given",
        ),
    ];
    let description = describe(
        "evm.logs",
        2,
        "Reads a contract's events, and says which blocks it covered.",
        &parameters,
        output(Shape::Unknown),
    );
    Tool {
        description: ToolDescription { refine: Some(refine), ..description },
        workload: Workload::Light,
        run: |reader, arguments| run(reader, arguments).boxed(),
    }
}

fn output(arguments: Shape) -> Shape {
    Shape::record([
        ("logs", Shape::list(log_shape(arguments))),
        ("count", ValueType::Uint256.into()),
        ("any", ValueType::Boolean.into()),
        ("from_block", ValueType::Uint256.into()),
        ("to_block", ValueType::Uint256.into()),
        ("complete", ValueType::Boolean.into()),
    ])
}

pub(super) fn log_shape(arguments: Shape) -> Shape {
    Shape::record([
        ("address", ValueType::Address.into()),
        ("block_number", ValueType::Uint256.into()),
        ("transaction_hash", ValueType::Bytes32.into()),
        ("log_index", ValueType::Uint256.into()),
        ("topics", Shape::list(ValueType::Bytes32)),
        ("data", ValueType::Bytes.into()),
        ("args", arguments),
    ])
}

fn refine(written: &Map<String, Value>) -> Result<Refinement, ArgumentProblem> {
    if written.contains_key("from_block") && written.contains_key("last_blocks") {
        return Err(problem("last_blocks", "it cannot be used together with `from_block`", "keep one of the two"));
    }
    if written.get("event").is_some_and(Value::is_null) {
        return Ok(Refinement::default());
    }
    let event = event_of(written)?;
    let topics = topics_of(written, event.as_ref(), Nulls::AreUnknownYet)?;
    let addresses = topics.iter().flatten().filter_map(address_in_word).map(Into::into).collect();
    Ok(Refinement { output: event.map(|event| output(shape_of(&event.inputs))), addresses, ..Refinement::default() })
}

async fn run(reader: Reader, arguments: Arguments) -> Result<Output, StepError> {
    let event = event_of(arguments.as_map())?;
    let start = match (arguments.integer("from_block")?, arguments.integer("last_blocks")?) {
        (Some(first), _) => LogStart::Block(first),
        (None, Some(0)) => return Err(StepError::new("`last_blocks` is 0, so there is nothing to read")),
        (None, count) => LogStart::Last(count.unwrap_or(DEFAULT_BLOCKS)),
    };
    let last_wanted = arguments.integer("to_block")?;
    let filter = LogFilter {
        addresses: vec![arguments.evm_address("address")?],
        topics: topics_of(arguments.as_map(), event.as_ref(), Nulls::AreErrors)?,
        start,
        end: last_wanted.map_or(BlockSelector::Pinned, BlockSelector::Number),
        max_pages: MAX_PAGES,
    };
    let Cited { value: found, cites } = reader.logs(filter).await?;
    let logs: Vec<_> = found.logs.iter().map(|log| present_log(&reader, log, event.as_ref(), &cites)).collect();
    found.logs.iter().for_each(|log| reader.admit_transaction(log.transaction_hash));
    let gap = |first, last, reason| {
        Finding::not_checked(
            "evm.logs",
            &format!("Events in blocks {first} to {last}"),
            StepError::citing(reason, cites.clone()),
        )
    };
    let mut findings = Vec::new();
    if !found.is_complete() {
        let reason = format!("the node gave only blocks {} to {}", found.first_block, found.last_block);
        findings.push(gap(found.first_wanted, found.first_block - 1, reason));
    }
    if let Some(last) = last_wanted.filter(|last| *last > found.last_block) {
        findings.push(gap(found.last_block + 1, last, "they are later than the run's block".into()));
    }
    let value = json!({
        "count": logs.len(),
        "any": !logs.is_empty(),
        "from_block": found.first_block,
        "to_block": found.last_block,
        "complete": findings.is_empty(),
        "logs": logs,
    });
    Ok(Output { value, findings })
}

/// A log as a step's result holds it. Its addresses are offered for the run's scope.
pub(super) fn present_log(reader: &Reader, log: &Log, event: Option<&Signature>, cites: &Citations) -> Value {
    let decoded = event.and_then(|event| decode_event(event, log));
    let in_topics = log.topics.iter().skip(1).filter_map(address_in_word);
    for address in in_topics.chain(decoded.iter().flat_map(|decoded| decoded.addresses.clone())).chain([log.address]) {
        reader.admit(address, format!("named by an event of {}", log.address), cites);
    }
    json!({
        "address": log.address.to_string(),
        "block_number": log.block_number,
        "transaction_hash": log.transaction_hash,
        "log_index": log.log_index,
        "topics": log.topics,
        "data": log.data,
        "args": decoded.map(|decoded| decoded.values),
    })
}

fn event_of(arguments: &Map<String, Value>) -> Result<Option<Signature>, ArgumentProblem> {
    let parsed = arguments.get("event").and_then(Value::as_str).map(Signature::parse).transpose();
    parsed.map_err(|cause| {
        problem("event", cause, "write it like `Transfer(address indexed from, address indexed to, uint256 value)`")
    })
}

fn topics_of(
    arguments: &Map<String, Value>,
    event: Option<&Signature>,
    nulls: Nulls,
) -> Result<Vec<Vec<B256>>, ArgumentProblem> {
    let wrong = |cause: String| {
        problem("topics", cause, "give a list with a value, a list of values or null for each position")
    };
    let positions = match arguments.get("topics") {
        None | Some(Value::Null) => &Vec::new(),
        Some(Value::Array(positions)) => positions,
        Some(_) => return Err(wrong("it is not a list".into())),
    };
    let kinds: Vec<Option<&Kind>> = match event {
        Some(event) => event.inputs.iter().filter(|field| field.is_indexed).map(|field| Some(&field.kind)).collect(),
        None => vec![None; 4],
    };
    if positions.len() > kinds.len() {
        let room = if event.is_some() { "arguments that `event` marks as indexed" } else { "topics of a log" };
        return Err(wrong(format!("it has {} positions, more than the {} {room}", positions.len(), kinds.len())));
    }
    let mut topics = Vec::from_iter(event.filter(|event| !event.is_anonymous).map(|event| vec![event.hash()]));
    for (position, kind) in positions.iter().zip(kinds) {
        let values = position.as_array().map_or(std::slice::from_ref(position), Vec::as_slice);
        if values.is_empty() {
            return Err(wrong("a position is an empty list, which a node would take for any value".into()));
        }
        if nulls == Nulls::AreErrors && values.len() > 1 && values.contains(&Value::Null) {
            return Err(wrong("a position lists values beside null, which stands for any value".into()));
        }
        let given = values.iter().filter(|value| !value.is_null());
        topics.push(given.map(|value| topic(kind, value)).collect::<Result<_, _>>().map_err(wrong)?);
    }
    Ok(topics)
}

fn topic(kind: Option<&Kind>, value: &Value) -> Result<B256, String> {
    let is_address = value.as_str().is_some_and(|text| text.parse::<Address>().is_ok());
    let encoded = match kind {
        Some(kind @ Kind::Scalar(_)) => Encoder::new(Nulls::AreErrors).value(kind, value)?,
        None if is_address => Encoder::new(Nulls::AreErrors).value(&Kind::Scalar(DynSolType::Address), value)?,
        _ => DynSolValue::Uint(parse_integer(value)?, 256),
    };
    // An indexed string or `bytes` is logged as its hash.
    Ok(encoded.as_word().unwrap_or_else(|| keccak256(encoded.abi_encode_packed())))
}
