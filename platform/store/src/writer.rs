use inquest_evidence::SigningKey;
use tokio::sync::{mpsc, oneshot};

use crate::{
    StoreError, bodies,
    entry::Entry,
    error::Result,
    log,
    rows::IndexRows,
    sqlite::{self, Pool},
    table,
};

/// The most entries that wait, and so the most in one transaction. Further callers wait their turn.
const QUEUE_LENGTH: usize = 1024;

/// A handle on the task that commits whatever is queued in one transaction, and so with one sync of the disk.
#[derive(Clone, Debug)]
pub(crate) struct Writer(mpsc::Sender<Command>);

enum Command {
    Append(Box<Job>),
    Stop(oneshot::Sender<()>),
}

struct Job {
    entry: Entry,
    position: oneshot::Sender<Result<u64>>,
}

impl Writer {
    pub(crate) fn start(pool: Pool, key: SigningKey) -> Self {
        let (sender, receiver) = mpsc::channel(QUEUE_LENGTH);
        tokio::spawn(serve(pool, key, receiver));
        Self(sender)
    }

    /// Gives the entry's position in the log once it is durable.
    pub(crate) async fn append(&self, entry: Entry) -> Result<u64> {
        let (position, reply) = oneshot::channel();
        self.0.send(Command::Append(Box::new(Job { entry, position }))).await.map_err(|_| StoreError::Closed)?;
        reply.await.map_err(|_| StoreError::Closed)?
    }

    /// Returns once everything queued is written.
    pub(crate) async fn stop(&self) {
        let (stopped, reply) = oneshot::channel();
        if self.0.send(Command::Stop(stopped)).await.is_ok() {
            // The task answers by dropping the sender as it ends.
            let _ = reply.await;
        }
    }
}

async fn serve(pool: Pool, key: SigningKey, mut queue: mpsc::Receiver<Command>) {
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
            settle(&pool, &key, jobs).await;
        }
    }
}

/// Commits the jobs and answers each. A batch that breaks a constraint is halved until the bad entry stands alone.
async fn settle(pool: &Pool, key: &SigningKey, jobs: Vec<Job>) {
    let mut batches = vec![jobs];
    while let Some(mut batch) = batches.pop() {
        match commit(pool, key, &batch).await {
            Err(error) if error.is_constraint() && batch.len() > 1 => {
                let later = batch.split_off(batch.len() / 2);
                batches.extend([later, batch]);
            }
            first => {
                for (offset, job) in (0..).zip(batch) {
                    // A caller that stopped waiting needs no answer.
                    let _ = job.position.send(first.clone().map(|first| first + offset));
                }
            }
        }
    }
}

/// Appends the jobs' entries in one transaction, and gives the position of the first.
async fn commit(pool: &Pool, key: &SigningKey, jobs: &[Job]) -> Result<u64> {
    let mut transaction = sqlite::begin_append(pool).await?;
    let mut frontier = log::frontier(&mut transaction, key.verifying_key()).await?;
    let first = frontier.size();
    let (mut leaves, mut hashes, mut bodies, mut index) = (Vec::new(), Vec::new(), Vec::new(), IndexRows::default());
    for Job { entry, .. } in jobs {
        leaves.push(entry.rows(frontier.size().cast_signed(), &mut index));
        hashes.extend(log::push(&mut frontier, entry.leaf.hash()));
        bodies.extend(&entry.bodies);
    }
    table::insert(&mut transaction, &leaves).await?;
    table::insert(&mut transaction, &index.agents).await?;
    table::insert(&mut transaction, &index.amendments).await?;
    table::insert(&mut transaction, &index.runs).await?;
    table::insert(&mut transaction, &index.items).await?;
    table::insert(&mut transaction, &index.subjects).await?;
    table::insert(&mut transaction, &hashes).await?;
    bodies::insert(&mut transaction, bodies).await?;
    log::sign(&mut transaction, key, &frontier).await?;
    transaction.commit().await?;
    Ok(first)
}
