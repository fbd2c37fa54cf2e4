//! Where each exchange would put a pool of two tokens.

use alloy::{
    hex,
    primitives::{
        Address, B256,
        aliases::{I24, U24},
        b256, keccak256,
    },
    sol_types::{SolCall, SolValue},
};
use inquest_policies::Network;

use super::{
    abi::{Aerodrome, PoolKey, Slipstream, V2, V3},
    pool::{Design, Origin, Pool},
};

const V2_CODE_HASH: B256 = b256!("0x96e8ac4277198ff8b6f785478aa9a39f403cb768dd02cbee326c3e7da348845f");
const V3_CODE_HASH: B256 = b256!("0xe34f199b19b2b4f47f68442619d555527d244f78a3297ea89325f843f87b8b54");
/// Uniswap's usual fees, in millionths, each with its tick spacing.
const FEE_TIERS: [(u16, i16); 4] = [(100, 1), (500, 10), (3000, 60), (10_000, 200)];
const SLIPSTREAM_SPACINGS: [i16; 7] = [1, 10, 50, 100, 200, 500, 2000];
/// The name, the factory's role and the router's role of each exchange that works like Uniswap V2.
const PAIR_EXCHANGES: [(&str, &str, &str); 2] =
    [("Uniswap V2", "uniswap_v2_factory", "uniswap_v2_router"), ("Demo Exchange", "demo_factory", "demo_router")];

/// A pool that may not exist, at its derived address.
#[derive(Clone, Debug)]
pub(super) struct Listing {
    pub(super) pool: Pool,
    pub(super) factory: Address,
    /// The call to which the factory answers with the pool's address.
    pub(super) question: Vec<u8>,
}

/// The addresses that would hold `token` for trading: its V2 pair with wrapped ether, its other derived pools, and
/// last the V4 pool manager. Nothing is read, so most of them do not exist.
pub(crate) fn likely_pools(network: &Network, token: Address) -> Vec<Address> {
    all_listings(network, token).iter().map(|listing| listing.pool.address).chain(manager(network)).collect()
}

/// The catalogue's addresses of one role.
pub(super) fn with_role(network: &Network, role: &str) -> Vec<Address> {
    network.with_role(role).filter_map(|entry| entry.evm()).collect()
}

pub(super) fn wrapped_ether(network: &Network) -> Option<Address> {
    with_role(network, "wrapped_ether").first().copied()
}

pub(super) fn manager(network: &Network) -> Option<Address> {
    with_role(network, "uniswap_v4_manager").first().copied()
}

/// What tokens are priced in: wrapped ether first, then the stablecoins.
pub(super) fn quotes(network: &Network) -> Vec<Address> {
    wrapped_ether(network).into_iter().chain(with_role(network, "stablecoin")).collect()
}

/// The listings of a token against every quote.
pub(super) fn all_listings(network: &Network, token: Address) -> Vec<Listing> {
    let others = quotes(network).into_iter().filter(|quote| *quote != token);
    others.flat_map(|quote| listings(network, token, quote)).collect()
}

pub(super) fn listings(network: &Network, token: Address, quote: Address) -> Vec<Listing> {
    let (a, b) = (token.min(quote), token.max(quote));
    let mut all = Vec::new();
    let mut list = |exchange, design, factory: Address, salt: Vec<u8>, code_hash: B256, question| {
        let address = factory.create2(keccak256(salt), code_hash);
        all.push(Listing {
            pool: Pool { exchange, address, token, quote, design, origin: Origin::Factory },
            factory,
            question,
        });
    };
    for (exchange, factory_role, router_role) in PAIR_EXCHANGES {
        for factory in with_role(network, factory_role) {
            let design = Design::Pair { router: with_role(network, router_role).first().copied() };
            let question = V2::getPairCall { a, b }.abi_encode();
            list(exchange, design, factory, (a, b).abi_encode_packed(), V2_CODE_HASH, question);
        }
    }
    for factory in with_role(network, "uniswap_v3_factory") {
        for fee in FEE_TIERS.map(|(fee, _)| U24::from(fee)) {
            let question = V3::getPoolCall { a, b, fee }.abi_encode();
            list("Uniswap V3", Design::Ranged, factory, (a, b, fee).abi_encode(), V3_CODE_HASH, question);
        }
    }
    for (factory, code_hash) in cloners(network, "aerodrome_factory", "aerodrome_template") {
        for stable in [false, true] {
            let router = with_role(network, "aerodrome_router").first().copied();
            let design = Design::Classic { router, factory, stable };
            let question = Aerodrome::getPoolCall { a, b, stable }.abi_encode();
            list("Aerodrome", design, factory, (a, b, stable).abi_encode_packed(), code_hash, question);
        }
    }
    for (factory, code_hash) in cloners(network, "slipstream_factory", "slipstream_template") {
        for spacing in SLIPSTREAM_SPACINGS.map(I24::unchecked_from) {
            let question = Slipstream::getPoolCall { a, b, tickSpacing: spacing }.abi_encode();
            list("Aerodrome Slipstream", Design::Ranged, factory, (a, b, spacing).abi_encode(), code_hash, question);
        }
    }
    all
}

/// The keys of a token's V4 pools with no hook and a usual fee, against ether and every quote.
pub(super) fn standard_keys(network: &Network, token: Address) -> Vec<PoolKey> {
    let others = [Address::ZERO].into_iter().chain(quotes(network)).filter(|quote| *quote != token);
    let key = |quote: Address, (fee, spacing): (u16, i16)| PoolKey {
        currency0: token.min(quote),
        currency1: token.max(quote),
        fee: U24::from(fee),
        tickSpacing: I24::unchecked_from(spacing),
        hooks: Address::ZERO,
    };
    others.flat_map(|quote| FEE_TIERS.map(|tier| key(quote, tier))).collect()
}

/// Factories whose pools are EIP-1167 clones, each with the hash of its clones' creation code.
fn cloners(network: &Network, factory_role: &str, template_role: &str) -> impl Iterator<Item = (Address, B256)> {
    let code_hash = |template: Address| {
        let (before, after) =
            (hex!("3d602d80600a3d3981f3363d3d373d3d3d363d73"), hex!("5af43d82803e903d91602b57fd5bf3"));
        keccak256([before.as_slice(), template.as_slice(), &after].concat())
    };
    with_role(network, factory_role).into_iter().zip(with_role(network, template_role).into_iter().map(code_hash))
}

#[cfg(test)]
mod tests {
    use alloy::primitives::address;
    use inquest_policies::Catalogue;

    use super::*;

    #[test]
    fn derived_addresses_are_those_of_well_known_usdc_pools() {
        let pools = |network, usdc| likely_pools(Catalogue::built_in().find(network).unwrap(), usdc);
        let ethereum = pools("ethereum", address!("0xA0b86991c6218b36c1d19D4a2e9Eb0cE3606eB48"));
        assert_eq!(ethereum[0], address!("0xB4e16d0168e52d35CaCD2c6185b44281Ec28C9Dc"));
        assert!(ethereum.contains(&address!("0x88e6A0c2dDD26FEEb64F039a2c41296FcB3f5640")));
        assert_eq!(ethereum.last(), Some(&address!("0x000000000004444c5dc75cB358380D2e3dE08A90")));
        let base = pools("base", address!("0x833589fCD6eDb6E08f4c7C32D4f71b54bdA02913"));
        assert!(base.contains(&address!("0xcDAC0d6c6C59727a65F871236188350531885C43")), "Aerodrome");
        assert!(base.contains(&address!("0xb2cc224c1c9feE385f8ad6a55b4d94E92359DC59")), "Slipstream");
    }
}
