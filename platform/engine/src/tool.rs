use alloy::primitives::{Address as EvmAddress, U256};
use futures::future::BoxFuture;
use inquest_declaration::{ArgumentProblem, ToolDescription, parse_integer};
use inquest_gateway::{Citations, ReadError, Reader};
use inquest_policies::{Address, Rule, SolanaAddress};
use inquest_transaction::Submission;
use serde_json::{Map, Value, json};

use crate::{Finding, text};

/// The most of an error's reason that a condition sees.
const MAX_MESSAGE_CHARS: usize = 2000;

/// Something that a step can run.
///
/// A tool awaits nothing but its [`Reader`], and uses no clock, randomness or hash order, so a replay takes the same path.
#[derive(Clone, Debug)]
pub struct Tool {
    /// Its interface.
    pub description: ToolDescription,
    /// Where it may run.
    pub workload: Workload,
    /// Its code.
    pub run: fn(Reader, Arguments) -> ToolFuture,
}

/// How much a tool computes between reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Workload {
    /// It only decodes, on the async threads.
    Light,
    /// It executes contracts, on a blocking thread.
    Heavy,
}

/// A running tool.
pub type ToolFuture = BoxFuture<'static, Result<Output, StepError>>;

/// What a tool gives back.
#[derive(Clone, Debug)]
pub struct Output {
    /// What later steps can refer to. It cites every read of the step.
    pub value: Value,
    /// What enters the report by itself.
    pub findings: Vec<Finding>,
}

/// Why a step has no result. The report then says that its tool's check was not made.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{reason}")]
pub struct StepError {
    /// The cause, in words that can follow a colon.
    pub reason: String,
    /// The reads that show it.
    pub cites: Citations,
    /// Its kind, for conditions to test: `failed`, unless a better word is known.
    pub code: &'static str,
    /// The rule, if a read was refused.
    pub rule: Option<Rule>,
}

/// A step's `with`, evaluated and normalised to its parameters' types. Null values are left out.
#[derive(Clone, Debug, Default)]
pub struct Arguments {
    pub(crate) values: Map<String, Value>,
    /// The names of the transactions that are the user's own.
    pub(crate) users_transactions: Vec<&'static str>,
}

impl Output {
    /// A result with no finding of its own.
    pub fn value(value: Value) -> Self {
        Self { value, findings: Vec::new() }
    }
}

impl StepError {
    /// A failure that no read shows.
    pub fn new(reason: impl Into<String>) -> Self {
        Self::citing(reason, Citations::default())
    }

    /// A failure that these reads show.
    pub fn citing(reason: impl Into<String>, cites: Citations) -> Self {
        Self { reason: reason.into(), cites, code: "failed", rule: None }
    }

    /// Names its kind.
    #[must_use]
    pub fn with_code(self, code: &'static str) -> Self {
        Self { code, ..self }
    }

    /// Says first what the reason is about.
    pub(crate) fn about(self, subject: impl std::fmt::Display) -> Self {
        Self { reason: format!("{subject}: {}", self.reason), ..self }
    }

    /// What `{{step.error}}` gives.
    pub(crate) fn to_value(&self) -> Value {
        json!({ "code": self.code, "message": text::cut(&self.reason, MAX_MESSAGE_CHARS), "rule": self.rule })
    }
}

impl From<ReadError> for StepError {
    fn from(error: ReadError) -> Self {
        match error {
            ReadError::Failed { reason, cites } => Self::citing(reason, cites),
            ReadError::Refused(ref refusal) => {
                Self { rule: Some(refusal.rule), ..Self::new(error.to_string()).with_code("refused") }
            }
        }
    }
}

impl From<ArgumentProblem> for StepError {
    fn from(problem: ArgumentProblem) -> Self {
        Self::new(problem.to_string())
    }
}

impl Arguments {
    /// All of them.
    pub fn as_map(&self) -> &Map<String, Value> {
        &self.values
    }

    /// The argument of this name, if the step set it.
    pub fn get(&self, name: &str) -> Option<&Value> {
        self.values.get(name)
    }

    /// A required EVM address.
    pub fn evm_address(&self, name: &str) -> Result<EvmAddress, StepError> {
        match self.address(name)? {
            Address::Evm(address) => Ok(address),
            other => Err(StepError::new(format!("`{name}`: {other} is not an EVM address"))),
        }
    }

    /// A required Solana address.
    pub fn solana_address(&self, name: &str) -> Result<SolanaAddress, StepError> {
        match self.address(name)? {
            Address::Solana(address) => Ok(address),
            other => Err(StepError::new(format!("`{name}`: {other} is not a Solana address"))),
        }
    }

    /// A required transaction.
    pub fn transaction(&self, name: &str) -> Result<Submission, StepError> {
        Submission::from_value(self.get(name).unwrap_or(&Value::Null))
            .map_err(|error| StepError::new(format!("`{name}`: {error}")))
    }

    /// Whether this transaction is one that the user gave, unchanged. Any other is the creator's, and admits nothing.
    pub fn is_users_transaction(&self, name: &str) -> bool {
        self.users_transactions.contains(&name)
    }

    /// An optional whole number that must fit `T`.
    pub fn integer<T: TryFrom<U256>>(&self, name: &str) -> Result<Option<T>, StepError> {
        let convert = |value| T::try_from(parse_integer(value)?).map_err(|_| "the number is too large".to_owned());
        self.get(name).map(convert).transpose().map_err(|cause| StepError::new(format!("`{name}`: {cause}")))
    }

    /// A required address of either family.
    pub fn address(&self, name: &str) -> Result<Address, StepError> {
        let text = self.get(name).and_then(Value::as_str).unwrap_or_default();
        text.parse().map_err(|error| StepError::new(format!("`{name}`: {error}")))
    }
}
