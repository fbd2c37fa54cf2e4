//! The fields that an agent's inputs make, for a run, a watch or a trial.

use inquest_declaration::{Declaration, Input, InputType, ValueType};
use inquest_engine::text::{one_line, typed};
use inquest_policies::{Catalogue, Network, NetworkKind};
use inquest_service::Recipient;
use maud::{Markup, html};
use serde_json::{Map, Value};

use crate::console::{
    fields::Fields,
    ui::{self, plain},
};

/// The inputs that were filled in, as text, which every type reads.
pub(in crate::console) fn given(fields: &Fields) -> Map<String, Value> {
    let filled = fields.below("input.").filter(|(_, value)| !value.trim().is_empty());
    filled.map(|(name, value)| (name.to_owned(), value.trim().replace("\r\n", "\n").into())).collect()
}

pub(in crate::console) fn input_fields(declaration: &Declaration, fields: &Fields) -> Markup {
    let mut inputs = Vec::from_iter(&declaration.inputs);
    inputs.sort_by_key(|(_, input)| input.default.is_some());
    html! { @for (name, input) in inputs { (input_field(name, input, fields)) } }
}

fn input_field(name: &str, input: &Input, fields: &Fields) -> Markup {
    let (key, is_required) = (format!("input.{name}"), input.default.is_none());
    let value = fields.get(&key);
    let default = input.default.as_ref().filter(|default| !default.is_null()).map(|default| plain(typed(default)));
    let select = |choices: &[&str]| {
        html! {
            select name=(key) required[is_required] {
                option value="" {
                    (default.as_ref().map_or("Choose…".to_owned(), |default| format!("Default: {default}")))
                }
                @for choice in choices { option value=(choice) selected[*choice == value] { (plain(choice)) } }
            }
        }
    };
    let (control, is_long) = match &input.input_type {
        InputType::Plain(ValueType::Boolean) => (select(&["true", "false"]), false),
        InputType::Enum(values) => (select(&values.iter().map(String::as_str).collect::<Vec<_>>()), false),
        InputType::Plain(ValueType::Transaction) | InputType::List(..) | InputType::Tuple(_) => (
            html! {
                textarea.mono name=(key) rows="3" required[is_required] placeholder=[&default] spellcheck="false"
                { (value) }
            },
            true,
        ),
        other => (
            html! {
                input.mono name=(key) value=(value) required[is_required] placeholder=[&default] spellcheck="false";
            },
            matches!(other.value_type(), Some(ValueType::Address | ValueType::Bytes | ValueType::Bytes32)),
        ),
    };
    let form = match &input.input_type {
        InputType::List(..) | InputType::Tuple(_) => format!("{}, with commas between", input.input_type),
        other => other.to_string(),
    };
    let description = one_line(&input.description);
    let hint = if description.is_empty() { form } else { format!("{description} ({form})") };
    let label = ui::capitalised(&name.replace('_', " ")) + if is_required { "" } else { " (optional)" };
    html! { .whole[is_long] { (ui::field(&label, &hint, control)) } }
}

/// Nothing, for an agent that reads only the web.
pub(in crate::console) fn network_field(declaration: &Declaration, fields: &Fields) -> Markup {
    let ids = declaration.permissions.networks.iter();
    let networks: Vec<_> =
        ids.filter_map(|id| Catalogue::built_in().find(id).ok()).filter(|it| *it != Network::web()).collect();
    let can_search = networks.len() > 1 && networks.iter().any(|network| network.kind == NetworkKind::Main);
    let control = html! {
        select name="network" {
            @if can_search { option value="" { "Find it for me" } }
            @for network in &networks {
                option value=(network.id) selected[network.id == fields.get("network")] {
                    (ui::network_name(&network.title))
                }
            }
        }
    };
    html! { @if !networks.is_empty() { (ui::field("Network", "", control)) } }
}

/// It is never ticked beforehand.
pub(in crate::console) fn consent_field(hosts: &[Recipient]) -> Markup {
    let hosts: Vec<_> = hosts.iter().map(|recipient| recipient.host.as_str()).collect();
    html! {
        label.check {
            input type="checkbox" name="consent" required;
            span { "This version may send my inputs to " (ui::code(hosts.join(", "))) "." }
        }
    }
}
