use serde::{Deserialize, Serialize};

use crate::{Expression, NumberStyle, Template};

/// What an agent answers, besides its findings.
#[derive(Clone, Debug, Default)]
pub struct DeclaredOutput {
    /// The answer in words.
    pub response: Option<Template>,
    /// Labelled values, in the order in which they are shown.
    pub fields: Vec<OutputField>,
}

/// One labelled value.
#[derive(Clone, Debug)]
pub struct OutputField {
    /// Its name for programs.
    pub name: String,
    /// Its name for people.
    pub label: String,
    /// Its value.
    pub value: Expression,
    /// How it is written for people; as it is, if left out.
    pub format: Option<OutputFormat>,
    /// What follows it, such as `%` or a token's symbol.
    pub unit: Option<Template>,
    /// For a number or a currency.
    pub style: NumberStyle,
}

/// How an output field is written for people.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OutputFormat {
    /// With grouped digits.
    Number,
    /// A time in UTC.
    Date,
    /// A number with two places, or as many as a small price needs.
    Currency,
}
