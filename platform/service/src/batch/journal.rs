//! What an unfinished batch has done so far: a file in the data folder, with a line for each change to a job.

use std::{
    collections::HashMap,
    fs::{self, DirBuilder, File, TryLockError},
    io::{self, Read, Write},
    path::{Path, PathBuf},
    time::Duration,
};

use inquest_evidence::Digest;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{BatchJob, summary::Summary};
use crate::{ErrorCode, ServiceError, stored::to_json};

const FOLDER: &str = "batches";
/// How long a report may stand in for a new one.
pub(super) const LIFETIME: Duration = Duration::from_secs(24 * 60 * 60);

/// How a job stands. Its last entry counts.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Entry {
    /// Written before the run is asked for. Until another entry follows, that run may exist, and be paid for.
    Asked(Request),
    Reported(Box<Summary>),
    /// Its run ended, and found out nothing.
    Failed,
}

/// One request for a run, however often it is sent.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Request {
    pub(super) idempotency_key: String,
    pub(super) time: Timestamp,
}

/// It is locked for as long as it is open. It is not synced: a line that a power cut loses only costs a run.
pub(super) struct Journal {
    file: File,
    path: PathBuf,
}

impl Journal {
    /// Opens or starts the journal of this batch, and gives each job's last entry.
    pub(super) fn open(home: &Path, batch: Digest) -> Result<(Self, HashMap<BatchJob, Entry>), ServiceError> {
        let folder = home.join(FOLDER);
        let path = folder.join(format!("{batch}.jsonl"));
        let failed = |error| unusable(&path, error);
        let mut builder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(&folder).map_err(failed)?;
        let mut file = File::options().read(true).append(true).create(true).open(&path).map_err(failed)?;
        file.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => ServiceError::new(ErrorCode::Conflict, "this batch is running already")
                .with_hint("wait for it to end, or stop it"),
            TryLockError::Error(error) => failed(error),
        })?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).map_err(failed)?;
        // A line that a crash cut short is passed over, and its report made again.
        let lines = bytes.split(|byte| *byte == b'\n');
        let entries = lines.filter_map(|line| serde_json::from_slice::<(BatchJob, Entry)>(line).ok());
        remove_abandoned(&folder);
        Ok((Self { file, path }, entries.collect()))
    }

    pub(super) fn record(&self, job: &BatchJob, entry: &Entry) -> Result<(), ServiceError> {
        // The break comes first, to end a line that was cut short.
        let line = format!("\n{}", to_json(&(job, entry)));
        (&self.file).write_all(line.as_bytes()).map_err(|error| unusable(&self.path, error))
    }

    pub(super) fn clear(&self) -> Result<(), ServiceError> {
        self.file.set_len(0).map_err(|error| unusable(&self.path, error))
    }

    pub(super) fn remove(self) -> Result<(), ServiceError> {
        fs::remove_file(&self.path).map_err(|error| unusable(&self.path, error))
    }
}

/// Removes the journals that are too old to be of use, unless they are open. Failing to costs only space.
fn remove_abandoned(folder: &Path) {
    for path in fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()) {
        let Ok(file) = File::open(&path) else { continue };
        let age = file.metadata().and_then(|it| it.modified()).ok().and_then(|time| time.elapsed().ok());
        if age > Some(LIFETIME) && file.try_lock().is_ok() {
            let _ = fs::remove_file(path);
        }
    }
}

fn unusable(path: &Path, error: io::Error) -> ServiceError {
    ServiceError::new(ErrorCode::Storage, format!("cannot keep the batch's progress in {}: {error}", path.display()))
}
