use inquest_engine::text;

use super::{Page, page::Entry};
use crate::AgentView;

impl From<&AgentView> for Page {
    fn from(view: &AgentView) -> Self {
        let mut page = Self::default();
        page.title(format!("{} {}", view.summary.id.name, view.summary.id.version));
        if !view.summary.description.is_empty() {
            page.line(view.summary.description.split_whitespace().collect::<Vec<_>>().join(" "));
        }
        page.line(format!("Digest {}", view.summary.id.digest));
        page.section(
            Some("Inputs"),
            view.inputs.iter().map(|input| {
                let need = match &input.default {
                    _ if input.required => "required".to_owned(),
                    serde_json::Value::Null => "optional".to_owned(),
                    default => format!("default {}", text::shown(default)),
                };
                format!("{} ({}, {need}) {}", input.name, input.value_type, input.description)
            }),
        );
        page.section(Some("Networks"), [view.networks.join(", ")]);
        page.section(
            Some("Tools"),
            view.tools.iter().map(|tool| Entry {
                aside: format!("{} reads, at most {}", tool.capability, text::count(tool.max_calls as usize, "call")),
                ..format!("{}: {}", tool.tool, tool.summary).into()
            }),
        );
        let declared = view.declared_addresses.iter().map(|address| format!("{address}, which it declares"));
        let returned = view.returned_by_chain.then(|| "Addresses that the chain returns to its reads".to_owned());
        let fixed = Entry {
            details: view.fixed_addresses.iter().map(|entry| format!("{} {}", entry.address, entry.label)).collect(),
            ..Entry::from("EVM precompiles, and the fixed addresses of its networks".to_owned())
        };
        let scope = ["The addresses that you give it".to_owned()].into_iter().chain(declared).chain(returned);
        page.section(Some("Addresses that it may read"), scope.map(Entry::from).chain([fixed]));
        let limits = view.limits;
        page.section(
            Some("Limits"),
            [format!(
                "{}, {}, a report of {}",
                text::count(limits.calls as usize, "call"),
                limits.time,
                limits.report_size
            )],
        );
        page.line("It cannot sign or broadcast anything.".into());
        page
    }
}
