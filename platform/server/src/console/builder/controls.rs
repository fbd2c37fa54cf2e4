//! The fields and blocks that a declaration is drawn with. What each key means comes from the declaration's schema.

use std::collections::BTreeSet;

use inquest_declaration::{Outline, Problem, Site};
use inquest_service::{AbiFunction, Palette, Review, field_text};
use maud::{Markup, html};
use serde_json::Value;

use crate::console::{
    fields::Fields,
    ui::{self, Tone, plain},
};

/// The nearest references that a field offers. Any other can be typed.
const MAX_OFFERS: usize = 200;
/// The keys whose values are usually long.
const WIDE_KEYS: [&str; 11] =
    ["for_each", "function", "expression", "script", "ai", "title", "response", "url", "collect", "web", "abi"];

/// A declaration that is being drawn.
pub(super) struct Canvas<'a> {
    pub(super) document: &'a Value,
    pub(super) review: &'a Review,
    pub(super) form: &'a Fields,
    pub(super) palette: Palette,
    /// Those of the pasted ABI.
    pub(super) functions: Result<Vec<AbiFunction>, String>,
    touched: Option<&'a str>,
    /// The blocks that were unfolded, each as its noun and its name.
    open: BTreeSet<&'a str>,
}

/// One key's field.
#[derive(Clone, Copy, Default)]
pub(super) struct Spec<'a> {
    pub(super) label: &'a str,
    pub(super) hint: &'a str,
    /// All that it can be, if that is known.
    pub(super) choices: &'a [Value],
    /// The id of the list of what can be put into it.
    pub(super) offers: Option<&'a str>,
}

/// A part that folds to one line.
pub(super) struct Block<'a> {
    pub(super) pointer: &'a str,
    /// `step`, `input`, `finding` or `output`.
    pub(super) noun: &'static str,
    pub(super) name: String,
    pub(super) kind: String,
    pub(super) gist: String,
    pub(super) fields: Markup,
    /// Its buttons, besides the one that removes it.
    pub(super) tools: Markup,
    /// The blocks that it holds.
    pub(super) inner: Markup,
}

impl<'a> Canvas<'a> {
    pub(super) fn new(document: &'a Value, review: &'a Review, form: &'a Fields, touched: Option<&'a str>) -> Self {
        let functions = AbiFunction::all_in(form.get("abi"));
        Self { document, review, form, palette: Palette::new(), functions, touched, open: form.all("open").collect() }
    }

    /// What a field shows of this part.
    pub(super) fn shown(&self, pointer: &str) -> String {
        self.document.pointer(pointer).map(field_text).unwrap_or_default()
    }

    pub(super) fn count(&self, list: &str) -> usize {
        self.document.pointer(list).and_then(Value::as_array).map_or(0, Vec::len)
    }

    pub(super) fn keys(&self, pointer: &str) -> impl Iterator<Item = &'a String> + use<'a> {
        self.document.pointer(pointer).and_then(Value::as_object).into_iter().flat_map(|fields| fields.keys())
    }

    pub(super) fn field(&self, pointer: &str, Spec { label, hint, choices, offers }: Spec<'_>) -> Markup {
        let (name, value, id) = (format!("set:{pointer}"), self.shown(pointer), html_id("field", pointer));
        let key = pointer.rsplit('/').next().unwrap_or_default();
        let lines =
            value.lines().count().max(if matches!(key, "ai" | "script") || pointer == "/description" { 2 } else { 1 });
        let choices: Vec<_> = choices.iter().map(field_text).collect();
        let hint_id = format!("{id}-hint");
        html! {
            .field.whole[WIDE_KEYS.contains(&key) || lines > 1 || value.len() > 40] {
                label for=(id) { (plain(label)) }
                .entry {
                    @if !choices.is_empty() {
                        select id=(id) name=(name) aria-describedby=(hint_id) {
                            option value="" { "Not set" }
                            @for choice in choices.iter().chain((!value.is_empty() && !choices.contains(&value)).then_some(&value)) {
                                option value=(choice) selected[*choice == value] { (plain(choice)) }
                            }
                        }
                    } @else if lines > 1 || value.contains('\n') {
                        textarea.mono[key == "script"] id=(id) name=(name) rows=(lines.min(16))
                        aria-describedby=(hint_id) { "\n" (value) }
                    } @else {
                        input id=(id) name=(name) value=(value) list=[offers] spellcheck="false"
                        aria-describedby=(hint_id);
                    }
                    @if let Some(offers) = offers.filter(|_| choices.is_empty()) {
                        @let what = if offers == "functions" { "a function" } else { "a reference" };
                        select.picker data-offers=(offers) title={ "Pick " (what) }
                        aria-label={ "Pick " (what) " for " (plain(label)) } {
                            option value="" { @if offers == "functions" { "ƒ" } @else { "{ }" } }
                        }
                    }
                }
                span.muted.small id=(hint_id) { (plain(hint)) }
            }
        }
    }

    /// The fields of these keys below `pointer`, as the schema at `schema` explains them.
    pub(super) fn described(&self, pointer: &str, schema: &str, keys: &[&str], offers: Option<&str>) -> Markup {
        let field = |key: &&str| {
            let about = |word| self.palette.schema.pointer(&format!("{schema}/properties/{key}/{word}"));
            let hint = about("description").and_then(Value::as_str).unwrap_or_default().replace('`', "");
            let choices = about("enum").and_then(Value::as_array).map_or(&[][..], Vec::as_slice);
            self.field(&Outline::below(pointer, key), Spec { label: &label_of(key), hint: &hint, choices, offers })
        };
        html! { @for key in keys { (field(key)) } }
    }

    /// The fields of whatever else is written there, so that it can be seen and emptied.
    pub(super) fn others(&self, pointer: &str, known: &[&str], offers: Option<&str>) -> Markup {
        html! {
            @for key in self.keys(pointer).filter(|key| !known.contains(&key.as_str())) {
                (self.field(&Outline::below(pointer, key), Spec { label: &label_of(key), offers, ..Spec::default() }))
            }
        }
    }

    /// The references that can stand at a site, the nearest first.
    pub(super) fn offers(&self, id: &str, site: Site<'_>) -> Markup {
        let offers: Vec<_> = self.review.survey.offers(site).collect();
        html! {
            datalist id=(id) {
                @for offer in offers.iter().rev().take(MAX_OFFERS) {
                    option value=(plain(&offer.reference)) { (offer.kind) }
                }
            }
        }
    }

    /// The problems at or below `pointer`, but for those that a block inside shows.
    pub(super) fn faults(&self, pointer: &str, inner_lists: &[&str]) -> Markup {
        let is_own = |at: &str| {
            at.strip_prefix(pointer).is_some_and(|rest| {
                (rest.is_empty() || rest.starts_with('/'))
                    && !inner_lists.iter().any(|list| rest.starts_with(&format!("{list}/")))
            })
        };
        let own: Vec<_> = self.review.faults.iter().filter(|fault| is_own(&fault.pointer)).collect();
        html! {
            .own-faults hidden[own.is_empty()] {
                @if !own.is_empty() {
                    (ui::notice(Tone::Warn, html! { @for fault in own { p { (problem(&fault.problem)) } } }))
                }
            }
        }
    }

    pub(super) fn block(&self, Block { pointer, noun, name, kind, gist, fields, tools, inner }: Block<'_>) -> Markup {
        let is_touched = self.touched == Some(pointer);
        let was_open = self.open.contains(format!("{noun} {name}").as_str());
        let is_open = was_open || (is_touched && !self.form.get("act").starts_with("move "));
        html! {
            li.block data-pointer=(pointer) data-noun=(noun) aria-label={ (noun) " " (plain(&name)) } {
                details open[is_open] {
                    summary autofocus[is_touched] draggable=[(noun == "step").then_some("true")] {
                        strong { (ui::text(&name)) } span.kind { (ui::text(kind)) } span.gist { (ui::text(gist)) }
                    }
                    .fields { (fields) }
                }
                .tools { (tools) (tool_button("✕", "Remove", &name, Some(format!("remove {pointer}")))) }
                (self.faults(pointer, &["/then", "/else", "/steps"]))
                (inner)
            }
        }
    }
}

/// A block's button, which is disabled if there is nothing for it to do.
pub(super) fn tool_button(sign: &str, verb: &str, name: &str, act: Option<String>) -> Markup {
    html! {
        button.quiet.small name="act" value=[&act] disabled[act.is_none()] title=(verb)
        aria-label={ (verb) ": " (plain(name)) } {
            span aria-hidden="true" { (sign) }
        }
    }
}

pub(super) fn problem(problem: &Problem) -> Markup {
    html! { span { (ui::marked(&problem.message)) ". " (ui::marked(&problem.help)) @if !problem.help.ends_with('?') { "." } } }
}

pub(super) fn label_of(key: &str) -> String {
    match key {
        "ai" => "Instructions".to_owned(),
        "abi" | "url" => key.to_uppercase(),
        _ => ui::capitalised(&key.replace('_', " ")),
    }
}

/// An id that no other pointer has, whatever its keys hold.
pub(super) fn html_id(kind: &str, pointer: &str) -> String {
    let spelt = |it: char| if it.is_ascii_alphanumeric() { it.to_string() } else { format!("-{:x}-", u32::from(it)) };
    format!("{kind}{}", pointer.chars().map(spelt).collect::<String>())
}
