use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use inquest_evidence::{VerifyingKey, tile::Tile, tree::Frontier};

use crate::{
    Location, StoreError,
    database::{Pool, Statement},
    error::Result,
    folder, log,
    writer::Writer,
};

/// The one account of a command line with no server.
pub const LOCAL_ACCOUNT: &str = "local";

/// The database and its log. Clones share connections and one writer; any number of processes may open one store.
#[derive(Clone, Debug)]
pub struct Store {
    pub(crate) folder: PathBuf,
    pub(crate) pool: Pool,
    pub(crate) key: Arc<VerifyingKey>,
    /// Without the signing key there is no writer, only the reason.
    pub(crate) writer: Result<Writer>,
}

impl Store {
    /// Opens a store. The first use creates the folder, the tables and the signing key.
    pub async fn open(location: &Location) -> Result<Self> {
        let (folder, owned) = (&location.folder, location.folder.clone());
        let _lock = off_runtime(move || folder::lock(&owned)).await?;
        let pool = Pool::open(location).await?;
        let key = log_key(&pool, folder).await?;
        let writer = folder::key_for(folder, &key).map(|signing_key| Writer::start(pool.clone(), signing_key));
        Ok(Self { folder: folder.to_owned(), pool, key: Arc::new(key), writer })
    }

    /// Finishes the queued writes and closes the database, for every clone.
    pub async fn close(self) {
        if let Ok(writer) = &self.writer {
            writer.stop().await;
        }
        self.pool.close().await;
    }

    /// The public half of the folder's signing key, if it has one. Creates nothing, and opens no database.
    pub fn trusted_key(folder: &Path) -> Result<Option<VerifyingKey>> {
        Ok(folder::read_key(folder)?.map(|key| key.verifying_key().clone()))
    }

    /// The key that checks this log's checkpoints.
    pub fn verifying_key(&self) -> VerifyingKey {
        VerifyingKey::clone(&self.key)
    }

    /// The latest signed checkpoint.
    pub async fn checkpoint(&self) -> Result<String> {
        Ok(log::head(&mut self.pool.acquire().await?, &self.key).await?.note)
    }

    /// A tile of the log, if it is complete.
    pub async fn tile(&self, tile: Tile) -> Result<Option<Vec<u8>>> {
        log::tile(&mut self.pool.acquire().await?, &self.key, tile).await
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
async fn log_key(pool: &Pool, folder: &Path) -> Result<VerifyingKey> {
    if let Some(key) = log::signer(&mut pool.acquire().await?).await? {
        return Ok(key);
    }
    // Another node may be starting too.
    let mut connection = pool.begin_write().await?;
    if let Some(key) = log::signer(&mut connection).await? {
        return Ok(key);
    }
    if log::leaf_count(&mut connection).await? > 0 {
        return Store::trusted_key(folder)?.ok_or_else(log::no_checkpoint);
    }
    let owned = folder.to_owned();
    let key = off_runtime(move || folder::first_key(&owned)).await?;
    log::sign(&mut connection, &key, &Frontier::default()).await?;
    connection.commit().await?;
    Ok(key.verifying_key().clone())
}

/// Runs blocking or heavy work off the async threads.
pub(crate) async fn off_runtime<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.unwrap_or_else(|error| match error.try_into_panic() {
        Ok(panic) => std::panic::resume_unwind(panic),
        Err(_) => Err(StoreError::Closed),
    })
}
