use std::path::Path;

use crate::{ErrorCode, ServiceError};

/// Reads a text file: UTF-8, or what its byte order mark says.
pub(crate) fn read_text(path: &Path) -> Result<String, ServiceError> {
    let unreadable = |cause: &dyn std::fmt::Display| {
        ServiceError::new(ErrorCode::InvalidInput, format!("cannot read {}: {cause}", path.display()))
    };
    let bytes = std::fs::read(path).map_err(|error| unreadable(&error))?;
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) => Ok(text.into_owned()),
        (_, _, true) => Err(unreadable(&"it is not UTF-8 text").with_hint("save it as UTF-8")),
    }
}

/// The same for a file that need not exist, which then counts as empty.
pub(crate) fn read_optional_text(path: &Path) -> Result<String, ServiceError> {
    // A link that leads nowhere is an error: a policy that was meant to apply must not silently vanish.
    match path.symlink_metadata() {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(String::new()),
        _ => read_text(path),
    }
}
