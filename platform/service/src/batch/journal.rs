//! What an unfinished batch has done so far: a file in the data folder, with a line for each report.

use std::{
    fs::{self, DirBuilder, File, TryLockError},
    io::{self, Read, Write},
    path::{Path, PathBuf},
    time::Duration,
};

use inquest_evidence::Digest;

use super::{BatchJob, summary::Summary};
use crate::{ErrorCode, ServiceError, stored::to_json};

const FOLDER: &str = "batches";
/// How long a report may stand in for a new one.
pub(super) const LIFETIME: Duration = Duration::from_secs(24 * 60 * 60);

/// It is locked for as long as it is open. It is not synced: a line that a power cut loses only costs a run.
pub(super) struct Journal {
    file: File,
    path: PathBuf,
}

impl Journal {
    /// Opens or starts the journal of this batch, and gives its entries.
    pub(super) fn open(home: &Path, batch: Digest) -> Result<(Self, Vec<(BatchJob, Summary)>), ServiceError> {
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
        let entries = bytes.split(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok());
        remove_abandoned(&folder);
        Ok((Self { file, path }, entries.collect()))
    }

    pub(super) fn record(&mut self, job: &BatchJob, summary: &Summary) -> Result<(), ServiceError> {
        // The break comes first, to end a line that was cut short.
        let line = format!("\n{}", to_json(&(job, summary)));
        self.file.write_all(line.as_bytes()).map_err(|error| unusable(&self.path, error))
    }

    pub(super) fn clear(&mut self) -> Result<(), ServiceError> {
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
