//! Keeps what follows from a contract's code alone, for every run of the process.

use std::{convert::Infallible, sync::OnceLock};

use quick_cache::{Weighter, sync::Cache};

/// For each cache. That is some hundreds of tokens, beside the routers and pools that every report meets.
const CAPACITY_BYTES: u64 = 6 << 20;
const ITEMS_ESTIMATE: usize = 256;
/// What an entry costs however small it is.
const ENTRY_BYTES: usize = 256;

/// A pure function of code, with its recent results. The code itself is the key, so a hit cannot change a result.
pub(crate) struct CodeCache<T> {
    derive: fn(&[u8]) -> T,
    scale: Scale<T>,
    known: OnceLock<Cache<Vec<u8>, T, Scale<T>>>,
}

#[derive(Clone)]
struct Scale<T>(fn(&T) -> usize);

impl<T> Weighter<Vec<u8>, T> for Scale<T> {
    fn weight(&self, code: &Vec<u8>, derived: &T) -> u64 {
        (ENTRY_BYTES + code.len() + self.0(derived)) as u64
    }
}

impl<T: Clone> CodeCache<T> {
    /// `size` gives about how many bytes a result holds.
    pub(crate) const fn new(derive: fn(&[u8]) -> T, size: fn(&T) -> usize) -> Self {
        Self { derive, scale: Scale(size), known: OnceLock::new() }
    }

    pub(crate) fn get(&self, code: &[u8]) -> T {
        let known = self.known.get_or_init(|| Cache::with_weighter(ITEMS_ESTIMATE, CAPACITY_BYTES, self.scale.clone()));
        let Ok(derived) = known.get_or_insert_with(code, || Ok::<_, Infallible>((self.derive)(code)));
        derived
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;

    #[test]
    fn results_are_shared_stay_right_and_stay_within_the_bound() {
        let cache = CodeCache::<Arc<[u8]>>::new(|code| code.into(), |copy| copy.len());
        assert!(Arc::ptr_eq(&cache.get(b"code"), &cache.get(b"code")));
        for (byte, length) in (0..=255).map(|byte| (byte, 50_000)).chain([(0, 2 * CAPACITY_BYTES as usize)]) {
            let code = vec![byte; length];
            assert!(*cache.get(&code) == *code);
        }
        assert!(cache.known.get().unwrap().weight() <= CAPACITY_BYTES);
    }
}
