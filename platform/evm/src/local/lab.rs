use std::sync::Arc;

use alloy::{
    primitives::{Address, Bytes, U256, keccak256},
    sol_types::SolCall,
};
use inquest_engine::StepError;
use inquest_gateway::Header;
use inquest_policies::{Chain, EvmRules, Network, is_precompile};
use revm::{
    Context, Database, InspectEvm, MainBuilder, MainContext, MainnetEvm,
    handler::MainnetContext,
    state::{AccountInfo, EvmState},
};

use super::{
    BlockContext, Cell, Message, Run, State, Verdict,
    facts::{Facts, Key, Layers},
    memo::{Memo, Question},
    state::Changes,
    tracer::Tracer,
    world::Needs,
};

/// How many bytes all probes share. The last one tells them apart.
const PROBE_PREFIX_BYTES: usize = 19;
/// One pass of one experiment, in instructions.
const MAX_PASS_WORK: u64 = 100_000_000;
/// Hashing, copying and precompiles take time in few instructions, so this much gas counts as one too.
const GAS_PER_INSTRUCTION: u64 = 50;
/// What looking for an earlier run costs, in instructions.
const RECALL_WORK: u64 = 200;

/// Where an experiment executes. Unknown state reads as zero here; [`World`](super::World) fetches it and starts again.
pub(crate) struct Lab<'w> {
    evm: MainnetEvm<MainnetContext<Layers<'w>>, Tracer>,
    block: BlockContext,
    header: &'w Header,
    network: &'w Network,
    first_probe: Address,
    work_limit: u64,
    can_fetch: bool,
    guesses: u64,
    needs: Needs,
    memo: &'w mut Memo,
}

impl<'w> Lab<'w> {
    pub(super) fn new(
        facts: &'w Facts,
        memo: &'w mut Memo,
        header: &'w Header,
        network: &'w Network,
        work_left: u64,
        can_fetch: bool,
    ) -> Self {
        let block = BlockContext::of(header, &network.chain);
        let layers = Layers { facts, header, changes: Arc::default(), consulted: Vec::new(), sights: Vec::new() };
        Self {
            evm: Context::mainnet()
                .with_cfg(block.config())
                .with_db(layers)
                .build_mainnet_with_inspector(Tracer::default()),
            block,
            header,
            network,
            first_probe: Address::from_word(keccak256([b"inquest probe", header.hash.as_slice()].concat())),
            work_limit: work_left.min(MAX_PASS_WORK),
            can_fetch,
            guesses: 0,
            needs: Needs::default(),
            memo,
        }
    }

    pub(super) fn finish(self) -> Needs {
        self.needs
    }

    pub(crate) fn header(&self) -> &'w Header {
        self.header
    }

    pub(crate) fn network(&self) -> &'w Network {
        self.network
    }

    /// A fresh account. It is derived from the pinned block's hash, so no contract can have been told about it, and
    /// neither it nor any slot keyed by it needs fetching. Number 0 is the caller of [`Self::view`].
    pub(crate) fn probe(&self, number: u8) -> Address {
        let mut bytes = self.first_probe.into_array();
        bytes[PROBE_PREFIX_BYTES] = number;
        bytes.into()
    }

    pub(crate) fn is_probe(&self, address: Address) -> bool {
        address.get(..PROBE_PREFIX_BYTES) == self.first_probe.get(..PROBE_PREFIX_BYTES)
    }

    /// Whether this pass has guessed at any state, and so will be run again.
    pub(crate) fn is_guessing(&self) -> bool {
        !self.needs.missed.is_empty()
    }

    /// Does some work, and tells whether it was firm: neither a guess nor a gap went into it, so it can be kept for later passes.
    pub(crate) fn watching<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> (T, bool) {
        let guesses = self.guesses;
        (work(self), self.guesses == guesses)
    }

    /// Has a contract and its usual slots fetched with this pass's misses, if there are any, to save a round later.
    pub(crate) fn expect(&mut self, address: Address) {
        if !self.is_probe(address) && !is_precompile(&address.into()) {
            self.needs.contracts.insert(address);
        }
    }

    /// The same for one slot.
    pub(crate) fn expect_slot(&mut self, cell: Cell) {
        self.needs.expected.insert(cell);
    }

    /// The node's own answer to a getter without arguments, asked for with this pass's misses. It tells what to fetch
    /// where execution would take a round for each link of a list. Nothing may be concluded from it.
    pub(crate) fn hint<C: SolCall>(&mut self, contract: Address, call: &C) -> Option<C::Return> {
        let key = (contract, call.abi_encode().into());
        let answer = self.evm.ctx.journaled_state.database.facts.hints.get(&key);
        self.needs.hints.extend(answer.is_none().then_some(key));
        C::abi_decode_returns(answer?).ok()
    }

    pub(crate) fn code(&mut self, state: &State, address: Address) -> Bytes {
        self.expect(address);
        self.account(state, address).code.map(|code| code.original_bytes()).unwrap_or_default()
    }

    /// The same without the usual slots, and `None` if the account cannot be had, which is not the same as having no code.
    pub(crate) fn known_code(&mut self, state: &State, address: Address) -> Option<Bytes> {
        let code = self.account(state, address).code.map(|code| code.original_bytes()).unwrap_or_default();
        let key = Key::Account(address);
        let is_known = self.evm.ctx.journaled_state.database.facts.knows(&key) || self.is_probe(address);
        (is_known || self.needs.missed.contains(&key)).then_some(code)
    }

    pub(crate) fn balance(&mut self, state: &State, address: Address) -> U256 {
        self.account(state, address).balance
    }

    pub(crate) fn slot(&mut self, state: &State, cell: Cell) -> U256 {
        let Ok(value) = self.layers(state).storage(cell.address, cell.slot);
        self.settle_accounts(|_| false);
        value
    }

    /// Calls a getter. `None` if it fails, or gives something else than it should.
    pub(crate) fn view<C: SolCall>(&mut self, state: &State, contract: Address, call: &C) -> Option<C::Return> {
        let run = self.run(state, &Message::new(self.probe(0), contract, call.abi_encode()));
        C::abi_decode_returns_validate(run.output()?).ok()
    }

    /// Executes a call, and leaves the state as it is.
    pub(crate) fn run(&mut self, state: &State, message: &Message) -> Run {
        self.execute(state, message, false)
    }

    /// The same, also following values to the tests that they decide. It takes about twice as long.
    pub(crate) fn trace(&mut self, state: &State, message: &Message) -> Run {
        self.execute(state, message, true)
    }

    /// Executes a call and keeps its effects. It becomes part of the state's demonstration, also if it fails.
    pub(crate) fn send(&mut self, state: &mut State, message: &Message) -> Run {
        state.leave_pinned_block();
        let run = self.run(state, message);
        state.record(message, &run.effects);
        run
    }

    fn execute(&mut self, state: &State, message: &Message, follows_values: bool) -> Run {
        if self.needs.work >= self.work_limit {
            self.give_up(StepError::new("the contract takes more computation than one report may use"));
            return Run::unknown();
        }
        self.layers(state);
        let (question, offset) = ((message.clone(), follows_values), state.offset());
        let recalled = self.memo.recall(&question, offset, &mut self.evm.ctx.journaled_state.database);
        self.needs.work += RECALL_WORK;
        let run = recalled.unwrap_or_else(|| self.execute_afresh(question, offset));

        for frame in run.frames.iter().filter(|frame| frame.code == frame.context && !frame.input.is_empty()) {
            self.expect(frame.code);
        }
        let probe_prefix = self.first_probe;
        let probe_prefix = probe_prefix.get(..PROBE_PREFIX_BYTES).unwrap_or_default();
        // The machine loads the fee recipient for every call, which says nothing of what the code needs.
        let coinbase = Key::Account(self.header.miner);
        let is_coinbase_reached = message.from == self.header.miner || run.looked_at.contains(&self.header.miner);
        let is_whole = self.settle_accounts(|key| match key {
            Key::Slot(cell) => run.is_keyed_by(cell.slot, probe_prefix),
            account => *account == coinbase && !is_coinbase_reached,
        });
        if let Some(native) = run.native {
            self.give_up(StepError::new(format!(
                "execution reached {native}, which is native code that only the chain's own nodes can run"
            )));
        }
        if is_whole && run.native.is_none() {
            run
        } else {
            Run { frames: run.frames, native: run.native, ..Run::unknown() }
        }
    }

    fn execute_afresh(&mut self, question: Question, (blocks, seconds): (u64, u64)) -> Run {
        let (message, follows_values) = &question;
        let rules = match self.network.chain {
            Chain::Evm { rules, .. } => rules,
            Chain::Solana { .. } => EvmRules::Ethereum,
        };
        self.evm.ctx.journaled_state.database.sights.clear();
        self.evm.ctx.block = self.block.environment(blocks, seconds, message);
        self.evm.inspector.start(*follows_values, rules, self.header.number.saturating_add(blocks));
        let outcome = self.evm.inspect_tx(message.to_transaction());
        let mut run = self.evm.inspector.finish(Verdict::of(outcome.as_ref().map(|outcome| &outcome.result)));
        if let Ok(outcome) = outcome {
            run.gas_used = outcome.result.tx_gas_used();
            run.logs = outcome.result.into_logs();
            run.effects = effects(outcome.state);
        }
        self.needs.work += run.instructions + run.gas_used / GAS_PER_INSTRUCTION;
        let sights = self.evm.ctx.journaled_state.database.sights.clone();
        self.memo.remember(question, (blocks, seconds), sights, &run);
        run
    }

    fn account(&mut self, state: &State, address: Address) -> AccountInfo {
        let Ok(account) = self.layers(state).basic(address);
        self.settle_accounts(|_| false);
        account.unwrap_or_default()
    }

    fn layers(&mut self, state: &State) -> &mut Layers<'w> {
        let layers = &mut self.evm.ctx.journaled_state.database;
        layers.changes = Arc::clone(&state.changes);
        layers
    }

    /// Sorts what was just consulted into used and missed. Gives `false` if any of it cannot be had at all.
    fn settle_accounts(&mut self, is_irrelevant: impl Fn(&Key) -> bool) -> bool {
        let layers = &mut self.evm.ctx.journaled_state.database;
        let (facts, consulted) = (layers.facts, std::mem::take(&mut layers.consulted));
        // The state is free to change in place once nothing else holds it.
        layers.changes = Arc::default();
        layers.sights.clear();
        let mut is_whole = true;
        for key in consulted {
            let (Key::Account(address) | Key::Slot(Cell { address, .. })) = key;
            if facts.knows(&key) {
                self.needs.used.insert(key);
            } else if self.is_probe(address) || is_irrelevant(&key) {
                // Known to be empty.
            } else if let Some(failure) = facts.failures.get(&key) {
                is_whole = false;
                self.give_up(failure.clone());
            } else if self.can_fetch {
                self.guesses += 1;
                self.needs.missed.insert(key);
            } else {
                is_whole = false;
                self.give_up(StepError::new("the contract reads more state than one report may fetch"));
            }
        }
        is_whole
    }

    fn give_up(&mut self, why: StepError) {
        self.guesses += 1;
        self.needs.gap.get_or_insert(why);
    }
}

fn effects(state: EvmState) -> Changes {
    let mut effects = Changes::default();
    for (address, account) in state.into_iter().filter(|(_, account)| account.is_touched()) {
        let written =
            account.changed_storage_slots().map(|(slot, value)| (Cell { address, slot: *slot }, value.present_value));
        effects.slots.extend(written);
        if account.info.balance != account.original_info().balance {
            effects.balances.insert(address, account.info.balance);
        }
        if account.is_created() {
            effects.codes.extend(account.info.code.map(|code| (address, (account.info.code_hash, code))));
        }
    }
    effects
}
