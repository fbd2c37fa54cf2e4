//! Finds who is in a table that guards a power. A mapping cannot be listed, so candidates are tried one by one.

use alloy::{
    primitives::{Address, B256, U256},
    sol_types::SolEvent,
};
use futures::future::join_all;
use indexmap::IndexSet;
use inquest_gateway::{Citations, Log, Reader, address_in_word};

use super::{
    access::{Access, Guard},
    act::Act,
    effect::Effect,
    stage::Stage,
    survey::Survey,
    target::Power,
};
use crate::{
    local::{Lab, State},
    standards::{
        AccessControl::{RoleGranted, getRoleAdminCall, getRoleMemberCall, getRoleMemberCountCall, hasRoleCall},
        Erc20::{Approval, Transfer},
        Ownable::OwnershipTransferred,
    },
    wallet::History,
};

const MAX_CANDIDATES: usize = 48;
const MAX_MEMBERS: u64 = 20;

/// What is known of one table's members.
#[derive(Clone, Debug, Default)]
pub(super) struct Members {
    /// The power again, as each member uses it with no guard overridden.
    pub(super) powers: Vec<Power>,
    /// Who can add members.
    pub(super) admins: Vec<Address>,
    /// Whether the contract itself listed them all.
    pub(super) is_complete: bool,
}

/// Addresses that the token's own events name: grants, whatever its guarded functions announce, and the first mint.
pub(super) async fn candidates(reader: &Reader, survey: &Survey, cites: &mut Citations) -> Vec<Address> {
    let busy = [Transfer::SIGNATURE_HASH, Approval::SIGNATURE_HASH];
    let usual = [RoleGranted::SIGNATURE_HASH, OwnershipTransferred::SIGNATURE_HASH];
    let announcements: IndexSet<B256> =
        usual.into_iter().chain(survey.events.iter().copied()).filter(|event| !busy.contains(event)).collect();
    let token = survey.stage.cast.token;
    let mut histories = vec![History::of(reader, token).await];
    if histories.iter().any(|history| history.gap().is_some()) {
        // A node that cannot give every event may still give the few that matter.
        let filters =
            [vec![announcements.iter().copied().collect()], vec![vec![Transfer::SIGNATURE_HASH], vec![B256::ZERO]]];
        histories.extend(join_all(filters.map(|topics| History::read(reader, vec![token], topics, 1))).await);
    }
    let is_telling = |log: &&Log| match log.topics.as_slice() {
        [event, from, ..] if *event == Transfer::SIGNATURE_HASH => from.is_zero(),
        topics => topics.first().is_some_and(|event| announcements.contains(event)),
    };
    let mut found: IndexSet<Address> = survey.named_holders().chain(survey.stage.suspects.iter().copied()).collect();
    // Logs only suggest whom to try, so a node that gives none costs nothing but names.
    for history in &histories {
        cites.add(&history.cites);
        for log in history.logs().iter().rev().filter(is_telling) {
            let words = log.topics.iter().skip(1).copied().chain(log.data.chunks_exact(32).map(B256::from_slice));
            found.extend(
                words
                    .filter_map(|word| address_in_word(&word))
                    .filter(|address| address.first_chunk() != Some(&[0; 4])),
            );
        }
    }
    found.into_iter().take(MAX_CANDIDATES).collect()
}

pub(super) fn members(lab: &mut Lab<'_>, stage: &Stage, power: &Power, candidates: &[Address]) -> Members {
    let pinned = State::pinned();
    let table = power.access.keys.first().map_or(power.target.contract, |key| key.field.cell.address);
    let role = if let Guard::Table(Some(role)) = power.access.guard { Some(B256::from(role)) } else { None };
    let listed = role.and_then(|role| listed_members(lab, table, role));
    let admin_role = role.and_then(|role| lab.view(&pinned, table, &getRoleAdminCall { role }));
    let listed_admins = admin_role.and_then(|role| listed_members(lab, table, role));
    let is_complete = listed.is_some() && listed_admins.is_some();
    let admins = listed_admins.unwrap_or_else(|| {
        let is_admin = |account: &Address| {
            admin_role
                .is_some_and(|role| lab.view(&pinned, table, &hasRoleCall { role, account: *account }) == Some(true))
        };
        candidates.iter().copied().filter(is_admin).collect()
    });
    let powers = listed
        .as_deref()
        .unwrap_or(candidates)
        .iter()
        .filter_map(|member| as_member(lab, stage, power, *member))
        .collect();
    Members { powers, admins, is_complete }
}

fn listed_members(lab: &mut Lab<'_>, table: Address, role: B256) -> Option<Vec<Address>> {
    let count = lab
        .view(&State::pinned(), table, &getRoleMemberCountCall { role })
        .filter(|count| *count <= U256::from(MAX_MEMBERS))?;
    let members: Vec<_> = (0..count.to::<u64>())
        .map(|index| lab.view(&State::pinned(), table, &getRoleMemberCall { role, index: U256::from(index) }))
        .collect();
    members.into_iter().collect()
}

/// The power as `member` uses it, if it can: with the same arguments, or with an amount within any allowance.
fn as_member(lab: &mut Lab<'_>, stage: &Stage, power: &Power, member: Address) -> Option<Power> {
    let access = Access { caller: member, guard: Guard::Held(member), keys: Vec::new(), ..power.access.clone() };
    let least =
        power.arguments.iter().map(|word| if *word == stage.palette.part { U256::ONE } else { *word }).collect();
    [power.arguments.clone(), least].into_iter().find_map(|arguments| {
        let message = power.target.message(stage, &access, &arguments);
        let before = stage.prepare(lab, &access, &[], &message).state;
        let run = lab.run(&before, &message);
        let act = Act { access: &access, message: &message };
        let effect = match &power.effect {
            _ if !run.succeeded() => None,
            Effect::Open { baseline } => act.opens(lab, stage, *baseline),
            _ => {
                let seen = act.observe(lab, stage, &before, &run, &run.effects.slots.keys().copied().collect());
                seen.effects
                    .into_iter()
                    .filter(|effect| effect.kind() == power.kind())
                    .max_by_key(|effect| effect.weight(stage))
            }
        };
        Some(Power { effect: effect?, target: power.target.clone(), access: access.clone(), arguments })
    })
}
