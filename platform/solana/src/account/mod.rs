//! `solana.account`: what kind of account an address is.

mod native;
mod profile;
#[cfg(test)]
mod tests;

use inquest_declaration::{Shape, ValueType};
use inquest_engine::{Arguments, Finding, Output, StepError, Tool, text};
use inquest_gateway::Reader;
use serde_json::json;

pub(crate) use self::profile::{Kind, Profile};
use crate::{
    subject::{self, Subject},
    token::sol,
};

const CHECK: &str = "solana.account";

pub(crate) fn tool() -> Tool {
    let fields = [
        ("exists", ValueType::Boolean),
        ("kind", ValueType::String),
        ("balance", ValueType::Uint256),
        ("owner", ValueType::Address),
        ("executable", ValueType::Boolean),
        ("size", ValueType::Uint256),
        ("slot", ValueType::Uint256),
        ("is_mint", ValueType::Boolean),
        ("is_program", ValueType::Boolean),
        ("is_wallet", ValueType::Boolean),
    ];
    let output =
        Shape::record(fields.map(|(name, field)| (name, field.into())).into_iter().chain([("state", Shape::Unknown)]));
    let summary = "Reads what kind of account an address is, its balance, and the program that owns it.";
    subject::tool(CHECK, 2, summary, output, |reader, arguments| Box::pin(run(reader, arguments)))
}

async fn run(reader: Reader, arguments: Arguments) -> Result<Output, StepError> {
    let subject = Subject::read(&reader, &arguments).await?;
    let (account, cites) = (subject.account.as_ref(), &subject.cites);
    let profile = account.map(|account| Profile::of(subject.address, account, subject.clock));
    let kind = profile.as_ref().map(|profile| profile.kind);
    let value = json!({
        "exists": account.is_some(),
        "kind": kind.map(Kind::name),
        "balance": account.map_or(0, |account| account.lamports).to_string(),
        "owner": account.map(|account| account.owner),
        "executable": account.is_some_and(|account| account.executable),
        "size": account.map_or(0, |account| account.data.len()),
        "slot": subject.slot,
        "is_mint": kind == Some(Kind::Mint),
        "is_program": kind == Some(Kind::Program),
        "is_wallet": kind.is_none_or(Kind::is_wallet),
        "state": profile.as_ref().map(|profile| &profile.state),
    });
    let Some((account, profile)) = account.zip(profile) else {
        let finding = Finding::not_found(CHECK, "No account exists at this address on this network", cites)
            .with_details(["It holds no SOL and no data, though it may still own token accounts.".to_owned()]);
        return Ok(Output { findings: vec![finding.with_data(value.clone())], value });
    };

    subject.admit(&reader, account.owner.0.into(), "owning program");
    for (address, role) in profile.authorities.iter().chain(&profile.mentions) {
        subject.admit(&reader, *address, role);
    }
    let size = (!account.data.is_empty()).then(|| {
        format!("It holds {} and {} of data.", sol(account.lamports), text::count(account.data.len(), "byte"))
    });
    let finding = Finding::found(CHECK, profile.severity, profile.title, cites)
        .with_details(profile.details.into_iter().chain(size))
        .with_data(value.clone());
    let gap = profile
        .gap
        .map(|reason| Finding::not_checked(CHECK, "What it holds", StepError::citing(reason, cites.clone())));
    Ok(Output { value, findings: [finding].into_iter().chain(gap).collect() })
}
