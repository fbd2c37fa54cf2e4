//! `solana.mint`: a token's supply and rules, and who has power over it.

mod extensions;
mod features;
mod fee;
mod metadata;
mod powers;
#[cfg(test)]
mod tests;
pub(crate) mod tlv;

use inquest_declaration::{Severity, Shape, ValueType};
use inquest_engine::{Arguments, Finding, Output, StepError, Tool, text};
use inquest_gateway::{Citations, Reader};
use serde_json::{Value, json};
use solana_address::Address;
use spl_token_2022_interface::extension::{BaseStateWithExtensions, confidential_mint_burn::ConfidentialMintBurn};

use self::extensions::{GROUP_AUTHORITY, Listed, METADATA_AUTHORITY};
pub(crate) use self::{
    extensions::{HOOK_PROGRAM, MAX_URI_CHARS},
    features::multiplier,
    metadata::Label,
};
use crate::{
    lookup::Lookup,
    subject::{self, Subject},
    token::{MintState, TokenState, is_wrapped_sol},
};

const NAME: &str = "solana.mint";
const EXTENSION_CHECK: &str = "solana.extension";
const METAPLEX_AUTHORITY: &str = "Metaplex update authority";
/// The roles whose holder signs alone, even if it is a token multisig.
pub(crate) const SINGLE_SIGNER_ROLES: [&str; 3] = [METAPLEX_AUTHORITY, METADATA_AUTHORITY, GROUP_AUTHORITY];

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
    let output = Shape::record(fields.chain([("extensions", Shape::list(Shape::Unknown))]));
    let summary = "Reads a token's supply, authorities, extensions and metadata, and says who has power over it.";
    subject::tool(NAME, 2, summary, output, |reader, arguments| Box::pin(run(reader, arguments)))
}

/// A mint whose extensions were validated, so for any that gives a power, a failed `get_extension` means it is absent.
pub(crate) struct Token<'a> {
    subject: &'a Subject,
    program: Address,
    state: MintState<'a>,
    extensions: Vec<Listed>,
    built_in: Option<Label>,
    metaplex: Result<Option<Label>, StepError>,
    cites: Citations,
}

async fn run(reader: Reader, arguments: Arguments) -> Result<Output, StepError> {
    let subject = Subject::read(&reader, &arguments).await?;
    let Some(token) = Token::read(&mut Lookup::new(&reader, &subject), &subject).await? else {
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
    let absence = Finding::not_found(NAME, title, &subject.cites).with_data(value.clone());
    // Without the gap, a creator's rule would read these nulls as a mint that has no authorities.
    let gap = Finding::not_checked(NAME, "A token's authorities and extensions", subject.wrong_kind("a token mint"));
    Output { findings: vec![absence, gap], value }
}

impl<'a> Token<'a> {
    /// With its Metaplex metadata. `None` if the subject is certainly not a mint.
    pub(crate) async fn read(lookup: &mut Lookup<'_>, subject: &'a Subject) -> Result<Option<Self>, StepError> {
        let Some(token) = Self::decode(subject).map_err(|reason| lookup.error(reason))? else { return Ok(None) };
        let metaplex = Label::read_metaplex(lookup, subject.address).await;
        Ok(Some(Self { metaplex, cites: lookup.cites.clone(), ..token }))
    }

    /// From the mint's own account alone.
    pub(crate) fn decode(subject: &'a Subject) -> Result<Option<Self>, String> {
        let Some(account) = &subject.account else { return Ok(None) };
        match TokenState::of(account) {
            Some(TokenState::Mint(state)) => Ok(Some(Self {
                subject,
                program: account.owner.0.into(),
                extensions: extensions::list(&state)?,
                built_in: Label::built_in(&state),
                metaplex: Ok(None),
                cites: subject.cites.clone(),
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
        is_wrapped_sol(self.subject.address)
    }

    fn amount(&self, base_units: u64) -> String {
        text::amount(base_units, self.state.base.decimals)
    }

    /// Its names, the one that wallets prefer first.
    fn labels(&self) -> impl Iterator<Item = &Label> {
        self.built_in.iter().chain(self.metaplex.iter().flatten())
    }

    /// Everyone who has a say over it, each with its role.
    pub(crate) fn authorities(&self) -> impl Iterator<Item = (Address, &'static str)> {
        let base = [
            (self.mint_authority(), "mint authority"),
            (self.freeze_authority(), "freeze authority"),
            (self.metaplex.iter().flatten().find_map(|label| label.editor), METAPLEX_AUTHORITY),
        ];
        let base = base.into_iter().filter_map(|(address, role)| Some((address?, role)));
        base.chain(self.extensions.iter().flat_map(Listed::authorities))
    }

    /// Why it may have more authorities than those.
    pub(crate) fn gaps(&self) -> impl Iterator<Item = StepError> {
        self.unknown_extensions().into_iter().chain(self.metaplex.as_ref().err().cloned())
    }

    fn unknown_extensions(&self) -> Option<StepError> {
        let unknown: Vec<_> = self.extensions.iter().filter_map(Listed::unknown_type).map(|n| n.to_string()).collect();
        let reason =
            format!("this release of Inquest does not know the layout of extension type {}", unknown.join(", "));
        (!unknown.is_empty()).then(|| StepError::citing(reason, self.subject.cites.clone()))
    }

    fn addresses(&self) -> impl Iterator<Item = (Address, String)> {
        let named = [(self.program, "owning program")].into_iter().chain(self.authorities());
        named
            .map(|(address, role)| (address, role.to_owned()))
            .chain(self.extensions.iter().flat_map(Listed::addresses))
    }

    fn value(&self) -> Value {
        json!({
            "decimals": self.state.base.decimals,
            "supply": self.state.base.supply.to_string(),
            "mint_authority": self.mint_authority().map(|address| address.to_string()),
            "freeze_authority": self.freeze_authority().map(|address| address.to_string()),
            "extensions": self.extensions.iter().map(Listed::to_value).collect::<Value>(),
            "program": self.program.to_string(),
            "name": self.labels().next().map(|label| text::foreign(&label.name)),
            "symbol": self.labels().next().map(|label| text::foreign(&label.symbol)),
            "slot": self.subject.slot,
        })
    }

    fn findings(&self) -> Vec<Finding> {
        let mut findings = vec![self.overview()];
        findings.extend([powers::mint(self), powers::seize(self), powers::restrict(self), fee::finding(self)]);
        findings.extend(features::findings(self));
        findings.extend(metadata::findings(self));
        let question = "What powers the token's other extensions give";
        findings.extend(self.unknown_extensions().map(|gap| Finding::not_checked(EXTENSION_CHECK, question, gap)));
        findings
    }

    fn overview(&self) -> Finding {
        let is_supply_hidden = self.state.get_extension::<ConfidentialMintBurn>().is_ok();
        let supply = if is_supply_hidden { "public supply" } else { "supply" };
        let supply = format!("with a {supply} of {}", self.amount(self.state.base.supply));
        let title = match self.labels().next() {
            _ if self.is_wrapped_sol() => "Wrapped SOL, whose mint does not count its supply".into(),
            Some(Label { name, symbol, .. }) => {
                format!("A token named {} ({}), {supply}", text::quoted(name), text::quoted(symbol))
            }
            None => format!("A token {supply}"),
        };
        let program = if self.program == spl_token_2022_interface::ID { "Token-2022" } else { "Token" };
        let decimals = text::count(self.state.base.decimals.into(), "decimal");
        let names: Vec<_> = self.extensions.iter().map(Listed::name).collect();
        let extensions = (!names.is_empty()).then(|| format!("Extensions: {}.", names.join(", ")));
        Finding::found(NAME, Severity::Info, title, &self.cites)
            .with_details([format!("It runs on the {program} program and has {decimals}.")])
            .with_details(extensions)
            .with_data(self.value())
    }

    fn not_checked(&self, check: &str, what: &str, reason: impl Into<String>) -> Finding {
        Finding::not_checked(check, what, StepError::citing(reason, self.subject.cites.clone()))
    }
}
