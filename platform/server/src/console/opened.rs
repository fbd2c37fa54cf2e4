//! The logged run that an address names: `/runs/{run}` for those who may read it, `/shared/{token}` for anyone.

use axum::{extract::FromRequestParts, http::request::Parts};
use inquest_engine::Report;
use inquest_evidence::SealedRun;
use serde::Deserialize;

use super::{Failure, Path, Visitor};
use crate::routes::Shared;

/// The two ways to a run. Its evidence and its bundle lie below either.
pub(super) const BASES: [&str; 2] = ["/runs/{run}", "/shared/{token}"];

/// What lets a request at a run.
pub(super) enum Access {
    Account(Visitor, String),
    Link(String),
}

pub(super) struct Opened {
    pub(super) run: SealedRun,
    pub(super) report: Report,
    /// The path of the report's page.
    pub(super) base: String,
}

#[derive(Deserialize)]
struct Names {
    run: Option<String>,
    token: Option<String>,
}

impl FromRequestParts<Shared> for Access {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, service: &Shared) -> Result<Self, Failure> {
        let Path(Names { run, token }) = Path::from_request_parts(parts, service).await?;
        Ok(match token {
            Some(token) => Self::Link(token),
            None => Self::Account(Visitor::from_request_parts(parts, service).await?, run.unwrap_or_default()),
        })
    }
}

impl FromRequestParts<Shared> for Opened {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, service: &Shared) -> Result<Self, Failure> {
        match Access::from_request_parts(parts, service).await? {
            Access::Account(visitor, name) => Self::by(&visitor, &name, service).await,
            Access::Link(token) => {
                let (run, report) = service.shared_run(&token).await?;
                Ok(Self { run, report, base: format!("/shared/{token}") })
            }
        }
    }
}

impl Opened {
    pub(super) async fn by(visitor: &Visitor, name: &str, service: &Shared) -> Result<Self, Failure> {
        let (run, report) = service.stored_run(&visitor.caller, name).await?;
        Ok(Self { base: format!("/runs/{}", report.run), run, report })
    }
}
