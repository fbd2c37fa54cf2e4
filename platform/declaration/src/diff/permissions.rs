use std::collections::{BTreeMap, BTreeSet, HashMap};

use inquest_policies::{Limits, PathPrefix, Permissions, SecretUse};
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
        let subjects = uncovered_requests(own, other);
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

/// What only `own` lets `web.request` ask. An adapter's hosts are apart, since no creator chooses its paths.
fn uncovered_requests(own: &Permissions, other: &Permissions) -> BTreeSet<String> {
    let mut requests = BTreeSet::new();
    for (host, permission) in &own.web {
        let other = other.web.get(host);
        let tree = PathTree::of(other.into_iter().flat_map(|other| &other.paths));
        for method in BTreeSet::from_iter(&permission.methods) {
            let has_method = other.is_some_and(|other| other.methods.contains(method));
            let paths = permission.paths.iter().filter(|path| !(has_method && tree.covers(path)));
            requests.extend(paths.map(|path| format!("{method} {host}{path}")));
        }
    }
    requests
}

/// Paths by their segments, so that one is compared only with those that lead its way. The root is node 0.
#[derive(Default)]
struct PathTree<'p> {
    children: HashMap<(usize, String), usize>,
    ends: HashMap<usize, &'p PathPrefix>,
}

impl<'p> PathTree<'p> {
    fn of(paths: impl Iterator<Item = &'p PathPrefix>) -> Self {
        let mut tree = Self::default();
        for path in paths {
            let end = segments(&path.to_string()).fold(0, |node, segment| {
                let new = tree.children.len() + 1;
                *tree.children.entry((node, segment.to_owned())).or_insert(new)
            });
            tree.ends.insert(end, path);
        }
        tree
    }

    fn covers(&self, path: &PathPrefix) -> bool {
        let ends_here = |node: &usize| self.ends.get(node).is_some_and(|prefix| prefix.covers(path));
        let mut nodes = BTreeSet::from([0]);
        for segment in segments(&path.to_string()) {
            if nodes.iter().any(ends_here) {
                return true;
            }
            let ways = nodes.iter().flat_map(|node| [segment, "*"].map(|way| (*node, way.to_owned())));
            nodes = ways.filter_map(|way| self.children.get(&way).copied()).collect();
        }
        nodes.iter().any(ends_here)
    }
}

fn segments(path: &str) -> impl Iterator<Item = &str> {
    path.split_terminator('/').skip(1)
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tree_agrees_with_comparing_each_pair() {
        let paths = ["/", "/a", "/a/", "/*", "/ab", "/a/b", "/a/*", "/*/b", "/*/*", "/a/b/c", "/*/b/d", "/a%20b/c"];
        let paths = paths.map(|path| path.parse::<PathPrefix>().unwrap());
        for (one, other) in paths.iter().flat_map(|one| paths.iter().map(move |other| (one, other))) {
            let tree = PathTree::of([one, other].into_iter());
            for path in &paths {
                assert_eq!(tree.covers(path), one.covers(path) || other.covers(path), "{one} {other} {path}");
            }
        }
    }
}
