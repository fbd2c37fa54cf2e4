//! Runs contracts in this process, over state that is read through the gateway.
//!
//! A tool opens a [`World`] and settles experiments in it. An experiment is a plain function of a [`Lab`]:
//!
//! ```text
//! let mut world = World::open(&reader, token, &[]).await?;
//! let supply = world.settle(|lab| lab.view(&State::pinned(), token, &totalSupplyCall {})).await?;
//! ```

mod call;
mod calls;
mod decision;
mod executor;
mod facts;
mod fetch;
mod fork;
mod lab;
mod memo;
mod run;
pub(crate) mod slots;
mod state;
mod taint;
mod tracer;
mod world;

pub(crate) use call::call;
pub(crate) use calls::{CallFrame, CallKind};
pub(crate) use decision::{Field, Operand, Source, Test, TestKind};
pub(crate) use executor::rules_of;
pub use executor::{BlockContext, Message, Verdict, analyse, execute};
pub(crate) use fetch::Wanted;
pub(crate) use lab::Lab;
pub(crate) use run::{Frame, Run};
pub(crate) use state::{Cell, Changes, State};
pub(crate) use world::{Settled, World};
