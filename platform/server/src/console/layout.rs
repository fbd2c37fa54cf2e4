//! The document around a page's own content.

use axum::{
    Extension,
    http::{HeaderValue, StatusCode, header},
    response::{AppendHeaders, Html, IntoResponse, Response},
};
use inquest_service::ServiceError;
use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::{assets, session::Visit, ui};
use crate::problem::status;

/// The style sheets of every page.
pub(super) const STYLES: [&str; 2] = ["console.css", "report.css"];

/// The part of the console that a page belongs to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Section {
    Home,
    Agents,
    Builder,
    Watches,
    Plans,
    Audit,
    Account,
    Elsewhere,
}

impl Section {
    const NAVIGATION: &[(Self, &str, &str)] = &[
        (Self::Home, "/", "Home"),
        (Self::Agents, "/agents", "Agents"),
        (Self::Builder, "/builder", "Builder"),
        (Self::Watches, "/watches", "Watches"),
        (Self::Plans, "/plans", "Plans"),
        (Self::Audit, "/audit", "Audit"),
    ];
}

/// A page's own content. The frame, which knows who is signed in, makes the document of it.
#[derive(Clone)]
pub(super) struct Page {
    section: Section,
    title: String,
    body: Markup,
    status: StatusCode,
    retry_after: Option<HeaderValue>,
    scripts: Vec<&'static str>,
    styles: Vec<&'static str>,
    is_wide: bool,
}

impl Page {
    pub(super) fn new(section: Section, title: &str, body: Markup) -> Self {
        let (scripts, styles) = (vec!["console.js"], STYLES.to_vec());
        Self {
            section,
            title: title.to_owned(),
            body,
            status: StatusCode::OK,
            retry_after: None,
            scripts,
            styles,
            is_wide: false,
        }
    }

    pub(super) fn with_script(mut self, name: &'static str) -> Self {
        self.scripts.push(name);
        self
    }

    pub(super) fn with_style(mut self, name: &'static str) -> Self {
        self.styles.push(name);
        self
    }

    /// Takes the status of the error that the page shows.
    pub(super) fn refused(self, error: &ServiceError) -> Self {
        Self { retry_after: error.retry_after_seconds().map(Into::into), status: status(error.code), ..self }
    }

    pub(super) fn wide(self) -> Self {
        Self { is_wide: true, ..self }
    }

    pub(super) fn framed(self, visit: Option<&Visit>) -> Markup {
        let current = |section| (section == self.section).then_some("page");
        let head = html! {
            @if let Some(visit) = visit { meta name="csrf-token" content=(visit.browser.token()); }
            link rel="icon" href="/assets/icon.svg";
            @for name in &self.styles { link rel="stylesheet" href={ "/assets/" (name) }; }
            @for name in &self.scripts { script type="module" src={ "/assets/" (name) } {} }
        };
        let masthead = html! {
            a.brand href="/" { (brand()) }
            @if visit.is_some_and(|visit| visit.caller.is_some()) {
                nav.tabs aria-label="Sections" {
                    @for (section, path, name) in Section::NAVIGATION {
                        a href=(path) aria-current=[current(*section)] { (name) }
                    }
                }
            }
            @if let Some(visit) = visit {
                .identity {
                    @if let Some(caller) = visit.caller.as_ref().filter(|caller| !caller.is_guest()) {
                        a.button.small href="/account" aria-current=[current(Section::Account)] { (ui::text(caller.account())) }
                        form method="post" action="/sign-out" { (visit.browser.csrf()) button.quiet.small { "Sign out" } }
                    } @else {
                        a.button.small href="/sign-in" { "Sign in" }
                    }
                }
            }
        };
        document(
            &self.title,
            &head,
            &masthead,
            &html! { main #content.wide[self.is_wide] tabindex="-1" { (self.body) } },
        )
    }
}

impl IntoResponse for Page {
    fn into_response(self) -> Response {
        let headers = AppendHeaders(self.retry_after.clone().map(|wait| (header::RETRY_AFTER, wait)));
        (self.status, headers, Extension(self), Html("")).into_response()
    }
}

pub(super) fn brand() -> Markup {
    html! { (PreEscaped(assets::text("icon.svg"))) "Inquest" }
}

/// `main` has the id `content`.
pub(super) fn document(title: &str, head: &Markup, masthead: &Markup, main: &Markup) -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (ui::plain(title)) " · Inquest" }
                (head)
            }
            body {
                a.skip href="#content" { "Skip to the content" }
                header.masthead { div { (masthead) } }
                (main)
                footer.colophon { "Inquest " (env!("CARGO_PKG_VERSION")) ". It cannot sign or broadcast, and never calls anything safe." }
            }
        }
    }
}
