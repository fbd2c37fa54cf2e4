//! OpenAPI's view of types from crates that know nothing of it. Schemathesis holds real answers to these.
#![expect(dead_code, reason = "only their schemas are used")]

use serde_json::Value;
use utoipa::ToSchema;

/// One version of an agent.
#[derive(ToSchema)]
pub(crate) struct AgentId {
    name: String,
    version: String,
    /// The SHA-256 of its canonical form.
    digest: String,
}

/// A version, and how it stands.
#[derive(ToSchema)]
pub(crate) struct AgentSummary {
    #[schema(inline)]
    #[serde(flatten)]
    id: AgentId,
    description: String,
    built_in: bool,
    /// The account that published it; absent for a built-in agent.
    publisher: Option<String>,
    /// `public` or `private`; absent for a built-in agent.
    visibility: Option<String>,
    /// The reason, if it was withdrawn.
    withdrawn: Option<String>,
}

/// What an agent takes and gives, and what it may read.
#[derive(ToSchema)]
pub(crate) struct AgentView {
    #[schema(inline)]
    #[serde(flatten)]
    summary: AgentSummary,
    /// The JSON Schema of a run's `inputs`.
    input_schema: Value,
    output_schema: Value,
    networks: Vec<String>,
    tools: Vec<Value>,
    /// The hosts of its own that it reads.
    web: Value,
    limits: Value,
    sends_inputs_to_model: bool,
}

/// A version after a change.
#[derive(ToSchema)]
pub(crate) struct VersionChange {
    #[schema(inline)]
    #[serde(flatten)]
    id: AgentId,
    /// `public` or `private`.
    visibility: String,
    /// The reason, if it was withdrawn.
    withdrawn: Option<String>,
    /// False if all was so already.
    new: bool,
}

/// How one agent differs from another.
#[derive(ToSchema)]
pub(crate) struct AgentDiff {
    from: AgentId,
    to: AgentId,
    /// Whether the later one may do anything that the earlier may not.
    widened: bool,
    permissions: Vec<Value>,
    changes: Vec<Value>,
}

/// A secret, without its value.
#[derive(ToSchema)]
pub(crate) struct SecretEntry {
    name: String,
    host: String,
    #[schema(format = DateTime)]
    set_at: String,
}

/// What an audit checked.
#[derive(ToSchema)]
pub(crate) struct Audit {
    leaves: u64,
    runs: u64,
    /// How many of the runs have expired.
    expired: u64,
    bytes: u64,
    checkpoint: String,
    /// Empty if the store is intact.
    problems: Vec<String>,
}

/// What a run found.
#[derive(ToSchema)]
pub(crate) struct Report {
    run: String,
    agent: AgentId,
    #[schema(pattern = "^(complete|partial|failed)$")]
    status: String,
    inputs: Value,
    findings: Vec<Finding>,
    /// The replies that findings cite, each with its `id` and `sha256`.
    evidence: Vec<Value>,
    /// What the policy refused, each with its `step`, `rule` and `message`.
    refusals: Vec<Value>,
    /// `calls`, `requests` and `rounds`.
    usage: Value,
}

/// The result of one check.
#[derive(ToSchema)]
pub(crate) struct Finding {
    check: String,
    /// A check that could not be made is `not_checked`, never `not_found`.
    outcome: String,
    severity: String,
    title: String,
    /// `tool`, `creator` or `ai`.
    origin: String,
    data: Option<Value>,
    /// The ids of the items that it rests on.
    evidence: Vec<String>,
}

/// A run's report or, while it has none, its status.
#[derive(ToSchema)]
#[serde(untagged)]
pub(crate) enum RunState {
    Reported(Box<Report>),
    Unreported(Box<inquest_service::RunView>),
}

/// A run's report, or what an agent that needs approval would do.
#[derive(ToSchema)]
#[serde(untagged)]
pub(crate) enum Submitted {
    Reported(Box<Report>),
    Intended {
        #[schema(pattern = "^approval_required$")]
        status: String,
        intent: Value,
    },
}
