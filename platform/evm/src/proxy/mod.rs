//! Finds the code that runs on an account's storage, by watching where its calls are delegated.

mod calls;
mod claims;
mod diamond;
mod hop;
mod singletons;
mod tool;
mod watch;

use std::collections::{BTreeMap, BTreeSet};

use alloy::primitives::{Address, Bytes, Selector, keccak256};
use indexmap::IndexSet;
use inquest_engine::Tool;

use self::hop::{Hop, Kind};
pub(crate) use self::{singletons::official_singleton, watch::UNKNOWN_SELECTOR};
use crate::local::Lab;

const MAX_PROBE_CALLS: usize = 6;

/// Where an account's calls go. For an account that delegates nothing, it is empty.
#[derive(Clone, Debug, Default)]
pub(crate) struct Proxy {
    address: Address,
    has_code: bool,
    /// Every call that was passed on, in the order tried.
    routes: Vec<Route>,
    /// Set if it looks selectors up in storage.
    table: Option<Table>,
    /// Other code that ran on its storage, and whether its address was read from storage.
    libraries: BTreeMap<Address, bool>,
    /// The offsets at which its code can delegate, and was not seen to.
    unseen_sites: BTreeSet<usize>,
    /// Whether the code at the end of its chain can delegate too.
    can_go_further: bool,
    is_bare: bool,
    /// The callers that it treats differently, whatever the function.
    favoured_callers: Vec<Address>,
    admins: Vec<Address>,
    forwards_to: Option<Address>,
    mismatches: Vec<Mismatch>,
}

/// The way that one call took.
#[derive(Clone, Debug)]
struct Route {
    selector: Selector,
    data: Bytes,
    /// `None` for a stranger.
    caller: Option<Address>,
    hops: Vec<Hop>,
}

/// How much is known of a diamond's table.
#[derive(Clone, Copy, Debug)]
struct Table {
    /// Whether a loupe or a list in storage gave its functions.
    is_listed: bool,
    /// Whether it has more functions than are tried.
    is_cut: bool,
}

/// A slot or getter that names other code than calls reach.
#[derive(Clone, Debug)]
struct Mismatch {
    /// In words that follow "its".
    source: String,
    claimed: Address,
    actual: Option<Address>,
}

pub(crate) fn tools() -> Vec<Tool> {
    vec![tool::tool()]
}

/// Finds where `address` delegates its calls at the pinned block.
pub(crate) fn resolve(lab: &mut Lab<'_>, address: Address) -> Proxy {
    watch::resolve(lab, address, &[])
}

/// The selector of a signature such as `owner()`.
pub(crate) fn selector(signature: &str) -> Selector {
    Selector::from(keccak256(signature).first_chunk().copied().unwrap_or_default())
}

impl Proxy {
    /// Every contract whose code was seen to run on this account's storage: hops, facets, a delegate, then libraries.
    pub(crate) fn code_addresses(&self) -> Vec<Address> {
        let targets = self.hops().filter(|hop| hop.has_code).map(|hop| hop.target);
        distinct(targets.chain(self.libraries.keys().copied()))
    }

    /// Whether it is a diamond that may have more facets than those.
    pub(crate) fn may_hide_facets(&self) -> bool {
        self.table.is_some_and(|table| table.is_cut || !table.is_listed)
    }

    /// Whether it is a Safe's proxy. Its singleton may be any code.
    pub(crate) fn is_safe(&self) -> bool {
        self.kind() == Some(Kind::Safe)
    }

    /// Call data that is delegated when a stranger sends it: one call for each of the first few targets.
    pub(crate) fn probe_calls(&self) -> Vec<Bytes> {
        let mut targets = BTreeSet::new();
        let by_strangers = self.routes.iter().filter(|route| route.caller.is_none());
        let calls = by_strangers.filter(|route| targets.insert(route.hops.last().map(|hop| hop.target)));
        calls.take(MAX_PROBE_CALLS).map(|route| route.data.clone()).collect()
    }

    /// The first code that calls are delegated to.
    pub(crate) fn implementation(&self) -> Option<Address> {
        self.chain().first().map(|hop| hop.target)
    }

    /// The code that an EIP-7702 account runs.
    pub(crate) fn delegate(&self) -> Option<Address> {
        self.implementation().filter(|_| self.kind() == Some(Kind::Eip7702))
    }

    /// The callers that the proxy's code singles out, then the one in its admin slot.
    pub(crate) fn admins(&self) -> &[Address] {
        &self.admins
    }

    /// The contracts that it asks where to delegate.
    pub(crate) fn beacons(&self) -> Vec<Address> {
        distinct(self.hops().filter_map(|hop| hop.beacon))
    }

    /// The contract to which it passes a token's questions in plain calls.
    pub(crate) fn forwards_to(&self) -> Option<Address> {
        self.forwards_to
    }

    /// Whether its own code does nothing but delegate.
    pub(crate) fn is_bare(&self) -> bool {
        self.is_bare
    }

    fn is_proxy(&self) -> bool {
        self.kind().is_some()
    }

    /// Whether it is not seen to be a proxy, yet can delegate to something unknown.
    fn is_unresolved(&self) -> bool {
        !self.is_proxy() && !self.unseen_sites.is_empty()
    }

    fn kind(&self) -> Option<Kind> {
        self.chain().first().map(|hop| hop.kind).or(self.table.map(|_| Kind::Diamond))
    }

    /// The way of the first call that was delegated.
    fn chain(&self) -> &[Hop] {
        self.routes.first().map_or(&[], |route| &route.hops)
    }

    fn hops(&self) -> impl Iterator<Item = &Hop> {
        self.routes.iter().flat_map(|route| &route.hops)
    }
}

fn distinct(addresses: impl Iterator<Item = Address>) -> Vec<Address> {
    addresses.collect::<IndexSet<_>>().into_iter().collect()
}
