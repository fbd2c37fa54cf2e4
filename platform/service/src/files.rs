use std::{fmt::Display, path::Path};

use crate::{ErrorCode, ServiceError};

/// Reads a text file.
pub(crate) fn read_text(path: &Path) -> Result<String, ServiceError> {
    decode_text(&std::fs::read(path).map_err(|error| unreadable(path.display(), error))?, path.display())
}

/// UTF-8, or what the byte order mark says.
pub(crate) fn decode_text(bytes: &[u8], name: impl Display) -> Result<String, ServiceError> {
    match encoding_rs::UTF_8.decode(bytes) {
        (text, _, false) => Ok(text.into_owned()),
        (_, _, true) => Err(unreadable(name, "it is not UTF-8 text").with_hint("save it as UTF-8")),
    }
}

pub(crate) fn unreadable(name: impl Display, cause: impl Display) -> ServiceError {
    ServiceError::new(ErrorCode::InvalidInput, format!("cannot read {name}: {cause}"))
}

/// Reads a text file that need not exist, which then counts as empty.
pub(crate) fn read_optional_text(path: &Path) -> Result<String, ServiceError> {
    // A link that leads nowhere is an error: a policy that was meant to apply must not silently vanish.
    match path.symlink_metadata() {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(String::new()),
        _ => read_text(path),
    }
}
