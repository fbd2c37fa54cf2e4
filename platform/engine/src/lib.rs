//! One declaration and its inputs in, one report out.

mod allowance;
mod analysis;
mod answer;
mod aside;
mod board;
mod compute;
mod concentration;
mod conclude;
pub mod control;
mod engine;
mod evaluate;
mod finding;
mod flow;
mod guest;
mod inputs;
mod inspection;
mod processor;
mod report;
mod schedule;
mod size;
mod step_report;
mod subjects;
pub mod text;
mod tool;
mod trace;
mod trust;

pub use analysis::{AI_LABEL, DropReason, ReportAnalysis};
pub use concentration::concentration_severity;
pub use engine::{Engine, Finished, Progress, Replay, ReplayError, RunError, RunOptions, RunRequest};
pub use finding::Finding;
pub use guest::{FindScriptEngine, GuestError, GuestHost};
pub use inputs::{InputError, Inputs};
pub use inquest_gateway::{BlockId, Terms, Trust, Voucher};
pub use inspection::Inspection;
pub use report::{
    EvidenceEntry, FindingOrigin, Outcome, Report, ReportFinding, ReportNetwork, ReportOutput, ReportResponse,
    ReportTrust, ResolvedName, Usage,
};
pub use step_report::{Side, StepKind, StepReport, StepStatus, Within};
pub use tool::{Arguments, Output, StepError, Tool, ToolFuture, Workload};
pub use trace::StepTrace;
