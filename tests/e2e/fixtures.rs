//! Addresses and chains that several topics share.

use inquest_tests::{Agent, Inquest, Proxy};
pub(crate) use inquest_tests::{demo_genesis, demo_node};
use serde_json::json;

/// The demo network's wallet, which owns [`TOKEN`].
pub(crate) const WALLET: &str = "0xa11ce00000000000000000000000000000000001";
/// The demo network's token.
pub(crate) const TOKEN: &str = "0xde30000000000000000000000000000000000001";
/// An address that no chain of these tests knows until a test gives it something.
pub(crate) const STRANGER: &str = "0x5742a9e2c0ffee00112233445566778899aabbcc";

/// An agent whose runs are small: it reads its subject as an account and as a token.
pub(crate) fn basics() -> Agent {
    let subject = json!({"address": Agent::SUBJECT});
    Agent::new().step("account", "evm.account", subject.clone()).step("token", "evm.token", subject)
}

/// The public key of an installation's log.
pub(crate) fn log_key(inquest: &Inquest) -> String {
    inquest.run(&["log", "key"]).exits(0).stdout.trim_end().to_owned()
}

/// Asserts that a text, or a JSON string, holds a phrase.
#[track_caller]
pub(crate) fn assert_holds(text: impl ToString, phrase: &str) {
    let text = text.to_string().replace("\\\"", "\"");
    assert!(text.contains(phrase), "no {phrase:?} in {text}");
}

/// For an engine in the test's own process.
pub(crate) fn host_without_scripts() -> inquest_engine::GuestHost {
    inquest_engine::GuestHost::new(None, || unreachable!("no script runs"))
}

/// A node that takes no state override, and refuses to give the code of one account.
pub(crate) fn node_without(node: &str, account: &str) -> Proxy {
    let account = account.to_lowercase();
    Proxy::with_answers(node, move |call| match call["method"].as_str()? {
        "eth_call" => call["params"].get(2).map(|_| json!({"result": "0x"})),
        "eth_getCode" if call["params"][0].as_str()?.to_lowercase() == account => {
            Some(json!({"error": {"code": -32000, "message": "not on this plan"}}))
        }
        _ => None,
    })
}
