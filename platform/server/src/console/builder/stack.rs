//! The steps, as a stack of blocks.

use inquest_declaration::{Outline, Parameter, Site};
use inquest_policies::Capability;
use inquest_service::{AbiFunction, STEP_LISTS};
use maud::{Markup, html};
use serde_json::Value;

use super::controls::{Block, Canvas, Spec, html_id, label_of, tool_button};
use crate::console::ui::{self, plain};

const SCHEMA: &str = "/definitions/step";
/// The keys that say what a step does, besides `tool` and `transform`, each with its name in the list of blocks.
const OTHER_KINDS: [(&str, &str); 4] = [
    ("if", "if: choose between two lists"),
    ("for_each", "for_each: repeat for a list"),
    ("script", "script: JavaScript"),
    ("ai", "ai: ask the operator's model"),
];

impl Canvas<'_> {
    pub(super) fn steps(&self) -> Markup {
        html! {
            section.card {
                h2 { "Steps" }
                p.muted { "A step waits for those that it refers to. All others run together." }
                (self.faults("/steps", &[""]))
                (self.step_list("/steps", "the steps"))
                (self.abi())
            }
        }
    }

    fn step_list(&self, list: &str, place: &str) -> Markup {
        let groups =
            [(Capability::Evm, "EVM reads"), (Capability::Solana, "Solana reads"), (Capability::Web, "Web reads")];
        html! {
            ol.blocks data-list=(list) { @for position in 0..self.count(list) { (self.step(list, position)) } }
            .adder data-list=(list) {
                select name={ "kind:" (list) } aria-label={ "Block for " (plain(place)) } {
                    option value="" { "Choose a block…" }
                    optgroup label="Logic" {
                        @for (kind, words) in OTHER_KINDS.iter().filter(|(kind, _)| *kind != "ai" || list == "/steps") {
                            option value=(kind) { (words) }
                        }
                    }
                    @for (capability, group) in groups {
                        optgroup label=(group) {
                            @for tool in self.palette.tools.iter().filter(|tool| tool.capability == capability) {
                                option value=(tool.id.name) title=(tool.summary) { (tool.id.name) }
                            }
                        }
                    }
                    optgroup label="Transforms" {
                        @for transform in self.palette.transforms { option { (transform.name()) } }
                    }
                }
                button name="act" value={ "add " (list) } aria-label={ "Add to " (plain(place)) } { "Add" }
            }
        }
    }

    fn step(&self, list: &str, position: usize) -> Markup {
        let pointer = &Outline::below(list, position);
        let shown = |key: &str| self.shown(&format!("{pointer}/{key}"));
        let has = |key: &&str| self.keys(pointer).any(|own| own == key);
        let (id, offers, collected) = (shown("id"), html_id("offers", pointer), html_id("collected", pointer));
        let key = ["tool", "transform", "if", "for_each", "script", "module", "ai"].into_iter().find(has);
        // Emptying the field of the key that names a step's kind must not make that field vanish.
        let key =
            key.or([("then", "if"), ("steps", "for_each")].iter().find(|(list, _)| has(list)).map(|(_, key)| *key));
        let (named, referring): (&[&str], &[&str]) = match key.unwrap_or_default() {
            "if" => (&["id"], &["if", "when"]),
            "for_each" => (&["id", "as", "max"], &["for_each", "when"]),
            "script" => (&["id", "script"], &["with", "when"]),
            "module" => (&["id", "module"], &["with", "when"]),
            "ai" => (&["id", "ai"], &["with", "when"]),
            _ => (&["id"], &["when"]),
        };
        let tool = self.palette.tool(&shown("tool"));
        let transform = self.palette.transforms.iter().find(|kind| kind.name() == shown("transform"));
        let parameters = tool.map(|it| it.parameters.clone()).or(transform.map(|it| it.parameters()));
        let drawn_apart: &[&str] = if parameters.is_some() { &["tool", "transform", "with"] } else { &[] };
        let fields = html! {
            p.muted.small.whole hidden[tool.is_none()] { (tool.map_or("", |tool| tool.summary)) }
            (self.described(pointer, SCHEMA, named, None))
            @if let Some(parameters) = &parameters { (self.arguments(&format!("{pointer}/with"), parameters, &offers)) }
            (self.described(pointer, SCHEMA, referring, Some(&offers)))
            @if key == Some("for_each") {
                (self.described(pointer, SCHEMA, &["collect"], Some(&collected)))
                (self.offers(&collected, Site::Collect(&id)))
            }
            (self.others(pointer, &[named, referring, drawn_apart, &STEP_LISTS, &["collect"]].concat(), Some(&offers)))
            (self.offers(&offers, Site::Step(&id)))
        };
        let inner = html! {
            @for (list, title) in self.inner_lists(pointer) {
                .nested {
                    h3 { (title) } (self.step_list(&format!("{pointer}/{list}"), &format!("{id}, {}", title.to_lowercase())))
                }
            }
        };
        let mut gists =
            ["with/function", "with/expression", "with/url", "if", "for_each", "with/address", "with/list", "ai"]
                .iter();
        self.block(Block {
            pointer,
            noun: "step",
            kind: key
                .map(|key| if matches!(key, "tool" | "transform") { shown(key) } else { key.into() })
                .unwrap_or_default(),
            gist: gists.find_map(|key| Some(shown(key)).filter(|it| !it.is_empty())).unwrap_or_default(),
            tools: self.movers(list, position, &id),
            name: id,
            fields,
            inner,
        })
    }

    fn inner_lists(&self, step: &str) -> &'static [(&'static str, &'static str)] {
        let has = |keys: [&str; 2]| self.keys(step).any(|own| keys.contains(&own.as_str()));
        match (has(["if", "then"]), has(["for_each", "steps"])) {
            (true, _) => &[("then", "Then"), ("else", "Else")],
            (_, true) => &[("steps", "Each time")],
            _ => &[],
        }
    }

    /// Up and down pass between a branch's two lists. In goes into a neighbour that holds steps.
    fn movers(&self, list: &str, position: usize, id: &str) -> Markup {
        let to = |(target, place): (String, usize)| format!("move {list}/{position} {target} {place}");
        let end_of = |list: String| (list.clone(), self.count(&list));
        let (owner, key) = list.rsplit_once('/').unwrap_or_default();
        let up = position.checked_sub(1).map(|place| (list.to_owned(), place));
        let down = (position + 1 < self.count(list)).then(|| (list.to_owned(), position + 2));
        let first_list = |place: usize| {
            let neighbour = Outline::below(list, place);
            self.inner_lists(&neighbour).first().map(|(key, _)| format!("{neighbour}/{key}"))
        };
        let inward =
            position.checked_sub(1).and_then(first_list).map(end_of).or_else(|| Some((first_list(position + 1)?, 0)));
        let outward = owner
            .rsplit_once('/')
            .and_then(|(outer, place)| Some((outer.to_owned(), place.parse::<usize>().ok()? + 1)));
        html! {
            (tool_button("↑", "Move up", id, up.or_else(|| (key == "else").then(|| end_of(format!("{owner}/then")))).map(to)))
            (tool_button("↓", "Move down", id, down.or_else(|| (key == "then").then(|| (format!("{owner}/else"), 0))).map(to)))
            (tool_button("←", "Move out", id, outward.map(to)))
            (tool_button("→", "Move into the next block", id, inward.map(to)))
        }
    }

    fn arguments(&self, with: &str, parameters: &[Parameter], offers: &str) -> Markup {
        let (args, function) =
            (format!("{with}/args"), AbiFunction::parse(&self.shown(&format!("{with}/function"))).ok());
        let is_listed = self.document.pointer(&args).is_none_or(Value::is_array);
        let slots = function.map(|it| it.parameters).filter(|slots| is_listed && slots.len() == self.count(&args));
        let is_needless = |name| name == "abi" && slots.is_some() && self.shown(&format!("{with}/abi")).is_empty();
        let has_functions = self.functions.as_ref().is_ok_and(|functions| !functions.is_empty());
        let names: Vec<_> = parameters.iter().map(|parameter| parameter.name).collect();
        html! {
            @for Parameter { name, required, description, .. } in parameters.iter().filter(|it| !is_needless(it.name)) {
                @if let Some(slots) = slots.as_ref().filter(|_| *name == "args") {
                    @for (place, (name, kind)) in slots.iter().enumerate() {
                        @let label = format!("Argument {}", if name.is_empty() {
                            (place + 1).to_string()
                        } else { name.clone() });
                        (self.field(&Outline::below(&args, place), Spec {
                            label: &label, hint: kind, offers: Some(offers), ..Spec::default()
                        }))
                    }
                } @else {
                    @let hint = format!("{}{}", if *required { "" } else { "Optional. " }, description.replace('`', ""));
                    @let offers = if *name == "function" { has_functions.then_some("functions") } else { Some(offers) };
                    (self.field(&Outline::below(with, name), Spec {
                        label: &label_of(name), hint: &hint, offers, ..Spec::default()
                    }))
                }
            }
            (self.others(with, &names, Some(offers)))
        }
    }

    fn abi(&self) -> Markup {
        let functions = self.functions.as_deref().unwrap_or_default();
        let pasted = self.form.get("abi");
        let hint = "A JSON ABI, a compiler's artifact, or one signature to a line. Only the function that you pick enters the agent.";
        html! {
            details.abi open[!pasted.is_empty()] {
                summary { "Pick a function from an ABI" }
                .stack {
                    (ui::field("Paste an ABI", hint, html! {
                        textarea.mono name="abi" rows="4" spellcheck="false" { "\n" (pasted) }
                    }))
                    div {
                        @if let Err(cause) = &self.functions {
                            (ui::notice(ui::Tone::Warn, ui::sentence(cause)))
                        } @else if functions.is_empty() && !pasted.trim().is_empty() {
                            (ui::notice(ui::Tone::Warn, html! {
                                "It has no functions. For a proxy, paste its implementation's ABI."
                            }))
                        }
                    }
                    .adder {
                        @if functions.is_empty() {
                            button name="act" value="check" { "List its functions" }
                        } @else {
                            select name="function" aria-label="Function of the ABI" {
                                @for (only_reads, group) in [(true, "Reads"), (false, "Others, which a call only simulates")] {
                                    optgroup label=(group) {
                                        @for function in functions.iter().filter(|it| it.only_reads == only_reads) {
                                            option selected[function.signature == self.form.get("function")] {
                                                (plain(&function.signature))
                                            }
                                        }
                                    }
                                }
                            }
                            button name="act" value="call" { "Add the call" }
                        }
                    }
                    datalist #functions { @for function in functions { option value=(plain(&function.signature)) {} } }
                }
            }
        }
    }
}
