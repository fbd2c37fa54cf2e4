//! The EVM forms of input.

pub(crate) mod raw;
pub(crate) mod request;
pub(crate) mod safe;
mod signed;
pub(crate) mod typed_data;
mod values;
