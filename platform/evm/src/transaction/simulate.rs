//! `evm.simulate`: what a transaction would do, or a signature would allow.

use std::iter;

use alloy::primitives::U256;
use futures::FutureExt;
use inquest_declaration::{Parameter, Severity, ValueType};
use inquest_engine::{Arguments, Finding, Output, StepError, Tool, Workload, text};
use inquest_gateway::Reader;
use inquest_transaction::{Batch, EvmTransaction, Submission};
use serde_json::Value;

use super::{
    effects::{self, Change, Control, Scene},
    execute::{Execution, Opening, Payer, Session, Stage, open},
    inspection::{CHANGES, CONTROL, Inspection, output_shape},
    reported,
    result::{Failure, Outcome},
    safe, trace, typed,
    warning::Warning,
};
use crate::{
    local::{Lab, Settled, Verdict},
    tools::describe,
};

const TRANSACTION: &str = "transaction";
const LAST_ONLY: Parameter =
    Parameter::optional("last_only", ValueType::Boolean, "Of a batch, show only the last call, on top of the others");

/// What one pass over a transaction, a batch or a Safe's transaction gives.
pub(super) struct Simulation {
    pub(super) executions: Vec<Execution>,
    pub(super) outcome: Outcome,
    pub(super) inspection: Inspection,
    /// For the result's details.
    pub(super) notes: Vec<String>,
}

pub(super) fn tool() -> Tool {
    let parameter = Parameter::required(TRANSACTION, ValueType::Transaction, "The transaction, batch or typed data");
    let summary = "Runs a transaction without sending it, and shows what it moves, approves and hands over.";
    Tool {
        description: describe("evm.simulate", 2, summary, &[parameter, LAST_ONLY], output_shape()),
        workload: Workload::Heavy,
        run: |reader, arguments| run(reader, arguments).boxed(),
    }
}

async fn run(reader: Reader, arguments: Arguments) -> Result<Output, StepError> {
    let submission = arguments.transaction(TRANSACTION)?;
    let last_only = arguments.get(LAST_ONLY.name) == Some(&true.into());
    let mut output = match open(&reader, &submission, arguments.is_users_transaction(TRANSACTION)).await? {
        Opening::Ready(mut session) => inspect(&reader, &mut session, &submission, last_only).await?,
        Opening::Reported(reported) => reported::conclude(&reader, *reported).await,
    };
    if let Some(fields) = output.value.as_object_mut() {
        fields.entry("calls").or_insert(Value::Array(Vec::new()));
    }
    let warnings = request_warnings(&reader, &submission);
    if let Some(kinds) = output.value.get_mut("warnings").and_then(|kinds| kinds.as_array_mut()) {
        kinds.extend(warnings.iter().map(|warning| warning.kind.into()));
    }
    output.findings.extend(warnings.iter().map(|warning| warning.finding(&Default::default())));
    if warnings.iter().any(|warning| warning.kind == "wrong_chain") {
        let error = StepError::new("it was inspected on another, where the same addresses can hold other code");
        output.findings.push(Finding::not_checked(CHANGES, "What it does on the chain that it was made for", error));
    }
    Ok(output)
}

/// What the input alone shows.
fn request_warnings(reader: &Reader, submission: &Submission) -> Vec<Warning> {
    let chain = submission.chain_id().and_then(|id| Warning::of_chain("It", U256::from(id), reader.network()));
    let signatures = submission.has_inner_signatures().then(|| {
        let title = "Its call data seems to hold signatures. They were not sent to the node, but they stay in this \
            report and its evidence, and whoever reads those can use them";
        Warning::new("inner_signatures", Severity::Low, title)
    });
    chain.into_iter().chain(signatures).collect()
}

async fn inspect(
    reader: &Reader,
    session: &mut Session,
    submission: &Submission,
    last_only: bool,
) -> Result<Output, StepError> {
    let transaction = match (submission, session.mined()) {
        (_, Some(mined)) => mined.transaction.clone(),
        (Submission::Evm(transaction), _) => (**transaction).clone(),
        (Submission::EvmBatch(batch), _) => {
            let settled = session.settle(|lab, stage| run_batch(lab, stage, batch, last_only)).await;
            return conclude(reader, session, settled);
        }
        (Submission::Safe(transaction), _) => return safe::inspect(reader, session, transaction).await,
        (Submission::TypedData(message), _) => return Ok(typed::inspect(reader, session, message).await),
        _ => return Err(StepError::new("this is not an EVM transaction")),
    };
    let is_mined = session.mined().is_some();
    let settled = session.settle(|lab, stage| run_one(lab, stage, &transaction, is_mined)).await;
    match &settled.gap {
        Some(gap) if settled.value.executions.iter().any(|execution| execution.native.is_some()) => {
            Ok(reported::conclude(reader, session.ask_node(&transaction, gap.clone()).await?).await)
        }
        _ => conclude(reader, session, settled),
    }
}

fn run_one(lab: &mut Lab<'_>, stage: &Stage, transaction: &EvmTransaction, is_mined: bool) -> Simulation {
    let mut state = stage.state();
    let executions = vec![stage.transact(lab, &mut state, transaction, Payer::Sender)];
    let mut simulation = Simulation::of_sender(lab, "The transaction", executions, true);
    // A transaction that no block could hold applies none, and its authorizations are signed all the same.
    let applied = simulation.executions.iter().flat_map(|execution| &execution.applied).copied();
    for (given, is_applied) in transaction.authorizations.iter().zip(applied.chain(iter::repeat(false))) {
        let (inspection, what) = (&mut simulation.inspection, format!("The authorization for {}", given.delegate));
        if given.chain_id.is_zero() {
            inspection.warn("every_chain", Severity::Medium, format!("{what} holds on every chain"));
        } else {
            inspection.warnings.extend(Warning::of_chain(&what, given.chain_id, lab.network()));
        }
        if let Some(authority) = given.authority.filter(|_| !is_applied) {
            let title = format!("{what} has no effect here, but may hand over {authority} later or elsewhere");
            inspection.warn("authorization_skipped", Severity::Medium, title);
        }
        // Whoever sees the signature can put it into a transaction of their own.
        if let Some(authority) = given.authority.filter(|_| !is_mined)
            && (given.chain_id != U256::from(lab.block().chain_id) || given.nonce >= lab.nonce(&state, authority))
            && let Some(dormant) = Control::dormant_delegation(authority, given.delegate)
            && !inspection.controls.iter().any(|control| control.ends_as(&dormant))
        {
            inspection.controls.push(dormant);
            let what = format!("What the code of {} would do as {authority}", given.delegate);
            inspection.leave_open(CONTROL, what, "the authorization can take effect later or on another chain");
        }
    }
    if transaction.from.is_none() {
        simulation.notes.push("It names no sender, so a fresh account sent it".into());
    }
    simulation
}

fn run_batch(lab: &mut Lab<'_>, stage: &Stage, batch: &Batch, last_only: bool) -> Simulation {
    let (mut state, mut executions) = (stage.state(), Vec::new());
    for call in &batch.calls {
        let (from, data) = (batch.from, call.data.clone());
        let transaction = EvmTransaction { from, to: call.to, value: call.value, data, ..Default::default() };
        executions.push(stage.transact(lab, &mut state, &transaction, Payer::Sender));
    }
    let failures = executions.iter().zip(1..).filter_map(|(execution, number)| {
        Some(format!("Call {number} of {} {}", batch.calls.len(), Failure::of(execution)?.ending()))
    });
    let mut notes: Vec<_> = failures.collect();
    // A call that could not be run leaves the state unknown for those after it, so it stays in view.
    if last_only && executions.iter().all(|execution| execution.verdict != Verdict::Unknown) {
        let last = executions.split_off(executions.len().saturating_sub(1));
        let mut simulation = Simulation::of_sender(lab, "The transaction", last, true);
        simulation.notes.push(format!(
            "It ran after {}, whose effects are not shown",
            text::count(executions.len(), "earlier call")
        ));
        simulation.notes.extend(notes);
        return simulation;
    }
    let is_undone = batch.atomic_required && !notes.is_empty();
    if is_undone {
        notes.push("The batch must be atomic, so none of its calls stands".into());
    } else if !notes.is_empty() {
        notes.push("The batch need not be atomic, so the effects of its other calls are shown".into());
    }
    notes.push("Each call ran as a transaction of its own. A wallet that joins them pays other fees".into());
    let what = format!("The batch of {}", text::count(batch.calls.len(), "call"));
    let mut simulation = Simulation::of_sender(lab, &what, executions, !is_undone);
    simulation.notes.extend(notes);
    simulation
}

impl Simulation {
    /// For transactions whose sender is the subject, and pays.
    fn of_sender(lab: &mut Lab<'_>, what: &str, executions: Vec<Execution>, stands: bool) -> Self {
        let outcome = Outcome::of(what, &executions);
        let scene = Scene::of(outcome.sender, &executions).filter(|_| stands);
        let unmoved = Inspection { subject: Some(outcome.sender), ..Default::default() };
        let mut inspection = scene.map_or(unmoved, |scene| effects::measure(lab, &scene));
        inspection.changes.get_or_insert_default().extend(Change::fee(outcome.sender, outcome.fee()));
        for obstacle in executions.iter().flat_map(|execution| &execution.obstacles) {
            inspection.warn(obstacle.kind(), Severity::Low, obstacle.to_string());
        }
        let notes = executions.first().and_then(|execution| execution.filled.clone()).into_iter().collect();
        Self { executions, outcome, inspection, notes }
    }
}

pub(super) fn conclude(reader: &Reader, session: &Session, settled: Settled<Simulation>) -> Result<Output, StepError> {
    let Settled { value: Simulation { executions, outcome, inspection, notes }, cites, gap } = settled;
    if executions.iter().any(|execution| execution.verdict == Verdict::Unknown) {
        return Err(gap.unwrap_or_else(|| StepError::citing("it could not be run", cites)));
    }
    let (header, mined) = (session.header(), session.mined());
    let basis = match mined {
        Some(mined) => format!("Nothing was broadcast. {}", mined.note),
        None => format!("Nothing was broadcast. It ran locally on block {} ({})", header.number, header.hash),
    };
    let result = outcome.finding(mined.map_or(header.number, |mined| mined.block_number), mined.is_some(), &cites);
    let mut output =
        inspection.conclude(vec![result.with_details(notes).with_details([basis])], reader.network(), &cites, gap);
    output.findings.push(trace::finding(&executions, &cites));
    if let Some(fields) = output.value.as_object_mut() {
        fields.insert("calls".into(), trace::functions_called(&executions));
    }
    Ok(output)
}
