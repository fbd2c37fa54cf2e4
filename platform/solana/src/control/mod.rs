//! `solana.control`: follows an account's authorities to the keys at the end.

mod kind;
mod walk;

use inquest_declaration::{Severity, Shape, ValueType};
use inquest_engine::{Arguments, Finding, Output, StepError, Tool, Workload, control::Graph};
use inquest_gateway::Reader;
use serde_json::json;
use solana_address::Address;

use self::{kind::Kind, walk::Walk};
use crate::{
    lookup::Lookup,
    subject::{self, Subject},
};

const CHECK: &str = "solana.control";

pub(crate) fn tool() -> Tool {
    let summary = "Follows an account's authorities, through multisigs and programs, to the keys at the end.";
    let output = Shape::record([("keys", Shape::list(ValueType::Address))]);
    // Proving a vault can take thousands of derivations.
    Tool {
        workload: Workload::Heavy,
        ..subject::tool(CHECK, 2, summary, output, |reader, arguments| Box::pin(run(reader, arguments)))
    }
}

async fn run(reader: Reader, arguments: Arguments) -> Result<Output, StepError> {
    let subject = Subject::read(&reader, &arguments).await?;
    let Walk { lookup, graph, gaps, .. } = Walk::from(Lookup::new(&reader, &subject), &subject).await;
    let value = json!({ "keys": graph.keys() });
    let finding = match (graph.kind(subject.address), title(&graph, subject.address)) {
        (Kind::Key | Kind::Nobody, _) => None,
        (_, Some(title)) => Some(
            Finding::found(CHECK, severity(&graph), title, &lookup.cites).with_details(graph.draw(subject.address)),
        ),
        (_, None) => gaps.is_empty().then(|| Finding::not_found(CHECK, "It names no authority", &lookup.cites)),
    };
    let finding = finding.map(|finding| finding.with_data(graph.to_json()));
    let gaps = gaps.into_iter().map(|(question, gap)| Finding::not_checked(CHECK, &question, gap));
    Ok(Output { value, findings: finding.into_iter().chain(gaps).collect() })
}

/// `None` if nothing was found.
fn title(graph: &Graph<Kind>, subject: Address) -> Option<String> {
    match graph.kind(subject) {
        Kind::TokenMultisig(multisig) => {
            Some(format!("It needs {} of its {} signers", multisig.threshold, multisig.signers.len()))
        }
        Kind::Squads(squad) => {
            let caveat =
                squad.config_authority.map(|authority| format!(", but {} can replace them", graph.name(authority)));
            Some(format!("It needs {} of its {} voters{}", squad.threshold, squad.voters(), caveat.unwrap_or_default()))
        }
        Kind::ProgramAddress { .. } => Some("Only a program can sign for it, and which one was not found".into()),
        _ => graph.summary(subject),
    }
}

/// Having an authority is a plain fact. A multisig whose threshold may not bind is not what it seems.
fn severity(graph: &Graph<Kind>) -> Severity {
    let may_not_bind = |kind: &Kind| match kind {
        Kind::TokenMultisig(multisig) => multisig.repeats_a_signer() || !multisig.unbound_roles.is_empty(),
        Kind::Squads(squad) => squad.config_authority.is_some(),
        _ => false,
    };
    if graph.nodes.values().any(|node| may_not_bind(&node.kind)) { Severity::Medium } else { Severity::Info }
}
