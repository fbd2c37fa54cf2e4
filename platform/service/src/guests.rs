//! Where guests' files come from: modules from beside their declaration, the script engine from the npm registry.

use std::{
    env,
    fs::{self, File},
    io::{self, Read, Write},
    path::{Path, PathBuf},
};

use bytes::Bytes;
use flate2::read::GzDecoder;
use inquest_engine::{GuestError, GuestHost};
use inquest_sandbox::{ModuleError, check_module, is_script_engine, limits::MODULE_BYTES};
use url::Url;

use crate::{Agent, ErrorCode, Service, ServiceError, engine};

/// Names a copy of the script engine, which is then never fetched.
const ENGINE_VARIABLE: &str = "INQUEST_SCRIPT_ENGINE";
const CACHE_VARIABLE: &str = "INQUEST_CACHE";
const DEFAULT_REGISTRY: &str = "https://registry.npmjs.org";
const ENGINE_PACKAGE: &str = "quickjs-wasi@3.11.1";
const TARBALL: &str = "quickjs-wasi/-/quickjs-wasi-3.11.1.tgz";
const PATH_IN_TARBALL: &str = "package/quickjs.wasm";
const CACHED_ENGINE: &str = "quickjs-3.11.1.wasm";
const MAX_UNPACKED_BYTES: u64 = 64 << 20;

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

async fn script_engine() -> Result<Bytes, String> {
    if let Some(path) = variable(ENGINE_VARIABLE) {
        let file = read_wasm(Path::new(&path)).map_err(|error| format!("cannot read {path}: {error}"))?;
        return only_the_engine(file, &path);
    }
    let folder = cache_folder();
    let cached = folder.as_ref().and_then(|folder| read_wasm(&folder.join(CACHED_ENGINE)).ok());
    if let Some(file) = cached.filter(|file| is_script_engine(file)) {
        return Ok(file);
    }
    let file = fetch_engine().await?;
    // A cache that cannot be written only costs the next process a download.
    drop(folder.map(|folder| keep(&folder, &file)));
    Ok(file)
}

async fn fetch_engine() -> Result<Bytes, String> {
    let url = Url::parse(&format!("{}/{TARBALL}", registry().trim_end_matches('/')))
        .map_err(|error| format!("npm's `registry` setting is not a URL: {error}"))?;
    // The rest of the URL can hold a password.
    let source = format!("{ENGINE_PACKAGE} from {}", url.origin().ascii_serialization());
    let reply = inquest_outbound::download(url).await.map_err(|error| format!("cannot fetch {source}: {error}"))?;
    if reply.status != 200 {
        return Err(format!("cannot fetch {source}: HTTP status {}", reply.status));
    }
    only_the_engine(unpack(&reply.body).map_err(|error| format!("cannot unpack {source}: {error}"))?, &source)
}

fn only_the_engine(file: Bytes, source: &str) -> Result<Bytes, String> {
    if is_script_engine(&file) { Ok(file) } else { Err(format!("{source} {}", ModuleError::NotTheEngine)) }
}

/// The registry that npm would use outside a project: from its variable, or else the user's `.npmrc`.
fn registry() -> String {
    let setting = |name: &str| variable(name).or_else(|| variable(&name.to_uppercase()));
    let from_file = || {
        let path =
            setting("npm_config_userconfig").map(PathBuf::from).or_else(|| Some(dirs::home_dir()?.join(".npmrc")));
        let text = fs::read_to_string(path?).ok()?;
        let (_, value) =
            text.lines().filter_map(|line| line.split_once('=')).rfind(|(key, _)| key.trim() == "registry")?;
        let value = value.split_whitespace().next()?.trim_matches(['"', '\'']);
        Some(crate::config::expand(value, variable, &mut Vec::new()).unwrap_or_else(|_| value.to_owned()))
    };
    setting("npm_config_registry").or_else(from_file).unwrap_or_else(|| DEFAULT_REGISTRY.to_owned())
}

fn unpack(tarball: &[u8]) -> io::Result<Bytes> {
    for entry in tar::Archive::new(GzDecoder::new(tarball).take(MAX_UNPACKED_BYTES)).entries()? {
        let entry = entry?;
        if entry.path()? == Path::new(PATH_IN_TARBALL) {
            return read_bounded(entry);
        }
    }
    Err(io::Error::other(format!("it holds no {PATH_IN_TARBALL}")))
}

fn keep(folder: &Path, engine: &[u8]) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    let mut unfinished = tempfile::NamedTempFile::new_in(folder)?;
    unfinished.write_all(engine)?;
    Ok(unfinished.persist(folder.join(CACHED_ENGINE)).map(drop)?)
}

fn read_wasm(path: &Path) -> io::Result<Bytes> {
    // Opening a pipe would wait for ever.
    if path.metadata()?.is_file() { read_bounded(File::open(path)?) } else { Err(io::Error::other("it is not a file")) }
}

/// Reads one byte past the limit, which is enough to refuse the file.
fn read_bounded(file: impl Read) -> io::Result<Bytes> {
    let mut bytes = Vec::new();
    file.take(MODULE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes.into())
}

fn cache_folder() -> Option<PathBuf> {
    variable(CACHE_VARIABLE).map(PathBuf::from).or_else(|| Some(dirs::cache_dir()?.join("inquest")))
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}
