//! The tool `evm.control`.

use alloy::{primitives::Address, sol_types::SolEvent};
use futures::future::{join, join_all};
use inquest_declaration::{Parameter, Severity, Shape, ValueType};
use inquest_engine::{Arguments, Finding, Output, StepError, Tool, Workload, control::out_of_bounds, text};
use inquest_gateway::{Citations, Reader};
use serde_json::{Value, json};

use super::{
    graph::{Graph, Kind},
    nobody::is_nobody,
    roles::Grants,
    walk::{posts, walk},
};
use crate::{
    local::{Settled, World},
    standards::AccessControl::RoleGranted,
    tools::{ADDRESS, NAMED, describe, naming},
    wallet::History,
};

const CHECK: &str = "evm.control";
const HOLDERS: Parameter =
    Parameter::optional("holders", ValueType::Any, "Further accounts to follow: addresses, or {address, power}");
/// Members found in logs can have role tables of their own, as a timelock that holds a token's role does.
const MAX_LOG_READS: usize = 3;
const MAX_LOG_PAGES: u32 = 3;

/// An account that the caller knows to have a say over the subject.
struct Holder {
    address: Address,
    relation: String,
}

/// What logs have told of the role tables that list nobody.
#[derive(Default)]
struct LoggedRoles {
    grants: Grants,
    cites: Citations,
    coverage: Vec<String>,
    gaps: Vec<StepError>,
}

pub(super) fn tool() -> Tool {
    let output = Shape::record([("is_safe", ValueType::Boolean.into()), ("keys", Shape::list(ValueType::Address))]);
    let summary = "Follows a contract's owners, admins and roles to the keys at the end.";
    Tool {
        description: describe(CHECK, 2, summary, &[ADDRESS, HOLDERS, NAMED], output),
        workload: Workload::Heavy,
        run: |reader, arguments| naming(run, reader, arguments),
    }
}

async fn run(reader: Reader, arguments: Arguments) -> Result<Output, StepError> {
    let subject = arguments.evm_address("address")?;
    let holders = holders(arguments.get("holders"))?;
    let likely: Vec<_> = holders.iter().map(|holder| holder.address).filter(|address| !is_nobody(*address)).collect();
    // An experiment admits what it reaches, so each address that the caller names must first prove to be in scope.
    let named = join_all([subject].iter().chain(&likely).map(|address| reader.code_and_balance(*address)));
    let (named, world) = join(named, World::open(&reader, subject, &likely)).await;
    named.into_iter().try_for_each(|account| account.map(drop))?;
    let mut world = world?;

    let roots: Vec<_> = [subject].into_iter().chain(holders.iter().map(|holder| holder.address)).collect();
    let mut logged = LoggedRoles::default();
    let mut settled = world.settle_partly(|lab| walk(lab, &roots, &logged.grants)).await;
    for _ in 0..MAX_LOG_READS {
        let tables = logged.unread_tables(&settled.value);
        if tables.is_empty() {
            break;
        }
        logged.read(&reader, tables).await;
        settled = world.settle_partly(|lab| walk(lab, &roots, &logged.grants)).await;
    }
    let Settled { value: mut graph, mut cites, gap } = settled;
    cites.add(&logged.cites);
    holders.into_iter().for_each(|holder| graph.link(subject, holder.relation, holder.address));

    let value = json!({ "is_safe": matches!(graph.kind(subject), Kind::Safe(_)), "keys": graph.keys() });
    if matches!(graph.kind(subject), Kind::Key { delegate: None } | Kind::Nobody) {
        return Ok(Output::value(value));
    }
    let is_cut = graph.nodes.values().any(|node| node.is_cut || gap.is_none() && matches!(node.kind, Kind::Unexamined));
    let bound = (is_cut || !logged.unread_tables(&graph).is_empty()).then(|| out_of_bounds(&cites));
    let gaps: Vec<_> = gap.into_iter().chain(bound).chain(logged.gaps).collect();
    let finding = match title(&graph, subject) {
        Some(title) => Some(Finding::found(CHECK, severity(&graph), title, &cites).with_details(graph.draw(subject))),
        None if gaps.is_empty() => {
            let title = "No owner, admin or role holder was found, which does not show that it has none";
            let getters: Vec<_> = posts().map(|(getter, _)| getter).collect();
            let tried = format!("Tried: proxy admins, beacons, roles, {}", getters.join(", "));
            Some(Finding::not_found(CHECK, title, &cites).with_details([tried]))
        }
        None => None,
    };
    let finding = finding.map(|finding| finding.with_details(logged.coverage).with_data(graph.to_json()));
    let question = if finding.is_some() { "Who else controls it" } else { "Who controls it" };
    let unchecked = gaps.into_iter().map(|gap| Finding::not_checked(CHECK, question, gap));
    Ok(Output { value, findings: finding.into_iter().chain(unchecked).collect() })
}

fn holders(argument: Option<&Value>) -> Result<Vec<Holder>, StepError> {
    let problem = |cause: String| StepError::new(format!("`holders`: {cause}"));
    let Some(argument) = argument else { return Ok(Vec::new()) };
    let entries = argument.as_array().ok_or_else(|| problem("it must be a list".into()))?;
    let parse = |entry: &Value| {
        let written = ValueType::Address.normalise(entry.get("address").unwrap_or(entry)).map_err(problem)?;
        let address = written.as_str().and_then(|text| text.parse().ok());
        let power = entry.get("power").and_then(Value::as_str);
        Ok(Holder {
            address: address.ok_or_else(|| problem(format!("{written} is not an EVM address")))?,
            relation: power.map_or("holder of a power".into(), |power| format!("{} power", text::foreign(power))),
        })
    };
    entries.iter().map(parse).collect()
}

impl LoggedRoles {
    fn unread_tables(&self, graph: &Graph) -> Vec<Address> {
        let tables = graph.nodes.iter().filter(|(_, node)| node.has_unlisted_roles).map(|(address, _)| *address);
        tables.filter(|table| !self.grants.contains_key(table)).collect()
    }

    async fn read(&mut self, reader: &Reader, tables: Vec<Address>) {
        self.grants.extend(tables.iter().map(|table| (*table, Default::default())));
        let named = tables.iter().map(Address::to_string).collect::<Vec<_>>().join(", ");
        let history = History::read(reader, tables, vec![vec![RoleGranted::SIGNATURE_HASH]], MAX_LOG_PAGES).await;
        self.cites.add(&history.cites);
        for (table, grant) in history.events::<RoleGranted>() {
            self.grants.entry(table).or_default().insert((grant.role, grant.account));
        }
        self.coverage.extend(history.first_block().zip(history.last_block()).map(|(first, last)| {
            format!(
                "The role holders of {named} come from the RoleGranted logs of blocks {first} to {last} and from the \
                 accounts above, each confirmed with hasRole; the list may be incomplete"
            )
        }));
        self.gaps.extend(history.gap().map(|StepError { reason, cites, .. }| {
            StepError::citing(format!("the role holders of {named} are known from logs, and {reason}"), cites)
        }));
    }
}

/// `None` if nothing was found.
fn title(graph: &Graph, subject: Address) -> Option<String> {
    match graph.kind(subject) {
        Kind::Key { .. } => Some("It is controlled by its own key, and by whatever its delegate's code allows".into()),
        Kind::Safe(safe) => {
            let caveat = match safe.modules.len() {
                _ if !safe.is_official() => ", but its code is not official".into(),
                0 => String::new(),
                modules => format!(", and {} can act without them", text::count(modules, "module")),
            };
            Some(format!("It is a Safe that needs {} of its {} signers{caveat}", safe.threshold, safe.owner_count))
        }
        _ => graph.summary(subject),
    }
}

/// Having an owner is a plain fact. A Safe whose threshold may not bind is not what it seems.
fn severity(graph: &Graph) -> Severity {
    let of_node = |kind: &Kind| match kind {
        Kind::Safe(safe) if !safe.is_official() => Severity::Medium,
        Kind::Safe(safe) if !safe.modules.is_empty() => Severity::Low,
        _ => Severity::Info,
    };
    graph.nodes.values().map(|node| of_node(&node.kind)).max().unwrap_or(Severity::Info)
}
