//! Between the JSON of declarations and the ABI of contracts.

mod decode;
mod encode;
mod listing;
mod revert;
mod signature;

pub(crate) use decode::{Decoded, decode_event, decode_values, shape_of};
pub(crate) use encode::{Encoder, Nulls};
pub use listing::AbiFunction;
pub(crate) use revert::describe_revert;
pub(crate) use signature::{Field, Kind, Signature};
