//! The run form. A run that costs credits, or shows its inputs to a new host, starts only from its quote.

use axum::{
    extract::State,
    response::{IntoResponse, Redirect, Response},
};
use inquest_engine::text::count;
use inquest_service::{
    AgentListing, Caller, ErrorCode, NewRun, PlanRequest, Quote, QuoteRequest, RecipientRole, Scope, ServiceError,
};
use maud::{Markup, html};

use super::{consent_field, given, input_fields, network_field, path, version};
use crate::{
    console::{
        Form, Path, Shown, Visitor,
        fields::Fields,
        ui::{self, text},
    },
    routes::Shared,
};

/// What was entered, and what came of it.
#[derive(Default)]
pub(super) struct Attempt {
    fields: Fields,
    quote: Option<Quote>,
    pub(super) error: Option<ServiceError>,
}

pub(super) async fn submit(
    State(service): State<Shared>,
    visitor: Visitor,
    Path((publisher, name)): Path<(String, String)>,
    Form(fields): Form<Fields>,
) -> Shown<Response> {
    let caller = &visitor.caller;
    let listing = service.agent_listing(caller, &format!("{publisher}/{name}")).await?;
    let id = listing.agent.summary().id;
    let asked = QuoteRequest {
        agent: format!("{}@{}", id.name, id.digest),
        network: fields.filled("network").map(str::to_owned),
        inputs: given(&fields),
    };
    let mut error = None;
    if fields.get("act") == "run" {
        match start(&service, caller, asked.clone(), &fields).await {
            Ok(path) => return Ok(Redirect::to(&path).into_response()),
            // The quote that is shown next asks for these.
            Err(refusal) if matches!(refusal.code, ErrorCode::ConsentRequired | ErrorCode::QuoteRequired) => {}
            Err(refusal) if refusal.code == ErrorCode::QuoteInvalid => {
                error = Some(refusal.with_hint("here is a new one"))
            }
            Err(refusal) => error = Some(refusal),
        }
    }
    let attempt = match service.quote(caller, asked).await {
        Ok(quote) => Attempt { fields, quote: Some(quote), error },
        Err(refusal) => Attempt { fields, quote: None, error: error.or(Some(refusal)) },
    };
    Ok(version::page(&service, &visitor, &listing, &attempt, false).into_response())
}

/// Gives the page of the run, or of the plan if it needs approval.
async fn start(
    service: &Shared,
    caller: &Caller,
    asked: QuoteRequest,
    fields: &Fields,
) -> Result<String, ServiceError> {
    let (QuoteRequest { agent, network, inputs }, consent) = (asked, fields.has("consent"));
    let quote = fields.filled("quote").map(str::to_owned);
    match service.submit_run(caller, NewRun { agent, network, inputs, quote, consent, ..NewRun::default() }, None).await
    {
        Ok(run) => Ok(format!("/runs/{run}")),
        Err(ServiceError { intent: Some(intent), .. }) => {
            let max_credits = fields.number("max_credits")?;
            let request = PlanRequest { intents: vec![*intent], max_credits, consent, ..PlanRequest::default() };
            let plan = service.submit_plan(caller, request).await.map_err(|refusal| match refusal.code {
                ErrorCode::QuoteRequired => ServiceError::new(ErrorCode::InvalidInput, refusal.message)
                    .with_hint("raise the most that each of the plan's runs may cost"),
                _ => refusal,
            })?;
            Ok(format!("/plans/{}", plan.summary.plan))
        }
        Err(refusal) => Err(refusal),
    }
}

pub(super) fn form(visitor: &Visitor, listing: &AgentListing, needs_approval: bool, attempt: &Attempt) -> Markup {
    let (caller, declaration) = (&visitor.caller, &listing.agent.declaration);
    let Attempt { fields, quote, error } = attempt;
    let summary = listing.agent.summary();
    if !(caller.has(Scope::Run) || (caller.is_guest() && summary.built_in && !needs_approval)) {
        return ui::empty(
            "You cannot run this agent",
            html! { a href="/sign-in" { "Sign in" } " with a key that has the scope run." },
        );
    }
    let can_start = quote.is_some() || listing.max_credits == 0;
    html! {
        form.card.stack method="post" action=(path(&summary.id)) {
            (visitor.csrf())
            h2 { "Run it" }
            @if let Some(error) = error { (ui::error(error)) }
            @if needs_approval {
                p.muted { "It runs only as a step of a plan, which a person approves with another key." }
            }
            .fields {
                (input_fields(declaration, fields))
                (network_field(declaration, fields))
                @if needs_approval && listing.max_credits > 0 { (crate::console::plans::price_field(fields)) }
            }
            @if let Some(quote) = quote { (offer(quote)) }
            .row {
                @if can_start {
                    button.primary name="act" value="run" {
                        @if needs_approval { "Submit for approval" } @else { "Run" }
                    }
                }
                button.primary[!can_start] name="act" value="quote" formnovalidate[quote.is_some()] {
                    @if quote.is_some() { "Quote again" } @else { "Get a quote" }
                }
                @if !can_start { span.muted.small { "It costs at most " (credits(listing.max_credits)) "." } }
            }
        }
    }
}

fn offer(quote: &Quote) -> Markup {
    let price = html! {
        @if quote.max_credits == 0 { "Free" } @else {
            strong { "At most " (credits(quote.max_credits)) }
            ": " (quote.prices.run) " for the run, and " (quote.prices.call) " for each call that it makes"
        }
    };
    let seen_by = html! {
        @if quote.hosts.is_empty() { "Nobody: it reads a snapshot on this server" }
        @for recipient in &quote.hosts { div { (ui::code(&recipient.host)) ", " (role(recipient.role)) } }
    };
    let facts = [
        ("Price", price),
        ("Calls", html! { "At most " (quote.max_calls) }),
        ("Networks", text(quote.networks.join(", "))),
        ("Inputs go to", seen_by),
    ];
    let is_new = |role| matches!(role, RecipientRole::Creator | RecipientRole::Model);
    let new_hosts: Vec<_> = quote.hosts.iter().filter(|it| is_new(it.role)).cloned().collect();
    html! {
        .notice.info.stack {
            h3 tabindex="-1" autofocus { "Quote" }
            (ui::facts(facts.into_iter().chain(quote.expires_at.map(|at| ("Holds until", ui::time(at))))))
            @if let Some(id) = &quote.quote { input type="hidden" name="quote" value=(id); }
            @if quote.needs_consent { (consent_field(&new_hosts)) }
        }
    }
}

fn role(role: RecipientRole) -> &'static str {
    match role {
        RecipientRole::Node => "the operator's node",
        RecipientRole::Source => "a source of Inquest's own tools",
        RecipientRole::Creator => "chosen by the agent's creator",
        RecipientRole::Model => "the operator's AI model",
    }
}

pub(super) fn credits(amount: u64) -> String {
    count(usize::try_from(amount).unwrap_or(usize::MAX), "credit")
}
