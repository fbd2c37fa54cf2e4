//! What a finding says in substance. A field counts unless it is known to move by itself.

use std::collections::HashMap;

use inquest_declaration::Severity;
use inquest_engine::{FindingOrigin, Outcome, Report, ReportFinding, ReportOutput};
use inquest_evidence::ItemId;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use utoipa::ToSchema;

/// Fields of tools' findings: where and when a run read, how it probed, and amounts that any trade moves.
const MOVING_FIELDS: &str = "block from_block to_block complete slot epoch searched demonstration expected trials sent \
    received balance balance_multiplied nonce next_nonce total_supply supply withheld_amount gas_used gas_price fee \
    priority_fee compute_units logs";
/// Checks whose data moves as a whole. Their outcome and severity count.
const MOVING_CHECKS: &str = "evm.holders evm.holdings evm.approvals evm.tx.trace solana.holders solana.holdings \
    solana.market solana.liquidity sources.price sources.history inquest.disagreement";
/// Fields that tell one check's findings apart.
const SUBJECT_FIELDS: &str = "address token asset target spender token_id type what which";
/// Lists whose order means something.
const ORDERED_FIELDS: &str = "chain hops calls instructions";
/// A creator's number moves if its name has one of these words, in the singular or plural.
const MOVING_WORDS: &str = "age amount apr apy balance block cap count epoch gas height held hold holding liquidity \
    nonce percent price reserve share slot supply time timestamp total tvl usd value volume";
/// It counts all the same if the name has one of these.
const SETTLED_WORDS: &str = "decimal delay deployed fee limit max maximum min minimum signer tax threshold version";
/// Parts a subject from the number that makes it unique.
const ORDINAL: char = '#';

/// A finding or an output field, as it is compared.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Gist {
    /// The check's name, or `output.NAME`.
    pub check: String,
    /// What tells it from the check's other findings; it may be empty.
    pub subject: String,
    /// `found`, `not_found` or `not_checked`.
    #[schema(value_type = String)]
    pub outcome: Outcome,
    /// How much it matters.
    #[schema(value_type = String)]
    pub severity: Severity,
    /// Its one line.
    pub title: String,
    /// Its data, without block numbers, probes and amounts that always move.
    pub substance: Value,
    /// The items of its run that it rests on.
    #[schema(value_type = Vec<String>)]
    pub evidence: Vec<ItemId>,
}

/// A report's findings and output fields. Check and subject together are unique. A model's claims are left out.
pub(crate) fn gists(report: &Report) -> Vec<Gist> {
    let findings = report.findings.iter().filter(|finding| finding.origin != FindingOrigin::Ai).map(Gist::of_finding);
    let mut seen = HashMap::new();
    let number = |mut gist: Gist| {
        let count: &mut u32 = seen.entry((gist.check.clone(), gist.subject.clone())).or_default();
        *count += 1;
        if *count > 1 {
            gist.subject = format!("{}{ORDINAL}{count}", gist.subject);
        }
        gist
    };
    findings.chain(report.outputs.iter().map(Gist::of_output)).map(number).collect()
}

impl Gist {
    pub(super) fn of_finding(finding: &ReportFinding) -> Self {
        let ReportFinding { check, outcome, severity, title, origin, data, evidence, .. } = finding.clone();
        let (subject, substance) = match origin {
            FindingOrigin::Tool => (subject(&data), of_tool(&check, data)),
            _ => (String::new(), of_creator(&check, &title, data)),
        };
        let substance = if outcome == Outcome::Found { substance } else { json!({}) };
        Self { check, subject, outcome, severity, title, substance, evidence }
    }

    fn of_output(ReportOutput { name, label, value, text, reason, evidence, .. }: &ReportOutput) -> Self {
        Self {
            check: format!("output.{name}"),
            subject: String::new(),
            outcome: if reason.is_some() { Outcome::NotChecked } else { Outcome::Found },
            severity: Severity::Info,
            title: format!("{label}: {}", reason.as_ref().unwrap_or(text)),
            substance: without_moving_numbers(json!({ name: value }), false),
            evidence: evidence.clone(),
        }
    }

    /// Its subject without the number, which shifts when an earlier finding goes.
    pub(super) fn about(&self) -> &str {
        self.subject.split(ORDINAL).next().unwrap_or_default()
    }
}

fn is_among(list: &str, name: &str) -> bool {
    list.split(' ').any(|listed| listed == name)
}

fn subject(data: &Value) -> String {
    SUBJECT_FIELDS.split(' ').filter_map(|field| data.get(field)?.as_str()).collect::<Vec<_>>().join(" ")
}

fn of_tool(check: &str, data: Value) -> Value {
    let Value::Object(mut fields) = data else { return data };
    match check {
        _ if is_among(MOVING_CHECKS, check) => fields.clear(),
        "evm.liquidity" => fields.retain(|name, _| name == "status"),
        "evm.proxy" => drop(fields.shift_remove("selector")),
        "evm.approval" if fields.get("unlimited") == Some(&true.into()) => drop(fields.shift_remove("amount")),
        "solana.transfer" => drop(fields.shift_remove("holder")),
        "evm.trade" => {
            // The deepest pool changes with prices, and a limit's size is only narrowed down by trades.
            fields.retain(|name, _| !is_among("pool exchange pool_fee_bps", name));
            let limits = fields.get_mut("limits").and_then(Value::as_object_mut).into_iter().flat_map(Map::values_mut);
            limits.for_each(|limit| *limit = (!limit.is_null()).into());
        }
        "solana.account" => {
            if let Some(Value::Object(state)) = fields.get_mut("state") {
                state.retain(|name, value| !is_number(value) || has_word(SETTLED_WORDS, name) || name == "commission");
            }
        }
        _ => {}
    }
    without_moving_fields(fields.into(), false)
}

fn without_moving_fields(value: Value, is_ordered: bool) -> Value {
    match value {
        Value::Object(fields) => {
            let kept = fields.into_iter().filter(|(name, _)| !is_among(MOVING_FIELDS, name));
            kept.map(|(name, value)| (name.clone(), without_moving_fields(value, is_among(ORDERED_FIELDS, &name))))
                .collect()
        }
        Value::Array(elements) => {
            let kept = elements.into_iter().filter(|element| element.get("is_fee") != Some(&true.into()));
            let mut kept: Vec<_> = kept.map(|element| without_moving_fields(element, false)).collect();
            if !is_ordered {
                kept.sort_by_cached_key(Value::to_string);
            }
            kept.into()
        }
        plain => plain,
    }
}

/// A creator's values may stand only in the title, so it counts too. Its numbers move, unless it or the check
/// speaks of something settled; even then one moves that follows a word such as "block".
fn of_creator(check: &str, title: &str, data: Value) -> Value {
    let is_amount =
        |word: &str| is_number(&word.trim_matches(|it: char| !it.is_alphanumeric()).replace(',', "").into());
    let is_settled = has_word(SETTLED_WORDS, &format!("{check} {title}"));
    let mut words: Vec<_> = title.split(' ').collect();
    let mut name = "";
    for word in &mut words {
        if is_amount(word) && (!is_settled || has_word(MOVING_WORDS, name)) {
            *word = "…";
        }
        name = word;
    }
    json!({ "title": words.join(" "), "data": without_moving_numbers(data, false) })
}

fn without_moving_numbers(value: Value, moves: bool) -> Value {
    match value {
        Value::Object(fields) => {
            let kept = fields.into_iter().map(|(name, value)| {
                let moves = (moves || has_word(MOVING_WORDS, &name)) && !has_word(SETTLED_WORDS, &name);
                (name, without_moving_numbers(value, moves))
            });
            kept.collect()
        }
        Value::Array(elements) => elements.into_iter().map(|element| without_moving_numbers(element, moves)).collect(),
        plain if moves && is_number(&plain) => "…".into(),
        plain => plain,
    }
}

fn has_word(list: &str, name: &str) -> bool {
    let name = name.to_lowercase();
    name.split(|it: char| !it.is_alphabetic())
        .any(|word| is_among(list, word) || is_among(list, word.trim_end_matches('s')))
}

/// Amounts are decimal strings.
fn is_number(value: &Value) -> bool {
    let is_decimal = |text: &str| {
        let digits = text.strip_prefix('-').unwrap_or(text).replacen('.', "", 1);
        !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit())
    };
    value.is_number() || value.as_str().is_some_and(is_decimal)
}
