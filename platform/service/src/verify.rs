use std::path::Path;

use inquest_engine::{Replay, Report};
use inquest_evidence::{
    AgentId, Bundle, BundleError, CheckpointError, IntactRun, Item, RunId, TrustedKeys, VerifyingKey,
};
use inquest_store::Location;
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
    /// Whether that key is known to be retired.
    pub key_retired: bool,
    /// Its position in the log.
    pub log_index: u64,
    /// The size of the log at its checkpoint.
    pub log_size: u64,
    /// The items whose hashes were checked.
    pub items: usize,
    /// Its report.
    pub report: Report,
    #[serde(skip)]
    pub(crate) evidence: Vec<Item>,
}

/// Checks a bundle's file with no network and no database.
///
/// `key` is what `log key` prints, or the name of a file that holds it. Without it, only the keys at `home` are trusted.
pub async fn verify(file: &Path, key: Option<&str>, home: &Location) -> Result<Verification, ServiceError> {
    let given = key.map(parse_key).transpose()?;
    let bundle = Bundle::parse(&read_text(file)?).map_err(failed)?;
    // The origin only names our own keys, and their signature covers it.
    let trusted = given.map_or_else(|| home.trusted_keys(bundle.origin()), Ok)?;
    check(bundle, &trusted).await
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
        check(Bundle::parse(&decode_text(bundle, "the bundle")?).map_err(failed)?, &trusted).await
    }
}

impl Verification {
    /// What was found, in a sentence or two.
    pub fn verdict(&self) -> String {
        let retired = if self.key_retired {
            " Its key is retired: a new export of the run would rest on the key in force."
        } else {
            ""
        };
        if self.replayed {
            return format!(
                "Verified: the bundle is intact, and a replay of its evidence gives the same report.{retired}"
            );
        }
        let (parts, release) = (self.other_revisions.join(", "), &self.release);
        format!(
            "Intact, but not replayed: this release has another revision of {parts}. Inquest {release} can replay it.{retired}"
        )
    }
}

fn failed(cause: impl std::fmt::Display) -> ServiceError {
    ServiceError::new(ErrorCode::VerificationFailed, format!("not verified: {cause}"))
}

async fn check(bundle: Bundle, trusted: &TrustedKeys) -> Result<Verification, ServiceError> {
    let IntactRun { run, index, checkpoint, key } = bundle.open(trusted).map_err(|error| match error {
        BundleError::Checkpoint(CheckpointError::Untrusted { .. }) => failed(error).with_hint(
            "get the key from the log's operator (`inquest log key`), not from whoever sent the bundle, and pass it \
             with --key. If the log's key was rotated, get it anew, or ask for a new export of the run",
        ),
        _ => failed(error),
    })?;
    let other_revisions = match engine().replay(&run).await.map_err(failed)? {
        Replay::Reproduced => Vec::new(),
        Replay::OtherRevision(parts) => parts,
    };
    Ok(Verification {
        replayed: other_revisions.is_empty(),
        other_revisions,
        run: run.record.run,
        agent: run.record.agent,
        release: run.record.release,
        key_retired: trusted.is_retired(&key),
        key,
        log_index: index,
        log_size: checkpoint.size,
        items: run.bodies.len(),
        report: serde_json::from_str(&run.report_json).map_err(failed)?,
        evidence: run.record.items.into_iter().zip(run.bodies).map(|(header, body)| Item { header, body }).collect(),
    })
}

fn parse_key(key_or_path: &str) -> Result<TrustedKeys, ServiceError> {
    let path = Path::new(key_or_path);
    if path.is_file() { key_in(&read_text(path)?, "--key") } else { key_in(key_or_path, "--key names no file") }
}

fn key_in(text: &str, label: &str) -> Result<TrustedKeys, ServiceError> {
    text.trim()
        .trim_matches(['"', '\''])
        .parse()
        .map_err(|error| ServiceError::invalid(format!("{label}: {error}")).with_hint("`inquest log key` prints it"))
}
