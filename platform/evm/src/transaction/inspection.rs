//! All that was learnt of a submission, and its findings.

use alloy::primitives::Address;
use indexmap::IndexMap;
use inquest_declaration::{Severity, Shape, ValueType};
use inquest_engine::{Finding, Output, StepError, text};
use inquest_gateway::Citations;
use inquest_policies::Network;
use serde_json::{Value, json};

use super::{
    effects::{Approval, Change, Control},
    warning::Warning,
};
use crate::wallet::Asset;

pub(super) const CHANGES: &str = "evm.tx.changes";
pub(super) const APPROVAL: &str = "evm.tx.approval";
pub(super) const CONTROL: &str = "evm.tx.control";
/// The data holds every change.
const MAX_CHANGE_LINES: usize = 40;
const MAX_TITLE_CHANGES: usize = 4;
/// For one check.
const MAX_GAP_FINDINGS: usize = 20;

#[derive(Debug, Default)]
pub(super) struct Inspection {
    /// Whose interests the report speaks for: the sender, the Safe or the signer.
    pub(super) subject: Option<Address>,
    /// `None` for a signature, which moves nothing.
    pub(super) changes: Option<Vec<Change>>,
    pub(super) change_notes: Vec<String>,
    pub(super) approvals: Vec<Approval>,
    pub(super) controls: Vec<Control>,
    pub(super) warnings: Vec<Warning>,
    pub(super) gaps: Vec<Gap>,
    pub(super) assets: IndexMap<Address, Asset>,
    /// Set if changes and approvals are only what events claim, to why.
    pub(super) doubt: Option<StepError>,
}

/// A question that was left open.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Gap {
    check: &'static str,
    what: String,
    /// `None` if a getter gave no answer.
    reason: Option<String>,
}

pub(super) fn output_shape() -> Shape {
    use ValueType::{Address, Boolean, String, Uint256};
    let change = [("party", Address), ("asset", String), ("kind", String), ("amount", String), ("token_id", Uint256)];
    let approval =
        [("owner", Address), ("spender", Address), ("asset", String), ("amount", Uint256), ("unlimited", Boolean)];
    let control = [("address", Address), ("what", String), ("before", String), ("after", String)];
    Shape::record([
        ("success", Boolean.into()),
        ("gas_used", Uint256.into()),
        ("revert", String.into()),
        ("fee", Uint256.into()),
        ("changes", Shape::list(Shape::record(change))),
        ("approvals", Shape::list(Shape::record(approval))),
        ("controls", Shape::list(Shape::record(control))),
        ("warnings", Shape::list(String)),
        ("calls", Shape::list(Shape::record([("address", Address), ("selector", ValueType::Bytes)]))),
    ])
}

impl Inspection {
    pub(super) fn warn(&mut self, kind: &'static str, severity: Severity, title: String) {
        let warning = Warning::new(kind, severity, title);
        if !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }

    /// Notes that the getter for `what` gave no answer.
    pub(super) fn unread(&mut self, check: &'static str, what: String) {
        self.gaps.push(Gap { check, what, reason: None });
    }

    pub(super) fn leave_open(&mut self, check: &'static str, what: impl Into<String>, reason: impl Into<String>) {
        let gap = Gap { check, what: what.into(), reason: Some(reason.into()) };
        if !self.gaps.contains(&gap) {
            self.gaps.push(gap);
        }
    }

    /// Every token whose amounts are shown.
    pub(super) fn tokens(&self) -> Vec<Address> {
        let moved = self.changes.iter().flatten().filter_map(|change| change.holding.token());
        let approved = self.approvals.iter().filter_map(|approval| approval.token);
        moved.chain(approved).collect::<indexmap::IndexSet<_>>().into_iter().collect()
    }

    /// `leading` opens with the result. `gap` is why any getter could not be run.
    pub(super) fn conclude(
        mut self,
        leading: Vec<Finding>,
        network: &Network,
        cites: &Citations,
        gap: Option<StepError>,
    ) -> Output {
        // Some questions take a failed read for "no", so one that no gap owns up to leaves them all open.
        if gap.is_some() && self.gaps.iter().all(|gap| gap.reason.is_some()) {
            self.unread(CHANGES, "Whether these are all of its effects and risks".into());
        }
        let subject = self.subject;
        if let Some(changes) = &mut self.changes {
            changes.sort_by_key(|change| (Some(change.party) != subject, change.party, change.is_fee, change.holding));
        }
        let changes = self.changes.as_ref().map(|changes| self.changes_finding(changes, network, cites));
        let (mut approvals, mut warnings) = (Vec::new(), self.warnings.clone());
        warnings.extend(self.changes.iter().flatten().filter_map(Change::fee_warning));
        for approval in &self.approvals {
            let asset = self.asset(approval.token);
            let (title, data) = (approval.title(asset.as_ref(), network), approval.data(asset.as_ref()));
            let severity = approval.severity(asset.as_ref());
            approvals.push(self.claim(APPROVAL, severity, title, cites).with_data(data));
            warnings.extend(approval.warnings(asset.as_ref(), network));
        }
        let controls: Vec<_> = self.controls.iter().map(|control| control.finding(cites)).collect();

        let data = |findings: &[Finding]| findings.iter().map(|finding| finding.data().clone()).collect::<Value>();
        let result = |field| leading.first().and_then(|result| result.data().get(field));
        let value = json!({
            "success": result("success"),
            "gas_used": result("gas_used"),
            "revert": result("revert"),
            "fee": result("fee"),
            "changes": changes.as_ref().and_then(|changes| changes.data().get("changes")).unwrap_or(&json!([])),
            "approvals": data(&approvals),
            "controls": data(&controls),
            "warnings": warnings.iter().map(|warning| warning.kind).collect::<Vec<_>>(),
        });
        let mut findings = leading;
        findings.extend(changes.into_iter().chain(approvals).chain(controls));
        findings.extend(warnings.iter().map(|warning| warning.finding(cites)));
        findings.extend(self.gap_findings(cites, gap));
        Output { value, findings }
    }

    fn asset(&self, token: Option<Address>) -> Option<Asset> {
        token.map(|token| self.assets.get(&token).cloned().unwrap_or_else(|| Asset::unknown(token)))
    }

    fn claim(&self, check: &str, severity: Severity, title: String, cites: &Citations) -> Finding {
        match &self.doubt {
            Some(doubt) => Finding::not_checked(check, &title, doubt.clone()),
            None => Finding::found(check, severity, title, cites),
        }
    }

    fn changes_finding(&self, changes: &[Change], network: &Network, cites: &Citations) -> Finding {
        let words = |change: &Change| change.words(self.asset(change.holding.token()).as_ref(), network);
        let own: Vec<_> =
            changes.iter().filter(|change| Some(change.party) == self.subject && !change.is_fee).collect();
        let (subject, is_whole) = (self.subject.unwrap_or_default(), self.gaps.iter().all(|gap| gap.check != CHANGES));
        let title = match own.len() {
            0 if is_whole => format!("No balance of {subject} is seen to change, fees apart"),
            0 => format!("No change in the balances of {subject} is confirmed, fees apart"),
            1..=MAX_TITLE_CHANGES => format!("{subject} {}", own.into_iter().map(words).collect::<Vec<_>>().join(", ")),
            count => format!("{count} balances of {subject} change"),
        };
        let finding = if changes.is_empty() && is_whole && self.doubt.is_none() {
            Finding::not_found(CHANGES, "No balance of ETH, tokens or NFTs is seen to change", cites)
        } else {
            self.claim(CHANGES, Severity::Info, title, cites)
        };
        let lines = changes.iter().map(|change| format!("{} {}", change.party, words(change)));
        let data = changes.iter().map(|change| change.data(self.asset(change.holding.token()).as_ref()));
        finding
            .with_details(bounded(lines.collect()))
            .with_details(bounded(self.change_notes.clone()))
            .with_data(json!({ "changes": data.collect::<Vec<_>>() }))
    }

    fn gap_findings(&self, cites: &Citations, cause: Option<StepError>) -> Vec<Finding> {
        let unanswered = cause.unwrap_or_else(|| StepError::citing("the contract gives no answer", cites.clone()));
        let mut by_check = IndexMap::<_, Vec<_>>::new();
        self.gaps.iter().for_each(|gap| by_check.entry(gap.check).or_default().push(gap));
        let mut findings = Vec::new();
        for (check, gaps) in by_check {
            findings.extend(gaps.iter().take(MAX_GAP_FINDINGS).map(|gap| {
                let own = gap.reason.as_ref().map(|reason| StepError::citing(reason, cites.clone()));
                Finding::not_checked(check, &gap.what, own.unwrap_or_else(|| unanswered.clone()))
            }));
            if gaps.len() > MAX_GAP_FINDINGS {
                let what = text::count(gaps.len() - MAX_GAP_FINDINGS, "further effect");
                findings.push(Finding::not_checked(check, &what, unanswered.clone()));
            }
        }
        findings
    }
}

fn bounded(mut lines: Vec<String>) -> Vec<String> {
    if lines.len() > MAX_CHANGE_LINES {
        let rest = lines.split_off(MAX_CHANGE_LINES);
        lines.push(format!("… and {} more", rest.len()));
    }
    lines
}
