//! Squads multisigs, of versions 3 and 4, and their vaults.

use borsh::BorshDeserialize;
use inquest_gateway::SolanaAccount;
use serde_json::{Value, json};
use solana_address::Address;

const V4: Address = Address::from_str_const("SQDS4ep65T869zMMBKyuUq6aD6EgTu8psMjkvj52pCf");
const V3: Address = Address::from_str_const("SMPLecH534NA9acpos4G6x7uf3LWbCAwZQE9e8ZekMu");
/// Anchor's tags for the accounts `Multisig` and `Ms`.
const V4_TAG: [u8; 8] = 0xe074_79ba_44a1_4fec_u64.to_be_bytes();
const V3_TAG: [u8; 8] = 0x4676_096c_fed7_1f78_u64.to_be_bytes();
const VOTE: u8 = 2;
const PERMISSIONS: [(u8, &str); 3] = [(1, "propose"), (VOTE, "vote"), (4, "execute")];
const ALL_PERMISSIONS: u8 = 7;
/// Squads numbers vaults from the start, and each number costs a derivation for every candidate.
const VAULTS_TRIED: u8 = 16;

#[derive(Clone, Debug)]
pub(crate) struct Squad {
    pub(crate) version: u8,
    pub(crate) threshold: u16,
    pub(crate) members: Vec<Member>,
    /// The seconds between approval and execution.
    pub(crate) time_lock: u32,
    /// It changes members, threshold and time lock without a vote.
    pub(crate) config_authority: Option<Address>,
    pub(crate) rent_collector: Option<Address>,
}

#[derive(Clone, Copy, Debug, BorshDeserialize)]
pub(crate) struct Member {
    pub(crate) key: Address,
    mask: u8,
}

#[derive(BorshDeserialize)]
struct StoredV4 {
    _create_key: Address,
    config_authority: Address,
    threshold: u16,
    time_lock: u32,
    _transaction_indexes: [u64; 2],
    rent_collector: Option<Address>,
    _bump: u8,
    members: Vec<Member>,
}

#[derive(BorshDeserialize)]
struct StoredV3 {
    threshold: u16,
    _authority_index: u16,
    _transaction_indexes: [u32; 2],
    _bump: u8,
    _create_key: Address,
    _allows_external_execution: bool,
    keys: Vec<Address>,
}

impl Squad {
    /// The version that the account claims to be a multisig of, and the rest of its data.
    pub(crate) fn claimed(account: &SolanaAccount) -> Option<(u8, &[u8])> {
        match (Address::from(account.owner.0), account.data.split_first_chunk()?) {
            (V4, (&V4_TAG, rest)) => Some((4, rest)),
            (V3, (&V3_TAG, rest)) => Some((3, rest)),
            _ => None,
        }
    }

    pub(crate) fn decode(account: &SolanaAccount) -> Option<Self> {
        let (version, mut data) = Self::claimed(account)?;
        if version == 3 {
            let StoredV3 { threshold, keys, .. } = StoredV3::deserialize(&mut data).ok()?;
            let members = keys.into_iter().map(|key| Member { key, mask: ALL_PERMISSIONS }).collect();
            return Some(Self {
                version,
                threshold,
                members,
                time_lock: 0,
                config_authority: None,
                rent_collector: None,
            });
        }
        let StoredV4 { config_authority, threshold, time_lock, rent_collector, members, .. } =
            StoredV4::deserialize(&mut data).ok()?;
        let config_authority = Some(config_authority).filter(|authority| *authority != Address::default());
        Some(Self { version, threshold, members, time_lock, config_authority, rent_collector })
    }

    pub(crate) fn voters(&self) -> usize {
        self.members.iter().filter(|member| member.can_vote()).count()
    }

    /// The vault that the Squads app shows first. Version 3 keeps number 0 for itself.
    pub(crate) fn main_vault(&self, multisig: Address) -> Address {
        if self.version == 3 { vault(V3, multisig, 1) } else { vault(V4, multisig, 0) }
    }

    pub(crate) fn to_json(&self) -> Value {
        let member =
            |member: &Member| json!({ "address": member.key.to_string(), "permissions": member.permissions() });
        json!({
            "version": self.version,
            "threshold": self.threshold,
            "members": self.members.iter().map(member).collect::<Value>(),
            "time_lock": self.time_lock.to_string(),
            "config_authority": self.config_authority.map(|authority| authority.to_string()),
            "rent_collector": self.rent_collector.map(|collector| collector.to_string()),
        })
    }
}

impl Member {
    pub(crate) fn can_vote(self) -> bool {
        self.mask & VOTE != 0
    }

    pub(crate) fn permissions(self) -> Vec<&'static str> {
        PERMISSIONS.into_iter().filter(|(bit, _)| self.mask & bit != 0).map(|(_, name)| name).collect()
    }
}

/// The multisig among a transaction's accounts from which `address` derives, and its number as a vault.
pub(crate) fn multisig_behind(address: Address, keys: &[Address]) -> Option<(Address, u8)> {
    [V4, V3].into_iter().filter(|program| keys.contains(program)).find_map(|program| {
        let mut candidates = (0..VAULTS_TRIED).flat_map(|index| keys.iter().map(move |multisig| (*multisig, index)));
        candidates.find(|(multisig, index)| vault(program, *multisig, *index) == address)
    })
}

fn vault(program: Address, multisig: Address, index: u8) -> Address {
    let wide_index = u32::from(index).to_le_bytes();
    let seeds: [&[u8]; 4] = match program {
        V3 => [b"squad", multisig.as_ref(), &wide_index, b"authority"],
        _ => [b"multisig", multisig.as_ref(), b"vault", &[index]],
    };
    Address::find_program_address(&seeds, &program).0
}
