//! What an address's recent transactions name. They only suggest candidates; present state decides.

use std::sync::Arc;

use futures::future::join_all;
use inquest_engine::StepError;
use inquest_gateway::SolanaTransaction;
use solana_address::Address;

use crate::lookup::{Lookup, key};

const SIGNATURES: u16 = 50;
/// The official endpoint serves 10 transactions in 10 seconds, and control needs some of those.
const MINT_TRANSACTIONS: usize = 6;

/// A transaction's first signature.
pub(crate) type Signature = [u8; 64];

/// One token account in a transaction.
pub(crate) struct Balance {
    pub(crate) account: Address,
    pub(crate) mint: Address,
    pub(crate) amount: u64,
}

impl Lookup<'_> {
    /// The address's newest transactions that succeeded, newest first.
    pub(crate) async fn signatures(&mut self, address: Address) -> Result<Vec<Signature>, StepError> {
        let listed = self.reader.solana_signatures(key(address), SIGNATURES).await?;
        Ok(self.note(listed).iter().filter(|entry| entry.is_success).map(|entry| entry.signature).collect())
    }

    /// Those that the node serves, with their accounts admitted. Fails only if it serves none.
    pub(crate) async fn transactions(
        &mut self,
        signatures: &[Signature],
    ) -> Result<Vec<Arc<SolanaTransaction>>, StepError> {
        let reads: Vec<_> = signatures.iter().map(|signature| self.reader.solana_transaction(*signature)).collect();
        let (mut served, mut failure) = (Vec::new(), None);
        for reply in join_all(reads).await {
            match reply {
                Ok(transaction) => {
                    for address in transaction.value.keys() {
                        self.reader.admit(key(*address), "named by a recent transaction", &transaction.cites);
                    }
                    served.push(self.note(transaction));
                }
                Err(error) => failure = Some(error),
            }
        }
        failure.filter(|_| served.is_empty()).map_or(Ok(served), |error| Err(error.into()))
    }

    /// A mint's newest transactions. Every tool asks for the same ones, so a run reads them once.
    pub(crate) async fn of_mint(&mut self, mint: Address) -> Result<Vec<Arc<SolanaTransaction>>, StepError> {
        let mut signatures = self.signatures(mint).await?;
        signatures.truncate(MINT_TRANSACTIONS);
        self.transactions(&signatures).await
    }
}

/// Its token accounts as it left them.
pub(crate) fn balances(transaction: &SolanaTransaction) -> impl Iterator<Item = Balance> {
    transaction.meta.post_token_balances.as_ref().map(Vec::as_slice).unwrap_or_default().iter().filter_map(|balance| {
        Some(Balance {
            account: *transaction.keys().nth(balance.account_index.into())?,
            mint: balance.mint.parse().ok()?,
            amount: balance.ui_token_amount.amount.parse().ok()?,
        })
    })
}
