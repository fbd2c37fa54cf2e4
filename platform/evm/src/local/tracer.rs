use alloy::primitives::{Address, Bytes, Log, U256, address};
use inquest_policies::EvmRules;
use revm::{
    Inspector,
    bytecode::opcode::{
        BALANCE, BLOCKHASH, CALLCODE, DELEGATECALL, EXTCODECOPY, EXTCODEHASH, EXTCODESIZE, JUMPI, KECCAK256, NUMBER,
        SLOAD, TIMESTAMP,
    },
    context::ContextTr,
    interpreter::{
        CallInputs, CallOutcome, CreateInputs, CreateOutcome, Gas, InstructionResult, Interpreter, InterpreterResult,
        interpreter_types::Jumps,
    },
    primitives::hardfork::SpecId,
};

use super::{BlockContext, Cell, Frame, Run, Verdict, calls::Recorder, taint::Taint};

/// Longer than any mapping's keys; what is longer is data.
const MAX_PREIMAGE_BYTES: usize = 128;
/// A loop can make calls without end, and nothing is learnt from more than these.
const MAX_FRAMES: usize = 2000;
const ARB_SYS: Address = address!("0x0000000000000000000000000000000000000064");
const ARB_BLOCK_NUMBER: [u8; 4] = [0xa3, 0xb1, 0xb3, 0x1d];
/// A precompile pays for opening ArbOS's state, and for each word that it returns.
const ARB_BLOCK_NUMBER_GAS: u64 = 803;
/// Where Arbitrum keeps its own state, such as what `BLOCKHASH` gives.
const ARB_OS: Address = address!("0xA4B05FffffFffFFFFfFFfffFfffFFfffFfFfFFFf");
/// Base had it before Osaka brought it to Ethereum.
const P256_VERIFY: Address = address!("0x0000000000000000000000000000000000000100");
const FNV_PRIME: u64 = 0x0100_0000_01b3;

/// What is noted of an execution beyond its [`Run`]'s usual fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Detail {
    None,
    /// The tests that values decide.
    Values,
    /// The whole call tree.
    Calls,
}

/// Watches one execution at a time.
#[derive(Debug)]
pub(super) struct Tracer {
    run: Run,
    taint: Option<Taint>,
    recorder: Option<Recorder>,
    rules: EvmRules,
    spec: SpecId,
    /// The rollup's own height, which `NUMBER` does not give on Arbitrum chains.
    height: u64,
    /// The positions in `run.frames` of the calls in progress; `None` for a deployment or one beyond the cap.
    open_frames: Vec<Option<usize>>,
    /// The memory range of a hash that is being computed.
    hashing: Option<(usize, usize)>,
    /// The offset of the last instruction that delegated.
    site: usize,
}

impl Default for Tracer {
    fn default() -> Self {
        Self {
            run: Run::unknown(),
            taint: None,
            recorder: None,
            rules: EvmRules::Ethereum,
            spec: SpecId::default(),
            height: 0,
            open_frames: Vec::new(),
            hashing: None,
            site: 0,
        }
    }
}

impl Tracer {
    pub(super) fn start(&mut self, detail: Detail, block: &BlockContext, blocks_later: u64) {
        *self = Self {
            taint: (detail == Detail::Values).then(Taint::default),
            recorder: (detail == Detail::Calls).then(Recorder::default),
            rules: block.rules,
            spec: block.spec,
            height: block.height.saturating_add(blocks_later),
            ..Self::default()
        };
    }

    pub(super) fn finish(&mut self, verdict: Verdict) -> (Run, Recorder) {
        let Self { run, taint, recorder, .. } = std::mem::take(self);
        (Run { verdict, tests: taint.map(Taint::into_tests).unwrap_or_default(), ..run }, recorder.unwrap_or_default())
    }

    /// Base's B20 tokens and precompiles have the code `0xef`, Arbitrum's precompiles `0xfe`, and Stylus programs start `0xeff0`.
    fn is_native(&self, address: Address, code: &[u8]) -> bool {
        match self.rules {
            EvmRules::Ethereum => false,
            EvmRules::Base => code == [0xef] || address == P256_VERIFY && self.spec < SpecId::OSAKA,
            EvmRules::Arbitrum => code == [0xfe] || code.starts_with(&[0xef, 0xf0]),
        }
    }
}

impl<C: ContextTr> Inspector<C> for Tracer {
    #[inline]
    fn step(&mut self, interpreter: &mut Interpreter, context: &mut C) {
        self.run.instructions += 1;
        match (interpreter.bytecode.opcode(), interpreter.stack.data().as_slice()) {
            (JUMPI, [.., condition, _]) => {
                let branch = 2 * interpreter.bytecode.pc() as u64 + u64::from(condition.is_zero());
                self.run.path = (self.run.path ^ branch).wrapping_mul(FNV_PRIME);
            }
            (SLOAD, [.., slot]) => {
                _ = self.run.reads.insert(Cell { address: interpreter.input.target_address, slot: *slot })
            }
            (BLOCKHASH, _) if self.rules == EvmRules::Arbitrum && self.recorder.is_some() => {
                self.run.native.get_or_insert(ARB_OS);
            }
            (TIMESTAMP | NUMBER | BLOCKHASH, _) => self.run.reads_clock = true,
            (DELEGATECALL | CALLCODE, _) => self.site = interpreter.bytecode.pc(),
            (KECCAK256, [.., length, offset]) => self.hashing = Some((offset.saturating_to(), length.saturating_to())),
            (BALANCE | EXTCODESIZE | EXTCODEHASH | EXTCODECOPY, [.., account]) => {
                self.run.looked_at.insert(Address::from_word((*account).into()));
            }
            _ => {}
        }
        if let Some(taint) = &mut self.taint {
            taint.step(interpreter);
        } else if let Some(recorder) = &mut self.recorder {
            recorder.step(interpreter, context);
        }
    }

    #[inline]
    fn step_end(&mut self, interpreter: &mut Interpreter, _: &mut C) {
        if let Some((offset, length)) = self.hashing.take()
            && (1..=MAX_PREIMAGE_BYTES).contains(&length)
            && let Some(hash) = interpreter.stack.data().last()
            && let Some(preimage) = interpreter.memory.context_memory().get(offset..offset.saturating_add(length))
        {
            self.run.preimages.entry(*hash).or_insert_with(|| preimage.to_vec());
        }
    }

    fn log(&mut self, _: &mut C, log: Log) {
        if let Some(recorder) = &mut self.recorder {
            recorder.log(log);
        }
    }

    fn call(&mut self, context: &mut C, inputs: &mut CallInputs) -> Option<CallOutcome> {
        let input = inputs.input.bytes(context);
        if let Some(recorder) = &mut self.recorder {
            recorder.call(inputs, &input, self.spec);
        }
        let is_own_input = self.run.frames.first().is_none_or(|first| first.input == input);
        let sources = self.taint.as_mut().map(|taint| taint.enter(is_own_input)).unwrap_or_default();
        let code = inputs.known_bytecode.1.original_byte_slice();
        let is_height = self.rules == EvmRules::Arbitrum
            && inputs.bytecode_address == ARB_SYS
            && input.starts_with(&ARB_BLOCK_NUMBER);
        self.run.reads_clock |= is_height;
        if self.is_native(inputs.bytecode_address, code) && !is_height {
            self.run.native.get_or_insert(inputs.bytecode_address);
        }
        self.run.looked_at.insert(inputs.bytecode_address);
        let position = (self.run.frames.len() < MAX_FRAMES).then_some(self.run.frames.len());
        self.run.frames.extend(position.map(|_| Frame {
            depth: self.open_frames.len(),
            code: inputs.bytecode_address,
            context: inputs.target_address,
            input,
            site: self.site,
            has_code: !code.is_empty(),
            succeeded: false,
            sources,
        }));
        self.open_frames.push(position);
        is_height.then(|| {
            let height = Bytes::from(U256::from(self.height).to_be_bytes::<32>());
            let mut gas = Gas::new(inputs.gas_limit);
            gas.set_spent(ARB_BLOCK_NUMBER_GAS);
            let result = InterpreterResult::new(InstructionResult::Return, height, gas);
            CallOutcome::new(result, inputs.return_memory_offset.clone())
        })
    }

    fn call_end(&mut self, _: &mut C, inputs: &CallInputs, outcome: &mut CallOutcome) {
        if let Some(frame) = self.open_frames.pop().flatten().and_then(|position| self.run.frames.get_mut(position)) {
            frame.succeeded = outcome.result.is_ok();
        }
        if let Some(taint) = &mut self.taint {
            taint.leave(inputs.return_memory_offset.clone());
        }
        self.recorder.iter_mut().for_each(|recorder| recorder.leave(&outcome.result, None));
    }

    fn create(&mut self, _: &mut C, inputs: &mut CreateInputs) -> Option<CreateOutcome> {
        self.recorder.iter_mut().for_each(|recorder| recorder.create(inputs));
        self.open_frames.push(None);
        self.taint.iter_mut().for_each(|taint| _ = taint.enter(false));
        None
    }

    fn create_end(&mut self, _: &mut C, _: &CreateInputs, outcome: &mut CreateOutcome) {
        self.recorder.iter_mut().for_each(|recorder| recorder.leave(&outcome.result, outcome.address));
        self.open_frames.pop();
        self.taint.iter_mut().for_each(|taint| taint.leave(0..0));
    }
}
