//! One delegation, and the pattern that it follows.

use alloy::{
    hex,
    primitives::{Address, Selector, U256, uint},
    sol_types::SolCall,
};

use super::{calls, official_singleton};
use crate::{
    bytecode,
    local::{Cell, Frame, Lab, Run, State, slots},
    words::address_in,
};

const EIP_1822: U256 = uint!(0xc5f16f0fcc639fa48a6947836d9850f504798523bf8c9a3a87d5876cf622bcf7_U256);
pub(super) const POLYGON: U256 = uint!(0xbaab7dbf64751104133af04abc7d9979f0fda3b059a322a8333f533d3f32bf7f_U256);
/// The slots in which explorers look for an implementation, with each one's kind and its name in a sentence.
pub(super) const STANDARD_SLOTS: [(U256, Kind, &str); 4] = [
    (slots::IMPLEMENTATION, Kind::Eip1967, "EIP-1967 slot"),
    (slots::ZEPPELINOS_IMPLEMENTATION, Kind::Zeppelinos, "ZeppelinOS slot"),
    (EIP_1822, Kind::Eip1822, "ERC-1822 slot"),
    (POLYGON, Kind::Polygon, "Polygon slot"),
];
/// EIP-1167's code before and after its `PUSH`, which may be shorter than 20 bytes.
const CLONE: [[u8; 9]; 2] = [hex!("363d3d373d3d3d363d"), hex!("5af43d82803e903d91")];

/// How code finds the code that it delegates to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Eip7702,
    Eip1167,
    CloneVariant,
    /// A constant in code that has functions of its own.
    FixedTarget,
    Eip1967,
    Zeppelinos,
    Eip1822,
    Polygon,
    Safe,
    Sequence,
    CustomSlot,
    Eip1967Beacon,
    ResolvedDelegate,
    /// Any other question to another contract.
    Beacon,
    /// A table in storage, keyed by selector.
    Diamond,
}

/// One step of a call's way to the code that answers it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Hop {
    pub(super) kind: Kind,
    pub(super) target: Address,
    pub(super) has_code: bool,
    /// Where the target's address is stored.
    pub(super) cell: Option<Cell>,
    /// The contract that was asked for the target's address.
    pub(super) beacon: Option<Address>,
}

impl Kind {
    /// Its name in data, and in a sentence.
    pub(super) fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::Eip7702 => ("eip7702", "an EIP-7702 account"),
            Self::Eip1167 => ("eip1167", "an EIP-1167 clone"),
            Self::CloneVariant => ("clone-variant", "a clone"),
            Self::FixedTarget => ("fixed-target", "a proxy with its target in its code"),
            Self::Eip1967 => ("eip1967", "an EIP-1967 proxy"),
            Self::Zeppelinos => ("zeppelinos", "a ZeppelinOS proxy"),
            Self::Eip1822 => ("eip1822", "an ERC-1822 proxy"),
            Self::Polygon => ("polygon", "a Polygon proxy"),
            Self::Safe => ("safe", "a Safe proxy"),
            Self::Sequence => ("sequence", "a Sequence wallet"),
            Self::CustomSlot => ("custom-slot", "a proxy with a slot of its own choosing"),
            Self::Eip1967Beacon => ("eip1967-beacon", "a beacon proxy"),
            Self::ResolvedDelegate => ("resolved-delegate", "a proxy that asks an address manager"),
            Self::Beacon => ("beacon", "a proxy that asks another contract"),
            Self::Diamond => ("diamond", "a diamond"),
        }
    }

    /// Whether the target is part of the code, and not looked up.
    pub(super) fn is_constant(self) -> bool {
        matches!(self, Self::Eip7702 | Self::Eip1167 | Self::CloneVariant | Self::FixedTarget)
    }
}

impl Hop {
    /// Explains a delegated frame. `code` made it, after the plain calls in `asked`.
    pub(super) fn of(
        lab: &mut Lab<'_>,
        state: &State,
        run: &Run,
        code: &[u8],
        asked: &[&Frame],
        frame: &Frame,
    ) -> Self {
        let exact = frame.fields().find(|field| address_in(field.get(lab.slot(state, field.cell))) == frame.code);
        let cell = exact.or(frame.fields().next()).map(|field| field.cell);
        let own_slot = cell.filter(|cell| cell.address == frame.context).map(|cell| cell.slot);
        let beacon = asked.iter().rfind(|call| call.has_code && own_slot.is_none());
        let selector = frame.input.first_chunk().map(Selector::from).unwrap_or_default();
        let kind = match (own_slot, beacon) {
            _ if cell.is_some_and(|cell| is_entry_for(run, cell, selector)) => Kind::Diamond,
            (Some(slot), _) => slot_kind(lab, state, code, frame, slot),
            (None, Some(call)) => {
                let named = lab.slot(state, Cell { address: frame.context, slot: slots::BEACON });
                if address_in(named) == call.code || call.input.starts_with(&calls::implementationCall::SELECTOR) {
                    Kind::Eip1967Beacon
                } else if call.input.starts_with(&calls::getAddressCall::SELECTOR) {
                    Kind::ResolvedDelegate
                } else {
                    Kind::Beacon
                }
            }
            (None, None) if code.starts_with(&CLONE[0]) && bytecode::holds(code, CLONE[1]) => Kind::Eip1167,
            // A value can pass through memory in ways that are not followed, so a target that the code does not
            // hold is no constant.
            (None, None) if !bytecode::holds(code, trimmed(&frame.code)) => Kind::CustomSlot,
            (None, None) if bytecode::selectors(code).is_empty() => Kind::CloneVariant,
            (None, None) => Kind::FixedTarget,
        };
        Self { kind, target: frame.code, has_code: frame.has_code, cell, beacon: beacon.map(|call| call.code) }
    }
}

/// Whether a slot is a mapping's entry for this selector.
pub(super) fn is_entry_for(run: &Run, cell: Cell, selector: Selector) -> bool {
    !selector.is_zero() && run.is_keyed_by(cell.slot, selector)
}

fn slot_kind(lab: &mut Lab<'_>, state: &State, code: &[u8], frame: &Frame, slot: U256) -> Kind {
    if let Some((_, kind, _)) = STANDARD_SLOTS.iter().find(|(standard, ..)| *standard == slot) {
        *kind
    } else if slot == U256::from_be_slice(frame.context.as_slice()) {
        Kind::Sequence
    } else if slot.is_zero()
        && (bytecode::holds(code, calls::masterCopyCall::SELECTOR)
            || official_singleton(&lab.code(state, frame.code)).is_some())
    {
        Kind::Safe
    } else {
        Kind::CustomSlot
    }
}

/// An address as the shortest `PUSH` holds it.
fn trimmed(address: &Address) -> Vec<u8> {
    let bytes: Vec<_> = address.iter().copied().skip_while(|byte| *byte == 0).collect();
    if bytes.is_empty() { vec![0] } else { bytes }
}
