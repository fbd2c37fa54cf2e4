//! A contract's functions, read from its code, and the arguments to call them with.

use std::sync::Arc;

use alloy::{
    dyn_abi::{DynSolType, DynSolValue},
    primitives::{Address, B256, Bytes, U256, keccak256},
};
use evmole::{ContractInfoArgs, StateMutability};

use crate::{bytecode::holds, code_cache::CodeCache, words::word};

/// Standard functions whose arguments are hard to infer, or that a proxy dispatches in its fallback.
const KNOWN: [&str; 7] = [
    "transfer(address,uint256)",
    "transferFrom(address,address,uint256)",
    "approve(address,uint256)",
    "upgradeTo(address)",
    "upgradeToAndCall(address,bytes)",
    "diamondCut((address,uint8,bytes4[])[],address,bytes)",
    "grantRole(bytes32,address)",
];
/// No contract has this function, so it reaches the fallback.
pub(super) const FALLBACK: [u8; 4] = [0xfa, 0x11, 0xba, 0xcc];
/// Stands for a call with no data, which reaches `receive`.
pub(super) const RECEIVE: [u8; 4] = [0xfa, 0x11, 0xba, 0xcd];
const MAX_WORDS: usize = 64;
/// Marks a value's word while the layout is worked out: the blank's position is added to it.
const BLANK: U256 = U256::from_limbs([0, 0, 0, 1 << 63]);

/// One function, with its call data laid out as words.
#[derive(Clone, Debug)]
pub(super) struct Function {
    pub(super) selector: [u8; 4],
    /// Its argument types as inferred, such as `(address,uint256)`.
    pub(super) types: String,
    /// Whether its code seems to change nothing. That is a guess, so it is still called.
    pub(super) seems_idle: bool,
    pub(super) is_payable: bool,
    /// Arrays have one element. Text and `bytes` are empty, or hold an address and a number.
    pub(super) words: Arc<[Word]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Word {
    /// An offset or a length.
    Fixed(U256),
    Address,
    /// With its largest value.
    Number(U256),
    Flag,
    /// A `bytes32`, such as a role.
    Key,
    /// A `bytes4`.
    Selector,
}

/// Every function that the code dispatches, then its fallback.
pub(super) fn functions_of(code: &[u8]) -> Arc<[Function]> {
    static FUNCTIONS: CodeCache<Arc<[Function]>> =
        CodeCache::new(|code| infer(code).into(), |functions| functions.iter().map(Function::size).sum());
    FUNCTIONS.get(code)
}

fn infer(code: &[u8]) -> Vec<Function> {
    let info =
        evmole::contract_info(ContractInfoArgs::new(code).with_selectors().with_arguments().with_state_mutability());
    let known: Vec<_> = KNOWN.iter().filter_map(|signature| known_function(signature)).collect();
    let mut functions: Vec<Function> = Vec::new();
    for found in info.functions.unwrap_or_default() {
        let seems_idle = matches!(found.state_mutability, Some(StateMutability::View | StateMutability::Pure));
        let is_payable = found.state_mutability == Some(StateMutability::Payable);
        let types = found.arguments.unwrap_or_default();
        let [empty, filled] = [false, true].map(|is_filled| Function {
            seems_idle,
            is_payable,
            ..Function::new(found.selector, &types, is_filled)
        });
        match known.iter().find(|known| known.selector == found.selector) {
            Some(known) => functions.push(known.clone()),
            None if filled.words == empty.words || seems_idle => functions.push(empty),
            None => functions.extend([empty, filled]),
        }
    }
    let is_hidden = |known: &Function| {
        holds(code, known.selector) && functions.iter().all(|function| function.selector != known.selector)
    };
    let hidden: Vec<_> = known.into_iter().filter(is_hidden).collect();
    functions.extend(hidden);
    functions.sort_by_key(|function| function.selector);
    let fallbacks = [(FALLBACK, &[DynSolType::Address, DynSolType::Uint(256)][..]), (RECEIVE, &[])];
    functions.extend(
        fallbacks.map(|(selector, types)| Function { is_payable: true, ..Function::new(selector, types, false) }),
    );
    functions
}

fn known_function(signature: &str) -> Option<Function> {
    let types = DynSolType::parse(signature.trim_start_matches(char::is_alphabetic)).ok()?;
    Some(Function::new(*keccak256(signature).first_chunk()?, types.as_tuple()?, false))
}

impl Function {
    fn new(selector: [u8; 4], types: &[DynSolType], fills_bytes: bool) -> Self {
        let mut blanks = Vec::new();
        let sample = DynSolValue::Tuple(types.iter().map(|of| sample(of, fills_bytes, &mut blanks)).collect());
        let encoded = sample.abi_encode_params();
        let words = encoded.chunks_exact(32).map(U256::from_be_slice).map(|word| {
            let blank = word.checked_sub(BLANK).and_then(|position| blanks.get(position.saturating_to::<usize>()));
            blank.copied().unwrap_or(Word::Fixed(word))
        });
        let names: Vec<_> = types.iter().map(ToString::to_string).collect();
        Self {
            selector,
            types: format!("({})", names.join(",")),
            seems_idle: false,
            is_payable: false,
            words: words.take(MAX_WORDS).collect(),
        }
    }

    /// In bytes of memory.
    fn size(&self) -> usize {
        size_of::<Self>() + self.types.len() + size_of_val(&*self.words)
    }

    /// Its call data, with the caller put where the mark is.
    pub(super) fn encode(&self, arguments: &[U256], mark: Address, caller: Address) -> Bytes {
        let [mark, caller] = [mark, caller].map(word);
        let words = arguments.iter().flat_map(|word| if *word == mark { caller } else { *word }.to_be_bytes::<32>());
        self.selector.into_iter().filter(|_| self.selector != RECEIVE).chain(words).collect()
    }

    /// How a report names it. Names are not in the code, and could only mislead.
    pub(super) fn name(&self) -> String {
        match self.selector {
            FALLBACK => "the fallback function".into(),
            RECEIVE => "a call with no data".into(),
            selector => format!("function {}{}", alloy::hex::encode_prefixed(selector), self.types),
        }
    }
}

fn sample(of: &DynSolType, fills_bytes: bool, blanks: &mut Vec<Word>) -> DynSolValue {
    let blank = match of {
        DynSolType::Bytes | DynSolType::String => {
            let contents = [DynSolType::Address, DynSolType::Uint(256)].into_iter().filter(|_| fills_bytes);
            return DynSolValue::Bytes(contents.flat_map(|of| sample(&of, false, blanks).abi_encode()).collect());
        }
        DynSolType::Array(element) => return DynSolValue::Array(vec![sample(element, fills_bytes, blanks)]),
        DynSolType::FixedArray(element, length) => {
            let room = MAX_WORDS.saturating_sub(blanks.len()).max(1);
            return DynSolValue::FixedArray(
                (0..room.min(*length)).map(|_| sample(element, fills_bytes, blanks)).collect(),
            );
        }
        DynSolType::Tuple(fields) => {
            return DynSolValue::Tuple(fields.iter().map(|field| sample(field, fills_bytes, blanks)).collect());
        }
        DynSolType::Address | DynSolType::Uint(160) => Word::Address,
        DynSolType::Bool => Word::Flag,
        DynSolType::Uint(bits) => Word::Number(U256::MAX >> (256 - bits)),
        DynSolType::Int(bits) => Word::Number(U256::MAX >> (257 - bits)),
        DynSolType::FixedBytes(32) => Word::Key,
        _ => Word::Selector,
    };
    blanks.push(blank);
    DynSolValue::FixedBytes(B256::from(BLANK + U256::from(blanks.len() - 1)), 32)
}
