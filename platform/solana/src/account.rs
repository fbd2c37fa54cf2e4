//! `solana.account`: what kind of account an address is.

use inquest_declaration::{Severity, Shape, ToolDescription, ValueType};
use inquest_engine::{Arguments, Finding, Output, StepError, Tool, Workload, text};
use inquest_gateway::{Reader, SolanaAccount};
use inquest_policies::{Family, ToolId};
use serde_json::json;
use solana_address::Address;
use solana_sdk_ids::system_program;
use spl_token_2022_interface::state::Multisig;

use crate::{
    subject::{ADDRESS, Subject},
    token::TokenState,
};

const NAME: &str = "solana.account";
/// A SOL is 10^9 lamports.
const SOL_DECIMALS: u8 = 9;

pub(crate) fn tool() -> Tool {
    let description = ToolDescription {
        id: ToolId { name: NAME.into(), version: 1 },
        revision: 1,
        capability: Family::Solana,
        summary: "Reads what kind of account an address is, its balance, and the program that owns it.",
        parameters: vec![ADDRESS],
        output: Shape::record([
            ("exists", ValueType::Boolean),
            ("kind", ValueType::String),
            ("balance", ValueType::Uint256),
            ("owner", ValueType::Address),
            ("executable", ValueType::Boolean),
            ("size", ValueType::Uint256),
            ("slot", ValueType::Uint256),
            ("is_mint", ValueType::Boolean),
        ]),
        least_calls: 1,
        refine: None,
    };
    Tool { description, workload: Workload::Light, run: |reader, arguments| Box::pin(run(reader, arguments)) }
}

enum Kind<'a> {
    Wallet,
    /// Like a wallet, but off the curve: no key exists for it.
    ProgramAddress,
    Program,
    Token(TokenState<'a>),
    Data,
}

async fn run(reader: Reader, arguments: Arguments) -> Result<Output, StepError> {
    let subject = Subject::read(&reader, &arguments).await?;
    let (account, cites) = (subject.account.as_ref(), &subject.cites);
    let kind = account.map(|account| Kind::of(subject.address, account));
    let value = json!({
        "exists": account.is_some(),
        "kind": kind.as_ref().map(Kind::name),
        "balance": account.map_or(0, |account| account.lamports).to_string(),
        "owner": account.map(|account| account.owner),
        "executable": account.is_some_and(|account| account.executable),
        "size": account.map_or(0, |account| account.data.len()),
        "slot": subject.slot,
        "is_mint": matches!(kind, Some(Kind::Token(TokenState::Mint(_)))),
    });
    let Some((account, kind)) = account.zip(kind) else {
        let finding = Finding::not_found(NAME, "No account exists at this address on this network", cites)
            .with_details(["It holds no SOL and no data, though it may still own token accounts.".to_owned()]);
        return Ok(Output { findings: vec![finding.with_data(value.clone())], value });
    };

    subject.admit(&reader, account.owner.0.into(), "owning program");
    for (address, role) in kind.addresses() {
        subject.admit(&reader, address, role);
    }
    let finding = Finding::found(NAME, Severity::Info, kind.title(account), cites).with_details(kind.details(account));
    let mut findings = vec![finding.with_data(value.clone())];
    if matches!(kind, Kind::Token(TokenState::Unreadable)) {
        let error = StepError::citing(TokenState::WHY_UNREADABLE, cites.clone());
        findings.push(Finding::not_checked(NAME, "Whether this is a token", error));
    }
    Ok(Output { value, findings })
}

impl<'a> Kind<'a> {
    fn of(address: Address, account: &'a SolanaAccount) -> Self {
        if account.executable {
            Self::Program
        } else if account.owner.0 == system_program::ID.to_bytes() && account.data.is_empty() {
            if address.is_on_curve() { Self::Wallet } else { Self::ProgramAddress }
        } else {
            TokenState::of(account).map_or(Self::Data, Self::Token)
        }
    }

    fn name(&self) -> &'static str {
        match self {
            Self::Wallet => "wallet",
            Self::ProgramAddress => "program_address",
            Self::Program => "program",
            Self::Token(TokenState::Mint(_)) => "mint",
            Self::Token(TokenState::Account(_)) => "token_account",
            Self::Token(TokenState::Multisig(_)) => "token_multisig",
            Self::Token(TokenState::Unreadable) => "unknown",
            Self::Data => "data",
        }
    }

    fn title(&self, account: &SolanaAccount) -> String {
        match self {
            Self::Wallet => format!("A wallet holding {}", balance(account)),
            Self::ProgramAddress => format!("A program's address holding {}", balance(account)),
            Self::Program => "A program".into(),
            Self::Token(TokenState::Mint(_)) => "A token mint".into(),
            Self::Token(TokenState::Account(held)) => {
                format!("A token account holding {} base units of mint {}", text::amount(held.amount, 0), held.mint)
            }
            Self::Token(TokenState::Multisig(multisig)) => {
                format!("A token multisig that needs {} of its {} signers", multisig.m, multisig.n)
            }
            Self::Token(TokenState::Unreadable) => "An account of a token program".into(),
            Self::Data => format!("A data account of program {}", account.owner),
        }
    }

    fn details(&self, account: &SolanaAccount) -> Vec<String> {
        let mut lines = match self {
            Self::Wallet => return Vec::new(),
            Self::ProgramAddress => {
                return vec!["No private key exists for it; only a program can sign for it.".into()];
            }
            Self::Token(TokenState::Account(held)) => {
                let allowance = text::amount(held.delegated_amount, 0);
                let delegate = held.delegate.map(|delegate| format!("{delegate} may spend {allowance} base units."));
                let frozen = held.is_frozen().then(|| "It is frozen, so its tokens cannot move.".to_owned());
                let owner = format!("The tokens belong to {}.", held.owner);
                let advice = "To see who has power over the token, ask for a report on the mint.".to_owned();
                [Some(owner), delegate.into(), frozen, Some(advice)].into_iter().flatten().collect()
            }
            Self::Token(TokenState::Multisig(multisig)) => {
                signers(multisig).map(|signer| format!("Signer: {signer}")).collect()
            }
            _ => Vec::new(),
        };
        lines.push(format!("It holds {} and {} of data.", balance(account), text::count(account.data.len(), "byte")));
        lines
    }

    /// The addresses in its data, each with its role.
    fn addresses(&self) -> Vec<(Address, &'static str)> {
        match self {
            Self::Token(TokenState::Account(held)) => [
                (Some(held.mint), "mint"),
                (Some(held.owner), "owner"),
                (held.delegate.into(), "delegate"),
                (held.close_authority.into(), "close authority"),
            ]
            .into_iter()
            .filter_map(|(address, role)| Some((address?, role)))
            .collect(),
            Self::Token(TokenState::Multisig(multisig)) => signers(multisig).map(|signer| (signer, "signer")).collect(),
            _ => Vec::new(),
        }
    }
}

fn signers(multisig: &Multisig) -> impl Iterator<Item = Address> {
    multisig.signers.into_iter().take(multisig.n.into())
}

fn balance(account: &SolanaAccount) -> String {
    format!("{} SOL", text::amount(account.lamports, SOL_DECIMALS))
}
