//! Asks launchpads for a token's hooked V4 pool, whose key cannot be guessed.

use alloy::{
    primitives::{Address, Bytes},
    sol,
    sol_types::{SolCall, SolValue},
};
use inquest_policies::Network;

use super::{abi::PoolKey, exchanges::with_role};
use crate::local::{Lab, Message, State};

const WORD_BYTES: usize = 32;
const KEY_BYTES: usize = 5 * WORD_BYTES;

// Only the leading members of each answer are named.
sol! {
    function getPoolKey();
    function poolKey(address token);
    function tokenDeploymentInfo(address token) returns (uint256 offset, address named, address hook, address locker);
    function tokenRewards(address token);
    function getAssetData(address token) returns (address, address, address, address, address initializer);
    function getState(address token);
    function getLaunchedToken(address token)
        returns (address, address, address, address, address quote, uint256, uint24 fee, int24 spacing);
}

/// Gives the key that the contract at the first address records for the token at the second.
type Lookup = fn(&mut Lab<'_>, Address, Address) -> Option<PoolKey>;

/// Each launchpad's name, its contract's role in the catalogue, and how to ask it.
const LAUNCHPADS: [(&str, &str, Lookup); 4] = [
    ("Clanker", "clanker_factory", clanker),
    ("Doppler", "doppler_airlock", doppler),
    ("Flaunch", "flaunch_manager", flaunch),
    ("Pons", "pons_factory", pons),
];
/// Zora's coins answer this themselves.
const OWN_GETTER: &str = "the token's own getPoolKey()";

/// Those that [`keys`] asks on this network.
pub(super) fn names(network: &Network) -> Vec<&'static str> {
    let present = LAUNCHPADS.iter().filter(|(_, role, _)| !with_role(network, role).is_empty());
    present.map(|(name, ..)| *name).chain([OWN_GETTER]).collect()
}

/// The keys that launchpads name, each with who named it. The pool manager has yet to confirm them.
pub(super) fn keys(lab: &mut Lab<'_>, token: Address) -> Vec<(&'static str, PoolKey)> {
    let mut keys = Vec::new();
    for (name, role, lookup) in LAUNCHPADS {
        for contract in with_role(lab.network(), role) {
            keys.extend(lookup(lab, contract, token).map(|key| (name, key)));
        }
    }
    keys.extend(key_from(lab, token, &getPoolKeyCall {}, token).map(|key| (OWN_GETTER, key)));
    keys
}

fn clanker(lab: &mut Lab<'_>, factory: Address, token: Address) -> Option<PoolKey> {
    let locker = lab.view(&State::pinned(), factory, &tokenDeploymentInfoCall { token })?.locker;
    key_from(lab, locker, &tokenRewardsCall { token }, token)
}

fn doppler(lab: &mut Lab<'_>, airlock: Address, token: Address) -> Option<PoolKey> {
    let initializer = lab.view(&State::pinned(), airlock, &getAssetDataCall { token })?.initializer;
    key_from(lab, initializer, &getStateCall { token }, token)
}

fn flaunch(lab: &mut Lab<'_>, manager: Address, token: Address) -> Option<PoolKey> {
    key_from(lab, manager, &poolKeyCall { token }, token)
}

fn pons(lab: &mut Lab<'_>, factory: Address, token: Address) -> Option<PoolKey> {
    let launch = lab.view(&State::pinned(), factory, &getLaunchedTokenCall { token })?;
    let hooks = *with_role(lab.network(), "pons_hook").first()?;
    let (currency0, currency1) = (token.min(launch.quote), token.max(launch.quote));
    (!launch.spacing.is_zero()).then_some(PoolKey {
        currency0,
        currency1,
        fee: launch.fee,
        tickSpacing: launch.spacing,
        hooks,
    })
}

/// The first five words of an answer that make a key of this token. Versions of one launchpad put it in different places.
fn key_from(lab: &mut Lab<'_>, contract: Address, call: &impl SolCall, token: Address) -> Option<PoolKey> {
    if contract.is_zero() {
        return None;
    }
    let run = lab.run(&State::pinned(), &Message::new(lab.probe(0), contract, call.abi_encode()));
    let answer: &Bytes = run.output()?;
    let keys =
        answer.windows(KEY_BYTES).step_by(WORD_BYTES).filter_map(|words| PoolKey::abi_decode_validate(words).ok());
    keys.filter(|key| key.currency0 < key.currency1 && key.tickSpacing.is_positive())
        .find(|key| [key.currency0, key.currency1].contains(&token))
}
