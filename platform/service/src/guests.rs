//! The sandbox's guests: reading their files, and checking them before a run.

use std::{
    env,
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
};

use bytes::Bytes;
use inquest_engine::{GuestError, GuestHost};
use inquest_sandbox::{check_module, limits::MODULE_BYTES};

use crate::{
    Agent, ErrorCode, Service, ServiceError, engine,
    script_engine::{ENGINE_PACKAGE, ENGINE_VARIABLE, script_engine},
};

const CACHE_VARIABLE: &str = "INQUEST_CACHE";

impl Service {
    /// Compiles an agent's modules and loads its scripts, to find the faults that show without an input.
    pub async fn check_guests(&self, agent: &Agent) -> Result<(), ServiceError> {
        Ok(engine().check_guests(&agent.declaration, &self.policy).await?)
    }
}

impl From<GuestError> for ServiceError {
    fn from(error: GuestError) -> Self {
        match error {
            GuestError::Faulty(_) => Self::new(ErrorCode::InvalidDeclaration, error),
            GuestError::NoSandbox(_) => Self::new(ErrorCode::Upstream, error),
            GuestError::NoScriptEngine(_) => Self::new(ErrorCode::Upstream, error).with_hint(format!(
                "`npm install {ENGINE_PACKAGE}` anywhere, and set {ENGINE_VARIABLE} to the path of its quickjs.wasm"
            )),
        }
    }
}

pub(crate) fn host() -> GuestHost {
    GuestHost::new(cache_folder().map(|folder| folder.join("compiled")), || Box::pin(script_engine()))
}

/// A module's file, if the sandbox takes it. The error follows the module's name.
pub(crate) fn read_module(path: &Path) -> Result<Bytes, String> {
    accept_module(read_wasm(path).map_err(|error| format!("cannot be read at {}: {error}", path.display()))?)
}

/// The same, for one that is already in memory.
pub(crate) fn accept_module(file: Bytes) -> Result<Bytes, String> {
    check_module(&file).map(|()| file).map_err(|error| error.to_string())
}

pub(crate) fn read_wasm(path: &Path) -> io::Result<Bytes> {
    // Opening a pipe would wait for ever.
    if path.metadata()?.is_file() { read_bounded(File::open(path)?) } else { Err(io::Error::other("it is not a file")) }
}

/// Reads one byte past the limit, which is enough to refuse the file.
pub(crate) fn read_bounded(file: impl Read) -> io::Result<Bytes> {
    let mut bytes = Vec::new();
    file.take(MODULE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes.into())
}

pub(crate) fn cache_folder() -> Option<PathBuf> {
    variable(CACHE_VARIABLE).map(PathBuf::from).or_else(|| Some(dirs::cache_dir()?.join("inquest")))
}

pub(crate) fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}
