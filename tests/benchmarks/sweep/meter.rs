//! Processor time and peak memory, as Linux counts them.

use std::{
    fs,
    process::{Command, Stdio},
};

use crate::machine::Memory;

/// `/proc` counts in hundredths of a second.
const TICK_MILLISECONDS: f64 = 10.0;
/// A request is repeated until this many ticks have passed, or this many times.
const ENOUGH_TICKS: u64 = 10;
const MOST_REPEATS: u32 = 200;

pub(super) struct Cost {
    pub(super) milliseconds: f64,
    pub(super) megabytes: u64,
}

/// Runs a command that has to succeed. Bash gives its time to the millisecond, and GNU time its memory.
pub(super) fn of_command(command: &Command) -> Cost {
    let output = Command::new("/bin/bash")
        .args(["-c", r#"TIMEFORMAT='%3U %3S'; time /usr/bin/time -f %M "$@""#, "bash"])
        .arg(command.get_program())
        .args(command.get_args())
        .current_dir(command.get_current_dir().unwrap())
        .env_clear()
        .envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))))
        .stdin(Stdio::null())
        .output()
        .unwrap();
    let remarks = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{command:?}: {remarks}{:.2000}", String::from_utf8_lossy(&output.stdout));
    let last: Vec<f64> = remarks.split_whitespace().rev().take(3).map(|word| word.parse().unwrap()).collect();
    Cost { milliseconds: (last[0] + last[1]) * 1000.0, megabytes: last[2] as u64 / 1000 }
}

/// What a server spends on one request, and the most memory that it holds meanwhile.
pub(super) fn of_request(pid: u32, mut request: impl FnMut()) -> Cost {
    // This makes the peak start again from what is held now.
    fs::write(format!("/proc/{pid}/clear_refs"), "5").unwrap();
    let (start, mut repeats) = (ticks(pid), 0);
    while ticks(pid) - start < ENOUGH_TICKS && repeats < MOST_REPEATS {
        request();
        repeats += 1;
    }
    let milliseconds = (ticks(pid) - start) as f64 * TICK_MILLISECONDS / f64::from(repeats);
    Cost { milliseconds, megabytes: Memory::of(pid).unwrap().peak as u64 }
}

/// The fields `utime` and `stime`.
fn ticks(pid: u32) -> u64 {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap();
    stat.split_whitespace().skip(13).take(2).map(|field| field.parse::<u64>().unwrap()).sum()
}
