//! Inquest's use cases, each written once: run, inspect, verify, publish and audit. Interfaces stay thin over this crate.

mod agents;
mod config;
mod error;
mod evidence;
mod expect;
mod files;
mod foresight;
mod inspect;
mod locate;
mod names;
pub mod render;
mod run;
mod search;
mod service;
mod verify;

pub use agents::{Agent, AgentSummary, AgentView};
pub use error::{ErrorCode, ServiceError};
pub use expect::{Expectation, Verdict, VerdictOutcome};
pub use inquest_store::{Audit, Published, RunFilter, RunSummary};
pub use inspect::{Inspected, InspectionRequest, read_transaction};
pub use locate::{NodeChoice, Whereabouts};
pub use run::Stage;
pub use service::{Service, engine};
pub use verify::{Verification, verify};
