//! The accounts of Solana's own programs. Each function gives `None` for a layout that it does not know.

use inquest_declaration::Severity;
use inquest_engine::text;
use inquest_gateway::SolanaAccount;
use serde_json::Value;
use solana_address::Address;
use solana_address_lookup_table_interface::state::AddressLookupTable;
use solana_loader_v3_interface::state::UpgradeableLoaderState;
use solana_nonce::{state::State, versions::Versions};
use solana_sdk_ids::system_program;
use solana_stake_interface::state::{Delegation, Lockup, Meta, StakeStateV2};
use solana_vote_interface::state::VoteStateV4;

use super::{Kind, Profile};
use crate::{
    program::loader_state,
    subject::{Clock, time},
    token::sol,
};

/// The epoch or slot of something that has not been asked for.
const NEVER: u64 = u64::MAX;

pub(super) fn stake(account: &SolanaAccount, clock: Option<Clock>) -> Option<Profile> {
    let balance = sol(account.lamports);
    let (Meta { authorized, lockup, .. }, delegation) = match bincode::deserialize(&account.data).ok()? {
        StakeStateV2::Initialized(meta) => (meta, None),
        StakeStateV2::Stake(meta, stake, _) => (meta, Some(stake.delegation)),
        // The stake program's `Initialize` asks for no signature.
        StakeStateV2::Uninitialized => {
            let title = format!("A stake account that is not set up: anyone can do that, and take its {balance}");
            return Some(Profile { severity: Severity::High, ..Profile::new(Kind::Stake, title) });
        }
        StakeStateV2::RewardsPool => return None,
    };
    let status = match delegation {
        None => "not delegated".into(),
        Some(Delegation { stake, voter_pubkey, deactivation_epoch: NEVER, .. }) => {
            format!("with {} delegated to vote account {voter_pubkey}", sol(stake))
        }
        Some(Delegation { deactivation_epoch, .. }) => format!("deactivated in epoch {deactivation_epoch}"),
    };
    let Lockup { epoch, unix_timestamp, custodian } = lockup;
    let now = clock.unwrap_or(Clock { epoch: 0, unix_timestamp: 0 });
    let is_locked = epoch > now.epoch || unix_timestamp > now.unix_timestamp;
    let lock = format!("It is locked until epoch {epoch} and {}, unless {custodian} signs.", time(unix_timestamp));
    let deactivation = delegation.map(|delegation| delegation.deactivation_epoch).filter(|epoch| *epoch != NEVER);
    let profile = Profile::new(Kind::Stake, format!("A stake account holding {balance}, {status}"))
        .details([format!("{} can withdraw it, and {} can delegate it.", authorized.withdrawer, authorized.staker)])
        .details(is_locked.then_some(lock))
        .authority("withdrawer", Some(authorized.withdrawer))
        .authority("staker", Some(authorized.staker))
        .authority("custodian", is_locked.then_some(custodian))
        .field("lockup_epoch", epoch.to_string())
        .field("lockup_timestamp", unix_timestamp.to_string())
        .mention("vote_account", delegation.map(|delegation| delegation.voter_pubkey))
        .field("stake", delegation.map(|delegation| delegation.stake.to_string()))
        .field("activation_epoch", delegation.map(|delegation| delegation.activation_epoch.to_string()))
        .field("deactivation_epoch", deactivation.map(|epoch| epoch.to_string()));
    Some(profile)
}

pub(super) fn vote(account: &SolanaAccount) -> Option<Profile> {
    let state = VoteStateV4::deserialize(&account.data, &Address::default()).ok()?;
    let profile = Profile::new(Kind::Vote, format!("The vote account of validator {}", state.node_pubkey))
        .authority("withdrawer", Some(state.authorized_withdrawer))
        .mention("validator", Some(state.node_pubkey));
    Some(profile)
}

pub(super) fn nonce(account: &SolanaAccount) -> Option<Profile> {
    let is_nonce = account.owner.0 == system_program::ID.to_bytes() && account.data.len() == State::size();
    let versions: Versions = bincode::deserialize(&account.data).ok().filter(|_| is_nonce)?;
    let State::Initialized(data) = versions.state() else { return None };
    let profile =
        Profile::new(Kind::Nonce, format!("A durable nonce account that {} can advance or empty", data.authority))
            .detail("A transaction signed with its nonce stays valid until the nonce is advanced.")
            .authority("authority", Some(data.authority))
            .field("nonce", data.blockhash().to_string());
    Some(profile)
}

pub(super) fn lookup_table(account: &SolanaAccount) -> Option<Profile> {
    let AddressLookupTable { meta, addresses } = AddressLookupTable::deserialize(&account.data).ok()?;
    let deactivation = Some(meta.deactivation_slot).filter(|slot| *slot != NEVER);
    let control = match meta.authority {
        Some(authority) => format!("{authority} can add addresses or close it, but cannot change those that it has."),
        None => "It is frozen: nobody can change it.".into(),
    };
    let count = addresses.len();
    let title = format!("A lookup table of {count} address{}", if count == 1 { "" } else { "es" });
    let profile = Profile::new(Kind::LookupTable, title)
        .details([control])
        .details(deactivation.map(|slot| format!("It was deactivated in slot {}.", text::amount(slot, 0))))
        .authority("authority", meta.authority)
        .field("deactivation_slot", deactivation.map(|slot| slot.to_string()))
        .field("addresses", addresses.iter().map(ToString::to_string).collect::<Value>());
    Some(profile)
}

/// An account of the upgradeable loader that is not itself a program.
pub(super) fn loader(account: &SolanaAccount) -> Option<Profile> {
    match loader_state(account)? {
        UpgradeableLoaderState::ProgramData { slot, upgrade_authority_address } => {
            // As grave as in a report on the program itself.
            let (severity, power) = match upgrade_authority_address {
                Some(authority) => (Severity::High, format!("{authority} can replace it, or close the program")),
                None => (Severity::Info, "it has no upgrade authority".into()),
            };
            let title = format!("The code of a program, last deployed in slot {}; {power}", text::amount(slot, 0));
            let profile =
                Profile { severity, ..Profile::new(Kind::ProgramData, title) }.field("last_deployed_slot", slot);
            Some(profile.authority("upgrade_authority", upgrade_authority_address))
        }
        UpgradeableLoaderState::Buffer { authority_address } => Some(
            Profile::new(Kind::Buffer, "A buffer of code that awaits deployment")
                .authority("authority", authority_address),
        ),
        UpgradeableLoaderState::Uninitialized | UpgradeableLoaderState::Program { .. } => None,
    }
}
