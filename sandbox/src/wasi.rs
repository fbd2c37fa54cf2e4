//! The WASI calls that a guest may import. Only the standard streams are real: the rest are what languages' runtimes
//! ask for as they start, and have fixed answers.

use wasmparser::ValType::{self, I32, I64};
use wasmtime::{Caller, Engine, Extern, FuncType, Linker, Trap, Val};

use crate::{
    Failure,
    call::{Call, Exit},
    limits,
};

pub(crate) const NAMESPACE: &str = "wasi_snapshot_preview1";

/// Leaving the guest takes as long as some hundreds of instructions.
const FUEL_PER_CALL: u64 = 500;
const FUEL_PER_BUFFER: u64 = 50;
/// The clock stands at the first nanosecond of 1970. Some runtimes take 0 for a broken clock.
const NOW: u64 = 1;

const STDIN: u32 = 0;
const STDOUT: u32 = 1;
const STDERR: u32 = 2;

#[derive(Clone, Copy)]
enum Errno {
    Success = 0,
    BadDescriptor = 8,
    Unsupported = 58,
    NotSeekable = 70,
}

/// A call's answer, from its first four arguments.
type Handler = fn(&mut Guest<'_>, [u32; 4]) -> wasmtime::Result<Errno>;

const CALLS: &[(&str, &[ValType], Handler)] = &[
    ("fd_read", &[I32; 4], read),
    ("fd_write", &[I32; 4], write),
    (EXIT, &[I32], |_, [status, ..]| Err(Exit(status).into())),
    ("args_get", &[I32; 2], |_, _| Ok(Errno::Success)),
    ("args_sizes_get", &[I32; 2], no_strings),
    ("environ_get", &[I32; 2], |_, _| Ok(Errno::Success)),
    ("environ_sizes_get", &[I32; 2], no_strings),
    ("clock_res_get", &[I32; 2], |guest, [_, to, ..]| guest.answer(to, &1_u64.to_le_bytes())),
    ("clock_time_get", &[I32, I64, I32], |guest, [_, _, to, _]| guest.answer(to, &NOW.to_le_bytes())),
    ("random_get", &[I32; 2], no_entropy),
    ("sched_yield", &[], |_, _| Ok(Errno::Success)),
    ("poll_oneoff", &[I32; 4], |_, _| Ok(Errno::Unsupported)),
    ("fd_close", &[I32], |_, [fd, ..]| Ok(for_stream(fd, Errno::Success))),
    ("fd_seek", &[I32, I64, I32, I32], |_, [fd, ..]| Ok(for_stream(fd, Errno::NotSeekable))),
    ("fd_tell", &[I32; 2], |_, [fd, ..]| Ok(for_stream(fd, Errno::NotSeekable))),
    ("fd_fdstat_get", &[I32; 2], |guest, [fd, to, ..]| describe_stream(guest, fd, to, &[0; 24])),
    ("fd_filestat_get", &[I32; 2], |guest, [fd, to, ..]| describe_stream(guest, fd, to, &[0; 64])),
    ("fd_fdstat_set_flags", &[I32; 2], |_, [fd, ..]| Ok(for_stream(fd, Errno::Unsupported))),
    ("fd_prestat_get", &[I32; 2], |_, _| Ok(Errno::BadDescriptor)),
    ("fd_prestat_dir_name", &[I32; 3], |_, _| Ok(Errno::BadDescriptor)),
];

/// The one call with no result.
const EXIT: &str = "proc_exit";

/// A guest, while it waits for a call's answer.
struct Guest<'a> {
    memory: &'a mut [u8],
    call: &'a mut Call,
    fuel: u64,
}

/// The parameters and results of the call of this name, if it is offered.
pub(crate) fn signature(name: &str) -> Option<(&'static [ValType], &'static [ValType])> {
    let (_, parameters, _) = CALLS.iter().find(|(offered, ..)| *offered == name)?;
    Some((parameters, if name == EXIT { &[] } else { &[I32] }))
}

pub(crate) fn linker(engine: &Engine) -> wasmtime::Result<Linker<Call>> {
    let mut linker = Linker::new(engine);
    for &(name, parameters, handler) in CALLS {
        let native = |value: &ValType| if *value == I64 { wasmtime::ValType::I64 } else { wasmtime::ValType::I32 };
        let result = (name != EXIT).then_some(wasmtime::ValType::I32);
        let function_type = FuncType::new(engine, parameters.iter().map(native), result);
        linker.func_new(NAMESPACE, name, function_type, move |caller, arguments, results| {
            results.fill(Val::I32(dispatch(caller, handler, arguments)? as i32));
            Ok(())
        })?;
    }
    Ok(linker)
}

fn dispatch(mut caller: Caller<'_, Call>, handler: Handler, arguments: &[Val]) -> wasmtime::Result<Errno> {
    let fuel = caller.get_fuel()?;
    let memory = caller.get_export("memory").and_then(Extern::into_memory).ok_or(Trap::MemoryOutOfBounds)?;
    let (memory, call) = memory.data_and_store_mut(&mut caller);
    let mut guest = Guest { memory, call, fuel };
    let argument = |index: usize| arguments.get(index).and_then(Val::i32).unwrap_or_default().cast_unsigned();
    let answer = guest.charge(FUEL_PER_CALL).and_then(|()| handler(&mut guest, std::array::from_fn(argument)));
    let fuel = guest.fuel;
    caller.set_fuel(fuel)?;
    answer
}

impl Guest<'_> {
    fn charge(&mut self, fuel: u64) -> wasmtime::Result<()> {
        self.fuel = self.fuel.saturating_sub(fuel);
        if self.fuel == 0 { Err(Trap::OutOfFuel.into()) } else { Ok(()) }
    }

    fn answer(&mut self, address: u32, bytes: &[u8]) -> wasmtime::Result<Errno> {
        span(self.memory, address as usize, bytes.len())?.copy_from_slice(bytes);
        Ok(Errno::Success)
    }

    /// The address and length of one of the buffers that `list` names.
    fn buffer(&mut self, list: u32, index: u32) -> wasmtime::Result<(usize, usize)> {
        self.charge(FUEL_PER_BUFFER)?;
        let entry = u64::from_le_bytes(span(self.memory, list as usize + 8 * index as usize, 8)?.try_into()?);
        Ok((entry as u32 as usize, (entry >> 32) as usize))
    }
}

pub(crate) fn span(memory: &mut [u8], address: usize, length: usize) -> Result<&mut [u8], Trap> {
    memory.get_mut(address..).and_then(|rest| rest.get_mut(..length)).ok_or(Trap::MemoryOutOfBounds)
}

fn read(guest: &mut Guest<'_>, [fd, list, count, length_to]: [u32; 4]) -> wasmtime::Result<Errno> {
    if fd != STDIN {
        return Ok(Errno::BadDescriptor);
    }
    let unread = guest.call.stdin.len();
    for index in 0..count {
        let (address, length) = guest.buffer(list, index)?;
        let part = guest.call.stdin.split_to(length.min(guest.call.stdin.len()));
        span(guest.memory, address, part.len())?.copy_from_slice(&part);
    }
    guest.answer(length_to, &((unread - guest.call.stdin.len()) as u32).to_le_bytes())
}

fn write(guest: &mut Guest<'_>, [fd, list, count, length_to]: [u32; 4]) -> wasmtime::Result<Errno> {
    if ![STDOUT, STDERR].contains(&fd) {
        return Ok(Errno::BadDescriptor);
    }
    let mut written = 0;
    for index in 0..count {
        let (address, length) = guest.buffer(list, index)?;
        let (part, Call { stdout, stderr, .. }) = (span(guest.memory, address, length)?, &mut *guest.call);
        if stdout.len() + stderr.len() + length > limits::OUTPUT_BYTES {
            return Err(Failure::Output.into());
        }
        if fd == STDOUT { stdout } else { stderr }.extend_from_slice(part);
        written += length as u32;
    }
    guest.answer(length_to, &written.to_le_bytes())
}

fn no_strings(guest: &mut Guest<'_>, [count_to, size_to, ..]: [u32; 4]) -> wasmtime::Result<Errno> {
    guest.answer(count_to, &[0; 4])?;
    guest.answer(size_to, &[0; 4])
}

fn no_entropy(guest: &mut Guest<'_>, [address, length, ..]: [u32; 4]) -> wasmtime::Result<Errno> {
    guest.charge(length.into())?;
    span(guest.memory, address as usize, length as usize)?.fill(0);
    Ok(Errno::Success)
}

fn describe_stream(guest: &mut Guest<'_>, fd: u32, address: u32, description: &[u8]) -> wasmtime::Result<Errno> {
    if fd <= STDERR { guest.answer(address, description) } else { Ok(Errno::BadDescriptor) }
}

fn for_stream(fd: u32, errno: Errno) -> Errno {
    if fd <= STDERR { errno } else { Errno::BadDescriptor }
}
