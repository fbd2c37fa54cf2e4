use alloy::primitives::U256;
use futures::FutureExt;
use inquest_declaration::{Parameter, Shape, ValueType};
use inquest_engine::{Arguments, Output, StepError, Tool, Workload};
use inquest_gateway::{Cited, Reader};
use serde_json::json;

use super::{
    describe,
    logs::{log_shape, present_log},
    transaction_hash,
};

pub(super) fn tool() -> Tool {
    let parameters = [Parameter::required("hash", ValueType::Bytes32, "The transaction's hash")];
    let output = Shape::record([
        ("success", ValueType::Boolean.into()),
        ("block_number", ValueType::Uint256.into()),
        ("from", ValueType::Address.into()),
        ("to", ValueType::Address.into()),
        ("contract_address", ValueType::Address.into()),
        ("gas_used", ValueType::Uint256.into()),
        ("fee", ValueType::Uint256.into()),
        ("logs", Shape::list(log_shape(Shape::Unknown))),
    ]);
    Tool {
        description: describe("evm.receipt", 1, "Reads what a mined transaction did.", &parameters, output),
        workload: Workload::Light,
        run: |reader, arguments| run(reader, arguments).boxed(),
    }
}

async fn run(reader: Reader, arguments: Arguments) -> Result<Output, StepError> {
    let hash = transaction_hash(&arguments)?;
    let Cited { value: receipt, cites } = reader.receipt(hash).await?;
    for party in [Some(receipt.from), receipt.to, receipt.contract_address].into_iter().flatten() {
        reader.admit(party, format!("a party to the transaction {hash}"), &cites);
    }
    let for_gas = receipt.effective_gas_price.map(|price| price.saturating_mul(U256::from(receipt.gas_used)));
    let for_blobs = receipt.blob_gas_price.zip(receipt.blob_gas_used).map(|(price, used)| price.saturating_mul(used));
    let fee = for_gas.map(|fee| [for_blobs, receipt.l1_fee].into_iter().flatten().fold(fee, U256::saturating_add));
    let logs: Vec<_> = receipt.logs.iter().map(|log| present_log(&reader, log, None, &cites)).collect();
    Ok(Output::value(json!({
        "success": receipt.status.map(|status| status == 1),
        "block_number": receipt.block_number,
        "from": receipt.from.to_string(),
        "to": receipt.to.map(|to| to.to_string()),
        "contract_address": receipt.contract_address.map(|created| created.to_string()),
        "gas_used": receipt.gas_used,
        "fee": fee.map(|fee| fee.to_string()),
        "logs": logs,
    })))
}
