//! On Surfpool.

use inquest_tests::{Inquest, Proxy, Surfpool};

use super::{check, diagnosis, doctor, of_upstream, refusal, shortfalls};

#[test]
fn a_solana_node_is_recognised_and_each_refused_method_is_named() {
    let (surfpool, inquest) = (Surfpool::start(), Inquest::new());
    let public = Proxy::with_answers(surfpool.url(), |call| match call["method"].as_str().unwrap() {
        "getTokenLargestAccounts" => refusal(429, "Too many requests for a specific RPC call"),
        "getTransaction" | "getSignaturesForAddress" => {
            refusal(-32011, "Transaction history is not available from this node")
        }
        "getTokenAccountsByOwner" => refusal(-32005, "Node is unhealthy"),
        "simulateTransaction" => refusal(-32601, "Method not found"),
        _ => None,
    });
    let found = diagnosis(&inquest, &["--rpc", surfpool.url(), "--rpc", public.url()], 0);
    assert_eq!(found["networks"][0]["network"], "local-solana");
    assert_eq!(shortfalls(of_upstream(&found, 0)), ["batches: no"], "{found:#}");
    assert_eq!(
        shortfalls(of_upstream(&found, 1)),
        ["largest_accounts: no", "token_accounts: unknown", "signatures: no", "transactions: no", "simulation: no"]
    );
    assert_eq!(check(&found["networks"][0]["checks"], "cross_check")["works"], "yes");
    doctor(&inquest, &["--rpc", surfpool.url(), "--network", "solana"]).exits(1).says("is on another chain");
}
