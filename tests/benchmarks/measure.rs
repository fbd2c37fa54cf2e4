//! Samples, and how they are printed and held to their targets.

use std::time::{Duration, Instant};

use crate::settings;

/// Measurements of one thing.
#[derive(Clone, Debug, Default)]
pub(crate) struct Samples(Vec<f64>);

impl Samples {
    pub(crate) fn push(&mut self, sample: f64) {
        self.0.push(sample);
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn percentile(&self, percent: usize) -> f64 {
        let rank = (self.len() * percent).div_ceil(100).saturating_sub(1);
        *self.0.clone().select_nth_unstable_by(rank, f64::total_cmp).1
    }

    pub(crate) fn median(&self) -> f64 {
        self.percentile(50)
    }

    /// Prints the median and the range, and gives the median.
    pub(crate) fn print(&self, name: &str, unit: &str) -> f64 {
        let [least, median, most] = [0, 50, 100].map(|percent| figure(self.percentile(percent)));
        println!("{name:<64}{median:>10} {unit} ({least} to {most})");
        self.median()
    }
}

impl FromIterator<f64> for Samples {
    fn from_iter<I: IntoIterator<Item = f64>>(samples: I) -> Self {
        Self(Vec::from_iter(samples))
    }
}

/// The rounds of several contenders, which take turns so that a change in the machine's load meets all alike.
#[derive(Default)]
pub(crate) struct Turns(Vec<(String, Samples)>);

impl Turns {
    /// Calls `round` for each round.
    pub(crate) fn take(mut round: impl FnMut(&mut Self)) -> Self {
        let mut turns = Self::default();
        (0..settings::rounds()).for_each(|_| round(&mut turns));
        turns
    }

    pub(crate) fn add(&mut self, name: &str, sample: f64) {
        eprintln!("{name}: {}", figure(sample));
        match self.0.iter_mut().find(|(known, _)| known == name) {
            Some((_, samples)) => samples.push(sample),
            None => self.0.push((name.to_owned(), Samples(vec![sample]))),
        }
    }

    /// `None` for one that did not take part.
    pub(crate) fn median(&self, name: &str) -> Option<f64> {
        self.0.iter().find(|(known, _)| known == name).map(|(_, samples)| samples.median())
    }

    pub(crate) fn print(&self, unit: &str) {
        for (name, samples) in &self.0 {
            samples.print(name, unit);
        }
    }
}

/// What a figure has to reach.
#[derive(Clone, Copy)]
pub(crate) enum Target {
    AtLeast(f64),
    AtMost(f64),
}

impl Target {
    /// Prints whether a figure meets it.
    pub(crate) fn judge(self, name: &str, value: f64, unit: &str) {
        let (is_met, side, bound) = match self {
            Self::AtLeast(bound) => (value >= bound, "at least", bound),
            Self::AtMost(bound) => (value <= bound, "at most", bound),
        };
        let verdict = if is_met { "MET" } else { "MISSED" };
        println!("{verdict:<8}{name}: {} {unit}; the target is {side} {bound}", figure(value));
    }
}

pub(crate) fn timed<T>(work: impl FnOnce() -> T) -> (Duration, T) {
    let start = Instant::now();
    let result = work();
    (start.elapsed(), result)
}

pub(crate) fn milliseconds(time: Duration) -> f64 {
    time.as_secs_f64() * 1000.0
}

pub(crate) fn per_second(count: usize, time: Duration) -> f64 {
    count as f64 / time.as_secs_f64()
}

/// With about three significant digits.
pub(crate) fn figure(value: f64) -> String {
    let decimals = [100.0, 10.0, 1.0].iter().filter(|bound| value.abs() < **bound).count();
    format!("{value:.decimals$}")
}
