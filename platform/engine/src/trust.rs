//! Tells what came of proving and cross-checking a run's reads.

use std::collections::BTreeMap;

use inquest_declaration::Severity;
use inquest_gateway::{Citations, ReadId, Shortfall, Standing, Terms, Transcript};
use serde_json::json;

use crate::{Finding, ReportTrust, StepError, text};

/// More disagreements than this are only counted. The replay gives them all.
const MAX_LISTED: usize = 20;

pub(crate) fn summary(transcript: &Transcript, terms: Terms) -> ReportTrust {
    let mut summary = ReportTrust { vouched_by: transcript.voucher, ..ReportTrust::default() };
    for (_, standing) in used(transcript).filter(|_| terms.prove || terms.cross_check) {
        *match standing.dispute {
            Some(_) => summary.disputed.get_or_insert_default(),
            None => summary.reads.entry(standing.trust).or_default(),
        } += 1;
        if let Some(Shortfall::Unprovable(kind)) = standing.shortfall
            && !summary.unprovable.iter().any(|known| known == kind)
        {
            summary.unprovable.push(kind.to_owned());
        }
    }
    summary
}

/// One finding for all disagreements, and one for each kind of check that could not be made.
pub(crate) fn findings(transcript: &Transcript) -> Vec<Finding> {
    let disputes = Reasons::of(transcript, |standing| standing.dispute.as_ref());
    let no_proof = Reasons::of(transcript, |standing| match &standing.shortfall {
        Some(Shortfall::NoProof(why)) => Some(why),
        _ => None,
    });
    let no_second = Reasons::of(transcript, |standing| match &standing.shortfall {
        Some(Shortfall::NoSecond(why)) => Some(why),
        _ => None,
    });
    let disagreement = disputes.map(|Reasons { first, listed, cites, count }| {
        let title = format!("What a provider said is contradicted, and nothing here rests on it: {first}");
        Finding::found("inquest.disagreement", Severity::High, title, &cites)
            .with_data(json!({ "reads": count, "disagreements": listed }))
            .with_details(listed.into_iter().skip(1).map(|how| format!("Also: {how}")))
    });
    let no_proof = no_proof.map(|reasons| reasons.unmade("inquest.proof", "No proof was had"));
    let no_second = no_second.map(|reasons| reasons.unmade("inquest.cross_check", "No second answer was had"));
    [disagreement, no_proof, no_second].into_iter().flatten().collect()
}

/// The reads that steps got, which leaves out mere hints.
fn used(transcript: &Transcript) -> impl Iterator<Item = (ReadId, &Standing)> {
    let reads = transcript.step_cites.iter().flat_map(Citations::reads);
    reads.filter_map(|read| Some((read, transcript.standing(read)?))).collect::<BTreeMap<_, _>>().into_iter()
}

/// Reads that have something in common, and its distinct reasons.
struct Reasons {
    first: String,
    listed: Vec<String>,
    /// One read for each listed reason.
    cites: Citations,
    count: usize,
}

impl Reasons {
    fn of(transcript: &Transcript, reason_of: fn(&Standing) -> Option<&String>) -> Option<Self> {
        let (mut listed, mut reads, mut count) = (Vec::new(), Vec::new(), 0);
        for (read, reason) in used(transcript).filter_map(|(read, standing)| Some((read, reason_of(standing)?))) {
            count += 1;
            if listed.len() < MAX_LISTED && !listed.contains(reason) {
                listed.push(reason.clone());
                reads.push(read);
            }
        }
        Some(Self { first: listed.first()?.clone(), listed, cites: reads.into_iter().collect(), count })
    }

    fn unmade(self, check: &str, what: &str) -> Finding {
        let what = format!("{what} for {}", text::count(self.count, "read"));
        Finding::not_checked(check, &what, StepError::citing(self.first, self.cites))
            .with_data(json!({ "reads": self.count, "reasons": self.listed }))
    }
}
