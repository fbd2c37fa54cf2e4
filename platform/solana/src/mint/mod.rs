//! `solana.mint`: a token's supply and rules, and who has power over it.

mod extensions;
mod features;
mod fee;
mod powers;
#[cfg(test)]
mod tests;
mod tlv;

use inquest_declaration::{Severity, Shape, ToolDescription, ValueType};
use inquest_engine::{Arguments, Finding, Output, StepError, Tool, Workload, text};
use inquest_gateway::Reader;
use inquest_policies::{Family, ToolId};
use serde_json::{Value, json};
use solana_address::Address;
use spl_token_2022_interface::{
    extension::{BaseStateWithExtensions, confidential_mint_burn::ConfidentialMintBurn},
    native_mint,
};
use spl_token_metadata_interface::state::TokenMetadata;

use self::extensions::Listed;
use crate::{
    subject::{ADDRESS, Subject},
    token::{MintState, TokenState},
};

const NAME: &str = "solana.mint";
const EXTENSION_CHECK: &str = "solana.extension";
/// The original token program's mint for wrapped SOL.
const WRAPPED_SOL: Address = Address::from_str_const("So11111111111111111111111111111111111111112");

const FIELDS: [(&str, ValueType); 8] = [
    ("decimals", ValueType::Uint256),
    ("supply", ValueType::Uint256),
    ("mint_authority", ValueType::Address),
    ("freeze_authority", ValueType::Address),
    ("program", ValueType::Address),
    ("name", ValueType::String),
    ("symbol", ValueType::String),
    ("slot", ValueType::Uint256),
];

pub(crate) fn tool() -> Tool {
    let fields = FIELDS.into_iter().map(|(name, value_type)| (name, value_type.into()));
    let description = ToolDescription {
        id: ToolId { name: NAME.into(), version: 1 },
        revision: 1,
        capability: Family::Solana,
        summary: "Reads a token's supply, authorities and Token-2022 extensions, and says who has power over it.",
        parameters: vec![ADDRESS],
        output: Shape::record(fields.chain([("extensions", Shape::list(Shape::Unknown))])),
        least_calls: 1,
        refine: None,
    };
    Tool { description, workload: Workload::Light, run: |reader, arguments| Box::pin(run(reader, arguments)) }
}

/// A mint whose extensions were validated, so for any that gives a power, a failed `get_extension` means it is absent.
struct Token<'a> {
    subject: &'a Subject,
    program: Address,
    state: MintState<'a>,
    extensions: Vec<Listed>,
    metadata: Option<TokenMetadata>,
}

async fn run(reader: Reader, arguments: Arguments) -> Result<Output, StepError> {
    let subject = Subject::read(&reader, &arguments).await?;
    let Some(token) = Token::decode(&subject).map_err(|reason| StepError::citing(reason, subject.cites.clone()))?
    else {
        return Ok(not_a_mint(&subject));
    };
    for (address, role) in token.addresses() {
        subject.admit(&reader, address, &role);
    }
    Ok(Output { value: token.value(), findings: token.findings() })
}

fn not_a_mint(subject: &Subject) -> Output {
    let title = match subject.account {
        Some(_) => "This account is not a mint of the Token or Token-2022 program",
        None => "There is no token mint here: no account exists at this address",
    };
    let known = [("extensions", json!([])), ("slot", subject.slot.into())];
    let value: Value = FIELDS.into_iter().map(|(name, _)| (name, Value::Null)).chain(known).collect();
    Output { findings: vec![Finding::not_found(NAME, title, &subject.cites).with_data(value.clone())], value }
}

impl<'a> Token<'a> {
    /// `None` if the subject is certainly not a mint.
    fn decode(subject: &'a Subject) -> Result<Option<Self>, String> {
        let Some(account) = &subject.account else { return Ok(None) };
        match TokenState::of(account) {
            Some(TokenState::Mint(state)) => Ok(Some(Self {
                subject,
                program: account.owner.0.into(),
                extensions: extensions::list(&state)?,
                metadata: state.get_variable_len_extension().ok(),
                state,
            })),
            Some(TokenState::Unreadable) => Err(TokenState::WHY_UNREADABLE.into()),
            Some(TokenState::Account(_) | TokenState::Multisig(_)) | None => Ok(None),
        }
    }

    fn mint_authority(&self) -> Option<Address> {
        self.state.base.mint_authority.into()
    }

    fn freeze_authority(&self) -> Option<Address> {
        self.state.base.freeze_authority.into()
    }

    fn is_wrapped_sol(&self) -> bool {
        [WRAPPED_SOL, native_mint::ID].contains(&self.subject.address)
    }

    fn amount(&self, base_units: u64) -> String {
        text::amount(base_units, self.state.base.decimals)
    }

    fn addresses(&self) -> impl Iterator<Item = (Address, String)> {
        let base = [
            (Some(self.program), "owning program"),
            (self.mint_authority(), "mint authority"),
            (self.freeze_authority(), "freeze authority"),
        ];
        let base = base.into_iter().filter_map(|(address, role)| Some((address?, role.to_owned())));
        base.chain(self.extensions.iter().flat_map(Listed::addresses))
    }

    fn value(&self) -> Value {
        json!({
            "decimals": self.state.base.decimals,
            "supply": self.state.base.supply.to_string(),
            "mint_authority": self.mint_authority().map(|address| address.to_string()),
            "freeze_authority": self.freeze_authority().map(|address| address.to_string()),
            "extensions": self.extensions.iter().map(Listed::to_value).collect::<Value>(),
            "program": self.program.to_string(),
            "name": self.metadata.as_ref().map(|metadata| text::foreign(&metadata.name)),
            "symbol": self.metadata.as_ref().map(|metadata| text::foreign(&metadata.symbol)),
            "slot": self.subject.slot,
        })
    }

    fn findings(&self) -> Vec<Finding> {
        let mut findings = vec![self.overview()];
        findings.extend([powers::mint(self), powers::seize(self), powers::restrict(self), fee::finding(self)]);
        findings.extend(features::findings(self));
        let unknown: Vec<_> = self.extensions.iter().filter_map(Listed::unknown_type).map(|n| n.to_string()).collect();
        if !unknown.is_empty() {
            let reason =
                format!("this release of Inquest does not know the layout of extension type {}", unknown.join(", "));
            findings.push(self.not_checked(EXTENSION_CHECK, "What powers the token's other extensions give", reason));
        }
        findings
    }

    fn overview(&self) -> Finding {
        let is_supply_hidden = self.state.get_extension::<ConfidentialMintBurn>().is_ok();
        let supply = if is_supply_hidden { "public supply" } else { "supply" };
        let supply = format!("with a {supply} of {}", self.amount(self.state.base.supply));
        let title = match &self.metadata {
            _ if self.is_wrapped_sol() => "Wrapped SOL, whose mint does not count its supply".into(),
            Some(TokenMetadata { name, symbol, .. }) => {
                format!("A token named {} ({}), {supply}", text::quoted(name), text::quoted(symbol))
            }
            None => format!("A token {supply}"),
        };
        let program = if self.program == spl_token_2022_interface::ID { "Token-2022" } else { "Token" };
        let decimals = text::count(self.state.base.decimals.into(), "decimal");
        let names: Vec<_> = self.extensions.iter().map(Listed::name).collect();
        let extensions = (!names.is_empty()).then(|| format!("Extensions: {}.", names.join(", ")));
        Finding::found(NAME, Severity::Info, title, &self.subject.cites)
            .with_details([format!("It runs on the {program} program and has {decimals}.")])
            .with_details(extensions)
            .with_data(self.value())
    }

    fn not_checked(&self, check: &str, what: &str, reason: impl Into<String>) -> Finding {
        Finding::not_checked(check, what, StepError::citing(reason, self.subject.cites.clone()))
    }
}
