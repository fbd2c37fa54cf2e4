//! Runs real transactions by their chain's own rules, over state that is read through the gateway.

mod execution;
mod mined;
mod prefetch;
mod price;
mod reported;
mod rollup;
mod stage;

use std::sync::Arc;

use alloy::primitives::Address;
use futures::future::{join, join_all};
use inquest_engine::StepError;
use inquest_gateway::{Citations, Cited, Draft, Header, Reader};
use inquest_policies::EvmRules;
use inquest_transaction::{EvmTransaction, Submission};

pub(crate) use self::{
    execution::{Execution, Fees, Obstacle},
    mined::Mined,
    reported::Reported,
    stage::{Payer, Stage},
};
use crate::local::{Lab, Settled, World, rules_of};

/// What can be done with a submission.
#[derive(Debug)]
pub(crate) enum Opening {
    Ready(Box<Session>),
    /// It is mined, and cannot be run here.
    Reported(Box<Reported>),
}

/// The place where a submission's transactions run. Time does not move in it.
#[derive(Debug)]
pub(crate) struct Session {
    reader: Reader,
    world: World,
    stage: Stage,
    mined: Option<Mined>,
    cites: Citations,
}

/// Gets ready to run a submission. These must be the step's first reads: they decide the pinned block, and share its
/// round trip. Only the user's own input (`is_input`) is trusted to bring addresses into scope.
pub(crate) async fn open(reader: &Reader, submission: &Submission, is_input: bool) -> Result<Opening, StepError> {
    let reader = &if is_input { reader.for_input() } else { reader.clone() };
    if let Submission::EvmHash { hash, .. } = submission {
        return mined::open(reader, *hash, is_input).await;
    }
    let as_evm = |address| if let inquest_policies::Address::Evm(address) = address { Some(address) } else { None };
    let named: Vec<Address> = submission.addresses().into_iter().filter_map(as_evm).collect();
    if !is_input {
        hold_to_scope(reader, submission, &named).await?;
    }
    let (header, rules) = (reader.header(), rules_of(reader.network()));
    let oracle = (rules == EvmRules::Base).then(|| rollup::oracle_draft(reader)).flatten();
    let own = join_all(Draft::all_of(submission).into_iter().map(|draft| reader.access_list(draft)));
    let (own, oracle) = join(own, join_all(oracle.map(|draft| reader.access_list(draft)))).await;
    let (header, transactions) = (header.await?, submission.evm_calls());

    let is_hinted = own.len() == transactions.len() && own.iter().all(Result::is_ok);
    let mut wanted = prefetch::named(&transactions, &named, is_hinted);
    own.into_iter().chain(oracle).flatten().for_each(|list| prefetch::add_hint(reader, &mut wanted, &list));
    let subject = transactions.first().and_then(|first| first.to.or(first.from)).unwrap_or_default();
    let mut world = World::for_transactions(reader, header, subject);
    let is_paid_for = matches!(submission, Submission::Evm(_) | Submission::EvmBatch(_));
    let l1_gas = rollup::ask_l1_gas(reader, if is_paid_for { &transactions } else { &[] });
    let (Cited { value: l1_gas, cites }, ()) = join(l1_gas, world.prefetch(wanted)).await;
    let stage = Stage::pending(l1_gas);
    Ok(Opening::Ready(Box::new(Session { reader: reader.clone(), world, stage, mined: None, cites })))
}

/// Execution admits what it reaches, so a creator's transaction may run only if it cannot choose where to reach.
async fn hold_to_scope(reader: &Reader, submission: &Submission, named: &[Address]) -> Result<(), StepError> {
    if submission.has_own_code() {
        return Err(StepError::new(
            "a transaction that deploys code or delegates to code can reach any address, so it must be the run's input",
        ));
    }
    for account in join_all(named.iter().map(|address| reader.code_and_balance(*address))).await {
        account?;
    }
    Ok(())
}

impl Session {
    /// The pinned block, which for a mined transaction is its block's parent.
    pub(crate) fn header(&self) -> &Header {
        self.world.header()
    }

    pub(crate) fn mined(&self) -> Option<&Mined> {
        self.mined.as_ref()
    }

    /// Runs an experiment until it rests on fetched state alone.
    pub(crate) async fn settle<T>(&mut self, mut experiment: impl FnMut(&mut Lab<'_>, &Stage) -> T) -> Settled<T> {
        let mut settled = self.world.settle_partly(|lab| experiment(lab, &self.stage)).await;
        settled.cites.add(&self.cites);
        settled
    }

    /// Has the node simulate a transaction that cannot run here, for the reason in `gap`.
    pub(crate) async fn ask_node(&self, transaction: &EvmTransaction, gap: StepError) -> Result<Reported, StepError> {
        let failed = |why: &str| StepError::citing(format!("{gap}, and {why}"), gap.cites.clone());
        if !transaction.authorizations.is_empty() {
            return Err(failed("a node cannot be shown its authorizations without their signatures"));
        }
        let draft =
            Draft::of(transaction).ok_or_else(|| failed("its call data holds a signature, so no node is asked"))?;
        let answer = self.reader.evm_simulation(draft).await;
        let mut simulation = answer.map_err(|error| failed(&format!("the node did not simulate it: {error}")))?;
        simulation.cites.add(&self.cites);
        let simulation = simulation.map(Arc::unwrap_or_clone);
        Ok(Reported::of_simulation(&self.reader, transaction, simulation, self.world.block(), &gap))
    }
}
