//! The C interface of one instance of QuickJS. Nothing is freed, since the instance serves one call.

use wasmtime::{Instance, Memory, Store, Trap, WasmParams, WasmResults};

use crate::{call::Call, limits, wasi::span};

/// The address of a JavaScript value in the instance's memory.
pub(super) type Handle = u32;

const PENDING: u32 = 0;
const FULFILLED: u32 = 1;

/// How a call of an async function ended.
pub(super) enum Settled {
    Fulfilled(Handle),
    /// With an error that it could not catch.
    Aborted(Handle),
    Never,
}

/// How a text is evaluated.
#[derive(Clone, Copy)]
pub(super) enum Goal {
    /// It gives its last expression.
    Script = 0,
    /// It gives a promise of its exports.
    Module = 1,
}

pub(super) struct QuickJs<'a> {
    pub(super) store: &'a mut Store<Call>,
    pub(super) memory: Memory,
    instance: Instance,
}

impl<'a> QuickJs<'a> {
    pub(super) fn new(store: &'a mut Store<Call>, instance: Instance) -> wasmtime::Result<Self> {
        let memory = instance.get_memory(&mut *store, "memory").ok_or(Trap::MemoryOutOfBounds)?;
        Ok(Self { store, memory, instance })
    }

    pub(super) fn initialise(&mut self) -> wasmtime::Result<()> {
        self.invoke::<_, ()>("_initialize", ())?;
        self.invoke::<_, u32>("qjs_init", ())?;
        self.invoke("qjs_set_max_stack_size", limits::SCRIPT_STACK_BYTES)
    }

    /// The value, or what was thrown.
    pub(super) fn evaluate(&mut self, name: &str, text: &str, goal: Goal) -> wasmtime::Result<Result<Handle, Handle>> {
        let arguments = (self.put(text.as_bytes())?, text.len() as u32, self.put(name.as_bytes())?, goal as u32);
        let value = self.invoke("qjs_eval", arguments)?;
        Ok(match self.invoke("qjs_is_exception", value)? {
            0_u32 => Ok(value),
            _ => Err(self.invoke("qjs_get_exception", ())?),
        })
    }

    pub(super) fn boolean(&mut self, value: bool) -> wasmtime::Result<Handle> {
        self.invoke(if value { "qjs_get_true" } else { "qjs_get_false" }, ())
    }

    pub(super) fn string(&mut self, text: &[u8]) -> wasmtime::Result<Handle> {
        let address = self.put(text)?;
        self.invoke("qjs_new_string", (address, text.len() as u32))
    }

    /// Calls an async function, and runs every job that follows from it.
    pub(super) fn call(&mut self, function: Handle, arguments: &[Handle]) -> wasmtime::Result<Settled> {
        let list = self.put(&Vec::from_iter(arguments.iter().flat_map(|argument| argument.to_le_bytes())))?;
        let promise: Handle = self.invoke("qjs_call", (function, function, arguments.len() as u32, list))?;
        let next_job = self.instance.get_typed_func::<(), i32>(&mut *self.store, "qjs_execute_pending_job")?;
        let mut status = -self.invoke::<_, i32>("qjs_is_exception", promise)?;
        while status >= 0 {
            status = next_job.call(&mut *self.store, ())?;
            if status == 0 {
                return Ok(match self.invoke("qjs_promise_state", promise)? {
                    PENDING => Settled::Never,
                    FULFILLED => Settled::Fulfilled(self.invoke("qjs_promise_result", promise)?),
                    _ => Settled::Aborted(self.invoke("qjs_promise_result", promise)?),
                });
            }
        }
        self.invoke("qjs_get_exception", ()).map(Settled::Aborted)
    }

    /// A value as text.
    pub(super) fn text(&mut self, value: Handle) -> wasmtime::Result<&[u8]> {
        let length_at = self.put(&[0; 4])?;
        let address: u32 = self.invoke("qjs_get_string_len", (value, length_at))?;
        let memory = self.memory.data_mut(&mut *self.store);
        let length = u32::from_le_bytes(span(memory, length_at as usize, 4)?.try_into()?);
        Ok(span(memory, address as usize, length as usize)?)
    }

    /// Copies bytes in, with the zero after them that C expects.
    fn put(&mut self, bytes: &[u8]) -> wasmtime::Result<u32> {
        let address: u32 = self.invoke("wasm_malloc", bytes.len() as u32 + 1)?;
        self.memory.write(&mut *self.store, address as usize, bytes)?;
        self.memory.write(&mut *self.store, address as usize + bytes.len(), &[0])?;
        Ok(address)
    }

    fn invoke<P: WasmParams, R: WasmResults>(&mut self, name: &str, arguments: P) -> wasmtime::Result<R> {
        self.instance.get_typed_func(&mut *self.store, name)?.call(&mut *self.store, arguments)
    }
}
