//! What is read from the operating system: the disk's sync time, and a process's memory.

use std::{fs, io::Write as _, thread::available_parallelism};

use crate::measure::{Samples, figure, milliseconds, timed};

const SYNCS: usize = 200;

/// The disk is that of the temporary folder, where every store lies while it is timed.
pub(crate) fn describe() {
    let mut file = tempfile::tempfile().unwrap();
    let mut append = || file.write_all(&[1; 4096]).and_then(|()| file.sync_all()).unwrap();
    let syncs: Samples = (0..SYNCS).map(|_| milliseconds(timed(&mut append).0)).collect();
    let [median, high] = [50, 99].map(|percent| figure(syncs.percentile(percent)));
    let (build, cores) = (if cfg!(debug_assertions) { "debug" } else { "release" }, available_parallelism().unwrap());
    println!(
        "A {build} build on {cores} cores. Appending 4 KiB and syncing the disk takes {median} ms, and {high} at p99."
    );
}

/// A process's memory, in millions of bytes.
pub(crate) struct Memory {
    pub(crate) resident: f64,
    /// The part of it that no file backs.
    pub(crate) anonymous: f64,
    /// The most that was ever resident.
    pub(crate) peak: f64,
}

impl Memory {
    /// `None` once the process has ended.
    pub(crate) fn of(pid: u32) -> Option<Self> {
        let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
        let field = |name| {
            let value = status.lines().find_map(|line| line.strip_prefix(name))?;
            Some(value.trim_end_matches("kB").trim().parse::<f64>().ok()? * 1024.0 / 1e6)
        };
        Some(Self { resident: field("VmRSS:")?, anonymous: field("RssAnon:")?, peak: field("VmHWM:")? })
    }
}
