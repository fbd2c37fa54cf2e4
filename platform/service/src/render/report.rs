use std::cmp::Reverse;

use inquest_engine::{FindingOrigin, Outcome, Report, ReportFinding, StepReport, Trust, text};
use inquest_evidence::ItemId;
use serde_json::Value;

use super::{Page, analysis, answer, inspection, outline, page::Entry};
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
        verdict.map(outline::verdict).into_iter().for_each(|(heading, lines)| page.section(Some(heading), lines));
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
        let refusals =
            outline::unexplained_refusals(report).map(|refusal| Entry::from(format!("Refused: {}", refusal.message)));
        page.section(Some("Could not be checked"), with_outcome(Outcome::NotChecked).map(entry).chain(refusals));
        page.section(Some("Looked for and not found"), with_outcome(Outcome::NotFound).map(entry));
        let detailed = found.iter().filter(|finding| !finding.details.is_empty());
        page.section(Some("Details"), detailed.map(|finding| Entry { aside: String::new(), ..entry(finding) }));
        page.section(Some("Results"), outline::shown_steps(report).map(result));

        analysis::section(&mut page, report);

        page.line(outline::standing(report.status).into());
        let (calls, requests) =
            (text::count(report.usage.calls as usize, "call"), text::count(report.usage.requests as usize, "request"));
        page.line(format!(
            "Run {} of {} {}: {calls}, {requests}.",
            report.run, report.agent.name, report.agent.version
        ));
        page
    }
}

fn heading(page: &mut Page, report: &Report) {
    let subject = outline::subject(report);
    let choice = outline::network_choice(report).map(|why| format!(" ({why})")).unwrap_or_default();
    page.title(format!("{subject} on {}{choice}", report.network.title));
    report.inspection.iter().flat_map(|inspection| &inspection.notices).for_each(|notice| page.line(notice.clone()));
    if subject == report.agent.name && !report.inputs.is_empty() {
        let inputs: Vec<_> = report
            .inputs
            .iter()
            .map(|(name, value)| format!("{name} = {}", text::shown(&text::abridged(value))))
            .collect();
        page.line(format!("Inputs: {}", inputs.join(", ")));
    }
    outline::basis(report).into_iter().for_each(|line| page.line(line));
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
