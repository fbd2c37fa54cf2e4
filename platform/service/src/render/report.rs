use std::cmp::Reverse;

use inquest_engine::{FindingOrigin, Outcome, Report, ReportFinding, ResolvedName, StepReport, Trust, Voucher, text};
use inquest_evidence::{ItemId, Status};
use jiff::Timestamp;
use serde_json::Value;

use super::{Page, analysis, answer, inspection, page::Entry};
use crate::{Inspected, Verdict};

/// More ranges of items than this are left to the JSON.
const MAX_CITED_RANGES: usize = 4;

impl From<&Report> for Page {
    fn from(report: &Report) -> Self {
        Self::of_report(report, None)
    }
}

impl From<&Inspected> for Page {
    fn from(inspected: &Inspected) -> Self {
        Self::of_report(&inspected.report, inspected.expectation.as_ref())
    }
}

impl Page {
    /// What matters, by severity; then what could not be checked; then detail.
    fn of_report(report: &Report, verdict: Option<&Verdict>) -> Self {
        let mut page = Self::default();
        heading(&mut page, report);
        verdict.into_iter().for_each(|verdict| inspection::verdict(&mut page, verdict));
        answer::show(&mut page, report);
        let findings = report.findings.iter().filter(|finding| finding.origin != FindingOrigin::Ai);
        let with_outcome = |outcome| findings.clone().filter(move |finding| finding.outcome == outcome);
        let mut found: Vec<_> = with_outcome(Outcome::Found).collect();
        found.sort_by_key(|finding| Reverse(finding.severity));
        inspection::take_effects(&mut page, &mut found);

        page.section(
            None,
            found.iter().map(|finding| Entry {
                severity: Some(finding.severity),
                details: Vec::new(),
                ..entry(finding)
            }),
        );
        let unexplained = report.refusals.iter().filter(|refusal| {
            !with_outcome(Outcome::NotChecked).any(|finding| finding.title.contains(&refusal.message))
        });
        let refusals = unexplained.map(|refusal| Entry::from(format!("Refused: {}", refusal.message)));
        page.section(Some("Could not be checked"), with_outcome(Outcome::NotChecked).map(entry).chain(refusals));
        page.section(Some("Looked for and not found"), with_outcome(Outcome::NotFound).map(entry));
        let detailed = found.iter().filter(|finding| !finding.details.is_empty());
        page.section(Some("Details"), detailed.map(|finding| Entry { aside: String::new(), ..entry(finding) }));
        page.section(Some("Results"), shown_steps(report).map(result));

        analysis::section(&mut page, report);

        page.line(
            match report.status {
                Status::Complete => "This report is complete for the checks listed. It says nothing of any other.",
                Status::Partial => "This report is partial: what could not be checked may or may not be there.",
                Status::Failed => "This run failed: the node answered none of its reads.",
            }
            .into(),
        );
        let (calls, requests) =
            (text::count(report.usage.calls as usize, "call"), text::count(report.usage.requests as usize, "request"));
        page.line(format!(
            "Run {} of {} {}: {calls}, {requests}.",
            report.run, report.agent.name, report.agent.version
        ));
        page
    }
}

/// The steps whose results stand in for an answer.
pub(crate) fn shown_steps(report: &Report) -> impl Iterator<Item = &StepReport> {
    // A built-in agent says all that it has to say in findings, and any other may in its own answer.
    let has_said_all = is_built_in(report) || report.response.is_some() || !report.outputs.is_empty();
    let is_in_loop = |step: &StepReport| step.within.iter().any(|place| place.pass.is_some());
    report.steps.iter().filter(move |step| !has_said_all && !step.output.is_null() && !is_in_loop(step))
}

fn is_built_in(report: &Report) -> bool {
    report.agent.name.split('/').next() == Some(inquest_agents::PUBLISHER)
}

fn heading(page: &mut Page, report: &Report) {
    let network = &report.network;
    let subject = match report.inputs.values().collect::<Vec<_>>().as_slice() {
        [only] if is_built_in(report) => {
            report.inspection.as_ref().map_or_else(|| text::shown(only), |inspection| inspection.subject.clone())
        }
        _ => report.agent.name.clone(),
    };
    let sought = if report.inspection.is_some() { "transaction" } else { "address" };
    let choice = match network.searched.as_slice() {
        [] => String::new(),
        [_] => format!(" (no network was given, and it knows this {sought})"),
        [others @ .., last] => {
            format!(" (no network was given; of {} and {last}, only it knows this {sought})", others.join(", "))
        }
    };
    page.title(format!("{subject} on {}{choice}", network.title));
    report.inspection.iter().flat_map(|inspection| &inspection.notices).for_each(|notice| page.line(notice.clone()));
    if subject == report.agent.name && !report.inputs.is_empty() {
        let inputs: Vec<_> = report
            .inputs
            .iter()
            .map(|(name, value)| format!("{name} = {}", text::shown(&text::abridged(value))))
            .collect();
        page.line(format!("Inputs: {}", inputs.join(", ")));
    }
    for ResolvedName { input, name, network, run, remark } in &report.names {
        let address = report.inputs.get(input).map(text::shown).unwrap_or_default();
        page.line(match remark {
            Some(remark) => format!("{remark} (run {run})."),
            None => format!("{} is {address}, as run {run} found on {network}.", text::quoted(name)),
        });
    }
    if let Some(name) = &network.snapshot {
        page.line(format!("Read from the snapshot {}, not from a live chain.", text::quoted(name)));
    }
    if let Some(block) = &network.block {
        let time = i64::try_from(block.timestamp).ok().and_then(|seconds| Timestamp::from_second(seconds).ok());
        let time = time.map(|time| time.strftime(", %Y-%m-%d %H:%M:%S UTC").to_string()).unwrap_or_default();
        page.line(format!("As of block {}{time}.", block.number));
    }
    if network.snapshot.is_none() {
        trust_line(report).into_iter().for_each(|line| page.line(line));
    }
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

pub(super) fn entry(finding: &ReportFinding) -> Entry {
    let origin = (finding.origin == FindingOrigin::Creator).then(|| format!("creator's check {}", finding.check));
    let is_checked = finding.trust > Trust::Observed && finding.outcome != Outcome::NotChecked;
    let trust = is_checked.then(|| finding.trust.as_str().to_owned());
    let aside = origin.into_iter().chain(trust).chain(citations(&finding.evidence)).collect::<Vec<_>>().join("; ");
    Entry { severity: None, text: finding.title.clone(), aside, details: finding.details.clone() }
}

fn result(step: &StepReport) -> Entry {
    let mut details = Vec::new();
    details.extend((!step.output.is_object()).then(|| text::shown(&step.output)));
    for (name, value) in step.output.as_object().into_iter().flatten() {
        match value {
            Value::Array(records) if records.iter().any(Value::is_object) => {
                details.push(format!("{name}:"));
                details.extend(records.iter().map(|record| format!("  {}", text::shown(record))));
            }
            value => details.push(format!("{name}: {}", text::shown(value))),
        }
    }
    Entry {
        severity: None,
        text: format!("{} ({})", step.id, step.doer()),
        aside: citations(&step.evidence).unwrap_or_default(),
        details,
    }
}

/// `e1-e3, e7`.
pub(super) fn citations(items: &[ItemId]) -> Option<String> {
    let is_next = |item: &ItemId, next: &ItemId| matches!((item, next), (ItemId::Used(item), ItemId::Used(next)) if item + 1 == *next);
    let mut ranges = items.chunk_by(is_next).map(|range| match range {
        [first, .., last] => format!("{first}-{last}"),
        single => single.iter().map(ToString::to_string).collect(),
    });
    let mut shown: Vec<_> = ranges.by_ref().take(MAX_CITED_RANGES).collect();
    shown.extend(ranges.next().map(|_| "…".to_owned()));
    (!shown.is_empty()).then(|| shown.join(", "))
}
