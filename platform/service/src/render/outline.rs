//! What a report says beside its findings, in plain text, so that every format says the same.

use inquest_engine::{
    FindingOrigin, Outcome, Report, ReportFinding, ResolvedName, StepKind, StepReport, Voucher, text,
};
use inquest_evidence::{Status, StepRefusal};
use jiff::Timestamp;

use super::analysis::summary;
pub use super::inspection::effect_rank;
use crate::{InspectionRequest, Verdict, VerdictOutcome, agents::is_built_in};

/// What the report is about: a built-in agent's address or transaction, and else the agent.
pub fn subject(report: &Report) -> String {
    // With an option on, the inputs have to be shown.
    let is_plain = report.inputs.values().all(|value| value.as_bool() != Some(true));
    match (&report.inspection, report.inputs.values().collect::<Vec<_>>().as_slice()) {
        (Some(inspection), _) if is_plain && report.agent.name == InspectionRequest::AGENT => {
            inspection.subject.clone()
        }
        (None, [only]) if is_built_in(&report.agent.name) => text::shown(only),
        _ => report.agent.name.clone(),
    }
}

/// How its network was chosen, if the user named none.
pub fn network_choice(report: &Report) -> Option<String> {
    let sought = if report.inspection.is_some() { "transaction" } else { "address" };
    match report.network.searched.as_slice() {
        [] => None,
        [_] => Some(format!("no network was given, and it knows this {sought}")),
        [others @ .., last] => {
            Some(format!("no network was given; of {} and {last}, only it knows this {sought}", others.join(", ")))
        }
    }
}

/// Sentences on what it rests on: resolved names, the snapshot or the block, and how far its reads can be believed.
pub fn basis(report: &Report) -> Vec<String> {
    let names = report.names.iter().map(|ResolvedName { input, name, network, run, remark }| {
        let address = report.inputs.get(input).map(text::shown).unwrap_or_default();
        match remark {
            Some(remark) => format!("{remark} (run {run})."),
            None => format!("{} is {address}, as run {run} found on {network}.", text::quoted(name)),
        }
    });
    let snapshot = report.network.snapshot.as_ref();
    let snapshot =
        snapshot.map(|name| format!("Read from the snapshot {}, not from a live chain.", text::quoted(name)));
    let block = report.network.block.as_ref().map(|block| {
        let time = i64::try_from(block.timestamp).ok().and_then(|seconds| Timestamp::from_second(seconds).ok());
        let time = time.map(|time| time.strftime(", %Y-%m-%d %H:%M:%S UTC").to_string()).unwrap_or_default();
        format!("As of block {}{time}.", block.number)
    });
    let trust = trust_line(report).filter(|_| snapshot.is_none());
    names.chain(snapshot).chain(block).chain(trust).collect()
}

/// `Reads: 40 proven, 2 observed (no proof exists for logs). One provider vouches for the block's hash.`
fn trust_line(report: &Report) -> Option<String> {
    let trust = &report.trust;
    let counts = trust.reads.iter().rev().map(|(trust, count)| format!("{count} {}", trust.as_str()));
    let counts: Vec<_> = counts.chain(trust.disputed.map(|count| format!("{count} disputed"))).collect();
    let unprovable = match trust.unprovable.as_slice() {
        [] => String::new(),
        kinds => format!(" (no proof exists for {})", kinds.join(", or ")),
    };
    let voucher = match trust.vouched_by {
        Some(Voucher::OneProvider) => " One provider vouches for the block's hash.",
        Some(Voucher::TwoProviders) => " Two providers vouch for the block's hash.",
        Some(Voucher::User) => " The user vouches for the block's hash.",
        None if counts.is_empty() => return None,
        None => "",
    };
    let reads = if counts.is_empty() { "observed, not proven or cross-checked".into() } else { counts.join(", ") };
    Some(format!("Reads: {reads}{unprovable}.{voucher}"))
}

/// What its status means for a reader.
pub fn standing(status: Status) -> &'static str {
    match status {
        Status::Complete => "This report is complete for the checks listed. It says nothing of any other.",
        Status::Partial => "This report is partial: what could not be checked may or may not be there.",
        Status::Failed => "This run failed: the node answered none of its reads.",
    }
}

/// A verdict's heading, and its reasons.
pub fn verdict(verdict: &Verdict) -> (&'static str, Vec<String>) {
    match verdict.outcome {
        VerdictOutcome::Met => ("As expected", vec!["Every effect that was found is one that you stated.".into()]),
        VerdictOutcome::Unknown => (
            "No verdict",
            vec!["Not everything could be checked, so there may be effects that you did not state.".into()],
        ),
        VerdictOutcome::Violated => ("NOT as expected", verdict.violations.clone()),
    }
}

/// A finding's details, for a place that shows its title too. A change that is shown twice reads as two.
pub fn details(finding: &ReportFinding) -> impl Iterator<Item = &String> {
    finding.details.iter().filter(|line| **line != finding.title)
}

/// The refusals that no finding mentions.
pub fn unexplained_refusals(report: &Report) -> impl Iterator<Item = &StepRefusal> {
    let unchecked =
        report.findings.iter().filter(|it| it.outcome == Outcome::NotChecked && it.origin != FindingOrigin::Ai);
    report.refusals.iter().filter(move |refusal| !unchecked.clone().any(|it| it.title.contains(&refusal.message)))
}

/// The steps whose results stand in for an answer.
pub fn shown_steps(report: &Report) -> impl Iterator<Item = &StepReport> {
    // A built-in agent says all that it has to say in findings, and any other may in its own answer.
    let has_said_all = is_built_in(&report.agent.name) || report.response.is_some() || !report.outputs.is_empty();
    let is_in_loop = |step: &StepReport| step.within.iter().any(|place| place.pass.is_some());
    report.steps.iter().filter(move |step| !has_said_all && !step.output.is_null() && !is_in_loop(step))
}

/// What became of each AI step.
pub fn analysis_remarks(report: &Report) -> impl Iterator<Item = String> {
    let summaries = report.analyses.iter().map(|analysis| format!("Step {}: {}", analysis.step, summary(analysis)));
    let steps = report.steps.iter().filter(|step| step.kind == StepKind::Ai);
    summaries
        .chain(steps.filter_map(|step| Some(format!("Step {} gave no analysis: {}", step.id, step.error.as_ref()?))))
}
