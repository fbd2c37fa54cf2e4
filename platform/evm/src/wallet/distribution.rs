//! Reads who holds a token: logs name the candidates, and `balanceOf` decides.

use std::cmp::Reverse;

use alloy::{
    primitives::{Address, FixedBytes, U256},
    sol_types::SolEvent,
};
use indexmap::{IndexMap, IndexSet};

use super::{
    History,
    asset::{Asset, NFT_TOPICS},
    getters::{Getters, Unread},
};
use crate::{
    control::{BURN_ADDRESSES, is_nobody},
    standards::{
        ERC_721,
        Erc20::{Transfer, balanceOfCall},
        Erc165::supportsInterfaceCall,
        Ownable::ownerCall,
        Pair::{token0Call, token1Call},
    },
};

/// Each costs two calls or more.
const MAX_FROM_LOGS: usize = 100;
/// The same for a token that only the node can run, where each costs a request.
const MAX_FROM_LOGS_BY_NODE: usize = 20;
/// Contracts that are asked whether they are pools, the largest holders first. Each costs about 40 calls.
const MAX_CONTRACTS: usize = 12;

/// A fungible token's known balances.
#[derive(Debug)]
pub(super) struct Distribution {
    pub(super) asset: Asset,
    pub(super) supply: U256,
    /// The largest first. None is empty.
    pub(super) holders: Vec<Holder>,
    pub(super) unread: Vec<Address>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Holder {
    pub(super) address: Address,
    pub(super) balance: U256,
    pub(super) kind: Kind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// Its address follows from a known factory and the token.
    Pool,
    /// It answers `token0()` or `token1()` with the token, as any contract can.
    ClaimedPool,
    Burn,
    Token,
    Owner,
    Contract,
    Wallet,
}

/// The addresses whose balances are worth reading.
#[derive(Debug)]
pub(super) struct Candidates {
    token: Address,
    pools: Vec<Address>,
    /// The likely largest first.
    pub(super) logged: Vec<Address>,
    has_nft_logs: bool,
}

impl Candidates {
    pub(super) fn new(token: Address, pools: Vec<Address>, history: &History) -> Self {
        // What each has at least, which is its balance if the logs are whole and true, and all that it moved.
        let mut flows = IndexMap::<Address, (U256, U256)>::new();
        for (_, Transfer { from, to, amount }) in history.events::<Transfer>() {
            let (held, moved) = flows.entry(from).or_default();
            (*held, *moved) = (held.saturating_sub(amount), moved.saturating_add(amount));
            let (held, moved) = flows.entry(to).or_default();
            (*held, *moved) = (held.saturating_add(amount), moved.saturating_add(amount));
        }
        // In part of the history, a large sender is as likely to hold much as a large receiver.
        let is_whole = history.gap().is_none();
        flows.sort_by_key(|_, &(held, moved)| Reverse(if is_whole { (held, moved) } else { (moved, held) }));
        let has_nft_logs = history
            .logs()
            .iter()
            .any(|log| log.topics.len() == NFT_TOPICS && log.topics.first() == Some(&Transfer::SIGNATURE_HASH));
        Self { token, pools, logged: flows.into_keys().take(MAX_FROM_LOGS).collect(), has_nft_logs }
    }

    /// `None` if it is not a fungible token.
    pub(super) fn read(&self, getters: &mut Getters<'_, '_>) -> Result<Option<Distribution>, Unread> {
        let token = self.token;
        let asset = Asset::read(getters, token);
        let owner = getters.address(token, &ownerCall {}).ok().flatten();
        let is_721 = getters.number(token, &supportsInterfaceCall { id: FixedBytes(ERC_721) }) == Ok(Some(U256::ONE));
        let has_balances = getters.number(token, &balanceOfCall { holder: token });
        let is_unsettled = getters.lab.is_guessing() || asset.is_err();
        let is_fungible = asset.as_ref().is_ok_and(|Asset { token, .. }| {
            let is_nft = (is_721 || self.has_nft_logs) && token.decimals.is_none_or(|decimals| decimals == 0);
            token.total_supply.is_some() && (has_balances != Ok(None) || token.decimals.is_some()) && !is_nft
        });
        if !is_fungible && !is_unsettled {
            return Ok(None);
        }

        let named = [token].into_iter().chain(BURN_ADDRESSES).chain(owner);
        let needs_node = getters.needs_node(token, &balanceOfCall { holder: token });
        let logged = self.logged.iter().take(if needs_node { MAX_FROM_LOGS_BY_NODE } else { MAX_FROM_LOGS });
        let pools = self.pools.iter().filter(|pool| !needs_node || getters.may_have_code(**pool));
        let addresses: IndexSet<_> = named.chain(logged.chain(pools).copied()).collect();
        let (mut balances, mut unread) = (Vec::new(), Vec::new());
        for holder in addresses {
            match getters.number(token, &balanceOfCall { holder }) {
                Ok(Some(balance)) => balances.push((holder, balance)),
                // Some tokens refuse to be asked about the zero address.
                Ok(None) if holder.is_zero() => {}
                _ => unread.push(holder),
            }
        }
        balances.sort_by_key(|(_, balance)| Reverse(*balance));
        // While balances are guesses, every candidate's code is asked for along with them.
        let is_guessing = getters.lab.is_guessing();
        balances.retain(|(_, balance)| is_guessing || !balance.is_zero());
        let mut contracts_left = MAX_CONTRACTS;
        let mut holder = |(address, balance)| {
            let kind = self.kind_of(getters, address, &mut contracts_left);
            let is_owner = owner == Some(address) && !matches!(kind, Kind::Pool | Kind::Burn | Kind::Token);
            Holder { address, balance, kind: if is_owner { Kind::Owner } else { kind } }
        };
        let holders = balances.into_iter().map(&mut holder).collect();
        let asset = asset?;
        Ok(asset.token.total_supply.map(|supply| Distribution { asset, supply, holders, unread }))
    }

    fn kind_of(&self, getters: &mut Getters<'_, '_>, address: Address, contracts_left: &mut usize) -> Kind {
        match address {
            _ if address == self.token => Kind::Token,
            _ if is_nobody(address) => Kind::Burn,
            _ if self.pools.contains(&address) => Kind::Pool,
            _ if getters.is_wallet(address) => Kind::Wallet,
            _ if *contracts_left == 0 => Kind::Contract,
            _ => {
                *contracts_left -= 1;
                let sides = [getters.address(address, &token0Call {}), getters.address(address, &token1Call {})];
                if sides.contains(&Ok(Some(self.token))) { Kind::ClaimedPool } else { Kind::Contract }
            }
        }
    }
}

impl Kind {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Pool => "pool",
            Self::ClaimedPool => "claimed_pool",
            Self::Burn => "burn",
            Self::Token => "token",
            Self::Owner => "owner",
            Self::Contract => "contract",
            Self::Wallet => "wallet",
        }
    }

    /// Whether it counts towards concentration.
    pub(super) fn is_counted(self) -> bool {
        matches!(self, Self::Owner | Self::Contract | Self::Wallet)
    }

    pub(super) fn description(self) -> &'static str {
        match self {
            Self::Pool => "a pool",
            Self::ClaimedPool => "a contract that calls itself a pool, of no known factory",
            Self::Burn => "a burn address",
            Self::Token => "the token itself",
            Self::Owner => "the token's owner",
            Self::Contract => "a contract",
            Self::Wallet => "a wallet",
        }
    }
}
