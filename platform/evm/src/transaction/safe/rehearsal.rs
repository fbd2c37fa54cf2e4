//! Runs a Safe's transaction through the Safe's own code, guard included, without its owners' signatures.

use alloy::{
    primitives::{Address, B256, Bytes, U256},
    sol,
    sol_types::{SolCall, SolValue},
};
use inquest_transaction::{Call, EvmTransaction, SafeAction, SafeTransaction};

use super::{
    hashes::{Hashes, SafeTx, Version, parse_version},
    libraries::{CALL_ONLY, Entry, STAND_IN, official, pack},
};
use crate::{
    control::safe::{APPROVED_HASHES, NONCE, OWNERS, SENTINEL, THRESHOLD, entry, getThresholdCall},
    local::{CallKind, Cell, Lab, State, Verdict},
    transaction::{
        effects::{self, Scene},
        execute::{Execution, Payer, Stage},
        inspection::CONTROL,
        result::{Failure, Outcome},
        simulate::Simulation,
    },
    words::address_in,
};

sol! {
    function VERSION() returns (string);
    function execTransaction(
        address to, uint256 value, bytes data, uint8 operation, uint256 safeTxGas, uint256 baseGas, uint256 gasPrice,
        address gasToken, address refundReceiver, bytes signatures
    ) returns (bool);
    function getTransactionHash(
        address to, uint256 value, bytes data, uint8 operation, uint256 safeTxGas, uint256 baseGas, uint256 gasPrice,
        address gasToken, address refundReceiver, uint256 nonce
    ) returns (bytes32);
}

/// What an unknown version is taken for. The Safe's own hash then shows whether that is right.
const NEWEST: Version = [1, 5];
const MAX_STAND_IN_SIGNERS: u8 = 100;
const LIBRARY_PROBE: u8 = 255;

/// A Safe's transaction, ready to run.
pub(super) struct Rehearsal<'r> {
    pub(super) request: &'r SafeTransaction,
    pub(super) version: String,
    pub(super) threshold: U256,
    pub(super) next_nonce: U256,
    pub(super) hashes: Hashes,
    /// Whether the input settles all that is hashed.
    pub(super) is_hash_known: bool,
    /// What the Safe's `getTransactionHash` gives.
    pub(super) own_hash: Option<B256>,
    fields: SafeTx,
    /// Its first owner.
    executor: Address,
    /// With the nonce overridden.
    state: State,
    notes: Vec<String>,
}

impl<'r> Rehearsal<'r> {
    /// `None` if the address does not answer as a Safe.
    pub(super) fn prepare(lab: &mut Lab<'_>, stage: &Stage, request: &'r SafeTransaction) -> Option<Self> {
        let (mut state, address, mut notes) = (stage.state(), request.safe, Vec::new());
        let [threshold, next_nonce, first_owner] = [THRESHOLD, NONCE, entry(SENTINEL.into_word(), OWNERS)]
            .map(|slot| lab.slot(&state, Cell { address, slot }));
        let version = lab.view(&state, address, &VERSIONCall {}).unwrap_or_default();
        let is_safe = !threshold.is_zero() && lab.view(&state, address, &getThresholdCall {}) == Some(threshold);
        if !is_safe && !lab.is_guessing() {
            return None;
        }
        let release = parse_version(&version).unwrap_or(NEWEST);
        let (operation, call) = match &request.action {
            SafeAction::Call(call) => (0, call.clone()),
            SafeAction::DelegateCall(call) => (1, call.clone()),
            SafeAction::Calls(calls) => {
                let library = multi_send(lab, &mut state, release, &mut notes);
                (1, Call { to: Some(library), value: U256::ZERO, data: pack(calls) })
            }
        };
        let fields = SafeTx {
            to: call.to.unwrap_or_default(),
            value: call.value,
            data: call.data,
            operation,
            safeTxGas: request.safe_tx_gas,
            baseGas: request.base_gas,
            gasPrice: request.gas_price,
            gasToken: request.gas_token,
            refundReceiver: request.refund_receiver,
            nonce: request.nonce.unwrap_or(next_nonce),
        };
        let question = getTransactionHashCall::new(fields.clone().into());
        let own_hash = lab.view(&state, address, &question);
        let hashes = Hashes::of(&fields, address, release, lab.network().chain_id().unwrap_or_default());
        state.set_slot(Cell { address, slot: NONCE }, fields.nonce);
        let executor = address_in(first_owner);
        let is_hash_known = request.nonce.is_some() && !lab.is_probe(fields.to);
        Some(Self {
            request,
            version,
            threshold,
            next_nonce,
            hashes,
            is_hash_known,
            own_hash,
            fields,
            executor,
            state,
            notes,
        })
    }

    /// The one call that the owners sign.
    pub(super) fn entry(&self) -> Entry {
        let SafeTx { to, value, data, operation, .. } = self.fields.clone();
        Entry { is_delegated: operation != 0, call: Call { to: Some(to), value, data } }
    }

    pub(super) fn run(&self, lab: &mut Lab<'_>, stage: &Stage) -> Simulation {
        let executions = vec![self.execute(lab, stage, 1)];
        let mut outcome = Outcome { fees: Vec::new(), ..Outcome::of("The Safe's transaction", &executions) };
        let mut inspection = Default::default();
        if let (Some(mut scene), [execution]) = (Scene::of(self.request.safe, &executions), executions.as_slice()) {
            outcome.failure = self.failure(execution);
            let (cell, threshold) = (self.cell(THRESHOLD), self.threshold_after(lab, stage, execution));
            scene.before.set_slot(cell, self.threshold);
            scene.after.set_slot(cell, threshold.unwrap_or(self.threshold));
            scene.written.insert(cell);
            inspection = effects::measure(lab, &scene);
            if threshold.is_none() {
                inspection.leave_open(
                    CONTROL,
                    "Whether the Safe's threshold becomes 1",
                    "it runs only with a threshold of 1",
                );
            }
        }
        let Self { threshold, next_nonce, executor, fields, .. } = self;
        let overrides = format!(
            "The Safe's threshold and nonce were overridden: it ran with threshold 1 (really {threshold}) and nonce {} \
            (the next is {next_nonce}), sent by its owner {executor}. No signature was checked, and the executor's fee is left out",
            fields.nonce,
        );
        let queue =
            (fields.nonce > *next_nonce).then(|| "The transactions that are queued before it were not run".into());
        let notes = [overrides].into_iter().chain(queue).chain(self.notes.clone()).collect();
        Simulation { executions, outcome, inspection, notes }
    }

    /// Runs it under a threshold that the executor and made-up owners meet.
    fn execute(&self, lab: &mut Lab<'_>, stage: &Stage, threshold: u8) -> Execution {
        let (mut state, hash) = (self.state.clone(), self.own_hash.unwrap_or(self.hashes.transaction));
        let mut signers: Vec<_> = (1..threshold).map(|number| lab.probe(number)).collect();
        state.set_slot(self.cell(THRESHOLD), U256::from(threshold));
        for signer in signers.iter().map(|signer| signer.into_word()) {
            state.set_slot(self.cell(entry(signer, OWNERS)), U256::ONE);
            state.set_slot(self.cell(entry(hash, entry(signer, APPROVED_HASHES))), U256::ONE);
        }
        signers.push(self.executor);
        signers.sort();
        // The last byte, 1, marks an approval by the sender or in storage.
        let approval = |signer: &Address| [signer.into_word().as_slice(), &[0; 32], &[1]].concat();
        let signatures: Bytes = signers.iter().flat_map(approval).collect();
        let SafeTx { to, value, data, operation, safeTxGas, baseGas, gasPrice, gasToken, refundReceiver, .. } =
            self.fields.clone();
        let call = execTransactionCall {
            to,
            value,
            data,
            operation,
            safeTxGas,
            baseGas,
            gasPrice,
            gasToken,
            refundReceiver,
            signatures,
        };
        let (from, to) = (Some(self.executor), Some(self.request.safe));
        let transaction = EvmTransaction { from, to, data: call.abi_encode().into(), ..Default::default() };
        stage.transact(lab, &mut state, &transaction, Payer::Nobody)
    }

    /// The override would hide a change to 1. So if the Safe's storage was in reach, it runs again under the real threshold.
    fn threshold_after(&self, lab: &mut Lab<'_>, stage: &Stage, execution: &Execution) -> Option<U256> {
        let cell = self.cell(THRESHOLD);
        let as_safe = execution
            .calls
            .iter()
            .filter(|frame| frame.from == cell.address && frame.kind == CallKind::DelegateCall && !frame.is_undone);
        match execution.written.get(&cell) {
            Some(threshold) => Some(*threshold),
            None if self.threshold <= U256::ONE || as_safe.count() <= 1 => Some(self.threshold),
            None => {
                let again = self.execute(lab, stage, self.threshold.saturating_to::<u8>().min(MAX_STAND_IN_SIGNERS));
                self.failure(&again).is_none().then(|| again.written.get(&cell).copied().unwrap_or(self.threshold))
            }
        }
    }

    /// A Safe hides its call's reason behind a code of its own, or only returns `false`.
    fn failure(&self, execution: &Execution) -> Option<Failure> {
        let is_caught = matches!(&execution.verdict, Verdict::Returned(data) if bool::abi_decode(data) == Ok(false));
        let outer = Failure::of(execution).or(is_caught.then_some(Failure::Unexplained))?;
        let own_calls = execution.calls.iter().skip(2).filter(|frame| frame.from == self.request.safe);
        Some(match own_calls.filter_map(|frame| Some((frame.error.as_ref()?, &frame.output))).last() {
            Some((error, output)) if output.is_empty() => Failure::Halted(error.clone()),
            Some((_, output)) => Failure::Reverted(output.clone()),
            None => outer,
        })
    }

    fn cell(&self, slot: U256) -> Cell {
        Cell { address: self.request.safe, slot }
    }
}

/// The library for a Builder file's calls: the one that goes with the Safe's version, or else any that is deployed.
fn multi_send(lab: &mut Lab<'_>, state: &mut State, version: Version, notes: &mut Vec<String>) -> Address {
    let mut deployed: Vec<_> =
        CALL_ONLY.iter().filter(|(address, _)| official(lab, state, *address).is_some()).collect();
    deployed.sort_by_key(|(_, oldest)| *oldest > version);
    if let Some((address, _)) = deployed.first() {
        notes.push(format!("The calls were packed for MultiSendCallOnly at {address}. If the Safe's app picks another release, the hashes differ"));
        return *address;
    }
    notes.push("This chain has no official MultiSendCallOnly, so a stand-in made the calls".into());
    state.set_code(lab.probe(LIBRARY_PROBE), &Bytes::from_static(STAND_IN));
    lab.probe(LIBRARY_PROBE)
}
