//! Reads OpenZeppelin's `AccessControl` role tables.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::LazyLock,
};

use alloy::primitives::{Address, B256, Bytes, U256, keccak256};

use crate::{
    bytecode,
    local::{Lab, State},
    standards::AccessControl::{getRoleMemberCall, getRoleMemberCountCall, hasRoleCall},
};

/// A role's id is the hash of its name. Any other role is shown by its id.
const USUAL_NAMES: &str = "ADMIN BLACKLISTER BLOCKLISTER BRIDGE BURNER CANCELLER CONTROLLER EXECUTOR FREEZER GOVERNANCE \
    GOVERNOR GUARDIAN MANAGER MINTER OPERATOR OWNER PAUSER PROPOSER RESCUER SNAPSHOT TIMELOCK_ADMIN UNPAUSER UPGRADER";
static NAMES: LazyLock<BTreeMap<B256, String>> = LazyLock::new(|| {
    let names = USUAL_NAMES.split(' ').flat_map(|name| [format!("{name}_ROLE"), name.to_owned()]);
    names.map(|name| (keccak256(&name), name)).chain([(B256::ZERO, "DEFAULT_ADMIN_ROLE".into())]).collect()
});
const MAX_MEMBERS: usize = 24;
const MAX_CONSTANTS: usize = 96;
const MAX_GRANTS: usize = 200;
/// A hash nearly never has more bytes of all zeros or all ones; masks and texts do.
const MAX_PLAIN_BYTES: usize = 3;

/// For each contract, the roles and accounts that its logs have named.
pub(super) type Grants = BTreeMap<Address, BTreeSet<(B256, Address)>>;

/// One contract's roles.
#[derive(Debug)]
pub(super) struct Roles {
    contract: Address,
    ids: BTreeSet<B256>,
    /// Each one confirmed by `hasRole`.
    pub(super) members: Vec<(B256, Address)>,
    pub(super) is_enumerable: bool,
    pub(super) is_cut: bool,
}

impl Roles {
    /// `None` if it has no role table. `codes` is all the code that runs on its storage.
    pub(super) fn read(lab: &mut Lab<'_>, contract: Address, codes: &[Bytes], grants: &Grants) -> Option<Self> {
        let state = State::pinned();
        // A table that gives a stranger the admin's role answers yes to anything.
        lab.view(&state, contract, &hasRoleCall { role: B256::ZERO, account: lab.probe(0) }).filter(|has| !has)?;
        let count = |lab: &mut Lab<'_>, role| lab.view(&state, contract, &getRoleMemberCountCall { role });
        let is_enumerable = count(lab, B256::ZERO).is_some();
        let constants = codes.iter().flat_map(|code| bytecode::words(code)).filter(looks_like_hash);
        let (mut ids, unnamed): (BTreeSet<_>, BTreeSet<_>) =
            constants.chain([B256::ZERO]).partition(|id| NAMES.contains_key(id));

        let mut candidates = Vec::from_iter(grants.get(&contract).into_iter().flatten().copied());
        let mut is_cut = candidates.len() > MAX_GRANTS;
        candidates.truncate(MAX_GRANTS);
        ids.extend(candidates.iter().map(|(role, _)| *role));
        if is_enumerable {
            is_cut |= unnamed.len() > MAX_CONSTANTS;
            for role in ids.iter().copied().chain(unnamed.into_iter().take(MAX_CONSTANTS)) {
                let members = count(lab, role).unwrap_or_default().saturating_to::<usize>();
                is_cut |= members > MAX_MEMBERS;
                for index in (0..members.min(MAX_MEMBERS)).map(U256::from) {
                    let member = lab.view(&state, contract, &getRoleMemberCall { role, index });
                    candidates.extend(member.map(|member| (role, member)));
                }
            }
        }
        let mut roles = Self { contract, ids, members: Vec::new(), is_enumerable, is_cut };
        // Whoever is confirmed in the next round is examined in the same one.
        candidates.iter().for_each(|(_, account)| lab.expect(*account));
        roles.members = candidates.into_iter().filter(|(role, account)| roles.has(lab, *role, *account)).collect();
        Some(roles)
    }

    /// Which of these accounts hold which of the known roles.
    pub(super) fn held_by(&self, lab: &mut Lab<'_>, accounts: &[Address]) -> Vec<(B256, Address)> {
        let pairs = self.ids.iter().flat_map(|role| accounts.iter().map(|account| (*role, *account)));
        pairs.take(MAX_GRANTS).filter(|(role, account)| self.has(lab, *role, *account)).collect()
    }

    pub(super) fn has(&self, lab: &mut Lab<'_>, role: B256, account: Address) -> bool {
        lab.view(&State::pinned(), self.contract, &hasRoleCall { role, account }) == Some(true)
    }
}

pub(crate) fn name(role: B256) -> String {
    NAMES.get(&role).cloned().unwrap_or_else(|| format!("role {role}"))
}

fn looks_like_hash(word: &B256) -> bool {
    word.iter().filter(|byte| matches!(byte, 0 | 0xff)).count() <= MAX_PLAIN_BYTES && !word.is_ascii()
}
