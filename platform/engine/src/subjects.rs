//! The addresses by which a stored run can be found.

use indexmap::IndexSet;
use inquest_policies::{Address, Family};
use inquest_transaction::Submission;
use serde_json::Value;

use crate::{Inputs, Report};

/// Each is a row of an index, and call data can hold thousands of address-shaped words.
const MAX_SUBJECTS: usize = 1024;

/// The addresses among the inputs, then those that its transactions name.
pub(crate) fn subjects(inputs: &Inputs, report: &Report) -> Vec<String> {
    let mut addresses: IndexSet<_> = inputs.addresses().collect();
    for transaction in inputs.transactions() {
        addresses.extend(transaction.sender());
        addresses.extend(transaction.evm_calls().iter().filter_map(|call| call.to).map(Address::from));
        addresses.extend(transaction.addresses());
    }
    // A hash names nobody, and a lookup table hides whom a message names: the findings tell.
    if inputs.transactions().any(|it| matches!(it, Submission::EvmHash { .. }) || it.family() == Family::Solana) {
        report.findings.iter().for_each(|finding| add_mentioned(&finding.data, &mut addresses));
    }
    addresses.iter().take(MAX_SUBJECTS).map(ToString::to_string).collect()
}

fn add_mentioned(data: &Value, addresses: &mut IndexSet<Address>) {
    match data {
        Value::String(text) => addresses.extend(text.parse::<Address>().ok()),
        Value::Array(values) => values.iter().for_each(|value| add_mentioned(value, addresses)),
        Value::Object(fields) => fields.values().for_each(|value| add_mentioned(value, addresses)),
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}
