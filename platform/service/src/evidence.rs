//! Reading stored runs and the log.

use std::path::Path;

use inquest_engine::Report;
use inquest_evidence::{Bundle, Checkpoint, CheckpointError, Item, ItemId, RunId, SealedRun, tile::Tile};
use inquest_store::{Audit, Search};

use crate::{Caller, ErrorCode, Scope, Service, ServiceError, files::read_text};

/// The name that stands for the newest run.
const LATEST: &str = "latest";
/// Either lets a key read its account's runs.
const READERS: &[Scope] = &[Scope::Run, Scope::Audit];

impl Service {
    /// A logged run and its report, by its id or, for one's own, the start or end of its id, or `latest`.
    pub async fn stored_run(&self, caller: &Caller, name: &str) -> Result<(SealedRun, Report), ServiceError> {
        let (account, id) = self.readable_run(caller, name).await?;
        self.load_run(&account, id).await
    }

    pub(crate) async fn load_run(&self, account: &str, id: RunId) -> Result<(SealedRun, Report), ServiceError> {
        let run = self.store().await?.run(account, id).await?.ok_or_else(no_such_run)?;
        let report =
            serde_json::from_str(&run.report_json).map_err(|error| ServiceError::new(ErrorCode::Storage, error))?;
        Ok((run, report))
    }

    /// One item of a logged run, with the exact bytes of its reply.
    pub async fn evidence_item(&self, caller: &Caller, run: &str, item: ItemId) -> Result<Item, ServiceError> {
        let (account, id) = self.readable_run(caller, run).await?;
        self.store().await?.item(&account, id, item).await?.ok_or_else(|| {
            ServiceError::new(ErrorCode::NotFound, format!("run {id} has no item {item}"))
                .with_hint("`inquest evidence show RUN` lists its items")
        })
    }

    /// A logged run as a bundle.
    pub async fn bundle(&self, caller: &Caller, name: &str) -> Result<(RunId, Bundle), ServiceError> {
        let (account, id) = self.readable_run(caller, name).await?;
        Ok((id, self.store().await?.bundle(&account, id).await?.ok_or_else(no_such_run)?))
    }

    /// The log's latest signed checkpoint.
    pub async fn checkpoint(&self) -> Result<String, ServiceError> {
        Ok(self.store().await?.checkpoint().await?)
    }

    /// Checks the whole store and, given a checkpoint saved earlier, that the log still extends it.
    pub async fn audit(&self, caller: &Caller, earlier: Option<&str>) -> Result<Audit, ServiceError> {
        caller.require(Scope::Admin)?;
        Ok(self.store().await?.audit(earlier).await?)
    }

    /// A C2SP tile or bundle of entries, by what follows `tile/` in its path. The log is public.
    pub async fn tile(&self, path: &str) -> Result<Vec<u8>, ServiceError> {
        let missing = || {
            ServiceError::new(ErrorCode::NotFound, "the log has no such tile")
                .with_hint("the checkpoint's size tells which exist; paths are written as in C2SP tlog-tiles")
        };
        self.store().await?.tile(Tile::parse(path).ok_or_else(missing)?).await?.ok_or_else(missing)
    }

    /// The caller's own account and, with the scope audit, those granted to it.
    pub(crate) async fn readable_accounts(&self, caller: &Caller) -> Result<Vec<String>, ServiceError> {
        caller.require_any(READERS)?;
        let own = caller.account();
        let mut accounts =
            if caller.has(Scope::Audit) { self.store().await?.audited_by(own).await? } else { Vec::new() };
        accounts.retain(|account| account != own);
        accounts.push(own.to_owned());
        Ok(accounts)
    }

    /// A logged run that the caller may read, and whose it is. A guest needs its whole id.
    pub(crate) async fn readable_run(&self, caller: &Caller, name: &str) -> Result<(String, RunId), ServiceError> {
        let (name, store, own) = (name.trim().to_lowercase(), self.store().await?, caller.account());
        if let Ok(id) = name.parse() {
            let accounts =
                if caller.is_guest() { vec![own.to_owned()] } else { self.readable_accounts(caller).await? };
            let owner = store.run_owner(id).await?.filter(|owner| accounts.contains(owner));
            return Ok((owner.ok_or_else(no_such_run)?, id));
        }
        caller.require_any(READERS)?;
        let candidates = if name == LATEST {
            let search = Search { accounts: vec![own.to_owned()], limit: 1, ..Search::default() };
            store.search_runs(&search).await?.iter().map(|found| found.run.id).collect()
        } else {
            store.find_runs(own, &name).await?
        };
        match candidates.as_slice() {
            [id] => Ok((own.to_owned(), *id)),
            [] => Err(no_such_run()),
            _ => Err(ServiceError::invalid(format!("{name:?} fits several runs"))
                .with_hint("give the whole id, or its last characters")),
        }
    }
}

/// Reads what `log checkpoint` printed, as text or as JSON. Spaces that an editor left are no part of it.
pub fn read_checkpoint(path: &Path) -> Result<String, ServiceError> {
    let text = read_text(path)?;
    let json = serde_json::from_str::<serde_json::Value>(&text).unwrap_or_default();
    let note = json.get("checkpoint").and_then(|note| note.as_str()).unwrap_or(&text);
    let note: String = note.trim().lines().flat_map(|line| [line.trim(), "\n"]).collect();
    if Checkpoint::open(&note, &[]) == Err(CheckpointError::Malformed) {
        let error = ServiceError::invalid(format!("{} is not a checkpoint", path.display()));
        return Err(error.with_hint("save one with `inquest log checkpoint > FILE`"));
    }
    Ok(note)
}

/// It names no id, so that another account's run is answered byte for byte like a missing one.
pub(crate) fn no_such_run() -> ServiceError {
    ServiceError::new(ErrorCode::NotFound, "there is no run with this id")
        .with_hint("`inquest evidence list` shows the runs")
}
