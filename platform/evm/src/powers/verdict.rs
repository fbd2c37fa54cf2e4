//! Gathers the powers of one kind into who holds it and one demonstration.

use alloy::primitives::Address;
use indexmap::IndexSet;

use super::{
    access::Guard,
    act::Act,
    effect::{Effect, Kind},
    holders::members,
    script::Script,
    stage::Stage,
    survey::Survey,
    target::Power,
};
use crate::{
    local::{Lab, Message},
    standards::Erc20::transferCall,
};

/// Tables whose members are looked for, for one kind of power.
const MAX_TABLES: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum HeldBy {
    Anyone,
    /// Exactly the holders named.
    Listed,
    /// Those named, if any, and perhaps others.
    Unlisted,
    Nobody,
}

/// A power that was demonstrated.
#[derive(Clone, Debug)]
pub(super) struct Holding {
    /// Its gravest use by its weakest guard.
    pub(super) shown: Power,
    pub(super) held_by: HeldBy,
    pub(super) holders: Vec<Address>,
    /// Who can get it with a further call, such as by granting themselves a role.
    pub(super) grantors: Vec<Address>,
    /// Every function that gives it.
    pub(super) functions: Vec<String>,
    pub(super) script: Script,
}

impl Survey {
    pub(super) fn has_tables(&self) -> bool {
        self.powers.iter().any(|power| matches!(power.access.guard, Guard::Table(_)))
    }

    pub(super) fn holding(&self, lab: &mut Lab<'_>, kind: Kind, candidates: &[Address]) -> Option<Holding> {
        let stage = &self.stage;
        let mut powers: Vec<Power> = self.powers.iter().filter(|power| power.kind() == kind).cloned().collect();
        let (mut is_complete, mut admins, mut tables) = (true, Vec::new(), Vec::new());
        for position in 0..powers.len() {
            let Some(power) = powers.get_mut(position).filter(|power| matches!(power.access.guard, Guard::Table(_)))
            else {
                continue;
            };
            let table = power.access.keys.first().map(|key| key.field);
            if tables.contains(&table) {
                continue;
            }
            let found =
                if tables.len() < MAX_TABLES { members(lab, stage, power, candidates) } else { Default::default() };
            tables.push(table);
            is_complete &= found.is_complete;
            admins.extend(found.admins);
            powers.extend(found.powers);
        }
        let is_live = |power: &Power| power.access.guard != Guard::Nobody;
        let order = |power: &Power| {
            let simplicity = std::cmp::Reverse((
                power.access.prelude.is_some(),
                power.access.waits,
                power.access.keys.len() + power.access.setting.len(),
            ));
            (
                power.access.guard == Guard::Anyone,
                is_live(power),
                power.effect.weight(stage),
                power.access.guard.rank(),
                simplicity,
            )
        };
        powers.sort_by_key(|power| std::cmp::Reverse(order(power)));
        let (shown, script) = powers.iter().find_map(|power| Some((power.clone(), demonstrate(lab, stage, power)?)))?;

        let holders_by = |has_prelude: bool| {
            let powers = powers.iter().filter(move |power| power.access.prelude.is_some() == has_prelude);
            powers.filter_map(|power| if let Guard::Held(holder) = power.access.guard { Some(holder) } else { None })
        };
        let direct: IndexSet<Address> = holders_by(false).collect();
        let indirect: IndexSet<Address> =
            holders_by(true).chain(admins).filter(|holder| !direct.contains(holder)).collect();
        let (holders, grantors) = if direct.is_empty() { (indirect, IndexSet::new()) } else { (direct, indirect) };
        let held_by = match shown.access.guard {
            Guard::Anyone => HeldBy::Anyone,
            _ if !is_complete => HeldBy::Unlisted,
            _ if holders.is_empty() => HeldBy::Nobody,
            _ => HeldBy::Listed,
        };
        let counted = powers.iter().filter(|power| is_live(power) || held_by == HeldBy::Nobody);
        let functions: IndexSet<String> = counted.map(|power| power.target.function.name()).collect();
        let listed =
            |addresses: IndexSet<Address>| addresses.into_iter().filter(|_| held_by != HeldBy::Anyone).collect();
        Some(Holding {
            shown,
            held_by,
            holders: listed(holders),
            grantors: listed(grantors),
            functions: functions.into_iter().collect(),
            script,
        })
    }
}

/// The power's call, between the reads or transfers that show what it does.
fn demonstrate(lab: &mut Lab<'_>, stage: &Stage, power: &Power) -> Option<Script> {
    let cast = &stage.cast;
    let message = power.target.message(stage, &power.access, &power.arguments);
    let queries: Vec<Message> = match &power.effect {
        Effect::Mint { holders } => {
            [cast.supply_query()].into_iter().chain(holders.iter().map(|holder| cast.balance_query(*holder))).collect()
        }
        Effect::Take { holder } => vec![cast.balance_query(*holder)],
        Effect::Approve { spender } => vec![cast.allowance_query(*spender)],
        // The probe may get the same answer from both codes; a transfer that no real ledger allows will not.
        Effect::Redirect { probe } => {
            let impossible = transferCall { to: cast.recipient, amount: stage.palette.excess };
            [probe.clone()]
                .into_iter()
                .chain(stage.ledger.as_ref().map(|_| cast.call(cast.newcomer, &impossible)))
                .collect()
        }
        Effect::Delegate => Vec::new(),
        Effect::Block { baseline, .. } | Effect::Fee { baseline, .. } => {
            let mut script = Act { access: &power.access, message: &message }.perform(lab, stage, Some(*baseline))?;
            stage.baselines.working.get(*baseline)?.scenario.play(lab, cast, &mut script);
            return Some(script);
        }
        Effect::Open { baseline } => {
            let scenario = &stage.baselines.working.get(*baseline)?.scenario;
            let mut script = stage.prepare(lab, &power.access, &scenario.patches, &message);
            scenario.play(lab, cast, &mut script);
            script.send(lab, &message, "the call that uses the power");
            scenario.play(lab, cast, &mut script);
            return Some(script);
        }
    };
    let mut script = stage.prepare(lab, &power.access, &[], &message);
    queries.iter().for_each(|query| _ = script.send(lab, query, "a read before"));
    let run = script.send(lab, &message, "the call that uses the power");
    queries.iter().for_each(|query| _ = script.send(lab, query, "the same read after"));
    run.succeeded().then_some(script)
}
