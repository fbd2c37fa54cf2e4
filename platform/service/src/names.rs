//! Turns ENS names among a run's inputs into addresses, each in a run of its own that can be verified.

use inquest_declaration::{Declaration, ValueType};
use inquest_engine::{BlockId, Inputs, Outcome, Report, ResolvedName, Terms};
use inquest_evm::normalise_name;
use inquest_policies::{Name, Network, NetworkKind};
use serde_json::{Map, Value};

use crate::{
    Caller, ErrorCode, NodeChoice, Service, ServiceError, Whereabouts, links::stand_in_for_link, run::RunContext,
};

const AGENT: &str = "inquest/name";
/// Where names live, and so where they are looked at unless the user says otherwise.
const HOME: &str = "ethereum";
const TEST_HOME: &str = "sepolia";
/// Stands for a name while the run's other inputs and its network are checked.
pub(crate) const STAND_IN: &str = "0x0000000000000000000000000000000000000000";

/// A run's inputs and whereabouts, with an address in place of each name.
pub(crate) struct Resolved {
    pub(crate) given: Map<String, Value>,
    pub(crate) whereabouts: Whereabouts,
    pub(crate) names: Vec<ResolvedName>,
}

impl Service {
    /// Changes nothing if no input is a name or a source's link.
    pub(crate) async fn resolve_names(
        &self,
        context: RunContext<'_>,
        declaration: &Declaration,
        given: &Map<String, Value>,
        whereabouts: &Whereabouts,
    ) -> Result<Resolved, ServiceError> {
        let mut resolved = self.resolve_links(context, declaration, given, whereabouts).await?;
        let (names, whereabouts) = (names_in(declaration, given)?, &resolved.whereabouts.clone());
        if names.is_empty() {
            return Ok(resolved);
        }
        let (inputs, _) = bind_with_stand_ins(declaration, given)?;
        let is_open = whereabouts.network.is_none() && inputs.networks().next().is_none();
        if is_open && matches!(whereabouts.node, NodeChoice::Configured) && declaration.permissions.networks.len() > 1 {
            if !declaration.permissions.networks.iter().any(|id| id == HOME) {
                return Err(ServiceError::new(
                    ErrorCode::NetworkRequired,
                    "a name does not tell which network is meant",
                )
                .with_hint(format!("name one with --network: {}", declaration.permissions.networks.join(", "))));
            }
            resolved.whereabouts.network = Some(HOME.into());
        }
        let network = self.locate(declaration, &inputs, &resolved.whereabouts, context.progress).await?.network;
        resolved.whereabouts.network = Some(network.id.clone());

        for (input, Name { text: name, .. }) in names {
            let lookup = where_to_resolve(network, &resolved.whereabouts)?;
            let report = self.run_lookup(context, AGENT, ("name", &name), lookup).await?;
            resolved.given.insert(input.clone(), address_in(&report)?);
            if report.network.id == network.id {
                let pinned = report.network.block.map(|block| BlockId::Number(block.number));
                resolved.whereabouts.terms.block = whereabouts.terms.block.or(pinned);
            }
            resolved.names.push(ResolvedName {
                input,
                name,
                network: report.network.id,
                run: report.run,
                remark: None,
            });
        }
        Ok(resolved)
    }

    /// Runs a built-in agent of one input, for the same account and free of charge.
    pub(crate) async fn run_lookup(
        &self,
        context: RunContext<'_>,
        agent: &str,
        (input, value): (&str, &str),
        whereabouts: Whereabouts,
    ) -> Result<Report, ServiceError> {
        let agent = self.runnable(&Caller::local(), agent).await?;
        let given = Map::from_iter([(input.to_owned(), value.into())]);
        self.run_resolved(context.lookup(), &agent.declaration, Resolved { given, whereabouts, names: Vec::new() })
            .await
    }
}

/// Checks inputs without resolving the names and links among them, and tells whether there are names.
pub(crate) fn bind_with_stand_ins(
    declaration: &Declaration,
    given: &Map<String, Value>,
) -> Result<(Inputs, bool), ServiceError> {
    let with_stand_ins = given.clone().into_iter().chain(stand_ins(declaration, given)?).collect();
    Ok((Inputs::bind(declaration, &with_stand_ins)?, !names_in(declaration, given)?.is_empty()))
}

/// For each input that has to be looked up, a value of its type that names the same network.
pub(crate) fn stand_ins(
    declaration: &Declaration,
    given: &Map<String, Value>,
) -> Result<Map<String, Value>, ServiceError> {
    let mut stand_ins = Map::new();
    for (input, declared) in &declaration.inputs {
        if let Some(text) = given.get(input).and_then(Value::as_str) {
            let stand_in = stand_in_for_link(input, declared.input_type.value_type(), text)?;
            stand_ins.extend(stand_in.map(|value| (input.clone(), value.into())));
        }
    }
    for (input, Name { network, .. }) in names_in(declaration, given)? {
        let prefix = network.map(|network| format!("{}:", network.id)).unwrap_or_default();
        stand_ins.insert(input, (prefix + STAND_IN).into());
    }
    Ok(stand_ins)
}

/// The address inputs that were given as names, with each name normalised.
fn names_in(declaration: &Declaration, given: &Map<String, Value>) -> Result<Vec<(String, Name)>, ServiceError> {
    let mut names = Vec::new();
    for (input, _) in
        declaration.inputs.iter().filter(|(_, input)| input.input_type.value_type() == Some(ValueType::Address))
    {
        let unusable = |cause: &dyn std::fmt::Display, hint: &str| {
            ServiceError::invalid(format!("input `{input}`: {cause}")).with_hint(hint)
        };
        let text = given.get(input).and_then(Value::as_str).unwrap_or_default();
        if let Some(name) = Name::find(text).map_err(|error| unusable(&error, &error.hint))? {
            let text = normalise_name(&name.text).map_err(|cause| unusable(&cause, "give the address itself"))?;
            names.push((input.clone(), Name { text, ..name }));
        }
    }
    Ok(names)
}

/// The run's own network and block if it has a registry, and else the newest block of Ethereum or of its test network.
pub(crate) fn where_to_resolve(network: &Network, whereabouts: &Whereabouts) -> Result<Whereabouts, ServiceError> {
    if network.with_role("ens_registry").next().is_some() {
        return Ok(whereabouts.clone());
    }
    let home = match (network.kind, &whereabouts.node) {
        (NetworkKind::Main, NodeChoice::Configured | NodeChoice::Rpc(_)) => HOME,
        (NetworkKind::Test, NodeChoice::Configured | NodeChoice::Rpc(_)) => TEST_HOME,
        _ => {
            let message = format!("this snapshot of {} has no ENS names", network.id);
            return Err(ServiceError::invalid(message).with_hint("give the address itself"));
        }
    };
    let terms = Terms { block: None, ..whereabouts.terms };
    Ok(Whereabouts { network: Some(home.into()), node: NodeChoice::Configured, terms })
}

/// The address that a run of [`AGENT`] found.
fn address_in(report: &Report) -> Result<Value, ServiceError> {
    let finding = report.findings.iter().find(|finding| finding.check == "evm.ens");
    let (code, message) = match finding.map(|finding| (finding, finding.data.get("address"))) {
        Some((finding, Some(address))) if finding.outcome == Outcome::Found => return Ok(address.clone()),
        Some((finding, _)) if finding.outcome == Outcome::NotFound => (ErrorCode::InvalidInput, finding.title.clone()),
        _ => {
            let reason = finding.and_then(|finding| finding.reason.as_deref()).unwrap_or("its run has no finding");
            (ErrorCode::Upstream, format!("the name could not be resolved: {reason}"))
        }
    };
    Err(ServiceError::new(code, message)
        .with_hint(format!("give the address itself; run {} holds what {} answered", report.run, report.network.title)))
}
