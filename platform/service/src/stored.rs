//! Values that the store keeps as text without looking into them.

use inquest_evidence::RunId;
use inquest_store::StoreError;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::json;

use crate::ServiceError;

/// An id that sorts by time.
pub(crate) fn ordered_id(prefix: &str) -> String {
    format!("{prefix}_{}", RunId::now().to_string().replace('-', ""))
}

pub(crate) fn to_json(value: &impl Serialize) -> String {
    json!(value).to_string()
}

pub(crate) fn from_json<T: DeserializeOwned>(text: &str) -> Result<T, ServiceError> {
    serde_json::from_str(text).map_err(damaged)
}

/// The name of a variant without fields.
pub(crate) fn name_of(variant: impl Serialize) -> String {
    json!(variant).as_str().unwrap_or_default().to_owned()
}

pub(crate) fn from_name<T: DeserializeOwned>(name: &str) -> Result<T, ServiceError> {
    serde_json::from_value(name.into()).map_err(damaged)
}

fn damaged(error: serde_json::Error) -> ServiceError {
    StoreError::Damaged(format!("a stored value cannot be read: {error}")).into()
}
