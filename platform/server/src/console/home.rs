//! The home page: one box for an address, a link or a transaction.

use axum::{
    Router,
    extract::State,
    response::{IntoResponse, Redirect, Response},
    routing::get,
};
use inquest_policies::{Catalogue, NetworkKind};
use inquest_service::{NewRun, Paging, Scope, ServiceError};
use maud::{Markup, html};
use serde::Deserialize;

use super::{Form, Page, Section, Shown, Visitor, runs, ui};
use crate::routes::Shared;

const RECENT_RUNS: u32 = 8;
const NETWORK_GROUPS: [(NetworkKind, &str); 4] = [
    (NetworkKind::Main, "Main networks"),
    (NetworkKind::Test, "Test networks"),
    (NetworkKind::Local, "Your own nodes"),
    (NetworkKind::Snapshot, "Built-in demos"),
];
/// Each with its name, what it shows, its network and its subject.
const DEMOS: [(&str, &str, &str, &str); 8] = [
    ("Mintable token", "One key can create more of it", "demo", "0xde30000000000000000000000000000000000001"),
    ("Honeypot", "It can be bought, but not sold", "demo", "0xde30000000000000000000000000000000000003"),
    ("Upgradeable token", "A 2% tax, under a 2-of-3 multisig", "demo", "0xde30000000000000000000000000000000000004"),
    ("Fixed-supply token", "No owner, and burnt liquidity", "demo", "0xde30000000000000000000000000000000000002"),
    ("Wallet", "Four tokens and two approvals", "demo", "0xa11ce00000000000000000000000000000000001"),
    ("Transaction", "A token transfer, before it is signed", "demo", DEMO_TRANSFER),
    ("Solana token", "Its issuer can freeze and seize", "demo-solana", "DemoMint11111111111111111111111111111111111"),
    ("Solana multisig", "Squads, with a time lock", "demo-solana", "DemoSquad1111111111111111111111111111111111"),
];
const DEMO_TRANSFER: &str = concat!(
    r#"{"from":"0xa11ce00000000000000000000000000000000001","to":"0xde30000000000000000000000000000000000004","#,
    r#""data":"0xa9059cbb000000000000000000000000b0b0000000000000000000000000000000000002"#,
    r#"00000000000000000000000000000000000000000000003635c9adc5dea00000"}"#,
);

pub(super) fn routes() -> Router<Shared> {
    Router::new().route("/", get(show).post(ask))
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Question {
    subject: String,
    network: String,
    sender: String,
    prove: bool,
    /// The price that the page showed.
    max_credits: u64,
}

async fn show(State(service): State<Shared>, visitor: Visitor) -> Shown {
    page(&service, &visitor, &Question::default(), None).await
}

async fn ask(State(service): State<Shared>, visitor: Visitor, Form(question): Form<Question>) -> Shown<Response> {
    let filled = |text: &str| Some(text.trim().to_owned()).filter(|text| !text.is_empty());
    let submitted = async {
        let run = NewRun {
            network: filled(&question.network),
            prove: question.prove,
            max_credits: Some(question.max_credits),
            ..NewRun::about(&question.subject, filled(&question.sender))?
        };
        service.submit_run(&visitor.caller, run, None).await
    };
    Ok(match submitted.await {
        Ok(run) => Redirect::to(&format!("/runs/{run}")).into_response(),
        Err(error) => page(&service, &visitor, &question, Some(&error)).await?.refused(&error).into_response(),
    })
}

async fn page(service: &Shared, visitor: &Visitor, question: &Question, error: Option<&ServiceError>) -> Shown {
    let caller = &visitor.caller;
    let price = service.price_of_asking(caller)?;
    let agreed = html! { (visitor.csrf()) input type="hidden" name="max_credits" value=(price); };
    let may_run = caller.require_or_guest(Scope::Run).is_ok();
    let recent = match caller.require_any(&[Scope::Run, Scope::Audit]) {
        Ok(()) => Some(runs::recent(service, caller, &Paging { limit: Some(RECENT_RUNS), cursor: None }).await?.0),
        Err(_) => None,
    };
    let body = html! {
        .hero.stack {
            h1 { "Know before you buy or sign" }
            p { "See who controls a token, or what a transaction does. Every finding cites the evidence that it rests on." }
            @if let Some(error) = error { (ui::error(error)) }
            @if may_run {
                form.stack.tight method="post" action="/" { (agreed) (box_and_options(question)) }
                @if price > 0 { p.small { "A report costs at most " (price) " credits. What it does not use comes back." } }
            } @else {
                (ui::notice(ui::Tone::Neutral, html! { "This key cannot start runs. To get a report, sign in with one that has the scope " code { "run" } "." }))
            }
        }
        @if may_run {
            section.stack {
                .row.spread { h2 { "Try a demo" } span.muted.small { "Built-in snapshots, which need no node" } }
                .grid.demos {
                    @for (name, shows, network, subject) in DEMOS {
                        form method="post" action="/" {
                            (agreed)
                            input type="hidden" name="network" value=(network);
                            button.card name="subject" value=(subject) { strong { (name) } " " span.muted.small { (shows) } }
                        }
                    }
                }
            }
        }
        @if let Some(recent) = recent {
            section.card { .row.spread { h2 { "Recent runs" } a.small href="/runs" { "All runs" } } (recent) }
        } @else if caller.is_guest() {
            p.muted.small { "You are a guest: keep a report's link to find it again, or " a href="/sign-in" { "sign in" } " to have your runs listed." }
        }
    };
    Ok(Page::new(Section::Home, "Home", body))
}

fn box_and_options(question: &Question) -> Markup {
    let networks = Catalogue::built_in().networks();
    let sender =
        html! { input name="sender" value=(ui::plain(&question.sender)) placeholder="0x…" spellcheck="false"; };
    html! {
        .ask {
            textarea name="subject" rows="1" required spellcheck="false" autocapitalize="off"
                aria-label="Address, link or transaction" placeholder="Address, link or transaction" {
                (question.subject.lines().map(|line| ui::plain(line.replace('\t', " "))).collect::<Vec<_>>().join("\n"))
            }
            select name="network" aria-label="Network" {
                option value="" { "Find the network" }
                @for (kind, label) in NETWORK_GROUPS {
                    optgroup label=(label) {
                        @for network in networks.iter().filter(|network| network.kind == kind) {
                            option value=(network.id) selected[network.id == question.network] { (ui::network_name(&network.title)) }
                        }
                    }
                }
            }
            button.primary { "Get a report" }
        }
        details open[question.prove || !question.sender.is_empty()] {
            summary { "Options" }
            .card.stack {
                (ui::field("Sender", "For an unsigned transaction that names none.", sender))
                label.check {
                    input type="checkbox" name="prove" value="true" checked[question.prove];
                    "Check accounts and storage against Merkle proofs (EVM only; slower)"
                }
            }
        }
    }
}
