//! `solana.simulate`: what a transaction would do, or what a mined one did.

mod balances;
mod controls;
mod effects;
mod fee;
mod instructions;
mod mined;
mod parties;
mod resolved;
mod result;
mod simulated;
mod stated;
#[cfg(test)]
mod tests;
mod view;
mod warnings;

use inquest_declaration::{Parameter, Shape, ValueType};
use inquest_engine::{Arguments, Outcome, Output, StepError, Tool};
use inquest_gateway::{Citations, Reader, SolanaFailure};
use inquest_policies::SolanaAddress;
use inquest_transaction::Submission;
use serde_json::Value;
use solana_address::Address;

use self::{
    balances::Change,
    controls::{Control, Grant},
    fee::Fee,
    instructions::Instruction,
    parties::Parties,
    resolved::Resolved,
    view::View,
};
use crate::subject;

const TRANSACTION: Parameter =
    Parameter::required("transaction", ValueType::Transaction, "A transaction, a bare message, or a signature");

pub(crate) fn tool() -> Tool {
    let fields = [
        ("success", ValueType::Boolean),
        ("error_message", ValueType::String),
        ("slot", ValueType::Uint256),
        ("fee", ValueType::Uint256),
        ("priority_fee", ValueType::Uint256),
        ("fee_payer", ValueType::Address),
    ];
    let lists = ["accounts", "instructions", "changes", "approvals", "controls", "warnings"];
    let fields = fields.into_iter().map(|(name, value_type)| (name, value_type.into()));
    let output = Shape::record(fields.chain(lists.map(|name| (name, Shape::list(Shape::Unknown)))));
    let summary = "Shows what a transaction would do or did: balances, fees, approvals and authorities. Sends nothing.";
    let mut tool =
        subject::tool("solana.simulate", 2, summary, output, |reader, arguments| Box::pin(run(reader, arguments)));
    tool.description.parameters = vec![TRANSACTION];
    tool
}

/// All that was learnt of one transaction.
struct Inspection {
    transaction: Resolved,
    is_mined: bool,
    /// Whether it was simulated a second time, with its durable nonce in place of the blockhash.
    keeps_nonce: bool,
    slot: u64,
    error: Option<SolanaFailure>,
    logs: Vec<String>,
    units: Option<u64>,
    instructions: Vec<Instruction>,
    fee: Fee,
    effects: Effects,
    /// The accounts that were read, as they were before it.
    before: View,
    parties: Parties,
    cites: Citations,
}

/// What a transaction changes, apart from paying its fee.
#[derive(Default)]
struct Effects {
    changes: Vec<Change>,
    grants: Vec<Grant>,
    controls: Vec<Control>,
    /// Why `changes` may lack something.
    balance_gaps: Vec<String>,
    /// Why `grants` and `controls` may lack something.
    control_gaps: Vec<String>,
    /// Accounts whose data changes, in a layout that is not read here.
    opaque: Vec<SolanaAddress>,
}

async fn run(reader: Reader, arguments: Arguments) -> Result<Output, StepError> {
    let is_input = arguments.is_users_transaction(TRANSACTION.name);
    let reader = if is_input { reader.for_input() } else { reader };
    let inspection = match arguments.transaction(TRANSACTION.name)? {
        Submission::Solana { message } => {
            let mut cites = Citations::default();
            let transaction = Resolved::read(&reader, message, &mut cites).await?;
            match simulated::inspect(&reader, transaction.clone(), cites).await {
                Ok(inspection) => inspection,
                Err(error) => return Ok(result::not_run(&transaction, error)),
            }
        }
        Submission::SolanaSignature { signature } => mined::inspect(&reader, signature, is_input).await?,
        _ => return Err(StepError::new("this is an EVM transaction, which `evm.simulate` inspects")),
    };
    if is_input {
        inspection.admit_parties(&reader);
    }
    Ok(inspection.output())
}

impl Inspection {
    /// A creator's own transaction could make any address an owner, so only the user's admits them.
    fn admit_parties(&self, reader: &Reader) {
        let Effects { changes, controls, .. } = &self.effects;
        let holders = controls.iter().flat_map(|control| [&control.before, &control.after]).flatten();
        for address in changes.iter().map(|change| change.party).chain(holders.flat_map(|holder| holder.parse())) {
            reader.admit(address, "a party to the transaction", &self.cites);
        }
    }

    fn output(&self) -> Output {
        let findings = [vec![result::finding(self)], effects::findings(self), warnings::findings(self)].concat();
        let found = |check| {
            let own = findings.iter().filter(|finding| finding.check() == check && finding.outcome() == Outcome::Found);
            own.map(|finding| finding.data().clone()).collect::<Value>()
        };
        let mut value = result::data(self);
        let lists = [
            ("changes", effects::changes_data(self).into()),
            ("approvals", found(effects::APPROVAL)),
            ("controls", found(effects::CONTROL)),
            ("warnings", found(warnings::CHECK)),
        ];
        value.extend(lists.map(|(name, list)| (name.to_owned(), list)));
        Output { value: value.into(), findings }
    }
}

fn is_on_curve(address: SolanaAddress) -> bool {
    Address::from(address.0).is_on_curve()
}

fn listed(items: impl IntoIterator<Item = impl ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}
