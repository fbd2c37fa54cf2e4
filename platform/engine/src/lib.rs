//! One declaration and its inputs in, one report out.

mod concentration;
mod conclude;
pub mod control;
mod engine;
mod evaluate;
mod finding;
mod inputs;
mod inspection;
mod report;
mod schedule;
mod size;
pub mod text;
mod tool;
mod trust;

pub use concentration::concentration_severity;
pub use engine::{Engine, Finished, Progress, Replay, ReplayError, RunError, RunOptions, RunRequest};
pub use finding::Finding;
pub use inputs::{InputError, Inputs};
pub use inquest_gateway::{BlockId, Terms, Trust, Voucher};
pub use inspection::Inspection;
pub use report::{
    EvidenceEntry, FindingOrigin, Outcome, Report, ReportFinding, ReportNetwork, ReportTrust, ResolvedName, StepReport,
    StepStatus, Usage,
};
pub use tool::{Arguments, Output, StepError, Tool, ToolFuture, Workload};
