//! Calls getters in the local EVM, and asks the node for those that only it can run.

use std::collections::BTreeMap;

use alloy::{
    primitives::{Address, Bytes, U256},
    sol_types::SolCall,
};
use futures::future::join_all;
use indexmap::IndexSet;
use inquest_engine::StepError;
use inquest_gateway::{Call, CallOutcome, Citations, Cited, Reader, addresses_in_bytes};

use crate::{
    local::{Lab, Message, Settled, State, Verdict, World},
    tools::delegate_of,
    words::{as_address, first_word},
};

/// Enough for a reflection token's loop, and so little that one endless getter leaves work for the others.
const GAS: u64 = 1_000_000;
/// For one tool. Each is a request of its own.
const MAX_NODE_CALLS: usize = 80;

type Question = (Address, Bytes);

/// A getter that could be run neither here nor by the node. Nothing follows from it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Unread;

/// One pass of an experiment over one state.
pub(crate) struct Getters<'a, 'w> {
    pub(super) lab: &'a mut Lab<'w>,
    state: &'a State,
    from_node: &'a BTreeMap<Question, Result<Bytes, Unread>>,
    for_node: IndexSet<Question>,
}

/// What an experiment gave in the end.
pub(super) struct Answered<T> {
    pub(super) value: T,
    pub(super) cites: Citations,
    /// Whether any answer is the node's own word.
    pub(super) asked_node: bool,
    /// Why some state or some answer of the node could not be had.
    pub(super) failure: Option<StepError>,
}

impl<'a, 'w> Getters<'a, 'w> {
    /// For a state that the node does not have, and so cannot be asked about.
    pub(crate) fn over(lab: &'a mut Lab<'w>, state: &'a State) -> Self {
        static NO_ANSWERS: BTreeMap<Question, Result<Bytes, Unread>> = BTreeMap::new();
        Self { lab, state, from_node: &NO_ANSWERS, for_node: IndexSet::new() }
    }

    /// What a getter returns; nothing if it fails.
    pub(super) fn bytes(&mut self, contract: Address, call: &impl SolCall) -> Result<Bytes, Unread> {
        let question = (contract, Bytes::from(call.abi_encode()));
        if let Some(answer) = self.from_node.get(&question) {
            return answer.clone();
        }
        let message = Message { gas: GAS, ..Message::new(self.lab.probe(0), contract, question.1.clone()) };
        let run = self.lab.run(self.state, &message);
        // A proxy turns its implementation's want of gas into a revert.
        let is_out_of_gas = match &run.verdict {
            Verdict::Reverted(_) => run.gas_used > GAS / 10 * 9,
            other => other.is_out_of_gas(),
        };
        if run.native.is_some() || is_out_of_gas {
            self.for_node.insert(question);
            return Err(Unread);
        }
        (run.verdict != Verdict::Unknown).then(|| run.output().cloned().unwrap_or_default()).ok_or(Unread)
    }

    /// The number that a getter returns, if it does.
    pub(crate) fn number(&mut self, contract: Address, call: &impl SolCall) -> Result<Option<U256>, Unread> {
        Ok(first_word(&self.bytes(contract, call)?))
    }

    /// The address that a getter returns, if it does, and that is not zero.
    pub(crate) fn address(&mut self, contract: Address, call: &impl SolCall) -> Result<Option<Address>, Unread> {
        Ok(self.number(contract, call)?.and_then(as_address).filter(|address| !address.is_zero()))
    }

    /// Whether an account has code, or cannot be read.
    pub(crate) fn may_have_code(&mut self, address: Address) -> bool {
        self.lab.known_code(self.state, address).is_none_or(|code| !code.is_empty())
    }

    /// Whether an account is known to have no code of its own. Its key still holds one with an EIP-7702 delegate.
    pub(crate) fn is_wallet(&mut self, address: Address) -> bool {
        let code = self.lab.known_code(self.state, address);
        code.is_some_and(|code| code.is_empty() || delegate_of(&code).is_some())
    }

    /// Whether a getter that was just called is one for the node.
    pub(super) fn needs_node(&self, contract: Address, call: &impl SolCall) -> bool {
        let question = (contract, Bytes::from(call.abi_encode()));
        self.from_node.contains_key(&question) || self.for_node.contains(&question)
    }

    /// A number that the contract must give if it has any code, such as a token's balance.
    pub(crate) fn amount(&mut self, contract: Address, call: &impl SolCall) -> Result<U256, Unread> {
        match self.number(contract, call)? {
            Some(amount) => Ok(amount),
            None if self.may_have_code(contract) => Err(Unread),
            None => Ok(U256::ZERO),
        }
    }
}

impl<T> Answered<T> {
    /// Why something was [`Unread`].
    pub(super) fn gap(&self) -> StepError {
        self.failure.clone().unwrap_or_else(|| StepError::citing("the contract gives no answer", self.cites.clone()))
    }

    /// A line for the details, if the node was asked.
    pub(super) fn method(&self) -> Option<String> {
        self.asked_node.then(|| "The node was asked for what the local EVM cannot run".to_owned())
    }
}

/// Settles an experiment. Whatever a getter's arguments name must have come from the chain or the catalogue.
pub(super) async fn settle<T>(
    world: &mut World,
    reader: &Reader,
    mut experiment: impl FnMut(&mut Getters<'_, '_>) -> T,
) -> Answered<T> {
    let (mut from_node, mut node_cites, mut node_gap) = (BTreeMap::new(), Citations::default(), None);
    let mut calls_left = MAX_NODE_CALLS;
    loop {
        let pass = |lab: &mut Lab<'_>| {
            let state = &State::pinned();
            let mut getters = Getters { lab, state, from_node: &from_node, for_node: IndexSet::new() };
            (experiment(&mut getters), getters.for_node)
        };
        let Settled { value: (value, mut for_node), mut cites, gap } = world.settle_partly(pass).await;
        cites.add(&node_cites);
        if for_node.is_empty() {
            return Answered { value, cites, asked_node: !from_node.is_empty(), failure: node_gap.or(gap) };
        }
        for question in for_node.split_off(calls_left.min(for_node.len())) {
            node_gap.get_or_insert_with(|| StepError::new(format!("the node is asked at most {MAX_NODE_CALLS} times")));
            from_node.insert(question, Err(Unread));
        }
        calls_left -= for_node.len();
        let answers = join_all(for_node.iter().map(|(contract, data)| {
            let mentions = addresses_in_bytes(data);
            mentions.iter().for_each(|address| reader.admit(*address, format!("asked about of {contract}"), &cites));
            ask_node(reader, *contract, data.clone(), mentions)
        }));
        for (question, answer) in for_node.into_iter().zip(answers.await) {
            let answer = answer.map(|answer| answer.noted_in(&mut node_cites)).map_err(|error| {
                node_gap.get_or_insert(error);
                Unread
            });
            from_node.insert(question, answer);
        }
    }
}

/// Has the node run a getter. Gives nothing if it reverts.
pub(crate) fn ask_node(
    reader: &Reader,
    to: Address,
    data: Bytes,
    mentions: Vec<Address>,
) -> impl Future<Output = Result<Cited<Bytes>, StepError>> + use<> {
    let asked = crate::local::call(reader, Call { to, from: None, data, mentions });
    async move {
        Ok(asked.await?.map(|outcome| match outcome {
            CallOutcome::Returned(data) => data,
            CallOutcome::Reverted(_) => Bytes::new(),
        }))
    }
}
