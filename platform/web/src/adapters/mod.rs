//! Tools that know one source each: its paths, its pages and the ways in which it fails.

mod abi;
mod blockscout;
mod coingecko;
mod context;
mod dexscreener;
mod explorer;
mod fields;
mod link;
mod list;
mod safe;
mod source;

use inquest_declaration::{Parameter, Shape, ToolDescription, ValueType};
use inquest_engine::{Arguments, Tool, ToolFuture, Workload};
use inquest_gateway::Reader;
use inquest_policies::{Capability, ToolId};

pub use self::link::{PairLink, SafeLink};

const ADDRESS: Parameter = Parameter::required("address", ValueType::Address, "The address to ask about");
const TOKEN: Parameter = Parameter::required("token", ValueType::Address, "The token's address");
const NETWORK: Parameter =
    Parameter::optional("network", ValueType::String, "The network to ask about, if it is not the run's");

pub(crate) fn tools() -> Vec<Tool> {
    [
        coingecko::tools(),
        dexscreener::tools(),
        explorer::tools(),
        blockscout::tools(),
        abi::tools(),
        safe::tools(),
        context::tools(),
    ]
    .concat()
}

/// Version 1 of a tool that makes at least one call. A result that is a record also names its `source`.
fn tool(
    name: &str,
    hosts: &'static [&'static str],
    summary: &'static str,
    parameters: &[Parameter],
    mut output: Shape,
    run: fn(Reader, Arguments) -> ToolFuture,
) -> Tool {
    if let Shape::Record(fields) = &mut output {
        fields.insert("source".into(), ValueType::String.into());
    }
    let description = ToolDescription {
        id: ToolId { name: name.to_owned(), version: 1 },
        revision: 1,
        capability: Capability::Web,
        hosts,
        summary,
        parameters: parameters.to_vec(),
        output,
        least_calls: 1,
        refine: None,
    };
    Tool { description, workload: Workload::Light, run }
}

fn text_argument<'a>(arguments: &'a Arguments, name: &str) -> Option<&'a str> {
    arguments.get(name)?.as_str()
}
