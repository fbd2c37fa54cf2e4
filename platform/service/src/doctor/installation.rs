//! The configuration, the data folder, the database, the keys and the script engine.

use std::{io, path::Path};

use inquest_store::{Health, Location, Schema};

use super::{Checkup, Works};
use crate::{Service, ServiceError, script_engine::local_script_engine};

const CONFIGURATION: (&str, &str) = ("configuration", "Configuration");
const FOLDER: (&str, &str) = ("data_folder", "Data folder");
const DATABASE: (&str, &str) = ("database", "Database");
const LOG_KEY: (&str, &str) = ("log_key", "Signing key");
const SECRETS_KEY: (&str, &str) = ("secrets_key", "Secrets key");
const SCRIPT_ENGINE: (&str, &str) = ("script_engine", "Script engine");

const NOTHING_IS_STORED: &str = "No run can be stored, so no report is made.";

pub(super) async fn examine(location: &Location, service: Result<&Service, &ServiceError>) -> Vec<Checkup> {
    let mut checks = vec![configuration(service), folder(location)];
    match location.health().await {
        Ok(health) => checks.extend(store(location, health)),
        Err(error) => checks.push(Checkup::new(DATABASE, Works::No, error).needed().or_else(NOTHING_IS_STORED)),
    }
    checks.push(script_engine());
    checks
}

fn configuration(service: Result<&Service, &ServiceError>) -> Checkup {
    let check = match service.map(unusable_settings) {
        Err(error) => Checkup::new(CONFIGURATION, Works::No, &error.message)
            .or_else("Only `verify` works until it is mended. No node was asked."),
        Ok(faults) if faults.is_empty() => {
            Checkup::new(CONFIGURATION, Works::Yes, "the settings and the policy are valid")
        }
        Ok(faults) => {
            Checkup::new(CONFIGURATION, Works::Partly, faults.join("; ")).or_else("What uses these settings fails.")
        }
    };
    check.needed()
}

/// What is wrong with the settings that are read only when they are used.
fn unusable_settings(service: &Service) -> Vec<String> {
    let config = &service.config;
    let of_web =
        config.web.iter().filter_map(|(host, entry)| Some(format!("the key for {host}: {}", entry.key().err()?)));
    let of_model = config.ai.as_ref().and_then(|entry| entry.settings().err()).map(|cause| format!("[ai]: {cause}"));
    let of_mail = config.smtp.as_ref().and_then(|_| service.mailer().err());
    let others = service.open_guard().err().into_iter().chain(of_mail).map(|error| error.message);
    of_web.chain(of_model).chain(others).collect()
}

fn folder(location: &Location) -> Checkup {
    let (path, name) = (&location.folder, location.folder.display());
    let is_written = location.database_url.is_none() || !location.log_key.is_given() && !path.join("log.key").exists();
    match could_write(path) {
        Ok(()) if path.exists() => Checkup::new(FOLDER, Works::Yes, name),
        _ if !is_written => Checkup::new(FOLDER, Works::Yes, format!("nothing has to be written to {name}")),
        Ok(()) => Checkup::new(FOLDER, Works::Yes, format!("{name} will be made on first use")),
        Err(error) => Checkup::new(FOLDER, Works::No, format!("cannot write to {name}: {error}"))
            .or_else(format!("{NOTHING_IS_STORED} INQUEST_HOME names another folder.")),
    }
    .needed()
}

/// Whether the folder, or else the nearest one above it, takes new files.
fn could_write(folder: &Path) -> io::Result<()> {
    let folder = std::path::absolute(folder)?;
    let nearest = folder.ancestors().find(|path| path.symlink_metadata().is_ok()).unwrap_or(&folder);
    if !nearest.is_dir() {
        return Err(io::Error::other(format!("{} is not a folder", nearest.display())));
    }
    #[cfg(unix)]
    rustix::fs::access(nearest, rustix::fs::Access::WRITE_OK | rustix::fs::Access::EXEC_OK)?;
    Ok(())
}

fn store(location: &Location, Health { database, schema, log_key, secrets_key }: Health) -> [Checkup; 3] {
    let kind = if location.database_url.is_some() { "PostgreSQL" } else { "SQLite" };
    let state = match schema {
        Schema::Absent => ", which will be set up on first use",
        Schema::Older => ", which the next command will migrate to this release",
        Schema::Current => "",
    };
    let log_key = match log_key {
        Ok(Some(key)) => {
            Checkup::new(LOG_KEY, Works::Yes, format!("{} signs the log {}", location.log_key, key.name()))
        }
        Ok(None) => Checkup::new(LOG_KEY, Works::Yes, "the log will start on first use"),
        Err(error) => Checkup::new(LOG_KEY, Works::No, error),
    };
    let secrets_key = match secrets_key {
        Ok(true) => Checkup::new(SECRETS_KEY, Works::Yes, &location.secrets_key),
        Ok(false) => Checkup::new(SECRETS_KEY, Works::Yes, "none is needed yet"),
        Err(error) => Checkup::new(SECRETS_KEY, Works::No, error),
    };
    [
        Checkup::new(DATABASE, Works::Yes, format!("{kind}, {database}{state}")).needed(),
        log_key.needed().or_else(NOTHING_IS_STORED),
        secrets_key.or_else("Secrets and destinations cannot be read, and `serve` and `worker` do not start."),
    ]
}

fn script_engine() -> Checkup {
    match local_script_engine() {
        Ok(Some(_)) => Checkup::new(SCRIPT_ENGINE, Works::Yes, "it is here, and has the right hash"),
        Ok(None) => Checkup::new(SCRIPT_ENGINE, Works::Partly, "it is not here yet")
            .or_else("The first agent with a script fetches it from the npm registry. Built-in agents have none."),
        Err(cause) => Checkup::new(SCRIPT_ENGINE, Works::No, cause)
            .or_else("Agents with scripts fail. Built-in agents have none."),
    }
}
