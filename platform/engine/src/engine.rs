mod replay;

use std::{collections::BTreeMap, sync::Arc, time::Instant};

use inquest_declaration::{Declaration, ToolDescription};
use inquest_evidence::{
    AgentId, Delivery, Digest, Item, ItemHeader, ItemId, RunId, RunRecord, SealedRun, Status, StepRefusal,
};
use inquest_gateway::{Connection, Gateway, GatewayError, ModelProfile, Terms, Transcript};
use inquest_policies::{Host, Network, OperatorPolicy, ToolId, Warden};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub use self::replay::{Replay, ReplayError};
use crate::{
    EvidenceEntry, Inputs, Inspection, Outcome, Report, ReportNetwork, ResolvedName, StepTrace, Tool, Usage,
    allowance::Allowance,
    analysis::Analyst,
    answer::Answer,
    aside,
    board::Board,
    compute::stopwatch::Stopwatch,
    conclude::Conclusion,
    flow::find_tool,
    guest::{Clock, GuestError, GuestHost, Guests},
    report::{json_of, raw_json_of},
    schedule::run_steps,
    size, trust,
};

/// Rises whenever the engine, the gateway or the policy can give another result from the same replies.
const REVISION: u32 = 2;
/// The name of the sandbox's revision, which only runs with scripts or modules hold.
const SANDBOX: &str = "sandbox";
/// A part that only runs whose transforms ran out of time hold, so that a release without it does not try to replay them.
const STOPWATCH: &str = "stopwatch";

/// Runs declarations with a fixed set of tools.
#[derive(Debug)]
pub struct Engine {
    tools: Vec<Tool>,
    descriptions: Vec<ToolDescription>,
    /// By each tool's id, as records spell it.
    tool_revisions: BTreeMap<String, u32>,
    host: GuestHost,
}

/// Everything that decides a run, other than what the nodes answer.
#[derive(Clone, Copy, Debug)]
pub struct RunRequest<'a> {
    /// Its id.
    pub run: RunId,
    /// Who runs it.
    pub account: &'a str,
    /// What runs.
    pub declaration: &'a Declaration,
    /// Its inputs.
    pub inputs: &'a Inputs,
    /// Its network.
    pub network: &'a Network,
    /// The operator's policy.
    pub policy: &'a OperatorPolicy,
    /// How it reads.
    pub options: &'a RunOptions,
}

/// How a run reads.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct RunOptions {
    /// Its block, and how its reads are checked.
    #[serde(flatten)]
    pub terms: Terms,
    /// The name of the state file that stands in for the network.
    pub snapshot: Option<String>,
    /// The networks that were searched to choose this one.
    pub searched: Vec<String>,
    /// The inputs that were given as names.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub names: Vec<ResolvedName>,
    /// The model that its AI steps ask.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<ModelProfile>,
    /// The agent's web hosts that are set up and allowed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sources: Vec<Host>,
}

/// Where a run stands as it starts to wait for a round.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Progress {
    /// The steps that are running.
    pub steps: Vec<String>,
    /// The reads made so far.
    pub calls: u32,
}

/// A run that has ended and is not yet stored.
#[derive(Clone, Debug)]
pub struct Finished {
    /// Its report.
    pub report: Report,
    /// Its bytes for the store.
    pub sealed: SealedRun,
}

/// Why a run has no report.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum RunError {
    /// The gateway could not go on.
    #[error(transparent)]
    Gateway(#[from] GatewayError),
    /// The declaration was checked against other tools.
    #[error("this release has no tool {0}")]
    UnknownTool(ToolId),
    /// Its scripts or modules cannot be made ready.
    #[error(transparent)]
    Guest(#[from] GuestError),
}

impl Engine {
    /// An engine with these tools, and this host for scripts and modules.
    pub fn new(tools: Vec<Tool>, host: GuestHost) -> Self {
        let descriptions: Vec<_> = tools.iter().map(|tool| tool.description.clone()).collect();
        let tool_revisions = descriptions.iter().map(|tool| (tool.id.to_string(), tool.revision)).collect();
        Self { tools, descriptions, tool_revisions, host }
    }

    /// What declarations are checked against.
    pub fn descriptions(&self) -> &[ToolDescription] {
        &self.descriptions
    }

    /// Compiles a declaration's modules and loads its scripts, if the policy lets them run, to find their faults early.
    pub async fn check_guests(&self, declaration: &Declaration, policy: &OperatorPolicy) -> Result<(), GuestError> {
        self.host.check(declaration, policy).await
    }

    /// Runs a declaration against live nodes or a snapshot.
    pub async fn run(
        &self,
        request: RunRequest<'_>,
        connection: Connection,
        progress: &(dyn Fn(Progress) + Sync),
    ) -> Result<Finished, RunError> {
        let programs = self.host.prepare(request.declaration, request.policy, None).await?;
        let time = request.policy.cap(request.declaration.permissions.limits).time;
        let guests = Guests::new(programs, Clock::Live(Instant::now().checked_add(time.0)), Stopwatch::live(time.0));
        let (run, started_at) = (request.run, Timestamp::now());
        let gateway = Gateway::live(
            request.warden(),
            Arc::new(request.network.clone()),
            connection,
            request.options.terms,
            request.policy.limits.requests,
        )
        .with_sources(&request.options.sources);
        let running = Box::pin(self.execute(request, gateway, &guests, (run, started_at), progress, None));
        let (report, report_json, transcript) = aside::if_it_computes(request.declaration, running).await?;

        let refusals = all_refusals(&report, &transcript);
        let (items, bodies) = transcript.items.into_iter().map(|item| (item.header, item.body)).unzip();
        let (guests, modules) = guests.seal(request.declaration);
        let tools = request.declaration.permissions.tools.keys().map(ToString::to_string);
        let tools = tools.chain(guests.transforms_stopped_at.map(|_| STOPWATCH.to_owned()));
        let record = RunRecord {
            run,
            account: request.account.to_owned(),
            release: env!("CARGO_PKG_VERSION").to_owned(),
            revisions: self.revisions(tools.chain((!guests.is_empty()).then(|| SANDBOX.to_owned()))),
            agent: report.agent.clone(),
            network: request.network.id.clone(),
            catalogue: raw_json_of(request.network),
            policy: raw_json_of(request.policy),
            inputs: request.inputs.values.clone(),
            subjects: crate::subjects::subjects(request.inputs, &report),
            options: raw_json_of(request.options),
            started_at,
            finished_at: Timestamp::now(),
            status: report.status,
            pin: transcript.pin,
            deadline_round: transcript.deadline_round,
            requests: transcript.requests,
            items,
            reads: transcript.reads,
            refusals,
            guests,
            report: Digest::of(&report_json),
        };
        let declaration = request.declaration.canonical.clone();
        Ok(Finished {
            report,
            sealed: SealedRun { record_json: json_of(&record), record, declaration, report_json, bodies, modules },
        })
    }

    /// This release's revision of the engine, and of each of these parts that it has.
    fn revisions(&self, parts: impl Iterator<Item = String>) -> BTreeMap<String, u32> {
        let of_part = |id: String| match id.as_str() {
            STOPWATCH => Some((id, 1)),
            SANDBOX => Some((id, inquest_sandbox::REVISION)),
            _ => self.tool_revisions.get(&id).map(|revision| (id, *revision)),
        };
        parts.filter_map(of_part).chain([("engine".to_owned(), REVISION)]).collect()
    }

    /// Gives the report, its JSON, and what it rests on.
    async fn execute(
        &self,
        request: RunRequest<'_>,
        mut gateway: Gateway,
        guests: &Guests,
        (run, started_at): (RunId, Timestamp),
        progress: &(dyn Fn(Progress) + Sync),
        trace: Option<&mut Vec<StepTrace>>,
    ) -> Result<(Report, String, Transcript), RunError> {
        let RunRequest { declaration, inputs, network, policy, options, .. } = request;
        if let Some(unknown) = declaration.permissions.tools.keys().find(|id| find_tool(&self.tools, id).is_none()) {
            return Err(RunError::UnknownTool(unknown.clone()));
        }
        let mut board = Board::new(declaration, inputs, network, guests.stopwatch());
        run_steps(&mut board, &self.tools, guests, &mut gateway, progress).await?;
        // Steps that spent their allowance must not keep the report from saying so.
        board.allowance = Allowance::full();
        let (mut transcript, consultant) = gateway.finish();
        transcript.refusals.extend(guests.refusals());

        let conclusion = Conclusion { declaration, board: &board, transcript: &transcript };
        let (mut findings, steps) = (conclusion.findings(), conclusion.steps());
        let Answer { response, outputs, findings: of_answer } = conclusion.answer();
        findings.extend(of_answer);
        let due = conclusion.due_analyses();
        transcript.items.retain(|item| item.header.id != ItemId::Input);
        let is_whole = transcript.refusals.is_empty()
            && transcript.standings.iter().all(|standing| standing.dispute.is_none())
            && findings.iter().all(|finding| finding.outcome != Outcome::NotChecked);
        let is_unanswered = !transcript.reads.is_empty()
            && transcript.reads.iter().all(|read| matches!(read.outcome, Delivery::Undelivered(_)));
        let block = transcript.pin.as_ref().and_then(|pin| pin.block.clone());
        let mut report = Report {
            run,
            agent: AgentId {
                name: declaration.name.clone(),
                version: declaration.version.to_string(),
                digest: Digest(declaration.digest()),
            },
            status: match is_whole {
                true => Status::Complete,
                false if is_unanswered && transcript.deadline_round.is_none() => Status::Failed,
                false => Status::Partial,
            },
            inspection: inputs.transactions().next().map(|submission| Inspection::of(submission, block.as_ref())),
            network: ReportNetwork {
                id: network.id.clone(),
                title: network.title.clone(),
                snapshot: options.snapshot.clone(),
                searched: options.searched.clone(),
                block,
            },
            trust: trust::summary(&transcript, options.terms),
            inputs: inputs.values.clone(),
            names: options.names.clone(),
            response,
            outputs,
            findings,
            analyses: Vec::new(),
            steps,
            evidence: transcript
                .items
                .iter()
                .filter(|item| !matches!(item.header.id, ItemId::SetAside(_)))
                .map(evidence_entry)
                .collect(),
            refusals: transcript.refusals.clone(),
            scope: transcript.scope.clone(),
            usage: Usage { calls: transcript.calls, requests: transcript.requests, rounds: transcript.rounds },
        };
        if report.cited().any(|item| item == ItemId::Input) {
            let item = input_item(inputs, started_at);
            report.evidence.insert(0, evidence_entry(&item));
            transcript.items.insert(0, item);
        }
        if let Some(trace) = trace {
            *trace = crate::trace::of(&mut board, report.steps.clone());
        }
        let report_size = policy.cap(declaration.permissions.limits).report_size;
        let json = size::fit(&mut report, report_size);
        if due.is_empty() {
            consultant.finish()?;
            return Ok((report, json, transcript));
        }
        let analyst =
            Analyst { consultant, model: options.model.as_ref(), input: input_item(inputs, started_at), report_size };
        analyst.run(due, &mut report, &mut transcript, progress).await?;
        let json = report.to_json();
        Ok((report, json, transcript))
    }
}

impl RunRequest<'_> {
    fn warden(&self) -> Warden {
        let mut warden = Warden::new(&self.declaration.permissions, self.policy, self.network);
        self.inputs.admit_to(&mut warden);
        warden
    }
}

fn input_item(inputs: &Inputs, time: Timestamp) -> Item {
    let body = json_of(&inputs.values);
    let header = ItemHeader {
        id: ItemId::Input,
        source: "input".into(),
        time,
        request: String::new(),
        status: 0,
        sha256: Digest::of(&body),
        size: body.len() as u64,
        redacted: false,
    };
    Item { header, body: body.into() }
}

pub(crate) fn evidence_entry(Item { header, .. }: &Item) -> EvidenceEntry {
    EvidenceEntry {
        id: header.id,
        sha256: header.sha256,
        source: header.source.clone(),
        method: header.method(),
        // A fixed width, so that the clock cannot decide whether a report fits its size limit.
        time: format!("{:.3}", header.time),
        redacted: header.redacted,
    }
}

/// The report may have dropped some of the steps' refusals to fit, and alone knows that it did.
fn all_refusals(report: &Report, transcript: &Transcript) -> Vec<StepRefusal> {
    let of_report = report.refusals.iter().filter(|refusal| refusal.step.is_none());
    transcript.refusals.iter().chain(of_report).cloned().collect()
}
