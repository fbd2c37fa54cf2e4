//! Shows what a transaction does, and whether that is what the user intends.

use std::path::Path;

use inquest_engine::Report;
use inquest_policies::{Address, Subject};
use inquest_store::LOCAL_ACCOUNT;
use inquest_transaction::{MAX_TEXT_BYTES, Pasted, Submission, SubmissionError};
use inquest_web::SafeLink;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

use crate::{
    Agent, Caller, Expectation, Service, ServiceError, Stage, Verdict, Whereabouts,
    files::{decode_text, read_start, unreadable},
    names::Resolved,
    run::RunContext,
};

const INPUT: &str = "transaction";

/// What the user asks of an inspection.
#[derive(Clone)]
pub struct InspectionRequest {
    /// Text in any form, or a request's JSON. It may hold signatures.
    pub transaction: Value,
    /// The sender, for a transaction that names none.
    pub from: Option<String>,
    /// The effects that are intended.
    pub expectation: Option<Expectation>,
}

/// An inspection. Its JSON is the report's, with `expectation` added.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Inspected {
    /// What the transaction does.
    #[serde(flatten)]
    pub report: Report,
    /// Whether that was intended. It follows from the report, and is not stored.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expectation: Option<Verdict>,
}

/// What a logged inspection is held to.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct IntendedEffects {
    /// Statements as for `inspect --expect`.
    #[schema(example = json!(["sender loses at most 1.5 ETH"]))]
    pub expect: Vec<String>,
    /// Who `sender` is, for a transaction with several signers.
    pub from: Option<String>,
}

impl InspectionRequest {
    /// The agent that inspects.
    pub const AGENT: &str = "inquest/transaction";

    /// That agent's inputs, without signatures. A link to Safe's service is left for the run to follow.
    pub fn inputs(&self) -> Result<Map<String, Value>, ServiceError> {
        let mut given = Map::from_iter([(INPUT.to_owned(), self.transaction.clone())]);
        if self.transaction.as_str().is_none_or(|text| matches!(SafeLink::find(text), Ok(None))) {
            prepare(&mut given, self.from.as_deref().map(sender).transpose()?)?;
        }
        Ok(given)
    }
}

impl Service {
    /// Holds a logged inspection to the effects that were intended.
    pub async fn judge_inspection(
        &self,
        caller: &Caller,
        run: &str,
        intended: &IntendedEffects,
    ) -> Result<Inspected, ServiceError> {
        let (run, report) = self.stored_run(caller, run).await?;
        if report.agent.name != InspectionRequest::AGENT {
            let message = format!("only a run of {} can be held to an expectation", InspectionRequest::AGENT);
            return Err(ServiceError::invalid(message));
        }
        let sender =
            prepare(&mut run.record.inputs.into_iter().collect(), intended.from.as_deref().map(sender).transpose()?)?;
        let expectation = Some(Expectation::parse(&intended.expect)?.judge(&report, sender)?);
        Ok(Inspected { report, expectation })
    }

    /// Runs `inquest/transaction`.
    pub async fn inspect(
        &self,
        request: InspectionRequest,
        whereabouts: &Whereabouts,
        progress: &(dyn Fn(Stage) + Sync),
    ) -> Result<Inspected, ServiceError> {
        let from = request.from.as_deref().map(sender).transpose()?;
        let (agent, given) =
            (Agent::built_in(InspectionRequest::AGENT)?, Map::from_iter([(INPUT.to_owned(), request.transaction)]));
        self.require_no_plan_at_terminal(&agent, &given, whereabouts).await?;
        let context = RunContext::new(LOCAL_ACCOUNT, progress);
        let Resolved { mut given, whereabouts, names } =
            self.resolve_links(context, &agent.declaration, &given, whereabouts).await?;
        let sender = prepare(&mut given, from)?;
        let report = self.run_resolved(context, &agent.declaration, Resolved { given, whereabouts, names }).await?;
        let expectation = request.expectation.map(|expected| expected.judge(&report, sender)).transpose()?;
        Ok(Inspected { report, expectation })
    }
}

/// Gives the transaction its sender and drops its signatures. Returns who `sender` is in an expectation.
fn prepare(given: &mut Map<String, Value>, from: Option<Address>) -> Result<Option<Address>, ServiceError> {
    let Pasted { submission, network } = Pasted::read_from(given.get(INPUT).unwrap_or(&Value::Null), from)?;
    if matches!(submission, Submission::Evm(_) | Submission::EvmBatch(_)) && submission.sender().is_none() {
        return Err(ServiceError::invalid("the transaction is unsigned, and has no `from`")
            .with_hint("name its sender with --from ADDRESS, since what it does depends on who sends it"));
    }
    // An explorer's link goes on as it came, so that it still names its network.
    if network.is_none() {
        given.insert(INPUT.to_owned(), submission.to_value());
    }
    Ok(from.or(submission.sender()))
}

/// The text of a transaction that is given on a command line: as a file's name, as `-` for standard input, or as itself.
pub fn read_transaction(argument: &str) -> Result<String, ServiceError> {
    let path = Path::new(argument);
    let is_plain = !argument.contains(['{', '[', ':', '\n']) && !argument.starts_with("0x");
    let has_extension = path.extension().is_some_and(|ending| (2..=6).contains(&ending.len()));
    // Base64 may hold a slash but never a dot, and an error must not repeat a signed transaction.
    let reads_as_a_file = is_plain && has_extension && argument.len() < 256 && !argument.contains("...");
    if !(argument == "-" || path.exists() || reads_as_a_file) {
        return Ok(argument.to_owned());
    }
    // UTF-16 takes two bytes for each character. Stopping there refuses an endless stream as quickly as a large file.
    let limit = 2 * MAX_TEXT_BYTES + 2;
    match read_start(path, limit as u64 + 1)? {
        (name, bytes) if bytes.len() > limit => Err(unreadable(name, "it is too large: the limit is 2 MiB")),
        (name, bytes) => decode_text(&bytes, name),
    }
}

fn sender(text: &str) -> Result<Address, ServiceError> {
    let subject = text.parse::<Subject>();
    Ok(subject.map_err(|error| ServiceError::invalid(format!("--from: {error}")).with_hint(error.hint()))?.address)
}

impl From<SubmissionError> for ServiceError {
    fn from(error: SubmissionError) -> Self {
        Self::invalid(error.message).with_hint(error.hint)
    }
}
