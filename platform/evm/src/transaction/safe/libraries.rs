//! The code that a Safe may delegate to, as Safe's `safe-deployments` package lists it.

use std::collections::BTreeMap;

use alloy::{
    hex,
    primitives::{Address, B256, Bytes, U256, address, b256, keccak256},
    sol,
    sol_types::SolCall,
};
use inquest_declaration::Severity;
use inquest_gateway::addresses_in_bytes;
use inquest_transaction::Call;

use crate::{
    local::{CallKind, Lab, State},
    proxy::official_singleton,
    transaction::{
        effects::{Scene, misdirected::NO_CODE},
        inspection::{CONTROL, Inspection},
    },
};

sol! {
    function multiSend(bytes transactions);
}

/// By the hash of their code.
const RELEASES: [(B256, &str); 17] = [
    (b256!("0xe4e9b4d4c1e3ff06cd51afe0b51eb1b22c0bab51eab38d428ee74540a5ff603e"), "MultiSend 1.1.1"),
    (b256!("0x0208282bd262360d0320862c5ac70f375f5ed3b9d89a83a615b4d398415bdc83"), "MultiSend 1.3.0"),
    (b256!("0x81db0e4afdf5178583537b58c5ad403bd47a4ac7f9bde2442ef3e341d433126a"), "MultiSend 1.3.0"),
    (b256!("0x0e4f7fc66550a322d1e7688e181b75e217e662a4f3f4d6a29b22bc61217c4b77"), "MultiSend 1.4.1"),
    // With zeros where the code holds its own address.
    (b256!("0x6162351242f2689768583ab62161154ad1e0454a1f7706f20ec2346dfd0e157d"), "MultiSend 1.5.0"),
    (b256!("0xca1147a12963172a93910c5cb2bfa5ad0e941c7f03fc7eb017dd06a8ea4e5604"), "MultiSend 1.5.0"),
    (b256!("0xa9865ac2d9c7a1591619b188c4d88167b50df6cc0c5327fcbd1c8c75f7c066ad"), "MultiSendCallOnly 1.3.0"),
    (b256!("0xecd5bd14a08c5d2122379900b2f272bdf107a7e92423c10dd5fe3254386c9939"), "MultiSendCallOnly 1.4.1"),
    (b256!("0xcdbdcec38d2f1c7d961b0029ff8416b7e86e9974d6f0e9c9580c7d17fcfb6663"), "MultiSendCallOnly 1.5.0"),
    (b256!("0x3ac65dea3cc9dd0d7b7b800f834e3d73415b4e944bb94555c3e4a08fb137e918"), "SignMessageLib 1.3.0"),
    (b256!("0x525c754a46b79e05543a59bb61e8de3c9eee0d955a59352409cbe67ea1077528"), "SignMessageLib 1.4.1"),
    (b256!("0xd61840855da008da59a00fc03fb71455b4f70bdca1f56f9504f072ed8d90c50e"), "SignMessageLib 1.5.0"),
    (b256!("0xc00d7921460cd5a05393e7772e634bd7d212f356356aa3a77f0120a9b8e25e99"), "SafeMigration 1.4.1"),
    (b256!("0x52d7472fa02c3a574544f9b5a4ed4c7777e4e3315217e368926b51e1cc6014ea"), "SafeMigration 1.5.0"),
    (b256!("0xa83e7be2fa20c96dc9575e3937239d552f3831ea437d7c96397eec8736f0cba0"), "SafeToL2Migration 1.4.1"),
    (b256!("0x2f25df28caf984366ee584e13241707e85dcd5a6ea0c14267928dafc1fd6274b"), "SafeToL2Setup 1.4.1"),
    (b256!("0xf6034d841bcbff8912aa55526b0f1609212536aaf60bb16f5e8a269a4ab38f18"), "SafeToL2Setup 1.5.0"),
];

/// MultiSendCallOnly's deployments, newest first, each with the oldest Safe that is paired with it.
pub(super) const CALL_ONLY: [(Address, [u32; 2]); 4] = [
    (address!("0xA83c336B20401Af773B6219BA5027174338D1836"), [1, 5]),
    (address!("0x9641d764fc13c8B624c04430C7356C1C7C8102e2"), [1, 4]),
    (address!("0x40A2aCCbd92BCA938b02010E17A5b8929b49130D"), [0, 0]),
    (address!("0xA1dabEF33b3B82c7814B6D82A79e50F4AC44102B"), [0, 0]),
];

/// For chains with none of those: makes each packed call in turn, and passes a revert on.
pub(super) const STAND_IN: &[u8] = &hex!(
    "602435604401" "6044"                                       // the end, and the first entry
    "5b818110601057" "00"                                       // stop at the end
    "5b8060350135" "8082605501600037"                           // copy the entry's data
    "60006000826000" "8560150135" "866001013560601c" "5af1"     // call, with its value and target
    "604057" "3d6000803e3d6000fd"                               // revert if that did
    "5b01605501600856"                                          // on to the next entry
);

/// One entry of a MultiSend.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Entry {
    pub(super) is_delegated: bool,
    pub(super) call: Call,
}

/// The name and version of the official library at this address.
pub(super) fn official(lab: &mut Lab<'_>, state: &State, address: Address) -> Option<&'static str> {
    let code = lab.known_code(state, address)?;
    let mut template = code.to_vec();
    for start in
        (0..code.len()).filter(|start| code.get(*start..).is_some_and(|rest| rest.starts_with(address.as_slice())))
    {
        template.iter_mut().skip(start).take(Address::len_bytes()).for_each(|byte| *byte = 0);
    }
    let hashes = [keccak256(&code), keccak256(template)];
    RELEASES.iter().find(|(known, _)| hashes.contains(known)).map(|(_, name)| *name)
}

pub(super) fn pack(calls: &[Call]) -> Bytes {
    let entry = |call: &Call| {
        let (value, length) = (B256::from(call.value), B256::from(U256::from(call.data.len())));
        [&[0][..], call.to.unwrap_or_default().as_ref(), value.as_ref(), length.as_ref(), call.data.as_ref()].concat()
    };
    multiSendCall { transactions: calls.iter().flat_map(entry).collect() }.abi_encode().into()
}

/// `None` if the entries do not fill the data exactly.
pub(super) fn unpack(data: &[u8]) -> Option<Vec<Entry>> {
    let packed = multiSendCall::abi_decode(data).ok()?.transactions;
    let (mut rest, mut entries) = (packed.as_ref(), Vec::new());
    while let Some((operation, after)) = rest.split_first() {
        let (to, after) = after.split_first_chunk::<20>()?;
        let (value, after) = after.split_first_chunk::<32>()?;
        let (length, after) = after.split_first_chunk::<32>()?;
        let (data, after) = after.split_at_checked(U256::from_be_bytes(*length).try_into().ok()?)?;
        let call = Call { to: Some(to.into()), value: U256::from_be_bytes(*value), data: data.to_vec().into() };
        entries.push(Entry { is_delegated: *operation != 0, call });
        rest = after;
    }
    Some(entries)
}

/// Warns of the code that Safes, and other accounts whose caller picks it, let run as themselves.
pub(crate) fn check_frames(
    lab: &mut Lab<'_>,
    scene: &Scene<'_>,
    safes: &BTreeMap<Address, Address>,
    inspection: &mut Inspection,
) {
    for execution in scene.executions {
        let Some(request) = execution.calls.first() else { continue };
        let named = addresses_in_bytes(&request.input);
        for frame in
            execution.calls.iter().filter(|frame| matches!(frame.kind, CallKind::DelegateCall | CallKind::CallCode))
        {
            let is_upgrade = || inspection.controls.iter().any(|control| control.is_new_value(frame.to));
            match safes.get(&frame.from) {
                Some(singleton) if *singleton == frame.to => {}
                Some(_) => check_target(lab, &scene.after, frame.from, frame.to, inspection),
                None if [scene.subject, request.to].contains(&frame.from)
                    && named.contains(&frame.to)
                    && !is_upgrade() =>
                {
                    check_target(lab, &scene.after, frame.from, frame.to, inspection);
                }
                None => {}
            }
        }
    }
}

pub(super) fn check_target(
    lab: &mut Lab<'_>,
    state: &State,
    account: Address,
    target: Address,
    inspection: &mut Inspection,
) {
    let is_trusted = lab.is_probe(target)
        || official(lab, state, target).is_some()
        || lab.known_code(state, target).is_some_and(|code| official_singleton(&code).is_some());
    if lab.known_code(state, target).is_some_and(|code| code.is_empty()) {
        inspection.leave_open(CONTROL, format!("What the delegatecall to {target} would do"), NO_CODE);
    }
    if !is_trusted {
        let title = format!(
            "{account} makes a delegatecall to {target}, which is not one of Safe's own libraries. That code can take \
            all that it holds, and may act otherwise when it really runs"
        );
        inspection.warn("untrusted_delegatecall", Severity::High, title);
    }
}

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..Default::default() })]

        #[test]
        fn packed_calls_come_back_and_cut_ones_do_not(fields in vec(any::<([u8; 20], u128, Vec<u8>)>(), 1..5), cut in 1..85_usize) {
            let call = |(to, value, data): ([u8; 20], u128, Vec<u8>)| Call { to: Some(to.into()), value: U256::from(value), data: data.into() };
            let calls: Vec<_> = fields.into_iter().map(call).collect();
            let data = pack(&calls);
            prop_assert_eq!(unpack(&data).unwrap().into_iter().map(|entry| entry.call).collect::<Vec<_>>(), calls);
            let packed = multiSendCall::abi_decode(&data).unwrap().transactions;
            prop_assert_eq!(unpack(&multiSendCall { transactions: packed.slice(..packed.len() - cut) }.abi_encode()), None);
        }
    }
}
