//! JavaScript, on QuickJS. The engine starts once, and each call begins from a copy of its memory at that moment.

mod quickjs;

use std::{fmt, sync::Arc};

use bytes::Bytes;
use quickjs::{Goal, Handle, QuickJs, Settled};
use sha2::{Digest, Sha256};
use wasmtime::{InstancePre, Linker, Module, Store, bail, format_err};

use crate::{Failure, ModuleError, Program, call::Call, error::excerpt, limits, sandbox::Code};

/// The digest of `quickjs.wasm` in the npm package `quickjs-wasi` 3.11.1, the only engine that is run.
pub const SCRIPT_ENGINE_SHA256: &str = "620dec23ff7e306113f6c5512f7db94aa1539700a4c5e6e8fe6c2290457d33e8";

const DRIVER: &str = include_str!("driver.js");
/// The image keeps the blocks of this size that starting changed.
const BLOCK_BYTES: usize = 4096;

/// The script engine, compiled and started.
#[derive(Clone)]
pub struct ScriptEngine(Arc<Started>);

struct Started {
    module: InstancePre<Call>,
    image: Image,
}

/// How a started engine differs from a new instance. Its table never changes, and its one global is back at rest.
#[derive(Default)]
struct Image {
    added_pages: u64,
    blocks: Vec<(usize, Vec<u8>)>,
    driver: Handle,
}

/// Whether this file is the script engine.
pub fn is_script_engine(file: &[u8]) -> bool {
    hex::encode(Sha256::digest(file)) == SCRIPT_ENGINE_SHA256
}

impl ScriptEngine {
    /// A script: a JavaScript module whose default export takes the input and returns the output.
    ///
    /// On empty input it is only loaded, which shows whether it parses and exports a function.
    pub fn program(&self, source: Arc<str>) -> Program {
        Program(Code::Script(self.clone(), source))
    }

    pub(crate) fn start(wasi: &Linker<Call>, file: &[u8]) -> Result<Self, ModuleError> {
        if !is_script_engine(file) {
            return Err(ModuleError::NotTheEngine);
        }
        let module = link(wasi.clone(), file).map_err(ModuleError::compile)?;
        let mut image = Image::default();
        let outcome = Call::make(wasi.engine(), Bytes::new(), None, |store| {
            image = Image::take(&module, store)?;
            Ok(())
        });
        outcome.output.map_err(ModuleError::compile)?;
        Ok(Self(Arc::new(Started { module, image })))
    }

    pub(crate) fn run(&self, source: &str, store: &mut Store<Call>) -> wasmtime::Result<()> {
        let Started { module, image } = &*self.0;
        let (input, instance) = (std::mem::take(&mut store.data_mut().stdin), module.instantiate(&mut *store)?);
        let mut js = QuickJs::new(store, instance)?;
        image.restore(&mut js)?;
        let loading = js.evaluate("script", source, Goal::Module)?;
        let (Ok(value) | Err(value)) = loading;
        let arguments = [value, js.boolean(loading.is_err())?, js.string(&input)?];
        let output = match js.call(image.driver, &arguments)? {
            Settled::Fulfilled(verdict) => match js.text(verdict)? {
                [b'=', output @ ..] if output.len() <= limits::OUTPUT_BYTES => Ok(output.to_vec()),
                [b'=', ..] => Err(Failure::Output),
                [b'!', thrown @ ..] => Err(Failure::Exception(excerpt(thrown))),
                _ => Err(Failure::Stack),
            },
            // The engine gives up by itself on a size that no memory could hold.
            Settled::Aborted(error) => match js.text(error)? {
                b"InternalError: out of memory" | b"InternalError: string too long" => Err(Failure::Memory),
                thrown => Err(Failure::Exception(excerpt(thrown))),
            },
            Settled::Never => Err(Failure::Exception("nothing, but waits for a promise that never settles".into())),
        };
        store.data_mut().stdout = output?;
        Ok(())
    }
}

impl fmt::Debug for ScriptEngine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("ScriptEngine")
    }
}

/// The engine's hooks into its host all answer 0: the time zone is UTC, and there is no module to import.
fn link(mut linker: Linker<Call>, file: &[u8]) -> wasmtime::Result<InstancePre<Call>> {
    let module = Module::from_binary(linker.engine(), file)?;
    for import in module.imports().filter(|import| import.module() == "env") {
        let hook = import.ty().func().cloned().ok_or_else(|| format_err!("a hook is not a function"))?;
        linker.func_new(import.module(), import.name(), hook, |_, _, results| {
            results.fill(0.into());
            Ok(())
        })?;
    }
    linker.instantiate_pre(&module)
}

impl Image {
    fn take(module: &InstancePre<Call>, store: &mut Store<Call>) -> wasmtime::Result<Self> {
        let instance = module.instantiate(&mut *store)?;
        let mut js = QuickJs::new(store, instance)?;
        let (pages, mut before) = (js.memory.size(&*js.store), js.memory.data(&*js.store).to_vec());
        js.initialise()?;
        let Ok(driver) = js.evaluate("driver", DRIVER, Goal::Script)? else { bail!("the driver threw") };
        let after = js.memory.data(&*js.store);
        before.resize(after.len(), 0);
        let blocks = after.chunks(BLOCK_BYTES).zip(before.chunks(BLOCK_BYTES)).enumerate();
        let changed = blocks.filter(|(_, (after, before))| after != before);
        Ok(Self {
            added_pages: js.memory.size(&*js.store) - pages,
            blocks: changed.map(|(index, (block, _))| (index * BLOCK_BYTES, block.to_vec())).collect(),
            driver,
        })
    }

    fn restore(&self, js: &mut QuickJs<'_>) -> wasmtime::Result<()> {
        js.memory.grow(&mut *js.store, self.added_pages)?;
        Ok(self.blocks.iter().try_for_each(|(address, block)| js.memory.write(&mut *js.store, *address, block))?)
    }
}
