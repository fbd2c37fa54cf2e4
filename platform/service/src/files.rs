use std::{
    fmt::Display,
    fs::File,
    io::{self, Read},
    path::Path,
};

use crate::ServiceError;

/// Reads a text file.
pub(crate) fn read_text(path: &Path) -> Result<String, ServiceError> {
    decode_text(&std::fs::read(path).map_err(|error| unreadable(path.display(), error))?, path.display())
}

/// Reads a text file that the user names, or standard input for `-`.
pub fn read_input(path: &Path) -> Result<String, ServiceError> {
    let (name, bytes) = read_start(path, u64::MAX)?;
    decode_text(&bytes, name)
}

/// What errors call such a file, and up to `most` of its bytes.
pub(crate) fn read_start(path: &Path, most: u64) -> Result<(String, Vec<u8>), ServiceError> {
    let mut bytes = Vec::new();
    let (name, read) = if path == "-" {
        ("standard input".to_owned(), io::stdin().take(most).read_to_end(&mut bytes))
    } else {
        (path.display().to_string(), File::open(path).and_then(|file| file.take(most).read_to_end(&mut bytes)))
    };
    read.map_err(|error| unreadable(&name, error))?;
    Ok((name, bytes))
}

/// UTF-8, or what the byte order mark says.
pub(crate) fn decode_text(bytes: &[u8], name: impl Display) -> Result<String, ServiceError> {
    match encoding_rs::UTF_8.decode(bytes) {
        (text, _, false) => Ok(text.into_owned()),
        (_, _, true) => Err(unreadable(name, "it is not UTF-8 text").with_hint("save it as UTF-8")),
    }
}

pub(crate) fn unreadable(name: impl Display, cause: impl Display) -> ServiceError {
    ServiceError::invalid(format!("cannot read {name}: {cause}"))
}

/// Reads a text file that need not exist, which then counts as empty.
pub(crate) fn read_optional_text(path: &Path) -> Result<String, ServiceError> {
    // A link that leads nowhere is an error: a policy that was meant to apply must not silently vanish.
    match path.symlink_metadata() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(String::new()),
        _ => read_text(path),
    }
}
