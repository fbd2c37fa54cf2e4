use alloy::{dyn_abi::DynSolValue, hex, primitives::Address};
use futures::FutureExt;
use inquest_declaration::{ArgumentProblem, Parameter, Refinement, Shape, ToolDescription, ValueType};
use inquest_engine::{Arguments, Output, StepError, Tool, Workload};
use inquest_gateway::{Call, CallOutcome, Cited, Reader};
use inquest_policies::is_precompile;
use serde_json::{Map, Value, json};

use super::{ADDRESS, describe, problem};
use crate::{
    abi::{Decoded, Encoder, Nulls, Signature, decode_values, describe_revert, shape_of},
    local,
};

pub(super) fn tool() -> Tool {
    let parameters = [
        ADDRESS,
        Parameter::required("function", ValueType::String, "A signature with its `returns`, or a name from `abi`"),
        Parameter::optional("abi", ValueType::Any, "A JSON ABI that holds the function"),
        Parameter::optional("args", ValueType::Any, "The arguments, as a list or by name"),
        Parameter::optional("from", ValueType::Address, "The caller"),
    ];
    let description = describe(
        "evm.call",
        1,
        "Calls a function of a contract, and decodes its results.",
        &parameters,
        Shape::Unknown,
    );
    Tool {
        description: ToolDescription { refine: Some(refine), ..description },
        workload: Workload::Light,
        run: |reader, arguments| run(reader, arguments).boxed(),
    }
}

fn refine(written: &Map<String, Value>) -> Result<Refinement, ArgumentProblem> {
    if ["function", "abi"].iter().any(|name| written.get(*name).is_some_and(Value::is_null)) {
        return Ok(Refinement::default());
    }
    let function = function_of(written)?;
    let mut encoder = Encoder::new(Nulls::AreUnknownYet);
    encode_arguments(&mut encoder, &function, written)?;
    let output = if function.outputs.is_empty() {
        Shape::record([("value", ValueType::Bytes)])
    } else {
        shape_of(&function.outputs)
    };
    Ok(Refinement {
        output: Some(output),
        addresses: encoder.mentions.into_iter().map(Into::into).collect(),
        ..Refinement::default()
    })
}

async fn run(reader: Reader, arguments: Arguments) -> Result<Output, StepError> {
    let function = function_of(arguments.as_map())?;
    let mut encoder = Encoder::new(Nulls::AreErrors);
    let encoded =
        DynSolValue::Tuple(encode_arguments(&mut encoder, &function, arguments.as_map())?).abi_encode_params();
    let to = arguments.evm_address("address")?;
    let from = arguments.get("from").map(|_| arguments.evm_address("from")).transpose()?;
    let data = function.call_data(&encoded);
    let Cited { value: outcome, cites } =
        local::call(&reader, Call { to, from, data, mentions: encoder.mentions }).await?;

    let called = format!("{} of {to}", function.canonical());
    let failure = |what: String| Err(StepError::citing(format!("{called} {what}"), cites.clone()));
    let returned = match outcome {
        CallOutcome::Reverted(data) => {
            return failure(format!("reverted {}", describe_revert(&data)))
                .map_err(|error| error.with_code("reverted"));
        }
        CallOutcome::Returned(data) if function.outputs.is_empty() => {
            return Ok(Output::value(json!({ "value": data })));
        }
        CallOutcome::Returned(data) if data.is_empty() => {
            return failure("returned nothing: the address has no code, or no such function".into());
        }
        CallOutcome::Returned(data) => data,
    };
    let Some(Decoded { values, addresses }) = decode_values(&function.outputs, &returned) else {
        return failure(format!("returned {} bytes that are not the declared results", returned.len()));
    };
    // A precompile computes on its input, and `bytes` can be executed, so what comes back is the creator's own word.
    if !encoder.carries_bytes && !is_precompile(&to.into()) {
        for address in addresses.into_iter().filter(|address| !is_echo(*address, &encoded)) {
            reader.admit(address, format!("returned by {called}"), &cites);
        }
    }
    Ok(Output::value(values.into()))
}

/// Whether the arguments held the address already, as a number or as text.
fn is_echo(address: Address, arguments: &[u8]) -> bool {
    let as_text = hex::encode(address);
    arguments.windows(Address::len_bytes()).any(|window| window == address.as_slice())
        || arguments.windows(as_text.len()).any(|window| window.eq_ignore_ascii_case(as_text.as_bytes()))
}

pub(crate) fn function_of(arguments: &Map<String, Value>) -> Result<Signature, ArgumentProblem> {
    let wanted = arguments.get("function").and_then(Value::as_str).unwrap_or_default();
    let (function, help) = match arguments.get("abi") {
        Some(abi) => (
            Signature::from_abi(abi, wanted),
            "`abi` takes a JSON ABI, and `function` the name of one of its functions",
        ),
        None => (Signature::parse(wanted), "write it like `balanceOf(address) returns (uint256)`, or give an `abi`"),
    };
    function.map_err(|message| problem("function", message, help))
}

pub(crate) fn encode_arguments(
    encoder: &mut Encoder,
    function: &Signature,
    arguments: &Map<String, Value>,
) -> Result<Vec<DynSolValue>, ArgumentProblem> {
    let help = || format!("give `args` one value for each parameter of {}", function.canonical());
    let values = encoder.fields(&function.inputs, arguments.get("args").unwrap_or(&json!([])));
    values.map_err(|message| problem("args", message, help()))
}
