//! Times every feature through every door, on an input of the usual size and on one ten times as large.
//!
//! It counts Inquest's own processor time and peak memory, so a busy machine changes little. Arguments pick features by name.

mod agents;
mod chains;
mod meter;
mod records;
mod stand;

use self::stand::Stand;
use crate::settings::Arguments;

/// A feature's name, what its size counts, the usual size, and how it is used at a size.
type Feature = (&'static str, &'static str, usize, fn(&Stand, usize));

const FEATURES: [Feature; 18] = [
    ("token", "holders", 200, chains::token),
    ("wallet", "tokens", 4, chains::wallet),
    ("solana", "token accounts", 100, chains::solana_wallet),
    ("transfers", "transfers and calls", 50, chains::transfers),
    ("call-data", "kB", 12, chains::call_data),
    ("steps", "steps", 25, agents::steps),
    ("loop", "calls", 100, agents::calls),
    ("passes", "passes", 900, agents::passes),
    ("transforms", "rows", 1000, agents::transforms),
    ("fractions", "long numbers", 200, agents::fractions),
    ("scripts", "scripts", 25, agents::scripts),
    ("module", "functions", 200, agents::module),
    ("authoring", "steps", 25, agents::authoring),
    ("catalogue", "agents", 100, records::catalogue),
    ("versions", "versions", 30, records::versions),
    ("evidence", "runs", 100, records::evidence),
    ("watches", "watches", 10, records::watches),
    ("plans", "intents", 1, records::plans),
];

pub(crate) fn run(arguments: &Arguments) {
    let wanted = arguments.parts(FEATURES.map(|(name, ..)| name));
    println!("| Feature | Use | ms | ms at 10 times | Growth | MB | MB at 10 times |\n|---|---|---|---|---|---|---|");
    for ((name, unit, usual, exercise), _) in FEATURES.into_iter().zip(wanted).filter(|(_, is_wanted)| *is_wanted) {
        let [small, large] = [usual, 10 * usual].map(|size| Stand::costs_of(|stand| exercise(stand, size)));
        for ((label, small), (_, large)) in small.iter().zip(&large) {
            let (before, after) = (small.milliseconds, large.milliseconds);
            let times = format!("{before:.1} | {after:.1} | {:.1}", after / before);
            println!("| {name}, {usual} {unit} | {label} | {times} | {} | {} |", small.megabytes, large.megabytes);
        }
    }
}
