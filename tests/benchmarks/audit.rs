//! `log audit` beside `sha256sum`, over as many bytes as the audit's bodies hold uncompressed. Both read from the page cache.

use std::{
    io::{self, Read as _},
    process::Command,
};

use tempfile::NamedTempFile;

use crate::{
    filled::{Database, Filled},
    measure::{Target, Turns, figure, timed},
    peers::output_of,
    settings::{Arguments, stored_runs, work},
};

const TOKEN_REPORTS: usize = 500;

pub(crate) fn run(arguments: &Arguments) {
    let [of_runs, of_reports] = arguments.parts(["runs", "reports"]);
    if of_runs {
        compare("small runs", &Filled::new(Database::Sqlite, stored_runs()));
    }
    if of_reports {
        compare("token reports", &Filled::with_token_reports(work(TOKEN_REPORTS)));
    }
}

fn compare(contents: &str, store: &Filled) {
    let bytes = store.audit().bytes;
    // SHA-256 takes the same time whatever the bytes are.
    let mut file = NamedTempFile::new().unwrap();
    io::copy(&mut io::repeat(b'x').take(bytes), &mut file).and_then(|_| file.as_file().sync_all()).unwrap();
    let megabytes = bytes as f64 / 1e6;
    println!("{} {contents} on SQLite, whose bodies hold {} MB.", store.runs, figure(megabytes));
    let turns = Turns::take(|turns| {
        turns.add("log audit", megabytes / store.audit().time.as_secs_f64());
        let (time, _) = timed(|| output_of(Command::new("sha256sum").arg(file.path())));
        turns.add("sha256sum", megabytes / time.as_secs_f64());
    });
    turns.print("MB a second");
    let ratio = turns.median("log audit").unwrap() / turns.median("sha256sum").unwrap();
    Target::AtLeast(0.5).judge(&format!("log audit of {contents}"), ratio, "times the speed of sha256sum");
}
