//! The one way in which tools have a contract called.

use alloy::primitives::{Address, Bytes};
use futures::future::Either;
use inquest_gateway::{Call, CallOutcome, Cited, ReadResult, Reader};

use super::{Message, State, Verdict, World};

/// What geth and reth give a call.
const NODE_GAS: u64 = 50_000_000;

/// Has the node run a call, unless the run proves its reads. Then it runs here, over proven state, and goes to the node
/// only if it reaches native code or state that cannot be had.
pub(crate) fn call(reader: &Reader, call: Call) -> impl Future<Output = ReadResult<CallOutcome>> + use<> {
    if !reader.proves() {
        return Either::Left(reader.call(call));
    }
    let (reader, (leave, behind)) = (reader.clone(), reader.local_call(call.clone()));
    Either::Right(async move {
        let outcome = run_locally(&behind, &call).await;
        leave.await?;
        match outcome {
            Some(outcome) => Ok(outcome),
            None => reader.call(call).await,
        }
    })
}

async fn run_locally(reader: &Reader, call: &Call) -> Option<Cited<CallOutcome>> {
    let from = call.from.unwrap_or(Address::ZERO);
    // Every execution loads its caller, and asking now saves a round trip.
    drop(reader.code_and_balance(from));
    let message = Message { gas: NODE_GAS, ..Message::new(from, call.to, call.data.clone()) };
    let mut world = World::open(reader, call.to, &[]).await.ok()?;
    let Cited { value: verdict, cites } =
        world.settle(|lab| lab.run(&State::pinned(), &message).verdict.clone()).await.ok()?;
    let value = match verdict {
        // Running out of gas is a matter of the node's cap, not the contract's verdict.
        _ if verdict.is_out_of_gas() => return None,
        Verdict::Returned(data) => CallOutcome::Returned(data),
        Verdict::Reverted(data) => CallOutcome::Reverted(data),
        Verdict::Halted(_) => CallOutcome::Reverted(Bytes::new()),
        Verdict::Unknown => return None,
    };
    Some(Cited { value, cites })
}
