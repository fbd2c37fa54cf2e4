//! What the node says of a B20 token's roles, policies and pauses.

use std::collections::{BTreeMap, BTreeSet};

use alloy::{
    primitives::{Address, B256, U256, keccak256},
    sol,
    sol_types::{SolCall, SolEvent},
};
use futures::future::join_all;
use indexmap::IndexSet;
use inquest_engine::StepError;
use inquest_gateway::{Citations, Cited, Reader};

use crate::{
    standards::AccessControl::{RoleAdminChanged, RoleGranted, getRoleAdminCall, hasRoleCall},
    wallet::{History, ask_node},
};

sol! {
    function policyId(bytes32 scope) returns (uint64);
    function policyAdmin(uint64 id) returns (address);
    function pausedFeatures() returns (uint8[]);
    function supplyCap() returns (uint256);
}

/// It sets the policies and the supply cap, and grants every role that has no other admin.
pub(super) const ADMIN: B256 = B256::ZERO;
pub(super) const MINT: &str = "MINT_ROLE";
pub(super) const PAUSE: &str = "PAUSE_ROLE";
/// Each role that takes tokens, and the policy that says from whom: from those that it does not allow.
pub(super) const SEIZING: [(&str, &str); 2] = [("BURN_BLOCKED_ROLE", SENDERS), ("SEIZE_ROLE", SEIZE_EXEMPT)];
pub(super) const TRANSFER_POLICIES: [&str; 3] = [SENDERS, "TRANSFER_RECEIVER_POLICY", "TRANSFER_EXECUTOR_POLICY"];
const SENDERS: &str = "TRANSFER_SENDER_POLICY";
/// It came with the Cobalt upgrade. Before that, asking for it reverts.
const SEIZE_EXEMPT: &str = "SEIZE_EXEMPT_POLICY";
/// The policy that allows everyone.
const NO_POLICY: u64 = 0;
/// Each is a request of its own.
const MAX_GRANTS: usize = 24;
const MAX_PAGES: u32 = 3;

/// All that could be read. What could not is in `gaps`.
#[derive(Debug, Default)]
pub(super) struct Rules {
    /// The holders that the node confirmed, by role.
    holders: BTreeMap<B256, BTreeSet<Address>>,
    /// The role that grants each role, where that may be another than [`ADMIN`].
    granters: BTreeMap<B256, B256>,
    /// By scope: `None` where everyone is allowed. A scope that could not be read is missing.
    pub(super) policies: BTreeMap<&'static str, Option<Policy>>,
    /// `None` if it could not be read.
    pub(super) paused: Option<Vec<u8>>,
    pub(super) supply_cap: Option<U256>,
    pub(super) history: History,
    pub(super) gaps: Vec<StepError>,
    pub(super) cites: Citations,
}

/// An allowlist or a blocklist in the policy registry.
#[derive(Clone, Copy, Debug)]
pub(super) struct Policy {
    pub(super) id: u64,
    /// Who edits it, if anyone is known to.
    pub(super) admin: Option<Address>,
}

impl Rules {
    /// Takes two rounds.
    pub(super) async fn read(reader: &Reader, token: Address) -> Self {
        let events = vec![RoleGranted::SIGNATURE_HASH, RoleAdminChanged::SIGNATURE_HASH];
        let history = History::read(reader, vec![token], vec![events], MAX_PAGES);
        let roles = [MINT, PAUSE].into_iter().chain(SEIZING.map(|(role, _)| role)).map(keccak256).collect::<Vec<_>>();
        let granters = join_all(roles.iter().map(|role| call(reader, token, getRoleAdminCall { role: *role }, None)));
        let scopes: Vec<_> = TRANSFER_POLICIES.into_iter().chain([SEIZE_EXEMPT]).collect();
        let ids =
            join_all(scopes.iter().map(|scope| call(reader, token, policyIdCall { scope: keccak256(scope) }, None)));
        let paused = call(reader, token, pausedFeaturesCall {}, None);
        let supply_cap = call(reader, token, supplyCapCall {}, None);

        let mut rules = Self { history: history.await, ..Self::default() };
        rules.cites.add(&rules.history.cites);
        rules.gaps.extend(rules.history.gap());
        let changes = rules.history.events::<RoleAdminChanged>();
        rules.granters = changes.map(|(_, change)| (change.role, change.next)).collect();
        for (role, granter) in roles.iter().zip(granters.await) {
            if let Some(granter) = rules.required(granter, "getRoleAdmin") {
                rules.granters.insert(*role, granter);
            }
        }
        for (scope, id) in scopes.into_iter().zip(ids.await) {
            let id = id.map(|id| id.map(|id| id.or((scope == SEIZE_EXEMPT).then_some(NO_POLICY))));
            if let Some(id) = rules.required(id, "policyId") {
                rules.policies.insert(scope, (id != NO_POLICY).then_some(Policy { id, admin: None }));
            }
        }
        rules.paused = rules.required(paused.await, "pausedFeatures");
        rules.supply_cap = rules.required(supply_cap.await, "supplyCap");
        rules.read_holders(reader, token, &roles).await;
        rules
    }

    /// The confirmed holders of a role.
    pub(super) fn holders_of(&self, role: B256) -> impl Iterator<Item = Address> {
        self.holders.get(&role).into_iter().flatten().copied()
    }

    /// Those who can give a role to anyone, directly or through another role.
    pub(super) fn granters_of(&self, role: B256) -> BTreeSet<Address> {
        // Once the last admin is gone, no role can be granted again.
        let is_frozen = self.gaps.is_empty() && self.holders_of(ADMIN).next().is_none();
        self.roles_above(role).into_iter().filter(|_| !is_frozen).flat_map(|role| self.holders_of(role)).collect()
    }

    fn roles_above(&self, mut role: B256) -> BTreeSet<B256> {
        let mut above = BTreeSet::new();
        loop {
            role = self.granters.get(&role).copied().unwrap_or(ADMIN);
            if !above.insert(role) {
                return above;
            }
        }
    }

    /// Roles cannot be enumerated, so the events give the candidates and `hasRole` decides.
    async fn read_holders(&mut self, reader: &Reader, token: Address, roles: &[B256]) {
        let with_admin = || roles.iter().copied().chain([ADMIN]);
        let relevant: BTreeSet<_> = with_admin().flat_map(|role| self.roles_above(role)).chain(with_admin()).collect();
        let granted = self.history.events::<RoleGranted>().rev().map(|(_, grant)| (grant.role, grant.account));
        let mut grants: IndexSet<_> = granted.filter(|(role, _)| relevant.contains(role)).collect();
        if grants.len() > MAX_GRANTS {
            self.gaps
                .push(StepError::new(format!("only the newest {MAX_GRANTS} of {} grants were read", grants.len())));
            grants.truncate(MAX_GRANTS);
        }
        let held = join_all(grants.iter().map(|&(role, account)| {
            reader.admit(account, format!("was granted a role in {token}"), &self.history.cites);
            call(reader, token, hasRoleCall { role, account }, Some(account))
        }));
        let ids: BTreeSet<_> = self.policies.values().flatten().map(|policy| policy.id).collect();
        let registry = reader.network().with_role("b20_policy_registry").find_map(|entry| entry.evm());
        let admins = join_all(
            ids.iter().zip(registry.iter().cycle()).map(|(&id, to)| call(reader, *to, policyAdminCall { id }, None)),
        );

        for ((role, account), is_held) in grants.into_iter().zip(held.await) {
            if self.required(is_held, "hasRole") == Some(true) {
                self.holders.entry(role).or_default().insert(account);
            }
        }
        for (id, admin) in ids.into_iter().zip(admins.await) {
            let admin = self.required(admin, "policyAdmin").filter(|admin| !admin.is_zero());
            admin.iter().for_each(|admin| reader.admit(*admin, format!("edits a policy of {token}"), &self.cites));
            self.policies
                .values_mut()
                .flatten()
                .filter(|policy| policy.id == id)
                .for_each(|policy| policy.admin = admin);
        }
    }

    /// The answer to a getter that every B20 token has. Without one there is a gap.
    fn required<T>(&mut self, answer: Result<Cited<Option<T>>, StepError>, getter: &str) -> Option<T> {
        let unanswered = || StepError::new(format!("the node gave no answer to {getter}"));
        let value = answer.and_then(|answer| answer.noted_in(&mut self.cites).ok_or_else(unanswered));
        value.map_err(|gap| self.gaps.push(gap)).ok()
    }
}

fn call<C: SolCall>(
    reader: &Reader,
    to: Address,
    call: C,
    mentioned: Option<Address>,
) -> impl Future<Output = Result<Cited<Option<C::Return>>, StepError>> + use<C> {
    let asked = ask_node(reader, to, call.abi_encode().into(), Vec::from_iter(mentioned));
    async move { Ok(asked.await?.map(|data| C::abi_decode_returns_validate(&data).ok())) }
}
