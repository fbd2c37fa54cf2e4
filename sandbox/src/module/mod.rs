//! A creator's module: checked, given a counted stack, compiled, and run as a WASI command.

mod function;
mod stack;
mod survey;

use std::borrow::Cow;

use wasmtime::{InstancePre, Linker, Module, Store};

use crate::{Failure, ModuleError, call::Call, limits};

const ENTRY: &str = "_start";
/// About 250 KB of ordinary code, and a few seconds of the compiler for the slowest.
const LARGE_WORK: u64 = 2_000_000;

/// Whether the sandbox takes this module, in the binary or the text format. It compiles nothing.
pub fn check_module(file: &[u8]) -> Result<(), ModuleError> {
    survey::survey(&binary(file)?).map(drop)
}

/// A module that passed its checks and counts its stack.
pub(crate) struct Counted {
    binary: Vec<u8>,
    pub(crate) is_large: bool,
}

impl Counted {
    pub(crate) fn of(file: &[u8]) -> Result<Self, ModuleError> {
        let binary = binary(file)?;
        let survey = survey::survey(&binary)?;
        Ok(Self { binary: stack::count(&binary, &survey)?, is_large: survey.work > LARGE_WORK })
    }

    pub(crate) fn compile(&self, linker: &Linker<Call>) -> Result<InstancePre<Call>, ModuleError> {
        let module = Module::from_binary(linker.engine(), &self.binary);
        module.and_then(|module| linker.instantiate_pre(&module)).map_err(ModuleError::compile)
    }
}

pub(crate) fn run(module: &InstancePre<Call>, store: &mut Store<Call>) -> wasmtime::Result<()> {
    let instance = module.instantiate(&mut *store)?;
    let ended = [stack::START, ENTRY].into_iter().try_for_each(|name| match instance.get_func(&mut *store, name) {
        Some(function) => function.typed::<(), ()>(&*store)?.call(&mut *store, ()),
        None => Ok(()),
    });
    ended.map_err(|error| if stack::overflowed(instance, store) { Failure::Stack.into() } else { error })
}

fn binary(file: &[u8]) -> Result<Cow<'_, [u8]>, ModuleError> {
    if file.len() > limits::MODULE_BYTES {
        return Err(ModuleError::TooLarge);
    }
    let text_or_binary = file.strip_prefix("\u{feff}".as_bytes()).unwrap_or(file);
    // After the cause and its place, the parser draws the line, which can be the whole file.
    let describe = |error: wat::Error| error.to_string().lines().take(2).map(str::trim).collect::<String>();
    wat::parse_bytes(text_or_binary)
        .map_err(|error| ModuleError::Invalid(describe(error).replace("--> <anon>:", ", at line ")))
}

fn at_most(limit: u64, found: u64, what: &'static str) -> Result<(), ModuleError> {
    if found <= limit { Ok(()) } else { Err(ModuleError::Limit { what, found, limit }) }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, sample::Index, test_runner::RngSeed};

    use super::*;

    const SAMPLE: &str = r#"(module
        (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
        (memory (export "memory") 1) (table 1 funcref) (elem (i32.const 0) $twice) (global $g (mut i32) (i32.const 3))
        (func $twice (param i32) (result i32) (i32.add (local.get 0) (local.get 0)))
        (func $begin (global.set $g (call $twice (global.get $g)))) (start $begin)
        (func (export "_start") (call $exit (call_indirect (param i32) (result i32) (global.get $g) (i32.const 0))))
        (data (i32.const 0) "text"))"#;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, ..ProptestConfig::default() })]

        #[test]
        fn whatever_passes_the_survey_is_still_valid_with_its_stack_counted(place: Index, byte in 0..0x80_u8) {
            let mut binary = wat::parse_str(SAMPLE).unwrap();
            *place.get_mut(&mut binary) = byte;
            if let Ok(survey) = survey::survey(&binary) {
                prop_assert!(wasmparser::validate(&stack::count(&binary, &survey).unwrap()).is_ok());
            }
        }
    }
}
