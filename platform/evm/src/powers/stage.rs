//! All that is set up once before any function is tried.

use std::collections::BTreeSet;

use alloy::{
    primitives::{Address, B256, Bytes, U256, keccak256},
    sol_types::SolCall,
};
use indexmap::IndexSet;

use super::{
    access::Access,
    arguments::Palette,
    baseline::Baselines,
    cast::{Cast, PURSE},
    ledger::{Ledger, grant},
    patch::{Patch, patched},
    scenario::SETTLING_SECONDS,
    script::Script,
};
use crate::{
    bytecode::holds,
    control::is_nobody,
    local::{Cell, Lab, Message, State},
    proxy,
    standards::{ERC_721, ERC_1155, Erc20::transferCall, Erc165::supportsInterfaceCall},
    words::{address_in, word},
};

pub(super) const DAY_SECONDS: u64 = 86_400;
/// A first call is this long before the second, which outlasts usual notice periods.
pub(super) const NOTICE_SECONDS: u64 = 60 * DAY_SECONDS;
const MAX_CONTROLLERS: usize = 4;
const MAX_SUSPECTS: usize = 8;
const UNLISTED_FACETS: &str = "its table of functions could not be listed in full";
const FURTHER_CONTROLLERS: &str = "it consults more contracts than one report tries";

#[derive(Clone, Debug)]
pub(super) struct Stage {
    pub(super) cast: Cast,
    pub(super) subject: Subject,
    /// `None` unless it is a fungible token whose balances could be set.
    pub(super) ledger: Option<Ledger>,
    pub(super) baselines: Baselines,
    pub(super) palette: Palette,
    pub(super) route: Route,
    /// Addresses that the token keeps in its first slots, which is where owners and wallets are.
    pub(super) suspects: Vec<Address>,
    /// The pinned block with the ledger's balances and the repairs that every action needs.
    base: State,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Subject {
    Token,
    Collection,
    Safe,
    Other,
}

/// How calls get from the subject to the code that runs.
#[derive(Clone, Debug, Default)]
pub(super) struct Route {
    /// The subject, and each contract that may redirect its calls or that its transfers consult, with the code that holds those functions.
    pub(super) controllers: Vec<(Address, Vec<Address>)>,
    /// Calls that show which code runs.
    pub(super) probes: Vec<Message>,
    /// What those calls read.
    pub(super) cells: BTreeSet<Cell>,
    /// Whether the code that runs is looked up and not fixed.
    pub(super) is_looked_up: bool,
    /// Whether they end at an address with no code.
    pub(super) is_broken: bool,
    /// Why `controllers` may lack code that matters.
    pub(super) unseen_code: Option<&'static str>,
    keys: Vec<U256>,
}

impl Stage {
    pub(super) fn set(lab: &mut Lab<'_>, token: Address) -> Self {
        let (proxy, pinned) = (proxy::resolve(lab, token), State::pinned());
        let cast = Cast::new(lab, token, &proxy.code_addresses());
        let subject = if proxy.is_safe() { Subject::Safe } else { classify(lab, &cast, &proxy.code_addresses()) };
        let mut route = Route::of(lab, &cast, subject, proxy.code_addresses(), proxy.probe_calls());
        route.unseen_code = route.unseen_code.or(proxy.may_hide_facets().then_some(UNLISTED_FACETS));
        let suspects = suspects(lab, token);
        let lenders = [&[cast.pool], suspects.as_slice()].concat();
        let ledger = (subject == Subject::Token).then(|| Ledger::open(lab, &cast, &lenders)).flatten();
        let baselines = ledger.as_ref().map(|ledger| Baselines::discover(lab, &cast, ledger)).unwrap_or_default();
        let consulted = baselines.consulted(lab, &cast);
        route.add_controllers(lab, consulted);
        let patches: Vec<_> =
            ledger.iter().flat_map(|ledger| &ledger.patches).chain(baselines.common_repairs()).copied().collect();
        let (stake, supply) =
            ledger.as_ref().map_or((U256::from(2), U256::ONE), |ledger| (ledger.stake, ledger.supply));
        let delegated = route.probes.last().and_then(|probe| probe.data.get(..4)).unwrap_or_default();
        let palette = Palette {
            cast,
            part: stake / U256::from(2),
            excess: supply.saturating_mul(U256::from(10)),
            keys: route.keys.clone(),
            selector: B256::right_padding_from(delegated).into(),
        };
        Self {
            cast,
            subject,
            ledger,
            baselines,
            palette,
            route,
            suspects,
            base: patched(lab, &pinned.later(0), &patches),
        }
    }

    /// The state in which `access` makes `message`: the base, a scenario's patches, the access's own, and its prelude.
    pub(super) fn prepare(&self, lab: &mut Lab<'_>, access: &Access, scenario: &[Patch], message: &Message) -> Script {
        let purchase = self.baselines.purchase().filter(|_| access.has_bought);
        let mut state = patched(lab, &self.base, purchase.map_or(&[], |purchase| &purchase.patches));
        state = patched(lab, &state, scenario);
        state = patched(lab, &state, &access.setting);
        state = patched(lab, &state, &access.keys);
        if let Some(ledger) =
            self.ledger.as_ref().filter(|_| !lab.is_probe(access.caller) && message.to == self.cast.token)
        {
            let funds = grant(lab, &self.cast, &state, access.caller, ledger.stake).unwrap_or_default();
            state = patched(lab, &state, &funds);
        }
        if access.prelude.iter().chain([message]).any(|message| mentions(message, self.cast.trap)) {
            state.set_code(self.cast.trap, &self.cast.trap_code());
        }
        if access.keys.iter().any(|key| key.value == word(self.cast.assenter)) {
            state.set_code(self.cast.assenter, &Cast::assenter_code());
        }
        for paid in access.prelude.iter().chain([message]).filter(|message| !message.value.is_zero()) {
            state.set_balance(paid.from, PURSE);
        }
        let mut script = Script::new(state);
        if let Some(purchase) = purchase {
            script.send(lab, &purchase.by(&self.cast, self.cast.victim), "the holder buys");
            script.wait(SETTLING_SECONDS);
            script.send(lab, &purchase.by(&self.cast, self.cast.newcomer), "someone else buys");
            script.wait(SETTLING_SECONDS);
        }
        if let Some(prelude) = &access.prelude {
            script.wait_if_any(access.waits[0]);
            script.send(lab, prelude, "a first call, which prepares the second");
            script.wait(NOTICE_SECONDS);
        }
        script.wait_if_any(access.waits[1]);
        script
    }

    /// Has the entries of real accounts fetched ahead, in each of the token's mappings in which a test account was looked up.
    pub(super) fn expect_entries(&self, lab: &mut Lab<'_>, reads: &BTreeSet<&Cell>) {
        let Cast { token, victim, operator, pool, .. } = self.cast;
        let entry = |key: Address, position: u8| {
            let preimage = [key.into_word().0, U256::from(position).to_be_bytes()].concat();
            Cell { address: token, slot: keccak256(preimage).into() }
        };
        let real: Vec<_> = [token, pool, Address::ZERO]
            .iter()
            .chain(&self.suspects)
            .copied()
            .filter(|key| !lab.is_probe(*key))
            .collect();
        for position in
            (0..64).filter(|position| [victim, operator].iter().any(|key| reads.contains(&entry(*key, *position))))
        {
            real.iter().for_each(|key| lab.expect_slot(entry(*key, position)));
        }
    }

    /// The slots that hold an account's balance, which no guard's override may touch.
    pub(super) fn balance_cells(&self, lab: &mut Lab<'_>, state: &State, holder: Address) -> BTreeSet<Cell> {
        self.ledger.as_ref().map(|_| lab.run(state, &self.cast.balance_query(holder)).reads.clone()).unwrap_or_default()
    }
}

impl Route {
    fn of(lab: &mut Lab<'_>, cast: &Cast, subject: Subject, code: Vec<Address>, delegated: Vec<Bytes>) -> Self {
        let balance = (subject == Subject::Token).then(|| cast.balance_query(cast.victim));
        let mut route = Self {
            probes: delegated.into_iter().map(|data| cast.query(data)).chain(balance).collect(),
            ..Self::default()
        };
        let (mut controllers, mut keys) = (IndexSet::new(), IndexSet::new());
        for probe in &route.probes {
            let run = lab.trace(&State::pinned(), probe);
            let mut asked = None;
            for frame in &run.frames {
                if frame.context != cast.token {
                    asked = asked.or(Some(frame.context));
                } else if frame.is_delegated() {
                    for field in frame.fields() {
                        controllers.insert(field.cell.address);
                        let outermost_first = run.preimages_of(field.cell.slot).into_iter().rev();
                        keys.extend(
                            outermost_first
                                .filter_map(|preimage| preimage.first_chunk())
                                .copied()
                                .map(U256::from_be_bytes::<32>),
                        );
                    }
                    controllers.extend(asked.take());
                    route.is_broken |= !frame.has_code;
                }
            }
            route.cells.extend(&run.reads);
        }
        route.is_looked_up = !controllers.is_empty();
        route.keys = keys.into_iter().take(2).collect();
        route.controllers.push((cast.token, [vec![cast.token], code].concat()));
        route.add_controllers(lab, controllers);
        route
    }

    fn add_controllers(&mut self, lab: &mut Lab<'_>, contracts: impl IntoIterator<Item = Address>) {
        for contract in contracts {
            if self.controllers.iter().any(|(known, _)| *known == contract) {
                continue;
            }
            if self.controllers.len() == MAX_CONTROLLERS {
                self.unseen_code = Some(FURTHER_CONTROLLERS);
                return;
            }
            self.controllers
                .push((contract, [vec![contract], proxy::resolve(lab, contract).code_addresses()].concat()));
        }
    }
}

pub(super) fn mentions(message: &Message, address: Address) -> bool {
    holds(&message.data, address)
}

fn classify(lab: &mut Lab<'_>, cast: &Cast, delegates: &[Address]) -> Subject {
    let pinned = State::pinned();
    let mut supports =
        |id: [u8; 4]| lab.view(&pinned, cast.token, &supportsInterfaceCall { id: id.into() }) == Some(true);
    // What claims every interface has a fallback that says yes.
    let is_collection = (supports(ERC_721) | supports(ERC_1155)) && !supports([0xff; 4]);
    let codes: Vec<_> = [cast.token].iter().chain(delegates).map(|address| lab.code(&pinned, *address)).collect();
    let dispatches = |selector: [u8; 4]| codes.iter().any(|code| holds(code, selector));
    let balance = lab.run(&pinned, &cast.balance_query(cast.victim));
    // A reflection token that was never set up fails after looking the holder up.
    let keeps_balances =
        balance.word().is_some() || balance.reads.iter().any(|cell| balance.is_keyed_by(cell.slot, cast.victim));
    match (keeps_balances, is_collection && !dispatches(transferCall::SELECTOR)) {
        (_, true) => Subject::Collection,
        (true, _) if !balance.reads.is_empty() => Subject::Token,
        _ => Subject::Other,
    }
}

fn suspects(lab: &mut Lab<'_>, token: Address) -> Vec<Address> {
    let slots: Vec<_> =
        (0..64_u8).map(|slot| lab.slot(&State::pinned(), Cell { address: token, slot: U256::from(slot) })).collect();
    // An address is often packed with a flag or two, below it or above.
    let unpacked = slots.into_iter().filter(|slot| (129..=176).contains(&slot.bit_len())).flat_map(|slot| {
        let shifts = (0..=slot.bit_len().saturating_sub(153)).step_by(8);
        shifts.map(move |shift| address_in(slot >> shift))
    });
    IndexSet::<Address>::from_iter(unpacked.filter(|address| !is_nobody(*address)))
        .into_iter()
        .take(MAX_SUSPECTS)
        .collect()
}
