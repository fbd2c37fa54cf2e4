//! What one account's own bytes say of it.

use inquest_declaration::Severity;
use inquest_engine::text;
use inquest_gateway::SolanaAccount;
use serde_json::{Map, Value};
use solana_address::Address;
use solana_sdk_ids::{address_lookup_table, bpf_loader_upgradeable, stake, system_program, vote};
use spl_token_2022_interface::state::{Account, Multisig};

use super::native;
use crate::{
    market::Venue,
    metaplex::Metadata,
    mint::MAX_URI_CHARS,
    program::is_program,
    squads::Squad,
    subject::Clock,
    token::{TokenState, account_extensions, signers, sol},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Wallet,
    /// A key's account that was handed to a program.
    AssignedWallet,
    /// Like a wallet, but off the curve: no key exists for it.
    ProgramAddress,
    Program,
    ProgramData,
    Buffer,
    Mint,
    TokenAccount,
    TokenMultisig,
    SquadsMultisig,
    Metadata,
    Pool,
    Stake,
    Vote,
    Nonce,
    LookupTable,
    Data,
    /// Its program is known, and its layout is not.
    Unknown,
}

pub(crate) struct Profile {
    pub(crate) kind: Kind,
    pub(super) severity: Severity,
    pub(super) title: String,
    pub(super) details: Vec<String>,
    pub(super) state: Map<String, Value>,
    /// Who has a say over it, each with its role. Those of mints and programs take further reads, and are not here.
    pub(crate) authorities: Vec<(Address, String)>,
    /// The other addresses that a later step may read.
    pub(super) mentions: Vec<(Address, String)>,
    /// Why it could not be decoded.
    pub(crate) gap: Option<String>,
    /// A question of control that its authorities do not settle, and why.
    pub(crate) open_question: Option<(&'static str, String)>,
}

impl Kind {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Wallet => "wallet",
            Self::AssignedWallet => "assigned_wallet",
            Self::ProgramAddress => "program_address",
            Self::Program => "program",
            Self::ProgramData => "program_data",
            Self::Buffer => "program_buffer",
            Self::Mint => "mint",
            Self::TokenAccount => "token_account",
            Self::TokenMultisig => "token_multisig",
            Self::SquadsMultisig => "squads_multisig",
            Self::Metadata => "metadata",
            Self::Pool => "pool",
            Self::Stake => "stake",
            Self::Vote => "vote",
            Self::Nonce => "nonce",
            Self::LookupTable => "lookup_table",
            Self::Data => "data",
            Self::Unknown => "unknown",
        }
    }

    /// Whether it is the kind of account that people keep tokens under.
    pub(super) fn is_wallet(self) -> bool {
        matches!(self, Self::Wallet | Self::AssignedWallet | Self::ProgramAddress | Self::TokenMultisig)
    }
}

impl Profile {
    pub(crate) fn of(address: Address, account: &SolanaAccount, clock: Option<Clock>) -> Self {
        let (owner, balance) = (Address::from(account.owner.0), sol(account.lamports));
        if is_program(account) {
            return Self::new(Kind::Program, "A program");
        }
        match (account.data.is_empty(), address.is_on_curve(), owner == system_program::ID) {
            (true, true, true) => return Self::new(Kind::Wallet, format!("A wallet holding {balance}")),
            (true, false, true) => {
                return Self::new(Kind::ProgramAddress, format!("A program's address holding {balance}"))
                    .detail("No private key exists for it; only a program can sign for it.");
            }
            (true, true, false) => {
                let title = format!("A wallet assigned to program {owner}: only that program can move its {balance}");
                let assigned = Self::new(Kind::AssignedWallet, title)
                    .detail("Its key can still sign, but cannot pay fees.")
                    .leaves_open("Who can take its SOL", up_to(owner));
                return Self { severity: Severity::High, ..assigned };
            }
            (false, true, true) if native::nonce(account).is_none() => {
                let title = format!("A wallet that was given data: it can neither pay fees nor send its {balance}");
                let allocated = Self::new(Kind::Wallet, title).detail("Its key can still sign, and move its tokens.");
                return Self { severity: Severity::High, ..allocated };
            }
            _ => {}
        }
        let decoded = match (owner, TokenState::of(account)) {
            (_, Some(TokenState::Mint(_))) => Some(Self::new(Kind::Mint, "A token mint")),
            (_, Some(TokenState::Account(held))) => Some(Self::token_account(&held, account)),
            (_, Some(TokenState::Multisig(multisig))) => Some(Self::token_multisig(&multisig)),
            (_, Some(TokenState::Unreadable)) => {
                let unknown = Self::new(Kind::Unknown, "An account of a token program");
                Some(Self { gap: Some(TokenState::WHY_UNREADABLE.into()), ..unknown })
            }
            (stake::ID, _) => native::stake(account, clock),
            (address_lookup_table::ID, _) => native::lookup_table(account),
            (bpf_loader_upgradeable::ID, _) => native::loader(account),
            (vote::ID, _) => native::vote(account),
            _ if Squad::claimed(account).is_some() => Squad::decode(account).map(|squad| Self::squad(address, &squad)),
            _ if Metadata::is_in(account) => Metadata::decode(account).map(|metadata| Self::metadata(&metadata)),
            _ => {
                let pool = || Venue::of(account).map(|venue| Self::new(Kind::Pool, format!("A {}", venue.noun())));
                let data = || {
                    Self::new(Kind::Data, format!("A data account of program {owner}"))
                        .leaves_open("What it holds, and who can take or change that", up_to(owner))
                };
                Some(native::nonce(account).or_else(pool).unwrap_or_else(data))
            }
        };
        decoded.unwrap_or_else(|| Self {
            gap: Some("its data is not in a layout that this release of Inquest knows for that program".into()),
            ..Self::new(Kind::Unknown, format!("An account of program {owner}"))
        })
    }

    pub(super) fn new(kind: Kind, title: impl Into<String>) -> Self {
        Self {
            kind,
            severity: Severity::Info,
            title: title.into(),
            details: Vec::new(),
            state: Map::new(),
            authorities: Vec::new(),
            mentions: Vec::new(),
            gap: None,
            open_question: None,
        }
    }

    pub(super) fn detail(self, line: &str) -> Self {
        self.details([line.to_owned()])
    }

    pub(super) fn details(mut self, lines: impl IntoIterator<Item = String>) -> Self {
        self.details.extend(lines);
        self
    }

    pub(super) fn field(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.state.insert(name.into(), value.into());
        self
    }

    pub(super) fn authority(mut self, name: &str, address: Option<Address>) -> Self {
        self.authorities.extend(address.map(|address| (address, name.replace('_', " "))));
        self.field(name, address.map(|address| address.to_string()))
    }

    pub(super) fn mention(mut self, name: &str, address: Option<Address>) -> Self {
        self.mentions.extend(address.map(|address| (address, name.replace('_', " "))));
        self.field(name, address.map(|address| address.to_string()))
    }

    fn leaves_open(self, question: &'static str, reason: String) -> Self {
        Self { open_question: Some((question, reason)), ..self }
    }

    fn token_account(held: &Account, account: &SolanaAccount) -> Self {
        let (delegate, closer) = (Option::from(held.delegate), Option::from(held.close_authority));
        let (allowance, extensions) = (text::amount(held.delegated_amount, 0), account_extensions(account));
        let title =
            format!("A token account holding {} base units of mint {}", text::amount(held.amount, 0), held.mint);
        Self::new(Kind::TokenAccount, title)
            .details([format!("The tokens belong to {}.", held.owner)])
            .details(delegate.map(|delegate: Address| format!("{delegate} may spend {allowance} base units.")))
            .details(closer.map(|closer: Address| format!("{closer} may close it, and take the SOL in it.")))
            .details(held.is_frozen().then(|| "It is frozen, so its tokens cannot move.".to_owned()))
            .details((!extensions.is_empty()).then(|| format!("Extensions: {}.", extensions.join(", "))))
            .leaves_open("Who can freeze or take its tokens", format!("ask for a report on the mint, {}", held.mint))
            .mention("mint", Some(held.mint))
            .authority("owner", Some(held.owner))
            .field("amount", held.amount.to_string())
            .authority("delegate", delegate)
            .field("delegated_amount", held.delegated_amount.to_string())
            .authority("close_authority", closer)
            .field("is_frozen", held.is_frozen())
            .field("is_native", held.is_native())
            .field("extensions", extensions)
    }

    fn token_multisig(multisig: &Multisig) -> Self {
        let title = format!("A token multisig that needs {} of its {} signers", multisig.m, multisig.n);
        let profile = Self::new(Kind::TokenMultisig, title)
            .details(signers(multisig).map(|signer| format!("Signer: {signer}")))
            .field("threshold", multisig.m)
            .field("signers", signers(multisig).map(|signer| signer.to_string()).collect::<Value>());
        Self { authorities: signers(multisig).map(|signer| (signer, "signer".into())).collect(), ..profile }
    }

    fn squad(address: Address, squad: &Squad) -> Self {
        let vault = squad.main_vault(address);
        let title = format!("A Squads multisig that needs {} of its {} voters", squad.threshold, squad.voters());
        let members = squad.members.iter().map(|member| match member.permissions().join(", ") {
            _ if member.can_vote() => (member.key, "signer".to_owned()),
            permissions if permissions.is_empty() => (member.key, "member without a vote".to_owned()),
            permissions => (member.key, format!("member without a vote ({permissions})")),
        });
        let config_authority = squad.config_authority.map(|authority| (authority, "config authority".to_owned()));
        let profile = Self {
            state: squad.to_json().as_object().cloned().unwrap_or_default(),
            authorities: members.chain(config_authority).collect(),
            ..Self::new(Kind::SquadsMultisig, title)
        };
        profile
            .details([format!(
                "It acts through its vaults, of which the first is {vault}. Funds belong there, not here."
            )])
            .leaves_open("What its vaults hold, and who else can spend that", format!("ask for a report on {vault}"))
            .mention("vault", Some(vault))
    }

    fn metadata(metadata: &Metadata) -> Self {
        let Metadata { name, symbol, mint, .. } = metadata;
        let title =
            format!("Metaplex metadata that names mint {mint} {} ({})", text::quoted(name), text::quoted(symbol));
        let authorities = Vec::from_iter(metadata.editor().map(|editor| (editor, "update authority".to_owned())));
        Self { authorities, ..Self::new(Kind::Metadata, title) }
            .leaves_open("Who has power over its token", format!("ask for a report on the mint, {mint}"))
            .mention("mint", Some(*mint))
            .mention("update_authority", Some(metadata.update_authority))
            .field("name", text::foreign(name))
            .field("symbol", text::foreign(symbol))
            .field("uri", text::cut(&metadata.uri, MAX_URI_CHARS))
            .field("is_mutable", metadata.is_mutable)
    }
}

fn up_to(program: Address) -> String {
    format!("that is up to program {program}, whose rules Inquest does not decode")
}
