//! A run on a snapshot, with what each step was given and what it gave.

use inquest_engine::{StepStatus, StepTrace, text::count};
use inquest_service::{Review, Traced};
use maud::{Markup, html};

use crate::console::{
    agents,
    fields::Fields,
    report,
    ui::{self, Tone, text},
};

/// Loops can run 10,000 steps. Those that failed are shown wherever they are.
const MAX_STEPS_SHOWN: usize = 200;
const MAX_VALUE_CHARS: usize = 4000;

pub(super) fn section(review: &Review, fields: &Fields, trial: Option<&Traced>) -> Markup {
    html! {
        section.card.trial {
            h2 { "Try it" }
            p.muted {
                "It runs on the demo snapshot, for free. No node, host or model is asked, and nothing is logged. The "
                "demo token is "
                (ui::code("0xde30000000000000000000000000000000000001")) "."
            }
            .fields {
                @if let Some(agent) = &review.agent {
                    (agents::input_fields(&agent.declaration, fields))
                } @else {
                    @for (name, value) in fields.below("input.") {
                        input type="hidden" name={ "input." (name) } value=(value);
                    }
                }
            }
            .row {
                button.primary name="act" value="try" { "Try it" }
                span.muted.small { @if review.agent.is_none() { "Mend its problems first." } }
            }
            @if let Some(Traced { trace, report }) = trial {
                h3 tabindex="-1" autofocus { "Each step, on " (text(&report.network.title)) }
                (steps(trace))
            }
        }
        .stack hidden[trial.is_none()] { @if let Some(trial) = trial { (report::findings(&trial.report)) } }
    }
}

fn steps(trace: &[StepTrace]) -> Markup {
    let is_shown = |(place, it): &(usize, &StepTrace)| *place < MAX_STEPS_SHOWN || it.step.status == StepStatus::Failed;
    let shown: Vec<_> = trace.iter().enumerate().filter(is_shown).take(2 * MAX_STEPS_SHOWN).collect();
    html! {
        ol.traces { @for (_, step) in &shown { (one(step)) } }
        @if shown.len() < trace.len() {
            p.muted {
                (count(trace.len() - shown.len(), "more step")) " ran. " code { "inquest run --trace" } " shows them all."
            }
        }
    }
}

fn one(StepTrace { step, arguments, result }: &StepTrace) -> Markup {
    let (tone, status) = match step.status {
        StepStatus::Done => (Tone::Good, "Done"),
        StepStatus::Skipped => (Tone::Neutral, "Skipped"),
        StepStatus::Failed => (Tone::Bad, "Failed"),
    };
    let value = |value| ui::block(&inquest_engine::text::cut(&format!("{value:#}"), MAX_VALUE_CHARS));
    let passes = step.within.iter().filter_map(|within| Some(format!("pass {} of {}", within.pass? + 1, within.step)));
    let calls = (step.calls > 0).then(|| count(step.calls as usize, "call"));
    let about: Vec<_> = step.tool.iter().chain(&step.transform).cloned().chain(passes).chain(calls).collect();
    html! {
        li.inner[!step.within.is_empty()] aria-label={ "result of " (ui::plain(&step.id)) } {
            .row {
                strong { (text(&step.id)) } (ui::badge(tone, status)) span.muted.small { (text(about.join(" · "))) }
            }
            @if let Some(error) = &step.error {
                p { (ui::sentence(error)) }
            } @else if !result.is_null() { (value(result)) }
            @if !arguments.is_null() { details { summary { "What it was given" } (value(arguments)) } }
        }
    }
}
