//! Making and changing the log's key and the secrets key.

use std::path::{Path, PathBuf};

use clap::Args;
use inquest_evidence::{RotationReason, SigningKey};
use inquest_service::{EXPIRY_IS_PAUSED, ErrorCode, Rotated, ServiceError, new_secrets_key, save_key};
use serde_json::json;

use crate::{client::Client, output::Output};

#[derive(Args)]
pub(crate) struct NewKey {
    /// Save it in this new file, which only you can read, and do not print it
    #[arg(short = 'o', long = "output", value_name = "FILE")]
    file: Option<PathBuf>,
}

#[derive(Args)]
pub(crate) struct Rotation {
    /// Somebody else may hold the keys so far: stop trusting them, also for old bundles
    #[arg(long)]
    leaked: bool,
    /// The database was put back to an earlier state by other means than `inquest database restore`
    #[arg(long, conflicts_with = "leaked")]
    restored: bool,
}

impl NewKey {
    pub(super) fn for_log(self, output: Output) -> Result<(), ServiceError> {
        self.give(&SigningKey::generate().map_err(|error| ServiceError::new(ErrorCode::Internal, error))?, output)
    }

    pub(super) fn for_secrets(self, output: Output) -> Result<(), ServiceError> {
        self.give(&new_secrets_key()?, output)
    }

    fn give(self, key: &str, output: Output) -> Result<(), ServiceError> {
        let Some(file) = self.file else { return output.lines(&json!({ "key": key }), [key]) };
        save_key(&file, key)?;
        let file = file.display().to_string();
        output.lines(&json!({ "file": file }), [format!("The key is in {file}. Keep it secret, and keep a copy.")])
    }
}

impl Rotation {
    pub(super) async fn run(self, client: &Client, output: Output) -> Result<(), ServiceError> {
        let service = client.require_local("`inquest log rotate`")?;
        let (reason, old_bundles) = match self {
            Self { leaked: true, .. } => (RotationReason::Leaked, "Bundles under earlier keys must be exported anew."),
            Self { restored: true, .. } => (RotationReason::Restored, "Old bundles still verify."),
            _ => (RotationReason::Routine, "Old bundles still verify."),
        };
        let Rotated { handover, key_file, follows_rollback } = service.rotate_log_key(reason).await?;
        let key = service.log_key().await?.to_string();
        let lines = [
            format!("The log is handed over to a new key at entry {}. {old_bundles}", handover.size),
            "Back up the new key. Other nodes take no runs until they have it.".to_owned(),
            "Give this to those who verify:".to_owned(),
            format!("  {key}"),
        ];
        let lines = lines.into_iter().chain(key_file.as_deref().map(add_key_from));
        output.lines(&json!({ "key": key, "handover": handover, "new_key_file": key_file }), lines)?;
        if follows_rollback {
            output.note(EXPIRY_IS_PAUSED);
        }
        Ok(())
    }
}

/// What to do with a key that Inquest made beside the given ones.
pub(super) fn add_key_from(file: &Path) -> String {
    format!("The new key is only in {}. Add it as the last line of the given keys, on every node.", file.display())
}
