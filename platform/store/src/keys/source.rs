//! Where a private key is kept: in the data folder, in another file, or in a variable.

use std::{
    env, fmt, fs,
    io::ErrorKind,
    path::{Path, PathBuf},
};

use crate::{StoreError, error::Result, folder};

/// Where one kind of key is read from. What a variable holds is never shown.
#[derive(Clone)]
pub struct KeySource {
    variable: &'static str,
    /// The data folder's file: the default, and the only place that Inquest writes to.
    own_file: PathBuf,
    given_text: Option<String>,
    given_file: Option<PathBuf>,
}

impl KeySource {
    pub(crate) fn new(variable: &'static str, own_file: PathBuf) -> Self {
        Self { variable, own_file, given_text: None, given_file: None }
    }

    /// With what its variable, or that name with `_FILE`, gives. An empty variable counts as unset.
    pub(crate) fn or_environment(self) -> Self {
        let set = |name: &str| env::var_os(name).filter(|value| !value.to_string_lossy().trim().is_empty());
        Self {
            given_text: set(self.variable).map(|text| text.to_string_lossy().into_owned()),
            given_file: set(&format!("{}_FILE", self.variable)).map(PathBuf::from),
            ..self
        }
    }

    /// Whether the key comes from the operator, so that Inquest never makes or changes it.
    pub fn is_given(&self) -> bool {
        self.given_text.is_some() || self.given_file.is_some()
    }

    /// Reads and parses it anew. `None` if it is the data folder's file, and that does not exist.
    pub(crate) fn read<T, E: ToString>(&self, parse: impl FnOnce(&str) -> Result<T, E>) -> Result<Option<T>> {
        let bytes = match (&self.given_text, &self.given_file) {
            (Some(_), Some(_)) => return Err(self.fault(format!("{}_FILE is set too; set only one", self.variable))),
            (Some(text), None) => text.clone().into_bytes(),
            (None, file) => match fs::read(file.as_ref().unwrap_or(&self.own_file)) {
                Err(error) if error.kind() == ErrorKind::NotFound && file.is_none() => return Ok(None),
                read => read.map_err(|error| self.fault(error))?,
            },
        };
        // Follows a byte order mark, also PowerShell's of UTF-16.
        let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
        parse(text.trim()).map(Some).map_err(|error| self.fault(error))
    }

    /// Replaces the data folder's file. The caller holds the database's lock for writing.
    pub(crate) fn write(&self, text: &str) -> Result<()> {
        self.own_file.parent().map(folder::create).transpose()?;
        folder::write_durably(&self.own_file, text).map_err(|error| {
            let variable = self.variable;
            self.fault(format!("{error}; to keep the key elsewhere, set {variable} or {variable}_FILE"))
        })
    }

    pub(crate) fn fault(&self, cause: impl ToString) -> StoreError {
        StoreError::file(Path::new(&self.to_string()), cause)
    }
}

impl fmt::Display for KeySource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.given_text, &self.given_file) {
            (Some(_), _) => f.write_str(self.variable),
            // A key that was pasted where its file's name belongs must not reach a log.
            (None, Some(file)) if !file.exists() => write!(f, "the file that {}_FILE names", self.variable),
            (None, file) => file.as_ref().unwrap_or(&self.own_file).display().fmt(f),
        }
    }
}

impl fmt::Debug for KeySource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
