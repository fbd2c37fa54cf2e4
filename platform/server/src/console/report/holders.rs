//! Holders' shares of a supply, as bars.

use inquest_engine::text;
use maud::{Markup, html};
use serde_json::Value;

use super::{field_list, field_text};
use crate::console::ui;

const WHOLE_BPS: u64 = 10_000;

pub(super) fn draw(data: &Value) -> Option<Markup> {
    let (holders, apart) = (field_list(data, "holders"), field_list(data, "apart"));
    let rest = WHOLE_BPS.saturating_sub(holders.iter().chain(apart).map(share).fold(0, u64::saturating_add));
    let name = |holder, note| {
        html! { (ui::sentence(&field_text(holder, "kind").replace('_', " "))) span.muted { (note) } (ui::code(field_text(holder, "address"))) }
    };
    (holders.len() + apart.len() > 0).then(|| {
        html! {
            ul.shares {
                @for holder in holders { (bar(name(holder, ""), share(holder), false)) }
                @for holder in apart { (bar(name(holder, ", not counted as a holder"), share(holder), true)) }
                // Each share is rounded down, which can leave a basis point apiece.
                @if rest > (holders.len() + apart.len()) as u64 { (bar(html! { "Others, or not read" }, rest, true)) }
            }
        }
    })
}

fn share(holder: &Value) -> u64 {
    holder.get("share_bps").and_then(Value::as_u64).unwrap_or_default()
}

fn bar(name: Markup, basis_points: u64, is_apart: bool) -> Markup {
    html! {
        li.apart[is_apart] {
            div { (name) }
            svg aria-hidden="true" { rect width=(text::percent(basis_points.min(WHOLE_BPS))) height="100%" {} }
            strong.number { @if basis_points == 0 { "<0.01%" } @else { (text::percent(basis_points)) } }
        }
    }
}
