//! A run's only way out: policy, then upstream, then evidence.
//!
//! Tools hold a [`Reader`] and ask it for typed reads. The [`Gateway`] judges them in rounds, has the allowed
//! ones delivered by a node or by a recording, and decodes both through the same code.

mod answer;
mod cited;
mod courier;
mod gateway;
mod ledger;
mod mentions;
mod read;
mod reader;
mod recording;
mod transport;
mod wire;

pub use answer::{Account, CallOutcome, Header, Log, Logs, ReadError, Receipt, SolanaAccount, SolanaAccounts};
pub use cited::{Citations, Cited, ReadId};
pub use courier::{ConnectError, Connection, Greeting, Identity, greet};
pub use gateway::{Gateway, GatewayError, Transcript};
pub use mentions::{address_in_word, addresses_in_bytes};
pub use read::{BlockSelector, Call, LogFilter, LogStart};
pub use reader::{ReadResult, Reader};
pub use transport::{
    Endpoint, EndpointError, EndpointLimits, EndpointSettings, Fault, NodeError, Reply, SendError, Upstream,
};
