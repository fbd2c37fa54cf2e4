use alloy::{
    primitives::{Address, B256, U256, keccak256},
    sol_types::SolValue,
};

use super::abi::PoolKey;
use crate::local::Cell;

/// Where the V4 pool manager keeps its pools.
const POOLS_SLOT: u8 = 6;

/// A place where `token` trades against `quote`.
#[derive(Clone, Debug)]
pub(super) struct Pool {
    pub(super) exchange: &'static str,
    /// What holds its tokens, which on V4 is the pool manager.
    pub(super) address: Address,
    pub(super) token: Address,
    /// Zero for ether itself.
    pub(super) quote: Address,
    pub(super) design: Design,
    pub(super) origin: Origin,
}

/// How a pool is traded. A `router` is the exchange's own.
#[derive(Clone, Debug)]
pub(super) enum Design {
    /// Uniswap V2.
    Pair { router: Option<Address> },
    /// Aerodrome's volatile and stable pools.
    Classic { router: Option<Address>, factory: Address, stable: bool },
    /// Uniswap V3 and Slipstream.
    Ranged,
    /// Uniswap V4.
    Singleton(PoolKey),
}

/// Who vouches for the code that runs in a pool.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Origin {
    /// An exchange of the catalogue made it, and it has no hook.
    Factory,
    /// This launchpad names it as the token's pool.
    Launchpad(&'static str),
    /// Nobody: anyone can make a hooked pool, or a contract that answers like a pool, for any token.
    Stranger,
}

impl Pool {
    /// The V4 pool of this key, if one of its currencies is `token`.
    pub(super) fn of_key(manager: Address, token: Address, key: PoolKey) -> Option<Self> {
        let quote = other_of([key.currency0, key.currency1], token)?;
        let origin = if key.hooks.is_zero() { Origin::Factory } else { Origin::Stranger };
        Some(Self { exchange: "Uniswap V4", address: manager, token, quote, design: Design::Singleton(key), origin })
    }

    /// What people know it by: its address, or its V4 id.
    pub(super) fn name(&self) -> String {
        self.key().map_or_else(|| self.address.to_string(), |key| key.id().to_string())
    }

    pub(super) fn key(&self) -> Option<&PoolKey> {
        match &self.design {
            Design::Singleton(key) => Some(key),
            _ => None,
        }
    }

    /// Whether it has plain reserves, and a token that stands for shares of them.
    pub(super) fn has_shares(&self) -> bool {
        matches!(self.design, Design::Pair { .. } | Design::Classic { .. })
    }

    /// The exchange's own router, if it is one that we use.
    pub(super) fn router(&self) -> Option<Address> {
        match self.design {
            Design::Pair { router } | Design::Classic { router, .. } => router,
            Design::Ranged | Design::Singleton(_) => None,
        }
    }

    /// The same pool at the address that its factory gives. A router derives addresses, so it would not find it.
    pub(super) fn moved_to(mut self, address: Address) -> Self {
        if let Design::Pair { router } | Design::Classic { router, .. } = &mut self.design {
            *router = router.filter(|_| address == self.address);
        }
        Self { address, ..self }
    }
}

impl PoolKey {
    pub(super) fn id(&self) -> B256 {
        keccak256(self.abi_encode())
    }

    /// The slot whose low 160 bits are the root of the pool's price. It is zero until the pool is made.
    pub(super) fn price_cell(&self, manager: Address) -> Cell {
        Cell { address: manager, slot: keccak256((self.id(), U256::from(POOLS_SLOT)).abi_encode()).into() }
    }
}

/// Of a pool's two tokens, the one that is not `token`. `None` if neither is.
pub(super) fn other_of([first, second]: [Address; 2], token: Address) -> Option<Address> {
    (first == token).then_some(second).or((second == token).then_some(first))
}
