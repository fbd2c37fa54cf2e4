use std::collections::{HashMap, HashSet};

use alloy::primitives::{B256, U160};
use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

use crate::{
    Address, Admission, Capability, Family, HostPolicy, Limits, Network, OperatorPolicy, Origin, Permissions, Target,
    ToolId, scope::Scope, web,
};

/// Ethereum's and its rollups' precompiles all lie at or below this address.
const LAST_PRECOMPILE: u16 = 0x100;

/// Judges the reads of one run against its declaration and the operator's policy, and keeps its budgets.
#[derive(Clone, Debug)]
pub struct Warden {
    permissions: Permissions,
    policy: OperatorPolicy,
    network_id: String,
    family: Family,
    scope: Scope,
    input_transactions: HashSet<B256>,
    returned_transactions: HashSet<B256>,
    read_addresses: IndexSet<Address>,
    calls_by_tool: HashMap<ToolId, u32>,
    calls: u32,
    is_out_of_time: bool,
}

/// What the policy needs to know of a read.
#[derive(Clone, Copy, Debug)]
pub struct Claim<'a> {
    /// The tool that asks.
    pub tool: &'a ToolId,
    /// What the tool may read.
    pub capability: Capability,
    /// What the read needs.
    pub needs: Capability,
    /// Its target and every address that it mentions.
    pub addresses: &'a [Address],
    /// Whether the run has already made this very read. A repeat is free.
    pub is_repeat: bool,
}

/// The rule that refused something.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Rule {
    /// The tool, at this version, is not declared or not allowed.
    Tool,
    /// The read is not of the tool's kind, or the network is not.
    Capability,
    /// The network is not declared or not allowed.
    Network,
    /// The web host is not declared or not allowed.
    Host,
    /// The path is not declared for its host, or could leave it.
    Path,
    /// The HTTP method is not declared or not allowed for its host.
    Method,
    /// An address is out of scope or blocked.
    AddressScope,
    /// The tool's `max_calls` is spent.
    ToolCalls,
    /// The run's `calls` is spent.
    TotalCalls,
    /// The run's `time` is spent.
    Time,
    /// The operator has switched scripts and modules off.
    WasmTransforms,
    /// The report would pass `report_size`.
    ReportSize,
}

/// A verdict against a read, which is then never sent.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct Refusal {
    /// The rule.
    pub rule: Rule,
    /// What was asked and what the rule allows.
    pub message: String,
}

impl Warden {
    /// Starts a run's accounts, with the declared and the fixed addresses in scope.
    pub fn new(permissions: &Permissions, policy: &OperatorPolicy, network: &Network) -> Self {
        let mut scope = Scope::default();
        for address in &permissions.declared_addresses {
            scope.admit(*address, Origin::Declared);
        }
        for entry in &network.fixed {
            scope.admit(entry.address, Origin::Fixed);
        }
        Self {
            permissions: permissions.clone(),
            policy: policy.clone(),
            network_id: network.id.clone(),
            family: network.family(),
            scope,
            input_transactions: HashSet::new(),
            returned_transactions: HashSet::new(),
            read_addresses: IndexSet::new(),
            calls_by_tool: HashMap::new(),
            calls: 0,
            is_out_of_time: false,
        }
    }

    /// The limits in force: the lower of the declaration's and the operator's.
    pub fn limits(&self) -> Limits {
        self.policy.cap(self.permissions.limits)
    }

    /// The reads allowed so far.
    pub fn calls(&self) -> u32 {
        self.calls
    }

    /// Each address that an allowed read touched, with the reason why it could.
    pub fn admissions(&self) -> Vec<Admission> {
        let admission = |address: &Address| Admission {
            address: *address,
            origin: self.scope.origin(address).cloned().unwrap_or(Origin::Fixed),
        };
        self.read_addresses.iter().map(admission).collect()
    }

    /// Brings an input into scope.
    pub fn admit_input(&mut self, name: &str, address: Address) {
        self.scope.admit(address, Origin::Input { input: name.to_owned() });
    }

    /// Brings an address that the chain returned into scope, if the declaration and the operator both allow that.
    pub fn admit_returned(&mut self, address: Address, origin: Origin) {
        if self.follows_chain() {
            self.scope.admit(address, origin);
        }
    }

    /// Records that the user gave a transaction, which then counts with all that it names.
    pub fn admit_input_transaction(&mut self, hash: B256) {
        self.input_transactions.insert(hash);
    }

    /// Whether the user gave this transaction.
    pub fn is_input_transaction(&self, hash: &B256) -> bool {
        self.input_transactions.contains(hash)
    }

    /// Brings an address into scope that was reached in running a transaction that the user gave.
    pub fn admit_reached(&mut self, address: Address, origin: Origin) {
        self.scope.admit(address, origin);
    }

    /// Records that the chain named a transaction.
    pub fn admit_returned_transaction(&mut self, hash: B256) {
        self.returned_transactions.insert(hash);
    }

    /// Brings an address that a transaction names into scope. A hash that a creator merely wrote down admits nothing.
    pub fn admit_from_transaction(&mut self, hash: B256, address: Address, origin: Origin) {
        if self.input_transactions.contains(&hash) {
            self.scope.admit(address, origin);
        } else if self.returned_transactions.contains(&hash) {
            self.admit_returned(address, origin);
        }
    }

    /// Refuses every new read from now on. The caller keeps the clock.
    pub fn run_out_of_time(&mut self) {
        self.is_out_of_time = true;
    }

    /// Allows a read and charges it, or refuses it and charges nothing.
    pub fn judge(&mut self, claim: Claim<'_>) -> Result<(), Refusal> {
        let max_tool_calls = self.check_tool(claim)?;
        self.check_network()?;
        claim.addresses.iter().try_for_each(|address| self.check_address(address))?;
        if claim.is_repeat {
            return Ok(());
        }
        let tool = claim.tool;
        let tool_calls = self.calls_by_tool.get(tool).copied().unwrap_or(0);
        if tool_calls >= max_tool_calls {
            return refuse(Rule::ToolCalls, format!("{tool} has used its max_calls of {max_tool_calls}"));
        }
        self.charge()?;
        self.calls_by_tool.insert(tool.clone(), tool_calls + 1);
        self.read_addresses.extend(claim.addresses);
        Ok(())
    }

    /// Charges one call to the run as a whole, or refuses it. A question to the operator's model needs no more.
    pub fn charge(&mut self) -> Result<(), Refusal> {
        let limits = self.limits();
        if self.calls >= limits.calls {
            let whose = whose(limits.calls < self.permissions.limits.calls);
            return refuse(Rule::TotalCalls, format!("the run has used {whose} limit of {} calls", limits.calls));
        }
        if self.is_out_of_time {
            let whose = whose(limits.time < self.permissions.limits.time);
            return refuse(Rule::Time, format!("the run has used {whose} time limit of {}", limits.time));
        }
        self.calls += 1;
        Ok(())
    }

    /// Whether a tool may send this web request, and on which terms. A read passes this before it is judged, and each of
    /// its redirects again.
    pub fn check_web(&self, tool: &ToolId, target: &Target, body: &str) -> Result<HostPolicy, Refusal> {
        self.permissions.check_target(tool, target)?;
        web::check_contents(target, body, &self.policy.blocked_addresses)?;
        self.policy.web.check(target.host(), target.method())
    }

    /// Whether a tool brings its own hosts, and so writes its own requests.
    pub fn is_adapter(&self, tool: &ToolId) -> bool {
        self.permissions.adapter_hosts.contains_key(tool)
    }

    /// Whether state of `address` may be read to run an allowed call locally. That is part of the call, so it is not
    /// charged again, and it admits nothing.
    pub fn allows_in_passing(&self, address: &Address) -> bool {
        let is_reachable = self.follows_chain() && !self.policy.blocked_addresses.contains(address);
        !self.is_out_of_time && (is_reachable || self.is_in_scope(address))
    }

    /// Whether the run may read this address.
    pub fn is_in_scope(&self, address: &Address) -> bool {
        self.check_address(address).is_ok()
    }

    /// Whether the run may read its network at all.
    pub fn check_network(&self) -> Result<(), Refusal> {
        let id = &self.network_id;
        if !self.permissions.networks.contains(id) {
            let declared = self.permissions.networks.join(", ");
            return refuse(Rule::Network, format!("the agent does not declare the network {id}, only {declared}"));
        }
        if *id != Network::web().id && !self.policy.allows_network(id) {
            return refuse(Rule::Network, format!("the operator's policy does not allow the network {id}"));
        }
        Ok(())
    }

    fn check_tool(&self, claim: Claim<'_>) -> Result<u32, Refusal> {
        let Claim { tool, capability, needs, .. } = claim;
        let Some(permission) = self.permissions.tools.get(tool) else {
            return refuse(Rule::Tool, format!("the agent does not declare the tool {tool}"));
        };
        if !self.policy.allows_tool(&tool.name) {
            return refuse(Rule::Tool, format!("the operator's policy does not allow the tool {}", tool.name));
        }
        if needs != capability {
            return refuse(Rule::Capability, format!("{tool} may make only {capability} reads"));
        }
        if !needs.suits(self.family) {
            return refuse(
                Rule::Capability,
                format!("{tool} reads {needs} networks, and this run is on {}", self.network_id),
            );
        }
        Ok(permission.max_calls)
    }

    fn check_address(&self, address: &Address) -> Result<(), Refusal> {
        if self.policy.blocked_addresses.contains(address) {
            return refuse(Rule::AddressScope, format!("the operator's policy blocks {address}"));
        }
        if self.scope.origin(address).is_some() || is_precompile(address) {
            return Ok(());
        }
        let why = match (self.permissions.returned_by_chain, self.policy.returned_by_chain) {
            (true, true) => "it is not an input, not declared, and the chain did not return it",
            (true, false) => "it is not an input or declared, and the operator's policy turns returned_by_chain off",
            (false, _) => "it is not an input or declared, and returned_by_chain is off",
        };
        refuse(Rule::AddressScope, format!("{address} is out of scope: {why}"))
    }

    fn follows_chain(&self) -> bool {
        self.permissions.returned_by_chain && self.policy.returned_by_chain
    }
}

/// Whether `address` lies in the range of EVM precompiles, which is in every run's scope.
pub fn is_precompile(address: &Address) -> bool {
    matches!(address, Address::Evm(address) if U160::from_be_bytes(address.into_array()) <= U160::from(LAST_PRECOMPILE))
}

fn whose(is_operators: bool) -> &'static str {
    if is_operators { "the operator's" } else { "its" }
}

pub(crate) fn refuse<T>(rule: Rule, message: String) -> Result<T, Refusal> {
    Err(Refusal { rule, message })
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;
    use crate::{Catalogue, ToolPermission};

    fn address(index: u8) -> Address {
        Address::Evm([index + 1; 20].into())
    }

    fn tool(index: u8) -> ToolId {
        ToolId { name: format!("evm.tool{index}"), version: 1 }
    }

    fn permissions(max_calls: [u32; 2], calls: u32, returned_by_chain: bool) -> Permissions {
        Permissions {
            networks: vec!["base".into()],
            declared_addresses: vec![address(0)],
            returned_by_chain,
            tools: (0..).zip(max_calls).map(|(index, max_calls)| (tool(index), ToolPermission { max_calls })).collect(),
            web: Default::default(),
            adapter_hosts: Default::default(),
            limits: Limits { calls, time: "1s".parse().unwrap(), report_size: "1MiB".parse().unwrap() },
        }
    }

    fn claim<'a>(tool: &'a ToolId, addresses: &'a [Address]) -> Claim<'a> {
        Claim { tool, capability: Capability::Evm, needs: Capability::Evm, addresses, is_repeat: false }
    }

    #[test]
    fn each_rule_refuses_under_its_own_name() {
        let rule = |policy: &str, network: &str, prepare: fn(&mut Warden), claim| {
            let policy = OperatorPolicy::with_overrides(policy).unwrap();
            let network = Catalogue::built_in().find(network).unwrap();
            let mut warden = Warden::new(&permissions([1, 0], 5, true), &policy, network);
            prepare(&mut warden);
            warden.judge(claim).err().map(|refusal| refusal.rule)
        };
        let (first, spent, newer) = (tool(0), tool(1), ToolId { version: 2, ..tool(0) });
        let (declared, stranger) = ([address(0)], [address(0), address(9)]);
        let allowed = claim(&first, &declared);
        let blocked = format!("blocked_addresses = ['{}']", address(0));
        assert_eq!(rule("", "base", |_| (), allowed), None);
        assert_eq!(rule("", "base", |_| (), claim(&newer, &declared)), Some(Rule::Tool));
        assert_eq!(rule("tools = ['solana.*']", "base", |_| (), allowed), Some(Rule::Tool));
        assert_eq!(
            rule("", "base", |_| (), Claim { capability: Capability::Solana, ..allowed }),
            Some(Rule::Capability)
        );
        assert_eq!(rule("", "solana", |_| (), allowed), Some(Rule::Capability));
        assert_eq!(rule("", "ethereum", |_| (), allowed), Some(Rule::Network));
        assert_eq!(rule("networks = ['demo']", "base", |_| (), allowed), Some(Rule::Network));
        assert_eq!(rule("", "base", |_| (), claim(&first, &stranger)), Some(Rule::AddressScope));
        assert_eq!(rule(&blocked, "base", |_| (), allowed), Some(Rule::AddressScope));
        assert_eq!(rule("", "base", |_| (), claim(&spent, &declared)), Some(Rule::ToolCalls));
        assert_eq!(rule("limits.calls = 0", "base", |_| (), allowed), Some(Rule::TotalCalls));
        assert_eq!(rule("", "base", Warden::run_out_of_time, allowed), Some(Rule::Time));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn a_read_passes_exactly_when_it_is_declared_in_scope_and_paid_for(
            max_calls in [0..6_u32, 0..6_u32],
            (declared_calls, operator_calls) in (0..10_u32, 0..10_u32),
            (agent_follows, operator_follows) in (any::<bool>(), any::<bool>()),
            events in prop::collection::vec((0..3_u8, 0..4_u8, any::<bool>()), 0..40),
        ) {
            let policy = format!("returned_by_chain = {operator_follows}\nlimits.calls = {operator_calls}");
            let mut warden = Warden::new(
                &permissions(max_calls, declared_calls, agent_follows),
                &OperatorPolicy::with_overrides(&policy).unwrap(),
                Catalogue::built_in().find("base").unwrap(),
            );
            let (mut in_scope, mut left) = (vec![0], [max_calls[0], max_calls[1], 0]);
            let mut total_left = declared_calls.min(operator_calls);
            for (tool_index, target, is_admission) in events {
                if is_admission {
                    warden.admit_returned(address(target), Origin::Declared);
                    in_scope.extend((agent_follows && operator_follows).then_some(target));
                    continue;
                }
                let expected = in_scope.contains(&target) && left[usize::from(tool_index)] > 0 && total_left > 0;
                prop_assert_eq!(warden.judge(claim(&tool(tool_index), &[address(target)])).is_ok(), expected);
                left[usize::from(tool_index)] -= u32::from(expected);
                total_left -= u32::from(expected);
            }
        }
    }
}
