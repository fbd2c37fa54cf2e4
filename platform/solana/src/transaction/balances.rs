//! Who gains and loses what.

use std::collections::BTreeMap;

use inquest_gateway::{SolanaAccount, SolanaBalances};
use inquest_policies::SolanaAddress;

use crate::{
    lookup::key,
    token::{TokenState, is_wrapped_sol},
};

/// One party's net change in one asset.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Change {
    pub(super) party: SolanaAddress,
    /// `None` for SOL.
    pub(super) mint: Option<SolanaAddress>,
    pub(super) amount: i128,
}

/// What one account holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Holding {
    pub(super) lamports: u64,
    pub(super) tokens: Option<Tokens>,
    pub(super) custody: Custody,
}

/// Who can take the SOL out of an account.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Custody {
    pub(super) keeper: Option<SolanaAddress>,
    /// Whether a lockup, a freeze or another's close authority stands in the keeper's way.
    pub(super) is_encumbered: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Tokens {
    pub(super) owner: SolanaAddress,
    pub(super) mint: SolanaAddress,
    pub(super) amount: u64,
}

/// Accounts, each with what it holds before and after.
#[derive(Debug, Default)]
pub(super) struct Ledger(pub(super) Vec<(SolanaAddress, [Holding; 2])>);

impl Holding {
    pub(super) fn of(account: Option<&SolanaAccount>) -> Self {
        let tokens = match account.and_then(TokenState::of) {
            Some(TokenState::Account(held)) => {
                Some(Tokens { owner: key(held.owner), mint: key(held.mint), amount: held.amount })
            }
            _ => None,
        };
        Self { lamports: account.map_or(0, |account| account.lamports), tokens, custody: Custody::default() }
    }

    /// Whose its SOL is, where that is not the account itself.
    pub(super) fn keeper(&self) -> Option<SolanaAddress> {
        self.custody.keeper.or(self.tokens.map(|tokens| tokens.owner))
    }

    /// Its lamports, without those that count as wrapped SOL.
    pub(super) fn sol(&self) -> i128 {
        let wrapped = self.tokens.filter(|tokens| is_wrapped_sol(tokens.mint.0.into()));
        i128::from(self.lamports) - wrapped.map_or(0, |tokens| i128::from(tokens.amount))
    }
}

impl Ledger {
    /// From a node's own lists. `None` if they are not of these accounts.
    pub(super) fn reported(addresses: &[SolanaAddress], sides: &[SolanaBalances; 2]) -> Option<Self> {
        let fits = |side: &SolanaBalances| {
            side.lamports.len() == addresses.len()
                && side.tokens.iter().all(|held| usize::from(held.account_index) < addresses.len())
        };
        let entry = |(index, address): (usize, &SolanaAddress)| {
            let holding = |side: &SolanaBalances| {
                let lamports = side.lamports.get(index).copied().unwrap_or(0);
                // Some nodes still list the tokens of an account that was closed.
                let held = side.tokens.iter().find(|held| usize::from(held.account_index) == index && lamports > 0);
                let tokens = held.map(|held| Tokens {
                    owner: held.owner.unwrap_or(*address),
                    mint: held.mint,
                    amount: held.amount,
                });
                Holding { lamports, tokens, custody: Custody::default() }
            };
            (*address, sides.each_ref().map(holding))
        };
        sides.iter().all(fits).then(|| Self(addresses.iter().enumerate().map(entry).collect()))
    }

    pub(super) fn get(&self, address: SolanaAddress) -> Option<&[Holding; 2]> {
        self.0.iter().find(|(listed, _)| *listed == address).map(|(_, sides)| sides)
    }

    pub(super) fn set_custody(&mut self, address: SolanaAddress, custody: [Custody; 2]) {
        for (_, [before, after]) in self.0.iter_mut().filter(|(listed, _)| *listed == address) {
            [before.custody, after.custody] = custody;
        }
    }

    /// The tokens in an account: those before, or else those after.
    pub(super) fn tokens(&self, address: SolanaAddress) -> Option<Tokens> {
        self.get(address).and_then(|[before, after]| before.tokens.or(after.tokens))
    }

    /// The lamports that leave the accounts altogether. Programs can only move them, so this is the fee.
    pub(super) fn burnt(&self) -> Option<u64> {
        let lost = |(_, [before, after]): &(_, [Holding; 2])| i128::from(before.lamports) - i128::from(after.lamports);
        self.0.iter().map(lost).sum::<i128>().try_into().ok()
    }

    /// The changes apart from the fee, by party in the order of the accounts. What an account holds counts for its
    /// owner or withdrawer at each moment, so a new one gains the whole balance.
    pub(super) fn changes(&self, payer: SolanaAddress, fee: u64) -> Vec<Change> {
        let mut sums = BTreeMap::<_, i128>::new();
        for (address, sides @ [before, after]) in &self.0 {
            let party = |side: &Holding| side.keeper().unwrap_or(*address);
            *sums.entry((party(before), None)).or_default() += if *address == payer { fee.into() } else { 0 };
            // SOL that goes where its keeper cannot freely take it out again has left the keeper.
            let tied_up = if before.custody.is_encumbered { (after.sol() - before.sol()).max(0) } else { 0 };
            *sums.entry((*address, None)).or_default() += tied_up;
            *sums.entry((party(after), None)).or_default() -= tied_up;
            for (sign, side) in [-1, 1].into_iter().zip(sides) {
                *sums.entry((party(side), None)).or_default() += sign * side.sol();
                if let Some(Tokens { owner, mint, amount }) = &side.tokens {
                    *sums.entry((*owner, Some(*mint))).or_default() += sign * i128::from(*amount);
                }
            }
        }
        let changes = sums.into_iter().map(|((party, mint), amount)| Change { party, mint, amount });
        let mut changes: Vec<_> = changes.filter(|change| change.amount != 0).collect();
        changes.sort_by_key(|change| self.0.iter().take_while(|(address, _)| *address != change.party).count());
        changes
    }
}
