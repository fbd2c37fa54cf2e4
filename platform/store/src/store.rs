use std::sync::Arc;

use inquest_evidence::{TrustedKeys, VerifyingKey, tile::Tile};

use crate::{
    Location, StoreError,
    accounts::KeyLookup,
    database::{Pool, Statement},
    error::Result,
    keys::{History, Signer, Witness},
    log, transfer,
    writer::Writer,
};

/// The one account of a command line with no server.
pub const LOCAL_ACCOUNT: &str = "local";

/// The database and its log. Clones share connections and one writer; any number of processes may open one store.
#[derive(Clone, Debug)]
pub struct Store {
    pub(crate) location: Arc<Location>,
    pub(crate) pool: Pool,
    pub(crate) key_lookup: KeyLookup,
    /// The log's key when the store was opened.
    pub(crate) key: Arc<VerifyingKey>,
    pub(crate) witness: Witness,
    /// Without the signing key there is no writer, only the reason.
    pub(crate) writer: Result<Writer>,
}

impl Store {
    /// Opens a store. The first use creates the tables, and the folder and the keys unless they are given.
    pub async fn open(location: &Location) -> Result<Self> {
        let pool = location.open_database().await?;
        transfer::refuse_second_log(location, &pool).await?;
        let key = log_key(&pool, location).await?;
        transfer::mark_folder(location);
        let witness = Witness::default();
        witness.observe(&mut pool.acquire().await?).await?;
        let writer = Signer::new(&location.log_key, &key, &witness)
            .and_then(|signer| Writer::start(pool.clone(), signer).map_err(StoreError::io(&location.folder)));
        Ok(Self {
            location: Arc::new(location.clone()),
            key_lookup: KeyLookup::start(pool.clone()),
            pool,
            key: Arc::new(key),
            witness,
            writer,
        })
    }

    /// Finishes the queued writes and closes the database, for every clone.
    pub async fn close(self) {
        if let Ok(writer) = &self.writer {
            writer.stop().await;
        }
        self.pool.close().await;
    }

    /// The log's name, which outlasts its keys.
    pub fn origin(&self) -> &str {
        self.key.name()
    }

    /// The keys that check this log's checkpoints: the one in force, then the retired ones.
    pub async fn trusted_keys(&self) -> Result<TrustedKeys> {
        Ok(History::read(&mut self.pool.begin_snapshot().await?).await?.trusted())
    }

    /// The latest signed checkpoint.
    pub async fn checkpoint(&self) -> Result<String> {
        let mut connection = self.pool.acquire().await?;
        let note = log::head(&mut connection).await?.note;
        self.witness.observe(&mut connection).await.map(|()| note)
    }

    /// A tile of the log, if it is complete.
    pub async fn tile(&self, tile: Tile) -> Result<Option<Vec<u8>>> {
        let mut connection = self.pool.acquire().await?;
        let bytes = log::tile(&mut connection, tile).await?;
        self.witness.observe(&mut connection).await.map(|()| bytes)
    }

    pub(crate) fn writer(&self) -> Result<&Writer> {
        self.writer.as_ref().map_err(Clone::clone)
    }

    /// Whether `first` changed a row. Only then is the rest stored with it.
    pub(crate) async fn changes(&self, first: Statement, rest: impl IntoIterator<Item = Statement>) -> Result<bool> {
        const MATCHES: &str = "the row is as it was read";
        let statements = [first.or_unmet(MATCHES)].into_iter().chain(rest).collect();
        match self.writer()?.execute(statements).await {
            Err(StoreError::Unmet(MATCHES)) => Ok(false),
            written => written.map(|()| true),
        }
    }

    /// Names the cause when a write broke a constraint because its account does not exist.
    pub(crate) async fn require_account(&self, account: &str) -> Result<()> {
        let found =
            Statement::new("SELECT id FROM accounts WHERE id = $1").bind(account).value::<String>(&self.pool).await?;
        found.map(drop).ok_or_else(|| StoreError::UnknownAccount(account.to_owned()))
    }
}

/// The key that signs the log. A new log gets its key and its first checkpoint here.
async fn log_key(pool: &Pool, location: &Location) -> Result<VerifyingKey> {
    if let Some(key) = log::signer(&mut pool.acquire().await?).await? {
        return Ok(key);
    }
    // Another node may be starting too.
    let mut connection = pool.begin_write().await?;
    if let Some(key) = log::signer(&mut connection).await? {
        return Ok(key);
    }
    if log::leaf_count(&mut connection).await? > 0 {
        return Signer::newest_key(&location.log_key)?.ok_or_else(log::no_checkpoint);
    }
    location.start_secrets_key(&mut connection).await?;
    let key = Signer::start_log(&mut connection, &location.log_key).await?;
    connection.commit().await?;
    Ok(key)
}

/// Runs blocking or heavy work off the async threads. It starts at once, awaited or not.
pub(crate) fn off_runtime<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> impl Future<Output = Result<T>> {
    let task = tokio::task::spawn_blocking(work);
    async {
        task.await.unwrap_or_else(|error| match error.try_into_panic() {
            Ok(panic) => std::panic::resume_unwind(panic),
            Err(_) => Err(StoreError::Closed),
        })
    }
}
