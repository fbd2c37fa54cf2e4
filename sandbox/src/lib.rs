//! Runs untrusted WebAssembly and JavaScript: bytes in, bytes out, a fresh instance each call.

mod cache;
mod call;
mod error;
pub mod limits;
mod module;
mod pool;
mod sandbox;
mod script;
mod wasi;

pub use call::Outcome;
pub use error::{Failure, ModuleError, StartError};
pub use module::check_module;
pub use sandbox::{Program, Sandbox};
pub use script::{SCRIPT_ENGINE_SHA256, ScriptEngine, is_script_engine};

/// Rises whenever a guest can give another result or use other fuel: with a limit, wasmtime or the script engine.
pub const REVISION: u32 = 1;
