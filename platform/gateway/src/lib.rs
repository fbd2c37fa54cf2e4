//! A run's only way out: policy, then upstream, then evidence.
//!
//! Tools hold a [`Reader`] and ask it for typed reads. The [`Gateway`] judges them in rounds, has the allowed
//! ones delivered by a node or by a recording, and decodes both through the same code.

mod answer;
mod cited;
mod courier;
mod gateway;
mod ledger;
mod model;
mod pace;
mod pin;
mod probe;
mod read;
mod reader;
mod recording;
mod transaction;
mod transcript;
mod transport;
mod trust;
mod web;
mod wire;

pub use answer::{Account, CallOutcome, Header, Log, Logs, ReadError, Receipt, SolanaAccount, SolanaAccounts};
pub use cited::{Citations, Cited, ReadId};
pub use courier::{ConnectError, Connection, Greeting, Identity, greet};
pub use gateway::{Gateway, GatewayError};
pub use governor::Quota;
pub use inquest_outbound::is_sendable_header;
pub use inquest_policies::{address_in_word, addresses_in_bytes};
pub use model::{Consultant, Consultation, ModelProfile, Provider, Question};
pub use pace::{Buckets, Limit, Limits, Pacer};
pub use pin::{BlockId, Terms, Voucher};
pub use probe::{Ability, Examination, Extent, Head, Miss, Probe};
pub use read::{BlockSelector, Call, LogFilter, LogStart};
pub use reader::{ReadResult, Reader};
pub use transaction::{Draft, EvmSimulation, MinedTransaction, NextBlock};
pub use transcript::Transcript;
pub use transport::{
    Endpoint, EndpointError, EndpointLimits, EndpointSettings, Fault, ModelServer, NodeError, Reply, SendError,
    Upstream,
};
pub use trust::{Shortfall, Standing, Trust};
pub use web::{CannedReply, Key, Web, WebAccess, WebReply, WebRequest};
pub use wire::bulk_values::{BulkValue, bulk_values};
pub use wire::solana_query::{SolanaSignature, SolanaTransaction};
pub use wire::solana_simulation::{SolanaBalances, SolanaFailure, SolanaSimulation, SolanaTokenBalance};
