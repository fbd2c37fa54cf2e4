//! Many accounts, in requests that every public endpoint takes.

use std::collections::{BTreeMap, BTreeSet};

use inquest_engine::StepError;
use inquest_gateway::{Citations, Reader, SolanaAccount};
use inquest_policies::SolanaAddress;
use solana_sdk_ids::sysvar;

use crate::lookup::{ACCOUNTS_PER_READ, key};

/// Accounts, each of the slot at which its request was answered.
#[derive(Default)]
pub(super) struct View {
    accounts: BTreeMap<SolanaAddress, (u64, Option<SolanaAccount>)>,
    /// Why some are missing.
    pub(super) error: Option<StepError>,
}

impl View {
    pub(super) async fn read(reader: &Reader, addresses: &[SolanaAddress], cites: &mut Citations) -> Self {
        Self::of(reader, addresses.chunks(ACCOUNTS_PER_READ).map(<[_]>::to_vec).collect(), cites).await
    }

    /// The gateway answers a repeated read from the first, so each request here begins with the clock.
    pub(super) async fn read_again(reader: &Reader, addresses: &[SolanaAddress], cites: &mut Citations) -> Self {
        let clock = [key(sysvar::clock::ID)];
        let requests = addresses.chunks(ACCOUNTS_PER_READ - 1).map(|chunk| [&clock, chunk].concat());
        Self::of(reader, requests.collect(), cites).await
    }

    async fn of(reader: &Reader, requests: Vec<Vec<SolanaAddress>>, cites: &mut Citations) -> Self {
        let asked: Vec<_> = requests.iter().map(|addresses| reader.solana_accounts(addresses.clone())).collect();
        let mut view = Self::default();
        for (addresses, answer) in requests.into_iter().zip(asked) {
            match answer.await {
                Ok(answer) => {
                    let answer = answer.noted_in(cites);
                    let accounts = answer.accounts.iter().map(|account| (answer.slot, account.clone()));
                    view.accounts.extend(addresses.into_iter().zip(accounts));
                }
                Err(error) => view.error = view.error.or(Some(error.into())),
            }
        }
        view
    }

    /// `None` if it was not read, and `Some(None)` if it does not exist.
    pub(super) fn get(&self, address: SolanaAddress) -> Option<Option<&SolanaAccount>> {
        self.accounts.get(&address).map(|(_, account)| account.as_ref())
    }

    pub(super) fn slot_of(&self, address: SolanaAddress) -> Option<u64> {
        self.accounts.get(&address).map(|(slot, _)| *slot)
    }

    pub(super) fn slots(&self) -> BTreeSet<u64> {
        self.accounts.values().map(|(slot, _)| *slot).collect()
    }
}
