//! The `contract` section.

use alloy::json_abi::JsonAbi;
use indexmap::IndexMap;
use inquest_policies::{Address, Catalogue};
use serde_json::{Value, json};

use super::{Checker, permissions::Granted};
use crate::{
    Contract, Expression, Root, ValueType,
    document::{Content, Node},
};

impl Checker<'_> {
    /// Reads the contract, whose addresses then count as declared.
    pub(super) fn contract(&mut self, node: &Node, granted: Option<&mut Granted>) -> Option<Contract> {
        let fields = self.fields(node, "`contract`", &["address", "abi"])?;
        let abi = self.optional(fields.get("abi"), Self::abi);
        let node = self.required(&fields, "address", "{ ethereum: 0x…, base: 0x… }")?;
        let granted = granted?;
        let mut written = IndexMap::new();
        if let Content::Mapping(entries) = &node.content {
            for (name, entry) in entries {
                match Catalogue::built_in().find(name) {
                    Ok(network) if granted.networks.contains(&network) => {
                        if written.insert(&network.id, &entry.value).is_some() {
                            let message = format!("the contract has two addresses on {}", network.id);
                            self.unpublishable.add(entry.key_place, message, "name each network once");
                        }
                    }
                    Ok(_) => {
                        let message = format!("`{name}` is not in `permissions.networks`");
                        self.faults.add(entry.key_place, message, "add it there, or remove this address");
                    }
                    Err(error) => return self.faults.reject(entry.key_place, error.to_string(), &error.hint),
                }
            }
        } else {
            written.extend(granted.networks.iter().map(|network| (&network.id, node)));
        }

        let mut addresses = IndexMap::new();
        for network in &granted.networks {
            let Some(node) = written.get(&network.id) else {
                let message = format!("the contract has no address on {}", network.id);
                self.faults.add(node.place, message, format!("add `{}: …`, or remove that network", network.id));
                continue;
            };
            let address: Address = self.typed(node, ValueType::Address)?.as_str()?.parse().ok()?;
            if address.family() != network.family() {
                let help = "give an address for each network, like `{ ethereum: 0x…, solana: … }`";
                self.faults.add(node.place, format!("{address} cannot be an address on {}", network.id), help);
            }
            if !granted.permissions.declared_addresses.contains(&address) {
                granted.permissions.declared_addresses.push(address);
            }
            addresses.insert(network.id.clone(), address);
        }
        Some(Contract { addresses, abi: abi? })
    }

    fn abi(&mut self, node: &Node) -> Option<Value> {
        let help = "give a JSON ABI, or a list of signatures like `function owner() view returns (address)`";
        let written = node.to_json();
        let written = written.as_str().and_then(|text| serde_json::from_str(text).ok()).unwrap_or(written);
        let Value::Array(entries) = written.get("abi").unwrap_or(&written) else {
            return self.faults.reject(node.place, "`abi` must be a list", help);
        };
        let mut items = Vec::new();
        for (position, entry) in entries.iter().enumerate() {
            match abi_entry(entry) {
                Ok(abi) => items.extend(abi.items().map(|item| json!(item))),
                Err(cause) => {
                    let own = if let Content::List(nodes) = &node.content { nodes.get(position) } else { None };
                    return self.faults.reject(own.unwrap_or(node).place, format!("this is not an ABI: {cause}"), help);
                }
            }
        }
        Some(items.into())
    }

    /// The entries of the contract's ABI for a step that names one of its functions, unless it brings another ABI.
    pub(super) fn bound_abi(&self, with: &IndexMap<String, Expression>) -> Option<Expression> {
        let is_bound = |key: &str| matches!(with.get(key), Some(Expression::Reference(it)) if it.root == Root::Contract && it.path == [key]);
        let entries = self.contract.as_ref()?.as_ref()?.abi.as_ref()?.as_array()?;
        let function = with.get("function")?.known_part();
        let (name, signature) = function.as_str().map(|text| text.split_once('(').unwrap_or((text, "")))?;
        let is_implied = is_bound("address") && !with.contains_key("abi");
        let named = entries.iter().filter(|entry| entry.get("name").is_some_and(|own| own == name.trim()));
        let named: Vec<_> = named.cloned().collect();
        // A signature with results of its own, or of a function that the ABI lacks, stands by itself.
        let stands_alone = !signature.is_empty() && (named.is_empty() || signature.contains("returns"));
        // With no entry of that name, the whole ABI lets the tool suggest one.
        let chosen = if named.is_empty() { entries.clone() } else { named };
        (is_bound("abi") || (is_implied && !stands_alone)).then(|| Expression::Literal(chosen.into()))
    }
}

fn abi_entry(entry: &Value) -> Result<JsonAbi, String> {
    let Some(signature) = entry.as_str() else {
        return serde_json::from_str(&format!("[{entry}]")).map_err(|error| error.to_string());
    };
    JsonAbi::parse([signature])
        .or_else(|_| JsonAbi::parse([format!("function {signature}").as_str()]))
        .map_err(|_| format!("{signature:?} is no signature"))
}
