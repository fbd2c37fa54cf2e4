//! `evm.ens`: the address behind an ENS name.

use std::sync::LazyLock;

use alloy::{
    primitives::{Address, B256, Bytes, FixedBytes, keccak256},
    sol,
    sol_types::{SolCall, SolError},
};
use ens_normalize_rs::EnsNameNormalizer;
use futures::{FutureExt, future::join_all};
use inquest_declaration::{Parameter, Severity, Shape, ValueType};
use inquest_engine::{Arguments, Finding, Output, StepError, Tool, Workload, text};
use inquest_gateway::{Call, CallOutcome, Citations, Reader};
use serde_json::json;

use super::ask_node;
use crate::{abi::describe_revert, standards::Erc165::supportsInterfaceCall, tools::describe};

sol! {
    function resolver(bytes32 node) returns (address);
    function addr(bytes32 node) returns (address);
    function resolve(bytes name, bytes data) returns (bytes);
    error OffchainLookup(address sender, string[] urls, bytes callData, bytes4 callback, bytes extraData);
}

const CHECK: &str = "evm.ens";
/// As in DNS, whose encoding resolvers take.
const MAX_NAME_BYTES: usize = 255;
/// Each costs a call.
const MAX_LABELS: usize = 8;

pub(super) fn tool() -> Tool {
    let name = Parameter::required("name", ValueType::String, "An ENS name, such as vitalik.eth");
    let output = Shape::record([("name", ValueType::String), ("address", ValueType::Address)]);
    Tool {
        description: describe(CHECK, 1, "Resolves an ENS name to an address.", &[name], output),
        // The first name loads the tables of ENSIP-15.
        workload: Workload::Heavy,
        run: |reader, arguments| run(reader, arguments).boxed(),
    }
}

/// A name in the one spelling that ENS knows it by (ENSIP-15), or why it has none.
pub fn normalise_name(name: &str) -> Result<String, String> {
    static NORMALISER: LazyLock<EnsNameNormalizer> = LazyLock::new(EnsNameNormalizer::default);
    let invalid = |cause: &str| format!("{} is not a valid ENS name: {cause}", text::quoted(name));
    let fits = |name: &str| (1..=MAX_NAME_BYTES).contains(&name.len()) && name.split('.').count() <= MAX_LABELS;
    let bounds = format!("it must have 1 to {MAX_NAME_BYTES} bytes, in at most {MAX_LABELS} parts");
    if !fits(name) {
        return Err(invalid(&bounds));
    }
    let normal = NORMALISER.normalize(name).map_err(|error| invalid(&error.to_string()))?;
    // Such names are registered to catch those who take them for the address.
    if normal.split('.').any(|label| label.parse::<Address>().is_ok()) {
        return Err(format!("{} looks like an address, and as a name it can lead to any other", text::quoted(name)));
    }
    if fits(&normal) { Ok(normal) } else { Err(invalid(&bounds)) }
}

async fn run(reader: Reader, arguments: Arguments) -> Result<Output, StepError> {
    let given = arguments.get("name").and_then(|name| name.as_str()).unwrap_or_default();
    let name = normalise_name(given).map_err(StepError::new)?;
    let mut cites = Citations::default();
    let resolved = resolve(&reader, &name, &mut cites).await?;
    let value = json!({ "name": name, "address": resolved.as_ref().ok().map(ToString::to_string) });
    let finding = match resolved {
        Ok(address) => {
            reader.admit(address, "the address of an ENS name", &cites);
            Finding::found(CHECK, Severity::Info, format!("{} is {address}", text::quoted(&name)), &cites)
        }
        Err(why) => Finding::not_found(CHECK, format!("{} has no address: {why}", text::quoted(&name)), &cites),
    };
    Ok(Output { findings: vec![finding.with_data(value.clone())], value })
}

/// The name's address, or why it has none. A parent's resolver answers for it only if it takes wildcards (ENSIP-10).
async fn resolve(
    reader: &Reader,
    name: &str,
    cites: &mut Citations,
) -> Result<Result<Address, &'static str>, StepError> {
    let nodes = nodes(name);
    let node = nodes.first().copied().unwrap_or_default();
    let Some((depth, resolver)) = nearest_resolver(reader, &nodes, cites).await? else {
        return Ok(Err("it has no resolver"));
    };
    reader.admit(resolver, "the resolver of an ENS name", cites);
    let is_extended = supportsInterfaceCall { id: FixedBytes(resolveCall::SELECTOR) }.abi_encode();
    let is_extended = ask_node(reader, resolver, is_extended.into(), Vec::new()).await?.noted_in(cites);
    let is_extended = supportsInterfaceCall::abi_decode_returns_validate(&is_extended).unwrap_or(false);
    let plain = Bytes::from(addrCall { node }.abi_encode());
    let data = match is_extended {
        true => resolveCall { name: dns_encoded(name), data: plain }.abi_encode().into(),
        false if depth == 0 => plain,
        false => return Ok(Err("it has no resolver")),
    };
    let outcome = crate::local::call(reader, Call { to: resolver, from: None, data, mentions: Vec::new() })
        .await?
        .noted_in(cites);
    let failure = |what: &str| StepError::citing(format!("{} {what}", text::quoted(name)), cites.clone());
    let answer = match outcome {
        CallOutcome::Reverted(data) if data.starts_with(&OffchainLookup::SELECTOR) => {
            return Err(failure("is kept off the chain, by a web service that Inquest does not ask"));
        }
        CallOutcome::Reverted(data) => {
            return Err(failure(&format!("has a resolver that reverted {}", describe_revert(&data))));
        }
        CallOutcome::Returned(data) if is_extended => resolveCall::abi_decode_returns(&data).unwrap_or_default(),
        CallOutcome::Returned(data) => data,
    };
    let address = addrCall::abi_decode_returns_validate(&answer);
    let address = address.map_err(|_| failure("has a resolver whose answer is not an address"))?;
    Ok(if address.is_zero() { Err("its resolver holds none") } else { Ok(address) })
}

/// The first of these nodes to have a resolver, by its position.
async fn nearest_resolver(
    reader: &Reader,
    nodes: &[B256],
    cites: &mut Citations,
) -> Result<Option<(usize, Address)>, StepError> {
    let network = reader.network();
    let missing = || StepError::new(format!("{} has no ENS registry", network.title));
    let registry = network.with_role("ens_registry").find_map(|entry| entry.evm()).ok_or_else(missing)?;
    let ask = |node: &B256| ask_node(reader, registry, resolverCall { node: *node }.abi_encode().into(), Vec::new());
    for (depth, answer) in join_all(nodes.iter().map(ask)).await.into_iter().enumerate() {
        let resolver = resolverCall::abi_decode_returns_validate(&answer?.noted_in(cites)).map_err(|_| missing())?;
        if !resolver.is_zero() {
            return Ok(Some((depth, resolver)));
        }
    }
    Ok(None)
}

/// The namehash (EIP-137) of a name, then of each of its parents.
fn nodes(name: &str) -> Vec<B256> {
    let descend = |node: &mut B256, label| {
        *node = keccak256([*node, keccak256(label)].concat());
        Some(*node)
    };
    let mut nodes: Vec<_> = name.rsplit('.').scan(B256::ZERO, descend).collect();
    nodes.reverse();
    nodes
}

/// Each label after its length, then a zero. A normalised name's labels fit in a byte.
fn dns_encoded(name: &str) -> Bytes {
    name.split('.').flat_map(|label| [label.len() as u8].into_iter().chain(label.bytes())).chain([0]).collect()
}

#[cfg(test)]
mod tests {
    use alloy::primitives::b256;

    use super::*;

    #[test]
    fn nodes_are_those_of_eip_137() {
        let foo_eth = b256!("0xde9b09fd7c5f901e23a3f19fecc54828e9c848539801e86591bd9801b019f84f");
        let eth = b256!("0x93cdeb708b7545dc668eb9280176169d1c33cfd8ed6f04690a0bcc88a93fc4ae");
        assert_eq!(nodes("foo.eth"), [foo_eth, eth]);
        assert_eq!(dns_encoded("foo.eth"), Bytes::from_static(b"\x03foo\x03eth\x00"));
    }
}
