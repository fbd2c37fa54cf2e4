//! What a watch last knew of each finding, and so which changes are news.

use inquest_engine::Outcome;
use serde::{Deserialize, Serialize};

use crate::{Change, ChangeKind, Gist, compare::changes};

/// A run that cannot check something erases nothing from this.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Baseline {
    /// Each finding as it was when it was last checked.
    known: Vec<Gist>,
    /// The gaps that stood beside those findings, and so cannot be what hides one.
    harmless: Vec<Gist>,
    /// What the latest run could not check.
    pub(super) unchecked: Vec<Gist>,
}

impl Baseline {
    /// Takes in a run's findings, and gives the news among them, gravest first.
    pub(super) fn advance(&mut self, now: Vec<Gist>) -> Vec<Change> {
        let mut news = changes(&[self.known.as_slice(), &self.harmless].concat(), &now);
        let (gaps, mut known): (Vec<_>, Vec<_>) = now.into_iter().partition(|it| it.outcome == Outcome::NotChecked);
        let lost = news.iter().filter(|change| change.kind == ChangeKind::NotChecked).flat_map(|change| &change.before);
        let lost: Vec<_> = lost.cloned().collect();
        let harmless = gaps.iter().filter(|gap| lost.is_empty() || holds(&self.harmless, gap)).cloned().collect();
        known.extend(lost.iter().cloned());
        news.retain(|change| match (change.kind, &change.before, &change.after) {
            (ChangeKind::NotChecked, Some(gist), _) | (ChangeKind::NotChecked, None, Some(gist)) => {
                !holds(&self.unchecked, gist)
            }
            (ChangeKind::CheckedAgain, _, first_answer) => {
                first_answer.as_ref().is_some_and(|it| it.outcome == Outcome::Found)
            }
            _ => true,
        });
        news.sort_by_key(|change| {
            std::cmp::Reverse(change.before.iter().chain(&change.after).map(|it| it.severity).max())
        });
        *self = Self { known, harmless, unchecked: [gaps, lost].concat() };
        news
    }
}

fn holds(list: &[Gist], gist: &Gist) -> bool {
    list.iter().any(|it| it.check == gist.check && it.subject == gist.subject)
}

#[cfg(test)]
mod tests {
    use inquest_declaration::Severity;
    use serde_json::json;

    use super::*;

    /// The news of each run after the first. A run finds the owner `a` or `b`, finds none (`-`), cannot check (`?`),
    /// or loses the finding to a failed step (`!`).
    fn news(runs: &str) -> Vec<Option<ChangeKind>> {
        let mut baseline = Baseline::default();
        let gist = |run| {
            let (outcome, substance) = match run {
                '?' | '!' => (Outcome::NotChecked, json!({})),
                '-' => (Outcome::NotFound, json!({})),
                owner => (Outcome::Found, json!({"owner": owner})),
            };
            let (check, subject, title) =
                (if run == '!' { "evm.call" } else { "owner" }.into(), String::new(), String::new());
            Gist { check, subject, outcome, severity: Severity::Info, title, substance, evidence: Vec::new() }
        };
        runs.chars().map(|run| baseline.advance(vec![gist(run)]).first().map(|change| change.kind)).skip(1).collect()
    }

    #[test]
    fn a_gap_is_told_once_and_hides_no_change() {
        use ChangeKind::{Appeared, Changed, CheckedAgain, NotChecked, Resolved};
        assert_eq!(news("aa??a"), [None, Some(NotChecked), None, None]);
        assert_eq!(news("a!!!a"), [Some(NotChecked), None, None, None]);
        assert_eq!(news("a?bb"), [Some(NotChecked), Some(Changed), None]);
        assert_eq!(news("a?-"), [Some(NotChecked), Some(Resolved)]);
        assert_eq!(news("-?a"), [Some(NotChecked), Some(Appeared)]);
        assert_eq!(news("??a"), [None, Some(CheckedAgain)]);
        assert_eq!(news("?-?"), [None, Some(NotChecked)]);
    }
}
