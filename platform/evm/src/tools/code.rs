use alloy::primitives::keccak256;
use futures::FutureExt;
use inquest_declaration::{Shape, ValueType};
use inquest_engine::{Arguments, Output, StepError, Tool, Workload};
use inquest_gateway::Reader;
use serde_json::json;

use super::{ADDRESS, describe};

pub(super) fn tool() -> Tool {
    let output = Shape::record([
        ("value", ValueType::Bytes),
        ("size", ValueType::Uint256),
        ("hash", ValueType::Bytes32),
        ("exists", ValueType::Boolean),
    ]);
    Tool {
        description: describe("evm.code", 1, "Reads an account's code.", &[ADDRESS], output),
        workload: Workload::Light,
        run: |reader, arguments| run(reader, arguments).boxed(),
    }
}

async fn run(reader: Reader, arguments: Arguments) -> Result<Output, StepError> {
    let code = reader.code(arguments.evm_address("address")?).await?.value;
    Ok(Output::value(
        json!({ "value": code, "size": code.len(), "hash": keccak256(&code), "exists": !code.is_empty() }),
    ))
}
