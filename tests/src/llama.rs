//! A real model server.

use std::ffi::OsStr;

use crate::process::{Server, workspace};

/// A running llama.cpp server, with a context of 4096 tokens.
pub struct Llama {
    url: String,
    _server: Server,
}

impl Llama {
    /// Starts what `tests/model` installed, demanding this key. It samples greedily, so that a test can be repeated.
    pub fn start(key: &str) -> Self {
        let folder = workspace().join("target/model");
        let (program, model) = (folder.join("llama/bin/llama-server"), folder.join("model.gguf"));
        assert!(model.exists(), "{} is missing: tests/model makes it", model.display());
        // It announces its port on standard error.
        let mut command = ["sh", "-c", r#"exec "$@" 2>&1"#, "sh"].map(OsStr::new).to_vec();
        command.extend([program.as_os_str(), OsStr::new("--model"), model.as_os_str()]);
        let options =
            "--offline --host 127.0.0.1 --port 0 --ctx-size 4096 --threads 1 --temp 0 --no-log-prefix --api-key";
        command.extend(options.split(' ').chain([key]).map(OsStr::new));
        let (server, url) = Server::start(&command, "srv          main: server is listening on ");
        Self { url, _server: server }
    }

    /// Where it listens.
    pub fn url(&self) -> &str {
        &self.url
    }
}
