//! `evm.trace`: the calls that a transaction makes.

use alloy::{
    hex,
    primitives::{Address, Bytes, Log, keccak256},
};
use futures::FutureExt;
use inquest_declaration::{Parameter, Severity, Shape, ValueType};
use inquest_engine::{Arguments, Finding, Output, StepError, Tool, Workload, text};
use inquest_gateway::{Citations, Reader};
use inquest_transaction::Submission;
use serde_json::{Value, json};

use super::execute::{Execution, Mined, Opening, Payer, open};
use crate::{
    abi::describe_revert,
    local::{CallFrame, Settled},
    tools::{describe, ether},
};

const CHECK: &str = "evm.tx.trace";
/// An aggregator's swap makes a few hundred.
const MAX_LISTED_CALLS: usize = 500;
const MAX_LISTED_LOGS: usize = 500;
/// Of all inputs, outputs and logs together. Once it is spent, each keeps only its start.
const MAX_LISTED_BYTES: usize = 96 << 10;
const LEAST_LISTED_BYTES: usize = 4 + 2 * 32;
const MAX_SHOWN_CALLS: usize = 40;
const MAX_SHOWN_DEPTH: usize = 12;

/// Shown in place of their selectors.
const WELL_KNOWN: [&str; 20] = [
    "allowance(address,address)",
    "approve(address,uint256)",
    "balanceOf(address)",
    "decimals()",
    "deposit()",
    "execTransaction(address,uint256,bytes,uint8,uint256,uint256,uint256,address,address,bytes)",
    "getReserves()",
    "multiSend(bytes)",
    "multicall(bytes[])",
    "permit(address,address,uint256,uint256,uint8,bytes32,bytes32)",
    "safeTransferFrom(address,address,uint256)",
    "safeTransferFrom(address,address,uint256,uint256,bytes)",
    "setApprovalForAll(address,bool)",
    "swap(address,bool,int256,uint160,bytes)",
    "swap(uint256,uint256,address,bytes)",
    "transfer(address,uint256)",
    "transferFrom(address,address,uint256)",
    "transferOwnership(address)",
    "upgradeToAndCall(address,bytes)",
    "withdraw(uint256)",
];

/// What is left of a listing's bounds.
struct Room {
    bytes: usize,
    logs: usize,
    is_cut: bool,
}

pub(super) fn tool() -> Tool {
    let parameters =
        [Parameter::required("transaction", ValueType::Transaction, "A request, raw bytes, a batch or a mined hash")];
    let number = || Shape::from(ValueType::Uint256);
    let call = Shape::record([
        ("depth", number()),
        ("type", ValueType::String.into()),
        ("from", ValueType::Address.into()),
        ("to", ValueType::Address.into()),
        ("value", number()),
        ("gas", number()),
        ("gas_used", number()),
        ("input", ValueType::Bytes.into()),
        ("output", ValueType::Bytes.into()),
        ("error", ValueType::String.into()),
        ("undone", ValueType::Boolean.into()),
        ("logs", Shape::list(Shape::Unknown)),
    ]);
    let earlier = [("count", number()), ("gas_used", number()), ("receipts_root", ValueType::Bytes32.into())];
    let output = Shape::record([
        ("success", ValueType::Boolean.into()),
        ("gas_used", number()),
        ("fee", number()),
        ("count", number()),
        ("calls", Shape::list(call)),
        ("cut", ValueType::Boolean.into()),
        ("earlier", Shape::record(earlier)),
    ]);
    Tool {
        description: describe("evm.trace", 1, "Runs a transaction locally, and lists its calls.", &parameters, output),
        workload: Workload::Heavy,
        run: |reader, arguments| run(reader, arguments).boxed(),
    }
}

async fn run(reader: Reader, arguments: Arguments) -> Result<Output, StepError> {
    let submission = arguments.transaction("transaction")?;
    if !matches!(submission, Submission::Evm(_) | Submission::EvmBatch(_) | Submission::EvmHash { .. }) {
        return Err(StepError::new("it traces EVM transactions and batches; evm.simulate takes Safes and typed data"));
    }
    let mut session = match open(&reader, &submission, arguments.is_users_transaction("transaction")).await? {
        Opening::Ready(session) => session,
        Opening::Reported(reported) => {
            return Err(StepError::citing(format!("a receipt holds no calls. {}", reported.note), reported.cites));
        }
    };
    let transactions = session.mined().map_or_else(|| submission.evm_calls(), |it| vec![it.transaction.clone()]);
    let settled = session.settle(|lab, stage| {
        let mut state = stage.state();
        transactions.iter().map(|it| stage.transact(lab, &mut state, it, Payer::Sender)).collect::<Vec<_>>()
    });
    let Settled { value: executions, cites, gap } = settled.await;
    gap.map_or(Ok(()), Err)?;

    let obstacles = executions.iter().flat_map(|execution| &execution.obstacles).map(|it| format!("{it}."));
    let ran = session.mined().map_or_else(
        || format!("It ran locally on block {}. Nothing was broadcast.", session.header().number),
        |mined| mined.note.clone(),
    );
    let finding = finding(&executions, &cites).with_details(obstacles.chain([ran]));
    let fee = executions.iter().map(|it| it.fees.total()).reduce(|sum, fee| sum.saturating_add(fee));
    let summary = [
        ("success", json!(executions.iter().all(Execution::succeeded))),
        ("gas_used", json!(executions.iter().map(|execution| execution.gas_used).fold(0, u64::saturating_add))),
        ("fee", json!(fee.unwrap_or_default().to_string())),
        ("earlier", json!(session.mined().map(earlier))),
    ];
    let mut value = finding.data().as_object().cloned().unwrap_or_default();
    value.extend(summary.map(|(name, field)| (name.to_owned(), field)));
    let value = Value::from(value);
    Ok(Output { findings: vec![finding.with_data(value.clone())], value })
}

fn earlier(mined: &Mined) -> Value {
    json!({ "count": mined.index, "gas_used": mined.earlier_gas(), "receipts_root": mined.earlier_receipts_root() })
}

/// The calls of some executions, as a list in which `depth` gives the tree. Nesting could pass what JSON parsers take.
pub(crate) fn finding<'a>(executions: impl IntoIterator<Item = &'a Execution>, cites: &Citations) -> Finding {
    let executions: Vec<_> = executions.into_iter().collect();
    let calls: Vec<_> = executions.iter().flat_map(|execution| &execution.calls).collect();
    let mut room = Room { bytes: MAX_LISTED_BYTES, logs: MAX_LISTED_LOGS, is_cut: calls.len() > MAX_LISTED_CALLS };
    let listed: Vec<_> = calls.iter().take(MAX_LISTED_CALLS).map(|call| room.call(call)).collect();
    let data = json!({ "count": calls.len(), "calls": listed, "cut": room.is_cut });
    if let (true, Some(refused)) = (calls.is_empty(), executions.first()) {
        return Finding::not_found(CHECK, format!("It makes no call, since it {}", refused.ending()), cites)
            .with_data(data);
    }
    let hidden = calls.len().saturating_sub(MAX_SHOWN_CALLS);
    let more = (hidden > 0).then(|| format!("… and {} more", text::count(hidden, "call")));
    let title = match calls.iter().filter(|call| call.error.is_some()).count() {
        0 => format!("It makes {}", text::count(calls.len(), "call")),
        failed => format!("It makes {}, of which {failed} failed", text::count(calls.len(), "call")),
    };
    let lines = calls.iter().take(MAX_SHOWN_CALLS).map(|call| line(call)).chain(more);
    Finding::found(CHECK, Severity::Info, title, cites).with_details(lines).with_data(data)
}

/// Each contract and selector that was called, once.
pub(super) fn functions_called(executions: &[Execution]) -> Value {
    let calls = executions.iter().flat_map(|execution| &execution.calls).take(MAX_LISTED_CALLS);
    let called: indexmap::IndexSet<_> = calls.filter_map(|call| call.target().zip(selector_of(call))).collect();
    let entry =
        |(to, selector): (Address, _)| json!({ "address": to.to_string(), "selector": hex::encode_prefixed(selector) });
    called.into_iter().map(entry).collect()
}

fn selector_of(call: &CallFrame) -> Option<&[u8; 4]> {
    call.input.first_chunk().filter(|_| call.has_code && !call.is_deployment())
}

/// The name of a well-known function, by its selector in hex.
pub fn function_name(selector: &str) -> Option<&'static str> {
    let selector: [u8; 4] = hex::decode_to_array(selector).ok()?;
    WELL_KNOWN.iter().find(|signature| keccak256(signature).starts_with(&selector))?.split('(').next()
}

fn line(call: &CallFrame) -> String {
    let function = selector_of(call).map(hex::encode_prefixed);
    let function = function.map(|selector| function_name(&selector).map_or(selector, str::to_owned));
    let failure = call.error.as_ref().map(|error| match call.output.is_empty() {
        true => format!("failed: {error}"),
        false => format!("reverted {}", describe_revert(&call.output)),
    });
    let parts = [
        Some(format!("{}{}", "· ".repeat(call.depth.min(MAX_SHOWN_DEPTH)), call.kind.as_str())),
        call.target().map(|to| to.to_string()),
        function,
        (!call.value.is_zero()).then(|| format!("with {}", ether(call.value))),
        failure.map(|failure| format!("({failure})")),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
}

impl Room {
    fn call(&mut self, call: &CallFrame) -> Value {
        let count = call.logs.len().min(self.logs);
        (self.logs, self.is_cut) = (self.logs - count, self.is_cut || count < call.logs.len());
        json!({
            "depth": call.depth,
            "type": call.kind.as_str(),
            "from": call.from.to_string(),
            "to": call.target().map(|to| to.to_string()),
            "value": call.value.to_string(),
            "gas": call.gas,
            "gas_used": call.gas_used,
            "input": self.bytes(&call.input),
            "output": self.bytes(&call.output),
            "error": call.error,
            "undone": call.is_undone,
            "logs": call.logs.iter().take(count).map(|(position, log)| self.log(*position, log)).collect::<Vec<_>>(),
        })
    }

    fn log(&mut self, position: usize, log: &Log) -> Value {
        let data = self.bytes(&log.data.data);
        json!({ "address": log.address.to_string(), "topics": log.topics(), "data": data, "position": position })
    }

    fn bytes(&mut self, data: &Bytes) -> Bytes {
        let length = data.len().min(self.bytes.max(LEAST_LISTED_BYTES));
        (self.bytes, self.is_cut) = (self.bytes.saturating_sub(length), self.is_cut || length < data.len());
        data.slice(..length)
    }
}
