//! The benchmarks. `tests/bench` installs their peers, and lists their names, arguments and settings.

#![allow(clippy::unwrap_used, clippy::panic, clippy::indexing_slicing, reason = "a panic fails the benchmark")]
#![allow(clippy::disallowed_types, reason = "the benchmarks start processes and open loopback connections")]

mod audit;
mod fairness;
mod filled;
mod footprint;
mod gateway;
mod inspect;
mod load;
mod log;
mod machine;
mod measure;
mod peers;
mod report;
mod scale;
mod settings;
mod soak;
mod sweep;
mod throughput;
mod workers;
mod worlds;

use std::{env, process::ExitCode, time::Instant};

use settings::Arguments;

/// The binary's, for the parts of it that are timed in this process.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

type Benchmark = (&'static str, fn(&Arguments));

const BENCHMARKS: &[Benchmark] = &[
    ("throughput", throughput::run),
    ("log", log::run),
    ("gateway", gateway::run),
    ("report", report::run),
    ("inspect", inspect::run),
    ("audit", audit::run),
    ("footprint", footprint::run),
    ("fairness", fairness::run),
    ("soak", soak::run),
    ("scale", scale::run),
    ("workers", workers::run),
    ("sweep", sweep::run),
];

fn main() -> ExitCode {
    let mut chosen = Vec::<(&Benchmark, Arguments)>::new();
    for word in env::args().skip(1) {
        match (BENCHMARKS.iter().find(|(name, _)| *name == word), chosen.last_mut()) {
            (Some(benchmark), _) => chosen.push((benchmark, Arguments::default())),
            (None, Some((_, arguments))) => arguments.push(word),
            (None, None) => {
                eprintln!("{word} is no benchmark; the top of tests/bench lists them");
                return ExitCode::from(2);
            }
        }
    }
    machine::describe();
    for ((name, run), arguments) in chosen {
        println!("\n# {name}");
        let start = Instant::now();
        run(&arguments);
        eprintln!("{name} took {:.0?}", start.elapsed());
    }
    ExitCode::SUCCESS
}
