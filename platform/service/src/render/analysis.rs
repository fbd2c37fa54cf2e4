//! A report's AI-assisted part, which stands apart from its findings.

use inquest_engine::{DropReason, FindingOrigin, Report, ReportAnalysis, text};

use super::{Page, outline, page::Entry, report::entry};
use crate::Description;

pub(super) fn section(page: &mut Page, report: &Report) {
    let claims = report.findings.iter().filter(|finding| finding.origin == FindingOrigin::Ai).map(entry);
    let heading = "AI-assisted analysis (a model's words, which may be wrong)";
    page.section(Some(heading), claims.chain(outline::analysis_remarks(report).map(Entry::from)));
}

impl From<&Description> for Page {
    fn from(draft: &Description) -> Self {
        let mut page = Self::default();
        page.title(format!("AI-assisted draft of a description of {}", draft.agent));
        page.line(draft.description.clone());
        page.section(None, [summary(&draft.analysis), format!("Run {} holds the exchange", draft.run)]);
        page
    }
}

pub(crate) fn summary(analysis: &ReportAnalysis) -> String {
    let ReportAnalysis { model, kept, dropped, dropped_for, not_shown, .. } = analysis;
    let reasons: Vec<_> = dropped_for.iter().map(|(reason, count)| format!("{count} {}", in_words(*reason))).collect();
    let reasons = if reasons.is_empty() { String::new() } else { format!(" ({})", reasons.join(", ")) };
    let unseen = match not_shown {
        0 => String::new(),
        parts => format!("; it was not shown {} of the run, for length", text::count(*parts as usize, "part")),
    };
    format!("{} by {model} kept, {dropped} dropped{reasons}{unseen}", text::count(*kept as usize, "claim"))
}

fn in_words(reason: DropReason) -> &'static str {
    match reason {
        DropReason::Malformed => "malformed",
        DropReason::Citation => "not citing this run's evidence",
        DropReason::Address => "with an address that is not in the cited evidence",
        DropReason::Amount => "with an amount that is not in the cited evidence",
        DropReason::Uncheckable => "with a shortened address or an amount in words",
        DropReason::Verdict => "giving a verdict",
        DropReason::Surplus => "repeated or over a limit",
    }
}
