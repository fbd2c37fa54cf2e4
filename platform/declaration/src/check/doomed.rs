//! Finds the reads that the gateway is bound to refuse.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use inquest_policies::{Family, Network, ToolId, is_precompile};

use super::{permissions::Granted, steps::PlacedStep};
use crate::{Condition, Expression, Root, ValueType, problem::Faults};

pub(super) fn find(granted: &Granted, steps: &[PlacedStep<'_>]) -> Faults {
    let mut faults = Faults::default();
    check_addresses(granted, steps, &mut faults);
    let families: BTreeSet<_> = granted.networks.iter().map(|network| network.family()).collect();
    for family in families {
        let (readers, strangers): (Vec<_>, Vec<_>) =
            sure_to_run(steps, family).into_iter().partition(|placed| placed.tool.capability == family);
        for placed in strangers {
            report_family(granted, placed, family, &mut faults);
        }
        check_calls(granted, &readers, &mut faults);
    }
    faults
}

fn networks_of(granted: &Granted, family: Family) -> impl Iterator<Item = &'static Network> {
    granted.networks.iter().copied().filter(move |network| network.family() == family)
}

fn check_addresses(granted: &Granted, steps: &[PlacedStep<'_>], faults: &mut Faults) {
    let declared: HashSet<_> = granted.permissions.declared_addresses.iter().collect();
    let may_run = steps.iter().filter(|placed| placed.step.when != Condition::Constant(false));
    for (address, place) in may_run.flat_map(|placed| &placed.addresses) {
        let is_fixed = networks_of(granted, address.family()).any(|network| network.label(*address).is_some());
        if !declared.contains(address) && !is_fixed && !is_precompile(address) {
            let message = format!("{address} is out of scope, so the gateway will refuse this read");
            faults.add(*place, message, "add it to `permissions.addresses.declared`, or take it as an input");
        }
    }
}

/// The field of `network` that is true on this family.
fn network_flag(family: Family) -> &'static str {
    match family {
        Family::Evm => "evm",
        Family::Solana => "solana",
    }
}

/// The steps that nothing can skip on a network of this family: neither their own `when`, nor one that they wait for.
fn sure_to_run<'s, 'a>(steps: &'s [PlacedStep<'a>], family: Family) -> Vec<&'s PlacedStep<'a>> {
    let holds = |placed: &&PlacedStep<'_>| match &placed.step.when {
        Condition::Constant(holds) => *holds,
        Condition::Reference(reference) => reference.root == Root::Network && reference.path == [network_flag(family)],
    };
    let awaited = |placed: &'s PlacedStep<'a>| -> HashSet<&'s str> {
        let roots = placed.step.references().into_iter().map(|reference| &reference.root);
        roots.filter_map(|root| if let Root::Step(id) = root { Some(id.as_str()) } else { None }).collect()
    };
    let mut sure: Vec<_> = steps.iter().filter(holds).map(|placed| (placed, awaited(placed))).collect();
    loop {
        let ids: HashSet<_> = sure.iter().map(|(placed, _)| placed.step.id.as_str()).collect();
        sure.retain(|(_, awaited)| awaited.is_subset(&ids));
        if sure.len() == ids.len() {
            return sure.into_iter().map(|(placed, _)| placed).collect();
        }
    }
}

fn report_family(granted: &Granted, placed: &PlacedStep<'_>, family: Family, faults: &mut Faults) {
    let capability = placed.tool.capability;
    let networks: Vec<_> = networks_of(granted, family).map(|network| network.id.as_str()).collect();
    let message = format!(
        "`{}` reads {capability} networks, so the gateway will refuse it on {}",
        placed.tool.id.name,
        networks.join(", ")
    );
    let help = match networks_of(granted, capability).next() {
        Some(_) => format!("give the step `when: \"{{{{network.{}}}}}\"`", network_flag(capability)),
        None => format!("declare {capability} networks in `permissions.networks`, or use a tool for {family}"),
    };
    faults.add(placed.tool_place, message, help);
}

fn check_calls(granted: &Granted, steps: &[&PlacedStep<'_>], faults: &mut Faults) {
    let mut distinct: Vec<&PlacedStep<'_>> = Vec::new();
    for placed in steps {
        if !distinct.iter().any(|other| other.step.tool == placed.step.tool && other.step.with == placed.step.with) {
            distinct.push(placed);
        }
    }

    for (tool, needed) in calls_by_tool(distinct.iter().copied()) {
        if let Some((permission, place)) = granted.permissions.tools.get(tool).zip(granted.max_calls_places.get(tool))
            && needed > u64::from(permission.max_calls)
        {
            let message =
                format!("the steps of `{tool}` need {}, but `max_calls` is {}", calls(needed), permission.max_calls);
            faults.add(*place, message, format!("raise it to at least {needed}"));
        }
    }

    // Different tools can share their reads of one address, so only the hungriest counts for each.
    let mut groups: Vec<(Option<&Expression>, Vec<&PlacedStep<'_>>)> = Vec::new();
    for placed in distinct {
        let parameter = placed.tool.parameters.iter().find(|parameter| parameter.value_type == ValueType::Address);
        let subject = parameter.and_then(|parameter| placed.step.with.get(parameter.name));
        match groups.iter_mut().find(|(other, _)| *other == subject) {
            Some((_, group)) => group.push(placed),
            None => groups.push((subject, vec![placed])),
        }
    }
    let needed: u64 = groups.into_iter().filter_map(|(_, group)| calls_by_tool(group).into_values().max()).sum();
    let allowed = granted.permissions.limits.calls;
    if let Some(place) = granted.calls_place.filter(|_| needed > u64::from(allowed)) {
        let message = format!("the steps need {}, but `limits.calls` is {allowed}", calls(needed));
        faults.add(place, message, format!("raise it to at least {needed}, or leave it out"));
    }
}

fn calls_by_tool<'s>(steps: impl IntoIterator<Item = &'s PlacedStep<'s>>) -> BTreeMap<&'s ToolId, u64> {
    let mut needs = BTreeMap::new();
    for placed in steps {
        *needs.entry(&placed.step.tool).or_default() += u64::from(placed.tool.least_calls);
    }
    needs
}

fn calls(count: u64) -> String {
    if count == 1 { "1 call".to_owned() } else { format!("{count} calls") }
}
