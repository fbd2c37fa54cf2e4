use inquest_engine::text;

use super::{Page, page::Entry};
use crate::{AgentView, Standing};

impl From<&AgentView> for Page {
    fn from(view: &AgentView) -> Self {
        let mut page = Self::default();
        page.title(format!("{} {}", view.summary.id.name, view.summary.id.version));
        if !view.summary.description.is_empty() {
            page.line(text::one_line(&view.summary.description));
        }
        page.line(format!("Digest {}", view.summary.id.digest));
        view.summary.publisher.iter().for_each(|account| page.line(format!("Published by the account {account}.")));
        if let Some(Standing { visibility, withdrawn }) = &view.summary.standing {
            page.line(format!("It is {}.", visibility.amendment().as_str()));
            withdrawn.iter().for_each(|reason| page.line(format!("It was withdrawn. {reason}").trim_end().into()));
        }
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
        page.section(Some("Web hosts, which see what it sends them"), hosts(view));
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
        if view.sends_inputs_to_model {
            page.line("It sends your inputs, and what it reads, to the operator's AI model if one is named.".into());
        }
        if view.writes {
            page.line("It is a write agent: it runs only as a step of a plan that a person approved.".into());
        }
        page.line("It cannot sign or broadcast anything.".into());
        page
    }
}

fn hosts(view: &AgentView) -> Vec<String> {
    let of_adapters =
        view.tools.iter().flat_map(|tool| tool.hosts.iter().map(|host| format!("{host}: through {}", tool.tool)));
    let declared = view.web.iter().map(|(host, web)| {
        let methods: Vec<_> = web.methods.iter().map(ToString::to_string).collect();
        let paths: Vec<_> = web.paths.iter().map(ToString::to_string).collect();
        let secret = web.secret.as_ref().map(|it| format!(", with its publisher's secret {} in {}", it.name, it.place));
        format!("{host}: {} under {}{}", methods.join(" and "), paths.join(", "), secret.unwrap_or_default())
    });
    declared.chain(of_adapters).collect()
}
