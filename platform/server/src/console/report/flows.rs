//! A transaction's changes of balance: for each asset, who loses it and who gains it.

use indexmap::IndexMap;
use inquest_engine::text;
use maud::{Markup, html};
use serde_json::Value;

use super::{field_list, field_text, is_set};
use crate::console::ui::{self, Tone};

pub(super) fn draw(data: &Value) -> Option<Markup> {
    let mut flows = IndexMap::<_, Vec<_>>::new();
    for change in field_list(data, "changes") {
        flows.entry(asset(change)).or_default().push(change);
    }
    (!flows.is_empty()).then(|| {
        html! {
            p.muted.small { "Each account's net change. A token chooses its own symbol, so go by its address." }
            @for changes in flows.values() { (flow(changes)) }
        }
    })
}

/// Fees are a flow of their own.
fn asset(change: &Value) -> (&str, bool) {
    (field_text(change, "asset"), is_set(change, "is_fee"))
}

fn flow(changes: &[&Value]) -> Markup {
    let first = changes.first().copied().unwrap_or(&Value::Null);
    let ((address, is_fee), symbol) = (asset(first), field_text(first, "symbol"));
    let (losses, gains): (Vec<&Value>, Vec<&Value>) =
        changes.iter().partition(|it| field_text(it, "amount").starts_with('-'));
    let side = |changes: &[&Value], tone: Tone, verb: &str, otherwise: &str| {
        html! {
            .stack.tight {
                @for change in changes {
                    .node.(tone.class()) { strong { (verb) " " (ui::text(amount(change))) } (ui::code(field_text(change, "party"))) }
                }
                @if changes.is_empty() { .node.neutral { span { (otherwise) } } }
            }
        }
    };
    html! {
        .flow {
            (side(&losses, Tone::Bad, if is_fee { "Pays" } else { "Loses" }, "No account listed loses it"))
            .asset {
                strong {
                    @if address == "native" { (ui::text(symbol)) } @else if symbol.is_empty() { "Token" } @else { (ui::text(text::quoted(symbol))) }
                }
                span.arrow {}
                @if address != "native" { (ui::code(address)) }
            }
            (side(&gains, Tone::Good, "Gains", if is_fee { "The network's fee" } else { "No account listed gains it" }))
        }
    }
}

/// Without its sign. Decimals are never assumed.
fn amount(change: &Value) -> String {
    let units = |field| field_text(change, field).trim_start_matches('-');
    let decimals = change.get("decimals").and_then(Value::as_u64).and_then(|decimals| u8::try_from(decimals).ok());
    match (field_text(change, "token_id"), decimals, units("multiplied_amount")) {
        ("", None, _) => format!("{} base units", text::amount(units("amount"), 0)),
        ("", Some(decimals), "") => text::amount(units("amount"), decimals),
        ("", Some(decimals), multiplied) => {
            format!(
                "{} ({} with its multiplier)",
                text::amount(units("amount"), decimals),
                text::amount(multiplied, decimals)
            )
        }
        (id, ..) => format!("{} of number {id}", text::amount(units("amount"), 0)),
    }
}
