use std::{collections::BTreeSet, sync::Arc};

use alloy::primitives::{Address, U256};

use super::leads::Lead;
use crate::{
    local::{CallFrame, CallKind, Cell, Lab, Run, State, Verdict},
    tools::delegate_of,
    transaction::execute::Execution,
    wallet::{Getters, Unread},
};

/// Executions that follow each other, and the states at both ends.
pub(crate) struct Scene<'e> {
    pub(crate) subject: Address,
    pub(crate) executions: &'e [Execution],
    pub(crate) before: State,
    pub(crate) after: State,
    pub(crate) written: BTreeSet<Cell>,
}

impl<'e> Scene<'e> {
    /// `None` unless all were run.
    pub(crate) fn of(subject: Address, executions: &'e [Execution]) -> Option<Self> {
        executions.iter().all(|execution| execution.verdict != Verdict::Unknown).then_some(Self {
            subject,
            executions,
            before: executions.first()?.before.clone(),
            after: executions.last()?.after.clone(),
            written: executions.iter().flat_map(|execution| execution.written.keys().copied()).collect(),
        })
    }

    pub(crate) fn frames(&self) -> impl Iterator<Item = &'e CallFrame> + use<'e> {
        self.executions.iter().flat_map(|execution| &execution.calls)
    }

    /// The plain calls whose effects stand.
    pub(super) fn standing_calls(&self) -> impl Iterator<Item = &'e CallFrame> + use<'e> {
        self.frames().filter(|frame| frame.kind == CallKind::Call && !frame.is_undone)
    }

    /// An answer before and after.
    pub(super) fn both<T>(
        &self,
        lab: &mut Lab<'_>,
        read: impl Fn(&mut Getters<'_, '_>) -> Result<T, Unread>,
    ) -> Result<[T; 2], Unread> {
        let [before, after] = [&self.before, &self.after].map(|state| read(&mut Getters::over(lab, state)));
        Ok([before?, after?])
    }

    /// The number that a question gets before and after. Where it gets none, that is zero.
    pub(super) fn answers(&self, lab: &mut Lab<'_>, lead: Lead) -> Result<[U256; 2], Unread> {
        Ok(self.runs(lab, lead)?.map(|run| run.word().unwrap_or_default()))
    }

    /// A question's call before and after.
    pub(super) fn runs(&self, lab: &mut Lab<'_>, lead: Lead) -> Result<[Arc<Run>; 2], Unread> {
        let message = lead.message(lab);
        let runs = [&self.before, &self.after].map(|state| lab.run(state, &message));
        runs.iter().all(|run| run.verdict != Verdict::Unknown).then_some(runs).ok_or(Unread)
    }

    /// A slot's value before and after, if they differ.
    pub(super) fn rewritten(&self, lab: &mut Lab<'_>, cell: Cell) -> Option<[U256; 2]> {
        let values =
            self.written.contains(&cell).then(|| [&self.before, &self.after].map(|state| lab.slot(state, cell)));
        values.filter(|[before, after]| before != after)
    }

    /// What was hashed to give a written slot, innermost key first. Empty for a plain variable.
    pub(super) fn preimages(&self, cell: Cell) -> Vec<&'e [u8]> {
        let found = self.executions.iter().find_map(|execution| execution.preimages.get(&cell));
        found.into_iter().flatten().map(Vec::as_slice).collect()
    }

    pub(super) fn recoded(&self) -> BTreeSet<Address> {
        self.executions.iter().flat_map(|execution| execution.recoded.iter().copied()).collect()
    }

    /// Whether it is a contract that did not exist before. Its first owner is no change of control.
    pub(super) fn is_deployed(&self, lab: &mut Lab<'_>, address: Address) -> bool {
        self.executions.iter().any(|execution| execution.recoded.contains(&address))
            && lab.code(&self.before, address).is_empty()
            && delegate_of(&lab.code(&self.after, address)).is_none()
    }
}
