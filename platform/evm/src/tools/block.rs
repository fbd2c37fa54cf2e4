use futures::FutureExt;
use inquest_declaration::{Parameter, Shape, ValueType};
use inquest_engine::{Arguments, Output, StepError, Tool, Workload};
use inquest_gateway::{BlockSelector, Cited, Reader};
use serde_json::json;

use super::describe;

pub(super) fn tool() -> Tool {
    let parameters =
        [Parameter::optional("number", ValueType::Uint256, "An older block's height; the run's block if left out")];
    let output = Shape::record([
        ("number", ValueType::Uint256.into()),
        ("hash", ValueType::Bytes32.into()),
        ("parent_hash", ValueType::Bytes32.into()),
        ("timestamp", ValueType::Uint256.into()),
        ("miner", ValueType::Address.into()),
        ("gas_used", ValueType::Uint256.into()),
        ("gas_limit", ValueType::Uint256.into()),
        ("base_fee", ValueType::Uint256.into()),
        ("transactions", Shape::list(ValueType::Bytes32)),
    ]);
    Tool {
        description: describe("evm.block", 1, "Reads a block's header.", &parameters, output),
        workload: Workload::Light,
        run: |reader, arguments| run(reader, arguments).boxed(),
    }
}

async fn run(reader: Reader, arguments: Arguments) -> Result<Output, StepError> {
    let wanted = arguments.integer("number")?.map_or(BlockSelector::Pinned, BlockSelector::Number);
    let Cited { value: header, cites } = reader.block(wanted).await?;
    reader.admit(header.miner, format!("the fee recipient of block {}", header.number), &cites);
    header.transactions.iter().for_each(|hash| reader.admit_transaction(*hash));
    Ok(Output::value(json!({
        "number": header.number,
        "hash": header.hash,
        "parent_hash": header.parent_hash,
        "timestamp": header.timestamp,
        "miner": header.miner.to_string(),
        "gas_used": header.gas_used,
        "gas_limit": header.gas_limit,
        "base_fee": header.base_fee_per_gas.map(|fee| fee.to_string()),
        "transactions": header.transactions,
    })))
}
