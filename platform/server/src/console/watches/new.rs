//! The form for a new watch, made from its agent's inputs.

use axum::{
    extract::State,
    response::{IntoResponse, Redirect, Response},
};
use inquest_engine::text::one_line;
use inquest_service::{Budget, DestinationStatus, NewWatch, Paging, Schedule, ServiceError};
use maud::html;
use serde::Deserialize;

use super::INTERVALS;
use crate::{
    console::{
        Form, Page, Query, Section, Shown, Visitor, agents,
        fields::Fields,
        ui::{self, plain, text},
    },
    routes::Shared,
};

const USUAL_AGENT: &str = "inquest/address";
const USUAL_INTERVAL: &str = "1h";

#[derive(Deserialize)]
pub(super) struct Chosen {
    agent: Option<String>,
}

pub(super) async fn show(State(service): State<Shared>, visitor: Visitor, Query(chosen): Query<Chosen>) -> Shown {
    page(&service, &visitor, chosen.agent.as_deref().unwrap_or(USUAL_AGENT), &Fields::default(), None).await
}

pub(super) async fn create(
    State(service): State<Shared>,
    visitor: Visitor,
    Form(fields): Form<Fields>,
) -> Shown<Response> {
    let added = async { service.add_watch(&visitor.caller, read(&fields)?).await };
    Ok(match added.await {
        Ok(watch) => Redirect::to(&format!("/watches/{}", watch.id)).into_response(),
        Err(error) => {
            page(&service, &visitor, fields.get("agent"), &fields, Some(&error)).await?.refused(&error).into_response()
        }
    })
}

fn read(fields: &Fields) -> Result<NewWatch, ServiceError> {
    let filled = |name| fields.filled(name).map(str::to_owned);
    Ok(NewWatch {
        name: filled("name"),
        agent: fields.get("agent").into(),
        network: filled("network"),
        inputs: agents::given(fields),
        schedule: filled("cron").map_or_else(|| Schedule::Every(fields.get("every").into()), Schedule::Cron),
        budget: budget(fields)?,
        destinations: fields.all("destination").map(str::to_owned).collect(),
        consent: fields.has("consent"),
    })
}

pub(super) fn budget(fields: &Fields) -> Result<Budget, ServiceError> {
    Ok(Budget { credits: fields.number("credits")?, runs: fields.number("runs")? })
}

async fn page(
    service: &Shared,
    visitor: &Visitor,
    agent: &str,
    fields: &Fields,
    error: Option<&ServiceError>,
) -> Shown {
    let caller = &visitor.caller;
    let destinations = service.destinations(caller, &Paging::default()).await?.items;
    let (listing, choices) =
        (service.agent_listing(caller, agent).await?, service.search_agents(caller, "").await?.agents);
    let (id, declaration) = (listing.agent.summary().id, &listing.agent.declaration);
    let every = fields.filled("every").unwrap_or(USUAL_INTERVAL);
    let is_ticked = |id: &str| error.is_none() || fields.all("destination").any(|ticked| ticked == id);
    let credits_hint = format!("It stops when these are used up. One run costs at most {}.", listing.max_credits);
    let body = html! {
        .form-page.stack {
            (ui::heading("New watch", "Its first run is at once. Each later one is compared with what came before.", html! {}))
            form.card {
                .inline-form {
                    (ui::field("Agent", "", html! {
                        select name="agent" {
                            @for choice in &choices {
                                option selected[choice.id.name == id.name] { (plain(&choice.id.name)) }
                            }
                        }
                    }))
                    button { "Use this agent" }
                }
                p.muted.small {
                    (text(one_line(&declaration.description))) " The watch stays on "
                    a href=(agents::path(&id)) { "version " (text(&id.version)) } "."
                }
            }
            form.card.stack method="post" action="/watches/new" {
                (visitor.csrf())
                input type="hidden" name="agent" value={ (id.name) "@" (id.digest) };
                h2 { "What " (text(&id.name)) " watches" }
                @if let Some(error) = error { (ui::error(error)) }
                .fields { (agents::input_fields(declaration, fields)) (agents::network_field(declaration, fields)) }
                .fields {
                    (ui::field("Name (optional)", "What its notices call it.", html! {
                        input name="name" value=(fields.get("name"));
                    }))
                    (ui::field("How often", "", html! {
                        select name="every" {
                            @for (interval, words) in INTERVALS {
                                option value=(interval) selected[interval == every] { (words) }
                            }
                        }
                    }))
                    @if listing.max_credits > 0 {
                        (ui::field("Budget in credits", &credits_hint, html! {
                            input type="number" name="credits" min=(listing.max_credits) value=(fields.get("credits"))
                            required;
                        }))
                    }
                }
                details open[fields.has("cron") || fields.has("runs")] {
                    summary { "Exact times, or a limit of runs" }
                    .fields {
                        (ui::field("Cron expression", "Five fields, in UTC. It replaces the interval.", html! {
                            input.mono name="cron" value=(fields.get("cron")) placeholder="0 9 * * 1-5";
                        }))
                        (ui::field("Most runs", "It stops after these.", html! {
                            input type="number" min="1" name="runs" value=(fields.get("runs"));
                        }))
                    }
                }
                fieldset.stack.tight {
                    legend { "Whom to tell" }
                    @for destination in &destinations {
                        label.check {
                            input type="checkbox" name="destination" value=(destination.id)
                            checked[is_ticked(&destination.id)];
                            span {
                                (text(&destination.label)) " "
                                @if destination.status != DestinationStatus::Verified {
                                    (super::destinations::status(destination.status))
                                }
                            }
                        }
                    }
                    p.muted.small {
                        @if destinations.is_empty() {
                            "You have no destination, so changes will show only in its history. "
                        }
                        "To tell someone else, " a href="/watches/destinations" { "add a destination" } " first."
                    }
                }
                @if !listing.lacking_consent.is_empty() { (agents::consent_field(&listing.lacking_consent)) }
                .row { button.primary { "Set the watch" } }
            }
        }
    };
    Ok(Page::new(Section::Watches, "New watch", body).with_style("agents.css"))
}
