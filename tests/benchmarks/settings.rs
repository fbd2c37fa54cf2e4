//! What the command line and the environment choose.

use std::{env, str::FromStr};

/// The words that follow a benchmark's name.
#[derive(Default)]
pub(crate) struct Arguments(Vec<String>);

impl Arguments {
    pub(crate) fn push(&mut self, word: String) {
        self.0.push(word);
    }

    /// Whether each part is to run. All do if none is named.
    pub(crate) fn parts<const N: usize>(&self, parts: [&str; N]) -> [bool; N] {
        for word in &self.0 {
            assert!(parts.contains(&word.as_str()), "{word} is no benchmark, and none of the parts {parts:?}");
        }
        parts.map(|part| self.0.is_empty() || self.0.iter().any(|word| word == part))
    }

    /// The one argument of a benchmark that takes a number.
    pub(crate) fn number_or(&self, default: usize) -> usize {
        match self.0.as_slice() {
            [] => default,
            [word] if let Ok(number @ 1..) = word.parse() => number,
            words => panic!("{words:?} is neither a benchmark nor one positive number"),
        }
    }

    /// For a benchmark that takes none.
    pub(crate) fn expect_none(&self) {
        assert!(self.0.is_empty(), "{:?} names no benchmark", self.0);
    }
}

/// How many runs a store holds beforehand.
pub(crate) fn stored_runs() -> usize {
    variable("INQUEST_BENCH_STORED", 300_000)
}

pub(crate) fn rounds() -> usize {
    variable("INQUEST_BENCH_ROUNDS", 3)
}

pub(crate) fn concurrency() -> usize {
    variable("INQUEST_BENCH_CONCURRENCY", 64)
}

/// A round's usual amount of work, or the share of it that is asked for.
pub(crate) fn work(usual: usize) -> usize {
    (usual as f64 * variable("INQUEST_BENCH_WORK", 1.0)).ceil() as usize
}

fn variable<T: FromStr>(name: &str, default: T) -> T {
    env::var(name).map_or(default, |text| text.parse().unwrap_or_else(|_| panic!("{name} is not a number: {text}")))
}
