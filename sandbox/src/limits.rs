//! What one call may use. All but [`TIME`] are counted the same on every machine.

use std::time::Duration;

/// About one unit for each instruction, and for each byte that is copied in bulk.
pub const FUEL: u64 = 2_000_000_000;
/// Linear memory, in bytes.
pub const MEMORY_BYTES: usize = 64 << 20;
/// Elements of one table.
pub const TABLE_ELEMENTS: usize = 20_000;
/// Tables of one module.
pub const TABLES: usize = 4;
/// A module's open calls, in values: each holds its locals, its operands and a few more.
pub const STACK_VALUES: u32 = 1 << 18;
/// A script's stack, in bytes of the engine's memory.
pub const SCRIPT_STACK_BYTES: u32 = 512 << 10;
/// A module's file, in bytes.
pub const MODULE_BYTES: usize = 4 << 20;
/// Standard input, in bytes.
pub const INPUT_BYTES: usize = 4 << 20;
/// Standard output and standard error together, in bytes.
pub const OUTPUT_BYTES: usize = 1 << 20;
/// A backstop for code that is slow for its fuel.
pub const TIME: Duration = Duration::from_secs(10);

/// Four times what [`STACK_VALUES`] vectors need, so that the counted limit is met first on any processor.
pub(crate) const NATIVE_STACK_BYTES: usize = 16 << 20;
/// How much of a guest's own words an error quotes.
pub(crate) const QUOTED_BYTES: usize = 1000;
