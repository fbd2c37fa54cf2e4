//! A form whose fields repeat, or are not known beforehand.

use inquest_service::{ErrorCode, ServiceError};
use serde::Deserialize;

/// Names and values, in the order sent.
#[derive(Default, Deserialize)]
#[serde(transparent)]
pub(super) struct Fields(pub(super) Vec<(String, String)>);

impl Fields {
    /// Every value of this name.
    pub(super) fn all<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        self.0.iter().filter(move |(other, _)| other == name).map(|(_, value)| value.as_str())
    }

    /// Empty if the field was not sent.
    pub(super) fn get(&self, name: &str) -> &str {
        self.0.iter().rfind(|(other, _)| other == name).map_or("", |(_, value)| value)
    }

    /// Trimmed, unless that leaves nothing.
    pub(super) fn filled(&self, name: &str) -> Option<&str> {
        Some(self.get(name).trim()).filter(|value| !value.is_empty())
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.filled(name).is_some()
    }

    /// The fields whose names start so, by the rest of their names.
    pub(super) fn below<'a>(&'a self, prefix: &'a str) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.0.iter().filter_map(move |(name, value)| Some((name.strip_prefix(prefix)?, value.as_str())))
    }

    pub(super) fn number<T: std::str::FromStr>(&self, name: &str) -> Result<Option<T>, ServiceError> {
        let fault = |text| {
            let message = format!("{} must be a whole number within range, and is {text:?}", name.replace('_', " "));
            ServiceError::new(ErrorCode::InvalidInput, message)
        };
        self.filled(name).map(|text| text.parse().map_err(|_| fault(text))).transpose()
    }
}

/// For a form whose `act` names none of its buttons.
pub(super) fn unknown_act() -> ServiceError {
    ServiceError::new(ErrorCode::InvalidInput, "the form does not say what to do")
        .with_hint("reload the page and try again")
}
