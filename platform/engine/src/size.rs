//! Holds a report to its size limit. What is dropped stays in the run record, or follows from it by replay.

use std::collections::BTreeSet;

use inquest_declaration::Severity;
use inquest_evidence::{Status, StepRefusal};
use inquest_policies::{Rule, Size};
use serde_json::{Map, Value};

use crate::{FindingOrigin, Outcome, Report, ReportFinding, Trust, report::json_of};

const MAX_KEPT_VALUE_BYTES: usize = 1024;
/// A loop can give thousands of findings, so the report is weighed again only after this share of them is dropped.
const DROPPED_SHARE: usize = 32;

/// Makes the report fit, and gives its JSON.
pub(crate) fn fit(report: &mut Report, limit: Size) -> String {
    let json = report.to_json();
    if size_of(report, &json) <= limit.0 {
        return json;
    }
    cut(report, limit);
    report.to_json()
}

/// Drops detail first, and then the least severe findings, until the report fits. It says that it did.
fn cut(report: &mut Report, limit: Size) {
    let fits = |report: &Report| fits(report, limit);
    let message = format!("the report would pass its size limit of {limit}");
    report.status = if report.status == Status::Failed { Status::Failed } else { Status::Partial };
    let refusal = StepRefusal { step: None, rule: Rule::ReportSize, message: message.clone() };
    let notice = ReportFinding {
        check: "inquest.report".into(),
        outcome: Outcome::NotChecked,
        severity: Severity::Info,
        title: "Details, and perhaps findings, were left out".into(),
        reason: Some(message),
        details: Vec::new(),
        origin: FindingOrigin::Tool,
        trust: Trust::Observed,
        data: Map::new().into(),
        evidence: Vec::new(),
        places: Default::default(),
    };
    report.refusals.push(refusal);
    report.findings.push(notice);

    let cuts: [fn(&mut Report); 6] = [
        |report| report.steps.iter_mut().for_each(|step| (step.output, step.evidence) = (Value::Null, Vec::new())),
        |report| (report.steps, report.scope) = (Vec::new(), Vec::new()),
        |report| {
            report.findings.iter_mut().for_each(|finding| {
                (finding.data, finding.details, finding.places) = (Map::new().into(), Vec::new(), Default::default())
            })
        },
        |report| {
            let large = report.outputs.iter_mut().filter(|output| json_of(&output.value).len() > MAX_KEPT_VALUE_BYTES);
            large.for_each(|output| {
                (output.value, output.reason) = (Value::Null, Some("it did not fit the report".into()))
            })
        },
        |report| drop(report.refusals.drain(..report.refusals.len() - 1)),
        |report| (report.response, report.outputs) = (None, Vec::new()),
    ];
    for cut in cuts {
        cut(report);
        drop_uncited_evidence(report);
        if fits(report) {
            return;
        }
    }
    while !fits(report) {
        for _ in 0..report.findings.len().div_ceil(DROPPED_SHARE) {
            let droppable = report.findings.iter().enumerate().rev().skip(1);
            let Some((least, _)) =
                droppable.min_by_key(|(_, finding)| (finding.severity, finding.outcome == Outcome::Found))
            else {
                report.inputs.clear();
                return;
            };
            // The notice takes on the severity of what it stands for, so that a gate still trips.
            let dropped = report.findings.remove(least).severity;
            report.findings.last_mut().into_iter().for_each(|notice| notice.severity = notice.severity.max(dropped));
        }
        drop_uncited_evidence(report);
    }
}

pub(crate) fn fits(report: &Report, limit: Size) -> bool {
    size_of(report, &report.to_json()) <= limit.0
}

/// Counts the requests at their widest, so that a warm cache cannot decide whether a report fits.
fn size_of(report: &Report, json: &str) -> u64 {
    (json.len() + u32::MAX.to_string().len() - report.usage.requests.to_string().len()) as u64
}

fn drop_uncited_evidence(report: &mut Report) {
    let cited: BTreeSet<_> = report.cited().collect();
    report.evidence.retain(|entry| cited.contains(&entry.id));
}
