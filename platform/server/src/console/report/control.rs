//! The control graph, from the subject down to the keys.

use std::collections::BTreeSet;

use inquest_engine::text;
use maud::{Markup, html};
use serde_json::Value;

use super::{field_list, field_text, is_set};
use crate::console::ui::{self, Tone};

struct Graph<'a> {
    nodes: &'a [Value],
    edges: &'a [Value],
    /// Each account is opened once, which also ends a cycle.
    opened: BTreeSet<&'a str>,
}

pub(super) fn draw(data: &Value) -> Option<Markup> {
    let mut graph =
        Graph { nodes: field_list(data, "nodes"), edges: field_list(data, "edges"), opened: BTreeSet::new() };
    let root = field_text(graph.nodes.first().filter(|_| !graph.edges.is_empty())?, "address");
    Some(
        html! { .graph role="group" aria-label="Control graph" tabindex="0" { ul { (graph.branch(root, &["the subject"])) } } },
    )
}

impl<'a> Graph<'a> {
    fn branch(&mut self, address: &'a str, relations: &[&str]) -> Markup {
        let node = self.nodes.iter().find(|node| field_text(node, "address") == address).unwrap_or(&Value::Null);
        let is_repeat = !self.opened.insert(address);
        let mut controllers: Vec<(&'a str, Vec<&'a str>)> = Vec::new();
        for edge in self.edges.iter().filter(|edge| !is_repeat && field_text(edge, "from") == address) {
            let (to, relation) = (field_text(edge, "to"), field_text(edge, "relation"));
            match controllers.iter_mut().find(|(known, _)| *known == to) {
                Some((_, relations)) => relations.push(relation),
                None => controllers.push((to, vec![relation])),
            }
        }
        let (tone, name) = kind(node);
        html! {
            li {
                .node.(tone.class()) {
                    span { (ui::sentence(&relations.join(", "))) }
                    strong { (ui::text(name)) }
                    (ui::code(address))
                    @if is_repeat { span { "Also shown above" } }
                    @else { @for caveat in caveats(node) { span.caveat { (caveat) } } }
                }
                @if !controllers.is_empty() { ul { @for (to, relations) in controllers { (self.branch(to, &relations)) } } }
            }
        }
    }
}

fn kind(node: &Value) -> (Tone, String) {
    let wait = ["delay", "time_lock"].iter().find_map(|name| field_text(node, name).parse::<u64>().ok());
    let wait = wait.map(|seconds| format!(", {}", text::delay(seconds))).unwrap_or_default();
    let name = match field_text(node, "kind") {
        "key" => return (Tone::Info, "Private key".into()),
        "" | "unexamined" => return (Tone::Warn, "Not examined".into()),
        "safe" => "Safe".into(),
        other => ui::capitalised(&other.replace(['_', '-'], " ")),
    };
    let can_vote = |member: &&Value| member.get("permissions").is_none_or(|held| held.to_string().contains("vote"));
    let signers =
        ["owners", "signers", "members"].iter().flat_map(|name| field_list(node, name)).filter(can_vote).count();
    let quorum = node.get("threshold").map(|threshold| format!(", {threshold} of {signers}")).unwrap_or_default();
    (Tone::Neutral, format!("{name}{quorum}{wait}"))
}

/// Why the picture may flatter an account.
fn caveats(node: &Value) -> impl Iterator<Item = &'static str> {
    let names = |field| !field_text(node, field).is_empty();
    let all = [
        (is_set(node, "is_opaque"), "Cannot be seen through"),
        (is_set(node, "has_unlisted_roles"), "May have more controllers"),
        (node.get("is_official") == Some(&Value::Bool(false)), "Unofficial code: the threshold may not bind"),
        (!field_list(node, "modules").is_empty(), "Its modules need no signatures"),
        (!field_list(node, "unbound_roles").is_empty(), "Its own key may sign alone"),
        (names("config_authority"), "Its rules can change without a vote"),
        (names("delegate"), "Delegated code can act for it"),
        (is_set(node, "anyone_can_execute"), "Anyone can execute"),
    ];
    all.into_iter().filter(|(applies, _)| *applies).map(|(_, caveat)| caveat)
}
