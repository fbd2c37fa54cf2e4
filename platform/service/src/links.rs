//! Turns links to DexScreener and Safe among a run's inputs into what they name, each in a run of its own.

use inquest_declaration::{Declaration, ValueType};
use inquest_engine::{Outcome, Report, ResolvedName};
use inquest_policies::{Address, Catalogue, Family, Host, Network, unwrapped};
use inquest_web::{PairLink, SafeLink};
use serde_json::{Map, Value, json};

use crate::{
    Agent, ErrorCode, Service, ServiceError, Whereabouts,
    names::{Resolved, STAND_IN},
    run::RunContext,
};

const PAIR_AGENT: &str = "inquest/pair-link";
const SAFE_AGENT: &str = "inquest/safe-link";

enum Link {
    Pair(PairLink),
    Safe(SafeLink),
}

/// What a link stands for.
struct Target {
    value: Value,
    network: &'static Network,
    /// How that is known, as a sentence.
    remark: String,
    lookup: Report,
}

impl Service {
    /// Changes nothing if no input is such a link.
    pub(crate) async fn resolve_links(
        &self,
        context: RunContext<'_>,
        declaration: &Declaration,
        given: &Map<String, Value>,
        whereabouts: &Whereabouts,
    ) -> Result<Resolved, ServiceError> {
        let mut resolved = Resolved { given: given.clone(), whereabouts: whereabouts.clone(), names: Vec::new() };
        for (input, declared) in &declaration.inputs {
            let Some(text) = given.get(input).and_then(Value::as_str) else { continue };
            let target = match link_in(input, declared.input_type.value_type(), text)? {
                Some(Link::Pair(link)) => self.token_behind(&link, &resolved.whereabouts, context).await?,
                Some(Link::Safe(link)) => self.transaction_behind(&link, &resolved.whereabouts, context).await?,
                None => continue,
            };
            resolved.given.insert(input.clone(), target.value);
            resolved.whereabouts.network = Some(target.network.id.clone());
            resolved.names.push(ResolvedName {
                input: input.clone(),
                name: unwrapped(text).to_owned(),
                network: target.network.id.clone(),
                run: target.lookup.run,
                remark: Some(target.remark),
            });
        }
        Ok(resolved)
    }

    async fn token_behind(
        &self,
        PairLink { network, id }: &PairLink,
        whereabouts: &Whereabouts,
        context: RunContext<'_>,
    ) -> Result<Target, ServiceError> {
        let lookup = self.look_up(PAIR_AGENT, ("pair", id), network, whereabouts, context).await?;
        // A page can be a token's too. In lower case, a Solana address may be well formed and yet another.
        let own = id.parse().ok().filter(|own| matches!(own, Address::Evm(_)) || *id != id.to_lowercase());
        let token = data_of(&lookup, "pair.token").map(|data| data.get("token").and_then(Value::as_str));
        let (address, remark) = match (token, own) {
            (Ok(Some(token)), _) => (token.to_owned(), format!("DexScreener says that the link's pair trades {token}")),
            (Err(error), Some(own)) if error.code == ErrorCode::Upstream => {
                (own.to_string(), "The lookup at DexScreener failed, so the link's own address was read".into())
            }
            (_, Some(own)) => {
                (own.to_string(), "DexScreener named no token for the link, so the link's own address was read".into())
            }
            (token, None) => {
                let error =
                    token.err().unwrap_or_else(|| ServiceError::invalid("DexScreener names no token for the link"));
                return Err(error.with_hint("give the token's address itself"));
            }
        };
        Ok(Target { value: address.into(), network, remark, lookup })
    }

    async fn transaction_behind(
        &self,
        SafeLink { network, safe, hash }: &SafeLink,
        whereabouts: &Whereabouts,
        context: RunContext<'_>,
    ) -> Result<Target, ServiceError> {
        let input = ("hash", &*hash.to_string());
        let lookup = self.look_up(SAFE_AGENT, input, network, whereabouts, context).await?;
        let said = data_of(&lookup, "safe.transaction")
            .map_err(|error| error.with_hint("give the transaction's JSON, which Safe's app can copy"))?;
        let fields = ["safe", "to", "value", "data", "operation", "safe_tx_gas", "base_gas", "gas_price", "gas_token"]
            .into_iter();
        let mut transaction: Map<_, _> = fields
            .chain(["refund_receiver", "nonce"])
            .filter_map(|name| Some((name.to_owned(), said.get(name).filter(|value| !value.is_null())?.clone())))
            .collect();
        // The link is the user's word and the fields are the service's, so the fields are held to the link.
        transaction.insert("safeTxHash".into(), json!(hash));
        transaction.insert("chainId".into(), json!(network.chain_id()));
        transaction.extend(safe.map(|safe| ("safe".to_owned(), safe.to_string().into())));
        let remark = format!("Safe's transaction service gave these fields for the link's hash {hash}");
        Ok(Target { value: transaction.into(), network, remark, lookup })
    }

    async fn look_up(
        &self,
        agent: &str,
        input: (&str, &str),
        network: &Network,
        whereabouts: &Whereabouts,
        context: RunContext<'_>,
    ) -> Result<Report, ServiceError> {
        let named = whereabouts.network.as_deref().map(|name| Catalogue::built_in().find(name)).transpose()?;
        if let Some(named) = named.filter(|named| *named != network) {
            return Err(ServiceError::invalid(format!("two networks are named: {} and {}", named.id, network.id))
                .with_hint("the link names its network, so leave --network out"));
        }
        let there = Whereabouts { network: Some(network.id.clone()), ..Whereabouts::default() };
        self.run_lookup(context, agent, input, there).await
    }
}

fn link_in(input: &str, value_type: Option<ValueType>, text: &str) -> Result<Option<Link>, ServiceError> {
    let unusable = |hint| move |cause| ServiceError::invalid(format!("input `{input}`: {cause}")).with_hint(hint);
    Ok(match value_type {
        Some(ValueType::Address) => PairLink::find(text).map_err(unusable("give the address itself"))?.map(Link::Pair),
        Some(ValueType::Transaction) => {
            SafeLink::find(text).map_err(unusable("copy the link from the transaction's own page"))?.map(Link::Safe)
        }
        _ => None,
    })
}

/// If an input is such a link, a value that can be checked in its place.
pub(crate) fn stand_in_for_link(
    input: &str,
    value_type: Option<ValueType>,
    text: &str,
) -> Result<Option<String>, ServiceError> {
    Ok(link_in(input, value_type, text)?.map(|link| match link {
        Link::Pair(PairLink { network, .. }) => match network.family() {
            Family::Evm => format!("{}:{STAND_IN}", network.id),
            Family::Solana => format!("{}:11111111111111111111111111111111", network.id),
        },
        Link::Safe(SafeLink { network, hash, .. }) => format!("{}:{hash}", network.id),
    }))
}

/// The hosts that would be asked about the links among these inputs.
pub(crate) fn lookup_hosts(declaration: &Declaration, given: &Map<String, Value>) -> Result<Vec<Host>, ServiceError> {
    let mut hosts = Vec::new();
    for (input, declared) in &declaration.inputs {
        let text = given.get(input).and_then(Value::as_str).unwrap_or_default();
        let agent = match link_in(input, declared.input_type.value_type(), text)? {
            Some(Link::Pair(_)) => PAIR_AGENT,
            Some(Link::Safe(_)) => SAFE_AGENT,
            None => continue,
        };
        hosts.extend(Agent::built_in(agent)?.declaration.permissions.hosts().into_keys().cloned());
    }
    Ok(hosts)
}

/// What a lookup found, or why it failed.
fn data_of<'r>(lookup: &'r Report, check: &str) -> Result<&'r Value, ServiceError> {
    let found = lookup.findings.iter().find(|finding| finding.check == check && finding.outcome == Outcome::Found);
    found.map(|finding| &finding.data).ok_or_else(|| {
        let failed = lookup.steps.iter().find(|step| step.error.is_some());
        let is_unknown = failed.is_some_and(|step| step.error_code.as_deref() == Some("unknown"));
        let reason = failed.and_then(|step| step.error.as_deref()).unwrap_or("its run has no finding");
        let code = if is_unknown { ErrorCode::InvalidInput } else { ErrorCode::Upstream };
        ServiceError::new(code, format!("the link could not be followed: {reason}"))
    })
}
