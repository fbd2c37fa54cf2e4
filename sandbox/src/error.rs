use crate::limits;

/// Why a call gave no output. The words follow a subject, such as "the script".
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Failure {
    /// It computed too much.
    #[error("ran out of fuel: the limit is {} units", limits::FUEL)]
    Fuel,
    /// It asked for too much memory.
    #[error("asked for more than {} MiB of memory", limits::MEMORY_BYTES >> 20)]
    Memory,
    /// It grew a table too far.
    #[error("asked for a table of more than {} elements", limits::TABLE_ELEMENTS)]
    Table,
    /// It recursed too deeply.
    #[error("overflowed its stack: its calls nest too deeply")]
    Stack,
    /// It was not started.
    #[error("was given {0} bytes of input, and the limit is {limit} MiB", limit = limits::INPUT_BYTES >> 20)]
    Input(usize),
    /// It wrote too much.
    #[error("wrote more than {} MiB of output", limits::OUTPUT_BYTES >> 20)]
    Output,
    /// It did what WebAssembly forbids, or aborted.
    #[error("trapped: {cause}{}", quoted(.stderr))]
    Trap {
        /// The kind of trap.
        cause: String,
        /// The start of its standard error.
        stderr: String,
    },
    /// It exited with a status other than 0.
    #[error("exited with status {status}{}", quoted(.stderr))]
    Exit {
        /// The status.
        status: u32,
        /// The start of its standard error.
        stderr: String,
    },
    /// A script does not parse, or threw.
    #[error("threw {0}")]
    Exception(String),
    /// The clock stopped it. Another machine could have finished.
    #[error("ran out of time")]
    Time,
    /// This machine could not run it. Another could have.
    #[error("could not be run here: {0}")]
    Host(String),
}

/// Why a module is refused. The words follow its name.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ModuleError {
    /// Its file is too large.
    #[error("is larger than {} MiB", limits::MODULE_BYTES >> 20)]
    TooLarge,
    /// It is not WebAssembly, or needs a feature that is off.
    #[error("is not valid WebAssembly for the sandbox: {0}")]
    Invalid(String),
    /// It imports what the sandbox does not offer.
    #[error("imports `{0}`, which the sandbox does not offer")]
    Import(String),
    /// It imports a call with the wrong signature.
    #[error("imports `{0}` with another type than WASI gives it")]
    ImportType(String),
    /// It is not a WASI command.
    #[error("does not export {0}")]
    Export(&'static str),
    /// It passes a limit before it starts, or would take too much to compile.
    #[error("has {found} {what}, and the limit is {limit}")]
    Limit {
        /// What was counted.
        what: &'static str,
        /// How many there are.
        found: u64,
        /// How many there may be.
        limit: u64,
    },
    /// It was given as the script engine, and is another file.
    #[error("is not the script engine: its SHA-256 is not {}", crate::SCRIPT_ENGINE_SHA256)]
    NotTheEngine,
    /// The compiler gave up.
    #[error("could not be compiled: {0}")]
    Compile(String),
}

/// This machine cannot host the sandbox.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the sandbox cannot start: {0}")]
pub struct StartError(pub(crate) String);

impl Failure {
    /// A stable name for its kind.
    pub fn code(&self) -> &'static str {
        match self {
            Self::Fuel => "fuel",
            Self::Memory => "memory",
            Self::Table => "table",
            Self::Stack => "stack",
            Self::Input(_) => "input",
            Self::Output => "output",
            Self::Trap { .. } => "trap",
            Self::Exit { .. } => "exit",
            Self::Exception(_) => "exception",
            Self::Time => "time",
            Self::Host(_) => "host",
        }
    }
}

impl From<wasmparser::BinaryReaderError> for ModuleError {
    fn from(error: wasmparser::BinaryReaderError) -> Self {
        Self::Invalid(error.to_string())
    }
}

impl ModuleError {
    pub(crate) fn compile(cause: impl std::fmt::Display) -> Self {
        Self::Compile(format!("{cause:#}"))
    }
}

/// The start of a guest's own words, as text.
pub(crate) fn excerpt(words: &[u8]) -> String {
    String::from_utf8_lossy(words.get(..limits::QUOTED_BYTES).unwrap_or(words)).trim().to_owned()
}

fn quoted(stderr: &str) -> String {
    if stderr.is_empty() { String::new() } else { format!(", after writing: {stderr}") }
}
