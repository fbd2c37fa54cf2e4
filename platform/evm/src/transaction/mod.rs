//! What a transaction, or a signature, would do.

mod effects;
mod execute;
mod inspection;
mod reported;
mod result;
mod revert;
mod safe;
mod simulate;
mod trace;
mod typed;
mod warning;

use inquest_engine::Tool;

pub(crate) use self::safe::execTransactionCall;
pub use self::trace::function_name;

pub(crate) fn tools() -> Vec<Tool> {
    vec![simulate::tool(), trace::tool()]
}
