//! Links by which anyone can read one run, until its owner revokes them.

use inquest_engine::Report;
use inquest_evidence::{Bundle, Digest, RunId, SealedRun};
use inquest_store::Share;
use serde_json::json;

use crate::{Caller, ErrorCode, Scope, Service, ServiceError, accounts::random_hex, evidence::no_such_run};

const ID_DIGITS: usize = 12;
const SECRET_DIGITS: usize = 40;

impl Service {
    /// Makes a link to one of the caller's own runs, and gives its secret, which is never shown again.
    pub async fn share(&self, caller: &Caller, run: &str) -> Result<(RunId, String), ServiceError> {
        let (run, id, secret) = (self.own_run(caller, run).await?, random_hex(ID_DIGITS)?, random_hex(SECRET_DIGITS)?);
        self.store().await?.require_unexpired(caller.account(), run).await?;
        let event = caller.event("share.created", caller.account(), &run.to_string(), json!({ "link": id }));
        if !self.store().await?.add_share(event, &id, Digest::of(&secret)).await? {
            let message = format!("this run has {} links already", Share::MAX_PER_RUN);
            return Err(ServiceError::new(ErrorCode::Conflict, message).with_hint("revoke one first"));
        }
        Ok((run, secret))
    }

    /// The links to one of the caller's own runs.
    pub async fn shares(&self, caller: &Caller, run: &str) -> Result<Vec<Share>, ServiceError> {
        let run = self.own_run(caller, run).await?;
        Ok(self.store().await?.shares(caller.account(), run).await?)
    }

    /// Stops a link from working, at once and for good.
    pub async fn revoke_share(&self, caller: &Caller, run: &str, id: &str) -> Result<RunId, ServiceError> {
        let run = self.own_run(caller, run).await?;
        let event = caller.event("share.revoked", caller.account(), &run.to_string(), json!({ "link": id }));
        if self.store().await?.remove_share(event, id).await? { Ok(run) } else { Err(no_such_link()) }
    }

    /// The run behind a link's secret, and its report.
    pub async fn shared_run(&self, secret: &str) -> Result<(SealedRun, Report), ServiceError> {
        let (account, run) = self.behind(secret).await?;
        self.load_run(&account, run).await
    }

    /// The same as a bundle.
    pub async fn shared_bundle(&self, secret: &str) -> Result<(RunId, Bundle), ServiceError> {
        let (account, run) = self.behind(secret).await?;
        Ok((run, self.store().await?.bundle(&account, run).await?.ok_or_else(no_such_link)?))
    }

    async fn behind(&self, secret: &str) -> Result<(String, RunId), ServiceError> {
        self.store().await?.shared(Digest::of(secret)).await?.ok_or_else(no_such_link)
    }

    /// An auditor may read another account's run, but not pass it on.
    async fn own_run(&self, caller: &Caller, name: &str) -> Result<RunId, ServiceError> {
        caller.require(Scope::Run)?;
        let (account, run) = self.readable_run(caller, name).await?;
        if account == caller.account() { Ok(run) } else { Err(no_such_run()) }
    }
}

fn no_such_link() -> ServiceError {
    ServiceError::new(ErrorCode::NotFound, "this link does not exist, or was revoked")
        .with_hint("whoever shared the report can make a new one")
}
