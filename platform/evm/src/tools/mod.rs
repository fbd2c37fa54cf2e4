//! The tools that only read, one a file.

mod account;
mod block;
mod call;
mod code;
mod logs;
mod receipt;
mod storage;
mod token;

use alloy::primitives::U256;
use inquest_declaration::{Parameter, Shape, ToolDescription, ValueType};
use inquest_engine::{Tool, text};
use inquest_policies::{Family, ToolId};

pub(crate) use self::{
    account::delegate_of,
    token::{Token, first_word},
};
use crate::{control, powers, proxy, trade, wallet};

pub(crate) const ADDRESS: Parameter = Parameter::required("address", ValueType::Address, "The account to read");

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
    [reads, proxy::tools(), control::tools(), powers::tools(), trade::tools(), wallet::tools()].concat()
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
        capability: Family::Evm,
        summary,
        parameters: parameters.to_vec(),
        output,
        least_calls: 1,
        refine: None,
    }
}

pub(crate) fn ether(wei: U256) -> String {
    format!("{} ETH", text::amount(wei, 18))
}
