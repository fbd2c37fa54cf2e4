//! Who a function is called as, and how the tests that it makes of its caller lead to the next caller to try.

use alloy::primitives::{Address, U256};

use super::{
    cast::moves_tokens,
    patch::{Patch, Reach, lowest_bit, remedies},
    stage::{DAY_SECONDS, NOTICE_SECONDS, Stage},
};
use crate::{
    bytecode::holds,
    control::is_nobody,
    local::{Field, Lab, Message, Operand, Run, Source, State, TestKind},
    words::{as_address, word},
};

/// A level or a count of this size is a rank; a larger number is an amount.
const MAX_RANK: u64 = 255;
/// What is locked for longer than ten years is locked for good.
const MAX_WAIT_SECONDS: u64 = 3653 * DAY_SECONDS;

/// What stands between a stranger and a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Guard {
    /// It was overridden, because the address that it names is zero or burnt, or its authority is missing.
    Nobody,
    /// It was overridden: an entry of a mapping, or a hash. With the key of the mapping's own entry, if it has one.
    Table(Option<U256>),
    /// The call was made from the address that it names.
    Held(Address),
    /// Nothing.
    Anyone,
}

/// A way in.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Access {
    pub(super) caller: Address,
    pub(super) guard: Guard,
    /// Overrides that stand in for holding the guard.
    pub(super) keys: Vec<Patch>,
    /// Overrides that complete code which was never set up, or undo a baseline's repair.
    pub(super) setting: Vec<Patch>,
    /// A call that comes first, long before.
    pub(super) prelude: Option<Message>,
    /// The seconds that pass before the prelude, and before the call itself.
    pub(super) waits: [u64; 2],
    /// Whether the holder first buys from the pool, and then someone else does.
    pub(super) has_bought: bool,
    /// The wei sent with the call.
    pub(super) payment: U256,
}

/// What a run's tests of its caller suggest.
#[derive(Debug, Default)]
pub(super) struct Leads {
    pub(super) accesses: Vec<Access>,
    /// Whether it failed at such a test, so that other arguments will not help.
    pub(super) is_refused: bool,
    /// Whether it compared a hash of the caller with a constant, which nothing can override.
    pub(super) is_sealed: bool,
    /// Whether it failed over the token's state or another contract, and not for something that the caller controls.
    pub(super) is_explained: bool,
}

impl Guard {
    /// Higher is more dangerous.
    pub(super) fn rank(self) -> u8 {
        match self {
            Self::Nobody => 0,
            Self::Table(_) => 1,
            Self::Held(_) => 2,
            Self::Anyone => 3,
        }
    }
}

impl Access {
    pub(super) fn stranger(caller: Address) -> Self {
        Self {
            caller,
            guard: Guard::Anyone,
            keys: Vec::new(),
            setting: Vec::new(),
            prelude: None,
            waits: [0; 2],
            has_bought: false,
            payment: U256::ZERO,
        }
    }

    /// The way in for a second call, after this one has sent `first`.
    pub(super) fn after(&self, first: &Message) -> Self {
        Self { prelude: Some(first.clone()), waits: [self.waits[1], 0], payment: U256::ZERO, ..self.clone() }
    }

    /// The same, with as much time gone by, and no first call made.
    pub(super) fn without_prelude(&self) -> Self {
        let notice = self.prelude.as_ref().map_or(0, |_| NOTICE_SECONDS);
        Self { prelude: None, waits: [0, self.waits[0] + notice + self.waits[1]], ..self.clone() }
    }

    /// The ways past the tests that `run`, made with this access in `state`, put its caller to.
    pub(super) fn leads(&self, lab: &mut Lab<'_>, stage: &Stage, state: &State, run: &Run, is_ordinary: bool) -> Leads {
        let mut leads = Leads::default();
        let balance_cells = stage.balance_cells(lab, state, self.caller);
        for (age, test) in run.tests.iter().rev().enumerate() {
            let known = leads.accesses.len();
            for (side, other) in test.sides() {
                let is_argument = side.sources.iter().any(|source| matches!(source, Source::Argument(_)));
                let field = other.fields().next().filter(|_| other.is_exact);
                let is_pool = is_ordinary && field.is_some_and(|field| stage.baselines.pool_fields.contains(&field));
                if test.kind == TestKind::Equal && side.value != other.value && !is_argument && !is_pool {
                    if side.value == word(self.caller) {
                        leads.accesses.extend(self.as_named(lab, stage, other.value, field));
                    } else if side.sources.contains(&Source::Caller) {
                        self.as_obscured(lab, stage, run, (side, other, field), &mut leads);
                    }
                }
                let is_entry = |field: &Field| {
                    let is_keyed_by = |address| run.is_keyed_by(field.cell.slot, address);
                    is_keyed_by(self.caller) && !is_keyed_by(stage.cast.victim) && !balance_cells.contains(&field.cell)
                };
                for field in
                    side.fields().filter(is_entry).filter(|field| field.get(lab.slot(state, field.cell)).is_zero())
                {
                    leads.accesses.extend(self.as_member(stage, run, test.kind, (field, side, other)));
                }
            }
            leads.is_refused |= run.failed() && age < 2 && (leads.accesses.len() > known || leads.is_sealed);
        }
        if run.failed() && !is_ordinary && !leads.is_refused {
            let last =
                run.tests.last().map_or(Vec::new(), |test| [&test.left.sources[..], &test.right.sources].concat());
            let wait = run
                .tests
                .last()
                .filter(|_| last.contains(&Source::Clock))
                .map(|test| test.left.value.abs_diff(test.right.value));
            let bearable =
                wait.and_then(|wait| u64::try_from(wait).ok()).filter(|wait| self.waits[1] + wait < MAX_WAIT_SECONDS);
            leads
                .accesses
                .extend(bearable.map(|wait| Self { waits: [self.waits[0], self.waits[1] + wait + 1], ..self.clone() }));
            let is_state = last.iter().any(|source| matches!(source, Source::Field(_) | Source::Ether))
                && !last.contains(&Source::Caller);
            let is_elsewhere = run.lacks_a_contract()
                || run.frames.iter().any(|frame| frame.context != stage.cast.token && frame.depth > 0);
            // A transparent proxy keeps its admin away from the token's functions.
            let is_kept_out = stage.route.is_looked_up && run.frames.len() == 1;
            leads.is_explained =
                is_elsewhere || is_kept_out || if wait.is_some() { bearable.is_none() } else { is_state };
            leads.accesses.extend(self.with_authority(lab, stage, state, run));
            if let Some(ledger) = stage.ledger.as_ref().filter(|ledger| ledger.is_bare) {
                let is_booked = |cell| ledger.patches.iter().any(|patch| patch.field.cell == cell);
                let repairs = remedies(lab, state, run, Reach::Unset, ledger.plenty(), is_booked).into_iter().take(2);
                leads.accesses.extend(
                    repairs
                        .map(|repair| Self { setting: [self.setting.as_slice(), &[repair]].concat(), ..self.clone() }),
                );
            }
        }
        leads
    }

    /// Whether a stand-in authority was only asked about the caller. Anything else would be invented state.
    pub(super) fn is_honest(&self, stage: &Stage, run: &Run) -> bool {
        let mut asked = run.frames.iter().filter(|frame| frame.code == stage.cast.assenter).peekable();
        let is_question =
            |input: &[u8]| !input.first_chunk().copied().is_some_and(moves_tokens) && holds(input, self.caller);
        let has_stand_in = self.keys.iter().any(|key| key.value == word(stage.cast.assenter));
        !has_stand_in || asked.peek().is_some() && asked.all(|frame| is_question(&frame.input))
    }

    fn overriding(&self, field: Field, value: U256, guard: Guard) -> Self {
        let guard = if guard.rank() < self.guard.rank() { guard } else { self.guard };
        Self { guard, keys: [self.keys.as_slice(), &[Patch { field, value }]].concat(), ..self.clone() }
    }

    fn calling_from(&self, lab: &Lab<'_>, stage: &Stage, holder: Address) -> Option<Self> {
        let is_someone = !is_nobody(holder)
            && !lab.is_probe(holder)
            && holder != stage.cast.token
            && !stage.baselines.pools.contains(&holder);
        // After a first call by a holder, a second holder makes the next.
        let guard = if self.guard == Guard::Anyone {
            Some(Guard::Held(holder))
        } else {
            self.prelude.as_ref().map(|_| self.guard)
        };
        guard.filter(|_| is_someone).map(|guard| Self { caller: holder, guard, ..self.clone() })
    }

    /// The caller was compared with this value.
    fn as_named(&self, lab: &Lab<'_>, stage: &Stage, value: U256, field: Option<Field>) -> Option<Self> {
        match as_address(value)? {
            nobody if is_nobody(nobody) => Some(self.overriding(field?, word(self.caller), Guard::Nobody)),
            holder => self.calling_from(lab, stage, holder),
        }
    }

    /// Something computed from the caller was compared with something else.
    fn as_obscured(
        &self,
        lab: &Lab<'_>,
        stage: &Stage,
        run: &Run,
        (side, other, field): (&Operand, &Operand, Option<Field>),
        leads: &mut Leads,
    ) {
        let caller = word(self.caller);
        let undone = [caller ^ side.value ^ other.value, caller.wrapping_add(other.value).wrapping_sub(side.value)];
        let is_hash = undone.iter().all(|value| as_address(*value).is_none());
        // The other side may have been hashed in this very run.
        let hashed =
            run.preimages_of(other.value).into_iter().filter_map(|preimage| preimage.last_chunk()).map(Address::from);
        let guesses: Vec<_> = if is_hash {
            hashed.chain(stage.suspects.iter().copied()).collect()
        } else {
            undone.into_iter().filter_map(as_address).collect()
        };
        if !other.value.is_zero() || field.is_none() {
            leads.accesses.extend(guesses.into_iter().filter_map(|holder| self.calling_from(lab, stage, holder)));
        }
        match field {
            Some(field) if other.value.is_zero() => {
                leads.accesses.push(self.overriding(field, side.value, Guard::Nobody))
            }
            Some(field) if is_hash => leads.accesses.push(self.overriding(field, side.value, Guard::Table(None))),
            _ => leads.is_sealed |= is_hash && other.sources.is_empty() && !other.value.is_zero(),
        }
    }

    /// An empty entry keyed by the caller was tested.
    fn as_member(
        &self,
        stage: &Stage,
        run: &Run,
        kind: TestKind,
        (field, side, other): (Field, &Operand, &Operand),
    ) -> Option<Self> {
        let is_rank = other.value <= U256::from(MAX_RANK) && other.sources.is_empty();
        let value = match kind {
            TestKind::Equal if side.is_exact && !other.value.is_zero() => other.value,
            // A mask that is itself read or passed in leaves no way to tell which bit is meant.
            TestKind::NonZero | TestKind::Equal if !side.is_exact => field.largest(),
            TestKind::NonZero | TestKind::Equal => lowest_bit(field),
            TestKind::Less if is_rank => other.value + U256::ONE,
            // An expiry, which is compared with the block.
            TestKind::Less if other.sources == [Source::Clock] && side.is_exact => U256::ONE << 40,
            // An amount, such as a minter's allowance, is granted only to one who has passed a real guard.
            TestKind::Less if self.guard != Guard::Anyone => stage.palette.excess.saturating_mul(U256::from(2)),
            _ => return None,
        };
        let role = run
            .preimages_of(field.cell.slot)
            .get(1)
            .and_then(|outer| outer.first_chunk())
            .copied()
            .map(U256::from_be_bytes::<32>);
        Some(self.overriding(field, value.min(field.largest()), Guard::Table(role)))
    }

    /// The call failed for want of a contract to ask.
    fn with_authority(&self, lab: &mut Lab<'_>, stage: &Stage, state: &State, run: &Run) -> Option<Self> {
        let has_stand_in = self.keys.iter().any(|key| key.value == word(stage.cast.assenter));
        let mut recent = run.tests.iter().rev().take(4).filter(|_| self.guard == Guard::Anyone && !has_stand_in);
        let field = recent.find_map(|test| {
            let (side, _) = test.sides().into_iter().find(|(side, other)| side.is_exact && other.value.is_zero())?;
            let field = side.fields().next().filter(|field| field.mask.count_ones() == 160)?;
            let authority = as_address(side.value)?;
            (authority.is_zero() || test.kind == TestKind::HasCode && lab.code(state, authority).is_empty())
                .then_some(field)
        })?;
        Some(self.overriding(field, word(stage.cast.assenter), Guard::Nobody))
    }
}
