//! Where notices go. A destination gets nothing but a code until that code comes back here.

use axum::{
    extract::State,
    response::{IntoResponse, Redirect, Response},
};
use inquest_service::{
    Caller, Challenged, Destination, DestinationKind, DestinationStatus, ErrorCode, NewDestination, Paging,
    ServiceError,
};
use maud::{Markup, html};

use crate::{
    console::{
        Form, Page, Section, Shown, Visitor,
        fields::{Fields, unknown_act},
        ui::{self, Tone, text},
    },
    routes::Shared,
};

const PATH: &str = "/watches/destinations";

pub(super) async fn list(State(service): State<Shared>, visitor: Visitor) -> Shown {
    page(&service, &visitor, html! {}).await
}

pub(super) async fn act(
    State(service): State<Shared>,
    visitor: Visitor,
    Form(fields): Form<Fields>,
) -> Shown<Response> {
    Ok(match perform(&service, &visitor.caller, &fields).await {
        Ok(None) => Redirect::to(PATH).into_response(),
        Ok(Some(challenged)) => page(&service, &visitor, sent(&challenged)).await?.into_response(),
        Err(error) => page(&service, &visitor, ui::error(&error)).await?.refused(&error).into_response(),
    })
}

async fn perform(service: &Shared, caller: &Caller, fields: &Fields) -> Result<Option<Challenged>, ServiceError> {
    let id = fields.get("destination");
    match fields.get("act") {
        "add" => service
            .add_destination(caller, NewDestination { address: fields.get("address").into(), kind: None })
            .await
            .map(Some),
        "challenge" => service.challenge_destination(caller, id).await.map(Some),
        "verify" => match service.verify_destination(caller, id, fields.get("code")).await {
            Err(error) if error.code == ErrorCode::InvalidInput => Err(error.with_hint("check it, or send a new code")),
            verified => verified.map(|_| None),
        },
        "remove" => service.remove_destination(caller, id).await.map(|()| None),
        _ => Err(unknown_act()),
    }
}

fn sent(Challenged { destination, secret, error }: &Challenged) -> Markup {
    html! {
        @if let Some(error) = error {
            (ui::notice(Tone::Warn, html! {
                strong { "The code may not have arrived. " } (ui::sentence(error)) ". Mend that, and send a new code."
            }))
        } @else {
            (ui::notice(Tone::Good, html! {
                "A code was sent to " (text(&destination.label)) ". Enter it below within a day."
            }))
        }
        @if let Some(secret) = secret {
            (ui::notice(Tone::Info, html! {
                strong { "Keep this signing secret. It is not shown again." }
                p { (ui::code(secret)) " " (ui::copy(secret)) }
            }))
        }
    }
}

async fn page(service: &Shared, visitor: &Visitor, news: Markup) -> Shown {
    let destinations = service.destinations(&visitor.caller, &Paging::default()).await?.items;
    let body = html! {
        (super::head(PATH))
        (news)
        @if destinations.is_empty() {
            (ui::empty("No destinations yet", html! { "Add one below, and your watches can tell you of changes." }))
        } @else {
            section.card {
                h2 { "Your destinations" } ul.entries {
                    @for destination in &destinations { li { (entry(visitor, destination)) } }
                }
            }
        }
        form.card method="post" action=(PATH) {
            (visitor.csrf())
            h2 { "Add a destination" }
            p.muted {
                "An e-mail address, a Slack or Discord webhook, or an https:// URL of your own. It is sent a code, "
                "to show that it is yours."
            }
            .inline-form {
                (ui::field("Address", "", html! {
                    input name="address" required autocomplete="off" spellcheck="false";
                }))
                button name="act" value="add" { "Add and send a code" }
            }
        }
    };
    Ok(Page::new(Section::Watches, "Destinations", body).with_style("agents.css"))
}

fn entry(visitor: &Visitor, destination: &Destination) -> Markup {
    let kind = match destination.kind {
        DestinationKind::Webhook => "Webhook",
        DestinationKind::Slack => "Slack",
        DestinationKind::Discord => "Discord",
        DestinationKind::Email => "E-mail",
    };
    let which = html! { (visitor.csrf()) input type="hidden" name="destination" value=(destination.id); };
    html! {
        form.row.spread method="post" action=(PATH) {
            (which)
            .row {
                strong { (text(&destination.label)) } (status(destination.status))
                span.muted.small { (kind) ", added " (ui::time(destination.created_at)) }
            }
            button.small.danger name="act" value="remove" aria-label={ "Remove " (ui::plain(&destination.label)) }
            { "Remove" }
        }
        @if destination.status != DestinationStatus::Verified {
            form.inline-form.form-page method="post" action=(PATH) {
                (which)
                (ui::field("The code that it was sent", "", html! {
                    input.mono name="code" required autocomplete="one-time-code";
                }))
                button.primary name="act" value="verify" { "Verify" }
                button name="act" value="challenge" formnovalidate { "Send a new code" }
            }
        }
    }
}

pub(super) fn status(status: DestinationStatus) -> Markup {
    match status {
        DestinationStatus::Unverified => ui::badge(Tone::Warn, "Not verified"),
        DestinationStatus::Verified => ui::badge(Tone::Good, "Verified"),
        DestinationStatus::Disabled => ui::badge(Tone::Bad, "Disabled"),
    }
}
