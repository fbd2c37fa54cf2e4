//! A report boiled down to one row, in which what is not known says so.

use std::cmp::Reverse;

use inquest_declaration::Severity;
use inquest_engine::{Outcome, Report, ReportFinding, StepStatus, text};
use inquest_evidence::{RunId, Status};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::render::outline;

/// Where one of these is open, it is not known which other checks would apply.
const DECIDING_CHECKS: [&str; 4] = ["evm.account", "solana.account", "solana.pool", "inquest.report"];

/// A value, or why there is none.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Fact {
    #[default]
    NotChecked,
    NotApplicable,
    NotFound,
    #[serde(untagged)]
    Known(Value),
}

/// The default is that of a row with no report. The fields' order is the columns'.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Facts {
    pub(super) kind: Fact,
    pub(super) name: Fact,
    pub(super) symbol: Fact,
    pub(super) mint: Fact,
    pub(super) seize: Fact,
    pub(super) restrict: Fact,
    pub(super) fee: Fact,
    pub(super) upgrade: Fact,
    pub(super) sellable: Fact,
    pub(super) buy_tax_bps: Fact,
    pub(super) sell_tax_bps: Fact,
    pub(super) liquidity: Fact,
    /// Amounts carry their unit, so that no spreadsheet takes them for numbers and rounds them.
    pub(super) total_supply: Fact,
    pub(super) balance: Fact,
    pub(super) block: Fact,
}

/// Something that was found, above `info`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Headline {
    pub(super) check: String,
    pub(super) severity: Severity,
    pub(super) title: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Summary {
    pub(super) run: RunId,
    pub(super) time: Timestamp,
    pub(super) status: Status,
    pub(super) address: String,
    pub(super) network: String,
    pub(super) highest_severity: Severity,
    pub(super) facts: Facts,
    pub(super) findings: Vec<Headline>,
    pub(super) not_checked: Vec<String>,
}

impl Summary {
    pub(super) fn of(report: &Report, time: Timestamp) -> Self {
        let reading = Reading::of(report);
        let with_outcome = |outcome| report.findings.iter().filter(move |finding| finding.outcome == outcome);
        let mut findings: Vec<_> = with_outcome(Outcome::Found)
            .filter(|finding| finding.severity > Severity::Info)
            .map(|it| Headline { check: it.check.clone(), severity: it.severity, title: it.title.clone() })
            .collect();
        findings.sort_by_key(|finding| Reverse(finding.severity));
        let refusals = outline::unexplained_refusals(report).map(|refusal| format!("Refused: {}", refusal.message));
        let not_checked = with_outcome(Outcome::NotChecked).map(|finding| finding.title.clone()).chain(refusals);
        Self {
            run: report.run,
            time,
            status: report.status,
            address: report.inputs.get("address").map(text::shown).unwrap_or_default(),
            network: report.network.id.clone(),
            highest_severity: Severity::ALL
                .into_iter()
                .filter(|bar| report.reaches(*bar))
                .max()
                .unwrap_or(Severity::Info),
            facts: reading.facts(),
            findings,
            not_checked: not_checked.chain(reading.untried()).collect(),
        }
    }
}

struct Reading<'r> {
    report: &'r Report,
    /// Whether a check that is absent was left out because it does not apply.
    is_whole: bool,
}

impl<'r> Reading<'r> {
    const TOKEN_POWERS: [&'static str; 4] = ["power.mint", "power.seize", "power.restrict", "power.fee"];

    fn of(report: &'r Report) -> Self {
        let is_open = |it: &ReportFinding| it.outcome == Outcome::NotChecked && DECIDING_CHECKS.contains(&&*it.check);
        let has_failed_step = report.steps.iter().any(|step| step.status == StepStatus::Failed);
        Self { report, is_whole: !has_failed_step && !report.findings.iter().any(is_open) }
    }

    fn facts(&self) -> Facts {
        let [mint, seize, restrict, fee] = Self::TOKEN_POWERS.map(|check| self.power(check, self.absent_for_token()));
        let of_token = |field| match self.token() {
            Some(token) => token.data.get(field).map_or(Fact::NotChecked, |value| self.label(value)),
            None => self.absent(),
        };
        let of_trade = |field| match self.found("trade").and_then(|trade| trade.data.get(field)) {
            Some(value) if !value.is_null() => Fact::Known(value.clone()),
            _ => self.unless_checked("trade"),
        };
        Facts {
            kind: self.kind().map_or(Fact::NotChecked, |kind| Fact::Known(kind.into())),
            name: of_token("name"),
            symbol: of_token("symbol"),
            mint,
            seize,
            restrict,
            fee,
            upgrade: self.power("power.upgrade", self.absent()),
            sellable: of_trade("sellable"),
            buy_tax_bps: of_trade("buy_tax_bps"),
            sell_tax_bps: of_trade("sell_tax_bps"),
            liquidity: self.liquidity(),
            total_supply: self.token().map_or(self.absent(), supply),
            balance: self.found("account").and_then(balance).unwrap_or_default(),
            block: self.report.network.block.as_ref().map_or(Fact::NotApplicable, |it| Fact::Known(it.number.into())),
        }
    }

    /// What one expects to learn of a token, and its report passes over.
    fn untried(&self) -> impl Iterator<Item = String> {
        let checks = Self::TOKEN_POWERS.into_iter().chain(["trade"]);
        let absent: Vec<_> = checks.filter(|check| self.findings(check).next().is_none()).collect();
        let names = absent.join(", ").replace("power.", "").replace("trade", "a sale");
        (self.token().is_some() && !absent.is_empty()).then(|| format!("Not tried: {names}")).into_iter()
    }

    fn kind(&self) -> Option<&'r str> {
        let account = self.found("account").or_else(|| self.findings("account").next())?;
        Some(match account.data.get("kind")?.as_str()? {
            _ if account.data.get("exists") == Some(&false.into()) => "unused",
            _ if self.found("pool").is_some() => "pool",
            _ if self.token().is_some() => "token",
            "eoa" => "wallet",
            "delegated" => "delegated_wallet",
            "mint" => "token",
            kind => kind,
        })
    }

    /// The worst of its findings, since a pool's report also has its token's.
    fn power(&self, check: &'static str, if_absent: Fact) -> Fact {
        let found = self.findings(check).filter(|finding| finding.outcome == Outcome::Found);
        match found.map(|finding| finding.severity).max() {
            Some(severity) => Fact::Known(format!("found: {}", severity.as_str()).into()),
            None if self.has(check, Outcome::NotChecked) => Fact::NotChecked,
            // The step that failed may have been the one for a pool's token.
            None if self.found("pool").is_some() && !self.is_whole => Fact::NotChecked,
            None if self.has(check, Outcome::NotFound) => Fact::NotFound,
            None => if_absent,
        }
    }

    fn liquidity(&self) -> Fact {
        let status = self.found("liquidity").and_then(|finding| finding.data.get("status"));
        let is_free = |it: &ReportFinding| it.data.get("withdrawable_bps").and_then(Value::as_u64) > Some(0);
        Fact::Known(match status {
            Some(status) => status.clone(),
            None if self.findings("liquidity").any(is_free) => "withdrawable".into(),
            None if self.has("liquidity", Outcome::NotChecked) => return Fact::NotChecked,
            None if self.has("liquidity", Outcome::Found) => "unknown".into(),
            None if self.has("liquidity", Outcome::NotFound) => "not_withdrawable".into(),
            None => return self.unless_checked("trade"),
        })
    }

    /// A token's name or symbol, which on Solana is in another account.
    fn label(&self, value: &Value) -> Fact {
        match value {
            Value::Null if self.has("metadata", Outcome::NotChecked) => Fact::NotChecked,
            Value::Null => Fact::NotFound,
            label => Fact::Known(label.clone()),
        }
    }

    /// For a value that this check did not give.
    fn unless_checked(&self, check: &'static str) -> Fact {
        if self.findings(check).next().is_some() { Fact::NotChecked } else { self.absent_for_token() }
    }

    fn absent_for_token(&self) -> Fact {
        if self.token().is_some() { Fact::NotChecked } else { self.absent() }
    }

    fn absent(&self) -> Fact {
        if self.is_whole { Fact::NotApplicable } else { Fact::NotChecked }
    }

    fn token(&self) -> Option<&'r ReportFinding> {
        self.found("token").or_else(|| self.found("mint"))
    }

    fn found(&self, check: &'static str) -> Option<&'r ReportFinding> {
        self.findings(check).find(|finding| finding.outcome == Outcome::Found)
    }

    fn has(&self, check: &'static str, outcome: Outcome) -> bool {
        self.findings(check).any(|finding| finding.outcome == outcome)
    }

    /// Those of a check of either family, which is named without `evm.` or `solana.`.
    fn findings(&self, check: &'static str) -> impl Iterator<Item = &'r ReportFinding> + use<'r> {
        self.report.findings.iter().filter(move |it| it.check.split_once('.').is_some_and(|(_, name)| name == check))
    }
}

fn supply(token: &ReportFinding) -> Fact {
    let decimals = token.data.get("decimals").and_then(Value::as_u64).and_then(|decimals| decimals.try_into().ok());
    match (token.data.get("total_supply").or(token.data.get("supply")), decimals) {
        (Some(Value::String(units)), Some(decimals)) => amount(units, decimals, "tokens"),
        (Some(Value::String(units)), None) => amount(units, 0, "base units"),
        (Some(_), _) => Fact::NotFound,
        (None, _) => Fact::NotChecked,
    }
}

fn balance(account: &ReportFinding) -> Option<Fact> {
    let (decimals, unit) = if account.check.starts_with("evm.") { (18, "ETH") } else { (9, "SOL") };
    Some(amount(account.data.get("balance")?.as_str()?, decimals, unit))
}

/// Digits are not grouped, since many readers take a comma for the start of a fraction.
fn amount(base_units: &str, decimals: u8, unit: &str) -> Fact {
    Fact::Known(format!("{} {unit}", text::amount(base_units, decimals).replace(',', "")).into())
}
