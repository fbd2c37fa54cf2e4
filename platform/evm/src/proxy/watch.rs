//! Sends calls to an account and watches where they are delegated.

use std::{collections::BTreeSet, sync::Arc};

use alloy::{
    hex,
    primitives::{Address, Bytes, Selector, U256},
    sol_types::SolCall,
};

use super::{
    Proxy, Route, claims, diamond,
    hop::{Hop, Kind, is_entry_for},
};
use crate::{
    bytecode,
    local::{Field, Frame, Lab, Message, Run, Source, State, TestKind},
    standards::Erc20,
    tools::delegate_of,
    words::address_in,
};

/// No function in use has this selector.
pub(crate) const UNKNOWN_SELECTOR: Selector = Selector::new(hex!("d3adf7c1"));
/// Zeros decode as any argument, and this many words are enough for nearly every function.
const ARGUMENT_WORDS: usize = 12;
/// Enough to look a target up and delegate. More would only let the function read state that is not needed.
const SHORT_GAS: u64 = 120_000;
const MAX_OWN_FUNCTIONS: usize = 256;
const MAX_FAVOURED_CALLERS: usize = 3;
const MAX_TRIED_FIELDS: usize = 4;
/// Returns its own address, so it serves as an implementation and as a beacon.
const STAND_IN_CODE: [u8; 9] = hex!("3060005260206000f3");

/// Builds a [`Proxy`] call by call.
pub(super) struct Watch<'l, 'w> {
    pub(super) lab: &'l mut Lab<'w>,
    pub(super) proxy: Proxy,
    /// The code that a call meets first.
    code: Bytes,
    delegation: Option<Hop>,
    tried: BTreeSet<Selector>,
}

/// Resolves `address`. `hints` are further selectors that a diamond may know.
pub(super) fn resolve(lab: &mut Lab<'_>, address: Address, hints: &[Selector]) -> Proxy {
    let state = State::pinned();
    let own_code = lab.code(&state, address);
    let mut proxy = Proxy { address, has_code: !own_code.is_empty(), ..Proxy::default() };
    if !proxy.has_code {
        return proxy;
    }
    let delegate = delegate_of(&own_code);
    let code = delegate.map_or(own_code, |delegate| lab.code(&state, delegate));
    let delegation = delegate.map(|target| Hop {
        kind: Kind::Eip7702,
        target,
        has_code: !code.is_empty(),
        cell: None,
        beacon: None,
    });
    let delegating = bytecode::delegation(&code);
    (proxy.unseen_sites, proxy.is_bare) = (delegating.sites.clone(), delegating.is_bare);
    let mut watch = Watch { lab, proxy, code, delegation, tried: BTreeSet::new() };
    watch.examine(hints);
    watch.proxy
}

impl Watch<'_, '_> {
    fn examine(&mut self, hints: &[Selector]) {
        let (stranger, address) = (self.lab.probe(0), self.proxy.address);
        let can_delegate = !self.proxy.unseen_sites.is_empty();
        let unknown = Message::new(stranger, address, padded(UNKNOWN_SELECTOR));
        let unknown_run = self.send(&unknown);
        let views = [Erc20::balanceOfCall { holder: stranger }.abi_encode(), Erc20::totalSupplyCall {}.abi_encode()];
        let [balance, supply] = views.map(|data| passed_on_to(&self.send(&Message::new(stranger, address, data))));
        self.proxy.forwards_to = balance.filter(|_| balance == supply);

        let mut own = Vec::new();
        if can_delegate {
            let transfer = Erc20::transferCall { to: self.lab.probe(1), amount: U256::ZERO };
            self.send(&Message::new(stranger, address, transfer.abi_encode()));
            own = bytecode::selectors(&self.code);
            own.iter().take(MAX_OWN_FUNCTIONS).for_each(|selector| self.try_function(*selector, padded(*selector)));
            self.proxy.favoured_callers = self.callers_compared(&unknown_run);
            for from in self.proxy.favoured_callers.clone() {
                self.send(&Message { from, ..unknown.clone() });
            }
            match unknown_run.reads.iter().find(|cell| is_entry_for(&unknown_run, **cell, UNKNOWN_SELECTOR)) {
                Some(entry) => diamond::explore(self, &unknown_run, *entry, hints),
                None if self.proxy.routes.is_empty() => self.find_unset_target(&unknown, &unknown_run),
                None => {}
            }
            let has_facet = self.proxy.hops().any(|hop| hop.kind == Kind::Diamond);
            if self.proxy.table.is_some() && !has_facet && !self.is_empty_table(&unknown, &unknown_run) {
                self.proxy.table = None;
            }
            if let Some(last) = self.proxy.chain().last().filter(|hop| hop.kind != Kind::Eip7702) {
                let code = self.lab.code(&State::pinned(), last.target);
                self.proxy.can_go_further = !bytecode::delegation(&code).sites.is_empty();
            }
        }
        let targets: Vec<_> = self.proxy.hops().map(|hop| hop.target).collect();
        self.proxy.libraries.retain(|library, _| !targets.contains(library));
        claims::compare(self.lab, &mut self.proxy, &own);
    }

    /// Calls a function once, with little gas.
    pub(super) fn try_function(&mut self, selector: Selector, data: impl Into<Bytes>) {
        if !self.tried.contains(&selector) {
            self.send(&Message { gas: SHORT_GAS, ..Message::new(self.lab.probe(0), self.proxy.address, data) });
        }
    }

    pub(super) fn tried_count(&self) -> usize {
        self.tried.len()
    }

    /// Runs a call, and notes every delegation in it.
    fn send(&mut self, message: &Message) -> Arc<Run> {
        let (state, selector) = (State::pinned(), message.data.first_chunk().map(Selector::from).unwrap_or_default());
        self.tried.insert(selector);
        let run = self.lab.trace(&state, message);
        let hops = self.follow(&state, &run, message);
        let delegated = run.frames.iter().skip(1).filter(|frame| self.is_delegation(frame));
        for frame in delegated.collect::<Vec<_>>() {
            if frame.depth == 1 {
                self.proxy.unseen_sites.remove(&frame.site);
            }
            *self.proxy.libraries.entry(frame.code).or_default() |= !frame.sources.is_empty();
        }
        if !hops.is_empty() {
            let caller = (!self.lab.is_probe(message.from)).then_some(message.from);
            self.proxy.routes.push(Route { selector, data: message.data.clone(), caller, hops });
        }
        run
    }

    /// A target that the caller names says nothing about the account.
    fn is_delegation(&self, frame: &Frame) -> bool {
        frame.is_delegated()
            && frame.context == self.proxy.address
            && frame.sources.iter().all(|source| matches!(source, Source::Field(_)))
    }

    /// The delegations that passed the message's own call data on, outermost first. Each target is given once, since
    /// a proxy that leads back to itself goes round until its gas is spent.
    fn follow(&mut self, state: &State, run: &Run, message: &Message) -> Vec<Hop> {
        let mut hops = Vec::from_iter(self.delegation.clone());
        let (mut code, mut frames) = (self.code.clone(), run.frames.get(1..).unwrap_or_default());
        for depth in 1..=frames.len() {
            let children = || frames.iter().enumerate().take_while(|(_, frame)| frame.depth >= depth);
            let children = || children().filter(|(_, frame)| frame.depth == depth);
            // Clones with arguments append them to the call data.
            let passes_on = |frame: &Frame| self.is_delegation(frame) && bytecode::holds(&frame.input, &message.data);
            let Some((position, frame)) = children().find(|(_, frame)| passes_on(frame)) else { break };
            let is_new = hops.iter().all(|earlier| earlier.target != frame.code);
            if is_new {
                let earlier = children().take_while(|(other, _)| *other < position).map(|(_, call)| call);
                let asked: Vec<_> = earlier.filter(|call| !call.is_delegated()).collect();
                hops.push(Hop::of(self.lab, state, run, &code, &asked, frame));
            }
            code = self.lab.code(state, frame.code);
            if let Some(target) = delegate_of(&code) {
                code = self.lab.code(state, target);
                let hop = Hop { kind: Kind::Eip7702, target, has_code: !code.is_empty(), cell: None, beacon: None };
                hops.extend(is_new.then_some(hop));
            }
            frames = frames.get(position + 1..).unwrap_or_default();
        }
        hops
    }

    /// Whom the code tells apart from a stranger before it knows the function, as a transparent proxy does its admin.
    fn callers_compared(&self, run: &Run) -> Vec<Address> {
        let mut callers = Vec::new();
        for (caller, other) in
            run.tests.iter().filter(|test| test.kind == TestKind::Equal).flat_map(|test| test.sides())
        {
            let address = address_in(other.value);
            let is_account = !address.is_zero() && address != self.proxy.address && !self.lab.is_probe(address);
            if caller.sources == [Source::Caller] && caller.is_exact && is_account && !callers.contains(&address) {
                callers.push(address);
            }
        }
        callers.truncate(MAX_FAVOURED_CALLERS);
        callers
    }

    /// Some proxies revert when their target has no code. They show themselves once it is given one.
    fn find_unset_target(&mut self, message: &Message, run: &Run) {
        let Some((field, mut hop)) = self.delegate_to_stand_in(message, run) else { return };
        let stored = address_in(field.get(self.lab.slot(&State::pinned(), field.cell)));
        // With code there, the call was stopped by something else, and the target is not known to be used.
        if self.lab.code(&State::pinned(), stored).is_empty() {
            let is_beacon = hop.beacon.is_some_and(|beacon| self.lab.is_probe(beacon));
            hop.beacon = if is_beacon { Some(stored) } else { hop.beacon };
            hop.target = if is_beacon { Address::ZERO } else { stored };
            let hops = vec![Hop { has_code: false, ..hop }];
            self.proxy.routes.push(Route {
                selector: UNKNOWN_SELECTOR,
                data: message.data.clone(),
                caller: None,
                hops,
            });
        }
    }

    /// Whether a table in which no function was found does decide where calls are delegated.
    fn is_empty_table(&mut self, message: &Message, run: &Run) -> bool {
        self.delegate_to_stand_in(message, run).is_some_and(|(_, hop)| hop.kind == Kind::Diamond)
    }

    /// Points each stored address that the run tested at a stand-in, until the call is delegated to it.
    fn delegate_to_stand_in(&mut self, message: &Message, run: &Run) -> Option<(Field, Hop)> {
        let tested = run.tests.iter().flat_map(|test| test.left.fields().chain(test.right.fields()));
        let fields: BTreeSet<_> =
            tested.filter(|field| field.largest().bit_len() >= Address::len_bytes() * 8).collect();
        let stand_in = self.lab.probe(2);
        fields.into_iter().take(MAX_TRIED_FIELDS).find_map(|field| {
            let mut state = State::pinned();
            let slot = field.set(self.lab.slot(&state, field.cell), U256::from_be_slice(stand_in.as_slice()));
            state.set_slot(field.cell, slot);
            state.set_code(stand_in, &STAND_IN_CODE.into());
            let run = self.lab.trace(&state, message);
            self.follow(&state, &run, message).into_iter().find(|hop| hop.target == stand_in).map(|hop| (field, hop))
        })
    }
}

fn padded(selector: Selector) -> Vec<u8> {
    [selector.as_slice(), &[0; 32 * ARGUMENT_WORDS]].concat()
}

/// The contract that was asked the same question in a plain call, as a replaced token asks its successor.
fn passed_on_to(run: &Run) -> Option<Address> {
    let (first, rest) = run.frames.split_first().filter(|_| run.succeeded())?;
    let is_passed_on = |frame: &&Frame| frame.context != first.context && frame.has_code && frame.input == first.input;
    rest.iter().find(is_passed_on).map(|frame| frame.context)
}
