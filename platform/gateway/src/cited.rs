use std::collections::BTreeSet;

/// A read's position in the run record. Only the gateway makes one, so a citation cannot be typed in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ReadId(pub(crate) u32);

/// The reads that a value came from.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Citations(BTreeSet<ReadId>);

/// A value and the reads that it came from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cited<T> {
    /// The value.
    pub value: T,
    /// Its reads.
    pub cites: Citations,
}

impl Citations {
    /// Adds the reads of another value.
    pub fn add(&mut self, other: &Self) {
        self.0.extend(&other.0);
    }

    /// The reads, in the order in which they were judged.
    pub fn reads(&self) -> impl DoubleEndedIterator<Item = ReadId> + '_ {
        self.0.iter().copied()
    }

    /// Whether the value rests on no read.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl FromIterator<ReadId> for Citations {
    fn from_iter<I: IntoIterator<Item = ReadId>>(reads: I) -> Self {
        Self(reads.into_iter().collect())
    }
}

impl<T> Cited<T> {
    /// Takes the value, and adds its reads to those of whatever is being built from it.
    pub fn noted_in(self, cites: &mut Citations) -> T {
        cites.add(&self.cites);
        self.value
    }

    /// A value computed from this one alone.
    pub fn map<U>(self, compute: impl FnOnce(T) -> U) -> Cited<U> {
        Cited { value: compute(self.value), cites: self.cites }
    }
}
