use std::collections::{BTreeMap, BTreeSet};

use inquest_policies::{Host, Limits, Method, PathPrefix, Permissions, SecretUse};
use serde::Serialize;

use crate::{Action, Declaration};

const ALLOWED: &str = "allowed";

/// One permission that was added, removed, raised or lowered.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct PermissionChange {
    /// Its kind.
    pub kind: PermissionKind,
    /// Which one of that kind.
    pub subject: String,
    /// What was allowed; `None` if nothing.
    pub from: Option<String>,
    /// What is allowed now.
    pub to: Option<String>,
    /// Whether that is more.
    pub widens: bool,
}

/// The kinds of thing that an agent can be allowed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum PermissionKind {
    /// To run on a network.
    Network,
    /// To use a tool, for some number of calls.
    Tool,
    /// To read an address that the user did not give.
    Address,
    /// To read from a web source.
    Host,
    /// To have a publisher's secret sent to a host.
    Secret,
    /// To show a run to the operator's model.
    Model,
    /// To spend calls, time and report bytes.
    Limit,
}

/// For each permission, its amount and that amount in words. One that is only granted or not has the amount zero.
type Grants = BTreeMap<(PermissionKind, String), (u128, String)>;

pub(super) fn compare(earlier: &Declaration, later: &Declaration) -> Vec<PermissionChange> {
    let of_web = compare_web(&earlier.permissions, &later.permissions);
    let (earlier, later) = (grants(earlier), grants(later));
    let keys: BTreeSet<_> = earlier.keys().chain(later.keys()).collect();
    let changes = keys.into_iter().filter_map(|key| {
        let (from, to) = (earlier.get(key), later.get(key));
        let words = |grant: Option<&(u128, String)>| grant.map(|(_, words)| words.clone());
        let (kind, subject) = key.clone();
        (from != to).then(|| PermissionChange { kind, subject, from: words(from), to: words(to), widens: to > from })
    });
    let mut changes: Vec<_> = changes.chain(of_web).collect();
    changes.sort_by_key(|change| change.kind);
    changes
}

/// A path widens only if no earlier one covered it, and narrows only if no later one does.
fn compare_web(earlier: &Permissions, later: &Permissions) -> Vec<PermissionChange> {
    let only_in = |own: &Permissions, other: &Permissions, widens: bool| {
        let others = requests(other);
        let is_covered = |(host, method, path): &(&Host, Method, PathPrefix)| {
            others.iter().any(|other| (other.0, other.1) == (*host, *method) && other.2.covers(path))
        };
        let uncovered = requests(own).into_iter().filter(|request| !is_covered(request));
        let subjects: BTreeSet<_> = uncovered.map(|(host, method, path)| format!("{method} {host}{path}")).collect();
        let (from, to) = ((!widens).then(|| ALLOWED.to_owned()), widens.then(|| ALLOWED.to_owned()));
        let change = |subject| PermissionChange {
            kind: PermissionKind::Host,
            subject,
            from: from.clone(),
            to: to.clone(),
            widens,
        };
        subjects.into_iter().map(change).collect::<Vec<_>>()
    };
    [only_in(later, earlier, true), only_in(earlier, later, false)].concat()
}

/// What `web.request` may ask. An adapter's hosts are apart, since no creator chooses its paths.
fn requests(permissions: &Permissions) -> Vec<(&Host, Method, PathPrefix)> {
    let mut requests = Vec::new();
    for (host, permission) in &permissions.web {
        for method in &permission.methods {
            requests.extend(permission.paths.iter().map(|path| (host, *method, path.clone())));
        }
    }
    requests
}

fn grants(declaration: &Declaration) -> Grants {
    use PermissionKind::{Address, Limit, Model, Network, Secret, Tool};
    // Spelt out, so that a new kind of permission cannot be left out of the comparison.
    let Permissions { networks, declared_addresses, returned_by_chain, tools, limits, web, adapter_hosts } =
        &declaration.permissions;
    let Limits { calls, time, report_size } = *limits;
    let analyses = declaration.all_steps().into_iter().filter(|step| matches!(step.action, Action::Ai { .. })).count();
    let secrets = web.iter().filter_map(|(host, permission)| {
        let SecretUse { name, place } = permission.secret.as_ref()?;
        Some((Secret, format!("{name} to {host}, in {place}")))
    });

    let granted = (networks.iter().map(|network| (Network, network.clone())))
        .chain(declared_addresses.iter().map(|address| (Address, address.to_string())))
        .chain(returned_by_chain.then(|| (Address, "returned_by_chain".into())))
        .chain(adapter_hosts.values().flatten().map(|host| (PermissionKind::Host, format!("{host}, by an adapter"))))
        .chain(secrets);
    let of_calls = |calls: u32| (calls.into(), format!("{calls} call{}", if calls == 1 { "" } else { "s" }));
    let measured = tools.iter().map(|(tool, grant)| ((Tool, tool.to_string()), of_calls(grant.max_calls))).chain([
        ((Limit, "calls".into()), of_calls(calls)),
        ((Limit, "time".into()), (time.0.as_nanos(), time.to_string())),
        ((Limit, "report_size".into()), (report_size.0.into(), report_size.to_string())),
    ]);
    let of_model = (analyses > 0).then(|| ((Model, "ai".into()), of_calls(analyses as u32)));
    granted.map(|key| (key, (0, ALLOWED.into()))).chain(measured).chain(of_model).collect()
}
