//! Servers that live no longer than the test that started them.

use std::ffi::OsStr;
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

/// Far beyond any start on a busy machine, so that a server which stalls cannot hang the suite.
const START_TIMEOUT: Duration = Duration::from_secs(60);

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
        Self::try_start(command, prefix).unwrap_or_else(|| panic!("{command:?} did not come to listen"))
    }

    /// The same, or nothing if it stops or stalls first.
    pub(crate) fn try_start(command: &[&OsStr], prefix: &str) -> Option<(Self, String)> {
        // The shell closes its own output, so that a server that fails to start ends the wait below.
        let mut child = Command::new("sh")
            .args(["-c", r#""$@" & exec >&-; read -r _; kill -KILL $!; wait"#, "sh"])
            .args(command)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut output = BufReader::new(child.stdout.take().unwrap());
        let (server, prefix) = (Self(child), prefix.to_owned());
        let (sender, announcement) = mpsc::channel();
        thread::spawn(move || {
            let mut lines = (&mut output).lines().map_while(Result::ok);
            let _ = sender.send(lines.find_map(|line| line.strip_prefix(&prefix).map(str::to_owned)));
            io::copy(&mut output, &mut io::sink())
        });
        Some((server, announcement.recv_timeout(START_TIMEOUT).ok()??))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // Waiting closes the shell's input.
        let _ = self.0.wait();
    }
}
