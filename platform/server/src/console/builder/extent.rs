//! Whether a document is small enough to draw. One with faults is drawn too, so the checker's limits do not bound it.

use inquest_service::STEP_LISTS;
use serde_json::Value;

/// A block is some kilobytes of markup, for as little as two bytes of YAML. A valid agent has at most 256 steps.
const MAX_BLOCKS: usize = 1000;
/// Each field repeats the pointer to its part. 256 nested steps take about 200 KiB.
const MAX_POINTER_BYTES: usize = 512 << 10;
/// A slash, and the digits of a position.
const ELEMENT_BYTES: usize = 4;

pub(super) fn is_drawable(document: &Value) -> bool {
    let others = ["/inputs", "/findings", "/output/fields"].map(|list| document.pointer(list).map_or(0, length));
    steps(document) + others.iter().sum::<usize>() <= MAX_BLOCKS && pointer_bytes(document, 0) <= MAX_POINTER_BYTES
}

fn length(value: &Value) -> usize {
    value.as_array().map(Vec::len).or(value.as_object().map(|fields| fields.len())).unwrap_or_default()
}

fn steps(holder: &Value) -> usize {
    STEP_LISTS.iter().filter_map(|key| holder.get(key)?.as_array()).flatten().map(|step| 1 + steps(step)).sum()
}

/// The length of all pointers to a value and into it, given that of its own.
fn pointer_bytes(value: &Value, own: usize) -> usize {
    own + match value {
        Value::Object(fields) => fields.iter().map(|(key, field)| pointer_bytes(field, own + 1 + key.len())).sum(),
        Value::Array(elements) => elements.iter().map(|element| pointer_bytes(element, own + ELEMENT_BYTES)).sum(),
        _ => 0,
    }
}
