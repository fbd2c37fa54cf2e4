//! One version of an agent: all that it may read, what it costs, and what changed.

use axum::{extract::State, response::Redirect};
use inquest_declaration::{Declaration, Diff};
use inquest_engine::text::{count, cut, one_line, typed};
use inquest_policies::{Catalogue, Permissions};
use inquest_service::{AgentDiff, AgentListing, Scope, Service, Visibility, engine};
use maud::{Markup, html};
use serde::Deserialize;

use super::{
    path,
    run::{self, Attempt},
    standing,
};
use crate::{
    console::{
        Form, Page, Path, Query, Section, Shown, Visitor,
        fields::{Fields, unknown_act},
        ui::{self, Tone, code, text},
    },
    routes::Shared,
};

const MAX_CHANGE_CHARS: usize = 600;

#[derive(Deserialize)]
pub(super) struct Arrival {
    #[serde(default)]
    published: bool,
}

pub(super) async fn show(
    State(service): State<Shared>,
    visitor: Visitor,
    Path((publisher, name)): Path<(String, String)>,
    Query(arrival): Query<Arrival>,
) -> Shown {
    let listing = service.agent_listing(&visitor.caller, &format!("{publisher}/{name}")).await?;
    Ok(page(&service, &visitor, &listing, &Attempt::default(), arrival.published && listing.is_own))
}

pub(super) async fn amend(
    State(service): State<Shared>,
    visitor: Visitor,
    Path((publisher, name)): Path<(String, String)>,
    Form(fields): Form<Fields>,
) -> Shown<Redirect> {
    let (caller, reference) = (&visitor.caller, &format!("{publisher}/{name}"));
    let changed = match fields.get("act") {
        "public" => service.set_visibility(caller, reference, Visibility::Public).await?,
        "private" => service.set_visibility(caller, reference, Visibility::Private).await?,
        "withdraw" => service.withdraw(caller, reference, fields.get("reason")).await?,
        _ => return Err(unknown_act().into()),
    };
    Ok(Redirect::to(&path(&changed.id)))
}

pub(super) fn page(
    service: &Service,
    visitor: &Visitor,
    listing: &AgentListing,
    attempt: &Attempt,
    is_new: bool,
) -> Page {
    let (summary, declaration) = (listing.agent.summary(), &listing.agent.declaration);
    let reference = format!("{}@{}", summary.id.name, summary.id.version);
    let withdrawn = summary.standing.as_ref().and_then(|standing| standing.withdrawn.as_ref());
    let needs_approval = service.needs_approval(declaration);
    let actions = html! {
        @if visitor.caller.has(Scope::Run) && withdrawn.is_none() && !needs_approval {
            a.button href=(ui::link("/watches/new", [("agent", &reference)])) { "Watch with it" }
        }
        @if visitor.caller.has(Scope::Publish) && declaration.modules.is_empty() {
            a.button href=(ui::link("/builder/edit", [("from", &reference)])) {
                @if listing.is_own { "Edit as a new version" } @else { "Copy to the builder" }
            }
        }
    };
    let body = html! {
        (ui::heading(&summary.id.name, &one_line(&summary.description), actions))
        @if is_new {
            (ui::notice(Tone::Good, html! { strong { "Version " (text(&summary.id.version)) " is published." } }))
        }
        .split {
            .stack {
                @if let Some(reason) = withdrawn {
                    (ui::notice(Tone::Bad, html! {
                        strong { "This version was withdrawn, so it cannot run. " } (text(reason))
                    }))
                } @else {
                    (run::form(visitor, listing, needs_approval, attempt))
                }
                @if let Some(changes) = &listing.changes { (what_changed(changes)) }
                section.card { h2 { "Tools" } (tools(&declaration.permissions)) }
                section.card { h2 { "What it may read" } (reach(declaration)) }
                section.card {
                    h2 { "Declaration" } details { summary { "Show it as written" } (ui::block(&listing.agent.source)) }
                }
            }
            aside.stack {
                (at_a_glance(listing))
                section.card {
                    h2 { "Versions" }
                    ul.plain-list {
                        @for version in &listing.versions {
                            li.row.spread {
                                @if version.id == summary.id { strong { (text(&version.id.version)) } }
                                @else { a href=(path(&version.id)) { (text(&version.id.version)) } }
                                (standing(version))
                            }
                        }
                    }
                }
                @if listing.is_own && withdrawn.is_none() && visitor.caller.has(Scope::Publish) {
                    (management(visitor, listing))
                }
            }
        }
    };
    let page = Page::new(Section::Agents, &reference, body).with_style("agents.css");
    match &attempt.error {
        Some(error) => page.refused(error),
        None => page,
    }
}

fn at_a_glance(listing: &AgentListing) -> Markup {
    let (summary, declaration) = (listing.agent.summary(), &listing.agent.declaration);
    let limits = declaration.permissions.limits;
    let price = if listing.max_credits == 0 {
        "Free".into()
    } else {
        format!("At most {} a run", run::credits(listing.max_credits))
    };
    let facts = [
        ("Version", html! { (text(&summary.id.version)) @if summary.built_in { ", built in" } }),
        ("Price", text(price)),
        (
            "Limits of one run",
            text(format!(
                "{}, {}, a report of {}",
                count(limits.calls as usize, "call"),
                limits.time,
                limits.report_size
            )),
        ),
        ("Digest", code(summary.id.digest)),
    ];
    let promise = html! {
        strong { "It cannot sign or broadcast." }
        @if declaration.writes {
            p { "It prepares a transaction or a web request, which goes nowhere until a person approves it." }
        }
    };
    html! { section.card { h2 { "At a glance" } (ui::notice(Tone::Info, promise)) (ui::facts(facts)) } }
}

fn tools(permissions: &Permissions) -> Markup {
    let granted = engine().descriptions().iter().filter_map(|tool| Some((tool, permissions.tools.get(&tool.id)?)));
    let rows = html! {
        @for (tool, grant) in granted {
            tr {
                td { (code(&tool.id)) .muted.small { (tool.summary) } }
                td { (text(ui::capitalised(&format!("{}\u{a0}reads", tool.capability).replace("web", "Web")))) }
                td { (count(grant.max_calls as usize, "call").replace(' ', "\u{a0}")) }
            }
        }
    };
    if permissions.tools.is_empty() {
        html! { p.muted { "None: it only computes." } }
    } else {
        ui::table("Tools", &["Tool and version", "Capability", "Limit"], rows)
    }
}

fn reach(declaration: &Declaration) -> Markup {
    let permissions = &declaration.permissions;
    let networks = permissions.networks.iter().filter_map(|id| Catalogue::built_in().find(id).ok());
    let fixed: indexmap::IndexSet<_> =
        networks.flat_map(|network| &network.fixed).map(|it| (it.address, &it.label)).collect();
    let addresses = html! {
        ul.plain-list {
            li { "Those that you give it" }
            @for address in &permissions.declared_addresses { li { (code(address)) ", which it declares" } }
            @if permissions.returned_by_chain { li { "Those that the chain returns to its reads" } }
            li {
                details {
                    summary { "Precompiles, and its networks' fixed addresses" }
                    ul.plain-list { @for (address, label) in fixed { li { (code(address)) " " (text(label)) } } }
                }
            }
        }
    };
    let listed = |words: Vec<String>| words.join(", ");
    let adapter_hosts: indexmap::IndexSet<_> = permissions.adapter_hosts.values().flatten().collect();
    let hosts = html! {
        @if permissions.web.is_empty() && adapter_hosts.is_empty() { "None" }
        ul.plain-list {
            @for (host, web) in &permissions.web {
                li {
                    (code(host)) ": " (listed(web.methods.iter().map(ToString::to_string).collect()))
                    " under " (code(listed(web.paths.iter().map(ToString::to_string).collect())))
                    @if let Some(secret) = &web.secret { ", with its publisher's secret " (code(&secret.name)) }
                }
            }
            @for host in adapter_hosts { li { (code(host)) ", through Inquest's own tools" } }
        }
    };
    let model = declaration.sends_inputs_to_model().then(|| {
        ("AI model", html! { "It shows your inputs, and what it reads, to the operator's model if one is named" })
    });
    let networks = html! { ul.chips { @for network in &permissions.networks { li { (text(network)) } } } };
    ui::facts([("Networks", networks), ("Addresses", addresses), ("Web hosts", hosts)].into_iter().chain(model))
}

fn what_changed(AgentDiff { from, diff: Diff { widened, permissions, changes }, .. }: &AgentDiff) -> Markup {
    let side = |value: Option<String>| {
        html! {
            @if let Some(value) = value { (text(cut(&value, MAX_CHANGE_CHARS))) } @else { span.muted { "None" } }
        }
    };
    let rows = html! {
        @for change in permissions {
            tr {
                td { (code(&change.subject)) " " @if change.widens { (ui::badge(Tone::Warn, "Wider")) } }
                td { (side(change.from.clone())) } td { (side(change.to.clone())) }
            }
        }
        @for change in changes {
            tr {
                td { (code(&change.path)) } td {
                    (side(change.from.as_ref().map(typed)))
                } td { (side(change.to.as_ref().map(typed))) }
            }
        }
    };
    html! {
        section.card.wrapping {
            h2 { "What changed since " a href=(path(from)) { (text(&from.version)) } }
            @if *widened {
                (ui::notice(Tone::Warn, html! { strong { "This version may read more than the one before." } }))
            }
            @else { p.muted { "Its permissions are no wider. Changed steps can still read other things within them." } }
            (ui::table("Changes", &["Part", "Before", "Now"], rows))
        }
    }
}

fn management(visitor: &Visitor, listing: &AgentListing) -> Markup {
    let summary = listing.agent.summary();
    let action = format!("{}/standing", path(&summary.id));
    let is_public = summary.standing.is_some_and(|standing| standing.visibility == Visibility::Public);
    html! {
        section.card {
            h2 { "Manage this version" }
            form method="post" action=(action) {
                (visitor.csrf())
                @if is_public {
                    button name="act" value="private" { "Make it private" }
                } @else { button name="act" value="public" { "Make it public" } }
            }
            details {
                summary { "Withdraw it" }
                form.stack.tight method="post" action=(action) {
                    (visitor.csrf())
                    (ui::field("Reason", "It can never run again. Its past runs still verify.", html! { input name="reason"; }))
                    button.danger name="act" value="withdraw" { "Withdraw for good" }
                }
            }
        }
    }
}
