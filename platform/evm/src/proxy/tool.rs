//! The tool `evm.proxy`.

use std::collections::{BTreeMap, BTreeSet};

use alloy::{
    primitives::{Address, B256, Selector},
    sol_types::SolEvent,
};
use futures::FutureExt;
use inquest_declaration::{Severity, Shape, ValueType};
use inquest_engine::{Arguments, Finding, Output, StepError, Tool, Workload, text};
use inquest_gateway::{Citations, Reader};
use serde_json::{Value, json};

use super::{
    Mismatch, Proxy, UNKNOWN_SELECTOR,
    calls::DiamondCut,
    hop::{Hop, Kind},
    resolve, watch,
};
use crate::{
    local::{Settled, World},
    tools::{ADDRESS, describe},
    wallet::History,
};

const CHECK: &str = "evm.proxy";
const MAX_LOG_PAGES: u32 = 3;
const TRIED: &str = "An unknown function, balanceOf, totalSupply, transfer and the code's own functions were called";

pub(super) fn tool() -> Tool {
    let output = Shape::record([
        ("is_proxy", ValueType::Boolean),
        ("kind", ValueType::String),
        ("implementation", ValueType::Address),
    ]);
    Tool {
        description: describe(CHECK, 2, "Finds the code that an address's calls are delegated to.", &[ADDRESS], output),
        workload: Workload::Heavy,
        run: |reader, arguments| run(reader, arguments).boxed(),
    }
}

async fn run(reader: Reader, arguments: Arguments) -> Result<Output, StepError> {
    let address = arguments.evm_address("address")?;
    let mut world = World::open(&reader, address, &[]).await?;
    let mut settled = world.settle_partly(|lab| resolve(lab, address)).await;
    let mut gaps = Vec::new();
    if settled.value.table.is_some_and(|table| !table.is_listed) {
        let topics = vec![vec![DiamondCut::SIGNATURE_HASH]];
        let history = History::read(&reader, vec![address], topics, MAX_LOG_PAGES).await;
        let (selectors, gap) = logged_selectors(&history);
        gaps.extend(gap);
        settled = world.settle_partly(|lab| watch::resolve(lab, address, &selectors)).await;
        settled.cites.add(&history.cites);
    }
    let Settled { value: proxy, cites, gap } = settled;
    // Code that could not be read looks like none.
    if let Some(gap) = gap.clone().filter(|_| proxy.chain().last().is_none_or(|hop| !hop.has_code)) {
        return Err(gap);
    }
    if proxy.table.is_some_and(|table| table.is_cut) {
        gaps.push(StepError::citing("it has more functions or facets than one report tries", cites.clone()));
    }

    let mut findings = Vec::from_iter(proxy.has_code.then(|| finding(&proxy, &cites)));
    // State that could not be read looks like zero, and would disagree with anything.
    findings.extend(proxy.mismatches.iter().filter(|_| gap.is_none()).map(|mismatch| mismatch.finding(&cites)));
    findings.extend(proxy.forwards_to.map(|target| {
        let title = format!("Its balances and supply come from another contract, {target}");
        Finding::found("evm.proxy.forward", Severity::Low, title, &cites)
            .with_details(["It passes balanceOf and totalSupply on in plain calls, without delegating".to_owned()])
            .with_data(json!({ "target": target.to_string() }))
    }));
    let unchecked = |gap| Finding::not_checked(CHECK, "Whether it delegates to further code", gap);
    findings.extend(gap.into_iter().chain(gaps).map(unchecked));
    let value = json!({
        "is_proxy": (!proxy.is_unresolved()).then(|| proxy.is_proxy()),
        "kind": kind_name(&proxy),
        "implementation": shown(proxy.implementation()),
    });
    Ok(Output { value, findings })
}

/// The selectors that `DiamondCut` events name, and why there may be more.
fn logged_selectors(history: &History) -> (Vec<Selector>, Option<StepError>) {
    let cuts = history.events::<DiamondCut>().flat_map(|(_, event)| event.cuts);
    let selectors: Vec<_> = cuts.flat_map(|cut| cut.selectors).collect();
    let silent = selectors.is_empty().then(|| "no DiamondCut event names one".to_owned());
    let cause = history.gap().map(|gap| gap.reason).or(silent);
    let gap = |cause| StepError::citing(format!("it does not list its facets, and {cause}"), history.cites.clone());
    (selectors, cause.map(gap))
}

fn finding(proxy: &Proxy, cites: &Citations) -> Finding {
    let libraries = proxy.libraries.iter().map(|(library, is_stored)| {
        let place = if *is_stored { "in storage, where it may be changed" } else { "not in storage" };
        format!("It runs {library} on its own storage as a library, whose address is {place}")
    });
    let finding = match proxy.kind() {
        Some(kind) => {
            let is_broken = proxy.chain().iter().any(|hop| !hop.has_code);
            let severity = if is_broken { Severity::Medium } else { Severity::Info };
            Finding::found(CHECK, severity, title(proxy, kind), cites).with_details(details(proxy))
        }
        None if proxy.is_unresolved() => {
            let reason =
                "its code can delegate to a target that is unresolved, since no call that was tried went there";
            Finding::not_checked(CHECK, "Whether it is a proxy", StepError::citing(reason, cites.clone()))
                .with_details([TRIED.to_owned()])
        }
        None if proxy.libraries.is_empty() => {
            Finding::not_found(CHECK, "It is not a proxy: its code has no instruction that delegates", cites)
        }
        None => Finding::not_found(CHECK, "It is not a proxy, though it delegates some work to a library", cites)
            .with_details([TRIED.to_owned()]),
    };
    finding.with_details(libraries).with_data(data(proxy))
}

fn title(proxy: &Proxy, kind: Kind) -> String {
    let (called, facets) = (kind.names().1, facets(proxy).len());
    let is_partial = proxy.routes.iter().all(|route| route.selector != UNKNOWN_SELECTOR || route.caller.is_some());
    let calls = if is_partial { "some of its calls" } else { "its calls" };
    match proxy.chain() {
        [] => format!("It is {called} in which no facet was found"),
        _ if kind == Kind::Diamond => {
            format!("It is {called}: its calls run the code of {}", text::count(facets, "facet"))
        }
        [.., last] if last.target.is_zero() => format!("It is {called} whose target is not set"),
        [.., last] if !last.has_code => format!("It is {called} whose target, {}, has no code", last.target),
        [only] if kind == Kind::Eip7702 => {
            format!("It is a key-held account that runs the code of {} through EIP-7702", only.target)
        }
        _ if facets > 1 => {
            format!("It is {called}: its calls run the code of {facets} contracts, by function or caller")
        }
        [only] => format!("It is {called}: {calls} run the code of {}", only.target),
        [first, .., last] => format!("It is {called}: {calls} pass through {} to {}", first.target, last.target),
    }
}

fn details(proxy: &Proxy) -> Vec<String> {
    let describe_hop = |hop: &Hop| {
        let source = match (hop.beacon, hop.cell) {
            (Some(beacon), _) => format!("which {beacon} names"),
            (None, Some(cell)) => format!("from slot {:#x}", cell.slot),
            (None, None) if hop.kind == Kind::Eip7702 => "which the account's key can change".into(),
            (None, None) if hop.kind.is_constant() => "which is fixed in the code".into(),
            (None, None) => "which the code works out".into(),
        };
        format!("As {} it delegates to {}, {source}", hop.kind.names().1, hop.target)
    };
    let hops = proxy.chain().iter().filter(|hop| hop.kind != Kind::Diamond).map(describe_hop);
    let facets = facets(proxy)
        .into_iter()
        .map(|(facet, selectors)| format!("{facet} answers {}", text::count(selectors.len(), "function")));
    let favoured = proxy.routes.iter().filter(|route| !proxy.chain().starts_with(&route.hops)).filter_map(|route| {
        Some(format!("Calls from {} run the code of {}", route.caller?, route.hops.last()?.target))
    });
    let admins = proxy.admins.iter().map(|admin| format!("Its admin is {admin}"));
    let unseen = (proxy.can_go_further
        || !proxy.unseen_sites.is_empty() && proxy.chain().iter().all(|hop| hop.has_code))
    .then(|| "Its code can also delegate in ways that were not followed, as an upgrade function does".to_owned());
    hops.chain(facets).chain(favoured).chain(admins).chain(unseen).collect()
}

/// The code that answers each function. Empty where all calls take one way.
fn facets(proxy: &Proxy) -> BTreeMap<Address, BTreeSet<Selector>> {
    let mut facets = BTreeMap::<_, BTreeSet<_>>::new();
    if proxy.table.is_some() || proxy.routes.iter().any(|route| !proxy.chain().starts_with(&route.hops)) {
        for route in &proxy.routes {
            let hop = route.hops.iter().find(|hop| hop.kind == Kind::Diamond).or(route.hops.last());
            hop.into_iter().for_each(|hop| _ = facets.entry(hop.target).or_default().insert(route.selector));
        }
    }
    facets
}

fn data(proxy: &Proxy) -> Value {
    let hops = proxy.chain().iter().map(|hop| {
        json!({
            "kind": hop.kind.names().0,
            "address": hop.target.to_string(),
            "has_code": hop.has_code,
            "slot": hop.cell.filter(|cell| cell.address == proxy.address).map(|cell| B256::from(cell.slot)),
            "beacon": shown(hop.beacon),
        })
    });
    let facets = facets(proxy).into_iter().map(|(facet, selectors)| {
        let known: Vec<_> = selectors.iter().filter(|selector| **selector != UNKNOWN_SELECTOR).collect();
        json!({ "address": facet.to_string(), "selectors": known, "is_default": known.len() < selectors.len() })
    });
    json!({
        "address": proxy.address.to_string(),
        "kind": kind_name(proxy),
        "implementation": shown(proxy.implementation()),
        "chain": proxy.chain().iter().map(|hop| hop.target.to_string()).collect::<Vec<_>>(),
        "selector": proxy.routes.first().map(|route| route.selector),
        "hops": hops.collect::<Vec<_>>(),
        "admin": shown(proxy.admins.first().copied()),
        "beacon": shown(proxy.beacons().first().copied()),
        "facets": facets.collect::<Vec<_>>(),
        "libraries": proxy.libraries.keys().map(Address::to_string).collect::<Vec<_>>(),
    })
}

fn kind_name(proxy: &Proxy) -> Option<&'static str> {
    proxy.kind().map(|kind| kind.names().0).or(proxy.is_unresolved().then_some("unresolved"))
}

fn shown(address: Option<Address>) -> Option<String> {
    address.map(|address| address.to_string())
}

impl Mismatch {
    fn finding(&self, cites: &Citations) -> Finding {
        let Self { source, claimed, actual } = self;
        let truth =
            actual.map_or("its calls are not delegated".into(), |actual| format!("calls run the code of {actual}"));
        Finding::found(
            "evm.proxy.mismatch",
            Severity::High,
            format!("Its {source} names {claimed}, but {truth}"),
            cites,
        )
        .with_details(["An explorer that trusts this would show other code than the code that runs".to_owned()])
        .with_data(json!({ "source": source, "claimed": claimed.to_string(), "actual": shown(*actual) }))
    }
}
