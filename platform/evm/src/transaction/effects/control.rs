//! Changes of who controls a contract or an account, and of the code that it runs.

use alloy::primitives::{Address, U256};
use indexmap::IndexSet;
use inquest_declaration::Severity;
use inquest_engine::Finding;
use inquest_gateway::Citations;
use serde_json::json;

use super::{leads::Lead, scene::Scene};
use crate::{
    control::role_name,
    local::{Cell, Lab, slots},
    proxy::UNKNOWN_SELECTOR,
    standards::AccessControl::hasRoleCall,
    tools::delegate_of,
    transaction::inspection::{CONTROL, Inspection},
    wallet::Unread,
    words::address_in,
};

pub(super) const PROXY_SLOTS: [(U256, &str); 5] = [
    (slots::IMPLEMENTATION, "implementation"),
    (slots::ADMIN, "proxy admin"),
    (slots::BEACON, "beacon"),
    (slots::ZEPPELINOS_IMPLEMENTATION, "implementation"),
    (slots::ZEPPELINOS_ADMIN, "proxy admin"),
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Control {
    address: Address,
    /// In words. Its data has them in snake case.
    what: &'static str,
    /// The role, the function or the slot.
    which: Option<String>,
    before: Option<String>,
    after: Option<String>,
    /// Whether it is one of several, which join and leave.
    is_member: bool,
}

pub(super) fn measure(lab: &mut Lab<'_>, scene: &Scene<'_>, leads: &IndexSet<Lead>, inspection: &mut Inspection) {
    let mut controls = Vec::new();
    for address in scene.recoded() {
        let codes = [&scene.before, &scene.after].map(|state| lab.code(state, address));
        let delegates = codes.each_ref().map(|code| delegate_of(code));
        controls.extend(Control::new(address, "delegation", delegates));
        if let ([before, after], [None, _]) = (codes, delegates)
            && after.is_empty()
        {
            controls.extend(Control::new(address, "code", [(!before.is_empty()).then_some("present"), None]));
        }
    }
    for cell in &scene.written {
        if let Some((_, what)) = PROXY_SLOTS.iter().find(|(slot, _)| *slot == cell.slot) {
            controls.extend(Control::of_slot(lab, scene, *cell, what));
        }
    }
    for lead in leads {
        let (contract, _) = lead.question();
        let (what, control) = match *lead {
            Lead::Post { name, .. } => {
                let holders = scene
                    .runs(lab, *lead)
                    .map(|runs| runs.map(|run| run.word().filter(|word| word.bit_len() <= 160).and_then(set_address)));
                (name, holders.map(|holders| Control::new(contract, name, holders)))
            }
            Lead::Route { selector, .. } => {
                let targets = scene.runs(lab, *lead).map(|runs| {
                    runs.map(|run| {
                        run.frames
                            .iter()
                            .find(|frame| frame.is_delegated() && frame.context == contract)
                            .map(|frame| frame.code)
                    })
                });
                let which = (selector != UNKNOWN_SELECTOR).then(|| selector.to_string());
                let control = |targets| Some(Control { which, ..Control::new(contract, "implementation", targets)? });
                ("implementation", targets.map(control))
            }
            Lead::Owner { account, .. } => {
                ("owners", scene.answers(lab, *lead).map(|held| Control::member(contract, "owner", account, held)))
            }
            Lead::Role { role, account, .. } => {
                let held = scene.both(lab, |getters| getters.amount(contract, &hasRoleCall { role, account }));
                let control =
                    |held| Control::member(contract, "role", account, held).map(|it| it.about(role_name(role)));
                ("roles", held.map(control))
            }
            _ => continue,
        };
        match control {
            Ok(control) => controls.extend(control),
            Err(Unread) => inspection.unread(CONTROL, format!("The {what} of {contract}")),
        }
    }
    for control in controls {
        if !scene.is_deployed(lab, control.address) && !inspection.controls.contains(&control) {
            inspection.controls.push(control);
        }
    }
}

fn set_address(word: U256) -> Option<Address> {
    Some(address_in(word)).filter(|address| !address.is_zero())
}

impl Control {
    /// `None` if it stays as it was.
    pub(super) fn new<T: ToString>(address: Address, what: &'static str, values: [Option<T>; 2]) -> Option<Self> {
        let [before, after] = values.map(|value| value.map(|value| value.to_string()));
        (before != after).then_some(Self { address, what, which: None, before, after, is_member: false })
    }

    /// For a slot that holds an address.
    pub(super) fn of_slot(lab: &mut Lab<'_>, scene: &Scene<'_>, cell: Cell, what: &'static str) -> Option<Self> {
        Self::new(cell.address, what, scene.rewritten(lab, cell)?.map(set_address))
    }

    /// For a member of a set, whose entry is zero while it is none.
    pub(super) fn member(
        address: Address,
        what: &'static str,
        member: impl ToString,
        entries: [U256; 2],
    ) -> Option<Self> {
        let members = entries.map(|entry| (!entry.is_zero()).then(|| member.to_string()));
        Some(Self { is_member: true, ..Self::new(address, what, members)? })
    }

    pub(super) fn about(self, which: String) -> Self {
        Self { which: Some(which), ..self }
    }

    /// For an EIP-7702 authorization that is not in force afterwards, and can still be used.
    pub(crate) fn dormant_delegation(authority: Address, delegate: Address) -> Option<Self> {
        let control = Self::new(authority, "delegation", [None, Some(delegate).filter(|delegate| !delegate.is_zero())]);
        control.map(|control| control.about("later or on another chain".into()))
    }

    /// Whether both leave the same account with the same value.
    pub(crate) fn ends_as(&self, other: &Self) -> bool {
        (self.address, self.what, &self.after) == (other.address, other.what, &other.after)
    }

    pub(crate) fn is_new_value(&self, address: Address) -> bool {
        self.after == Some(address.to_string())
    }

    pub(crate) fn finding(&self, cites: &Citations) -> Finding {
        let Self { address, what, which, before, after, is_member } = self;
        let named = which.as_ref().map_or((*what).to_owned(), |which| format!("{what} {which}"));
        let title = match (*what, before, after) {
            ("delegation", _, Some(delegate)) => {
                let is = which.as_ref().map_or("is".into(), |when| format!("can, {when}, be"));
                format!("{address} {is} set to run the code of {delegate}, which can then do all that its key can")
            }
            ("delegation", Some(delegate), None) => format!("{address} no longer runs the code of {delegate}"),
            ("code", ..) => format!("The contract {address} is destroyed"),
            (_, _, Some(member)) if *is_member => format!("{address} adds {member} ({named})"),
            (_, Some(member), _) if *is_member => format!("{address} removes {member} ({named})"),
            _ => {
                let [before, after] = [before, after].map(|value| value.as_deref().unwrap_or("none"));
                format!("The {named} of {address} changes from {before} to {after}")
            }
        };
        let is_withdrawal = after.is_none() && (*is_member || *what == "delegation" || what.starts_with("pending"));
        let data = json!({
            "address": address.to_string(),
            "what": what.to_lowercase().replace(' ', "_"),
            "which": which,
            "before": before,
            "after": after,
        });
        Finding::found(CONTROL, if is_withdrawal { Severity::Medium } else { Severity::High }, title, cites)
            .with_data(data)
    }
}
