//! Reads a Safe from its storage, whose layout every release shares.

use alloy::{
    primitives::{Address, B256, U256, keccak256, uint},
    sol,
    sol_types::SolValue,
};
use serde_json::{Value, json};

use crate::{
    local::{Cell, Lab, State},
    proxy::{Proxy, official_singleton},
    words::address_in,
};

sol! {
    function getOwners() returns (address[]);
    function getThreshold() returns (uint256);
}

pub(crate) const SINGLETON: U256 = U256::ZERO;
pub(crate) const MODULES: U256 = uint!(1_U256);
pub(crate) const OWNERS: U256 = uint!(2_U256);
pub(crate) const OWNER_COUNT: U256 = uint!(3_U256);
pub(crate) const THRESHOLD: U256 = uint!(4_U256);
pub(crate) const NONCE: U256 = uint!(5_U256);
pub(crate) const SIGNED_MESSAGES: U256 = uint!(7_U256);
pub(crate) const APPROVED_HASHES: U256 = uint!(8_U256);
pub(crate) const GUARD: U256 = uint!(0x4a204f620c8c5ccdca3fd54d003badd85ba500436a431f0cbda4f558c93c34c8_U256);
pub(crate) const MODULE_GUARD: U256 = uint!(0xb104e0b93118902c651344349b610029d694cfdec91c589c91ebafbcd0289947_U256);
pub(crate) const FALLBACK_HANDLER: U256 =
    uint!(0x6c9a6c4a39284e37ed1cf53d337577d14212a4870fb976a4366c693b939918d5_U256);
/// Both ends of a Safe's linked lists.
pub(crate) const SENTINEL: Address = Address::with_last_byte(1);
pub(super) const SIGNER: &str = "signer";
const MAX_LISTED: usize = 40;
/// A longer list of signers takes more rounds to walk than asking the node for it does.
const SHORT_LIST: U256 = uint!(1_U256);

#[derive(Clone, Debug)]
pub(crate) struct Safe {
    pub(super) threshold: U256,
    pub(super) owner_count: U256,
    pub(super) owners: Vec<Address>,
    pub(super) modules: Vec<Address>,
    pub(super) guard: Option<Address>,
    pub(super) module_guard: Option<Address>,
    pub(super) fallback_handler: Option<Address>,
    pub(super) singleton: Address,
    /// The official release that the singleton's code is.
    pub(super) release: Option<&'static str>,
    /// Whether the proxy does nothing but delegate. Any other could act without the owners.
    pub(super) has_bare_proxy: bool,
}

impl Safe {
    /// `None` unless it is a Safe's proxy in front of code that answers as a Safe.
    pub(super) fn read(lab: &mut Lab<'_>, address: Address, proxy: &Proxy) -> Option<Self> {
        let (state, singleton) = (State::pinned(), proxy.implementation().filter(|_| proxy.is_safe())?);
        let mut slot = |slot| lab.slot(&state, Cell { address, slot });
        let [guard, module_guard, fallback_handler] = [GUARD, MODULE_GUARD, FALLBACK_HANDLER]
            .map(|place| Some(address_in(slot(place))).filter(|set| !set.is_zero()));
        let safe = Self {
            threshold: slot(THRESHOLD),
            owner_count: slot(OWNER_COUNT),
            owners: list(lab, address, OWNERS),
            modules: list(lab, address, MODULES),
            guard,
            module_guard,
            fallback_handler,
            singleton,
            release: official_singleton(&lab.code(&state, singleton)),
            has_bare_proxy: proxy.is_bare(),
        };
        if safe.owner_count > SHORT_LIST {
            for owner in lab.hint(address, &getOwnersCall {}).into_iter().flatten().take(MAX_LISTED) {
                lab.known_code(&state, owner);
                next(lab, address, OWNERS, owner);
            }
        }
        // The singleton's code may still be on its way, and the owners can be fetched with it.
        let (threshold, is_firm) = lab.watching(|lab| lab.view(&state, address, &getThresholdCall {}));
        (threshold == Some(safe.threshold) || !is_firm && lab.is_guessing()).then_some(safe)
    }

    pub(super) fn is_official(&self) -> bool {
        self.release.is_some() && self.has_bare_proxy
    }

    pub(super) fn is_cut(&self) -> bool {
        self.owners.len().max(self.modules.len()) >= MAX_LISTED
    }

    /// Every account that can act for it or stop it.
    pub(super) fn controllers(&self) -> Vec<(&'static str, Address)> {
        let owners = self.owners.iter().map(|owner| (SIGNER, *owner));
        let modules = self.modules.iter().map(|module| ("module", *module));
        let guards = [("guard", self.guard), ("module guard", self.module_guard)];
        owners.chain(modules).chain(guards.into_iter().filter_map(|(name, guard)| Some((name, guard?)))).collect()
    }

    pub(super) fn to_json(&self) -> Value {
        let all = |addresses: &[Address]| addresses.iter().map(Address::to_string).collect::<Vec<_>>();
        let one = |address: Option<Address>| address.map(|address| address.to_string());
        json!({
            "threshold": self.threshold.saturating_to::<u32>(),
            "owners": all(&self.owners),
            "modules": all(&self.modules),
            "guard": one(self.guard),
            "module_guard": one(self.module_guard),
            "fallback_handler": one(self.fallback_handler),
            "singleton": self.singleton.to_string(),
            "release": self.release,
            "is_official": self.is_official(),
        })
    }
}

/// The slot of a mapping's entry.
pub(crate) fn entry(key: B256, mapping: U256) -> U256 {
    keccak256((key, mapping).abi_encode()).into()
}

fn list(lab: &mut Lab<'_>, address: Address, mapping: U256) -> Vec<Address> {
    let mut members = Vec::new();
    while members.len() < MAX_LISTED {
        let member = next(lab, address, mapping, members.last().copied().unwrap_or(SENTINEL));
        if member.is_zero() || member == SENTINEL || members.contains(&member) {
            break;
        }
        members.push(member);
    }
    members
}

fn next(lab: &mut Lab<'_>, address: Address, mapping: U256, member: Address) -> Address {
    address_in(lab.slot(&State::pinned(), Cell { address, slot: entry(member.into_word(), mapping) }))
}
