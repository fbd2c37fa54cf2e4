//! Finds the keys of many requests with one query.
//!
//! Nothing is cached: each query starts after its requests came, so a revocation holds at once.

use std::{collections::HashMap, time::Duration};

use inquest_evidence::Digest;
use tokio::sync::{mpsc, oneshot};

use super::{KeyRow, StoredKey, keys_where};
use crate::{
    StoreError,
    database::{Pool, Rows},
    error::Result,
};

const MOST_AT_ONCE: usize = 1024;
/// A query that takes longer holds up no later one.
const PATIENCE: Duration = Duration::from_millis(20);

type Question = (Digest, oneshot::Sender<Result<Option<StoredKey>>>);

#[derive(Clone, Debug)]
pub(crate) struct KeyLookup(mpsc::Sender<Question>);

impl KeyLookup {
    pub(crate) fn start(pool: Pool) -> Self {
        let (sender, mut waiting) = mpsc::channel(MOST_AT_ONCE);
        tokio::spawn(async move {
            let mut questions = Vec::new();
            while waiting.recv_many(&mut questions, MOST_AT_ONCE).await > 0 {
                let answering = tokio::spawn(answer(pool.clone(), std::mem::take(&mut questions)));
                drop(tokio::time::timeout(PATIENCE, answering).await);
            }
        });
        Self(sender)
    }

    pub(super) async fn find(&self, hash: Digest) -> Result<Option<StoredKey>> {
        let (sender, answer) = oneshot::channel();
        self.0.send((hash, sender)).await.map_err(|_| StoreError::Closed)?;
        answer.await.map_err(|_| StoreError::Closed)?
    }
}

async fn answer(pool: Pool, questions: Vec<Question>) {
    let found = read(&pool, questions.iter().map(|(hash, _)| *hash).collect()).await;
    for (hash, asker) in questions {
        // One who stopped waiting needs no answer.
        let _ = asker.send(found.as_ref().map(|keys| keys.get(&hash).cloned()).map_err(Clone::clone));
    }
}

async fn read(pool: &Pool, mut hashes: Vec<Digest>) -> Result<HashMap<Digest, StoredKey>> {
    hashes.sort_unstable();
    hashes.dedup();
    let query = Rows::new(keys_where!("k.hash IN ({rows})"), hashes.into_iter().map(|hash| vec![hash.into()]));
    let rows: Vec<KeyRow> = query.all(&mut pool.acquire().await?).await?;
    Ok(rows.into_iter().map(|row| (row.hash.0, super::stored_key(row))).collect())
}
