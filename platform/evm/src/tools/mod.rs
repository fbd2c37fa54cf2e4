//! The tools that only read, one a file.

mod account;
mod block;
mod call;
mod code;
mod logs;
mod receipt;
mod storage;
mod token;

use alloy::primitives::{B256, U256};
use futures::{FutureExt, TryFutureExt};
use inquest_declaration::{ArgumentProblem, Parameter, Shape, ToolDescription, ValueType};
use inquest_engine::{Arguments, Finding, Output, StepError, Tool, ToolFuture, text};
use inquest_gateway::Reader;
use inquest_policies::{Capability, ToolId};

pub(crate) use self::{
    account::delegate_of,
    call::{encode_arguments, function_of},
    token::Token,
};
use crate::{control, powers, proxy, trade, transaction, unsigned, wallet};

pub(crate) const ETHER_DECIMALS: u8 = 18;

pub(crate) const ADDRESS: Parameter = Parameter::required("address", ValueType::Address, "The account to read");

pub(crate) const NAMED: Parameter =
    Parameter::optional("named", ValueType::Boolean, "Whether titles start with the address, for a report on several");

/// Runs a tool that takes [`ADDRESS`] and [`NAMED`].
pub(crate) fn naming<F>(run: fn(Reader, Arguments) -> F, reader: Reader, arguments: Arguments) -> ToolFuture
where
    F: Future<Output = Result<Output, StepError>> + Send + 'static,
{
    let subject = arguments.evm_address(ADDRESS.name).ok().filter(|_| arguments.get(NAMED.name) == Some(&true.into()));
    let name = move |Output { value, findings }| {
        let named = findings.into_iter().map(|finding| subject.iter().fold(finding, Finding::about));
        Output { value, findings: named.collect() }
    };
    run(reader, arguments).map_ok(name).boxed()
}

/// Every EVM tool.
pub fn tools() -> Vec<Tool> {
    let reads = vec![
        account::tool(),
        block::tool(),
        call::tool(),
        code::tool(),
        logs::tool(),
        receipt::tool(),
        storage::tool(),
        token::tool(),
    ];
    [
        reads,
        proxy::tools(),
        control::tools(),
        powers::tools(),
        trade::tools(),
        transaction::tools(),
        unsigned::tools(),
        wallet::tools(),
    ]
    .concat()
}

/// Version 1 of a tool that makes at least one call.
pub(crate) fn describe(
    name: &str,
    revision: u32,
    summary: &'static str,
    parameters: &[Parameter],
    output: Shape,
) -> ToolDescription {
    ToolDescription {
        id: ToolId { name: name.to_owned(), version: 1 },
        revision,
        capability: Capability::Evm,
        hosts: &[],
        summary,
        parameters: parameters.to_vec(),
        output,
        least_calls: 1,
        refine: None,
    }
}

pub(crate) fn problem(parameter: &'static str, message: impl Into<String>, help: impl Into<String>) -> ArgumentProblem {
    ArgumentProblem { parameter, message: message.into(), help: help.into() }
}

/// The argument `hash`.
pub(crate) fn transaction_hash(arguments: &Arguments) -> Result<B256, StepError> {
    let hash = arguments.get("hash").and_then(|hash| hash.as_str()?.parse().ok());
    hash.ok_or_else(|| StepError::new("`hash` is not a transaction's hash"))
}

pub(crate) fn ether(wei: U256) -> String {
    format!("{} ETH", text::amount(wei, ETHER_DECIMALS))
}
