use alloy::primitives::B256;
use futures::FutureExt;
use inquest_declaration::{Parameter, Shape, ValueType};
use inquest_engine::{Arguments, Output, StepError, Tool, Workload};
use inquest_gateway::{Cited, Reader, address_in_word};
use serde_json::json;

use super::{ADDRESS, describe};
use crate::words::as_address;

pub(super) fn tool() -> Tool {
    let parameters = [ADDRESS, Parameter::required("slot", ValueType::Uint256, "The slot, in decimal or hex")];
    let output = Shape::record([
        ("value", ValueType::Bytes32),
        ("number", ValueType::Uint256),
        ("address", ValueType::Address),
        ("is_set", ValueType::Boolean),
    ]);
    Tool {
        description: describe("evm.storage", 1, "Reads one storage slot.", &parameters, output),
        workload: Workload::Light,
        run: |reader, arguments| run(reader, arguments).boxed(),
    }
}

async fn run(reader: Reader, arguments: Arguments) -> Result<Output, StepError> {
    let (contract, slot) = (arguments.evm_address("address")?, arguments.integer("slot")?.unwrap_or_default());
    let Cited { value: number, cites } = reader.storage(contract, slot).await?;
    let word = B256::from(number);
    if let Some(address) = address_in_word(&word) {
        reader.admit(address, format!("stored in slot {slot:#x} of {contract}"), &cites);
    }
    let address = as_address(number).map(|address| address.to_string());
    Ok(Output::value(
        json!({ "value": word, "number": number.to_string(), "address": address, "is_set": !number.is_zero() }),
    ))
}
