use std::path::Path;

use inquest_engine::{Replay, Report};
use inquest_evidence::{AgentId, Bundle, BundleError, CheckpointError, IntactRun, RunId, VerifyingKey};
use inquest_store::Store;
use serde::Serialize;
use tokio::sync::Semaphore;

use crate::{
    Caller, ErrorCode, Service, ServiceError, engine,
    files::{decode_text, read_text},
};

/// A replay works as hard as its run did, and waits in no queue.
static UPLOAD_REPLAYS: Semaphore = Semaphore::const_new(2);

/// What is known of a bundle that a trusted log signed and nobody changed.
#[derive(Clone, Debug, Serialize)]
pub struct Verification {
    /// Whether its findings were also reached again from its evidence.
    pub replayed: bool,
    /// The parts of which this release has another revision, so that it could not replay.
    pub other_revisions: Vec<String>,
    /// The run.
    pub run: RunId,
    /// What ran.
    pub agent: AgentId,
    /// The release that made it, and that can replay it.
    pub release: String,
    /// The key that vouches for it.
    pub key: VerifyingKey,
    /// Its position in the log.
    pub log_index: u64,
    /// The size of the log at its checkpoint.
    pub log_size: u64,
    /// The items whose hashes were checked.
    pub items: usize,
    /// Its report.
    pub report: Report,
}

/// Checks a bundle's file with no network and no database.
///
/// `key` is a public key or the name of a file that holds one. Without it, only the log in `home` is trusted.
pub async fn verify(file: &Path, key: Option<&str>, home: &Path) -> Result<Verification, ServiceError> {
    let trusted = match key {
        Some(key) => Some(parse_key(key)?),
        None => Store::trusted_key(home)?,
    };
    check(&read_text(file)?, trusted).await
}

impl Service {
    /// Checks an uploaded bundle under `key`, which is never a file's name, or else under this log's.
    pub async fn verify_upload(
        &self,
        caller: &Caller,
        bundle: &[u8],
        key: Option<&str>,
    ) -> Result<Verification, ServiceError> {
        caller.require_account()?;
        let trusted = match key {
            Some(key) => key_in(key, "the key")?,
            None => self.log_key().await?,
        };
        let _turn = UPLOAD_REPLAYS.try_acquire().map_err(|_| {
            ServiceError::new(ErrorCode::Unavailable, "other bundles are being verified")
                .with_hint("try again in a moment")
        })?;
        check(&decode_text(bundle, "the bundle")?, Some(trusted)).await
    }
}

impl Verification {
    /// What was found, in a sentence or two.
    pub fn verdict(&self) -> String {
        if self.replayed {
            return "Verified: the bundle is intact, and a replay of its evidence gives the same report.".to_owned();
        }
        let (parts, release) = (self.other_revisions.join(", "), &self.release);
        format!(
            "Intact, but not replayed: this release has another revision of {parts}. Inquest {release} can replay it."
        )
    }
}

async fn check(bundle: &str, trusted: Option<VerifyingKey>) -> Result<Verification, ServiceError> {
    let failed = |cause: &dyn std::fmt::Display| {
        ServiceError::new(ErrorCode::VerificationFailed, format!("not verified: {cause}"))
    };
    let IntactRun { run, index, checkpoint, key } = Bundle::parse(bundle).and_then(|bundle| bundle.open(trusted.as_slice())).map_err(|error| match error {
        BundleError::Checkpoint(CheckpointError::Untrusted { .. }) => {
            failed(&error).with_hint("get the key from the log's operator (`inquest log key`), not from whoever sent the bundle, and pass it with --key")
        }
        _ => failed(&error),
    })?;
    let other_revisions = match engine().replay(&run).await.map_err(|error| failed(&error))? {
        Replay::Reproduced => Vec::new(),
        Replay::OtherRevision(parts) => parts,
    };
    Ok(Verification {
        replayed: other_revisions.is_empty(),
        other_revisions,
        run: run.record.run,
        agent: run.record.agent,
        release: run.record.release,
        key,
        log_index: index,
        log_size: checkpoint.size,
        items: run.bodies.len(),
        report: serde_json::from_str(&run.report_json).map_err(|error| failed(&error))?,
    })
}

fn parse_key(key_or_path: &str) -> Result<VerifyingKey, ServiceError> {
    let path = Path::new(key_or_path);
    let text = if path.is_file() { read_text(path)? } else { key_or_path.to_owned() };
    key_in(&text, "--key")
}

fn key_in(text: &str, label: &str) -> Result<VerifyingKey, ServiceError> {
    text.trim().trim_matches(['"', '\'']).parse().map_err(|error| {
        ServiceError::new(ErrorCode::InvalidInput, format!("{label}: {error}")).with_hint("`inquest log key` prints it")
    })
}
