//! Validates a module, and measures it before the compiler sees it. A compilation cannot be interrupted, and its
//! time and memory grow faster than the file, so these limits are what bounds it.

use wasmparser::{
    ElementItems, Parser, Payload, ValType, ValidPayload, Validator, WasmFeatures,
    types::{EntityType, TypesRef},
};

use super::{ENTRY, at_most, function::Function};
use crate::{ModuleError, limits, wasi};

/// WebAssembly 2.0 and two later additions, without what differs between processors or needs a collector.
const FEATURES: WasmFeatures = WasmFeatures::WASM2
    .union(WasmFeatures::TAIL_CALL)
    .union(WasmFeatures::EXTENDED_CONST)
    .difference(WasmFeatures::GC_TYPES);

const PAGE_BYTES: u64 = 64 << 10;

const MAX_FUNCTIONS: u64 = 10_000;
/// Of each of these kinds: types, imports, exports, globals and segments.
const MAX_DEFINITIONS: u64 = 2000;
const MAX_SIGNATURE_VALUES: u64 = 64;
/// QuickJS, with 540 KB of code, comes to about a quarter of this.
const MAX_WORK: u64 = 16_000_000;

/// What counting the stack, and choosing a compiler, need to know.
#[derive(Debug, Default)]
pub(super) struct Survey {
    /// The size of each function's frame, in values.
    pub(super) frames: Vec<u32>,
    pub(super) globals: u32,
    pub(super) start: Option<u32>,
    /// The compiler's, as estimated.
    pub(super) work: u64,
}

pub(super) fn survey(binary: &[u8]) -> Result<Survey, ModuleError> {
    let mut validator = Validator::new_with_features(FEATURES);
    let mut survey = Survey::default();
    for payload in Parser::new(0).parse_all(binary) {
        let payload = payload?;
        check_section(&payload)?;
        if let Payload::StartSection { func, .. } = payload {
            survey.start = Some(func);
        }
        match validator.payload(&payload)? {
            ValidPayload::Func(function, body) => {
                let function = Function::measure(function.into_validator(Default::default()), &body)?;
                survey.frames.push(function.frame);
                survey.work += function.work;
            }
            ValidPayload::End(types) => {
                check_imports(types.as_ref())?;
                check_exports(types.as_ref())?;
                survey.globals = types.as_ref().global_count();
            }
            ValidPayload::Ok | ValidPayload::Parser(_) => {}
        }
    }
    at_most(MAX_WORK, survey.work, "units of work for the compiler")?;
    Ok(survey)
}

fn check_section(payload: &Payload<'_>) -> Result<(), ModuleError> {
    let definitions = |count: u32, what| at_most(MAX_DEFINITIONS, count.into(), what);
    match payload {
        Payload::TypeSection(types) => {
            for signature in types.clone().into_iter_err_on_gc_types() {
                let values = signature.map(|signature| signature.params().len() + signature.results().len())?;
                at_most(MAX_SIGNATURE_VALUES, values as u64, "parameters and results in one signature")?;
            }
            definitions(types.count(), "types")
        }
        Payload::TableSection(tables) => {
            for table in tables.clone() {
                at_most(limits::TABLE_ELEMENTS as u64, table?.ty.initial, "elements in a table")?;
            }
            at_most(limits::TABLES as u64, tables.count().into(), "tables")
        }
        Payload::MemorySection(memories) => memories.clone().into_iter().try_for_each(|memory| {
            at_most(limits::MEMORY_BYTES as u64, memory?.initial.saturating_mul(PAGE_BYTES), "bytes of memory")
        }),
        Payload::ElementSection(segments) => {
            let mut elements = 0;
            for segment in segments.clone() {
                elements += u64::from(match segment?.items {
                    ElementItems::Functions(items) => items.count(),
                    ElementItems::Expressions(_, items) => items.count(),
                });
            }
            at_most(limits::TABLE_ELEMENTS as u64, elements, "elements in its segments")?;
            definitions(segments.count(), "element segments")
        }
        Payload::ImportSection(imports) => definitions(imports.count(), "imports"),
        Payload::ExportSection(exports) => definitions(exports.count(), "exports"),
        Payload::GlobalSection(globals) => definitions(globals.count(), "globals"),
        Payload::DataSection(segments) => definitions(segments.count(), "data segments"),
        Payload::FunctionSection(functions) => at_most(MAX_FUNCTIONS, functions.count().into(), "functions"),
        _ => Ok(()),
    }
}

fn check_imports(types: TypesRef<'_>) -> Result<(), ModuleError> {
    for (namespace, name, entity) in types.core_imports().into_iter().flatten() {
        let offered = wasi::signature(name).filter(|_| namespace == wasi::NAMESPACE);
        let offered = offered.ok_or_else(|| ModuleError::Import(format!("{namespace}.{name}")))?;
        if !is_function(types, entity, offered) {
            return Err(ModuleError::ImportType(name.to_owned()));
        }
    }
    Ok(())
}

fn check_exports(types: TypesRef<'_>) -> Result<(), ModuleError> {
    let export = |wanted| types.core_exports()?.find(|(name, _)| *name == wanted).map(|(_, entity)| entity);
    if !export(ENTRY).is_some_and(|entry| is_function(types, entry, (&[], &[]))) {
        return Err(ModuleError::Export("a function `_start` with no parameters and no result"));
    }
    match export("memory") {
        Some(EntityType::Memory(_)) => Ok(()),
        _ => Err(ModuleError::Export("its memory as `memory`")),
    }
}

fn is_function(types: TypesRef<'_>, entity: EntityType, signature: (&[ValType], &[ValType])) -> bool {
    let EntityType::Func(id) = entity else { return false };
    types.get(id).map(|found| found.unwrap_func()).is_some_and(|found| (found.params(), found.results()) == signature)
}
