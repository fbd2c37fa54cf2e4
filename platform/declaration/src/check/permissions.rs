//! The `permissions` section.

use std::{collections::BTreeMap, str::FromStr, time::Duration};

use indexmap::{IndexMap, IndexSet};
use inquest_policies::{
    Address, Capability, Catalogue, Limits, Network, Permissions, Size, Span, ToolId, ToolPermission, UnitError,
};

use super::Checker;
use crate::{
    ValueType,
    document::Node,
    problem::{Place, suggest},
};

const DEFAULT_TIME: Span = Span(Duration::from_secs(30));
const DEFAULT_TIME_WITH_MODEL: Span = Span(Duration::from_secs(90));
const DEFAULT_REPORT_SIZE: Size = Size(bytesize::MIB);

/// The permissions, and where their budgets were written.
pub(super) struct Granted {
    pub(super) permissions: Permissions,
    pub(super) networks: Vec<&'static Network>,
    pub(super) max_calls_places: BTreeMap<ToolId, Place>,
    pub(super) calls_place: Option<Place>,
}

impl Checker<'_> {
    pub(super) fn permissions(&mut self, node: &Node, analyses: u32) -> Option<Granted> {
        let keys = ["networks", "addresses", "web", "tools", "limits", "signing", "broadcasting"];
        let fields = self.fields(node, "`permissions`", &keys)?;
        for power in ["signing", "broadcasting"] {
            if let Some(node) = fields.get(power)
                && self.flag(node) == Some(true)
            {
                let help = format!("agents only read; remove `{power}` or set it to false");
                self.faults.add(node.place, format!("no agent can be given {power}"), help);
            }
        }
        let web = fields.get("web").and_then(|node| self.web(node)).unwrap_or_default();

        let addresses = fields
            .get("addresses")
            .and_then(|node| self.fields(node, "`addresses`", &["declared", "returned_by_chain"]));
        let address_field = |key| addresses.as_ref()?.get(key);
        let returned_by_chain = address_field("returned_by_chain").and_then(|node| self.flag(node)).unwrap_or(false);
        let declared = address_field("declared").and_then(|node| self.list(node, "`declared`")).unwrap_or_default();
        let declared: IndexSet<Address> =
            declared.iter().filter_map(|node| self.typed(node, ValueType::Address)?.as_str()?.parse().ok()).collect();

        let limits =
            fields.get("limits").and_then(|node| self.fields(node, "`limits`", &["calls", "time", "report_size"]));
        let limit = |key| limits.as_ref()?.get(key);
        let calls = limit("calls").and_then(|node| self.count(node));
        let default_time = if analyses == 0 { DEFAULT_TIME } else { DEFAULT_TIME_WITH_MODEL };
        let time = limit("time").and_then(|node| self.measure(node, Span(Duration::ZERO), default_time));
        let report_size = limit("report_size").and_then(|node| self.measure(node, Size(0), DEFAULT_REPORT_SIZE));

        let node = self.required(&fields, "tools", "{ evm.call@1: { max_calls: 1 } }")?;
        let (mut tools, mut max_calls_places) = (IndexMap::new(), BTreeMap::new());
        for (key, entry) in self.mapping(node, "`tools`")? {
            let tool = self.granted_tool(key, entry.key_place);
            let node = self
                .fields(&entry.value, &format!("`{key}`"), &["max_calls"])
                .and_then(|fields| self.required(&fields, "max_calls", "10"));
            let max_calls = node.and_then(|node| self.count(node)).unwrap_or_default();
            if let Some(tool) = tool {
                max_calls_places.insert(tool.clone(), node.map_or(entry.key_place, |node| node.place));
                tools.insert(tool, ToolPermission { max_calls });
            }
        }

        let granted = || self.tools.iter().filter(|tool| tools.contains_key(&tool.id));
        let adapter_hosts = granted()
            .filter(|tool| !tool.hosts.is_empty())
            .map(|tool| (tool.id.clone(), tool.hosts.iter().filter_map(|host| host.parse().ok()).collect()));
        let adapter_hosts: BTreeMap<_, _> = adapter_hosts.collect();
        // An adapter asks about the run's network, so it needs one.
        let is_web_only =
            !web.is_empty() && adapter_hosts.is_empty() && granted().all(|tool| tool.capability == Capability::Web);
        let networks = match fields.get("networks") {
            None if is_web_only => vec![Network::web()],
            _ => self
                .required(&fields, "networks", "[ethereum]")
                .and_then(|node| self.networks(node))
                .unwrap_or_default(),
        };

        let permissions = Permissions {
            networks: networks.iter().map(|network| network.id.clone()).collect(),
            declared_addresses: declared.into_iter().collect(),
            returned_by_chain,
            web,
            adapter_hosts,
            limits: Limits {
                calls: calls
                    .unwrap_or_else(|| tools.values().map(|tool| tool.max_calls).fold(analyses, u32::saturating_add)),
                time: time.unwrap_or(default_time),
                report_size: report_size.unwrap_or(DEFAULT_REPORT_SIZE),
            },
            tools,
        };
        Some(Granted { permissions, networks, max_calls_places, calls_place: limit("calls").map(|node| node.place) })
    }

    fn networks(&mut self, node: &Node) -> Option<Vec<&'static Network>> {
        let elements = self.list(node, "`networks`")?;
        if elements.is_empty() {
            self.faults.add(node.place, "the agent declares no network", "list at least one, like `[ethereum]`");
        }
        let mut networks = Vec::new();
        for node in elements {
            if self.faults.is_full() {
                break;
            }
            match self.text(node).map(|name| Catalogue::built_in().find(&name)) {
                Some(Ok(network)) if !networks.contains(&network) => networks.push(network),
                Some(Err(error)) => self.faults.add(node.place, error.to_string(), &error.hint),
                _ => {}
            }
        }
        Some(networks)
    }

    /// A known tool with a faulty version still counts as granted, so that its steps are not reported too.
    fn granted_tool(&mut self, key: &str, place: Place) -> Option<ToolId> {
        if let Some(tool) = self.tools.iter().find(|tool| tool.id.to_string() == key) {
            return Some(tool.id.clone());
        }
        let name = key.split_once('@').map_or(key, |(name, _)| name);
        let Some(newest) = self.tools.iter().map(|tool| &tool.id).filter(|id| id.name == name).max() else {
            let ids: Vec<_> = self.tools.iter().map(|tool| tool.id.to_string()).collect();
            let help = suggest(key, "the tools are", ids.iter().map(String::as_str));
            return self.faults.reject(place, format!("there is no tool `{name}`"), help);
        };
        let message =
            if name == key { format!("`{key}` needs its version") } else { format!("there is no version `{key}`") };
        self.faults.add(place, message, format!("write `{newest}`"));
        Some(newest.clone())
    }

    /// Reads a time or a size.
    fn measure<T>(&mut self, node: &Node, zero: T, default: T) -> Option<T>
    where
        T: FromStr<Err = UnitError> + PartialEq + std::fmt::Display,
    {
        let message = match self.text(node)?.parse::<T>() {
            Ok(amount) if amount != zero => return Some(amount),
            Ok(_) => "no run can finish within a limit of zero".to_owned(),
            Err(error) => error.to_string(),
        };
        self.faults.reject(node.place, message, format!("write an amount with its unit, or leave it out for {default}"))
    }
}
