//! A transaction's calls, or its instructions, as a tree.

use inquest_engine::text;
use inquest_service::function_name;
use maud::{Markup, html};
use serde_json::Value;

use super::{field_list, field_text, is_set};
use crate::console::ui::{self, Tone};

/// Deeper calls are indented no further, and say their depth.
const MAX_INDENT: u64 = 12;
const ETHER_DECIMALS: u8 = 18;
const SELECTOR_CHARS: usize = 10;

pub(super) fn of_evm(data: &Value) -> Option<Markup> {
    let calls = tree(field_list(data, "calls"), |call| {
        let selector =
            field_text(call, "input").get(..SELECTOR_CHARS).filter(|_| !field_text(call, "type").starts_with("CREATE"));
        html! {
            (ui::badge(Tone::Neutral, field_text(call, "type")))
            @if let Some(selector) = selector { strong.mono { (ui::text(function_name(selector).unwrap_or(selector))) } }
            span.muted { (ui::code(field_text(call, "to"))) }
            @if !["", "0"].contains(&field_text(call, "value")) {
                span { "with " (ui::text(text::amount(field_text(call, "value"), ETHER_DECIMALS))) " ETH" }
            }
            @if !field_text(call, "error").is_empty() { (ui::badge(Tone::Bad, &ui::capitalised(field_text(call, "error")))) }
            @else if is_set(call, "undone") { (ui::badge(Tone::Warn, "Undone")) }
        }
    })?;
    Some(
        html! { (calls) @if is_set(data, "cut") { p.muted.small { "The trace is long, so some calls, logs or bytes are left out." } } },
    )
}

pub(super) fn of_solana(data: &Value) -> Option<Markup> {
    tree(field_list(data, "instructions"), |instruction| {
        html! {
            @match field_text(instruction, "program") {
                "" => { (ui::badge(Tone::Warn, "Unknown program")) (ui::code(field_text(instruction, "program_id"))) },
                program => (ui::badge(Tone::Neutral, program)),
            }
            strong.mono { (ui::text(field_text(instruction, "name"))) }
        }
    })
}

/// Each row has its `depth`, and unfolds to all its fields.
fn tree(rows: &[Value], summary: impl Fn(&Value) -> Markup) -> Option<Markup> {
    (!rows.is_empty()).then(|| {
        html! {
            ol.calls {
                @for row in rows {
                    @let depth = row.get("depth").and_then(Value::as_u64).unwrap_or_default();
                    li {
                        @for _ in 0..depth.min(MAX_INDENT) { span.guide {} }
                        div { details {
                            summary { span.visually-hidden[depth <= MAX_INDENT] { "Depth " (depth) } (summary(row)) }
                            (ui::json(&text::abridged(row)))
                        } }
                    }
                }
            }
        }
    })
}
