//! A report cut down for a model: what matters, then what could not be checked, then the rest, and what was left out.

use std::cmp::Reverse;

use inquest_declaration::{Declaration, Severity};
use inquest_engine::{FindingOrigin, Outcome, Report, ReportFinding, ReportOutput, text};
use inquest_evidence::{ItemId, RunId, Status};
use serde_json::{Map, Value, json};

use super::{
    reply::{Reply, UNTRUSTED, spelt_out},
    resources::Resource,
};
use crate::render::outline;

/// Each list has room of its own, so that a flood of findings cannot push out what could not be checked.
const LIST_BYTES: usize = 6000;
/// For the details and data of all findings together. The gravest are served first.
const DETAIL_BYTES: usize = 4000;
const PREVIEW_BYTES: usize = 1500;
const MAX_LINE_CHARS: usize = 400;
const MAX_ANSWER_CHARS: usize = 2000;
const MAX_DATA_BYTES: usize = 400;
const MAX_VALUE_BYTES: usize = 2000;
const MAX_CITATIONS: usize = 3;

pub(super) fn of(report: &Report) -> Reply {
    let [found, not_checked, not_found] =
        [Outcome::Found, Outcome::NotChecked, Outcome::NotFound].map(|outcome| ended(&report.findings, outcome));
    let mut detail_bytes = DETAIL_BYTES;
    let claims = report.findings.iter().filter(|finding| finding.origin == FindingOrigin::Ai);
    let refusals =
        report.refusals.iter().map(|refusal| json!({ "rule": refusal.rule, "message": line(&refusal.message) }));
    let lists: [(&str, Vec<Value>); 7] = [
        ("found", found.iter().map(|finding| detailed(finding, &mut detail_bytes)).collect()),
        ("not_checked", not_checked.iter().map(|finding| heading(finding)).collect()),
        ("refusals", refusals.collect()),
        ("outputs", report.outputs.iter().map(output).collect()),
        ("not_found", not_found.iter().map(|finding| heading(finding)).collect()),
        ("results", results(report)),
        ("ai_claims", claims.map(heading).collect()),
    ];
    let (mut parts, mut left_out) = (Map::new(), Map::new());
    for (name, entries) in lists.into_iter().filter(|(_, entries)| !entries.is_empty()) {
        let (total, mut room) = (entries.len(), LIST_BYTES);
        let kept: Vec<_> = entries.into_iter().take_while(|entry| fits(entry, &mut room)).collect();
        left_out.extend((kept.len() < total).then(|| (name.to_owned(), (total - kept.len()).into())));
        parts.insert(name.into(), kept.into());
    }
    let response = report.response.as_ref().map(|response| {
        let (words, reason) = (text::cut(&response.text, MAX_ANSWER_CHARS), response.reason.as_deref().map(line));
        present(json!({ "text": words, "evidence": cited(&response.evidence), "reason": reason }))
    });
    let mut summary = summary(report, &found, not_checked.len(), not_found.len());
    summary.extend((!left_out.is_empty()).then_some(" Not all of it fits here: see `left_out`, and read `report`."));
    let whole = Resource::Report(report.run.to_string());
    let inputs: Map<_, _> =
        report.inputs.iter().map(|(name, value)| (name.clone(), line(&text::shown(value)).into())).collect();
    let mut reply = Reply::new(report.status, summary).with(json!({ "notice": UNTRUSTED }));
    reply = reply.with(spelt_out(parts.into())).with(spelt_out(present(json!({
        "response": response,
        "left_out": (!left_out.is_empty()).then_some(left_out),
        "notes": Some(notes(report)).filter(|notes| !notes.is_empty()),
        "inputs": inputs,
        "network": report.network.id,
        "block": report.network.block.as_ref().map(|block| block.number),
        "agent": format!("{}@{}", report.agent.name, report.agent.version),
        "run": report.run,
        "report": whole.uri(),
    }))));
    let first_items = found.iter().filter_map(|finding| finding.evidence.first());
    let mut items: Vec<_> = first_items
        .chain(report.outputs.iter().filter_map(|output| output.evidence.first()))
        .take(MAX_CITATIONS)
        .collect();
    items.sort();
    items.dedup();
    reply.links.push(whole);
    reply.links.extend(items.into_iter().map(|item| Resource::Item(report.run.to_string(), *item)));
    reply.is_error = report.status == Status::Failed;
    reply
}

/// A step of a plan as it was simulated. The user approves on the whole of it, so this only gives an idea.
pub(super) fn of_preview(run: RunId, findings: &[ReportFinding]) -> Value {
    let mut parts = Map::new();
    for (name, outcome) in [("found", Outcome::Found), ("not_checked", Outcome::NotChecked)] {
        let (all, mut room) = (ended(findings, outcome), PREVIEW_BYTES);
        let mut kept: Vec<_> = all.iter().map(|it| heading(it)).take_while(|entry| fits(entry, &mut room)).collect();
        kept.extend((kept.len() < all.len()).then(|| json!({ "left_out": all.len() - kept.len() })));
        parts.insert(name.into(), kept.into());
    }
    parts.insert("report".into(), Resource::Report(run.to_string()).uri().into());
    spelt_out(parts.into())
}

/// The checks that ended so, gravest first. A model's claims are no checks.
fn ended(findings: &[ReportFinding], outcome: Outcome) -> Vec<&ReportFinding> {
    let is_one = |finding: &&ReportFinding| finding.outcome == outcome && finding.origin != FindingOrigin::Ai;
    let mut findings: Vec<_> = findings.iter().filter(is_one).collect();
    findings.sort_by_key(|finding| Reverse(finding.severity));
    findings
}

/// It holds no word of a chain or a creator.
fn summary(report: &Report, found: &[&ReportFinding], not_checked: usize, not_found: usize) -> String {
    let gravest =
        found.first().map(|finding| format!(", the gravest {}", finding.severity.as_str())).unwrap_or_default();
    let counts =
        format!("{} found{gravest}; {not_checked} not checked; {not_found} looked for and not found.", found.len());
    match report.status {
        Status::Complete => format!("{counts} Complete for these checks; it says nothing of any other."),
        Status::Partial => {
            format!("{counts} PARTIAL: what could not be checked may or may not be there. Tell the user.")
        }
        Status::Failed => {
            "The run FAILED: none of its reads was answered, so nothing is known. Try again later.".into()
        }
    }
}

fn heading(finding: &ReportFinding) -> Value {
    present(json!({
        "severity": (finding.outcome == Outcome::Found || finding.severity > Severity::Info).then_some(finding.severity),
        "check": finding.check,
        "title": line(&finding.title),
        "reason": finding.reason.as_deref().filter(|reason| !finding.title.contains(reason)).map(line),
        "origin": finding.origin,
        "evidence": Some(cited(&finding.evidence)).filter(|items| !items.is_empty()),
    }))
}

fn detailed(finding: &ReportFinding, room: &mut usize) -> Value {
    let mut entry = heading(finding);
    let lines: Vec<_> = outline::details(finding).collect();
    // No one finding takes all the room.
    let mut share = *room / 2;
    *room -= share;
    let mut details: Vec<Value> =
        lines.iter().map(|detail| line(detail).into()).take_while(|detail| fits(detail, &mut share)).collect();
    *room += share;
    if details.len() < lines.len() {
        details.push(format!("({} more in `report`)", text::count(lines.len() - details.len(), "line")).into());
    }
    if let Value::Object(members) = &mut entry {
        members.extend((!details.is_empty()).then(|| ("details".to_owned(), details.into())));
        let is_small = (3..=MAX_DATA_BYTES).contains(&finding.data.to_string().len()) && finding.data.is_object();
        members.extend((is_small && fits(&finding.data, room)).then(|| ("data".to_owned(), finding.data.clone())));
    }
    entry
}

fn output(output: &ReportOutput) -> Value {
    let ReportOutput { name, label, value, text, reason, evidence, .. } = output;
    let (value, reason) = match value.to_string().len() <= MAX_VALUE_BYTES {
        true => (value, reason.as_deref().map(line)),
        false => (&Value::Null, Some("it is too long to show here: read `report`".into())),
    };
    let mut entry =
        json!({ "name": name, "label": label, "value": value, "text": line(text), "evidence": cited(evidence) });
    entry
        .as_object_mut()
        .into_iter()
        .for_each(|entry| entry.extend(reason.clone().map(|it| ("reason".into(), it.into()))));
    entry
}

fn results(report: &Report) -> Vec<Value> {
    let steps = outline::shown_steps(report);
    let result = |output: &Value| match output.to_string() {
        json if json.len() <= MAX_VALUE_BYTES => output.clone(),
        json => format!("{} (the rest is in `report`)", line(&json)).into(),
    };
    steps
        .map(|step| json!({ "step": step.id, "output": result(&step.output), "evidence": cited(&step.evidence) }))
        .collect()
}

fn notes(report: &Report) -> Vec<String> {
    let snapshot = report.network.snapshot.iter().map(|_| "Read from a snapshot, not from a live chain.".to_owned());
    let notices = report.inspection.iter().flat_map(|inspection| inspection.notices.iter().cloned());
    let names = report.names.iter().map(|name| {
        format!("The input {} was given as {}, which run {} resolved.", name.input, text::quoted(&name.name), name.run)
    });
    snapshot.chain(notices).chain(names).collect()
}

fn line(words: &str) -> String {
    text::cut(words, MAX_LINE_CHARS)
}

fn cited(items: &[ItemId]) -> Vec<ItemId> {
    items.iter().copied().take(MAX_CITATIONS).collect()
}

fn fits(value: &Value, room: &mut usize) -> bool {
    room.checked_sub(value.to_string().len()).map(|left| *room = left).is_some()
}

/// An object without its null members.
pub(super) fn present(mut object: Value) -> Value {
    object.as_object_mut().into_iter().for_each(|members| members.retain(|_, value| !value.is_null()));
    object
}

/// The members of a brief. An agent's own answer has the schema that its declaration gives it.
pub(super) fn schema(declaration: Option<&Declaration>) -> Map<String, Value> {
    let text = json!({ "type": "string" });
    let list =
        |description: &str| json!({ "type": "array", "items": { "type": "object" }, "description": description });
    let finding = json!({
        "type": "object",
        "properties": {
            "severity": { "enum": Severity::ALL },
            "check": text,
            "title": text,
            "origin": { "enum": ["tool", "creator"] },
            "evidence": { "type": "array", "items": text, "description": "The first items that it rests on" },
            "details": { "type": "array", "items": text },
            "data": { "type": "object" },
        },
        "required": ["severity", "check", "title", "origin"],
    });
    let members = [
        ("found", json!({ "type": "array", "items": finding, "description": "Gravest first" })),
        ("not_checked", list("Unknown: each may or may not be there")),
        ("refusals", list("Reads that the policy refused")),
        ("not_found", list("Looked for, and not there")),
        ("results", list("What the steps gave, if the agent has no answer of its own")),
        ("ai_claims", list("A model's words, which may be wrong")),
        ("left_out", json!({ "type": "object", "description": "How many entries of each list did not fit" })),
        ("network", text.clone()),
        ("run", text),
        ("report", json!({ "type": "string", "description": "The whole report, for read_evidence" })),
        ("intent", json!({ "type": "object", "description": "If approval is required: give it to submit_plan" })),
    ];
    let declared = declaration.map(Declaration::output_schema).unwrap_or_default();
    let own =
        ["response", "outputs"].into_iter().filter_map(|name| Some((name, declared.get("properties")?.get(name)?)));
    // The labels in it are spelt out as they are in a brief.
    let own = own.map(|(name, schema)| (name, spelt_out(schema.clone())));
    members.into_iter().chain(own).map(|(name, schema)| (name.to_owned(), schema)).collect()
}
