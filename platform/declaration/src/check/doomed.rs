//! Finds the reads that the gateway is bound to refuse.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use inquest_policies::{Family, Network, ToolId, is_precompile};

use super::{Checker, arguments::ToolUse, certainty::network_flag, permissions::Granted};
use crate::{Condition, Expression, ValueType, problem::Faults};

/// A tool's step, and in how many passes of its loops it reads something else.
type Repeated<'s> = (&'s ToolUse<'s>, u64);

/// `order` has each draft after those that it waits for.
pub(super) fn find(checker: &Checker<'_>, granted: &Granted, order: &[usize], mut faults: Faults) -> Faults {
    check_addresses(granted, checker, &mut faults);
    let passes = checker.distinct_passes(order);
    let families: BTreeSet<_> = granted.networks.iter().map(|network| network.family()).collect();
    for family in families {
        let steps = checker.drafts.iter().zip(&passes).zip(checker.sure_to_run(family)).filter(|(_, is_sure)| *is_sure);
        let steps = steps.filter_map(|((draft, passes), _)| Some((draft.tool_use.as_ref()?, *passes)));
        let (readers, strangers): (Vec<_>, Vec<_>) =
            steps.partition(|(placed, _)| placed.tool.capability.suits(family));
        for (placed, _) in strangers {
            report_family(granted, placed, family, &mut faults);
        }
        check_calls(granted, &readers, &mut faults);
    }
    faults
}

fn networks_of(granted: &Granted, family: Family) -> impl Iterator<Item = &'static Network> {
    granted.networks.iter().copied().filter(move |network| network.family() == family)
}

fn check_addresses(granted: &Granted, checker: &Checker<'_>, faults: &mut Faults) {
    let declared: HashSet<_> = granted.permissions.declared_addresses.iter().collect();
    let may_run = checker.drafts.iter().filter(|draft| draft.when != Some(Condition::Constant(false)));
    for (address, place) in may_run.flat_map(|draft| &draft.tool_use).flat_map(|placed| &placed.addresses) {
        let is_fixed = networks_of(granted, address.family()).any(|network| network.label(*address).is_some());
        if !declared.contains(address) && !is_fixed && !is_precompile(address) {
            let message = format!("{address} is out of scope, so the gateway will refuse this read");
            faults.add(*place, message, "add it to `permissions.addresses.declared`, or take it as an input");
        }
    }
}

fn report_family(granted: &Granted, placed: &ToolUse<'_>, family: Family, faults: &mut Faults) {
    let Some(capability) = placed.tool.capability.family() else { return };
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

fn check_calls(granted: &Granted, steps: &[Repeated<'_>], faults: &mut Faults) {
    let mut distinct: Vec<Repeated<'_>> = Vec::new();
    for &(placed, passes) in steps {
        if !distinct.iter().any(|(other, _)| other.tool.id == placed.tool.id && other.with == placed.with) {
            distinct.push((placed, passes));
        }
    }

    for (tool, needed) in calls_by_tool(distinct.iter().copied()) {
        if let Some((permission, place)) = granted.permissions.tools.get(tool).zip(granted.max_calls_places.get(tool))
            && needed > u64::from(permission.max_calls)
        {
            let message =
                format!("the steps of `{tool}` need {}, but `max_calls` is {}", calls(needed), permission.max_calls);
            let is_looped = distinct.iter().any(|(placed, passes)| placed.tool.id == *tool && *passes > 1);
            let otherwise = if is_looped { ", or lower the `max` of their loop" } else { "" };
            faults.add(*place, message, format!("raise it to at least {needed}{otherwise}"));
        }
    }

    // Different tools can share their reads of one address, so only the hungriest counts for each.
    let mut groups: Vec<(Option<&Expression>, Vec<Repeated<'_>>)> = Vec::new();
    for (placed, passes) in distinct {
        let parameter = placed.tool.parameters.iter().find(|parameter| parameter.value_type == ValueType::Address);
        let subject = parameter.and_then(|parameter| placed.with.get(parameter.name));
        match groups.iter_mut().find(|(other, _)| *other == subject) {
            Some((_, group)) => group.push((placed, passes)),
            None => groups.push((subject, vec![(placed, passes)])),
        }
    }
    let needed: u64 = groups.into_iter().filter_map(|(_, group)| calls_by_tool(group).into_values().max()).sum();
    let allowed = granted.permissions.limits.calls;
    if let Some(place) = granted.calls_place.filter(|_| needed > u64::from(allowed)) {
        let message = format!("the steps need {}, but `limits.calls` is {allowed}", calls(needed));
        faults.add(place, message, format!("raise it to at least {needed}, or leave it out"));
    }
}

fn calls_by_tool<'s>(steps: impl IntoIterator<Item = Repeated<'s>>) -> BTreeMap<&'s ToolId, u64> {
    let mut needs = BTreeMap::new();
    for (placed, passes) in steps {
        *needs.entry(&placed.tool.id).or_default() += u64::from(placed.tool.least_calls) * passes;
    }
    needs
}

fn calls(count: u64) -> String {
    if count == 1 { "1 call".to_owned() } else { format!("{count} calls") }
}
