//! An account's credits and keys, and for an admin every other account's.

use axum::{
    Router,
    extract::State,
    response::{IntoResponse, Redirect, Response},
    routing::get,
};
use inquest_engine::text::amount;
use inquest_service::{
    AccountView, Caller, ErrorCode, IssuedKey, LedgerEntry, NewAccount, Paging, Scope, ServiceError,
};
use maud::{Markup, html};
use serde::Deserialize;

use super::{
    Form, Page, Query, Section, Shown, Visitor,
    fields::{Fields, unknown_act},
    ui::{self, Tone, code, text},
};
use crate::routes::Shared;

pub(super) fn routes() -> Router<Shared> {
    Router::new().route("/account", get(show).post(act))
}

#[derive(Default, Deserialize)]
struct View {
    /// Another account than the caller's.
    name: Option<String>,
    /// In the ledger.
    cursor: Option<String>,
    /// In the list of accounts.
    after: Option<String>,
}

impl View {
    fn path(&self) -> String {
        ui::link("/account", Vec::from_iter(self.name.iter().map(|name| ("name", name))))
    }
}

async fn show(State(service): State<Shared>, visitor: Visitor, Query(view): Query<View>) -> Shown {
    page(&service, &visitor, view, html! {}).await
}

async fn act(
    State(service): State<Shared>,
    visitor: Visitor,
    Query(view): Query<View>,
    Form(fields): Form<Fields>,
) -> Shown<Response> {
    let account = view.name.as_deref().unwrap_or(visitor.caller.account());
    Ok(match perform(&service, &visitor.caller, account, &fields).await {
        Ok(None) => Redirect::to(&view.path()).into_response(),
        Ok(Some(key)) => {
            let view = View { name: Some(key.account.clone()), ..View::default() };
            page(&service, &visitor, view, issued(&key)).await?.into_response()
        }
        Err(error) => page(&service, &visitor, view, ui::error(&error)).await?.refused(&error).into_response(),
    })
}

async fn perform(
    service: &Shared,
    caller: &Caller,
    account: &str,
    fields: &Fields,
) -> Result<Option<IssuedKey>, ServiceError> {
    let scopes = || {
        let scopes: Vec<Scope> = fields.all("scope").filter_map(|name| name.parse().ok()).collect();
        if scopes.is_empty() {
            Err(ServiceError::new(ErrorCode::InvalidInput, "a key with no scope can do nothing")
                .with_hint("tick at least one"))
        } else {
            Ok(scopes)
        }
    };
    match fields.get("act") {
        "key" => service.create_key(caller, account, Some(&scopes()?)).await.map(Some),
        "revoke" => service.revoke_key(caller, fields.get("key")).await.map(|_| None),
        "credit" => {
            service.grant_credits(caller, account, fields.number("credits")?.unwrap_or_default()).await.map(|_| None)
        }
        "account" => {
            let new = NewAccount { name: fields.get("name").trim().into(), scopes: Some(scopes()?), credits: 0 };
            service.create_account(caller, new).await.map(Some)
        }
        _ => Err(unknown_act()),
    }
}

fn issued(key: &IssuedKey) -> Markup {
    let content = html! {
        strong { "Copy the new key now. It is not shown again." } p { (code(&key.key)) " " (ui::copy(&key.key)) }
    };
    ui::notice(Tone::Good, content)
}

async fn page(service: &Shared, visitor: &Visitor, view: View, news: Markup) -> Shown {
    let (caller, name, path) = (&visitor.caller, view.name.as_deref(), view.path());
    let account = service.account(caller, name).await?;
    let ledger = service.ledger(caller, name, &Paging { limit: Some(20), cursor: view.cursor.clone() }).await?;
    let (summary, is_admin) = (&account.summary, caller.has(Scope::Admin));
    let others = match is_admin && summary.account == caller.account() {
        true => accounts(service, visitor, view.after.clone()).await?,
        false => html! {},
    };
    let credits = summary.credits;
    let back = html! { @if summary.account != caller.account() { a.button href="/account" { "All accounts" } } };
    let body = html! {
        (ui::heading(&format!("Account {}", summary.account), &format!("Its scopes: {}.", listed(&summary.scopes)), back))
        (news)
        section.card {
            h2 { "Credits" }
            dl.figures {
                @for (label, figure) in [("Free to spend", credits.balance), ("Held for runs", credits.reserved), ("Spent", credits.spent)] {
                    div { dt { (label) } dd { (amount(figure, 0)) } }
                }
            }
            @if is_admin {
                form.inline-form.form-page method="post" action=(path) {
                    (visitor.csrf())
                    (ui::field("Credits to add, or with a minus to take", "", html! {
                        input type="number" name="credits" required;
                    }))
                    button name="act" value="credit" { "Change the balance" }
                }
            } @else {
                p.muted.small {
                    "A run holds its quote, and returns what it did not use. For more credits, ask the operator."
                }
            }
            @if !ledger.items.is_empty() { (movements(&ledger.items, summary.account == caller.account())) }
            (ui::more(&path, ledger.next.as_deref()))
        }
        section.card {
            h2 { "Keys" }
            (keys(visitor, &account, &path))
            @if is_admin {
                form.stack.apart method="post" action=(path) {
                    (visitor.csrf())
                    (scope_choices("Scopes of a new key", &summary.scopes))
                    .row { button name="act" value="key" { "Make a key" } }
                }
            } @else {
                p.muted.small { "The operator makes new keys. If yours has leaked, revoke it here." }
            }
        }
        (others)
    };
    Ok(Page::new(Section::Account, "Keys and credits", html! { .form-page.stack { (body) } }).with_style("agents.css"))
}

fn movements(entries: &[LedgerEntry], links_runs: bool) -> Markup {
    let rows = html! {
        @for entry in entries {
            @let what = match entry.kind.as_str() {
                "reserve" => "Held for a run",
                "refund" => "Returned from a run",
                _ => "From the operator",
            };
            tr {
                td { (ui::time(entry.made_at)) }
                td {
                    @if let Some(run) = entry.run.as_ref().filter(|_| links_runs) {
                        a href={ "/runs/" (run) } { (what) }
                    } @else { (what) }
                }
                td { @if entry.amount < 0 { "−" } @else { "+" } (amount(entry.amount.unsigned_abs(), 0)) }
            }
        }
    };
    ui::table("Ledger", &["When", "What", "Credits"], rows)
}

fn keys(visitor: &Visitor, account: &AccountView, path: &str) -> Markup {
    let caller = &visitor.caller;
    html! {
        ul.entries {
            @for key in &account.keys {
                @let is_in_use = caller.key() == Some(&key.id);
                li {
                    .row {
                        (code(&key.id))
                        @if is_in_use { (ui::badge(Tone::Info, "Signed in with it")) }
                        @if key.revoked_at.is_some() { (ui::badge(Tone::Neutral, "Revoked")) }
                        span.muted.small { (listed(&key.scopes)) " · made " (ui::time(key.created_at)) }
                    }
                    @if key.revoked_at.is_none() && (is_in_use || caller.has(Scope::Admin)) {
                        details {
                            summary { "Revoke it" }
                            form.row method="post" action=(path) {
                                (visitor.csrf())
                                input type="hidden" name="key" value=(key.id);
                                button.small.danger name="act" value="revoke" { "Revoke for good" }
                                span.small {
                                    "It stops working at once" @if is_in_use { ", and you are signed out" } "."
                                }
                            }
                        }
                    }
                }
            }
        }
    }
}

async fn accounts(service: &Shared, visitor: &Visitor, cursor: Option<String>) -> Shown<Markup> {
    let accounts = service.accounts(&visitor.caller, &Paging { limit: None, cursor }).await?;
    let rows = html! {
        @for account in &accounts.items {
            tr {
                td { a href=(ui::link("/account", [("name", &account.account)])) { (text(&account.account)) } }
                td { (listed(&account.scopes)) }
                td { (amount(account.credits.balance, 0)) }
            }
        }
    };
    Ok(html! {
        section.card {
            h2 { "All accounts" }
            (ui::table("Accounts", &["Account", "Scopes", "Credits"], rows))
            @if let Some(next) = &accounts.next {
                .row { a.button href=(ui::link("/account", [("after", next)])) { "More" } }
            }
        }
        form.card method="post" action="/account" {
            (visitor.csrf())
            h2 { "New account" }
            .form-page {
                (ui::field("Name", "Lower-case letters, digits and hyphens. Its agents' names start with it.", html! {
                    input name="name" required;
                }))
            }
            (scope_choices("Its scopes", &Scope::ALL))
            button name="act" value="account" { "Make the account" }
        }
    })
}

fn scope_choices(legend: &str, scopes: &[Scope]) -> Markup {
    html! {
        fieldset {
            legend { (legend) }
            .choices {
                @for scope in scopes {
                    label.check {
                        input type="checkbox" name="scope" value=(scope) checked[*scope == Scope::Run]; (scope)
                    }
                }
            }
        }
    }
}

fn listed(scopes: &[Scope]) -> String {
    if scopes.is_empty() {
        "none".into()
    } else {
        scopes.iter().map(|scope| scope.as_str()).collect::<Vec<_>>().join(", ")
    }
}
