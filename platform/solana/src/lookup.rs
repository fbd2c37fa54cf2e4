//! Reads that follow from a subject, within what public endpoints allow.

use futures::future::join_all;
use indexmap::{IndexMap, IndexSet};
use inquest_engine::StepError;
use inquest_gateway::{Citations, Cited, Reader, SolanaAccount};
use inquest_policies::SolanaAddress;
use solana_address::Address;

use crate::subject::Subject;

/// PublicNode's limit.
pub(crate) const ACCOUNTS_PER_READ: usize = 10;
/// A stranger can point at a program of 10 MiB. Every layout that is decoded here fits in this much.
pub(crate) const HEAD_BYTES: usize = 4096;

/// Accounts by address, in the order asked. One that does not exist is left out.
pub(crate) type Accounts = IndexMap<Address, SolanaAccount>;

/// A reader, and all that it has read. It starts from a subject, which the gateway has thereby found to be in scope.
pub(crate) struct Lookup<'r> {
    pub(crate) reader: &'r Reader,
    pub(crate) cites: Citations,
}

pub(crate) fn key(address: Address) -> SolanaAddress {
    SolanaAddress(address.to_bytes())
}

impl<'r> Lookup<'r> {
    pub(crate) fn new(reader: &'r Reader, subject: &Subject) -> Self {
        Self { reader, cites: subject.cites.clone() }
    }

    /// Offers addresses that follow from what was read so far.
    pub(crate) fn admit(&self, addresses: impl IntoIterator<Item = Address>, reason: &str) {
        addresses.into_iter().for_each(|address| self.reader.admit(key(address), reason, &self.cites));
    }

    /// Admits accounts and reads the first [`HEAD_BYTES`] of each, in one round. Neighbours come from one slot.
    pub(crate) async fn accounts(
        &mut self,
        addresses: impl IntoIterator<Item = Address>,
        reason: &str,
    ) -> Result<Accounts, StepError> {
        let addresses = Vec::from_iter(IndexSet::<Address>::from_iter(addresses));
        self.admit(addresses.iter().copied(), reason);
        let read = |chunk: &[Address]| self.reader.solana_heads(chunk.iter().copied().map(key).collect(), HEAD_BYTES);
        let reads: Vec<_> = addresses.chunks(ACCOUNTS_PER_READ).map(read).collect();
        let mut accounts = Vec::new();
        for reply in join_all(reads).await {
            accounts.extend(self.note(reply?).accounts.iter().cloned());
        }
        Ok(addresses.into_iter().zip(accounts).filter_map(|(address, account)| Some((address, account?))).collect())
    }

    /// The same for one account.
    pub(crate) async fn account(&mut self, address: Address, reason: &str) -> Result<Option<SolanaAccount>, StepError> {
        Ok(self.accounts([address], reason).await?.into_values().next())
    }

    pub(crate) fn note<T>(&mut self, answer: Cited<T>) -> T {
        answer.noted_in(&mut self.cites)
    }

    pub(crate) fn error(&self, reason: impl Into<String>) -> StepError {
        StepError::citing(reason, self.cites.clone())
    }
}
