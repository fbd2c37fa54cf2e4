use std::path::PathBuf;

use clap::Subcommand;
use inquest_engine::text::count;
use inquest_service::{Copied, DatabaseUrl, EXPIRY_IS_PAUSED, Restore};

use super::{Ended, keys::add_key_from, secret::read_value};
use crate::{Exit, client::Client, output::Output};

#[derive(Subcommand)]
pub(crate) enum DatabaseCommand {
    /// Move the data folder's SQLite database into an empty PostgreSQL database
    Move {
        /// postgres://USER:PASSWORD@HOST/DATABASE, or `-` to read it from standard input or a prompt
        #[arg(env = "INQUEST_DATABASE_URL", hide_env_values = true)]
        url: String,
    },
    /// Write the database, as of one moment, to a new file. Servers can go on
    Backup {
        /// It holds no key, so save those too
        file: PathBuf,
    },
    /// Fill an empty database from a backup, and go on under a new signing key
    Restore {
        /// A file from `inquest database backup`, made on either kind of database
        file: PathBuf,
        /// Go on under the old key. Safe only if the log signed nothing after the backup
        #[arg(long)]
        keep_key: bool,
        /// No node will use the database that was backed up again, so its key can be taken from it
        #[arg(long)]
        original_is_gone: bool,
    },
}

pub(super) async fn dispatch(client: &Client, command: DatabaseCommand, output: Output) -> Ended {
    let service = client.require_local("`inquest database`")?;
    match command {
        DatabaseCommand::Move { url } => {
            let url = if url == "-" { read_value("the database's URL")? } else { url };
            let moved = service.move_database(&DatabaseUrl(url.trim().to_owned())).await?;
            let next = "Set INQUEST_DATABASE_URL for every command from now on, and restart the servers with it.";
            let done = format!("{} now in {}, and passed its audit there.", log_of(&moved), moved.destination);
            output.lines(&moved, [done.as_str(), next])?;
        }
        DatabaseCommand::Backup { file } => {
            let saved = service.back_up(&file).await?;
            output.lines(&saved, [format!("{} saved in {}.", log_of(&saved), saved.destination)])?;
            output.note("The signing key, the secrets key and the configuration are not in it.");
        }
        DatabaseCommand::Restore { file, keep_key, original_is_gone } => {
            let restored = service.restore(&file, Restore { keeps_key: keep_key, original_is_gone }).await?;
            let done = format!("{} restored to {}, and passed its audit.", log_of(&restored), restored.destination);
            let key = restored.new_key.as_ref().map(|key| format!("It goes on under a new key: {key}"));
            let file = restored.new_key_file.as_deref().map(add_key_from);
            output.lines(&restored, [done].into_iter().chain(key).chain(file))?;
            output.note(EXPIRY_IS_PAUSED);
        }
    }
    Ok(Exit::Success)
}

fn log_of(copied: &Copied) -> String {
    format!("The log, with {}, is", count(copied.leaves as usize, "record"))
}
