//! Typed data, explained by what a signature of it would allow. Nothing is executed when it is signed.

mod permits;
mod seaport;

use alloy::{
    dyn_abi::TypedData,
    primitives::{Address, B256, U256},
    sol,
    sol_types::Eip712Domain,
};
use inquest_declaration::Severity;
use inquest_engine::{Finding, Output, text};
use inquest_gateway::Reader;
use inquest_transaction::TypedMessage;
use serde_json::{Value, json};

use super::{
    effects::{self, PERMIT2},
    execute::Session,
    inspection::{APPROVAL, Inspection},
    result,
};
use crate::{
    local::{Lab, Settled, State},
    wallet::{Getters, grants::until},
};

sol! {
    function DOMAIN_SEPARATOR();
    function information() returns (string version, bytes32 domainSeparator, address conduitController);
    function eip712Domain() returns (
        bytes1 fields, string name, string version, uint256 chainId, address verifyingContract, bytes32 salt, uint256[] extensions
    );
}

const DOMAIN: &str = "evm.tx.domain";
const MAX_FIELD_LINES: usize = 40;

/// What a known kind of message is, beyond its approvals.
struct Meaning {
    /// In words that follow "It is".
    name: &'static str,
    /// The last second at which the signature can be used.
    deadline: Option<U256>,
    lines: Vec<String>,
}

/// Typed access to a message, whose values the door has normalised.
#[derive(Clone, Copy)]
struct Fields<'m>(&'m Value);

pub(super) async fn inspect(reader: &Reader, session: &mut Session, message: &TypedMessage) -> Output {
    let Settled { value: (meaning, inspection), cites, gap } =
        session.settle(|lab, stage| explain(lab, &stage.state(), message)).await;
    let (header, data) = (session.header(), &message.data);
    let title = match &meaning {
        Some(meaning) => {
            format!("It is {}: signing moves nothing, but whoever holds the signature can use it", meaning.name)
        }
        None => {
            format!("It is typed data of the kind {}, which Inquest does not know", text::quoted(&data.primary_type))
        }
    };
    let (domain, body, whole) = (data.domain.separator(), data.hash_struct().ok(), data.eip712_signing_hash().ok());
    let deadline =
        meaning.as_ref().and_then(|meaning| meaning.deadline).map(|deadline| match until(deadline.saturating_to()) {
            _ if deadline < U256::from(header.timestamp) => "Its deadline has passed".to_owned(),
            end if end.is_empty() => "The signature never expires".to_owned(),
            end => format!("The signature can be used{end}"),
        });
    let hashes = [("Domain hash", Some(domain)), ("Message hash", body), ("Hash to sign", whole)];
    let result = Finding::found(result::CHECK, Severity::Info, title, &cites)
        .with_details(deadline.into_iter().chain(meaning.into_iter().flat_map(|meaning| meaning.lines)))
        .with_details(field_lines(data))
        .with_details(hashes.into_iter().filter_map(|(name, hash)| Some(format!("{name}: {}", hash?))))
        .with_details([format!(
            "Nothing was signed, and nothing was broadcast. It was read on block {} ({})",
            header.number, header.hash
        )])
        .with_data(json!({
            "success": true,
            "gas_used": 0,
            "revert": null,
            "primary_type": text::foreign(&data.primary_type),
            "domain_hash": domain,
            "message_hash": body,
            "signing_hash": whole,
            "block": header.number,
            "broadcast": false,
        }));
    inspection.conclude(vec![result], reader.network(), &cites, gap)
}

fn explain(lab: &mut Lab<'_>, state: &State, message: &TypedMessage) -> (Option<Meaning>, Inspection) {
    let mut inspection = Inspection { subject: message.signer, ..Default::default() };
    let data = &message.data;
    // A contract hashes the whole type, so only an exact match means the same.
    let kind = data.encode_type().unwrap_or_default();
    let meaning = data.domain.verifying_contract.and_then(|contract| {
        let fields = Fields(&data.message);
        permits::explain(&kind, contract, fields, &mut inspection)
            .or_else(|| seaport::explain(lab, state, &kind, contract, fields, &mut inspection))
    });
    if meaning.is_none() {
        let reason = "its kind is not known, and a signature can hand over assets";
        inspection.leave_open(APPROVAL, "What the signature would allow", reason);
    }
    if let Some(contract) = data.domain.verifying_contract {
        if inspection.approvals.iter().any(|approval| approval.kind.starts_with("permit2")) && contract != PERMIT2 {
            inspection.warn(
                "wrong_domain",
                Severity::High,
                format!("It looks like Permit2's, but is for the contract {contract}"),
            );
        }
        check_domain(lab, state, contract, data.domain.separator(), &mut inspection);
    }
    if data.domain.chain_id.is_none() && data.domain.salt.is_none() {
        inspection.warn(
            "every_chain",
            Severity::Low,
            "Its domain names no chain, so the signature may hold on others too".into(),
        );
    }
    effects::look_up(lab, state, &mut inspection);
    (meaning, inspection)
}

/// Compares the domain with the one that its contract gives, in any of three ways.
fn check_domain(lab: &mut Lab<'_>, state: &State, contract: Address, separator: B256, inspection: &mut Inspection) {
    if lab.known_code(state, contract).is_some_and(|code| code.is_empty()) {
        inspection.warn("no_code", Severity::Medium, format!("Its contract {contract} has no code on this chain"));
        return inspection.leave_open(DOMAIN, "Its domain", "there is no contract to compare it with");
    }
    let stated = Getters::over(lab, state).number(contract, &DOMAIN_SEPARATORCall {}).unwrap_or_default();
    let own = stated
        .map(B256::from)
        .or_else(|| Some(lab.view(state, contract, &informationCall {})?.domainSeparator))
        .or_else(|| {
            let own = lab.view(state, contract, &eip712DomainCall {})?;
            let has = |bit: u8| u8::from_be_bytes(own.fields.0) >> bit & 1 == 1;
            let domain = Eip712Domain::new(
                has(0).then(|| own.name.into()),
                has(1).then(|| own.version.into()),
                has(2).then_some(own.chainId),
                has(3).then_some(own.verifyingContract),
                has(4).then_some(own.salt),
            );
            Some(domain.separator())
        });
    match own {
        Some(own) if own == separator => {}
        Some(own) => {
            let title = format!(
                "Its domain is not that of {contract} on this chain ({own}), so the signature is for somewhere else"
            );
            inspection.warn("wrong_domain", Severity::Medium, title);
        }
        None => inspection.unread(DOMAIN, format!("Whether its domain is that of {contract}")),
    }
}

/// Every value that is signed, by its path.
fn field_lines(data: &TypedData) -> Vec<String> {
    fn flatten(path: String, value: &Value, lines: &mut Vec<String>) {
        match value {
            Value::Object(fields) => {
                fields.iter().for_each(|(name, field)| flatten(format!("{path}.{name}"), field, lines))
            }
            Value::Array(items) => {
                items.iter().enumerate().for_each(|(at, item)| flatten(format!("{path}[{at}]"), item, lines))
            }
            scalar => lines.push(format!("{} = {}", text::foreign(&path), text::quoted(&text::shown(scalar)))),
        }
    }
    let mut lines = Vec::new();
    flatten("domain".into(), &json!(data.domain), &mut lines);
    flatten("message".into(), &data.message, &mut lines);
    if lines.len() > MAX_FIELD_LINES {
        let rest = lines.split_off(MAX_FIELD_LINES);
        lines.push(format!("… and {}, which the report's input holds", text::count(rest.len(), "more value")));
    }
    lines
}

impl<'m> Fields<'m> {
    fn get(self, name: &str) -> Option<Self> {
        self.0.get(name).map(Self)
    }

    fn parse<T: std::str::FromStr>(self, name: &str) -> Option<T> {
        self.0.get(name)?.as_str()?.parse().ok()
    }

    fn address(self, name: &str) -> Option<Address> {
        self.parse(name)
    }

    fn number(self, name: &str) -> Option<U256> {
        self.parse(name)
    }

    /// The records in a list of any depth, or this one record.
    fn records(self) -> Vec<Self> {
        self.0.as_array().map_or(vec![self], |items| items.iter().flat_map(|item| Self(item).records()).collect())
    }
}
