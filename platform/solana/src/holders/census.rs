//! Reads who holds a token: an index or recent transactions name the accounts, and their present state decides.

use std::cmp::Reverse;

use indexmap::IndexMap;
use inquest_engine::StepError;
use inquest_gateway::SolanaAccount;
use solana_address::Address;
use solana_sdk_ids::system_program;
use spl_associated_token_account_interface::address::get_associated_token_address_with_program_id;

use crate::{
    history::balances,
    lookup::{Lookup, key},
    market::{Venue, curve_address},
    token::{TOKEN_PROGRAMS, TokenState, is_nobody},
};

/// Three requests' worth, with the curve's two.
const MAX_FROM_TRANSACTIONS: usize = 28;
/// Exchanges whose pools own their vaults, and whose depth is not read.
const OTHER_EXCHANGES: [(Address, &str); 2] = [
    (Address::from_str_const("whirLbMiicVdio4qvUfM5KAg6Ct8VwpYzGff3uctyCc"), "Orca pool"),
    (Address::from_str_const("LBUZKhRxPF3XUpBCjp4YzTKgLccjZhTSDM9YuVaPwxo"), "Meteora pool"),
];

pub(crate) struct Census {
    /// The largest first. None is empty.
    pub(crate) holders: Vec<Holder>,
    /// Why the node gave no list of the largest accounts. The holders then come from recent transactions.
    pub(crate) refusal: Option<StepError>,
}

/// An owner, with those of its token accounts that were found.
pub(crate) struct Holder {
    pub(crate) owner: Address,
    pub(crate) kind: HolderKind,
    pub(crate) balance: u64,
    /// The largest first.
    pub(crate) accounts: Vec<Held>,
    /// The lamports from which it could pay a fee.
    pub(crate) spendable: u64,
}

#[derive(Clone, Copy)]
pub(crate) struct Held {
    pub(crate) address: Address,
    pub(crate) amount: u64,
    pub(crate) is_frozen: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum HolderKind {
    Wallet,
    Multisig,
    ProgramAddress,
    Pool(&'static str),
    Burn,
}

impl Census {
    pub(crate) async fn take(lookup: &mut Lookup<'_>, mint: Address) -> Result<Self, StepError> {
        let (accounts, refusal) = match Self::largest_accounts(lookup, mint).await {
            Ok(accounts) => (accounts, None),
            Err(refusal) => {
                lookup.cites.add(&refusal.cites);
                let both = |error: StepError| {
                    let mut cites = error.cites;
                    cites.add(&refusal.cites);
                    StepError::citing(
                        format!("{}; and for its recent transactions, {}", refusal.reason, error.reason),
                        cites,
                    )
                };
                (Self::recent_accounts(lookup, mint).await.map_err(both)?, Some(refusal))
            }
        };
        Ok(Self { holders: Holder::read_all(lookup, mint, accounts).await?, refusal })
    }

    pub(crate) async fn largest_accounts(lookup: &mut Lookup<'_>, mint: Address) -> Result<Vec<Address>, StepError> {
        let listed = lookup.reader.solana_largest_accounts(key(mint)).await?;
        Ok(lookup.note(listed).into_iter().map(|address| address.0.into()).collect())
    }

    async fn recent_accounts(lookup: &mut Lookup<'_>, mint: Address) -> Result<Vec<Address>, StepError> {
        let mut seen = IndexMap::new();
        for transaction in lookup.of_mint(mint).await? {
            for balance in balances(&transaction).filter(|balance| balance.mint == mint) {
                seen.entry(balance.account).or_insert(balance.amount);
            }
        }
        seen.sort_by_key(|_, amount| Reverse(*amount));
        let curve = curve_address(mint);
        let of_curve =
            TOKEN_PROGRAMS.map(|(program, _)| get_associated_token_address_with_program_id(&curve, &mint, &program));
        Ok(seen.into_keys().take(MAX_FROM_TRANSACTIONS).chain(of_curve).collect())
    }
}

impl Holder {
    /// Merges token accounts by owner, the largest first.
    pub(crate) async fn read_all(
        lookup: &mut Lookup<'_>,
        mint: Address,
        accounts: Vec<Address>,
    ) -> Result<Vec<Self>, StepError> {
        let mut by_owner = IndexMap::<Address, Vec<Held>>::new();
        for (address, account) in lookup.accounts(accounts, &format!("a token account of {mint}")).await? {
            if let Some(TokenState::Account(held)) = TokenState::of(&account)
                && held.mint == mint
                && held.amount > 0
            {
                by_owner.entry(held.owner).or_default().push(Held {
                    address,
                    amount: held.amount,
                    is_frozen: held.is_frozen(),
                });
            }
        }
        by_owner.sort_keys();
        let owners = lookup.accounts(by_owner.keys().copied(), &format!("a holder of {mint}")).await?;
        let holder = |(owner, mut accounts): (Address, Vec<Held>)| {
            accounts.sort_by_key(|held| (Reverse(held.amount), held.address));
            let balance = accounts.iter().map(|held| held.amount).fold(0, u64::saturating_add);
            let kind = HolderKind::of(owner, owners.get(&owner));
            Self { owner, kind, balance, accounts, spendable: owners.get(&owner).map_or(0, spendable) }
        };
        let mut holders: Vec<_> = by_owner.into_iter().map(holder).collect();
        holders.sort_by_key(|holder| Reverse(holder.balance));
        Ok(holders)
    }

    pub(crate) fn total<'h>(holders: impl Iterator<Item = &'h Self>) -> u64 {
        holders.map(|holder| holder.balance).fold(0, u64::saturating_add)
    }
}

/// Only a plain account of the System program can pay fees.
pub(crate) fn spendable(account: &SolanaAccount) -> u64 {
    if account.owner == key(system_program::ID) && account.data.is_empty() { account.lamports } else { 0 }
}

impl HolderKind {
    fn of(owner: Address, account: Option<&SolanaAccount>) -> Self {
        let other_exchange = || {
            let written = account.filter(|account| account.data.iter().any(|byte| *byte != 0))?;
            OTHER_EXCHANGES.into_iter().find_map(|(program, noun)| (written.owner == key(program)).then_some(noun))
        };
        let venue = Venue::of_vault_owner(owner).or_else(|| account.and_then(Venue::of));
        match account.and_then(TokenState::of) {
            _ if is_nobody(owner) => Self::Burn,
            Some(TokenState::Multisig(_)) => Self::Multisig,
            // A key can sign for its tokens whatever its account looks like.
            _ if owner.is_on_curve() => Self::Wallet,
            _ => venue.map(Venue::noun).or_else(other_exchange).map_or(Self::ProgramAddress, Self::Pool),
        }
    }

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Wallet => "wallet",
            Self::Multisig => "token_multisig",
            Self::ProgramAddress => "program_address",
            Self::Pool(_) => "pool",
            Self::Burn => "burn",
        }
    }

    /// Whether it counts towards concentration.
    pub(super) fn is_counted(self) -> bool {
        !matches!(self, Self::Pool(_) | Self::Burn)
    }

    pub(crate) fn description(self) -> String {
        match self {
            Self::Wallet => "a wallet".into(),
            Self::Multisig => "a token multisig".into(),
            Self::ProgramAddress => "a program's address".into(),
            Self::Pool(noun) => format!("{} {noun}", if noun.starts_with('O') { "an" } else { "a" }),
            Self::Burn => "a burn address".into(),
        }
    }
}
