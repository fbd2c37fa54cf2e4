use std::{io, sync::Arc, thread};

use inquest_evidence::{SigningKey, tree::Frontier};
use tokio::{
    runtime,
    sync::{mpsc, oneshot},
};

use crate::{
    StoreError, bodies,
    database::{Connection, Pool, Rows, Statement},
    entry::Entry,
    error::Result,
    keys::Signer,
    log,
    rows::{CheckpointRow, IndexRows},
    table,
};

/// The most entries that wait, and so the most in one transaction. Further callers wait their turn.
const QUEUE_LENGTH: usize = 1024;

/// A handle on the thread that commits whatever is queued in one transaction, and so with one sync of the disk.
#[derive(Clone, Debug)]
pub(crate) struct Writer(mpsc::Sender<Command>, Arc<Signer>);

enum Command {
    Append(Box<Job>),
    Stop(oneshot::Sender<()>),
}

struct Job {
    entry: Option<Entry>,
    statements: Vec<Statement>,
    /// Without an entry, the position means nothing.
    position: oneshot::Sender<Result<u64>>,
}

impl Writer {
    /// It gets a thread of its own: among the runs' tasks, it would wait behind them at each of its statements.
    pub(crate) fn start(pool: Pool, signer: Signer) -> io::Result<Self> {
        let (sender, receiver) = mpsc::channel(QUEUE_LENGTH);
        let signer = Arc::new(signer);
        let (runtime, writers_signer) =
            (runtime::Builder::new_current_thread().enable_all().build()?, Arc::clone(&signer));
        let work = move || runtime.block_on(async { serve(pool.for_writer(), writers_signer, receiver).await });
        thread::Builder::new().name("store-writer".into()).spawn(work)?;
        Ok(Self(sender, signer))
    }

    pub(crate) fn signer(&self) -> &Signer {
        &self.1
    }

    /// Gives the entry's position in the log once it is durable.
    pub(crate) async fn append(&self, entry: Entry) -> Result<u64> {
        self.append_with(entry, Vec::new()).await
    }

    /// The same, with statements that are committed with it or not at all.
    pub(crate) async fn append_with(&self, entry: Entry, statements: Vec<Statement>) -> Result<u64> {
        self.write(Some(entry), statements).await
    }

    /// Commits statements, all or none, without a leaf.
    pub(crate) async fn execute(&self, statements: Vec<Statement>) -> Result<()> {
        self.write(None, statements).await.map(drop)
    }

    async fn write(&self, entry: Option<Entry>, statements: Vec<Statement>) -> Result<u64> {
        let (position, reply) = oneshot::channel();
        self.0
            .send(Command::Append(Box::new(Job { entry, statements, position })))
            .await
            .map_err(|_| StoreError::Closed)?;
        reply.await.map_err(|_| StoreError::Closed)?
    }

    /// Returns once everything queued is written.
    pub(crate) async fn stop(&self) {
        let (stopped, reply) = oneshot::channel();
        if self.0.send(Command::Stop(stopped)).await.is_ok() {
            // The thread answers by dropping the sender as it ends.
            let _ = reply.await;
        }
    }
}

async fn serve(pool: Pool, signer: Arc<Signer>, mut queue: mpsc::Receiver<Command>) {
    let (mut commands, mut waiting_for_stop) = (Vec::new(), Vec::new());
    while queue.recv_many(&mut commands, QUEUE_LENGTH).await > 0 {
        let mut jobs = Vec::new();
        for command in commands.drain(..) {
            match command {
                Command::Append(job) => jobs.push(*job),
                Command::Stop(stopped) => {
                    queue.close();
                    waiting_for_stop.push(stopped);
                }
            }
        }
        if !jobs.is_empty() {
            settle(&pool, &signer, jobs).await;
        }
    }
    pool.close().await;
}

/// Commits the jobs and answers each. A batch that breaks a constraint is halved until the bad entry stands alone.
async fn settle(pool: &Pool, signer: &Signer, jobs: Vec<Job>) {
    let mut batches = vec![jobs];
    while let Some(mut batch) = batches.pop() {
        match commit(pool, signer, &batch).await {
            Err(error) if error.is_constraint() && batch.len() > 1 => {
                let later = batch.split_off(batch.len() / 2);
                batches.extend([later, batch]);
            }
            // What needs no signature does not wait for the key.
            Err(StoreError::KeyAwaited(_) | StoreError::RolledBack) if batch.iter().any(|job| job.entry.is_none()) => {
                let (signed, plain) = batch.into_iter().partition(|job| job.entry.is_some());
                batches.extend([signed, plain]);
            }
            first => {
                let mut offset = 0;
                for job in batch {
                    // A caller that stopped waiting needs no answer.
                    let _ = job.position.send(first.clone().map(|first| first + offset));
                    offset += u64::from(job.entry.is_some());
                }
            }
        }
    }
}

/// Writes the jobs in one transaction, and gives the position of the first entry.
///
/// The entries come first, then the statements that can be merged, then the others in their order.
async fn commit(pool: &Pool, signer: &Signer, jobs: &[Job]) -> Result<u64> {
    let mut transaction = pool.begin_write().await?;
    let entries: Vec<_> = jobs.iter().filter_map(|job| job.entry.as_ref()).collect();
    let (first, checkpoint) = if entries.is_empty() {
        (0, None)
    } else {
        let (frontier, key) = signer.resume(&mut transaction).await?;
        (frontier.size(), Some(append(&mut transaction, frontier, &key, &entries).await?))
    };
    let mut leaves = first.cast_signed()..;
    let (merged, others) = Rows::merge(jobs.iter().flat_map(|job| {
        let leaf = job.entry.as_ref().and_then(|_| leaves.next());
        job.statements.iter().map(move |statement| statement.at_leaf(leaf))
    }));
    for rows in merged {
        rows.execute(&mut transaction).await?;
    }
    for statement in others {
        statement.execute(&mut transaction).await?;
    }
    transaction.commit().await?;
    if let Some(checkpoint) = checkpoint {
        signer.committed(&checkpoint);
    }
    Ok(first)
}

/// Appends entries, and signs the new tree.
pub(crate) async fn append(
    connection: &mut Connection,
    mut frontier: Frontier,
    key: &SigningKey,
    entries: &[&Entry],
) -> Result<CheckpointRow> {
    let (mut leaves, mut hashes, mut bodies, mut index) = (Vec::new(), Vec::new(), Vec::new(), IndexRows::default());
    for entry in entries {
        leaves.push(entry.rows(frontier.size().cast_signed(), &mut index));
        hashes.extend(log::push(&mut frontier, entry.leaf.hash()));
        bodies.extend(entry.bodies.iter().map(AsRef::as_ref));
    }
    table::insert(connection, &index.accounts).await?;
    table::insert(connection, &leaves).await?;
    table::insert(connection, &index.agents).await?;
    table::insert(connection, &index.amendments).await?;
    table::insert(connection, &index.events).await?;
    table::insert(connection, &index.runs).await?;
    table::insert(connection, &index.items).await?;
    table::insert(connection, &index.refusals).await?;
    table::insert(connection, &index.subjects).await?;
    table::insert(connection, &hashes).await?;
    bodies::insert(connection, bodies).await?;
    log::sign(connection, key, &frontier).await
}
