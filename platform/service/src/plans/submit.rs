//! Turns a list of intents into a plan that a person can judge.

use std::sync::Arc;

use futures::future::join_all;
use inquest_evidence::RunId;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Entry, Intent, Plan, Preview, Proposal, Write, rehearse::Runner};
use crate::{Agent, Caller, ErrorCode, Scope, Service, ServiceError};

/// More than a person reads with care.
const MAX_STEPS: usize = 16;
const MAX_TITLE_CHARS: usize = 200;
const DEFAULT_SECONDS: u32 = 3600;
/// The owners of a Safe can take days to sign.
const MAX_SECONDS: u32 = 7 * 24 * 3600;

/// A plan to be approved.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PlanRequest {
    /// From 1 to 16 intents, in the order in which they are to run, each as its agent gave it.
    pub intents: Vec<Intent>,
    /// What it is for, in at most 200 characters.
    pub title: Option<String>,
    /// The seconds until it expires: an hour if left out, and at most a week.
    pub expires_in: Option<u32>,
    /// The most that each run made for the approver may cost, where runs have a price.
    pub max_credits: Option<u64>,
    /// Whether the inputs may go to the agents' own hosts.
    #[serde(default)]
    pub consent: bool,
}

impl Service {
    /// Stores a plan, with what each intent would do. Nothing is handed over or sent.
    pub async fn submit_plan(self: &Arc<Self>, caller: &Caller, request: PlanRequest) -> Result<Plan, ServiceError> {
        caller.require(Scope::Run)?;
        let PlanRequest { intents, title, expires_in, max_credits, consent } = request;
        let seconds = expires_in.unwrap_or(DEFAULT_SECONDS);
        if !(1..=MAX_STEPS).contains(&intents.len()) {
            return Err(ServiceError::invalid(format!(
                "a plan has from 1 to {MAX_STEPS} intents, not {}",
                intents.len()
            )));
        }
        if !(1..=MAX_SECONDS).contains(&seconds) {
            return Err(ServiceError::invalid(format!("a plan expires in 1 to {MAX_SECONDS} seconds, not {seconds}")));
        }
        if title.as_ref().is_some_and(|title| title.chars().count() > MAX_TITLE_CHARS) {
            return Err(ServiceError::invalid(format!("the title is longer than {MAX_TITLE_CHARS} characters")));
        }
        let mut checked = Vec::new();
        for (position, intent) in intents.iter().enumerate() {
            checked.push(self.check_intent(caller, intent, consent).await.map_err(at(position))?);
        }

        let id = RunId::now().to_string();
        let runner = Runner { service: self, caller, plan: &id, max_credits };
        runner.require_price(checked.iter().map(|(_, agent)| &**agent))?;
        let proposals = checked.into_iter().map(|(intent, agent)| propose(&runner, intent, agent));
        let mut steps = in_order(join_all(proposals).await)?;
        let simulations = (0..steps.len()).map(|position| simulate(&runner, &steps, position));
        let simulations = in_order(join_all(simulations).await)?;
        for (step, simulated) in steps.iter_mut().zip(simulations) {
            (step.effects, step.simulated_after) = simulated;
        }
        let expires_at = Timestamp::now() + SignedDuration::from_secs(seconds.into());
        self.open_journal(caller, &id, &Entry::Submitted { title, expires_at, steps }).await
    }

    async fn check_intent(
        &self,
        caller: &Caller,
        given: &Intent,
        consent: bool,
    ) -> Result<(Intent, Arc<Agent>), ServiceError> {
        let run = given.to_run();
        let agent = self.runnable(caller, &run.agent).await?;
        let own = self.intent(caller.account(), &agent, &run).await?;
        let differences = own.differences(&Intent { arguments: own.arguments.clone(), ..given.clone() });
        if !differences.is_empty() {
            let message = format!("its {} is not what this agent gives here", differences.join(" and "));
            return Err(ServiceError::new(ErrorCode::PlanMismatch, message)
                .with_hint("call the agent, and pass on its intent as it is"));
        }
        self.require_consent(caller, &agent, consent).await?;
        Ok((own, agent))
    }
}

/// An agent that only reads has nothing to show, and must not run before it is approved.
async fn propose(runner: &Runner<'_>, intent: Intent, agent: Arc<Agent>) -> Result<Proposal, ServiceError> {
    let rehearsed = if agent.declaration.writes { Some(runner.rehearse(&intent).await?) } else { None };
    let (write, rehearsal) = rehearsed.unzip();
    let write = match write {
        Some(Write::Transaction(call)) => Some(Write::Transaction(call.timeless().into())),
        Some(Write::Request(change)) => {
            runner.service.allow_change(runner.caller, &agent, &change).await?;
            Some(Write::Request(change))
        }
        None => None,
    };
    Ok(Proposal { intent, write, rehearsal, effects: None, simulated_after: Vec::new() })
}

/// A step's effects, and the numbers of the steps before it that have its network and sender.
async fn simulate(
    runner: &Runner<'_>,
    steps: &[Proposal],
    position: usize,
) -> Result<(Option<Preview>, Vec<usize>), ServiceError> {
    let Some((network, call)) = steps.get(position).and_then(|step| Some((&step.intent.network, step.call()?))) else {
        return Ok((None, Vec::new()));
    };
    let (mut earlier, mut numbers) = (Vec::new(), Vec::new());
    for (step, number) in steps.iter().zip(1..=position).filter(|(step, _)| step.intent.network == *network) {
        if let Some(other) = step.call().filter(|other| other.transaction.from == call.transaction.from) {
            earlier.push(other);
            numbers.push(number);
        }
    }
    let report = runner.simulate(network, &earlier, call).await?;
    Ok((Some(Preview::of(&report)), numbers))
}

fn in_order<T>(results: Vec<Result<T, ServiceError>>) -> Result<Vec<T>, ServiceError> {
    results.into_iter().enumerate().map(|(position, result)| result.map_err(at(position))).collect()
}

fn at(position: usize) -> impl Fn(ServiceError) -> ServiceError {
    move |error| ServiceError { message: format!("intent {}: {}", position + 1, error.message), ..error }
}
