//! `permissions.web`, and the requests that it does not cover.

use std::{collections::BTreeMap, str::FromStr};

use inquest_policies::{
    Host, KeyPlace, Method, PathPrefix, Permissions, Rule, SecretUse, Target, ToolId, WebPermission,
};

use super::Checker;
use crate::{
    document::Node,
    problem::{Faults, Place},
};

/// A request, as far as it is known before the run.
pub(super) struct WebUse {
    pub(super) tool: ToolId,
    pub(super) target: Target,
    pub(super) place: Place,
}

impl Checker<'_> {
    pub(super) fn web(&mut self, node: &Node) -> Option<BTreeMap<Host, WebPermission>> {
        let mut hosts = BTreeMap::new();
        for (key, entry) in self.mapping(node, "`web`")? {
            let permission = self.web_permission(key, &entry.value);
            match key.parse::<Host>() {
                Ok(host) if hosts.contains_key(&host) => {
                    self.faults.add(entry.key_place, format!("the host {host} appears twice"), "merge the two");
                }
                Ok(host) => drop(hosts.insert(host, permission)),
                Err(cause) => self.faults.add(entry.key_place, cause, "write the name alone; paths go under `paths`"),
            }
        }
        Some(hosts)
    }

    fn web_permission(&mut self, host: &str, node: &Node) -> WebPermission {
        let keys = ["paths", "methods", "secret"];
        let fields = if node.is_null() { None } else { self.fields(node, &format!("`{host}`"), &keys) };
        let field = |key| fields.as_ref()?.get(key);
        WebPermission {
            paths: self.listed(field("paths"), "`paths`", PathPrefix::default()),
            methods: self.listed(field("methods"), "`methods`", Method::Get),
            secret: field("secret").and_then(|node| self.secret_use(node)),
        }
    }

    fn listed<T: FromStr<Err = String> + ToString>(&mut self, node: Option<&Node>, owner: &str, default: T) -> Vec<T> {
        let Some(node) = node else { return vec![default] };
        let help = format!("mend it, or leave {owner} out for [{}]", default.to_string());
        let Some(elements) = self.list(node, owner) else { return Vec::new() };
        if elements.is_empty() {
            self.faults.add(node.place, format!("{owner} is empty, so nothing could be read"), &help);
        }
        let mut read = |node: &Node| {
            self.text(node)?.parse().map_or_else(|cause: String| self.faults.reject(node.place, cause, &help), Some)
        };
        elements.iter().filter_map(&mut read).collect()
    }

    fn secret_use(&mut self, node: &Node) -> Option<SecretUse> {
        let fields = self.fields(node, "`secret`", &["name", "header", "prefix", "query"])?;
        let name_node = self.required(&fields, "name", "example-key")?;
        let name = self.text(name_node)?;
        self.identifier(&name, name_node.place, "a secret's name");
        let mut text = |key| fields.get(key).and_then(|node| self.text(node));
        let place = match (text("header"), text("prefix"), text("query")) {
            (Some(name), prefix, None) => {
                self.identifier(&name, fields.get("header")?.place, "a header's name");
                // `prefix: Bearer` means the scheme, which a space parts from the key.
                let prefix = prefix.unwrap_or_default();
                let space = if prefix.ends_with(char::is_alphabetic) { " " } else { "" };
                KeyPlace::Header { name, prefix: prefix + space }
            }
            (None, None, Some(name)) => KeyPlace::Query(name),
            _ => {
                let help = "give it `header: X-Api-Key`, perhaps with `prefix: Bearer`, or else `query: apikey`";
                return self.faults.reject(node.place, "a secret needs exactly one place in the request", help);
            }
        };
        Some(SecretUse { name, place })
    }

    pub(super) fn find_undeclared_requests(&self, permissions: &Permissions, doomed: &mut Faults) {
        for WebUse { tool, target, place } in &self.web_uses {
            let Err(refusal) = permissions.check_target(tool, target) else { continue };
            let (host, method) = (target.host(), target.method());
            let help = match refusal.rule {
                Rule::Host => format!("add `{host}: {{ methods: [{method}] }}` under `permissions.web`"),
                Rule::Method => format!("add {method} to that host's `methods` under `permissions.web`"),
                _ => "add it to that host's `paths` under `permissions.web`".to_owned(),
            };
            doomed.add(*place, format!("{refusal}, so the gateway will refuse this read"), help);
        }
    }
}
