//! The catalogue of agents, each version's page, and its run form.

mod inputs;
mod run;
mod version;

use axum::{
    Router,
    extract::State,
    routing::{get, post},
};
use inquest_engine::text::one_line;
use inquest_evidence::AgentId;
use inquest_service::{AgentSummary, Scope, TemplateSummary, Visibility};
use maud::{Markup, html};
use serde::Deserialize;

pub(super) use self::inputs::{consent_field, given, input_fields, network_field};
use super::{
    Page, Query, Section, Shown, Visitor,
    ui::{self, Tone, text},
};
use crate::routes::Shared;

pub(super) fn routes() -> Router<Shared> {
    Router::new()
        .route("/agents", get(catalogue))
        .route("/agents/{publisher}/{name}", get(version::show).post(run::submit))
        .route("/agents/{publisher}/{name}/standing", post(version::amend))
}

#[derive(Deserialize)]
struct Search {
    #[serde(default)]
    q: String,
}

/// The page of exactly this version.
pub(super) fn path(id: &AgentId) -> String {
    format!("/agents/{}@{}", id.name, id.version)
}

async fn catalogue(State(service): State<Shared>, visitor: Visitor, Query(Search { q }): Query<Search>) -> Shown {
    let found = service.search_agents(&visitor.caller, &q).await?;
    let (built_in, published): (Vec<_>, Vec<_>) = found.agents.iter().partition(|agent| agent.built_in);
    let build = html! { @if visitor.caller.has(Scope::Publish) { a.button href="/builder" { "Build an agent" } } };
    let body = html! {
        (ui::heading("Agents", "Each answers one question, and can read only what its page lists.", build))
        form.row.search role="search" {
            input type="search" name="q" value=(ui::plain(&q)) aria-label="Search the agents"
            placeholder="Name or purpose";
            button { "Search" }
        }
        @if found.agents.is_empty() && found.templates.is_empty() {
            (ui::empty("No agent matches", html! { "Try fewer words, or " a href="/agents" { "see them all" } "." }))
        }
        @for (title, agents) in [("Published", published), ("Built in", built_in)] {
            @if !agents.is_empty() { h2 { (title) } ul.grid { @for agent in agents { li { (tile(agent)) } } } }
        }
        @if !found.templates.is_empty() { h2 { "Templates to build on" } (template_tiles(&found.templates)) }
    };
    Ok(Page::new(Section::Agents, "Agents", body).with_style("agents.css"))
}

fn tile(agent: &AgentSummary) -> Markup {
    html! {
        a.card.tile href=(path(&agent.id)) {
            strong { (text(&agent.id.name)) }
            p.muted { (text(one_line(&agent.description))) }
            .row { (ui::badge(Tone::Neutral, &agent.id.version)) (standing(agent)) }
        }
    }
}

pub(super) fn template_tiles(templates: &[TemplateSummary]) -> Markup {
    let family = |it: &TemplateSummary| if it.networks.iter().any(|id| id == "solana") { "Solana" } else { "EVM" };
    html! {
        ul.grid {
            @for template in templates {
                li {
                    a.card.tile href=(ui::link("/builder/edit", [("template", template.name)])) {
                        strong { (text(template.name)) }
                        p.muted { (text(one_line(&template.description))) }
                        .row { (ui::badge(Tone::Neutral, family(template))) }
                    }
                }
            }
        }
    }
}

fn standing(agent: &AgentSummary) -> Markup {
    match &agent.standing {
        Some(standing) if standing.withdrawn.is_some() => ui::badge(Tone::Bad, "Withdrawn"),
        Some(standing) if standing.visibility == Visibility::Public => ui::badge(Tone::Info, "Public"),
        Some(_) => ui::badge(Tone::Neutral, "Private"),
        None => html! {},
    }
}
