//! Holds a model's claims to the evidence that they cite.

use std::{
    cell::OnceCell,
    collections::{BTreeMap, BTreeSet},
    sync::LazyLock,
};

use inquest_evidence::{Item, ItemId};
use regex::Regex;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    contents::{Contents, decimals_in, stated_decimals},
    quotes::{Quote, pattern, quotes_in},
};
use crate::{FindingOrigin, Report};

pub(super) const MAX_CLAIMS: usize = 12;
pub(super) const MAX_CLAIM_CHARS: usize = 500;
pub(super) const MAX_CITATIONS: usize = 16;

/// `Safe` alone is the name of a wallet.
static VERDICT: LazyLock<Regex> = LazyLock::new(|| pattern(r"\b(safe|SAFE|Safe to|[Rr]isk-free)\b"));

/// Why a claim is not in the report.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DropReason {
    /// It is no claim, has no words or too many, or cites too much.
    Malformed,
    /// It cites nothing, or something that is not this run's evidence.
    Citation,
    /// It quotes an address that its items do not hold.
    Address,
    /// It quotes an amount that its items do not hold.
    Amount,
    /// It shortens an address, or has an amount in words.
    Uncheckable,
    /// It calls something safe, which no report does.
    Verdict,
    /// It repeats another, or is past the limit on claims or on the report's size.
    Surplus,
}

/// A claim that passed.
#[derive(Clone, Debug)]
pub(super) struct Claim {
    pub(super) text: String,
    pub(super) evidence: Vec<ItemId>,
}

/// The items that claims may cite, each decoded when it is first needed.
pub(super) struct Examiner<'a> {
    items: BTreeMap<ItemId, (&'a Item, OnceCell<Contents>)>,
    decimals: BTreeSet<i32>,
}

impl<'a> Examiner<'a> {
    pub(super) fn new(items: &'a [Item], report: &Report) -> Self {
        let of_tools = report.findings.iter().filter(|finding| finding.origin == FindingOrigin::Tool);
        let decimals = of_tools.flat_map(|finding| stated_decimals(&finding.data.to_string()));
        Self {
            items: items.iter().map(|item| (item.header.id, (item, OnceCell::new()))).collect(),
            decimals: decimals.chain(items.iter().flat_map(decimals_in)).collect(),
        }
    }

    /// The verdict on each claim of an answer; `None` if it is not a list of claims.
    pub(super) fn examine(&self, answer: &str) -> Option<Vec<Result<Claim, DropReason>>> {
        // A server that ignores the schema may wrap the JSON in prose or a code fence.
        let json: Value = serde_json::from_str(answer.get(answer.find('{')?..=answer.rfind('}')?)?).ok()?;
        let mut kept = BTreeSet::new();
        let verdicts = json.get("claims")?.as_array()?.iter().enumerate().map(|(position, claim)| {
            let claim = if position < MAX_CLAIMS { self.check(claim)? } else { return Err(DropReason::Surplus) };
            if kept.insert(claim.text.clone()) { Ok(claim) } else { Err(DropReason::Surplus) }
        });
        Some(verdicts.collect())
    }

    fn check(&self, claim: &Value) -> Result<Claim, DropReason> {
        let text = claim.get("text").and_then(Value::as_str).ok_or(DropReason::Malformed)?;
        let text = crate::text::one_line(text);
        let cited = claim.get("evidence").and_then(Value::as_array).ok_or(DropReason::Citation)?;
        if !text.contains(char::is_alphabetic) || text.chars().count() > MAX_CLAIM_CHARS || cited.len() > MAX_CITATIONS
        {
            return Err(DropReason::Malformed);
        }
        let cited: Option<BTreeMap<_, _>> =
            cited.iter().map(|id| self.items.get_key_value(&id.as_str()?.parse().ok()?)).collect();
        let cited = cited.filter(|cited| !cited.is_empty()).ok_or(DropReason::Citation)?;
        let is_held = |quote: &Quote| {
            cited
                .values()
                .any(|(item, contents)| contents.get_or_init(|| Contents::of(item)).holds(quote, &self.decimals))
        };
        match quotes_in(&text).into_iter().find(|quote| !is_held(quote)) {
            Some(Quote::Identifier(_)) => Err(DropReason::Address),
            Some(Quote::Amount(..) | Quote::ShortHex(_)) => Err(DropReason::Amount),
            Some(Quote::Unreadable) => Err(DropReason::Uncheckable),
            None if VERDICT.is_match(&text) => Err(DropReason::Verdict),
            None => Ok(Claim { text, evidence: cited.into_keys().copied().collect() }),
        }
    }
}
