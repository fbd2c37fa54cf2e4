//! One step of a plan. What the approval binds is shown whole.

use inquest_engine::{
    Outcome,
    text::{amount, typed},
};
use inquest_service::{Handover, PlanStatus, PlanStep, PlanStepStatus, Preview, StepOutcome, Write};
use maud::{Markup, html};
use serde_json::{Map, Value};

use crate::console::{
    report,
    ui::{self, Tone, code, text},
};

/// The findings that only repeat what the approval binds.
const WRITES: [&str; 2] = ["evm.tx.unsigned", "web.change"];

pub(super) fn card(
    PlanStep { proposal, status, handover, outcome }: &PlanStep,
    number: usize,
    plan: PlanStatus,
    can_open_runs: bool,
) -> Markup {
    let intent = &proposal.intent;
    let status = match status {
        PlanStepStatus::Waiting => ui::badge(Tone::Neutral, "Not started"),
        PlanStepStatus::Started => ui::badge(Tone::Info, "Started"),
        PlanStepStatus::Succeeded => ui::badge(Tone::Good, "Succeeded"),
        PlanStepStatus::Failed => ui::badge(Tone::Bad, "Failed"),
    };
    let earlier: Vec<_> = proposal.simulated_after.iter().map(ToString::to_string).collect();
    let preview = |title: &str, basis: String, preview: &Preview| {
        let news = preview.findings.iter().filter(|it| it.outcome != Outcome::NotFound);
        let findings: Vec<_> = news.filter(|it| !WRITES.contains(&it.check.as_str())).collect();
        html! {
            @if !findings.is_empty() {
                .row.spread {
                    h3 { (title) }
                    span.muted.small {
                        @if let Some(block) = preview.block { "At block " (amount(block, 0)) (basis) }
                        @if can_open_runs { " · " a href={ "/runs/" (preview.run) } { "Full report" } }
                    }
                }
                (report::effects(&findings))
            }
        }
    };
    let basis = if earlier.is_empty() { String::new() } else { format!(", on top of step {}", earlier.join(" and ")) };
    html! {
        section.card {
            .row.spread {
                h2 { "Step " (number) ": " (text(&intent.function)) " on " (text(&intent.network)) } (status)
            }
            @if let Some(outcome) = outcome { (ending(outcome, can_open_runs)) }
            @else if let Some(handover) = handover {
                @if plan == PlanStatus::Approved { (for_wallet(handover)) } @else {
                    (ui::notice(Tone::Warn, html! {
                        "Its transaction was handed over before the plan closed. Do not send it."
                    }))
                }
            }
            @if let Some(effects) = &proposal.effects { (preview("Simulated effects", basis, effects)) }
            @if let Some(rehearsal) = &proposal.rehearsal {
                (preview("What the agent found", String::new(), rehearsal))
            }
            h3 { "What the approval binds" }
            (bound(proposal.write.as_ref()))
            details open[proposal.write.is_none()] {
                summary { "The agent and its inputs" }
                (ui::facts([
                    ("Version", text(&intent.version)),
                    ("Digest", code(&intent.digest)),
                    ("Inputs", arguments(&intent.arguments)),
                ]))
            }
        }
    }
}

fn arguments(arguments: &Map<String, Value>) -> Markup {
    html! { @for (name, value) in arguments { div { span.muted { (text(name)) ": " } (code(typed(value))) } } }
}

fn bound(write: Option<&Write>) -> Markup {
    match write {
        None => html! { p { "One run of the agent. It only reads, and does not run before it is approved." } },
        Some(Write::Transaction(call)) => {
            let transaction = &call.transaction;
            let function =
                call.function.as_ref().map(|name| ("Function", html! { (code(name)) (arguments(&call.arguments)) }));
            let parties = [
                ("Chain id", text(transaction.chain_id.unwrap_or_default())),
                ("From", code(transaction.from.unwrap_or_default())),
                ("To", code(transaction.to.unwrap_or_default())),
                ("Value", text(format!("{} ETH", amount(transaction.value, 18)))),
            ];
            ui::facts(parties.into_iter().chain(function).chain([("Data", code(&transaction.data))]))
        }
        Some(Write::Request(change)) => {
            let headers = change.headers.iter().map(|(name, value)| (name.as_str(), code(value)));
            html! {
                (ui::notice(Tone::Warn, html! { "Inquest sends this request once. Its effects cannot be simulated." }))
                (ui::facts([("Request", code(format!("{} {}", change.method, change.url)))].into_iter().chain(headers)))
                @if !change.body.is_empty() { (ui::block(&change.body)) }
            }
        }
    }
}

fn for_wallet(handover: &Handover) -> Markup {
    let payload = typed(&handover.payload);
    html! {
        .row.spread { h3 { "For your wallet" } (ui::copy(&payload)) }
        p.muted.small { "As " (handover.format.as_str()) ", with a limit of " (amount(handover.gas, 0)) " gas." }
        (ui::block(&payload))
    }
}

fn ending(outcome: &StepOutcome, can_open_runs: bool) -> Markup {
    let content = html! {
        p {
            (ui::sentence(&outcome.message))
            @if let Some(run) = outcome.run.filter(|_| can_open_runs) {
                " " a href={ "/runs/" (run) } { "See its run" }
            }
        }
        @if let Some(reply) = outcome.reply.as_ref().filter(|reply| !reply.is_empty()) { (ui::block(reply)) }
    };
    ui::notice(if outcome.success { Tone::Good } else { Tone::Bad }, content)
}
