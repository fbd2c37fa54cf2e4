//! Servers that live no longer than the test that started them.

use std::ffi::OsStr;
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::thread;

/// The root of the checkout.
pub fn workspace() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// A path under `tests/tools`.
pub(crate) fn tool(path: &str) -> PathBuf {
    let path = workspace().join("tests/tools").join(path);
    assert!(path.exists(), "{} is missing: tests/run installs it", path.display());
    path
}

/// A running server. A shell stops it once its input closes, which also happens when the test process is killed.
pub(crate) struct Server(Child);

impl Server {
    /// Starts a command, and returns what follows `prefix` on the first line of its output that begins so.
    pub(crate) fn start(command: &[&OsStr], prefix: &str) -> (Self, String) {
        // The shell closes its own output, so that a server that fails to start ends the wait below.
        let mut child = Command::new("sh")
            .args(["-c", r#""$@" & exec >&-; read -r _; kill -KILL $!; wait"#, "sh"])
            .args(command)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut output = BufReader::new(child.stdout.take().unwrap());
        let server = Self(child);
        let announced = (&mut output).lines().find_map(|line| line.unwrap().strip_prefix(prefix).map(str::to_owned));
        thread::spawn(move || io::copy(&mut output, &mut io::sink()));
        (server, announced.unwrap_or_else(|| panic!("{command:?} stopped before it listened")))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // Waiting closes the shell's input.
        let _ = self.0.wait();
    }
}
