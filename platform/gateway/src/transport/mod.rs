//! How requests travel: endpoints, batches, rate limits, retries, failover and secrets.

mod batch;
mod endpoint;
mod fault;
mod link;
mod paging;
mod secrets;

pub(crate) use batch::Exchange;
pub use endpoint::{Endpoint, EndpointError, EndpointLimits, EndpointSettings, Upstream};
pub use fault::{Fault, NodeError};
pub use inquest_outbound::{Reply, SendError};
pub(crate) use link::{Link, Outcome};
pub(crate) use paging::fetch_logs;
