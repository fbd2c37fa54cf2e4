use std::{collections::BTreeSet, sync::Arc};

use alloy::{
    primitives::{Address, Bytes, U256, keccak256},
    sol_types::SolCall,
};
use inquest_engine::StepError;
use inquest_gateway::Header;
use inquest_policies::{Network, is_precompile};
use revm::{
    Context, Database, InspectEvm, MainBuilder, MainContext, MainnetEvm, context::TxEnv, handler::MainnetContext,
    state::AccountInfo,
};

use super::{
    BlockContext, Cell, Message, Run, State, Verdict,
    facts::{Facts, Key, Layers},
    memo::Memo,
    state::Changes,
    tracer::{Detail, Tracer},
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
    minds_native_code: bool,
    guesses: u64,
    needs: Needs,
    memo: &'w mut Memo,
    /// What the database holds between executions.
    unchanged: Arc<Changes>,
}

impl<'w> Lab<'w> {
    pub(super) fn new(
        facts: &'w Facts,
        memo: &'w mut Memo,
        header: &'w Header,
        network: &'w Network,
        block: BlockContext,
        work_left: u64,
        can_fetch: bool,
    ) -> Self {
        let layers = Layers {
            facts,
            header,
            changes: Arc::default(),
            is_exact: block.is_exact,
            consulted: Vec::new(),
            sights: Vec::new(),
        };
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
            minds_native_code: true,
            guesses: 0,
            needs: Needs::default(),
            memo,
            unchanged: Arc::default(),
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

    /// The block that code sees.
    pub(crate) fn block(&self) -> &BlockContext {
        &self.block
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

    /// Does some work in which reaching native code is no gap. Such a run still ends [`Verdict::Unknown`].
    pub(crate) fn despite_native_code<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        self.minds_native_code = false;
        let result = work(self);
        self.minds_native_code = true;
        result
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

    pub(crate) fn nonce(&mut self, state: &State, address: Address) -> u64 {
        self.layers(state).consult_nonce(address);
        self.account(state, address).nonce
    }

    pub(crate) fn slot(&mut self, state: &State, cell: Cell) -> U256 {
        let value = self.layers(state).slot(cell);
        self.settle_accounts(|_| false);
        value
    }

    /// Calls a getter. `None` if it fails, or gives something else than it should.
    pub(crate) fn view<C: SolCall>(&mut self, state: &State, contract: Address, call: &C) -> Option<C::Return> {
        let run = self.run(state, &Message::new(self.probe(0), contract, call.abi_encode()));
        C::abi_decode_returns_validate(run.output()?).ok()
    }

    /// Executes a call, and leaves the state as it is.
    pub(crate) fn run(&mut self, state: &State, message: &Message) -> Arc<Run> {
        self.call(state, message, Detail::None)
    }

    /// The slots that a call reads on the state at hand. Nothing is fetched for it. `None` if it cannot be run.
    pub(crate) fn peek(&mut self, state: &State, message: &Message) -> Option<BTreeSet<Cell>> {
        let (work, guesses) = (self.needs.work, self.guesses);
        let kept = std::mem::replace(&mut self.needs, Needs { work, ..Needs::default() });
        let run = self.run(state, message);
        let Needs { used, work, .. } = std::mem::replace(&mut self.needs, kept);
        self.needs.used.extend(used);
        (self.needs.work, self.guesses) = (work, guesses);
        (run.verdict != Verdict::Unknown).then(|| run.reads.clone())
    }

    /// As [`Self::run`], also following values to the tests that they decide. It takes about twice as long.
    pub(crate) fn trace(&mut self, state: &State, message: &Message) -> Arc<Run> {
        self.call(state, message, Detail::Values)
    }

    /// Executes a call and keeps its effects. It becomes part of the state's demonstration, also if it fails.
    pub(crate) fn send(&mut self, state: &mut State, message: &Message) -> Arc<Run> {
        state.leave_pinned_block();
        let run = self.run(state, message);
        state.record(message, &run.effects);
        run
    }

    /// Executes a real transaction, with every nonce that its outcome depends on, and leaves the state as it is.
    pub(crate) fn transact(&mut self, state: &State, transaction: TxEnv) -> Run {
        // Its fees are real, so the fee recipient's balance counts.
        let execution = |lab: &mut Self| lab.execute(transaction, (0, 0), u64::MAX, Detail::Calls).into();
        Arc::unwrap_or_clone(self.guarded(state, self.block.coinbase, execution))
    }

    fn call(&mut self, state: &State, message: &Message, detail: Detail) -> Arc<Run> {
        let (question, is_exact) = ((message.clone(), detail == Detail::Values), self.block.is_exact);
        let offset = if is_exact { (0, 0) } else { state.offset() };
        self.guarded(state, message.from, |lab| {
            lab.needs.work += RECALL_WORK;
            lab.memo.recall(&question, offset, &mut lab.evm.ctx.journaled_state.database).unwrap_or_else(|| {
                let mut run = lab.execute(message.to_transaction(), offset, message.gas_price, detail);
                // A message has no nonce, and moves none on.
                run.effects.nonces.remove(&message.from);
                let run = Arc::new(run);
                // The memo does not note which blocks' hashes a run saw.
                if !(is_exact && run.reads_clock) {
                    lab.memo.remember(question, offset, lab.evm.ctx.journaled_state.database.sights.clone(), &run);
                }
                run
            })
        })
    }

    /// Keeps an execution within the bounds on work, and lets it stand only if all that it needed can be had.
    fn guarded(&mut self, state: &State, party: Address, execution: impl FnOnce(&mut Self) -> Arc<Run>) -> Arc<Run> {
        if self.needs.work >= self.work_limit {
            self.give_up(StepError::new("the contract takes more computation than one report may use"));
            return Run::unknown().into();
        }
        self.layers(state);
        let run = execution(self);
        for frame in run.frames.iter().filter(|frame| frame.code == frame.context && !frame.input.is_empty()) {
            self.expect(frame.code);
        }
        let probe_prefix = self.first_probe;
        let probe_prefix = probe_prefix.get(..PROBE_PREFIX_BYTES).unwrap_or_default();
        // The machine loads the fee recipient for every call, which says nothing of what the code needs.
        let coinbase = self.block.coinbase;
        let is_coinbase_reached = party == coinbase || run.looked_at.contains(&coinbase);
        let is_whole = self.settle_accounts(|key| match key {
            Key::Slot(cell) => run.is_keyed_by(cell.slot, probe_prefix),
            account => *account == Key::Account(coinbase) && !is_coinbase_reached,
        });
        if let Some(native) = run.native.filter(|_| self.minds_native_code) {
            self.give_up(StepError::new(format!(
                "execution reached {native}, which is native code that only the chain's own nodes can run"
            )));
        }
        if is_whole && run.native.is_none() {
            run
        } else {
            Run { frames: run.frames.clone(), native: run.native, ..Run::unknown() }.into()
        }
    }

    fn execute(&mut self, transaction: TxEnv, (blocks, seconds): (u64, u64), max_base_fee: u64, detail: Detail) -> Run {
        self.evm.ctx.journaled_state.database.sights.clear();
        self.evm.ctx.block = self.block.environment(blocks, seconds, max_base_fee);
        self.evm.inspector.start(detail, &self.block, blocks);
        let outcome = self.evm.inspect_tx(transaction);
        let (mut run, recorder) =
            self.evm.inspector.finish(Verdict::of(outcome.as_ref().map(|outcome| &outcome.result)));
        if let Ok(outcome) = outcome {
            run.gas_used = outcome.result.tx_gas_used();
            run.logs = outcome.result.into_logs();
            run.effects = Changes::of(outcome.state);
            run.calls = recorder.frames;
        }
        let layers = &mut self.evm.ctx.journaled_state.database;
        recorder.counted.into_iter().for_each(|address| layers.consult_nonce(address));
        recorder.presumed.into_iter().for_each(|address| layers.consult_existence(address));
        self.needs.work += run.instructions + run.gas_used / GAS_PER_INSTRUCTION;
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
        let (facts, mut consulted) = (layers.facts, std::mem::take(&mut layers.consulted));
        // The state is free to change in place once nothing else holds it.
        layers.changes = Arc::clone(&self.unchanged);
        layers.sights.clear();
        let mut is_whole = true;
        for key in consulted.drain(..) {
            if facts.knows(&key) {
                self.needs.used.insert(key);
            } else if key.address().is_some_and(|address| self.is_probe(address)) || is_irrelevant(&key) {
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
        self.evm.ctx.journaled_state.database.consulted = consulted;
        is_whole
    }

    fn give_up(&mut self, why: StepError) {
        self.guesses += 1;
        self.needs.gap.get_or_insert(why);
    }
}
