//! `evm.transaction`: builds a call to a write function. Like every tool, it only reads.

use alloy::{
    dyn_abi::DynSolValue,
    primitives::{Address, Bytes, U256},
};
use futures::{
    FutureExt,
    future::{join_all, join3},
};
use inquest_declaration::{ArgumentProblem, Parameter, Refinement, Severity, Shape, ToolDescription, ValueType};
use inquest_engine::{Arguments, Finding, Output, StepError, Tool, Workload};
use inquest_gateway::{Citations, Reader};
use inquest_policies::EvmRules;
use inquest_transaction::EvmTransaction;
use serde_json::{Map, Value, json};

use super::{UnsignedCall, WalletFormat};
use crate::{
    abi::{Encoder, Kind, Nulls, Signature, decode_values},
    local::rules_of,
    tools::{describe, encode_arguments, ether, function_of, problem},
};

/// What the simplest transaction takes.
const LEAST_GAS: u64 = 21_000;
const GWEI: u128 = 1_000_000_000;

type With = Map<String, Value>;

pub(super) fn tool() -> Tool {
    let parameters = [
        Parameter::required("address", ValueType::Address, "The contract to call, or the account to pay"),
        Parameter::required("from", ValueType::Address, "The account or Safe that will send it"),
        Parameter::optional("function", ValueType::String, "A signature, or a name from `abi`; none for a payment"),
        Parameter::optional("abi", ValueType::Any, "A JSON ABI that holds the function"),
        Parameter::optional("args", ValueType::Any, "The arguments, as a list or by name"),
        Parameter::optional("value", ValueType::Uint256, "The wei that go with it"),
        Parameter::optional("gas", ValueType::Uint256, "The gas limit; estimated if left out"),
        Parameter::optional("format", ValueType::String, "rawTx, erc681, eip5792, walletconnect or safe"),
    ];
    let output = Shape::record([
        ("from", ValueType::Address),
        ("to", ValueType::Address),
        ("value", ValueType::Uint256),
        ("data", ValueType::Bytes),
    ]);
    let summary = "Builds an unsigned transaction, which an approved plan hands to your wallet.";
    let description = describe("evm.transaction", 1, summary, &parameters, output);
    Tool {
        description: ToolDescription { refine: Some(refine), least_calls: 3, ..description },
        workload: Workload::Light,
        run: |reader, arguments| run(reader, arguments).boxed(),
    }
}

fn refine(written: &With) -> Result<Refinement, ArgumentProblem> {
    let (format, mut encoder) = (format_of(written)?, Encoder::new(Nulls::AreUnknownYet));
    gas_of(written)?;
    if !["function", "abi"].iter().any(|name| written.get(*name).is_some_and(Value::is_null))
        && let Some(function) = called(written, format)?
    {
        encode_arguments(&mut encoder, &function, written)?;
    }
    let addresses = encoder.mentions.into_iter().map(Into::into).collect();
    Ok(Refinement { addresses, writes: true, ..Refinement::default() })
}

async fn run(reader: Reader, arguments: Arguments) -> Result<Output, StepError> {
    let (with, mut encoder) = (arguments.as_map(), Encoder::new(Nulls::AreErrors));
    let (from, to) = (arguments.evm_address("from")?, arguments.evm_address("address")?);
    let (format, gas, value) = (format_of(with)?, gas_of(with)?, arguments.integer("value")?.unwrap_or(U256::ZERO));
    let function = called(with, format)?;
    let (mut data, mut decoded) = (Bytes::new(), Map::new());
    if let Some(function) = &function {
        let encoded = DynSolValue::Tuple(encode_arguments(&mut encoder, function, with)?).abi_encode_params();
        decoded = decode_values(&function.inputs, &encoded).unwrap_or_default().values;
        data = function.call_data(&encoded);
    }

    // Reading each address holds it to the run's scope, so no agent can slip in a recipient that it does not declare.
    let named: Vec<Address> = [to].into_iter().chain(encoder.mentions).collect();
    let accounts = join_all(named.iter().map(|address| reader.code_and_balance(*address)));
    let (header, sender, accounts) = join3(reader.header(), reader.account(from), accounts).await;
    let mut cites = Citations::default();
    let (header, sender) = (header?.noted_in(&mut cites), sender?.noted_in(&mut cites));
    let accounts = accounts.into_iter().map(|account| Ok(account?.noted_in(&mut cites)));
    let accounts = accounts.collect::<Result<Vec<_>, StepError>>()?;

    let tip = match rules_of(reader.network()) {
        EvmRules::Ethereum => GWEI,
        EvmRules::Base => GWEI / 1000,
        EvmRules::Arbitrum => 0,
    };
    let transaction = EvmTransaction {
        chain_id: reader.network().chain_id(),
        from: Some(from),
        to: Some(to),
        value,
        data: data.clone(),
        nonce: Some(sender.nonce),
        gas,
        // Twice the base fee outlasts five full blocks.
        max_fee_per_gas: Some(2 * u128::from(header.base_fee_per_gas.unwrap_or_default()) + tip),
        max_priority_fee_per_gas: Some(tip),
        ..EvmTransaction::default()
    };
    let function = function.as_ref().map(Signature::canonical);
    let title = match &function {
        Some(function) if value.is_zero() => format!("{from} is to call {function} of {to}"),
        Some(function) => format!("{from} is to call {function} of {to}, with {}", ether(value)),
        None => format!("{from} is to pay {} to {to}", ether(value)),
    };
    let is_hollow = function.is_some() && accounts.first().is_some_and(|(code, _)| code.is_empty());
    let warning = is_hollow.then(|| format!("{to} has no code, so the call would succeed and do nothing"));
    let severity = if is_hollow { Severity::Medium } else { Severity::Info };
    let finding = Finding::found(UnsignedCall::CHECK, severity, title, &cites)
        .with_data(json!(UnsignedCall { transaction, function, arguments: decoded, format }))
        .with_details(warning);
    let value = json!({ "from": from.to_string(), "to": to.to_string(), "value": value.to_string(), "data": data });
    Ok(Output { value, findings: vec![finding] })
}

/// The function, if the step names one that its format can carry.
fn called(with: &With, format: WalletFormat) -> Result<Option<Signature>, ArgumentProblem> {
    if !with.contains_key("function") {
        return match ["args", "abi"].into_iter().find(|name| with.contains_key(*name)) {
            Some(name) => Err(problem(name, "the step names no `function`", "add one, or remove this for a payment")),
            None => Ok(None),
        };
    }
    let function = function_of(with)?;
    if format == WalletFormat::Erc681 && function.inputs.iter().any(|field| !matches!(field.kind, Kind::Scalar(_))) {
        return Err(problem("format", "an ERC-681 link cannot carry an array or a tuple", "write rawTx or eip5792"));
    }
    Ok(Some(function))
}

fn format_of(with: &With) -> Result<WalletFormat, ArgumentProblem> {
    let Some(written) = with.get("format").and_then(Value::as_str) else { return Ok(WalletFormat::RawTx) };
    let format = WalletFormat::ALL.into_iter().find(|format| format.as_str().eq_ignore_ascii_case(written));
    let help = || format!("write one of {}", WalletFormat::ALL.map(WalletFormat::as_str).join(", "));
    format.ok_or_else(|| problem("format", format!("{written:?} is no format"), help()))
}

fn gas_of(with: &With) -> Result<Option<u64>, ArgumentProblem> {
    let read = |value| u64::try_from(inquest_declaration::parse_integer(value).ok()?).ok();
    let wrong = || problem("gas", format!("it must be from {LEAST_GAS} to 2^64 - 1"), "leave it out for an estimate");
    let gas = with.get("gas").filter(|gas| !gas.is_null());
    gas.map(|gas| read(gas).filter(|gas| *gas >= LEAST_GAS).ok_or_else(wrong)).transpose()
}
