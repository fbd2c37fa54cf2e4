use std::{
    fmt,
    path::Path,
    sync::Arc,
    thread,
    time::{Duration, Instant},
};

use bytes::Bytes;
use sha2::{Digest, Sha256};
use wasmtime::{Config, Enabled, Engine, InstancePre, Linker, OperatorCost, PoolingAllocationConfig};

use crate::{
    Failure, ModuleError, Outcome, ScriptEngine, StartError, cache,
    call::Call,
    limits,
    module::{self, Counted},
    pool::{Panicked, Pool},
    wasi,
};

/// Bounds the memory that guests hold together, and the address space reserved for them.
const MAX_RUNNERS: usize = 16;
/// One for large modules, and one for all else.
const COMPILERS: usize = 2;
const COMPILED_MODULES: usize = 128;
/// How often a running guest looks at the clock.
const TICK: Duration = Duration::from_millis(50);
/// Memory up to here is reset by writing to it, which is quicker than mapping it anew. The script engine fits.
const RESIDENT_BYTES: usize = 2 << 20;

/// Compiles and runs guests on threads of its own. One is enough for a process, and clones share it.
#[derive(Clone)]
pub struct Sandbox(Arc<Shared>);

struct Shared {
    wasi: Arc<Linker<Call>>,
    /// Apart from the runners, so that no call waits for another's compilation.
    compiler: Pool,
    /// Large modules wait only for each other, so no number of them holds up scripts or ordinary modules.
    large_compiler: Pool,
    runners: Pool,
    modules: quick_cache::sync::Cache<[u8; 32], Result<Program, ModuleError>>,
}

/// A module or a script that is ready to run. Clones share the code.
#[derive(Clone)]
pub struct Program(pub(crate) Code);

#[derive(Clone)]
pub(crate) enum Code {
    Module(InstancePre<Call>),
    Script(ScriptEngine, Arc<str>),
}

impl Sandbox {
    /// Starts the threads. Compiled code is kept in the folder `cache`, unless another user could change it there.
    pub fn new(cache: Option<&Path>) -> Result<Self, StartError> {
        let runners = thread::available_parallelism().map_or(1, usize::from).clamp(2, MAX_RUNNERS);
        let mut config = config(runners + COMPILERS);
        let engine = Engine::new(config.cache(cache.and_then(cache::open)));
        let wasi = engine.and_then(|engine| wasi::linker(&engine)).map_err(|error| StartError(format!("{error:#}")))?;
        start_clock(wasi.engine()).map_err(|error| StartError(error.to_string()))?;
        Ok(Self(Arc::new(Shared {
            wasi: Arc::new(wasi),
            compiler: Pool::new("compiler", 1)?,
            large_compiler: Pool::new("large-compiler", 1)?,
            runners: Pool::new("guest", runners)?,
            modules: quick_cache::sync::Cache::new(COMPILED_MODULES),
        })))
    }

    /// Checks and compiles a module in the binary or the text format, once however many ask.
    pub async fn module(&self, file: Bytes) -> Result<Program, ModuleError> {
        let digest: [u8; 32] = Sha256::digest(&file).into();
        self.0.modules.get_or_insert_async(&digest, self.compile(file)).await.map_err(ModuleError::compile)?
    }

    /// The inner result is the module's own, and so is kept.
    async fn compile(&self, file: Bytes) -> Result<Result<Program, ModuleError>, Panicked> {
        let counted = match self.0.compiler.run(move || Counted::of(&file)).await? {
            Ok(counted) => counted,
            Err(fault) => return Ok(Err(fault)),
        };
        let compiler = if counted.is_large { &self.0.large_compiler } else { &self.0.compiler };
        let wasi = Arc::clone(&self.0.wasi);
        compiler.run(move || counted.compile(&wasi).map(|module| Program(Code::Module(module)))).await
    }

    /// Checks, compiles and starts the script engine. Keep the result.
    pub async fn script_engine(&self, file: Bytes) -> Result<ScriptEngine, ModuleError> {
        let wasi = Arc::clone(&self.0.wasi);
        self.0.compiler.run(move || ScriptEngine::start(&wasi, &file)).await.map_err(ModuleError::compile)?
    }

    /// Runs a fresh instance on `input`, until `deadline` and for at most [`limits::TIME`].
    ///
    /// With no deadline the clock plays no part, and only fuel ends a loop. Calls start in the order made, so a caller
    /// that awaits each before the next takes turns with the others.
    pub async fn run(&self, program: &Program, input: Bytes, deadline: Option<Instant>) -> Outcome {
        if input.len() > limits::INPUT_BYTES {
            return Failure::Input(input.len()).into();
        }
        let (engine, Program(code)) = (self.0.wasi.engine().clone(), program.clone());
        let call = move || {
            let deadline = deadline.map(|deadline| deadline.min(Instant::now() + limits::TIME));
            Call::make(&engine, input, deadline, |store| match &code {
                Code::Module(module) => module::run(module, store),
                Code::Script(engine, source) => engine.run(source, store),
            })
        };
        self.0.runners.run(call).await.unwrap_or_else(|bug| Failure::Host(bug.to_string()).into())
    }
}

impl fmt::Debug for Sandbox {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Sandbox")
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Program")
    }
}

fn config(instances: usize) -> Config {
    let instances = instances as u32;
    let mut slots = PoolingAllocationConfig::new();
    slots
        .total_core_instances(instances)
        .total_memories(instances)
        .total_tables(instances * limits::TABLES as u32)
        .max_tables_per_module(limits::TABLES as u32)
        .max_memory_size(limits::MEMORY_BYTES)
        .table_elements(limits::TABLE_ELEMENTS)
        .linear_memory_keep_resident(RESIDENT_BYTES)
        .table_keep_resident(RESIDENT_BYTES)
        .pagemap_scan(Enabled::Auto);
    let mut config = Config::new();
    config
        .allocation_strategy(slots)
        .consume_fuel(true)
        .operator_cost(operator_cost())
        .epoch_interruption(true)
        .max_wasm_stack(limits::NATIVE_STACK_BYTES)
        .async_stack_size(limits::NATIVE_STACK_BYTES)
        .cranelift_nan_canonicalization(true)
        .wasm_relaxed_simd(false)
        .wasm_backtrace_max_frames(None)
        .generate_address_map(false);
    config
}

/// These instructions call into the runtime, and would be far too cheap at one unit.
fn operator_cost() -> OperatorCost {
    OperatorCost {
        MemoryGrow: u8::MAX,
        TableGrow: u8::MAX,
        MemoryCopy: 100,
        MemoryFill: 100,
        MemoryInit: 100,
        TableCopy: 100,
        TableFill: 100,
        TableInit: 100,
        RefFunc: 50,
        ..OperatorCost::new()
    }
}

/// The thread ends with the engine.
fn start_clock(engine: &Engine) -> std::io::Result<()> {
    let engine = engine.weak();
    let tick = move || {
        while engine.upgrade().inspect(Engine::increment_epoch).is_some() {
            thread::sleep(TICK);
        }
    };
    thread::Builder::new().name("guest-clock".into()).spawn(tick).map(drop)
}
