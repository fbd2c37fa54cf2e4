use inquest_evidence::{Bundle, Inclusion, Item, ItemId, RunId, RunRecord, SealedRun};

use crate::{
    RemainingItem, Remains, Store, StoreError,
    bodies::Bodies,
    database::{Connection, Statement},
    entry::Entry,
    error::Result,
    log,
    rows::{self, LeafRow},
    store::off_runtime,
    table::Row as _,
};

impl Store {
    /// Enters a run in the log, and gives its leaf's position once it is durable.
    pub async fn append_run(&self, run: SealedRun) -> Result<u64> {
        let (writer, id, account) = (self.writer()?, run.record.run, run.record.account.clone());
        let refusal = match writer.append(Entry::run(run.into()).await?).await {
            Err(error) if error.is_constraint() => error,
            outcome => return outcome,
        };
        self.require_account(&account).await?;
        let is_stored = leaf_of(&mut self.pool.acquire().await?, &account, id).await?.is_some();
        Err(if is_stored { StoreError::RunExists(id) } else { refusal })
    }

    /// One of the account's runs, with every body checked against its hash.
    pub async fn run(&self, account: &str, id: RunId) -> Result<Option<SealedRun>> {
        let mut snapshot = self.pool.begin_snapshot().await?;
        let Some(row) = leaf_of(&mut snapshot, account, id).await? else { return Ok(None) };
        load(&mut snapshot, account, id, &row).await.map(Some)
    }

    /// One item of one of the account's runs. The other bodies are not read.
    pub async fn item(&self, account: &str, run: RunId, id: ItemId) -> Result<Option<Item>> {
        let mut snapshot = self.pool.begin_snapshot().await?;
        let Some(row) = leaf_of(&mut snapshot, account, run).await? else { return Ok(None) };
        let (record, _) = load_record(&mut snapshot, account, run, &row).await?;
        let Some(header) = record.items.into_iter().find(|item| item.id == id) else { return Ok(None) };
        let mut bodies = Bodies::fetch(&mut snapshot, [header.sha256].into()).await?;
        Ok(Some(Item { body: bodies.bytes(header.sha256, &format!("item {id} of run {run}"))?, header }))
    }

    /// One of the account's runs, with its proof against the latest checkpoint.
    pub async fn bundle(&self, account: &str, id: RunId) -> Result<Option<Bundle>> {
        Ok(self.proven_run(account, id, None).await?.map(|(run, inclusion)| Bundle::new(run, inclusion)))
    }

    /// One of the account's runs, with its proof against the checkpoint of this size, or the latest.
    pub async fn proven_run(
        &self,
        account: &str,
        id: RunId,
        size: Option<u64>,
    ) -> Result<Option<(SealedRun, Inclusion)>> {
        let mut snapshot = self.pool.begin_snapshot().await?;
        let Some(row) = leaf_of(&mut snapshot, account, id).await? else { return Ok(None) };
        let leaf = row.to_leaf().ok_or_else(|| unreadable_row(&id.to_string()))?;
        let inclusion = log::prove(&mut snapshot, size, row.leaf.cast_unsigned(), leaf).await?;
        self.witness.observe(&mut snapshot).await?;
        Ok(Some((load(&mut snapshot, account, id, &row).await?, inclusion)))
    }

    /// Fails with [`StoreError::Expired`] if this run of the account has expired.
    pub async fn require_unexpired(&self, account: &str, id: RunId) -> Result<()> {
        let mut snapshot = self.pool.begin_snapshot().await?;
        let Some(row) = leaf_of(&mut snapshot, account, id).await? else { return Ok(()) };
        load_record(&mut snapshot, account, id, &row).await.map(drop)
    }

    /// The account whose run this is, if it is in the log.
    pub async fn run_owner(&self, id: RunId) -> Result<Option<String>> {
        let query = Statement::new("SELECT account FROM runs WHERE id = $1").bind(id.to_string());
        query.value(&self.pool).await
    }

    /// The size and the note of the checkpoint of this size, or of the latest.
    pub async fn checkpoint_at(&self, size: Option<u64>) -> Result<Option<(u64, String)>> {
        let mut connection = self.pool.acquire().await?;
        let row = log::checkpoint_at(&mut connection, size).await?;
        self.witness.observe(&mut connection).await?;
        Ok(row.map(|row| (row.size.cast_unsigned(), row.note)))
    }
}

async fn leaf_of(connection: &mut Connection, account: &str, id: RunId) -> Result<Option<LeafRow>> {
    let query = LeafRow::select("WHERE leaf = (SELECT leaf FROM runs WHERE id = $1 AND account = $2)");
    query.bind(id.to_string()).bind(account).optional(connection).await
}

/// An expired run fails here even if others keep all its bodies, so that it tells nothing of them.
async fn load_record(
    connection: &mut Connection,
    account: &str,
    id: RunId,
    leaf: &LeafRow,
) -> Result<(RunRecord, String)> {
    let mut bodies = Bodies::fetch(connection, [leaf.record.0].into()).await?;
    let record_json = bodies.text(leaf.record.0, &format!("the record of run {id}"))?;
    let record = serde_json::from_str::<RunRecord>(&record_json).ok();
    let record = record.filter(|record| record.run == id && record.account == account);
    let record =
        record.ok_or_else(|| StoreError::Damaged(format!("leaf {} is not the record of run {id}", leaf.leaf)))?;
    let expiry = Statement::new("SELECT expired_at FROM runs WHERE leaf = $1").bind(leaf.leaf);
    let Some(expired_at) = expiry.value::<Option<i64>>(connection).await?.flatten().map(rows::timestamp) else {
        return Ok((record, record_json));
    };
    let items = record.items.iter().map(|item| RemainingItem { id: item.id, sha256: item.sha256 }).collect();
    let remains = Remains { run: id, expired_at, record: leaf.record.0, report: record.report, items };
    Err(StoreError::Expired(Box::new(remains)))
}

async fn load(connection: &mut Connection, account: &str, id: RunId, leaf: &LeafRow) -> Result<SealedRun> {
    let (record, record_json) = load_record(connection, account, id, leaf).await?;
    let digests = record.items.iter().map(|item| item.sha256).chain([record.agent.digest, record.report]);
    let digests = digests.chain(record.guests.modules.iter().copied()).collect();
    let mut bodies = Bodies::fetch(connection, digests).await?;
    off_runtime(move || {
        let declaration = bodies.text(record.agent.digest, &format!("the declaration of run {id}"))?;
        let report_json = bodies.text(record.report, &format!("the report of run {id}"))?;
        let modules = bodies.modules(&record.guests.modules)?;
        let items = record.items.iter().map(|item| bodies.bytes(item.sha256, &format!("item {} of run {id}", item.id)));
        let bodies = items.collect::<Result<_>>()?;
        Ok(SealedRun { record, record_json, declaration, report_json, bodies, modules })
    })
    .await
}

pub(crate) fn unreadable_row(id: &str) -> StoreError {
    StoreError::Damaged(format!("the row of run {id:?} cannot be read"))
}
