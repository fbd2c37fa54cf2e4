//! The call tree of a transaction.

use std::collections::BTreeSet;

use alloy::primitives::{Address, Bytes, Log, U256};
use revm::{
    bytecode::opcode::{EXTCODEHASH, SELFDESTRUCT},
    context::{ContextTr, JournalTr},
    interpreter::{
        CallInputs, CallScheme, CreateInputs, CreateScheme, InstructionResult, Interpreter, InterpreterResult,
        interpreter_types::Jumps,
    },
    primitives::hardfork::SpecId,
};

/// Passing the same memory to call after call costs no gas, so what is kept of inputs and outputs needs a bound.
const MAX_KEPT_BYTES: usize = 16 << 20;
/// Beyond the bound: a selector and the usual arguments.
const LEAST_KEPT_BYTES: usize = 4 + 4 * 32;

/// One call, deployment or self-destruction, as geth's `callTracer` sees it.
#[derive(Clone, Debug)]
pub(crate) struct CallFrame {
    /// 0 for the transaction itself.
    pub(crate) depth: usize,
    pub(crate) kind: CallKind,
    /// In a delegated call, the contract whose storage is used.
    pub(crate) from: Address,
    /// Zero for a deployment that failed.
    pub(crate) to: Address,
    /// The wei moved, so zero in static and delegated calls.
    pub(crate) value: U256,
    pub(crate) gas: u64,
    pub(crate) gas_used: u64,
    pub(crate) input: Bytes,
    pub(crate) output: Bytes,
    pub(crate) error: Option<String>,
    /// It or a frame around it failed, so nothing of it stands.
    pub(crate) is_undone: bool,
    pub(crate) has_code: bool,
    /// What it emitted itself, each with the number of calls that it had made before.
    pub(crate) logs: Vec<(usize, Log)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum CallKind {
    Call,
    StaticCall,
    DelegateCall,
    CallCode,
    Create,
    Create2,
    SelfDestruct,
}

/// Builds the tree, depth first, and notes whose nonces the execution depends on.
#[derive(Debug, Default)]
pub(super) struct Recorder {
    pub(super) frames: Vec<CallFrame>,
    /// Deployers and what they deploy.
    pub(super) counted: BTreeSet<Address>,
    /// Accounts of which it matters whether they exist, which for an empty one only its nonce tells.
    pub(super) presumed: BTreeSet<Address>,
    /// The position of each frame in progress, and how many calls it has made.
    open: Vec<(usize, usize)>,
    /// The self-destruction that the running frame last tried.
    farewell: Option<CallFrame>,
    kept_bytes: usize,
}

impl CallFrame {
    pub(crate) fn is_deployment(&self) -> bool {
        matches!(self.kind, CallKind::Create | CallKind::Create2)
    }

    /// `None` for a deployment that failed.
    pub(crate) fn target(&self) -> Option<Address> {
        (!self.is_deployment() || self.error.is_none()).then_some(self.to)
    }
}

impl CallKind {
    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::Call => "CALL",
            Self::StaticCall => "STATICCALL",
            Self::DelegateCall => "DELEGATECALL",
            Self::CallCode => "CALLCODE",
            Self::Create => "CREATE",
            Self::Create2 => "CREATE2",
            Self::SelfDestruct => "SELFDESTRUCT",
        }
    }
}

impl Recorder {
    pub(super) fn step(&mut self, interpreter: &Interpreter, context: &mut impl ContextTr) {
        if let (opcode @ (EXTCODEHASH | SELFDESTRUCT), [.., account]) =
            (interpreter.bytecode.opcode(), interpreter.stack.data().as_slice())
        {
            let (from, to) = (interpreter.input.target_address, Address::from_word((*account).into()));
            self.presumed.insert(to);
            if opcode == SELFDESTRUCT {
                let held = context.journal_mut().load_account(from).map(|account| account.info.balance);
                self.farewell = Some(self.frame(CallKind::SelfDestruct, from, to, held.unwrap_or_default(), 0));
            }
        }
    }

    pub(super) fn call(&mut self, inputs: &CallInputs, input: &Bytes, spec: SpecId) {
        let (kind, from) = match inputs.scheme {
            CallScheme::Call => (CallKind::Call, inputs.caller),
            CallScheme::StaticCall => (CallKind::StaticCall, inputs.caller),
            CallScheme::DelegateCall => (CallKind::DelegateCall, inputs.target_address),
            CallScheme::CallCode => (CallKind::CallCode, inputs.target_address),
        };
        let (to, value) = (inputs.bytecode_address, inputs.transfer_value().unwrap_or_default());
        // An inner call pays for a new account if it sends value, and before EIP-161 always. Amsterdam charges the outer one too.
        let may_pay = spec < SpecId::SPURIOUS_DRAGON || !value.is_zero();
        if kind == CallKind::Call && may_pay && (!self.open.is_empty() || spec >= SpecId::AMSTERDAM) {
            self.presumed.insert(to);
        }
        let has_code = !inputs.known_bytecode.1.is_empty();
        let input = self.keep(input);
        self.enter(CallFrame { input, has_code, ..self.frame(kind, from, to, value, inputs.gas_limit) });
    }

    pub(super) fn create(&mut self, inputs: &CreateInputs) {
        let kind = if inputs.scheme() == CreateScheme::Create { CallKind::Create } else { CallKind::Create2 };
        self.counted.insert(inputs.caller());
        let frame = self.frame(kind, inputs.caller(), Address::ZERO, inputs.value(), inputs.gas_limit());
        let input = self.keep(inputs.init_code());
        self.enter(CallFrame { input, has_code: true, ..frame });
    }

    pub(super) fn log(&mut self, log: Log) {
        if let Some((position, made)) = self.open.last()
            && let Some(frame) = self.frames.get_mut(*position)
        {
            frame.logs.push((*made, log));
        }
    }

    pub(super) fn leave(&mut self, result: &InterpreterResult, created: Option<Address>) {
        self.frames.extend(self.farewell.take().filter(|_| result.is_ok()));
        self.counted.extend(created);
        let output = self.keep(&result.output);
        let Some(frames) = self.open.pop().and_then(|(position, _)| self.frames.get_mut(position..)) else { return };
        if !result.is_ok() {
            frames.iter_mut().for_each(|frame| frame.is_undone = true);
        }
        if let Some(frame) = frames.first_mut() {
            let keeps_gas = result.result.is_ok_or_revert();
            frame.gas_used = frame.gas.saturating_sub(if keeps_gas { result.gas.remaining() } else { 0 });
            frame.output = if keeps_gas { output } else { Bytes::new() };
            frame.error = (!result.is_ok()).then(|| failure(result.result).to_owned());
            frame.to = created.filter(|_| result.is_ok()).unwrap_or(frame.to);
        }
    }

    fn enter(&mut self, frame: CallFrame) {
        self.open.last_mut().into_iter().for_each(|(_, made)| *made += 1);
        self.open.push((self.frames.len(), 0));
        self.frames.push(frame);
    }

    fn frame(&self, kind: CallKind, from: Address, to: Address, value: U256, gas: u64) -> CallFrame {
        let (input, output, error, logs) = Default::default();
        let (depth, is_undone, has_code) = (self.open.len(), false, false);
        CallFrame { depth, kind, from, to, value, gas, gas_used: 0, input, output, error, is_undone, has_code, logs }
    }

    fn keep(&mut self, data: &Bytes) -> Bytes {
        self.kept_bytes = self.kept_bytes.saturating_add(data.len());
        let start = data.get(..LEAST_KEPT_BYTES).filter(|_| self.kept_bytes > MAX_KEPT_BYTES);
        start.map_or_else(|| data.clone(), Bytes::copy_from_slice)
    }
}

/// In geth's words, where it has them.
fn failure(result: InstructionResult) -> &'static str {
    use InstructionResult as R;
    match result {
        R::Revert => "execution reverted",
        R::OutOfGas | R::MemoryOOG | R::MemoryLimitOOG | R::PrecompileOOG => "out of gas",
        R::InvalidOperandOOG | R::ReentrancySentryOOG => "out of gas",
        R::OutOfFunds => "insufficient balance for transfer",
        R::CallTooDeep => "max call depth exceeded",
        R::InvalidJump => "invalid jump destination",
        R::StackUnderflow => "stack underflow",
        R::StackOverflow => "stack limit reached",
        R::CallNotAllowedInsideStatic | R::StateChangeDuringStaticCall => "write protection",
        R::OutOfOffset => "return data out of bounds",
        R::CreateCollision => "contract address collision",
        R::CreateContractSizeLimit => "max code size exceeded",
        R::CreateInitCodeSizeLimit => "max initcode size exceeded",
        R::CreateContractStartingWithEF => "invalid code: must not begin with 0xef",
        R::PrecompileError => "precompile failed",
        R::NonceOverflow | R::OverflowPayment => "overflow",
        _ => "invalid opcode",
    }
}
