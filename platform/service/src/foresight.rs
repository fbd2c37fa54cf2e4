//! What a node may be asked before it has said which network it is.

use inquest_declaration::Declaration;
use inquest_engine::Inputs;
use inquest_gateway::Draft;
use inquest_policies::{Capability, Catalogue, Claim, Family, Network, NetworkKind, OperatorPolicy, Warden};

/// The tools whose first read is their transaction's access list.
const EXECUTING_TOOLS: [&str; 2] = ["evm.simulate", "evm.trace"];

/// The input transactions whose access lists can be asked for along with the node's chain id, which saves a round
/// trip. That takes a policy that allows the read whichever EVM network the node turns out to be.
pub(crate) fn drafts(declaration: &Declaration, inputs: &Inputs, policy: &OperatorPolicy) -> Vec<Draft> {
    let permissions = &declaration.permissions;
    let is_allowed = |draft: &Draft, network: &Network| {
        let (mut warden, addresses) = (Warden::new(permissions, policy, network), &draft.addresses());
        addresses.iter().for_each(|address| warden.admit_input("transaction", *address));
        permissions.tools.keys().filter(|tool| EXECUTING_TOOLS.contains(&tool.name.as_str())).any(|tool| {
            let claim =
                Claim { tool, capability: Capability::Evm, needs: Capability::Evm, addresses, is_repeat: false };
            warden.judge(claim).is_ok()
        })
    };
    let networks = || {
        let all = Catalogue::built_in().networks().iter();
        all.filter(|network| network.family() == Family::Evm && network.kind != NetworkKind::Snapshot)
    };
    let drafts = inputs.transactions().flat_map(Draft::all_of);
    drafts.filter(|draft| networks().all(|network| is_allowed(draft, network))).collect()
}
