//! Finds a mint's pools: by derivation, among its holders, and in recent transactions.

use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use inquest_engine::StepError;
use inquest_gateway::SolanaTransaction;
use solana_address::Address;

use super::pool::{Pool, Venue, graduate_address, likely_addresses};
use crate::{
    history::balances,
    holders::{Census, HolderKind},
    lookup::Lookup,
};

/// Four requests' worth.
const MAX_FROM_TRANSACTIONS: usize = 40;
/// Each costs two requests of kinds that public endpoints ration.
const MAX_VAULTS_TRACED: usize = 2;

pub(super) struct Search {
    mint: Address,
    tried: IndexSet<Address>,
    pub(super) pools: IndexMap<Address, Pool>,
    /// Each question that stayed open, and why.
    pub(super) gaps: Vec<(String, StepError)>,
}

impl Search {
    pub(super) async fn run(lookup: &mut Lookup<'_>, mint: Address) -> Self {
        let mut search = Self { mint, tried: IndexSet::new(), pools: IndexMap::new(), gaps: Vec::new() };
        search.try_all(lookup, likely_addresses(mint)).await;
        let census = Census::take(lookup, mint).await;
        let recent = lookup.of_mint(mint).await;

        let curves = search.pools.values().filter(|pool| pool.venue == Venue::PumpCurve);
        let mut candidates: Vec<_> = curves.map(|curve| graduate_address(mint, curve.quote.mint)).collect();
        let in_pools = || {
            census.iter().flat_map(|census| &census.holders).filter(|holder| matches!(holder.kind, HolderKind::Pool(_)))
        };
        candidates.extend(in_pools().map(|holder| holder.owner));
        candidates.extend(recent.iter().flat_map(|recent| possible_pools(recent)));
        search.try_all(lookup, candidates).await;
        let failure = match &census {
            // A full list of the largest accounts shows every pool that matters, with or without history.
            Ok(Census { refusal: None, .. }) => None,
            Ok(_) => recent.err(),
            Err(error) => Some(error.clone()),
        };
        search.gaps.extend(failure.map(|error| ("Its pools at addresses that cannot be derived".into(), error)));

        let mut traces_left = MAX_VAULTS_TRACED;
        for holder in in_pools() {
            for vault in holder.accounts.iter().map(|account| account.address) {
                // Raydium's older pools have no derivable address, and their swaps do not name the mint.
                if !search.explains(holder.owner, vault)
                    && Venue::of_vault_owner(holder.owner).is_some()
                    && traces_left > 0
                {
                    traces_left -= 1;
                    if let Err(error) = search.trace(lookup, vault).await {
                        search.gaps.push((format!("The pool behind account {vault}"), error));
                        continue;
                    }
                }
                if !search.explains(holder.owner, vault) {
                    let reason = format!("it belongs to {}, whose depth could not be read", holder.kind.description());
                    search.gaps.push((format!("The pool behind account {vault}"), lookup.error(reason)));
                }
            }
        }
        search
    }

    fn explains(&self, owner: Address, vault: Address) -> bool {
        let is_its = |pool: &Pool| {
            pool.address == owner
                || pool.token.vault() == Some(vault)
                || pool.is_curve() && Venue::of_vault_owner(owner) == Some(pool.venue)
        };
        self.pools.values().any(is_its)
    }

    async fn trace(&mut self, lookup: &mut Lookup<'_>, vault: Address) -> Result<(), StepError> {
        let newest = Vec::from_iter(lookup.signatures(vault).await?.first().copied());
        let candidates = possible_pools(&lookup.transactions(&newest).await?);
        self.try_all(lookup, candidates).await;
        Ok(())
    }

    async fn try_all(&mut self, lookup: &mut Lookup<'_>, mut candidates: Vec<Address>) {
        candidates.retain(|candidate| self.tried.insert(*candidate));
        let accounts = match lookup.accounts(candidates, &format!("a possible pool of {}", self.mint)).await {
            Ok(accounts) => accounts,
            Err(error) => return self.gaps.push(("Some of its possible pools".into(), error)),
        };
        for (address, account) in accounts {
            let Some(venue) = Venue::of(&account) else { continue };
            match Pool::decode(address, venue, &account.data, self.mint) {
                Some(pool) => self.pools.extend(pool.facing(self.mint).map(|pool| (address, pool))),
                None => {
                    let reason = "its data is shorter than the layout that this release of Inquest knows";
                    self.gaps.push((format!("The {} {address}", venue.noun()), lookup.error(reason)));
                }
            }
        }
    }
}

/// What transactions that name a known exchange write to, other than signers and token accounts.
fn possible_pools(transactions: &[Arc<SolanaTransaction>]) -> Vec<Address> {
    let programs = Venue::ALL.map(Venue::program);
    let mut candidates = IndexSet::new();
    for transaction in transactions.iter().filter(|transaction| transaction.keys().any(|key| programs.contains(key))) {
        let (header, listed) = (transaction.message.header(), transaction.message.static_account_keys());
        let writable = listed.len().saturating_sub(header.num_readonly_unsigned_accounts.into());
        let written = listed
            .iter()
            .take(writable)
            .skip(header.num_required_signatures.into())
            .chain(&transaction.loaded.writable);
        let token_accounts: Vec<_> = balances(transaction).map(|balance| balance.account).collect();
        candidates.extend(written.filter(|key| !token_accounts.contains(key)).copied());
    }
    candidates.into_iter().take(MAX_FROM_TRANSACTIONS).collect()
}
