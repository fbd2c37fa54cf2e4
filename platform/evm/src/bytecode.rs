//! What can be read off code without running it.

use std::{collections::BTreeSet, sync::Arc};

use alloy::primitives::{B256, Selector, U256};
use evmole::{ContractInfoArgs, contract_info};
use revm::bytecode::opcode::{self as op, OpCode};

use crate::code_cache::CodeCache;

static SELECTORS: CodeCache<Vec<Selector>> = CodeCache::new(find_selectors, |selectors| size_of_val(&selectors[..]));
static DELEGATION: CodeCache<Arc<Delegation>> =
    CodeCache::new(|code| Arc::new(Delegation::of(code)), |found| 2 * size_of::<usize>() * found.sites.len());

/// How code can run other code on its own storage.
#[derive(Debug)]
pub(crate) struct Delegation {
    /// The offsets at which it can.
    pub(crate) sites: BTreeSet<usize>,
    /// Whether delegating in one place is all that it can do to its account.
    pub(crate) is_bare: bool,
}

/// One instruction, with the data that it pushes.
#[derive(Clone, Copy, Debug)]
struct Instruction<'c> {
    offset: usize,
    opcode: u8,
    data: &'c [u8],
}

/// The selectors that the code's dispatcher knows.
pub(crate) fn selectors(code: &[u8]) -> Vec<Selector> {
    SELECTORS.get(code)
}

fn find_selectors(code: &[u8]) -> Vec<Selector> {
    let functions = contract_info(ContractInfoArgs::new(code).with_selectors()).functions;
    functions.into_iter().flatten().map(|function| function.selector.into()).collect()
}

/// Whether code or data holds these bytes anywhere.
pub(crate) fn holds(code: &[u8], bytes: impl AsRef<[u8]>) -> bool {
    let bytes = bytes.as_ref();
    code.windows(bytes.len()).any(|window| window == bytes)
}

/// The 32-byte constants that the code pushes, or copies from its own end as Solidity does with repeated ones.
pub(crate) fn words(code: &[u8]) -> BTreeSet<B256> {
    let instructions: Vec<_> = instructions(code).collect();
    let copied = instructions.windows(3).filter_map(|window| match window {
        [offset, _, copy] if copy.opcode == op::CODECOPY => code.get(offset.number()?..)?.get(..B256::len_bytes()),
        _ => None,
    });
    instructions.iter().map(|push| push.data).chain(copied).filter_map(|word| word.try_into().ok()).collect()
}

pub(crate) fn delegation(code: &[u8]) -> Arc<Delegation> {
    DELEGATION.get(code)
}

impl Delegation {
    fn of(code: &[u8]) -> Self {
        let effects = [op::SSTORE, op::CALL, op::CREATE, op::CREATE2, op::SELFDESTRUCT];
        let delegating = sites(code, &[op::DELEGATECALL, op::CALLCODE]);
        Self { is_bare: delegating.len() == 1 && sites(code, &effects).is_empty(), sites: delegating }
    }
}

/// The offsets of these instructions, except where no execution can arrive.
fn sites(code: &[u8], opcodes: &[u8]) -> BTreeSet<usize> {
    let metadata = contract_info(ContractInfoArgs::new(code).with_metadata()).metadata;
    let metadata_start = metadata.map_or(code.len(), |metadata| metadata.bytecode_offset);
    let mut sites = BTreeSet::new();
    let mut is_reachable = true;
    for Instruction { offset, opcode, .. } in instructions(code) {
        // Code can be dressed up as metadata, and then something names its offset.
        is_reachable |= opcode == op::JUMPDEST
            && (offset < metadata_start || instructions(code).any(|push| push.number() == Some(offset)));
        if is_reachable && opcodes.contains(&opcode) {
            sites.insert(offset);
        }
        is_reachable &= opcode != op::JUMP && OpCode::new(opcode).is_some_and(|known| !known.info().is_terminating());
    }
    sites
}

fn instructions(code: &[u8]) -> impl Iterator<Item = Instruction<'_>> {
    let mut next = 0;
    std::iter::from_fn(move || {
        let (offset, opcode) = (next, *code.get(next)?);
        let length = if (op::PUSH1..=op::PUSH32).contains(&opcode) { opcode - op::PUSH0 } else { 0 };
        next += 1 + usize::from(length);
        Some(Instruction { offset, opcode, data: code.get(offset + 1..next).unwrap_or_default() })
    })
}

impl Instruction<'_> {
    fn number(&self) -> Option<usize> {
        U256::try_from_be_slice(self.data).filter(|_| !self.data.is_empty())?.try_into().ok()
    }
}

#[cfg(test)]
mod tests {
    use alloy::hex;
    use proptest::{collection::vec, prelude::*, test_runner::RngSeed};

    use super::*;

    fn sites_of(code: &str) -> Vec<usize> {
        delegation(&hex::decode(code.replace(' ', "")).unwrap()).sites.iter().copied().collect()
    }

    #[test]
    fn only_an_instruction_that_can_be_reached_counts() {
        assert_eq!(sites_of("5a f4 5a f2"), [1, 3]);
        assert_eq!(sites_of("61f4f4 00"), [0; 0]);
        assert_eq!(sites_of("00 f4 5b f4"), [3]);
    }

    #[test]
    fn metadata_counts_only_if_the_code_names_a_place_in_it() {
        // The CBOR map {"a": h'5bf4'}, whose 0x5b is at offset 8.
        assert_eq!(sites_of("6000 56 fe a1 6161 42 5bf4 0006"), [0; 0]);
        assert_eq!(sites_of("6008 56 fe a1 6161 42 5bf4 0006"), [9]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn what_is_found_in_any_bytes_is_there(code in vec(any::<u8>(), 0..300)) {
            prop_assert!(delegation(&code).sites.iter().all(|site| [0xf2, 0xf4].contains(&code[*site])));
            prop_assert!(words(&code).iter().all(|word| holds(&code, word)));
        }
    }
}
