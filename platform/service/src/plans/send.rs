//! Sends an approved web request, once.

use std::time::Duration;

use inquest_engine::text;
use inquest_gateway::Key;
use inquest_outbound::{Guard, GuardError, GuardedRequest, SendError};
use inquest_policies::{Method, Target};
use inquest_web::WebChange;

use super::StepOutcome;
use crate::{Agent, Caller, ErrorCode, Service, ServiceError};

pub(super) const SEND_SECONDS: u32 = 30;
const MAX_REPLY_BYTES: usize = 4 << 20;
const KEPT_REPLY_CHARS: usize = 2000;

/// A request for which all is ready. Sending uses it up.
pub(super) struct Parcel {
    /// Its own, since a client repeats a request that it finds queued on a dead connection of its pool.
    guard: Guard,
    request: GuardedRequest,
    key: Option<Key>,
    accept: Vec<u16>,
}

impl Agent {
    /// Fails if it could change something with a secret that is not the account's, since its owner approves nothing.
    pub(super) fn require_own_secrets(&self, account: &str) -> Result<(), ServiceError> {
        let is_foreign = self.release.as_ref().is_some_and(|release| release.publication.account != account);
        let mut hosts = self.declaration.permissions.web.iter();
        match hosts.find(|(_, web)| web.secret.is_some() && web.methods.iter().any(|method| *method != Method::Get)) {
            Some((host, _)) if is_foreign && self.declaration.writes => {
                let name = &self.declaration.name;
                let message = format!("{name} could change something at {host} with another account's secret");
                Err(ServiceError::new(ErrorCode::NotAllowed, message).with_hint(format!(
                    "copy it with `inquest agent new YOU/NAME --from {name}`, and set a secret of your own"
                )))
            }
            _ => Ok(()),
        }
    }
}

impl Service {
    /// Fails unless the agent declares the request, the policy allows it, and the account has verified its destination.
    pub(super) async fn allow_change(
        &self,
        caller: &Caller,
        agent: &Agent,
        change: &WebChange,
    ) -> Result<Target, ServiceError> {
        agent.require_own_secrets(caller.account())?;
        let refused = |refusal| ServiceError::new(ErrorCode::NotAllowed, refusal);
        let target = Target::parse(change.method, &change.url).map_err(refused)?;
        let permissions = &agent.declaration.permissions;
        self.policy.check_change(permissions, &WebChange::tool(), &target, &change.body).map_err(refused)?;
        if !self.is_verified_destination(caller.account(), target.url()).await? {
            let place = format!("https://{}{}", target.host(), target.url().path());
            return Err(ServiceError::new(ErrorCode::NotAllowed, format!("{place} is not a verified destination"))
                .with_hint("add it, or a path above it with the same query, with `inquest watch destination add URL`, and verify it"));
        }
        Ok(target)
    }

    /// Does all that can fail without sending, so that such a fault does not cost the plan.
    pub(super) async fn pack(
        &self,
        caller: &Caller,
        agent: &Agent,
        change: &WebChange,
    ) -> Result<Parcel, ServiceError> {
        let target = self.allow_change(caller, agent, change).await?;
        let mut request = GuardedRequest {
            method: change.method.to_string().parse().map_err(ServiceError::invalid)?,
            url: target.url().clone(),
            headers: change.headers.clone().into_iter().collect(),
            body: change.body.clone().into(),
            time_limit: Duration::from_secs(SEND_SECONDS.into()),
            max_reply_bytes: MAX_REPLY_BYTES,
        };
        let (declaration, host, mut key) = (&agent.declaration, target.host(), None);
        if let Some(secret) = declaration.permissions.web.get(host).and_then(|web| web.secret.as_ref()) {
            let found = self.publishers_key(caller.account(), declaration, host, secret).await?;
            key.insert(found.map_err(|cause| ServiceError::new(ErrorCode::NotAllowed, cause))?).add_to(&mut request);
        }
        Ok(Parcel { guard: self.open_guard()?, request, key, accept: change.accept.clone() })
    }
}

impl Parcel {
    /// No redirect is followed, and no fault is tried again.
    pub(super) async fn send(self) -> StepOutcome {
        let Self { guard, request, key, accept } = self;
        let shown = |text: String| text::cut(&key.iter().fold(text, |text, key| key.redact(text)), KEPT_REPLY_CHARS);
        match guard.send(request).await {
            Ok(reply) => StepOutcome {
                success: reply.status / 100 == 2 || accept.contains(&reply.status),
                message: format!("The host answered HTTP {}", reply.status),
                status: Some(reply.status),
                reply: Some(shown(String::from_utf8_lossy(&reply.body).into_owned())),
                ..StepOutcome::default()
            },
            Err(error) => {
                let message = match error {
                    GuardError::Url | GuardError::NotPublic(_) | GuardError::Send(SendError::Connect(_)) => {
                        format!("The request was not sent: {error}")
                    }
                    _ => format!("The request may have taken effect, and is not tried again: {error}"),
                };
                StepOutcome { message: shown(message), ..StepOutcome::default() }
            }
        }
    }
}
