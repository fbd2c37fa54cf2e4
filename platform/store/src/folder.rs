//! The data folder's lock and keys.

use std::{
    fs::{self, DirBuilder, File, OpenOptions},
    io::{self, ErrorKind, Write as _},
    path::Path,
};

use inquest_evidence::{SigningKey, VerifyingKey};

use crate::{StoreError, error::Result};

const LOCK_FILE: &str = "setup.lock";
const KEY_FILE: &str = "log.key";
const SECRETS_KEY_FILE: &str = "secrets.key";

/// Creates the folder if needed, and waits until no other command is setting it up. Dropping the file unlocks.
pub(crate) fn lock(folder: &Path) -> Result<File> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder).map_err(|error| match error.kind() {
        ErrorKind::AlreadyExists => StoreError::file(folder, "it is not a folder"),
        _ => StoreError::file(folder, error),
    })?;
    let path = folder.join(LOCK_FILE);
    let file = private_file().create(true).open(&path).map_err(StoreError::io(&path))?;
    file.lock().map_err(StoreError::io(&path))?;
    Ok(file)
}

/// Options for writing a file that, if new, only its owner can read.
pub(crate) fn private_file() -> OpenOptions {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true);
    options
}

pub(crate) fn read_key(folder: &Path) -> Result<Option<SigningKey>> {
    read_optional(&folder.join(KEY_FILE), str::parse)
}

/// The key that encrypts secrets, if one was ever set.
pub(crate) fn secrets_key(folder: &Path) -> Result<Option<[u8; 32]>> {
    read_optional(&folder.join(SECRETS_KEY_FILE), |text| hex::FromHex::from_hex(text.trim()))
}

pub(crate) fn secrets_key_or_new(folder: &Path, new: [u8; 32]) -> Result<[u8; 32]> {
    let _lock = lock(folder)?;
    if let Some(key) = secrets_key(folder)? {
        return Ok(key);
    }
    let path = folder.join(SECRETS_KEY_FILE);
    write_durably(&path, &hex::encode(new)).map(|()| new).map_err(StoreError::io(&path))
}

fn read_optional<T, E: ToString>(path: &Path, parse: impl Fn(&str) -> Result<T, E>) -> Result<Option<T>> {
    match fs::read_to_string(path) {
        Ok(text) => parse(&text).map(Some).map_err(|error| StoreError::file(path, error)),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(StoreError::file(path, error)),
    }
}

/// The folder's key, if it is the one that signed the log.
pub(crate) fn key_for(folder: &Path, signer: &VerifyingKey) -> Result<SigningKey> {
    match read_key(folder)? {
        Some(key) if key.verifying_key() == signer => Ok(key),
        Some(_) => Err(StoreError::KeyMismatch(folder.join(KEY_FILE))),
        None => Err(StoreError::KeyMissing(folder.join(KEY_FILE))),
    }
}

/// The key for a log that has signed nothing yet. One left by an interrupted first start is kept.
pub(crate) fn first_key(folder: &Path) -> Result<SigningKey> {
    if let Some(key) = read_key(folder)? {
        return Ok(key);
    }
    let (path, text) = (folder.join(KEY_FILE), SigningKey::generate()?);
    write_durably(&path, &text).map_err(StoreError::io(&path))?;
    text.parse().map_err(|error| StoreError::file(&path, error))
}

fn write_durably(path: &Path, line: &str) -> io::Result<()> {
    let unfinished = path.with_added_extension("new");
    let mut file = private_file().create(true).truncate(true).open(&unfinished)?;
    writeln!(file, "{line}")?;
    file.sync_all()?;
    fs::rename(unfinished, path)?;
    // Makes the rename durable. Only Unix can open a folder as a file.
    #[cfg(unix)]
    path.parent().map(|folder| File::open(folder)?.sync_all()).transpose()?;
    Ok(())
}
