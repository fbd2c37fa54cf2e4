//! Holds an inspection to the effects that the user intends.

mod effects;
mod judge;
mod syntax;

use inquest_engine::Report;
use inquest_policies::Address;
use serde::{Deserialize, Serialize};

use crate::ServiceError;

/// All that a transaction may do.
#[derive(Clone, Debug)]
pub struct Expectation {
    statements: Vec<syntax::Statement>,
}

/// How an inspection compares with an [`Expectation`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Verdict {
    /// The answer.
    pub outcome: VerdictOutcome,
    /// Each way in which the transaction differs, as a sentence.
    pub violations: Vec<String>,
}

/// The three answers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum VerdictOutcome {
    /// It does what was stated, and nothing else was seen in a complete report.
    Met,
    /// It fails, does something else, or leaves something out.
    Violated,
    /// No violation was seen, but not everything could be checked.
    Unknown,
}

impl Expectation {
    /// Reads statements. A text may hold several, on lines of their own or between semicolons.
    pub fn parse(texts: &[String]) -> Result<Self, ServiceError> {
        let written =
            texts.iter().flat_map(|text| text.split([';', '\n'])).map(str::trim).filter(|text| !text.is_empty());
        let written: Vec<_> = written.collect();
        match written.as_slice() {
            // An unset variable in a script must not pass for a statement.
            [] => Err(unusable("", "it is empty; `nothing` expects no effect")),
            [only] if only.eq_ignore_ascii_case("nothing") => Ok(Self { statements: Vec::new() }),
            _ => {
                let parse = |text: &&str| syntax::Statement::parse(text).map_err(|cause| unusable(text, &cause));
                Ok(Self { statements: written.iter().map(parse).collect::<Result<_, _>>()? })
            }
        }
    }

    /// Compares a report's findings with the statements. It is an error if one names what the report's network lacks.
    pub(crate) fn judge(&self, report: &Report, sender: Option<Address>) -> Result<Verdict, ServiceError> {
        let network = inquest_policies::Catalogue::built_in().find(&report.network.id)?;
        let on_network =
            |statement: &syntax::Statement| statement.on(network).map_err(|cause| unusable(&statement.text, &cause));
        let statements = self.statements.iter().map(on_network).collect::<Result<Vec<_>, _>>()?;
        let effects = effects::Effects::of(report, network.family(), sender);
        match sender.filter(|sender| !effects.signers.is_empty() && !effects.signers.contains(sender)) {
            Some(stranger) => Err(ServiceError::invalid(format!("--from: {stranger} is not one of its signers"))),
            None => Ok(judge::judge(&statements, &effects)),
        }
    }
}

fn unusable(statement: &str, cause: &str) -> ServiceError {
    ServiceError::invalid(format!("--expect {}: {cause}", inquest_engine::text::quoted(statement))).with_hint(
        "write statements like `sender loses at most 1.5 ETH`, `ADDRESS gains 100 units of TOKEN`, `others gain anything`, \
         `sender approves ADDRESS for 5 tokens of TOKEN`, `ADDRESS changes owner to ADDRESS` or `fee at most 0.01 ETH`",
    )
}
