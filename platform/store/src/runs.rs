use inquest_evidence::{AgentId, Bundle, RunId, RunRecord, SealedRun, Status};
use jiff::Timestamp;
use serde::Serialize;

use crate::{
    Store, StoreError,
    bodies::Bodies,
    entry::Entry,
    error::Result,
    log,
    rows::{self, LeafRow, RunRow},
    sqlite::{self, Connection},
    store::off_runtime,
    table::Row as _,
};

/// Enough to show that a fragment of an id is ambiguous, and what it could mean.
const MAX_MATCHES: i64 = 5;

/// Which runs to list.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RunFilter {
    /// Only runs of the agent with this name, in any version.
    pub agent: Option<String>,
    /// Only runs with this input address. A hex address matches in any case.
    pub address: Option<String>,
    /// The most runs to list.
    pub limit: u32,
}

/// One line of a list of runs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct RunSummary {
    /// The run.
    pub run: RunId,
    /// What ran.
    pub agent: AgentId,
    /// The id of the network that it read.
    pub network: String,
    /// How far it got.
    pub status: Status,
    /// When it started.
    pub started_at: Timestamp,
    /// Its input addresses.
    pub subjects: Vec<String>,
    /// How many items it has.
    pub items: u32,
}

impl Store {
    /// Enters a run in the log, and gives its leaf's position once it is durable.
    ///
    /// `subjects` are the addresses among its inputs, by which [`Self::runs`] finds it.
    pub async fn append_run(&self, run: SealedRun, subjects: Vec<String>) -> Result<u64> {
        let (writer, id, account) = (self.writer()?, run.record.run, run.record.account.clone());
        let refusal = match writer.append(off_runtime(move || Entry::run(&run, subjects)).await?).await {
            Err(error) if error.is_constraint() => error,
            outcome => return outcome,
        };
        self.require_account(&account).await?;
        let is_stored = leaf_of(&mut *self.pool.acquire().await?, &account, id).await?.is_some();
        Err(if is_stored { StoreError::RunExists(id) } else { refusal })
    }

    /// The account's runs, the last stored first.
    pub async fn runs(&self, account: &str, filter: RunFilter) -> Result<Vec<RunSummary>> {
        let mut query = RunRow::select();
        if let Some(address) = &filter.address {
            // The account is tested inside, so that the search starts from the address.
            query.push("WHERE leaf IN (SELECT leaf FROM subjects WHERE account = ").push_bind(account);
            query.push(" AND address = ").push_bind(rows::search_key(address)).push(")");
        } else {
            query.push("WHERE account = ").push_bind(account);
        }
        if let Some(agent) = &filter.agent {
            query.push(" AND agent_name = ").push_bind(agent);
        }
        query.push(" ORDER BY leaf DESC LIMIT ").push_bind(i64::from(filter.limit));
        let rows: Vec<RunRow> = query.build_query_as().fetch_all(&self.pool).await?;
        rows.into_iter().map(|row| summary(&row).ok_or_else(|| unreadable_row(&row.id))).collect()
    }

    /// Up to five of the account's runs whose ids start or end with `id_fragment`, the last stored first.
    pub async fn find_runs(&self, account: &str, id_fragment: &str) -> Result<Vec<RunId>> {
        if let Ok(id) = id_fragment.parse() {
            let leaf = leaf_of(&mut *self.pool.acquire().await?, account, id).await?;
            return Ok(leaf.map(|_| id).into_iter().collect());
        }
        // Also keeps the wildcards of `LIKE` out.
        if id_fragment.is_empty() || !id_fragment.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-') {
            return Ok(Vec::new());
        }
        let fragment = id_fragment.to_ascii_lowercase();
        let sql = "SELECT id FROM runs WHERE account = $1 AND (id LIKE $2 OR id LIKE $3) ORDER BY leaf DESC LIMIT $4";
        let query = sqlx::query_scalar(sql).bind(account).bind(format!("{fragment}%")).bind(format!("%{fragment}"));
        let ids: Vec<String> = query.bind(MAX_MATCHES).fetch_all(&self.pool).await?;
        ids.iter().map(|id| id.parse().map_err(|_| unreadable_row(id))).collect()
    }

    /// One of the account's runs, with every body checked against its hash.
    pub async fn run(&self, account: &str, id: RunId) -> Result<Option<SealedRun>> {
        let mut snapshot = sqlite::begin_snapshot(&self.pool).await?;
        let Some(row) = leaf_of(&mut snapshot, account, id).await? else { return Ok(None) };
        load(&mut snapshot, account, id, &row).await.map(Some)
    }

    /// One of the account's runs, with its proof against the latest checkpoint.
    pub async fn bundle(&self, account: &str, id: RunId) -> Result<Option<Bundle>> {
        let mut snapshot = sqlite::begin_snapshot(&self.pool).await?;
        let Some(row) = leaf_of(&mut snapshot, account, id).await? else { return Ok(None) };
        let leaf = row.to_leaf().ok_or_else(|| unreadable_row(&id.to_string()))?;
        let inclusion = log::prove(&mut snapshot, &self.key, row.leaf.cast_unsigned(), leaf).await?;
        Ok(Some(Bundle::new(load(&mut snapshot, account, id, &row).await?, inclusion)))
    }
}

async fn leaf_of(connection: &mut Connection, account: &str, id: RunId) -> Result<Option<LeafRow>> {
    let mut query = LeafRow::select();
    query.push("WHERE leaf = (SELECT leaf FROM runs WHERE id = $1 AND account = $2)");
    Ok(sqlx::query_as(query.into_sql()).bind(id.to_string()).bind(account).fetch_optional(connection).await?)
}

async fn load(connection: &mut Connection, account: &str, id: RunId, leaf: &LeafRow) -> Result<SealedRun> {
    let mut bodies = Bodies::fetch(connection, [leaf.record.0].into()).await?;
    let record_json = bodies.text(leaf.record.0, &format!("the record of run {id}"))?;
    let record = serde_json::from_str::<RunRecord>(&record_json).ok();
    let record = record.filter(|record| record.run == id && record.account == account);
    let record =
        record.ok_or_else(|| StoreError::Damaged(format!("leaf {} is not the record of run {id}", leaf.leaf)))?;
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

fn summary(row: &RunRow) -> Option<RunSummary> {
    Some(RunSummary {
        run: row.id.parse().ok()?,
        agent: AgentId { name: row.agent_name.clone(), version: row.agent_version.clone(), digest: row.agent_digest.0 },
        network: row.network.clone(),
        status: serde_json::from_value(row.status.as_str().into()).ok()?,
        started_at: rows::timestamp(row.started_at),
        subjects: serde_json::from_str(&row.subjects).ok()?,
        items: row.items.try_into().ok()?,
    })
}

fn unreadable_row(id: &str) -> StoreError {
    StoreError::Damaged(format!("the row of run {id:?} cannot be read"))
}
