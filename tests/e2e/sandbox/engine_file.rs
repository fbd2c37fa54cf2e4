//! The script engine is fetched once, from the user's registry, and only the pinned file is run.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::os::unix::fs::{DirBuilderExt, symlink};
use std::sync::mpsc::{Receiver, channel};
use std::{fs, thread};

use flate2::{Compression, write::GzEncoder};
use inquest_tests::{Output, dead_url, script_engine, shared_cache};
use tempfile::TempDir;

use super::*;

const TARBALL: &str = "/npm/quickjs-wasi/-/quickjs-wasi-3.11.1.tgz";

/// A registry on loopback that redirects to a package holding `engine`, as mirrors do. Gives its URL and each path asked.
fn registry(engine: &[u8]) -> (String, Receiver<String>) {
    let mut package = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::none()));
    let mut header = tar::Header::new_gnu();
    header.set_size(engine.len() as u64);
    package.append_data(&mut header, "package/quickjs.wasm", engine).unwrap();
    let package = package.into_inner().unwrap().finish().unwrap();
    let (listener, (sender, paths)) = (TcpListener::bind("127.0.0.1:0").unwrap(), channel());
    let url = format!("http://{}/npm/", listener.local_addr().unwrap());
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let head: Vec<_> =
                BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
            let path = head[0].split(' ').nth(1).unwrap();
            let (status, body) =
                if path == TARBALL { ("302 Found\r\nlocation: /blob", &[][..]) } else { ("200 OK", &package[..]) };
            drop(sender.send(path.to_owned()));
            write!(stream, "HTTP/1.1 {status}\r\nconnection: close\r\ncontent-length: {}\r\n\r\n", body.len()).unwrap();
            stream.write_all(body).unwrap();
        }
    });
    (url, paths)
}

/// An installation with no script engine yet. It borrows only the compiled code of the others.
fn newcomer(cache: &TempDir) -> Inquest {
    let compiled = shared_cache().join("compiled");
    fs::DirBuilder::new().recursive(true).mode(0o700).create(&compiled).unwrap();
    symlink(compiled, cache.path().join("compiled")).unwrap();
    Inquest::new().with_env("INQUEST_SCRIPT_ENGINE", "").with_env("INQUEST_CACHE", cache.path().to_str().unwrap())
}

fn run_script(inquest: &Inquest) -> Output {
    with_scripts(agent(), &[("guest", "export default () => 1")]).run(inquest, TOKEN, &["--network", "demo"])
}

#[test]
fn the_engine_is_fetched_once_and_again_if_its_copy_is_damaged() {
    let ((url, paths), cache) = (registry(&fs::read(script_engine()).unwrap()), TempDir::new().unwrap());
    fs::write(cache.path().join(".npmrc"), format!("; mine\n@acme:registry={}\nregistry = {url}\n", dead_url()))
        .unwrap();
    let inquest = newcomer(&cache).with_env("npm_config_registry", "").with_env("HOME", cache.path().to_str().unwrap());
    run_script(&inquest).exits(0);
    run_script(&inquest).exits(0);
    assert_eq!(Vec::from_iter(paths.try_iter()), [TARBALL, "/blob"]);
    fs::write(cache.path().join("quickjs-3.11.1.wasm"), "damaged").unwrap();
    run_script(&inquest).exits(0);
    assert_eq!(paths.try_iter().count(), 2);
}

#[test]
fn another_file_is_neither_run_nor_kept() {
    let ((url, _paths), cache) = (registry(b"\0asm\x01\0\0\0"), TempDir::new().unwrap());
    run_script(&newcomer(&cache).with_env("npm_config_registry", &url)).exits(1).says("is not the script engine");
    assert!(!cache.path().join("quickjs-3.11.1.wasm").exists());

    let inquest = Inquest::new().with_env("INQUEST_SCRIPT_ENGINE", "other.wasm");
    inquest.write("other.wasm", b"\0asm\x01\0\0\0");
    run_script(&inquest).exits(1).says("other.wasm is not the script engine");
}

#[test]
fn with_no_registry_the_error_says_how_to_give_a_file() {
    let cache = TempDir::new().unwrap();
    run_script(&newcomer(&cache)).exits(1).says("cannot fetch quickjs-wasi@3.11.1").says("INQUEST_SCRIPT_ENGINE");
}
