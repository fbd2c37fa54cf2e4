//! Who controls an account, as its data shows, and how that differs before and after.

use std::{collections::BTreeMap, fmt::Display};

use inquest_gateway::SolanaAccount;
use inquest_policies::SolanaAddress;
use serde_json::{Value, json};
use solana_account_decoder::{parse_account_data::parse_account_data_v3, parse_token_extension::parse_extension};
use solana_address::Address;
use spl_token_2022_interface::extension::{BaseStateWithExtensions, ExtensionType};

use super::{balances::Custody, instructions::Program, is_on_curve};
use crate::{
    lookup::key,
    metaplex::Metadata,
    token::{MintState, TokenState},
};

pub(super) const OWNER: &str = "owner";
pub(super) const DELEGATE: &str = "delegate";
pub(super) const FROZEN: &str = "frozen";
pub(super) const PAUSED: &str = "paused";
pub(super) const PROGRAM: &str = "owning_program";
pub(super) const IMPLEMENTATION: &str = "implementation";
/// Data in an account of the System program, which can then neither pay fees nor send SOL.
pub(super) const DATA_SIZE: &str = "data_size";
/// The controls whose holder can take the SOL out of the account.
pub(super) const KEEPERS: [&str; 5] =
    [OWNER, "withdraw_authority", "nonce_authority", "upgrade_authority", "table_authority"];

/// A loader's account holds this much before its code.
const LOADER_HEADER: usize = 45;

/// For each control of a mint's extensions: its name here, its extension and field, and its name in `setAuthority`.
pub(super) const OF_EXTENSIONS: [(&str, ExtensionType, &str, Option<&str>); 19] = {
    use ExtensionType::*;
    [
        ("transfer_fee_authority", TransferFeeConfig, "transferFeeConfigAuthority", Some("transferFeeConfig")),
        ("withheld_fee_authority", TransferFeeConfig, "withdrawWithheldAuthority", Some("withheldWithdraw")),
        ("transfer_fee_bps", TransferFeeConfig, "newerTransferFee/transferFeeBasisPoints", None),
        ("close_authority", MintCloseAuthority, "closeAuthority", Some("closeMint")),
        ("interest_rate_authority", InterestBearingConfig, "rateAuthority", Some("interestRate")),
        ("permanent_delegate", PermanentDelegate, "delegate", Some("permanentDelegate")),
        ("confidential_transfer_authority", ConfidentialTransferMint, "authority", Some("confidentialTransferMint")),
        (
            "confidential_fee_authority",
            ConfidentialTransferFeeConfig,
            "authority",
            Some("confidentialTransferFeeConfig"),
        ),
        ("transfer_hook_authority", TransferHook, "authority", Some("transferHookProgramId")),
        ("transfer_hook_program", TransferHook, "programId", None),
        ("metadata_pointer_authority", MetadataPointer, "authority", Some("metadataPointer")),
        ("metadata_authority", TokenMetadata, "updateAuthority", None),
        ("group_pointer_authority", GroupPointer, "authority", Some("groupPointer")),
        ("group_authority", TokenGroup, "updateAuthority", None),
        ("group_member_pointer_authority", GroupMemberPointer, "authority", Some("groupMemberPointer")),
        ("multiplier_authority", ScaledUiAmount, "authority", Some("scaledUiAmount")),
        ("pause_authority", Pausable, "authority", Some("pause")),
        (PAUSED, Pausable, "paused", None),
        ("burn_authority", PermissionedBurn, "authority", Some("permissionedBurn")),
    ]
};

/// The same for other programs' accounts, with the field in a node's `jsonParsed`.
const OF_PROGRAMS: [(&str, Program, &str); 12] = [
    ("nonce_authority", Program::System, "authority"),
    ("stake_authority", Program::Stake, "meta/authorized/staker"),
    ("withdraw_authority", Program::Stake, "meta/authorized/withdrawer"),
    ("lockup_custodian", Program::Stake, "meta/lockup/custodian"),
    ("lockup_time", Program::Stake, "meta/lockup/unixTimestamp"),
    ("lockup_epoch", Program::Stake, "meta/lockup/epoch"),
    ("validator", Program::Stake, "stake/delegation/voter"),
    ("upgrade_authority", Program::Loader, "authority"),
    (IMPLEMENTATION, Program::Loader, "slot"),
    ("table_authority", Program::LookupTable, "authority"),
    ("withdraw_authority", Program::Vote, "authorizedWithdrawer"),
    ("validator_identity", Program::Vote, "nodePubkey"),
];

/// One change of who controls an account, or of a rule that they set.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Control {
    pub(super) address: SolanaAddress,
    pub(super) what: &'static str,
    pub(super) before: Option<String>,
    pub(super) after: Option<String>,
    /// Whether the transaction creates the account.
    pub(super) is_new: bool,
}

/// Leave to spend from a token account.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Grant {
    pub(super) account: SolanaAddress,
    pub(super) owner: SolanaAddress,
    pub(super) spender: SolanaAddress,
    /// `None` where only an instruction that does not name it is known.
    pub(super) mint: Option<SolanaAddress>,
    pub(super) amount: u64,
}

/// One account's controls at one moment.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Controls {
    values: BTreeMap<&'static str, String>,
    pub(super) grant: Option<Grant>,
    pub(super) layout: Layout,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Layout {
    #[default]
    Absent,
    Empty,
    TokenAccount,
    Known,
    /// Of a program whose accounts are read here, but not wholly understood.
    Unreadable,
    /// Of another program.
    Foreign,
}

impl Controls {
    pub(super) fn of(address: SolanaAddress, account: Option<&SolanaAccount>) -> Self {
        let mut controls = Self::default();
        if let Some(account) = account {
            controls.values.insert(PROGRAM, account.owner.to_string());
            controls.layout = controls.read(address, account);
            let is_wallet = controls.program() == Some(Program::System) && controls.custody().keeper.is_none();
            controls.set(DATA_SIZE, Some(&account.data.len().into()).filter(|_| is_wallet && !account.data.is_empty()));
        }
        controls
    }

    pub(super) fn custody(&self) -> Custody {
        let keeper = KEEPERS.iter().find_map(|what| self.values.get(what));
        let is_encumbered = [FROZEN, "lockup_time", "lockup_epoch"].iter().any(|what| self.values.contains_key(what))
            || self.values.get("close_authority").is_some_and(|closer| Some(closer) != keeper);
        Custody { keeper: keeper.and_then(|keeper| keeper.parse().ok()), is_encumbered }
    }

    fn read(&mut self, address: SolanaAddress, account: &SolanaAccount) -> Layout {
        match TokenState::of(account) {
            _ if account.data.is_empty() => Layout::Empty,
            Some(TokenState::Account(held)) => {
                self.set_key(OWNER, Some(held.owner));
                self.set_key(DELEGATE, held.delegate.into());
                self.set_key("close_authority", held.close_authority.into());
                self.set(FROZEN, Some(&held.is_frozen().into()));
                let spender = Option::<Address>::from(held.delegate).filter(|_| held.delegated_amount > 0);
                self.grant = spender.map(|spender| Grant {
                    account: address,
                    owner: key(held.owner),
                    spender: key(spender),
                    mint: Some(key(held.mint)),
                    amount: held.delegated_amount,
                });
                Layout::TokenAccount
            }
            Some(TokenState::Mint(mint)) => self.read_mint(&mint),
            Some(TokenState::Multisig(_)) => Layout::Known,
            Some(TokenState::Unreadable) => Layout::Unreadable,
            None if Metadata::is_in(account) => Metadata::decode(account).map_or(Layout::Unreadable, |metadata| {
                self.set_key("metadata_authority", metadata.editor());
                Layout::Known
            }),
            None => self.read_parsed(address, account),
        }
    }

    fn read_mint(&mut self, mint: &MintState) -> Layout {
        self.set_key("mint_authority", mint.base.mint_authority.into());
        self.set_key("freeze_authority", mint.base.freeze_authority.into());
        for (what, extension, field, _) in OF_EXTENSIONS {
            self.set(what, json!(parse_extension(&extension, mint)).pointer(&format!("/state/{field}")));
        }
        if mint.get_extension_types().is_ok() { Layout::Known } else { Layout::Unreadable }
    }

    fn read_parsed(&mut self, address: SolanaAddress, account: &SolanaAccount) -> Layout {
        let program = Program::of(account.owner);
        if !OF_PROGRAMS.iter().any(|(_, listed, _)| *listed == program) {
            return Layout::Foreign;
        }
        let data = account.data.get(..LOADER_HEADER).filter(|_| program == Program::Loader).unwrap_or(&account.data);
        let Ok(parsed) = parse_account_data_v3(&address.0.into(), &account.owner.0.into(), data, None) else {
            return if data.iter().all(|byte| *byte == 0) { Layout::Known } else { Layout::Unreadable };
        };
        for (what, _, field) in OF_PROGRAMS.into_iter().filter(|(_, listed, _)| *listed == program) {
            self.set(what, parsed.parsed.pointer(&format!("/info/{field}")));
        }
        let voters = parsed.parsed.pointer("/info/authorizedVoters").and_then(Value::as_array);
        self.set("vote_authority", voters.and_then(|voters| voters.last()?.get("authorizedVoter")));
        Layout::Known
    }

    fn set_key(&mut self, what: &'static str, key: Option<Address>) {
        self.values.extend(key.map(|key| (what, key.to_string())));
    }

    fn set(&mut self, what: &'static str, value: Option<&Value>) {
        let text = match value {
            Some(Value::Number(slot)) if what == IMPLEMENTATION => Some(deployment(slot)),
            None | Some(Value::Null | Value::Bool(false)) => None,
            Some(Value::String(text)) => unless_unset(what, text),
            Some(other) => unless_unset(what, &other.to_string()),
        };
        self.values.extend(text.map(|text| (what, text)));
    }

    /// How the controls of `address` differ in `after`.
    pub(super) fn changes(&self, address: SolanaAddress, after: &Self) -> Vec<Control> {
        let is_new = matches!(self.layout, Layout::Absent | Layout::Empty);
        let is_told = |what: &str| match (self.layout, after.layout, what) {
            // A closed account has nothing left to control, but closing a program's data ends the program.
            (_, Layout::Absent, _) => what == IMPLEMENTATION,
            // Creating an account gives it a program. Assigning an unfunded wallet gives that wallet away.
            (Layout::Absent, layout, PROGRAM) => {
                layout == Layout::Empty && is_on_curve(address) && after.program() != Some(Program::System)
            }
            (_, Layout::TokenAccount, OWNER | FROZEN) => !is_new,
            _ => true,
        };
        let names = after.values.keys().chain(self.values.keys().filter(|what| !after.values.contains_key(*what)));
        let change = |what: &&'static str| {
            let [before, after] = [self, after].map(|side| side.values.get(what).cloned());
            Control { address, what, before, after, is_new: is_new && ![PROGRAM, DATA_SIZE].contains(what) }
        };
        names.filter(|what| is_told(what)).map(change).filter(|control| control.before != control.after).collect()
    }

    fn program(&self) -> Option<Program> {
        self.values.get(PROGRAM)?.parse().ok().map(Program::of)
    }
}

/// How a program's code is named.
pub(super) fn deployment(slot: impl Display) -> String {
    format!("the code deployed in slot {slot}")
}

/// A lockup that is not set is all zeros.
pub(super) fn unless_unset(what: &str, value: &str) -> Option<String> {
    let is_zero = value == "0" || value.parse() == Ok(Address::default());
    (!(what.starts_with("lockup_") && is_zero)).then(|| value.to_owned())
}
