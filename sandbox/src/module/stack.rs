//! Makes a module count its own stack. wasmtime's limit is in native bytes, so the depth at which it stops a guest
//! depends on the processor.

use wasm_encoder::{
    BlockType, CodeSection, ConstExpr, ExportKind, ExportSection, GlobalSection, GlobalType, InstructionSink, Module,
    RawSection, ValType,
    reencode::{Reencode, RoundtripReencoder},
};
use wasmparser::{CodeSectionReader, FunctionBody, Operator, Parser, Payload};
use wasmtime::{Instance, Store};

use super::survey::Survey;
use crate::{ModuleError, call::Call, limits};

/// The module's start function becomes this export, so that the depth can be read after a trap in it too.
pub(super) const START: &str = "inquest:start";
const DEPTH: &str = "inquest:depth";

/// The module with one more global, to which each call adds its caller's frame. Past the limit, it traps.
pub(super) fn count(binary: &[u8], survey: &Survey) -> Result<Vec<u8>, ModuleError> {
    let (mut module, mut globals) = (Module::new(), GlobalSection::new());
    for payload in Parser::new(0).parse_all(binary) {
        let payload = payload?;
        let Some((id, data)) = payload.as_section().and_then(|(id, range)| Some((id, binary.get(range)?))) else {
            continue;
        };
        match payload {
            Payload::GlobalSection(own) => {
                RoundtripReencoder.parse_global_section(&mut globals, own).map_err(ModuleError::compile)?;
            }
            // Every module has exports, and they come right after the globals, which it may lack.
            Payload::ExportSection(own) => {
                let depth = GlobalType { val_type: ValType::I32, mutable: true, shared: false };
                let mut exports = ExportSection::new();
                RoundtripReencoder.parse_export_section(&mut exports, own).map_err(ModuleError::compile)?;
                if let Some(start) = survey.start {
                    exports.export(START, ExportKind::Func, start);
                }
                module.section(globals.global(depth, &ConstExpr::i32_const(0)));
                module.section(exports.export(DEPTH, ExportKind::Global, survey.globals));
            }
            Payload::CodeSectionStart { .. } => {
                let mut code = CodeSection::new();
                let bodies = CodeSectionReader::new(wasmparser::BinaryReader::new(data, 0))?;
                for (body, frame) in bodies.into_iter().zip(&survey.frames) {
                    code.raw(&count_calls(&body?, frame.cast_signed(), survey.globals)?);
                }
                module.section(&code);
            }
            Payload::StartSection { .. } | Payload::CustomSection(_) => {}
            _ => drop(module.section(&RawSection { id, data })),
        }
    }
    Ok(module.finish())
}

/// Whether it was the count that stopped this instance.
pub(super) fn overflowed(instance: Instance, store: &mut Store<Call>) -> bool {
    let depth = instance.get_global(&mut *store, DEPTH).and_then(|depth| depth.get(store).i32());
    depth.is_some_and(|depth| depth.cast_unsigned() > limits::STACK_VALUES)
}

/// A tail call gives up its frame, and so is left as it is.
fn count_calls(body: &FunctionBody<'_>, frame: i32, depth: u32) -> Result<Vec<u8>, ModuleError> {
    let part = |from: usize, to: usize| body.as_bytes().get(from - body.range().start..to - body.range().start);
    let (mut operators, mut copied, mut counted) = (body.get_operators_reader()?, body.range().start, Vec::new());
    while !operators.eof() {
        if let (Operator::Call { .. } | Operator::CallIndirect { .. }, start) = operators.read_with_offset()? {
            counted.extend_from_slice(part(copied, start).unwrap_or_default());
            let mut before = InstructionSink::new(&mut counted);
            before.global_get(depth).i32_const(frame).i32_add().global_set(depth);
            before.global_get(depth).i32_const(limits::STACK_VALUES.cast_signed()).i32_gt_u();
            before.if_(BlockType::Empty).unreachable().end();
            copied = operators.original_position();
            counted.extend_from_slice(part(start, copied).unwrap_or_default());
            InstructionSink::new(&mut counted).global_get(depth).i32_const(frame).i32_sub().global_set(depth);
        }
    }
    counted.extend_from_slice(part(copied, body.range().end).unwrap_or_default());
    Ok(counted)
}
