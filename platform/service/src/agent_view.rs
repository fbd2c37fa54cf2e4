//! What an agent takes and what it may read, as every interface shows it.

use std::collections::BTreeMap;

use inquest_declaration::Declaration;
use inquest_policies::{Address, Capability, FixedAddress, Host, Limits, WebPermission};
use serde::Serialize;
use serde_json::Value;

use crate::{Agent, AgentSummary, engine, locate::declared_networks};

/// All that a user should know before running an agent.
#[derive(Clone, Debug, Serialize)]
pub struct AgentView {
    #[serde(flatten)]
    pub(crate) summary: AgentSummary,
    pub(crate) inputs: Vec<InputView>,
    pub(crate) input_schema: Value,
    pub(crate) output_schema: Value,
    pub(crate) networks: Vec<String>,
    pub(crate) tools: Vec<ToolView>,
    pub(crate) declared_addresses: Vec<Address>,
    pub(crate) returned_by_chain: bool,
    pub(crate) fixed_addresses: Vec<FixedAddress>,
    pub(crate) web: BTreeMap<Host, WebPermission>,
    pub(crate) limits: Limits,
    /// Whether a run may show its inputs to the operator's model.
    pub sends_inputs_to_model: bool,
    /// Whether it builds a transaction or a changing web request, and so runs only in an approved plan.
    pub writes: bool,
    signing: bool,
    broadcasting: bool,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct InputView {
    pub(crate) name: String,
    #[serde(rename = "type")]
    pub(crate) value_type: String,
    pub(crate) description: String,
    pub(crate) required: bool,
    pub(crate) default: Value,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct ToolView {
    pub(crate) tool: String,
    pub(crate) capability: Capability,
    pub(crate) hosts: &'static [&'static str],
    pub(crate) max_calls: u32,
    pub(crate) summary: &'static str,
}

impl Agent {
    /// What it takes and what it may read.
    pub fn view(&self) -> AgentView {
        let Declaration { inputs, permissions, .. } = &self.declaration;
        let inputs = inputs.iter().map(|(name, input)| InputView {
            name: name.clone(),
            value_type: input.input_type.to_string(),
            description: input.description.clone(),
            required: input.default.is_none(),
            default: input.default.clone().unwrap_or_default(),
        });
        let tools = engine().descriptions().iter().filter_map(|tool| {
            let max_calls = permissions.tools.get(&tool.id)?.max_calls;
            Some(ToolView {
                tool: tool.id.to_string(),
                capability: tool.capability,
                hosts: tool.hosts,
                max_calls,
                summary: tool.summary,
            })
        });
        let mut fixed_addresses = Vec::new();
        for entry in declared_networks(&self.declaration).into_iter().flat_map(|network| &network.fixed) {
            if !fixed_addresses.contains(entry) {
                fixed_addresses.push(entry.clone());
            }
        }
        AgentView {
            summary: self.summary(),
            inputs: inputs.collect(),
            input_schema: self.declaration.input_schema(),
            output_schema: self.declaration.output_schema(),
            networks: permissions.networks.clone(),
            tools: tools.collect(),
            declared_addresses: permissions.declared_addresses.clone(),
            returned_by_chain: permissions.returned_by_chain,
            fixed_addresses,
            web: permissions.web.clone(),
            limits: permissions.limits,
            sends_inputs_to_model: self.declaration.sends_inputs_to_model(),
            writes: self.declaration.writes,
            signing: false,
            broadcasting: false,
        }
    }
}
