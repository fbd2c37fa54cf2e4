//! A mint's extensions as data. Types and fields have the names that the token program gives them.
//!
//! Every 64-bit value is a decimal string, since a reader that parses JSON numbers as doubles would alter it.

use std::fmt::Display;

use inquest_engine::text;
use serde_json::{Map, Value, json};
use solana_address::Address;
use spl_token_2022_interface::{
    extension::{
        BaseStateWithExtensions, ExtensionType,
        confidential_mint_burn::ConfidentialMintBurn,
        confidential_transfer::ConfidentialTransferMint,
        confidential_transfer_fee::ConfidentialTransferFeeConfig,
        default_account_state::DefaultAccountState,
        group_member_pointer::GroupMemberPointer,
        group_pointer::GroupPointer,
        interest_bearing_mint::InterestBearingConfig,
        metadata_pointer::MetadataPointer,
        mint_close_authority::MintCloseAuthority,
        non_transferable::NonTransferable,
        pausable::PausableConfig,
        permanent_delegate::PermanentDelegate,
        permissioned_burn::PermissionedBurnConfig,
        scaled_ui_amount::ScaledUiAmountConfig,
        transfer_fee::{TransferFee, TransferFeeConfig},
        transfer_hook::TransferHook,
    },
    state::AccountState,
};
use spl_token_group_interface::state::{TokenGroup, TokenGroupMember};
use spl_token_metadata_interface::state::TokenMetadata;

use super::tlv;
use crate::token::MintState;

/// Links to IPFS gateways are often longer than other foreign text may be.
pub(crate) const MAX_URI_CHARS: usize = 500;
/// A creator can add thousands of pairs, which would crowd the findings out of a report.
const MAX_METADATA_PAIRS: usize = 20;

pub(crate) const HOOK_PROGRAM: &str = "transfer hook program";
pub(super) const METADATA_AUTHORITY: &str = "metadata update authority";
pub(super) const GROUP_AUTHORITY: &str = "group update authority";

/// One extension of a mint.
pub(super) enum Listed {
    Known(ExtensionType, Fields),
    Unknown { number: u16, size: u16 },
}

#[derive(Default)]
pub(super) struct Fields {
    values: Map<String, Value>,
    addresses: Vec<(Address, &'static str)>,
}

/// The mint's extensions in stored order, or why one of them is malformed.
pub(super) fn list(state: &MintState) -> Result<Vec<Listed>, String> {
    let decode = |(number, size)| match ExtensionType::try_from(number) {
        Ok(known) => match fields(state, known) {
            Some(fields) => Ok(Listed::Known(known, fields)),
            // Groups once had a shorter layout. They give no power, so that must not hide the extensions that do.
            None if matches!(known, ExtensionType::TokenGroup | ExtensionType::TokenGroupMember) => {
                Ok(Listed::Unknown { number, size })
            }
            None => Err(format!("the mint's {known:?} extension is malformed")),
        },
        Err(_) => Ok(Listed::Unknown { number, size }),
    };
    tlv::entries(state.get_tlv_data())?.into_iter().map(decode).collect()
}

impl Listed {
    pub(super) fn name(&self) -> String {
        match self {
            Self::Known(known, _) => format!("{known:?}"),
            Self::Unknown { .. } => "Unknown".into(),
        }
    }

    pub(super) fn unknown_type(&self) -> Option<u16> {
        match self {
            Self::Known(..) => None,
            Self::Unknown { number, .. } => Some(*number),
        }
    }

    pub(super) fn to_value(&self) -> Value {
        match self {
            Self::Known(_, fields) => [("type".to_owned(), self.name().into())]
                .into_iter()
                .chain(fields.values.clone())
                .collect::<Map<_, _>>()
                .into(),
            Self::Unknown { number, size } => json!({ "type": self.name(), "number": number, "size": size }),
        }
    }

    /// Those of its addresses that have a say over the token, each with its role.
    pub(super) fn authorities(&self) -> Vec<(Address, &'static str)> {
        let Self::Known(known, fields) = self else { return Vec::new() };
        fields.addresses.iter().filter_map(|(address, field)| Some((*address, role(*known, field)?))).collect()
    }

    /// The addresses in its fields, each with its role.
    pub(super) fn addresses(&self) -> Vec<(Address, String)> {
        let Self::Known(known, fields) = self else { return Vec::new() };
        fields.addresses.iter().map(|(address, field)| (*address, format!("{known:?} `{field}`"))).collect()
    }
}

impl Fields {
    fn value(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.values.insert(name.into(), value.into());
        self
    }

    fn string(self, name: &str, value: impl Display) -> Self {
        self.value(name, value.to_string())
    }

    fn address(mut self, name: &'static str, address: Option<Address>) -> Self {
        self.addresses.extend(address.map(|address| (address, name)));
        self.value(name, address.map(|address| address.to_string()))
    }
}

fn role(known: ExtensionType, field: &str) -> Option<&'static str> {
    Some(match (known, field) {
        (_, "transfer_fee_config_authority") => "fee authority",
        (_, "withdraw_withheld_authority") => "fee collector",
        (_, "close_authority") => "close authority",
        (_, "rate_authority") => "interest rate authority",
        (_, "delegate") => "permanent delegate",
        (_, "program_id") => HOOK_PROGRAM,
        (ExtensionType::TokenMetadata, "update_authority") => METADATA_AUTHORITY,
        (ExtensionType::TokenGroup, "update_authority") => GROUP_AUTHORITY,
        (ExtensionType::ConfidentialTransferMint, "authority") => "confidential transfer authority",
        (ExtensionType::ConfidentialTransferFeeConfig, "authority") => "confidential fee authority",
        (ExtensionType::TransferHook, "authority") => "transfer hook authority",
        (ExtensionType::MetadataPointer, "authority") => "metadata pointer authority",
        (ExtensionType::GroupPointer, "authority") => "group pointer authority",
        (ExtensionType::GroupMemberPointer, "authority") => "group member pointer authority",
        (ExtensionType::ScaledUiAmount, "authority") => "multiplier authority",
        (ExtensionType::Pausable, "authority") => "pause authority",
        (ExtensionType::PermissionedBurn, "authority") => "burn authority",
        _ => return None,
    })
}

fn fields(state: &MintState, known: ExtensionType) -> Option<Fields> {
    let fields = Fields::default();
    Some(match known {
        ExtensionType::TransferFeeConfig => {
            let config = state.get_extension::<TransferFeeConfig>().ok()?;
            fields
                .address("transfer_fee_config_authority", config.transfer_fee_config_authority.get())
                .address("withdraw_withheld_authority", config.withdraw_withheld_authority.get())
                .string("withheld_amount", u64::from(config.withheld_amount))
                .value("older_transfer_fee", transfer_fee(&config.older_transfer_fee))
                .value("newer_transfer_fee", transfer_fee(&config.newer_transfer_fee))
        }
        ExtensionType::MintCloseAuthority => {
            fields.address("close_authority", state.get_extension::<MintCloseAuthority>().ok()?.close_authority.get())
        }
        ExtensionType::ConfidentialTransferMint => {
            let config = state.get_extension::<ConfidentialTransferMint>().ok()?;
            fields
                .address("authority", config.authority.get())
                .value("auto_approve_new_accounts", bool::from(config.auto_approve_new_accounts))
                .value("auditor_elgamal_pubkey", config.auditor_elgamal_pubkey.get().map(|key| key.to_string()))
        }
        ExtensionType::DefaultAccountState => {
            let name = match AccountState::try_from(state.get_extension::<DefaultAccountState>().ok()?.state).ok()? {
                AccountState::Uninitialized => "uninitialized",
                AccountState::Initialized => "initialized",
                AccountState::Frozen => "frozen",
            };
            fields.value("state", name)
        }
        ExtensionType::NonTransferable => state.get_extension::<NonTransferable>().ok().and(Some(fields))?,
        ExtensionType::InterestBearingConfig => {
            let config = state.get_extension::<InterestBearingConfig>().ok()?;
            fields
                .address("rate_authority", config.rate_authority.get())
                .string("initialization_timestamp", i64::from(config.initialization_timestamp))
                .value("pre_update_average_rate", i16::from(config.pre_update_average_rate))
                .string("last_update_timestamp", i64::from(config.last_update_timestamp))
                .value("current_rate", i16::from(config.current_rate))
        }
        ExtensionType::PermanentDelegate => {
            fields.address("delegate", state.get_extension::<PermanentDelegate>().ok()?.delegate.get())
        }
        ExtensionType::TransferHook => {
            let hook = state.get_extension::<TransferHook>().ok()?;
            fields.address("authority", hook.authority.get()).address("program_id", hook.program_id.get())
        }
        ExtensionType::ConfidentialTransferFeeConfig => {
            let config = state.get_extension::<ConfidentialTransferFeeConfig>().ok()?;
            fields
                .address("authority", config.authority.get())
                .string("withdraw_withheld_authority_elgamal_pubkey", config.withdraw_withheld_authority_elgamal_pubkey)
                .value("harvest_to_mint_enabled", bool::from(config.harvest_to_mint_enabled))
                .string("withheld_amount", config.withheld_amount)
        }
        ExtensionType::MetadataPointer => {
            let pointer = state.get_extension::<MetadataPointer>().ok()?;
            fields
                .address("authority", pointer.authority.get())
                .address("metadata_address", pointer.metadata_address.get())
        }
        ExtensionType::TokenMetadata => {
            let metadata = state.get_variable_len_extension::<TokenMetadata>().ok()?;
            let pairs = metadata.additional_metadata.iter().take(MAX_METADATA_PAIRS);
            let pairs = pairs.map(|(key, value)| json!([text::foreign(key), text::foreign(value)]));
            fields
                .address("update_authority", metadata.update_authority.get())
                .address("mint", Some(metadata.mint))
                .value("name", text::foreign(&metadata.name))
                .value("symbol", text::foreign(&metadata.symbol))
                .value("uri", text::cut(&metadata.uri, MAX_URI_CHARS))
                .value("additional_metadata", pairs.collect::<Value>())
                .value("additional_metadata_count", metadata.additional_metadata.len())
        }
        ExtensionType::GroupPointer => {
            let pointer = state.get_extension::<GroupPointer>().ok()?;
            fields.address("authority", pointer.authority.get()).address("group_address", pointer.group_address.get())
        }
        ExtensionType::TokenGroup => {
            let group = state.get_extension::<TokenGroup>().ok()?;
            fields
                .address("update_authority", group.update_authority.get())
                .address("mint", Some(group.mint))
                .string("size", u64::from(group.size))
                .string("max_size", u64::from(group.max_size))
        }
        ExtensionType::GroupMemberPointer => {
            let pointer = state.get_extension::<GroupMemberPointer>().ok()?;
            fields.address("authority", pointer.authority.get()).address("member_address", pointer.member_address.get())
        }
        ExtensionType::TokenGroupMember => {
            let member = state.get_extension::<TokenGroupMember>().ok()?;
            fields
                .address("mint", Some(member.mint))
                .address("group", Some(member.group))
                .string("member_number", u64::from(member.member_number))
        }
        ExtensionType::ConfidentialMintBurn => {
            let config = state.get_extension::<ConfidentialMintBurn>().ok()?;
            fields
                .string("confidential_supply", config.confidential_supply)
                .string("decryptable_supply", config.decryptable_supply)
                .string("supply_elgamal_pubkey", config.supply_elgamal_pubkey)
                .string("pending_burn", config.pending_burn)
        }
        ExtensionType::ScaledUiAmount => {
            let config = state.get_extension::<ScaledUiAmountConfig>().ok()?;
            fields
                .address("authority", config.authority.get())
                .string("multiplier", f64::from(config.multiplier))
                .string("new_multiplier_effective_timestamp", i64::from(config.new_multiplier_effective_timestamp))
                .string("new_multiplier", f64::from(config.new_multiplier))
        }
        ExtensionType::Pausable => {
            let config = state.get_extension::<PausableConfig>().ok()?;
            fields.address("authority", config.authority.get()).value("paused", bool::from(config.paused))
        }
        ExtensionType::PermissionedBurn => {
            fields.address("authority", state.get_extension::<PermissionedBurnConfig>().ok()?.authority.get())
        }
        // These belong on token accounts, never on a mint.
        ExtensionType::Uninitialized
        | ExtensionType::TransferFeeAmount
        | ExtensionType::ConfidentialTransferAccount
        | ExtensionType::ImmutableOwner
        | ExtensionType::MemoTransfer
        | ExtensionType::CpiGuard
        | ExtensionType::NonTransferableAccount
        | ExtensionType::TransferHookAccount
        | ExtensionType::ConfidentialTransferFeeAmount
        | ExtensionType::PausableAccount => return None,
    })
}

fn transfer_fee(fee: &TransferFee) -> Value {
    json!({
        "epoch": u64::from(fee.epoch).to_string(),
        "maximum_fee": u64::from(fee.maximum_fee).to_string(),
        "transfer_fee_basis_points": u16::from(fee.transfer_fee_basis_points),
    })
}
