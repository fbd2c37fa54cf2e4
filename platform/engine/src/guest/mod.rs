//! A run's scripts and modules.

mod host;
mod json;

use std::{collections::BTreeMap, sync::Arc, time::Instant};

use futures::{FutureExt, future::BoxFuture};
use host::Programs;
pub use host::{FindScriptEngine, GuestError, GuestHost};
use inquest_declaration::{Declaration, Guest};
use inquest_evidence::{Digest, GuestRecord, GuestStop, Modules, StepRefusal};
use inquest_policies::Rule;
use inquest_sandbox::{Failure, Outcome};
use parking_lot::Mutex;
use serde_json::Value;

use crate::{StepError, compute::stopwatch::Stopwatch};

const SWITCHED_OFF: &str = "the operator's policy does not let agents run scripts or modules (`wasm_transforms`)";

/// Runs the guests of one run, and notes what its record needs.
#[derive(Clone, Debug)]
pub(crate) struct Guests(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    /// `None` if the policy refuses them.
    programs: Option<Programs>,
    clock: Clock,
    stopwatch: Stopwatch,
    /// A run has one call in the sandbox at a time, so that it takes turns with other runs however many it makes.
    turn: tokio::sync::Mutex<()>,
    notes: Mutex<Notes>,
}

/// What stops a call that still has fuel.
#[derive(Debug)]
pub(crate) enum Clock {
    /// The run's deadline, unless it is beyond any clock.
    Live(Option<Instant>),
    /// The record: the same calls stop, and no others.
    Replay(BTreeMap<u32, GuestStop>),
}

#[derive(Debug, Default)]
struct Notes {
    calls: u32,
    has_run_a_script: bool,
    stops: BTreeMap<u32, GuestStop>,
    refusals: Vec<StepRefusal>,
}

/// How one call ended.
pub(crate) struct Computed {
    pub(crate) result: Result<Value, StepError>,
    pub(crate) fuel: u64,
}

impl Guests {
    pub(crate) fn new(programs: Option<Programs>, clock: Clock, stopwatch: Stopwatch) -> Self {
        Self(Arc::new(Shared {
            programs,
            clock,
            stopwatch,
            turn: tokio::sync::Mutex::default(),
            notes: Mutex::default(),
        }))
    }

    /// What times the transforms, whose stop is recorded beside the guests'.
    pub(crate) fn stopwatch(&self) -> Stopwatch {
        self.0.stopwatch.clone()
    }

    /// Calls are numbered as they are made here, which the scheduler does in the same order in a replay.
    pub(crate) fn run(&self, step: &str, guest: &Guest, input: Value) -> BoxFuture<'static, Computed> {
        let mut notes = self.0.notes.lock();
        let Some(programs) = &self.0.programs else {
            let rule = Rule::WasmTransforms;
            notes.refusals.push(StepRefusal { step: Some(step.to_owned()), rule, message: SWITCHED_OFF.into() });
            let error = StepError { rule: Some(rule), ..StepError::new(SWITCHED_OFF).with_code("refused") };
            return std::future::ready(Computed { result: Err(error), fuel: 0 }).boxed();
        };
        let (call, shared) = (notes.calls, Arc::clone(&self.0));
        notes.calls += 1;
        notes.has_run_a_script |= matches!(guest, Guest::Script(_));
        let subject = match guest {
            Guest::Script(_) => "the script".to_owned(),
            Guest::Module(name) => format!("the module {name}"),
        };
        let (sandbox, program) = (programs.sandbox.clone(), programs.get(guest));
        Box::pin(async move {
            let _turn = shared.turn.lock().await;
            let Outcome { output, fuel } = match (shared.clock.deadline(call), program) {
                (Ok(deadline), Some(program)) => sandbox.run(&program, json::encode(input).into(), deadline).await,
                (Ok(_), None) => Failure::Host("the record holds no script engine".into()).into(),
                (Err(recorded), _) => recorded.into(),
            };
            let stop = output.as_ref().err().and_then(stop_behind);
            shared.notes.lock().stops.extend(stop.map(|stop| (call, stop)));
            let failed = |code, cause| StepError::new(format!("{subject} {cause}")).with_code(code);
            let result = match output {
                Ok(output) => json::decode(&output).map_err(|cause| failed("result", cause)),
                Err(failure) => Err(failed(failure.code(), failure.to_string())),
            };
            Computed { result, fuel }
        })
    }

    pub(crate) fn refusals(&self) -> Vec<StepRefusal> {
        self.0.notes.lock().refusals.clone()
    }

    /// Their part of the run's record, and the files that it names.
    pub(crate) fn seal(&self, declaration: &Declaration) -> (GuestRecord, Modules) {
        let notes = self.0.notes.lock();
        let engine =
            self.0.programs.iter().flat_map(|programs| &programs.script_engine).filter(|_| notes.has_run_a_script);
        let own = declaration.modules.values().map(|module| (Digest(module.sha256), module.bytes.clone()));
        let modules: Modules = own.chain(engine.map(|engine| (engine.digest, engine.file.clone()))).collect();
        let (stops, transforms_stopped_at) = (notes.stops.clone(), self.0.stopwatch.stopped_at());
        (GuestRecord { modules: modules.keys().copied().collect(), stops, transforms_stopped_at }, modules)
    }
}

impl Clock {
    /// When this call must end, or how the record says that it was stopped.
    fn deadline(&self, call: u32) -> Result<Option<Instant>, Failure> {
        match self {
            Self::Live(deadline) => Ok(*deadline),
            Self::Replay(stops) => match stops.get(&call) {
                None => Ok(None),
                Some(GuestStop::Time) => Err(Failure::Time),
                Some(GuestStop::Host(fault)) => Err(Failure::Host(fault.clone())),
            },
        }
    }
}

fn stop_behind(failure: &Failure) -> Option<GuestStop> {
    match failure {
        Failure::Time => Some(GuestStop::Time),
        Failure::Host(fault) => Some(GuestStop::Host(fault.clone())),
        _ => None,
    }
}
