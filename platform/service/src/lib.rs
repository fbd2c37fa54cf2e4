//! Inquest's use cases, each written once: run, inspect, verify, publish and audit. Interfaces stay thin over this crate.

mod accounts;
mod agent_view;
mod agents;
mod assistant;
mod batch;
mod builder;
mod caller;
mod catalogue;
mod citations;
mod compare;
mod config;
mod database;
mod describe;
mod destinations;
mod doctor;
mod error;
mod evidence;
mod expect;
mod files;
mod foresight;
mod guests;
mod inspect;
mod keys;
mod links;
mod locate;
mod lookup;
mod model;
mod names;
mod node_choice;
mod outage;
mod pacing;
mod package;
mod paging;
mod plans;
mod question;
mod quotes;
mod reference;
pub mod render;
mod retention;
mod run;
mod runs;
mod scaffold;
mod scheduler;
mod script_engine;
mod search;
mod secrets;
mod service;
mod shares;
mod stored;
mod testing;
mod trace;
mod verify;
mod versions;
mod watches;
mod web;

pub use accounts::{
    AccountSummary, AccountView, Credits, IssuedKey, KeyView, LedgerEntry, LoggedEvent, NewAccount, key_id, subscriber,
};
pub use agent_view::AgentView;
pub use agents::{Agent, AgentDiff, AgentSummary};
pub use assistant::{Reply, Resource, ToolDefinition};
pub use batch::{Batch, BatchIdentity, BatchJob, BatchProgress, BatchRow, BatchTable, RowStatus, Sheet};
pub use builder::{Edit, Fault, Palette, Review, STEP_LISTS, Sketch, WorkedDescription, field_text};
pub use caller::{Caller, Scope};
pub use catalogue::{AgentListing, Choices};
pub use citations::{CitedItem, Followed, FollowedFinding};
pub use compare::{Change, ChangeKind, Comparison, FieldChange, Gist, describe_change};
pub use describe::Description;
pub use destinations::{Challenged, Destination, DestinationKind, DestinationStatus, NewDestination};
pub use doctor::{Checkup, Diagnosis, DoctorRequest, Measure, NetworkDiagnosis, UpstreamDiagnosis, Works, diagnose};
pub use error::{ErrorCode, ServiceError};
pub use evidence::read_checkpoint;
pub use expect::{Expectation, Verdict, VerdictOutcome};
pub use files::read_input;
pub use inquest_evm::{AbiFunction, function_name};
pub use inquest_gateway::{Limits, Quota};
pub use inquest_store::{
    Audit, Copied, CreditTotals, DatabaseUrl, LOCAL_ACCOUNT, Location, Remains, Restore, Rotated, SecretEntry, Share,
    Standing, Visibility, new_secrets_key, save_key,
};
pub use inspect::{Inspected, InspectionRequest, IntendedEffects, read_transaction};
pub use locate::Whereabouts;
pub use lookup::{
    Export, ExportedRun, FoundItem, FoundRefusal, FoundRun, ItemView, Reading, RunEvidence, RunHeading, RunQuery,
    readout,
};
pub use node_choice::{NodeChoice, OwnNodes, StateFile};
pub use package::{CheckedAgent, Package, Upload};
pub use paging::{Paged, Paging};
pub use plans::{
    Handover, Intent, Plan, PlanRequest, PlanStatus, PlanStep, PlanStepStatus, PlanSummary, Preview, Proposal,
    ReceiptRequest, StartRequest, StepOutcome, Write,
};
pub use quotes::{Consent, Payment, Prices, Quote, QuoteRequest, Recipient, RecipientRole};
pub use retention::{EXPIRY_IS_PAUSED, Hold, RunHolds, Sweep};
pub use run::Stage;
pub use runs::{NewRun, RunFailure, RunListQuery, RunProgress, RunState, RunStatus, RunView};
pub use scaffold::{Scaffold, TemplateSummary, templates};
pub use scheduler::{Load, Role};
pub use secrets::SecretSlot;
pub use service::{Service, engine};
pub use testing::{CaseResult, Difference, TestResults, TestSuite};
pub use trace::Traced;
pub use verify::{Verification, verify};
pub use versions::VersionChange;
pub use watches::{
    Budget, Delivery, DeliveryStatus, NewWatch, NoticeKind, Schedule, Tick, TickOutcome, Used, Watch, WatchDefinition,
    WatchStatus, Watchtower,
};
