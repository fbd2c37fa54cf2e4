//! Finds the script engine: the operator's copy, the cached one, or the package in the npm registry.

use std::{
    fs,
    io::{self, Read, Write},
    path::{Path, PathBuf},
};

use bytes::Bytes;
use flate2::read::GzDecoder;
use inquest_sandbox::{ModuleError, is_script_engine};
use url::Url;

use crate::guests::{cache_folder, read_bounded, read_wasm, variable};

/// Names a copy of the script engine, which is then never fetched.
pub(crate) const ENGINE_VARIABLE: &str = "INQUEST_SCRIPT_ENGINE";
const DEFAULT_REGISTRY: &str = "https://registry.npmjs.org";
pub(crate) const ENGINE_PACKAGE: &str = "quickjs-wasi@3.11.1";
const TARBALL: &str = "quickjs-wasi/-/quickjs-wasi-3.11.1.tgz";
const PATH_IN_TARBALL: &str = "package/quickjs.wasm";
const CACHED_ENGINE: &str = "quickjs-3.11.1.wasm";
const MAX_UNPACKED_BYTES: u64 = 64 << 20;

/// The script engine, if it need not be fetched.
pub(crate) fn local_script_engine() -> Result<Option<Bytes>, String> {
    if let Some(path) = variable(ENGINE_VARIABLE) {
        let file = read_wasm(Path::new(&path)).map_err(|error| format!("cannot read {path}: {error}"))?;
        return only_the_engine(file, &path).map(Some);
    }
    let cached = cache_folder().and_then(|folder| read_wasm(&folder.join(CACHED_ENGINE)).ok());
    Ok(cached.filter(|file| is_script_engine(file)))
}

pub(crate) async fn script_engine() -> Result<Bytes, String> {
    if let Some(file) = local_script_engine()? {
        return Ok(file);
    }
    let file = fetch_engine().await?;
    // A cache that cannot be written only costs the next process a download.
    drop(cache_folder().map(|folder| keep(&folder, &file)));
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
