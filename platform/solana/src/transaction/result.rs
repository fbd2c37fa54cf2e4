//! `solana.tx.result`: whether it succeeds, what it costs, and its instructions.

use inquest_declaration::Severity;
use inquest_engine::{Finding, Output, StepError, text};
use serde_json::{Map, Value, json};
use solana_transaction_error::TransactionError;

use super::{
    Inspection, effects,
    instructions::{self, Instruction},
    listed,
    parties::Parties,
    resolved::Resolved,
    stated::Stated,
    warnings,
};
use crate::token::sol;

const CHECK: &str = "solana.tx.result";
/// The end of a log says why a transaction failed.
const SHOWN_LOGS: usize = 8;
const MAX_LOG_CHARS: usize = 300;

pub(super) fn data(inspection: &Inspection) -> Map<String, Value> {
    let Inspection { transaction, is_mined, error, fee, .. } = inspection;
    let fields = [
        ("success", json!(error.is_none())),
        ("error", json!(error.as_ref().map(|error| text::abridged(&error.0)))),
        ("error_message", json!(cause(inspection))),
        ("mined", json!(is_mined)),
        ("slot", json!(inspection.slot)),
        ("fee", json!(fee.total.to_string())),
        ("priority_fee", json!(fee.priority.to_string())),
        ("offered_priority_fee", json!((!is_mined).then(|| fee.offered.to_string()))),
        ("compute_units", json!(inspection.units)),
        ("logs", last_logs(inspection).map(|line| text::cut(line, MAX_LOG_CHARS)).collect()),
    ];
    let fields = fields.into_iter().map(|(name, value)| (name.to_owned(), value));
    fields.chain(message_data(transaction, &inspection.instructions)).collect()
}

fn message_data(transaction: &Resolved, instructions: &[Instruction]) -> Map<String, Value> {
    let fields = [
        ("broadcast", json!(false)),
        ("version", json!(transaction.version())),
        ("fee_payer", json!(transaction.fee_payer())),
        ("accounts", transaction.accounts_data()),
        ("instructions", instructions.iter().map(Instruction::data).collect()),
    ];
    fields.into_iter().map(|(name, value)| (name.to_owned(), value)).collect()
}

pub(super) fn finding(inspection: &Inspection) -> Finding {
    let Inspection { transaction, is_mined, slot, instructions, .. } = inspection;
    let (severity, title) = match (cause(inspection), is_mined) {
        (None, false) => (Severity::Info, "The transaction would succeed".into()),
        (None, true) => (Severity::Info, format!("The transaction succeeded in slot {slot}")),
        (Some(cause), false) => (Severity::Medium, format!("The transaction would fail: {cause}")),
        (Some(cause), true) => (Severity::Medium, format!("The transaction failed in slot {slot}: {cause}")),
    };
    let mut lines = vec![basis(inspection), cost(inspection)];
    lines.extend(message_lines(transaction, instructions));
    lines.extend(last_logs(inspection).map(|line| format!("Log: {:?}", text::cut(line, MAX_LOG_CHARS))));
    if inspection.error.is_some() && !is_mined {
        lines.push("A transaction that fails now can succeed later, once other accounts have changed.".into());
        lines.extend(intentions(instructions));
    }
    Finding::found(CHECK, severity, title, &inspection.cites).with_details(lines).with_data(data(inspection).into())
}

/// What can be told of a message that could not be simulated.
pub(super) fn not_run(transaction: &Resolved, error: StepError) -> Output {
    let instructions = instructions::decode(transaction, &[]).unwrap_or_default();
    let data = Value::from(message_data(transaction, &instructions));
    let nonce = warnings::durable_nonce(transaction, &instructions, None, &error.cites);
    let finding = Finding::not_checked(CHECK, "What the transaction would do", error)
        .with_details(["Nothing was broadcast, and nothing was simulated.".to_owned()])
        .with_details(message_lines(transaction, &instructions))
        .with_details(intentions(&instructions))
        .with_data(data.clone());
    Output { value: data, findings: [finding].into_iter().chain(nonce).collect() }
}

fn basis(Inspection { is_mined, keeps_nonce, slot, before, .. }: &Inspection) -> String {
    if *is_mined {
        return format!("Nothing was broadcast: this is the node's record of a transaction of slot {slot}.");
    }
    let lifetime = if *keeps_nonce { "its durable nonce in place" } else { "the blockhash replaced" };
    let mut line =
        format!("Nothing was broadcast. It was simulated at slot {slot}, with signature checks off and {lifetime}.");
    let slots = before.slots();
    if slots.iter().any(|read_at| read_at != slot) {
        line += &format!(" Its accounts were first read at slot {}.", listed(slots));
    }
    line
}

fn cost(Inspection { transaction, is_mined, fee, units, error, .. }: &Inspection) -> String {
    if fee.total == 0 && error.is_some() {
        return "No block would take it, so it would pay no fee.".into();
    }
    let mut line = format!("The fee is {}, paid by {}", sol(fee.total), transaction.fee_payer());
    if fee.priority > 0 {
        line += &format!("; {} of it is a priority fee", sol(fee.priority));
    }
    if !is_mined && fee.offered != fee.priority {
        line += &format!(". The message offers a priority fee of {}, which another node may charge", sol(fee.offered));
    }
    let units = units.map(|units| format!(" It uses {} compute units.", text::amount(units, 0)));
    format!("{line}.{}", units.unwrap_or_default())
}

fn message_lines(transaction: &Resolved, instructions: &[Instruction]) -> Vec<String> {
    let accounts = text::count(transaction.keys().len(), "account");
    let from_tables = match transaction.loaded.len() {
        0 => String::new(),
        count => format!(", {count} of them from lookup tables"),
    };
    let (version, signers) = (transaction.version(), listed(transaction.signers()));
    let summary = format!("Its version is {version}, and it names {accounts}{from_tables}. Signers: {signers}.");
    [summary].into_iter().chain(instructions.iter().map(Instruction::line)).collect()
}

/// The approvals and changes of control that instructions ask for, which no run has shown.
fn intentions(instructions: &[Instruction]) -> Vec<String> {
    let (Stated { grants, controls }, parties) = (Stated::of(instructions, None), Parties::default());
    let grants = grants.iter().map(|grant| effects::grant_title(&parties, grant));
    let controls = controls.iter().map(|control| effects::control_title(&parties, control));
    grants.chain(controls).map(|title| format!("If it succeeds: {title}.")).collect()
}

fn last_logs(inspection: &Inspection) -> impl Iterator<Item = &String> {
    let shown = if inspection.error.is_some() { SHOWN_LOGS } else { 0 };
    inspection.logs.iter().skip(inspection.logs.len().saturating_sub(shown))
}

/// Why it fails, in words.
fn cause(inspection: &Inspection) -> Option<String> {
    let (error, payer) = (inspection.error.as_ref()?, inspection.transaction.fee_payer());
    let account = |index: u8| inspection.transaction.keys().get(index.into()).map(ToString::to_string);
    Some(match error.known() {
        Some(TransactionError::InsufficientFundsForRent { account_index }) => {
            format!("{} is left with less SOL than the rent minimum", account(account_index).unwrap_or_default())
        }
        Some(TransactionError::AccountNotFound) => format!("the fee payer {payer} has no SOL on this network"),
        Some(TransactionError::InsufficientFundsForFee) => format!("the fee payer {payer} cannot pay the fee"),
        Some(TransactionError::InstructionError(index, cause)) => {
            format!("instruction {index} ends in an error: {cause}")
        }
        Some(other) => other.to_string(),
        None => format!("the node gives the error {}", text::foreign(&error.to_string())),
    })
}
