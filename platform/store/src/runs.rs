use inquest_evidence::{Bundle, Inclusion, Item, ItemId, RunId, RunRecord, SealedRun};

use crate::{
    Store, StoreError,
    bodies::Bodies,
    database::{Connection, Statement},
    entry::Entry,
    error::Result,
    log,
    rows::LeafRow,
    store::off_runtime,
    table::Row as _,
};

/// Enough to show that a fragment of an id is ambiguous, and what it could mean.
const MAX_MATCHES: i64 = 5;

impl Store {
    /// Enters a run in the log, and gives its leaf's position once it is durable.
    pub async fn append_run(&self, run: SealedRun) -> Result<u64> {
        let (writer, id, account) = (self.writer()?, run.record.run, run.record.account.clone());
        let refusal = match writer.append(off_runtime(move || Entry::run(&run)).await?).await {
            Err(error) if error.is_constraint() => error,
            outcome => return outcome,
        };
        self.require_account(&account).await?;
        let is_stored = leaf_of(&mut self.pool.acquire().await?, &account, id).await?.is_some();
        Err(if is_stored { StoreError::RunExists(id) } else { refusal })
    }

    /// Up to five of the account's runs whose ids start or end with `id_fragment`, the last stored first.
    pub async fn find_runs(&self, account: &str, id_fragment: &str) -> Result<Vec<RunId>> {
        if let Ok(id) = id_fragment.parse() {
            let leaf = leaf_of(&mut self.pool.acquire().await?, account, id).await?;
            return Ok(leaf.map(|_| id).into_iter().collect());
        }
        // Also keeps the wildcards of `LIKE` out.
        if id_fragment.is_empty() || !id_fragment.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-') {
            return Ok(Vec::new());
        }
        let fragment = id_fragment.to_ascii_lowercase();
        let sql = "SELECT id FROM runs WHERE account = $1 AND (id LIKE $2 OR id LIKE $3) ORDER BY leaf DESC LIMIT $4";
        let query = Statement::new(sql).bind(account).bind(format!("{fragment}%")).bind(format!("%{fragment}"));
        let ids: Vec<String> = query.bind(MAX_MATCHES).column(&self.pool).await?;
        ids.iter().map(|id| id.parse().map_err(|_| unreadable_row(id))).collect()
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
        let inclusion = log::prove(&mut snapshot, &self.key, size, row.leaf.cast_unsigned(), leaf).await?;
        Ok(Some((load(&mut snapshot, account, id, &row).await?, inclusion)))
    }

    /// The account whose run this is, if it is in the log.
    pub async fn run_owner(&self, id: RunId) -> Result<Option<String>> {
        let query = Statement::new("SELECT account FROM runs WHERE id = $1").bind(id.to_string());
        query.value(&self.pool).await
    }

    /// The size and the note of the checkpoint of this size, or of the latest.
    pub async fn checkpoint_at(&self, size: Option<u64>) -> Result<Option<(u64, String)>> {
        let row = log::checkpoint_at(&mut self.pool.acquire().await?, size).await?;
        Ok(row.map(|row| (row.size.cast_unsigned(), row.note)))
    }
}

async fn leaf_of(connection: &mut Connection, account: &str, id: RunId) -> Result<Option<LeafRow>> {
    let query = LeafRow::select("WHERE leaf = (SELECT leaf FROM runs WHERE id = $1 AND account = $2)");
    query.bind(id.to_string()).bind(account).optional(connection).await
}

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
    Ok((record, record_json))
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
