//! The door: a run is checked, stripped of signatures and stored before it is acknowledged.

use std::{sync::Arc, time::Duration};

use inquest_declaration::Declaration;
use inquest_engine::{Inputs, Terms};
use inquest_evidence::{Digest, RunId};
use inquest_policies::Network;
use inquest_store::{Idempotency, Job};
use jiff::Timestamp;
use serde_json::{Map, Value, json};

use super::NewRun;
use crate::{Caller, ErrorCode, Payment, Scope, Service, ServiceError, Whereabouts, names::stand_ins, scheduler::Task};

const MAX_KEY_BYTES: usize = 255;

/// A run's inputs as they may be stored.
pub(crate) struct Checked {
    /// Normalised and without signatures. Names and links stay as they were given.
    pub(crate) inputs: Map<String, Value>,
    /// `None` if it has to be searched for.
    pub(crate) network: Option<&'static Network>,
}

impl Service {
    /// Accepts a run, and gives its id once it is durable. Under a key, the same request gives the same run again.
    pub async fn submit_run(
        self: &Arc<Self>,
        caller: &Caller,
        request: NewRun,
        idempotency_key: Option<&str>,
    ) -> Result<RunId, ServiceError> {
        self.submit_step(caller, request, idempotency_key, None).await
    }

    /// The same for a step of an approved plan, which fails rather than run again after a crash.
    pub(crate) async fn submit_step(
        self: &Arc<Self>,
        caller: &Caller,
        request: NewRun,
        idempotency_key: Option<&str>,
        step: Option<String>,
    ) -> Result<RunId, ServiceError> {
        caller.require_or_guest(Scope::Run)?;
        let idempotency = idempotency_key.map(|key| idempotency(caller, key, &request)).transpose()?;
        if let Some(run) = self.earlier_run(caller, idempotency.as_ref()).await? {
            return Ok(run);
        }
        match self.admit(caller, request, idempotency.clone(), step.is_some()).await {
            // Its twin may just have taken the key, the quote or the credits.
            Err(error) => self.earlier_run(caller, idempotency.as_ref()).await?.ok_or(error),
            admitted => admitted,
        }
    }

    async fn admit(
        self: &Arc<Self>,
        caller: &Caller,
        request: NewRun,
        idempotency: Option<Idempotency>,
        is_step: bool,
    ) -> Result<RunId, ServiceError> {
        // First, so that a flood is refused cheaply.
        self.wait_for_room(caller.account()).await?;
        let agent = self.runnable(caller, &request.agent).await?;
        if !is_step {
            self.require_no_plan(caller.account(), &agent, &request).await?;
        }
        let Checked { inputs, network } = self.check_at_door(&agent.declaration, &request)?;
        let longest = self.scheduler.settings.deadline.0;
        let time = match request.deadline_seconds {
            Some(0) => return Err(ServiceError::invalid("deadline_seconds must be at least 1")),
            seconds => seconds.map_or(longest, |seconds| longest.min(Duration::from_secs(seconds.into()))),
        };
        let terms = request.terms();
        let payment = Payment { quote: request.quote, max_credits: request.max_credits, consent: request.consent };
        let reservation = self.accept(caller, &agent, request.network.as_deref(), &request.inputs, &payment).await?;

        let (run, submitted_at) = (RunId::now(), Timestamp::now());
        let (account, network) = (caller.account().to_owned(), network.map(|network| network.id.clone()));
        let job = Job { run, account, agent: agent.summary().id, network, reservation, submitted_at };
        let task = Task { inputs, terms, deadline: submitted_at.checked_add(time).unwrap_or(Timestamp::MAX), is_step };
        self.schedule(job, task, agent, idempotency).await?;
        Ok(run)
    }

    /// Refuses what the run would refuse, as far as that can be told without asking any host.
    pub(crate) fn check_at_door(&self, declaration: &Declaration, request: &NewRun) -> Result<Checked, ServiceError> {
        let (stand_ins, mut given) = (stand_ins(declaration, &request.inputs)?, request.inputs.clone());
        given.extend(stand_ins.clone());
        let bound = Inputs::bind(declaration, &given)?;
        let whereabouts = request.whereabouts();
        let network = self.foresee_network(declaration, &bound, &whereabouts)?;
        let mut inputs = bound.values().clone();
        inputs.extend(request.inputs.clone().into_iter().filter(|(name, _)| stand_ins.contains_key(name)));
        Ok(Checked { inputs, network })
    }

    async fn earlier_run(&self, caller: &Caller, given: Option<&Idempotency>) -> Result<Option<RunId>, ServiceError> {
        let Some(Idempotency { key, fingerprint }) = given else { return Ok(None) };
        match self.store().await?.job_under_key(caller.account(), key).await? {
            Some((run, earlier)) if earlier != *fingerprint => {
                let message = format!("this idempotency key was used for another request, which became run {run}");
                Err(ServiceError::new(ErrorCode::Conflict, message).with_hint("give each new run a new key"))
            }
            earlier => Ok(earlier.map(|(run, _)| run)),
        }
    }
}

impl NewRun {
    fn terms(&self) -> Terms {
        Terms { block: self.block, prove: self.prove, cross_check: self.cross_check }
    }

    pub(crate) fn whereabouts(&self) -> Whereabouts {
        Whereabouts { network: self.network.clone(), terms: self.terms(), ..Whereabouts::default() }
    }
}

/// The fingerprint leaves out the payment and the deadline, which a retry may work out anew.
fn idempotency(caller: &Caller, key: &str, request: &NewRun) -> Result<Idempotency, ServiceError> {
    // Guests share an account, so one's key could fetch another's run.
    caller.require_account()?;
    if key.is_empty() || key.len() > MAX_KEY_BYTES || key.contains(char::is_control) {
        return Err(ServiceError::invalid(format!(
            "an idempotency key is 1 to {MAX_KEY_BYTES} bytes of printable text"
        )));
    }
    let mut asked = json!([request.agent, request.network, request.inputs, request.terms()]);
    asked.sort_all_objects();
    Ok(Idempotency { key: key.to_owned(), fingerprint: Digest::of(asked.to_string()) })
}
