//! Plans: what waits for approval, and each plan's way from there to its receipts.

mod step;

use axum::{
    Router,
    extract::State,
    response::{IntoResponse, Redirect, Response},
    routing::get,
};
use inquest_evidence::Actor;
use inquest_service::{
    Caller, ErrorCode, Paging, Plan, PlanStatus, PlanStepStatus, PlanSummary, ReceiptRequest, Scope, ServiceError,
    StartRequest,
};
use maud::{Markup, html};

use super::{
    Form, Page, Path, Query, Section, Shown, Visitor,
    fields::{Fields, unknown_act},
    ui::{self, Tone, code, text},
};
use crate::routes::Shared;

pub(super) fn routes() -> Router<Shared> {
    Router::new().route("/plans", get(list)).route("/plans/{plan}", get(show).post(act))
}

async fn list(State(service): State<Shared>, visitor: Visitor, Query(paging): Query<Paging>) -> Shown {
    let plans = service.plans(&visitor.caller, &paging).await?;
    let rows = html! {
        @for plan in &plans.items {
            tr {
                td { a href={ "/plans/" (plan.plan) } { (text(title(plan))) } }
                td { (status(plan.status)) }
                td { (ui::time(plan.submitted_at)) }
                td { (ui::time(plan.expires_at)) }
            }
        }
    };
    let body = html! {
        (ui::heading("Plans", "What an agent prepares for a wallet or a website waits here until a person approves it.", html! {}))
        @if plans.items.is_empty() {
            (ui::empty("No plans yet", html! {
                "One appears when you or an assistant run an " a href="/agents" { "agent" }
                " that prepares a transaction."
            }))
        } @else {
            (ui::table("Plans", &["Plan", "Status", "Submitted", "Expires"], rows))
        }
        (ui::more("/plans", plans.next.as_deref()))
    };
    Ok(Page::new(Section::Plans, "Plans", body))
}

async fn show(State(service): State<Shared>, visitor: Visitor, Path(id): Path<String>) -> Shown {
    Ok(page(&visitor, &service.plan(&visitor.caller, &id).await?, &Fields::default(), None))
}

async fn act(
    State(service): State<Shared>,
    visitor: Visitor,
    Path(id): Path<String>,
    Form(fields): Form<Fields>,
) -> Shown<Response> {
    Ok(match perform(&service, &visitor.caller, &id, &fields).await {
        Ok(plan) => Redirect::to(&format!("/plans/{}", plan.summary.plan)).into_response(),
        Err(error) => {
            let plan = service.plan(&visitor.caller, &id).await?;
            page(&visitor, &plan, &fields, Some(&error)).refused(&error).into_response()
        }
    })
}

async fn perform(service: &Shared, caller: &Caller, id: &str, fields: &Fields) -> Result<Plan, ServiceError> {
    let (max_credits, step) = (fields.number("max_credits")?, fields.number::<usize>("step")?);
    match fields.get("act") {
        "approve" => service.approve_plan(caller, id).await,
        "reject" => service.reject_plan(caller, id).await,
        "revoke" => service.revoke_plan(caller, id).await,
        "start" => {
            let steps = service.plan(caller, id).await?.steps;
            let named = steps.into_iter().zip(1..).find(|(_, number)| Some(*number) == step).ok_or_else(unknown_act)?;
            service.start_step(caller, id, StartRequest { intent: named.0.proposal.intent, step, max_credits }).await
        }
        "confirm" => {
            let transaction = fields.get("transaction").trim().to_owned();
            service.confirm_step(caller, id, ReceiptRequest { transaction, max_credits }).await
        }
        _ => Err(unknown_act()),
    }
}

fn page(visitor: &Visitor, plan: &Plan, fields: &Fields, error: Option<&ServiceError>) -> Page {
    let summary = &plan.summary;
    let actor =
        |actor: &Actor| html! { @if let Some(key) = &actor.key { "Key " (code(key)) } @else { "The command line" } };
    let facts = [
        ("Submitted", html! { (ui::time(summary.submitted_at)) div { (actor(&plan.submitted_by)) } }),
        ("Expires", ui::time(summary.expires_at)),
    ];
    let approver = plan.approved_by.as_ref().map(|approver| ("Approved by", actor(approver)));
    let lead = if summary.title.is_some() { "The title is its submitter's word. Go by the steps." } else { "" };
    let can_open_runs = [Scope::Run, Scope::Audit].into_iter().any(|scope| visitor.caller.has(scope));
    let body = html! {
        (ui::heading(&title(summary), lead, status(summary.status)))
        @if let Some(error) = error { (ui::error(error)) }
        .split {
            .stack {
                @for (step, number) in plan.steps.iter().zip(1..) {
                    (step::card(step, number, summary.status, can_open_runs))
                }
                (next(visitor, plan, fields, error))
            }
            aside.card {
                h2 { "About this plan" }
                (ui::facts(facts.into_iter().chain(approver).chain([("Id", code(&summary.plan))])))
            }
        }
    };
    Page::new(Section::Plans, &title(summary), body).with_style("agents.css").with_script("waiting.js")
}

/// What can be done now. It comes after the steps, so that a decision follows reading them.
fn next(visitor: &Visitor, plan: &Plan, fields: &Fields, error: Option<&ServiceError>) -> Markup {
    let caller = &visitor.caller;
    let is_submitter = caller.key() == plan.submitted_by.key.as_deref();
    let is_open = matches!(plan.summary.status, PlanStatus::Pending | PlanStatus::Approved);
    let can_reject = plan.summary.status == PlanStatus::Pending && caller.has(Scope::Approve);
    let current = plan.current().filter(|_| plan.summary.status == PlanStatus::Approved && caller.has(Scope::Run));
    let asks_price = error.is_some_and(|error| error.code == ErrorCode::QuoteRequired) || fields.has("max_credits");
    html! {
        form.card.stack method="post" action={ "/plans/" (plan.summary.plan) } {
            (visitor.csrf())
            @if plan.summary.status != PlanStatus::Pending {
                h2 { "What happens next" } p { (text(&plan.next)) }
            } @else if can_reject && !is_submitter {
                h2 { "Your decision" }
                p {
                    "Approving allows exactly these steps, once each and in this order. Inquest signs nothing: a "
                    "wallet still has to send each transaction."
                }
            } @else {
                h2 { "Someone else must approve it" }
                p {
                    "It takes a key of this account that has the scope approve and did not submit the plan. " a
                    href={ "/sign-in?next=/plans/" (plan.summary.plan) } {
                        "Sign in with that key"
                    } "."
                }
            }
            @if current.is_some_and(|(_, step)| step.handover.is_some()) {
                (ui::field("Transaction hash", "From your wallet, once it is mined.", html! {
                    input.mono name="transaction" value=(fields.get("transaction")) required spellcheck="false";
                }))
            }
            @if asks_price { (price_field(fields)) }
            .row hidden[!is_open] {
                @if can_reject && !is_submitter { button.primary name="act" value="approve" { "Approve" } }
                @if let Some((position, step)) = current {
                    input type="hidden" name="step" value=(position + 1);
                    @if step.handover.is_some() {
                        button.primary name="act" value="confirm" { "Confirm step " (position + 1) }
                    }
                    @else if step.status == PlanStepStatus::Waiting {
                        button.primary name="act" value="start" { "Start step " (position + 1) }
                    }
                    @else { span.spinner data-waiting {} }
                }
                @if can_reject { button.danger name="act" value="reject" { "Reject" } }
                @else if caller.has(Scope::Run) || caller.has(Scope::Approve) {
                    button.danger name="act" value="revoke" formnovalidate { "Call it off" }
                }
            }
        }
    }
}

pub(super) fn price_field(fields: &Fields) -> Markup {
    let control = html! { input type="number" min="0" name="max_credits" value=(fields.get("max_credits")); };
    ui::field("Most credits for each run", "A plan makes runs of its own, to simulate and to read receipts.", control)
}

fn title(plan: &PlanSummary) -> String {
    let tail = plan.plan.rsplit('-').next().unwrap_or_default();
    plan.title
        .as_ref()
        .filter(|title| !title.trim().is_empty())
        .map_or_else(|| format!("Plan {tail}"), |title| format!("“{title}”"))
}

fn status(status: PlanStatus) -> Markup {
    match status {
        PlanStatus::Pending => ui::badge(Tone::Warn, "Needs approval"),
        PlanStatus::Approved => ui::badge(Tone::Info, "Approved"),
        PlanStatus::Completed => ui::badge(Tone::Good, "Completed"),
        PlanStatus::Failed => ui::badge(Tone::Bad, "Failed"),
        PlanStatus::Rejected | PlanStatus::Revoked | PlanStatus::Expired => {
            ui::badge(Tone::Neutral, &ui::capitalised(status.as_str()))
        }
    }
}
