//! What changed in substance between two runs.

mod gist;
#[cfg(test)]
mod tests;
mod words;

use std::collections::{BTreeMap, BTreeSet};

use inquest_engine::Outcome;
use inquest_evidence::{RunId, Status};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

pub(crate) use self::gist::gists;
pub use self::{gist::Gist, words::describe_change};
use crate::{Caller, Scope, Service, ServiceError};

/// For each check, how many of a run's findings were not checked.
type Gaps<'a> = BTreeMap<&'a str, usize>;

/// How a later run differs from an earlier one.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Comparison {
    /// The earlier run.
    #[schema(value_type = String)]
    pub from: RunId,
    /// The later run.
    #[schema(value_type = String)]
    pub to: RunId,
    /// Where the two did not ask the same question.
    pub remarks: Vec<String>,
    /// Whether both reports are complete. If not, a change may lie in what one of them could not check.
    pub complete: bool,
    /// Empty if nothing changed in substance.
    pub changes: Vec<Change>,
}

/// One finding that changed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Change {
    /// In which way.
    pub kind: ChangeKind,
    /// The check's name.
    pub check: String,
    /// The earlier finding, if there was one.
    pub before: Option<Gist>,
    /// The later finding, if there is one.
    pub after: Option<Gist>,
    /// If it is found both times, the values that differ.
    pub fields: Vec<FieldChange>,
}

/// The ways in which a finding changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ChangeKind {
    /// It is found, and was not.
    Appeared,
    /// It is found both times, with other values or another severity.
    Changed,
    /// It was found, and is known to be gone.
    Resolved,
    /// Nothing is known of it any more.
    NotChecked,
    /// Nothing was known of it, and now something is.
    CheckedAgain,
}

/// One value that differs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct FieldChange {
    /// Its place in the finding's substance, with dots between names; or `severity`.
    pub path: String,
    /// What it was.
    pub before: Value,
    /// What it is.
    pub after: Value,
}

impl Service {
    /// Compares two runs that have reports.
    pub async fn compare_runs(&self, caller: &Caller, from: &str, to: &str) -> Result<Comparison, ServiceError> {
        caller.require_any(&[Scope::Run, Scope::Audit])?;
        let (from, to) = (self.run_state(caller, from).await?, self.run_state(caller, to).await?);
        let (from, to) = (from.into_report()?, to.into_report()?);
        let remarks = [
            (from.agent != to.agent, "they ran different agents or versions"),
            (from.network.id != to.network.id, "they read different networks"),
            (from.inputs != to.inputs, "they had different inputs"),
        ];
        let remarks = remarks.into_iter().filter(|(applies, _)| *applies).map(|(_, text)| text.to_owned()).collect();
        let complete = from.status == Status::Complete && to.status == Status::Complete;
        Ok(Comparison { from: from.run, to: to.run, remarks, complete, changes: changes(&gists(&from), &gists(&to)) })
    }
}

/// What differs in substance.
pub(crate) fn changes(before: &[Gist], after: &[Gist]) -> Vec<Change> {
    let partners: [fn(&Gist, &Gist) -> bool; 3] = [
        |old, new| old.about() == new.about() && old.outcome == new.outcome && differences(old, new).is_empty(),
        |old, new| old.about() == new.about(),
        // A check that was not made names no subject.
        |old, new| [old, new].iter().any(|gist| gist.outcome == Outcome::NotChecked && gist.about().is_empty()),
    ];
    let mut pairs: Vec<(Option<&Gist>, Option<&Gist>)> = after.iter().map(|new| (None, Some(new))).collect();
    let mut unpaired: Vec<_> = before.iter().collect();
    for are_partners in partners {
        unpaired.retain(|&old| {
            let fits = |new: &Gist| new.check == old.check && are_partners(old, new);
            let free = pairs.iter_mut().find(|(partner, new)| partner.is_none() && new.is_some_and(fits));
            free.map(|(partner, _)| *partner = Some(old)).is_none()
        });
    }
    pairs.extend(unpaired.into_iter().map(|old| (Some(old), None)));
    let (gaps_before, gaps_after) = (gaps(before), gaps(after));
    let change = |(old, new): (Option<&Gist>, Option<&Gist>)| {
        use Outcome::{Found, NotChecked, NotFound};
        let outcome = |gist: Option<&Gist>| gist.map(|gist| gist.outcome);
        let mut fields = Vec::new();
        let is_hidden = new.is_none() && old.is_some_and(|old| may_be_hidden(old, &gaps_before, &gaps_after));
        let kind = match (outcome(old), if is_hidden { Some(NotChecked) } else { outcome(new) }) {
            (Some(NotChecked), Some(NotChecked)) | (None | Some(NotFound), None | Some(NotFound)) => return None,
            (_, Some(NotChecked)) => ChangeKind::NotChecked,
            (Some(NotChecked), _) => ChangeKind::CheckedAgain,
            (None | Some(NotFound), Some(Found)) => ChangeKind::Appeared,
            (Some(Found), None | Some(NotFound)) => ChangeKind::Resolved,
            (Some(Found), Some(Found)) => {
                fields = Some(differences(old?, new?)).filter(|fields| !fields.is_empty())?;
                ChangeKind::Changed
            }
        };
        Some(Change { kind, check: new.or(old)?.check.clone(), before: old.cloned(), after: new.cloned(), fields })
    };
    pairs.into_iter().filter_map(change).collect()
}

/// Whether a finding may be missing only because something was not checked. A failed step goes by its tool's name, and
/// takes later steps with it, so only a gap that was there before, under an unrelated name, is known to hide nothing.
fn may_be_hidden(gone: &Gist, before: &Gaps<'_>, after: &Gaps<'_>) -> bool {
    after.iter().any(|(check, count)| {
        let is_related = gone.check.starts_with(check.trim_end_matches('s')) || *check == "inquest.report";
        is_related || Some(count) > before.get(check)
    })
}

fn gaps(gists: &[Gist]) -> Gaps<'_> {
    let mut gaps = Gaps::new();
    for gap in gists.iter().filter(|gist| gist.outcome == Outcome::NotChecked) {
        *gaps.entry(&gap.check).or_default() += 1;
    }
    gaps
}

fn differences(old: &Gist, new: &Gist) -> Vec<FieldChange> {
    let mut fields = Vec::new();
    compare("", &old.substance, &new.substance, &mut fields);
    compare("severity", &serde_json::json!(old.severity), &serde_json::json!(new.severity), &mut fields);
    fields
}

fn compare(path: &str, before: &Value, after: &Value, fields: &mut Vec<FieldChange>) {
    match (before, after) {
        (Value::Object(old), Value::Object(new)) => {
            for name in old.keys().chain(new.keys()).collect::<BTreeSet<_>>() {
                let path = if path.is_empty() { name.clone() } else { format!("{path}.{name}") };
                compare(&path, old.get(name).unwrap_or(&Value::Null), new.get(name).unwrap_or(&Value::Null), fields);
            }
        }
        _ if before == after => {}
        _ => fields.push(FieldChange { path: path.to_owned(), before: before.clone(), after: after.clone() }),
    }
}
