//! Finds transfers that work before any power is used, repairing as little as possible.

use std::collections::BTreeSet;

use alloy::primitives::{Address, U256};

use super::{
    cast::Cast,
    ledger::{Ledger, grant},
    patch::{Patch, Reach, is_flag, lowest_bit, patched, remedies, search},
    scenario::{Move, Passage, Played, Scenario},
    script::Script,
};
use crate::{
    control::is_nobody,
    local::{Cell, Field, Frame, Lab, Run, State, TestKind},
    standards::Pair::token0Call,
    words::{as_address, word},
};

/// Ways in which a recipient may be taken for the pool, and flags to turn on, that are tried.
const MAX_VARIANTS: usize = 6;
/// With this many base units, one unit is one basis point.
const SMALL_AMOUNT: u64 = 10_000;

/// A scenario that works, and how it went.
#[derive(Clone, Debug)]
pub(super) struct Baseline {
    pub(super) scenario: Scenario,
    pub(super) fee_bps: u64,
    pub(super) reads: BTreeSet<Cell>,
    /// The patches without which it is blocked.
    pub(super) repairs: Vec<Patch>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Baselines {
    pub(super) working: Vec<Baseline>,
    /// Scenarios that are blocked with no override but the holder's balance, and how.
    pub(super) blocked: Vec<(Scenario, String)>,
    /// Fields and addresses by which the token knows its pool.
    pub(super) pool_fields: Vec<Field>,
    pub(super) pools: Vec<Address>,
}

struct Builder<'a> {
    cast: &'a Cast,
    ledger: &'a Ledger,
    seeded: State,
    found: Baselines,
}

impl Baselines {
    pub(super) fn discover(lab: &mut Lab<'_>, cast: &Cast, ledger: &Ledger) -> Self {
        let seeded = patched(lab, &State::pinned(), &ledger.patches);
        let mut builder = Builder { cast, ledger, seeded, found: Self { pools: vec![cast.pool], ..Self::default() } };
        let transfer = builder.transfer(lab);
        let sale = builder.sales(lab, &transfer);
        if ledger.is_bare {
            builder.features(lab, &sale);
        }
        builder.sizes_and_directions(lab, &transfer, &sale);
        builder.found
    }

    /// What every action needs for the token to work at all.
    pub(super) fn common_repairs(&self) -> &[Patch] {
        self.working.first().filter(|first| first.scenario.kind == Move::Transfer).map_or(&[], |first| &first.repairs)
    }

    /// Other contracts whose storage decides a plain transfer or sale, such as a registry of blocked accounts.
    pub(super) fn consulted(&self, lab: &Lab<'_>, cast: &Cast) -> BTreeSet<Address> {
        let plain =
            self.working.iter().filter(|baseline| matches!(baseline.scenario.kind, Move::Transfer | Move::Sale));
        let per_scenario =
            plain.map(|baseline| baseline.reads.iter().map(|cell| cell.address).collect::<BTreeSet<_>>());
        // A sale that swaps the token's fees reads the exchange, whose functions are not the token's powers.
        let own = per_scenario.filter(|contracts| self.pools.iter().all(|pool| !contracts.contains(pool))).flatten();
        own.filter(|contract| *contract != cast.token && lab.network().label((*contract).into()).is_none()).collect()
    }

    pub(super) fn purchase(&self) -> Option<&Scenario> {
        self.working.iter().map(|baseline| &baseline.scenario).find(|scenario| scenario.kind == Move::Purchase)
    }

    /// The first blocked scenario that is known to be the token's own doing.
    pub(super) fn blocked_now(&self) -> Option<&(Scenario, String)> {
        self.blocked.first()
    }
}

impl Builder<'_> {
    fn play(&self, lab: &mut Lab<'_>, scenario: &Scenario, state: &State) -> Played {
        scenario.play(lab, self.cast, &mut Script::new(state.clone()))
    }

    fn play_patched(&self, lab: &mut Lab<'_>, scenario: &Scenario) -> Played {
        let state = patched(lab, &self.seeded, &scenario.patches);
        self.play(lab, scenario, &state)
    }

    /// The scenario as a baseline, repaired within the first of `reaches` that will do.
    fn repair(&self, lab: &mut Lab<'_>, mut scenario: Scenario, reaches: &[Reach]) -> Option<Baseline> {
        let state = patched(lab, &self.seeded, &scenario.patches);
        let is_off_limits = |cell| {
            self.ledger
                .patches
                .iter()
                .chain(&scenario.patches)
                .any(|patch| patch.field.cell == cell && patch.field.mask == U256::MAX)
        };
        let repairs = reaches.iter().find_map(|reach| {
            let attempt = |lab: &mut Lab<'_>, state: &State| {
                let played = self.play(lab, &scenario, state);
                (!played.passage.is_open()).then(|| played.trace(lab))
            };
            search(lab, &state, attempt, |lab, state, failure| {
                remedies(lab, state, failure, *reach, self.ledger.plenty(), is_off_limits)
            })
        })?;
        scenario.patches.extend(&repairs);
        self.as_it_is(lab, scenario).map(|baseline| Baseline { repairs, ..baseline })
    }

    fn as_it_is(&self, lab: &mut Lab<'_>, scenario: Scenario) -> Option<Baseline> {
        match self.play_patched(lab, &scenario) {
            Played { passage: passage @ Passage::Passed { fee_bps }, reads, .. } if passage.is_open() => {
                Some(Baseline { scenario, fee_bps, reads, repairs: Vec::new() })
            }
            _ => None,
        }
    }

    /// Keeps a scenario that works as it is or can be repaired, and notes one that is blocked in the real state.
    fn settle(&mut self, lab: &mut Lab<'_>, scenario: Scenario, is_real: bool) -> Option<Baseline> {
        let played = self.play_patched(lab, &scenario);
        if !played.passage.is_stopped() {
            return self.as_it_is(lab, scenario);
        }
        let reaches: &[Reach] = if is_real { &[Reach::Global, Reach::Entries] } else { &[Reach::Unset] };
        let repaired = self.repair(lab, scenario.clone(), reaches);
        let failure = played.trace(lab);
        // In code that was never set up, only a plain test of the sender shows intent.
        let is_meant =
            if self.ledger.is_bare { repaired.is_none() && tests_sender(&failure, self.cast.victim) } else { is_real };
        if is_meant && !failure.frames.iter().any(Frame::lacks_code) {
            self.found.blocked.push((scenario, played.passage.how_stopped()));
        }
        repaired
    }

    fn transfer(&mut self, lab: &mut Lab<'_>) -> Scenario {
        let of = |share: u64| {
            let amount = (self.ledger.stake / U256::from(share)).max(U256::ONE);
            let rounded = amount - amount % U256::from(SMALL_AMOUNT);
            let amount = if rounded.is_zero() { amount } else { rounded };
            Scenario {
                kind: Move::Transfer,
                from: self.cast.victim,
                to: self.cast.recipient,
                amount,
                patches: Vec::new(),
            }
        };
        let [usual, smaller] = [of(10), of(1000)];
        let is_limited = self.as_it_is(lab, usual.clone()).is_none() && self.as_it_is(lab, smaller.clone()).is_some();
        let scenario = if is_limited { smaller } else { usual };
        let baseline = self.settle(lab, scenario.clone(), true);
        self.found.working.extend(baseline.clone());
        baseline.map_or(scenario, |baseline| baseline.scenario)
    }

    /// Sells to the pool, and to whatever else the token may take for one. Gives the sale that it treats most specially.
    fn sales(&mut self, lab: &mut Lab<'_>, transfer: &Scenario) -> Scenario {
        let plain = Scenario { kind: Move::Sale, to: self.cast.pool, ..transfer.clone() };
        let baseline = self.settle(lab, plain.clone(), true);
        let plain = baseline.as_ref().map_or(plain, |baseline| baseline.scenario.clone());
        self.found.working.extend(baseline);
        let played = self.play_patched(lab, &plain);
        let (trace, mut paths) = (played.trace(lab), BTreeSet::new());
        paths.insert(trace.path);
        let mut best = (0, plain.clone());
        for (variant, field) in self.pool_variants(lab, &plain, &played.last.0, &trace) {
            let first_try = self.play_patched(lab, &variant).trace(lab);
            if !paths.insert(first_try.path) {
                continue;
            }
            // A flag keyed by the recipient may be a blocklist as well as a list of pools.
            let is_compared = field.is_none_or(|field| !is_flag(field));
            let is_real = variant.patches == plain.patches || self.ledger.is_bare && is_compared;
            let is_wallet = variant.to != plain.to && lab.code(&State::pinned(), variant.to).is_empty();
            let blocked = self.found.blocked.len();
            let baseline = self.settle(lab, variant.clone(), is_real);
            let is_new = |cell: &&Cell| !played.reads.contains(cell) && !first_try.is_keyed_by(cell.slot, variant.to);
            let news =
                baseline.as_ref().map_or(&first_try.reads, |baseline| &baseline.reads).iter().filter(is_new).count();
            if variant.to != plain.to && !is_wallet && news == 0 && !is_pair(lab, variant.to) {
                // Many tokens refuse transfers to themselves or to other contracts, which stops no sale.
                self.found.blocked.truncate(blocked);
            }
            if news > 0
                || baseline.as_ref().is_some_and(|baseline| {
                    Passage::Passed { fee_bps: baseline.fee_bps } != played.passage && baseline.fee_bps > 0
                })
            {
                self.found.pool_fields.extend(field);
                self.found.pools.push(variant.to);
            }
            if let Some(baseline) = baseline {
                best = if news > best.0 { (news, baseline.scenario.clone()) } else { best };
                self.found.working.push(baseline);
            }
        }
        best.1
    }

    /// Sales to each address that the recipient was compared with, and with each flag on that is keyed by it.
    fn pool_variants(
        &self,
        lab: &mut Lab<'_>,
        plain: &Scenario,
        state: &State,
        trace: &Run,
    ) -> Vec<(Scenario, Option<Field>)> {
        let mut variants: Vec<(Scenario, Option<Field>)> = Vec::new();
        let with = |field, value| Scenario {
            patches: [plain.patches.as_slice(), &[Patch { field, value }]].concat(),
            ..plain.clone()
        };
        for (test, (side, other)) in trace.tests.iter().flat_map(|test| test.sides().map(|sides| (test, sides))) {
            let field = other.fields().next().filter(|_| other.is_exact);
            let variant = match (test.kind, as_address(other.value), field) {
                (TestKind::Equal, Some(known), _) if side.value == word(plain.to) && !is_nobody(known) => {
                    (!lab.is_probe(known) && known != plain.to && known != self.cast.token)
                        .then(|| Scenario { to: known, ..plain.clone() })
                }
                (TestKind::Equal, _, Some(field)) if side.value == word(plain.to) => Some(with(field, word(plain.to))),
                (TestKind::NonZero, _, Some(field))
                    if is_flag(field) && trace.is_keyed_by(field.cell.slot, plain.to) =>
                {
                    field.get(lab.slot(state, field.cell)).is_zero().then(|| with(field, lowest_bit(field)))
                }
                _ => None,
            };
            let is_new = |variant: &Scenario| {
                variants.iter().all(|(known, _)| (known.to, &known.patches) != (variant.to, &variant.patches))
            };
            variants.extend(variant.filter(is_new).map(|variant| (variant, field)));
        }
        variants.truncate(MAX_VARIANTS);
        variants
    }

    /// In code that was never set up, flags that a constructor would turn on hide limits and fees.
    fn features(&mut self, lab: &mut Lab<'_>, sale: &Scenario) {
        let (mut scenario, mut tried) = (sale.clone(), Vec::new());
        while tried.len() < MAX_VARIANTS {
            let played = self.play_patched(lab, &scenario);
            let trace = played.trace(lab);
            let mut flags = trace
                .tests
                .iter()
                .filter(|test| test.kind == TestKind::NonZero && test.left.value.is_zero())
                .flat_map(|test| test.left.fields());
            let Some(field) = flags.find(|field| {
                is_flag(*field) && trace.preimages_of(field.cell.slot).is_empty() && !tried.contains(field)
            }) else {
                return;
            };
            tried.push(field);
            let mut variant = scenario.clone();
            variant.patches.push(Patch { field, value: lowest_bit(field) });
            let tested = |run: &Run| {
                run.tests.iter().flat_map(|test| test.left.fields().chain(test.right.fields())).collect::<BTreeSet<_>>()
            };
            if let Some(baseline) = self.repair(lab, variant, &[Reach::Unset]) {
                let with_flag = self.play_patched(lab, &baseline.scenario).trace(lab);
                if !baseline.reads.is_subset(&played.reads) || !tested(&with_flag).is_subset(&tested(&trace)) {
                    // Flags nest, unless this one also skips something.
                    if played.reads.is_subset(&baseline.reads) {
                        scenario = baseline.scenario.clone();
                    }
                    self.found.working.push(baseline);
                }
            }
        }
    }

    fn sizes_and_directions(&mut self, lab: &mut Lab<'_>, transfer: &Scenario, sale: &Scenario) {
        let (cast, stake) = (self.cast, self.ledger.stake);
        let state = patched(lab, &self.seeded, &sale.patches);
        let mut funded = |kind, from, to, amount, (holder, funds): (Address, U256)| {
            let patches = [sale.patches.clone(), grant(lab, cast, &state, holder, funds)?].concat();
            Some(Scenario { kind, from, to, amount, patches })
        };
        let large = self.ledger.supply / U256::from(100);
        let scenarios = [
            funded(Move::Purchase, sale.to, cast.recipient, sale.amount, (sale.to, stake)),
            funded(Move::LargeSale, cast.victim, sale.to, large, (cast.victim, large + stake)),
            funded(Move::SaleWithSwapBack, cast.victim, sale.to, sale.amount, (cast.token, large)),
            Some(Scenario { kind: Move::SecondSale, ..sale.clone() }),
            (transfer.amount > U256::from(SMALL_AMOUNT)).then(|| Scenario {
                kind: Move::SmallTransfer,
                amount: U256::from(SMALL_AMOUNT),
                ..transfer.clone()
            }),
        ];
        let plain_reads = self.play_patched(lab, sale).reads;
        for scenario in scenarios.into_iter().flatten() {
            let kind = scenario.kind;
            let baseline = if self.ledger.is_bare && kind == Move::Purchase {
                self.repair(lab, scenario, &[Reach::Unset])
            } else {
                self.as_it_is(lab, scenario)
            };
            self.found.working.extend(
                baseline.filter(|baseline| kind != Move::SaleWithSwapBack || !baseline.reads.is_subset(&plain_reads)),
            );
        }
    }
}

/// Whether one of a failure's last tests compared the sender with someone else.
fn tests_sender(failure: &Run, sender: Address) -> bool {
    let mut last =
        failure.tests.iter().rev().take(4).filter(|test| test.kind == TestKind::Equal).flat_map(|test| test.sides());
    last.any(|(side, other)| side.value == word(sender) && (!other.sources.is_empty() || other.value.bit_len() > 128))
}

fn is_pair(lab: &mut Lab<'_>, address: Address) -> bool {
    lab.view(&State::pinned(), address, &token0Call {}).is_some()
}
