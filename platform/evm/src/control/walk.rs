//! Builds the graph, nearest accounts first.

use std::collections::VecDeque;

use alloy::primitives::{Address, B256, Selector, U256, keccak256};
use inquest_engine::control::{MAX_DEPTH, MAX_NODES};

use super::{
    graph::{Graph, Kind, Node},
    nobody::{is_burn_address, is_nobody},
    roles::{self, Grants, Roles},
    safe::{SIGNER, Safe},
};
use crate::{
    bytecode,
    local::{Lab, Message, State},
    proxy::{self, UNKNOWN_SELECTOR, selector},
    words::as_address,
};

/// Getters whose zero means that the post was given up, with what they name.
const MAIN_GETTERS: [(&str, &str); 4] =
    [("owner()", "owner"), ("getOwner()", "owner"), ("_owner()", "owner"), ("admin()", "admin")];
/// Getters whose zero means only that the post is not in use.
const OTHER_GETTERS: [(&str, &str); 21] = [
    ("getAdmin()", "admin"),
    ("contractOwner()", "owner"),
    ("pendingOwner()", "pending owner"),
    ("nominatedOwner()", "pending owner"),
    ("pendingAdmin()", "pending admin"),
    ("proxyOwner()", "proxy admin"),
    ("upgradeabilityOwner()", "proxy admin"),
    ("defaultAdmin()", "DEFAULT_ADMIN_ROLE"),
    ("authority()", "authority"),
    ("governance()", "governance"),
    ("governor()", "governor"),
    ("gov()", "governor"),
    ("guardian()", "guardian"),
    ("controller()", "controller"),
    ("manager()", "manager"),
    ("operator()", "operator"),
    ("minter()", "minter"),
    ("masterMinter()", "master minter"),
    ("pauser()", "pauser"),
    ("blacklister()", "blacklister"),
    ("rescuer()", "rescuer"),
];

/// The getters that are tried on each contract, each with what it names.
pub(crate) fn posts() -> impl Iterator<Item = (&'static str, &'static str)> {
    MAIN_GETTERS.into_iter().chain(OTHER_GETTERS)
}

pub(super) fn walk(lab: &mut Lab<'_>, roots: &[Address], grants: &Grants) -> Graph {
    let mut walk = Walk { lab, grants, graph: Graph::default(), unlisted: Vec::new() };
    let mut queue: VecDeque<_> = roots.iter().map(|root| (*root, 0)).collect();
    while let Some((address, depth)) = queue.pop_front() {
        if !walk.graph.nodes.contains_key(&address) {
            let is_within_bounds = depth <= MAX_DEPTH && walk.graph.nodes.len() < MAX_NODES;
            let node = if is_within_bounds { walk.examine(address) } else { Kind::Unexamined.into() };
            walk.graph.nodes.insert(address, node);
            queue.extend(walk.graph.edges_from(address).map(|edge| (edge.to, depth + 1)));
        }
    }
    // A table that lists nobody can still be asked about everyone who has turned up.
    let known: Vec<_> = walk.graph.nodes.keys().copied().filter(|address| !is_nobody(*address)).collect();
    for (contract, roles) in std::mem::take(&mut walk.unlisted) {
        let members = roles.held_by(walk.lab, &known);
        walk.link_members(contract, &members);
    }
    walk.graph
}

struct Walk<'a, 'w> {
    lab: &'a mut Lab<'w>,
    grants: &'a Grants,
    graph: Graph,
    unlisted: Vec<(Address, Roles)>,
}

impl Walk<'_, '_> {
    /// Tells what an account is, and links it to its controllers.
    fn examine(&mut self, address: Address) -> Node {
        let state = State::pinned();
        if is_burn_address(address) {
            return Kind::Nobody.into();
        }
        // Signers are many, and mostly keys, whose slots would be read for nothing.
        if !self.graph.edges.iter().any(|edge| edge.to == address && edge.relation == SIGNER) {
            self.lab.expect(address);
        }
        let Some(code) = self.lab.known_code(&state, address) else { return Kind::Unexamined.into() };
        if code.is_empty() {
            return if is_nobody(address) { Kind::Nobody } else { Kind::Key { delegate: None } }.into();
        }
        let proxy = proxy::resolve(self.lab, address);
        let safe = Safe::read(self.lab, address, &proxy);
        for (relation, controller) in safe.iter().flat_map(Safe::controllers) {
            self.graph.link(address, relation, controller);
        }
        let is_cut = safe.as_ref().is_some_and(Safe::is_cut);
        if let Some(safe) = safe.clone().filter(Safe::is_official) {
            return Node { is_cut, ..Kind::Safe(safe).into() };
        }

        self.ask_getters(address);
        proxy.admins().iter().for_each(|admin| self.graph.link(address, "proxy admin", *admin));
        proxy.beacons().into_iter().for_each(|beacon| self.graph.link(address, "beacon", beacon));
        proxy.forwards_to().into_iter().for_each(|target| self.graph.link(address, "keeper of its balances", target));
        let mut codes = vec![code];
        codes.extend(proxy.code_addresses().into_iter().map(|target| self.lab.code(&state, target)));
        let roles = Roles::read(self.lab, address, &codes, self.grants);

        let kind = if let Some(delegate) = proxy.delegate() {
            Kind::Key { delegate: Some(delegate) }
        } else if let Some(safe) = safe {
            Kind::Safe(safe)
        } else if let Some(seconds) = self.delay(address) {
            let is_open = |roles: &Roles| roles.has(self.lab, keccak256("EXECUTOR_ROLE"), Address::ZERO);
            Kind::Timelock { seconds, is_open_to_execute: roles.as_ref().is_some_and(is_open) }
        } else if codes.iter().any(|code| bytecode::holds(code, selector("upgradeAndCall(address,address,bytes)"))) {
            Kind::ProxyAdmin
        } else {
            Kind::Contract
        };
        let Some(roles) = roles else { return Node { is_cut, ..kind.into() } };
        let node = Node { kind, has_unlisted_roles: !roles.is_enumerable, is_cut: is_cut || roles.is_cut };
        self.link_members(address, &roles.members);
        self.unlisted.extend((!roles.is_enumerable).then_some((address, roles)));
        node
    }

    fn ask_getters(&mut self, address: Address) {
        // A fallback may give every function the same answer.
        let default = self.word(address, UNKNOWN_SELECTOR);
        for (getter, relation) in posts() {
            let answer = self.word(address, selector(getter)).filter(|word| Some(*word) != default);
            let is_main = MAIN_GETTERS.contains(&(getter, relation));
            if let Some(holder) = answer.and_then(as_address).filter(|holder| is_main || !is_nobody(*holder)) {
                self.graph.link(address, relation, holder);
            }
        }
    }

    /// The delay of OpenZeppelin's timelock, or of Compound's.
    fn delay(&mut self, address: Address) -> Option<U256> {
        if self.word(address, UNKNOWN_SELECTOR).is_some() {
            return None;
        }
        let [minimum, delay, grace] =
            ["getMinDelay()", "delay()", "GRACE_PERIOD()"].map(|getter| self.word(address, selector(getter)));
        minimum.or(grace.and(delay))
    }

    fn link_members(&mut self, contract: Address, members: &[(B256, Address)]) {
        // A timelock gives a role to the zero address to open it to anyone.
        for (role, member) in members.iter().filter(|(_, member)| !member.is_zero()) {
            self.graph.link(contract, roles::name(*role), *member);
        }
    }

    fn word(&mut self, address: Address, function: Selector) -> Option<U256> {
        self.lab.run(&State::pinned(), &Message::new(self.lab.probe(0), address, function.to_vec())).word()
    }
}
