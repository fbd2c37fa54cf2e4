//! The builder. Its one form carries the declaration's text, and every change comes back as the whole page.

mod controls;
mod extent;
mod form;
mod sections;
mod stack;
mod trial;

use axum::{
    Router,
    extract::State,
    http::header,
    response::{IntoResponse, Redirect, Response},
    routing::get,
};
use inquest_engine::text::{count, typed};
use inquest_service::{Caller, Edit, Review, Scope, Service, ServiceError, Sketch, Traced, field_text, templates};
use maud::{Markup, html};
use serde::Deserialize;

use self::{
    controls::Canvas,
    form::{Act, Posted},
};
use super::{
    Form, Page, Query, Section, Shown, Visitor, agents,
    fields::Fields,
    ui::{self, Tone, text},
};
use crate::{download, routes::Shared};

pub(super) fn routes() -> Router<Shared> {
    Router::new().route("/builder", get(choose)).route("/builder/edit", get(open).post(change))
}

#[derive(Deserialize)]
struct Start {
    template: Option<String>,
    from: Option<String>,
}

/// What came of a button, besides the changed declaration.
#[derive(Default)]
struct Outcome {
    /// The pointer to the block that was added or moved.
    touched: Option<String>,
    message: Option<Result<&'static str, ServiceError>>,
    trial: Option<Traced>,
}

async fn choose(visitor: Visitor) -> Shown {
    visitor.caller.require(Scope::Publish)?;
    let lead = "Stack blocks into an agent, try it on a snapshot, and publish it. It can only read what it declares.";
    let body = html! {
        (ui::heading("Builder", lead, html! { a.button.primary href="/builder/edit" { "Start from nothing" } }))
        h2 { "Or start from a template" }
        (agents::template_tiles(&templates()?))
    };
    Ok(Page::new(Section::Builder, "Builder", body).with_style("agents.css"))
}

async fn open(State(service): State<Shared>, visitor: Visitor, Query(start): Query<Start>) -> Shown {
    visitor.caller.require(Scope::Publish)?;
    let mut fields = Vec::new();
    let sketch = match (start.template, start.from) {
        (Some(template), _) => {
            let samples = Sketch::sample_inputs(&template);
            fields.extend(samples.iter().map(|(name, value)| (format!("input.{name}"), typed(value))));
            fields.push(("template".into(), template.clone()));
            Sketch::from_template(&visitor.caller, &template)?
        }
        (None, Some(agent)) => service.sketch_from(&visitor.caller, &agent).await?,
        (None, None) => Sketch::blank(&visitor.caller),
    };
    Ok(page(&visitor, &sketch, &Fields(fields), &Outcome::default()))
}

async fn change(State(service): State<Shared>, visitor: Visitor, Form(fields): Form<Fields>) -> Shown<Response> {
    visitor.caller.require(Scope::Publish)?;
    let Posted { mut sketch, edits, act } = Posted::read(&fields);
    let mut outcome = Outcome::default();
    let answer = async {
        sketch = sketch.edited(edits)?.0;
        perform(&service, &visitor.caller, &fields, act, &mut sketch, &mut outcome).await
    };
    match answer.await {
        Ok(Some(elsewhere)) => return Ok(elsewhere),
        Ok(None) => {}
        Err(error) => outcome.message = Some(Err(error)),
    }
    Ok(page(&visitor, &sketch, &fields, &outcome).into_response())
}

/// Gives an answer if that is not the builder again.
async fn perform(
    service: &Service,
    caller: &Caller,
    fields: &Fields,
    act: Act,
    sketch: &mut Sketch,
    outcome: &mut Outcome,
) -> Result<Option<Response>, ServiceError> {
    match act {
        Act::Check => {}
        Act::Edit(edit) => {
            let is_least = matches!(edit, Edit::LeastPermissions);
            (*sketch, outcome.touched) = sketch.edited(vec![edit])?;
            outcome.message = is_least.then_some(Ok("The permissions are now the least that the steps need."));
        }
        Act::Describe => {
            let draft = service.describe_sketch(caller, sketch).await?;
            let text = field_text(&draft.text.into());
            *sketch = sketch.edited(vec![Edit::Set { pointer: "/description".into(), text }])?.0;
            outcome.message = Some(Ok(match draft.is_by_model {
                true => "The operator's AI model drafted this description. Read it before you publish.",
                false => "Drafted from the agent's inputs, outputs and findings. Change what does not fit.",
            }));
        }
        Act::Try => {
            let mut inputs = agents::given(fields);
            // The form still holds the field of an input that the same request renamed or removed.
            if let Some(agent) = sketch.review().agent {
                inputs.retain(|name, _| agent.declaration.inputs.contains_key(name));
            }
            outcome.trial = Some(service.try_sketch(caller, sketch, inputs, fields.filled("template")).await?);
        }
        Act::Download => {
            let kind = [(header::CONTENT_TYPE, "application/yaml; charset=utf-8")];
            return Ok(Some((kind, download::attachment("agent.yaml"), sketch.source().to_owned()).into_response()));
        }
        Act::Publish => {
            let id = service.publish(caller, sketch.upload(fields.has("public"))).await?.id;
            return Ok(Some(Redirect::to(&format!("{}?published=true", agents::path(&id))).into_response()));
        }
    }
    Ok(None)
}

fn page(visitor: &Visitor, sketch: &Sketch, fields: &Fields, outcome: &Outcome) -> Page {
    let review = sketch.review();
    // Enter in a field presses the form's first button.
    let actions = html! {
        button name="act" value="check" { "Check" }
        button.undo type="button" disabled { "Undo" }
        button name="act" value="download" data-leaves { "Download YAML" }
    };
    let body = html! {
        form #builder.stack method="post" action="/builder/edit" autocomplete="off" novalidate {
            (visitor.csrf())
            input type="hidden" name="base" value=(sketch.source());
            input type="hidden" name="template" value=(fields.get("template"));
            (ui::heading("Builder", "The blocks and the YAML are the same agent. Change either one.", actions))
            .workbench {
                .stack {
                    .stack { (blocks(&review, fields, outcome)) }
                    (trial::section(&review, fields, outcome.trial.as_ref()))
                    (publishing(&review, fields))
                }
                section.card.source {
                    .row.spread { h2 #yaml { "YAML" } span role="status" { (verdict(&review)) } }
                    textarea.mono name="source" aria-labelledby="yaml" spellcheck="false" { "\n" (sketch.source()) }
                    ul.faults aria-label="Problems" tabindex="0" hidden[review.faults.is_empty()] {
                        @for fault in &review.faults {
                            li { span.muted { "Line " (fault.problem.line) } (controls::problem(&fault.problem)) }
                        }
                    }
                }
            }
            .toast aria-live="polite" { (message(&review, outcome)) }
        }
    };
    let page = Page::new(Section::Builder, "Builder", body).wide();
    page.with_style("agents.css").with_style("builder.css").with_script("builder.js")
}

fn blocks(review: &Review, fields: &Fields, outcome: &Outcome) -> Markup {
    let Some(document) = &review.document else {
        return ui::empty(
            "The blocks cannot be drawn",
            html! { "Mend the problem listed under the YAML, and they return." },
        );
    };
    if !extent::is_drawable(document) {
        return ui::empty(
            "This agent is too large to draw as blocks",
            html! { "Its YAML can still be changed, checked, tried and published." },
        );
    }
    let canvas = Canvas::new(document, review, fields, outcome.touched.as_deref());
    html! {
        (canvas.about()) (canvas.inputs()) (canvas.steps()) (canvas.findings()) (canvas.output()) (canvas.permissions())
    }
}

fn verdict(review: &Review) -> Markup {
    match review.faults.len() {
        0 => ui::badge(Tone::Good, "No problems"),
        faults => ui::badge(Tone::Warn, &count(faults, "problem")),
    }
}

fn publishing(review: &Review, fields: &Fields) -> Markup {
    html! {
        section.card {
            h2 { "Publish" }
            p.muted { "A published version never changes. To change the agent later, publish a higher version." }
            label.check {
                input type="checkbox" name="public" checked[fields.has("public")];
                "Let every account see and run it"
            }
            .row {
                button.primary name="act" value="publish" { "Publish" }
                span.muted.small { @if !review.faults.is_empty() { "Mend its problems first." } }
            }
        }
    }
}

fn message(review: &Review, outcome: &Outcome) -> Markup {
    html! {
        @match &outcome.message {
            Some(Ok(words)) => (ui::notice(Tone::Good, text(words))),
            Some(Err(error)) => {
                (ui::error(error))
                @if let Some(problem) = error.problems.iter().flat_map(|problems| problems.iter()).next() {
                    @let more = if review.faults.len() > 1 { " The rest are under the YAML." } else { "" };
                    (ui::notice(Tone::Bad, html! { "Line " (problem.line) ": " (controls::problem(problem)) (more) }))
                }
            }
            None => {}
        }
    }
}
