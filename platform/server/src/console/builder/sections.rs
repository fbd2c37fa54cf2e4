//! Every section of a declaration but its steps.

use indexmap::IndexSet;
use inquest_declaration::{Outline, Site};
use inquest_policies::Catalogue;
use maud::{Markup, html};

use super::controls::{Block, Canvas, Spec, html_id, tool_button};
use crate::console::ui::plain;

const CONCLUSIONS: Option<&str> = Some("conclusions");
const TYPES: [&str; 9] =
    ["address", "address[]", "string", "number", "uint256", "boolean", "bytes32", "transaction", "enum"];

impl Canvas<'_> {
    pub(super) fn about(&self) -> Markup {
        let sections = ["/inputs", "/permissions", "/steps", "/findings", "/output"];
        let is_elsewhere = |pointer: &str| sections.iter().any(|section| pointer.starts_with(section));
        let faults = self.review.faults.iter().filter(|fault| !is_elsewhere(&fault.pointer));
        let mut pointers: Vec<_> = faults.filter_map(|fault| fault.pointer.split('/').nth(1)).collect();
        pointers.dedup();
        html! {
            section.card {
                .row.spread { h2 { "About" } button.small name="act" value="describe" { "Draft a description" } }
                .fields { (self.described("", "", &["name", "version", "description"], None)) }
                details open[self.document.get("contract").is_some()] {
                    summary { "Bind one contract" }
                    .fields { (self.described("/contract", "/properties/contract", &["address", "abi"], None)) }
                }
                .stack.tight hidden[pointers.is_empty()] {
                    @for key in pointers { (self.faults(&format!("/{key}"), &[])) }
                }
            }
        }
    }

    pub(super) fn inputs(&self) -> Markup {
        html! {
            section.card {
                .row.spread { h2 { "Inputs" } button.small name="act" value="add /inputs input" { "Add an input" } }
                p.muted { "What a user gives. Each becomes a field of the agent's run form." }
                ol.blocks { @for name in self.keys("/inputs") { (self.input(name)) } }
                datalist #types { @for name in TYPES { option value=(name) {} } }
            }
        }
    }

    fn input(&self, name: &str) -> Markup {
        let pointer = &Outline::below("/inputs", name);
        let (kind, id) = (self.shown(&format!("{pointer}/type")), html_id("name", pointer));
        let keys: &[&str] =
            if kind.starts_with("enum") { &["values", "description", "default"] } else { &["description", "default"] };
        let fields = html! {
            .field {
                label for=(id) { "Name" } input id=(id) name={ "input-name:" (name) } value=(name) spellcheck="false";
            }
            .field {
                label for={ (id) "type" } { "Type" }
                input id={ (id) "type" } name={ "set:" (pointer) "/type" } value=(kind) list="types" spellcheck="false";
            }
            (self.described(pointer, "/definitions/input", keys, None))
            (self.others(pointer, &[keys, &["type"]].concat(), None))
        };
        let (gist, tools, inner) = (self.shown(&format!("{pointer}/description")), html! {}, html! {});
        self.block(Block { pointer, noun: "input", name: name.into(), kind, gist, fields, tools, inner })
    }

    pub(super) fn findings(&self) -> Markup {
        let (schema, named, referring) =
            ("/properties/findings/items", ["check", "severity"], ["title", "when", "data"]);
        html! {
            section.card {
                .row.spread {
                    h2 { "Findings" } button.small name="act" value="add /findings finding" { "Add a finding" }
                }
                p.muted { "The agent's own conclusions. Research tools add theirs by themselves." }
                (self.entries("/findings", "finding", schema, named, &referring))
                (self.offers("conclusions", Site::Conclusion))
            }
        }
    }

    pub(super) fn output(&self) -> Markup {
        let schema = "/properties/output/properties/fields/items";
        html! {
            section.card {
                .row.spread {
                    h2 { "Output" } button.small name="act" value="add /output/fields output" { "Add a value" }
                }
                p.muted { "What the report shows first." }
                (self.entries("/output/fields", "output", schema, ["name", "format"], &["value", "label", "unit", "decimals", "places"]))
                .fields { (self.described("/output", "/properties/output", &["response"], CONCLUSIONS)) }
                (self.faults("/output", &["/fields"]))
            }
        }
    }

    /// A list of blocks. `named` are the keys of each one's name and kind, and the first of `referring` is its gist.
    fn entries(&self, list: &str, noun: &'static str, schema: &str, named: [&str; 2], referring: &[&str]) -> Markup {
        let entry = |position: usize| {
            let pointer = &Outline::below(list, position);
            let shown = |key: &str| self.shown(&Outline::below(pointer, key));
            let [name, kind] = named.map(shown);
            let fields = html! {
                (self.described(pointer, schema, &named, None))
                (self.described(pointer, schema, referring, CONCLUSIONS))
                (self.others(pointer, &[&named, referring].concat(), CONCLUSIONS))
            };
            let to = |place| format!("move {pointer} {list} {place}");
            let tools = html! {
                (tool_button("↑", "Move up", &name, position.checked_sub(1).map(to)))
                (tool_button("↓", "Move down", &name, (position + 1 < self.count(list)).then(|| to(position + 2))))
            };
            let gist = referring.first().copied().map(shown).unwrap_or_default();
            self.block(Block { pointer, noun, name, kind, gist, fields, tools, inner: html! {} })
        };
        html! { ol.blocks { @for position in 0..self.count(list) { (entry(position)) } } }
    }

    pub(super) fn permissions(&self) -> Markup {
        let schema = |key: &str| format!("/properties/permissions/properties/{key}");
        let follows = "/permissions/addresses/returned_by_chain";
        let is_following = self.shown(follows) == "true";
        html! {
            section.card {
                .row.spread {
                    h2 { "Permissions" } button.small name="act" value="least" { "Use the least that the steps need" }
                }
                p.muted {
                    "All that the agent may read. Whatever else it asks for is refused, and it can never sign or "
                    "broadcast."
                }
                (self.faults("/permissions", &[]))
                (self.networks())
                .fields {
                    @for tool in self.keys("/permissions/tools") {
                        @let pointer = Outline::below("/permissions/tools", tool);
                        (self.field(&format!("{pointer}/max_calls"), Spec {
                            label: &format!("Calls of {tool}"), ..Spec::default()
                        }))
                    }
                }
                label.check {
                    input type="hidden" name={ "set:" (follows) } value=[(!is_following).then(|| self.shown(follows))];
                    input type="checkbox" name={ "set:" (follows) } value="true" checked[is_following];
                    "It may read addresses that the chain returns"
                }
                details {
                    summary { "Declared addresses, web hosts and limits" }
                    .fields {
                        (self.described("/permissions/limits", &schema("limits"), &["calls", "time", "report_size"], None))
                        (self.described("/permissions/addresses", &schema("addresses"), &["declared"], None))
                        (self.described("/permissions", "/properties/permissions", &["web"], None))
                    }
                }
            }
        }
    }

    fn networks(&self) -> Markup {
        let list = "/permissions/networks";
        let declared: IndexSet<_> =
            (0..self.count(list)).map(|place| self.shown(&Outline::below(list, place))).collect();
        let known: Vec<_> = Catalogue::built_in().networks().iter().map(|network| &network.id).collect();
        html! {
            fieldset {
                legend { "Networks" }
                input type="hidden" name={ "list:" (list) } value="";
                .choices {
                    @for name in known.iter().copied().chain(declared.iter().filter(|name| !known.contains(name))) {
                        label.check {
                            input type="checkbox" name={ "list:" (list) } value=(name) checked[declared.contains(name)];
                            (plain(name))
                        }
                    }
                }
            }
        }
    }
}
