//! The data folder's lock and private files.

use std::{
    fs::{self, DirBuilder, File, OpenOptions},
    io::{self, ErrorKind, Write as _},
    path::Path,
};

use crate::{StoreError, error::Result};

const LOCK_FILE: &str = "setup.lock";

/// Creates the folder if needed, for its owner alone.
pub(crate) fn create(folder: &Path) -> Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder).map_err(|error| match error.kind() {
        ErrorKind::AlreadyExists => StoreError::file(folder, "it is not a folder"),
        _ => StoreError::file(folder, error),
    })
}

/// Creates the folder if needed, and waits until no other command is setting it up. Dropping the file unlocks.
pub(crate) fn lock(folder: &Path) -> Result<File> {
    create(folder)?;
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

/// Replaces a private file, whole or not at all.
pub(crate) fn write_durably(path: &Path, line: &str) -> io::Result<()> {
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
