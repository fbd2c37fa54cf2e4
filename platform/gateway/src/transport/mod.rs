//! How requests travel: endpoints, batches, rate limits, retries, failover and secrets.

mod batch;
mod endpoint;
mod fault;
mod link;
mod model;
mod paging;
mod secrets;

pub(crate) use batch::Exchange;
pub use endpoint::{Endpoint, EndpointError, EndpointLimits, EndpointSettings, Upstream};
pub use fault::{Fault, NodeError};
pub use inquest_outbound::{Reply, SendError};
pub(crate) use link::{Link, Outcome};
pub use model::ModelServer;
pub(crate) use paging::fetch_logs;
pub(crate) use secrets::Secrets;
