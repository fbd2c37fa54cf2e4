//! Makes a declaration's scripts and modules ready to run, before the run's time starts.

use std::{collections::BTreeMap, path::PathBuf};

use bytes::Bytes;
use futures::future::BoxFuture;
use inquest_declaration::{Action, Declaration, Guest};
use inquest_evidence::{Digest, Modules, SealedRun};
use inquest_policies::OperatorPolicy;
use inquest_sandbox::{Program, SCRIPT_ENGINE_SHA256, Sandbox, ScriptEngine, limits};
use tokio::sync::OnceCell;

/// Gives the script engine's file, or says why it cannot.
pub type FindScriptEngine = fn() -> BoxFuture<'static, Result<Bytes, String>>;

/// The process's sandbox and script engine, each started when first needed.
#[derive(Debug)]
pub struct GuestHost {
    cache: Option<PathBuf>,
    find_script_engine: FindScriptEngine,
    sandbox: OnceCell<Sandbox>,
    script_engine: OnceCell<LoadedEngine>,
}

/// Why a declaration's guests cannot run.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum GuestError {
    /// A script or a module is at fault.
    #[error("{0}")]
    Faulty(String),
    /// This machine has no sandbox.
    #[error("{0}")]
    NoSandbox(String),
    /// The script engine's file cannot be had.
    #[error("scripts need the script engine: {0}")]
    NoScriptEngine(String),
}

#[derive(Clone, Debug)]
pub(super) struct LoadedEngine {
    pub(super) started: ScriptEngine,
    pub(super) digest: Digest,
    pub(super) file: Bytes,
}

/// One declaration's guests, compiled.
#[derive(Debug)]
pub(crate) struct Programs {
    pub(super) sandbox: Sandbox,
    pub(super) script_engine: Option<LoadedEngine>,
    modules: BTreeMap<String, Program>,
}

impl GuestHost {
    /// Compiled code is kept in the folder `cache`.
    pub fn new(cache: Option<PathBuf>, find_script_engine: FindScriptEngine) -> Self {
        Self { cache, find_script_engine, sandbox: OnceCell::new(), script_engine: OnceCell::new() }
    }

    /// `None` if there is no guest that the policy lets run. A replay takes the script engine from `recorded` alone.
    pub(crate) async fn prepare(
        &self,
        declaration: &Declaration,
        policy: &OperatorPolicy,
        recorded: Option<&SealedRun>,
    ) -> Result<Option<Programs>, GuestError> {
        let has_scripts = !scripts(declaration).is_empty();
        if !policy.wasm_transforms || (!has_scripts && declaration.modules.is_empty()) {
            return Ok(None);
        }
        let sandbox = self.sandbox.get_or_try_init(async || Sandbox::new(self.cache.as_deref())).await;
        let sandbox = sandbox.map_err(|error| GuestError::NoSandbox(error.to_string()))?;
        let mut modules = BTreeMap::new();
        for (name, module) in &declaration.modules {
            let faulty = |cause| GuestError::Faulty(format!("the module `{name}` {cause}"));
            modules.insert(name.clone(), sandbox.module(module.bytes.clone()).await.map_err(faulty)?);
        }
        let script_engine = match recorded.map(|run| engine_among(&run.modules)) {
            None if has_scripts => Some(self.script_engine(sandbox, None).await?),
            Some(file @ Some(_)) => Some(self.script_engine(sandbox, file).await?),
            None | Some(None) => None,
        };
        Ok(Some(Programs { sandbox: sandbox.clone(), script_engine, modules }))
    }

    /// Compiles each module and loads each script, to find the faults that show without an input.
    pub(crate) async fn check(&self, declaration: &Declaration, policy: &OperatorPolicy) -> Result<(), GuestError> {
        let Some(programs) = self.prepare(declaration, policy, None).await? else { return Ok(()) };
        for (step, program) in
            scripts(declaration).into_iter().filter_map(|(step, guest)| Some((step, programs.get(guest)?)))
        {
            let deadline = std::time::Instant::now() + limits::TIME;
            let loaded = programs.sandbox.run(&program, Bytes::new(), Some(deadline)).await.output;
            loaded.map_err(|failure| GuestError::Faulty(format!("the script of step `{step}` {failure}")))?;
        }
        Ok(())
    }

    async fn script_engine(&self, sandbox: &Sandbox, file: Option<Bytes>) -> Result<LoadedEngine, GuestError> {
        let load = || async {
            let file = match file {
                Some(file) => file,
                None => (self.find_script_engine)().await?,
            };
            let started = sandbox.script_engine(file.clone()).await.map_err(|cause| format!("its file {cause}"))?;
            Ok(LoadedEngine { started, digest: Digest::of(&file), file })
        };
        self.script_engine.get_or_try_init(load).await.cloned().map_err(GuestError::NoScriptEngine)
    }
}

impl Programs {
    pub(super) fn get(&self, guest: &Guest) -> Option<Program> {
        match guest {
            Guest::Script(source) => self.script_engine.as_ref().map(|engine| engine.started.program(source.clone())),
            Guest::Module(name) => self.modules.get(name).cloned(),
        }
    }
}

fn scripts(declaration: &Declaration) -> Vec<(&str, &Guest)> {
    let scripts = declaration.all_steps().into_iter().filter_map(|step| match &step.action {
        Action::Guest { guest: guest @ Guest::Script(_), .. } => Some((step.id.as_str(), guest)),
        _ => None,
    });
    scripts.collect()
}

fn engine_among(modules: &Modules) -> Option<Bytes> {
    modules.get(&SCRIPT_ENGINE_SHA256.parse().ok()?).cloned()
}
