//! Choosing the network, and nodes that are not what they should be.

use inquest_tests::{Anvil, Inquest, Proxy, Reply, dead_url};
use serde_json::json;

use crate::fixtures::{STRANGER, TOKEN, assert_holds, demo_node};

/// Ethereum, Base and Robinhood Chain, of which only Base knows [`STRANGER`].
fn main_networks() -> ([Anvil; 3], Inquest) {
    let nodes = [1, 8453, 4663].map(Anvil::with_chain_id);
    nodes[1].set_balance(STRANGER, 1);
    let configure = |inquest: Inquest, (id, node): (&str, &Anvil)| inquest.with_upstreams(id, json!([node.url()]));
    let inquest = ["ethereum", "base", "robinhood"].into_iter().zip(&nodes).fold(Inquest::new(), configure);
    (nodes, inquest)
}

#[test]
fn the_one_network_that_knows_the_address_is_used_and_the_first_line_says_so() {
    let (_nodes, inquest) = main_networks();
    assert_eq!(inquest.json(&["report", STRANGER])["network"]["id"], "base");
    let text = inquest.run(&["report", STRANGER]).exits(0).stdout;
    assert_holds(text.lines().next().unwrap(), "on Base (no network was given");
}

#[test]
fn when_several_or_none_know_it_the_choices_are_listed() {
    let (nodes, inquest) = main_networks();
    nodes[2].set_code(STRANGER, "0x00");
    let several = inquest.error(&["report", STRANGER], 2);
    for phrase in ["several networks", "ethereum: nothing", "base: A wallet", "robinhood: A contract", "--network"] {
        assert_holds(&several, phrase);
    }
    assert_holds(inquest.error(&["report", TOKEN], 2), "no main network knows");
    assert_eq!(inquest.json(&["evidence", "list"]), json!([]));
}

#[test]
fn a_network_that_does_not_answer_is_not_taken_for_one_that_does_not_know() {
    let (nodes, mut inquest) = main_networks();
    let blank =
        Proxy::with_answers(nodes[0].url(), |call| (call["method"] == "eth_getCode").then(|| json!({"result": null})));
    for ethereum in [&dead_url(), blank.url(), nodes[2].url()] {
        inquest = inquest.with_upstreams("ethereum", json!([ethereum]));
        let error = inquest.error(&["report", STRANGER], 2);
        for phrase in ["not every network answered", "ethereum: no answer", "base: A wallet", "--network"] {
            assert_holds(&error, phrase);
        }
    }
    assert_holds(Inquest::new().error(&["report", STRANGER], 1), "no network answered");
}

#[test]
fn the_search_keeps_to_the_operators_policy() {
    let (nodes, inquest) = main_networks();
    let ethereum = Proxy::start(nodes[0].url());
    let inquest =
        inquest.with_upstreams("ethereum", json!([ethereum.url()])).with_policy("networks = ['base', 'robinhood']");
    assert_eq!(inquest.json(&["report", STRANGER])["network"]["id"], "base");
    assert_eq!(ethereum.requests().len(), 0);
}

#[test]
fn rpc_alone_picks_the_network_by_its_chain_id_and_replaces_its_upstreams() {
    let (nodes, inquest) = main_networks();
    let configured = Proxy::start(nodes[2].url());
    let inquest = inquest.with_upstreams("robinhood", json!([configured.url()]));
    assert_eq!(inquest.json(&["report", STRANGER, "--rpc", nodes[2].url()])["network"]["id"], "robinhood");
    inquest.error(&["report", STRANGER, "--network", "robinhood", "--rpc", &dead_url()], 1);
    assert_eq!(configured.requests().len(), 0);
}

#[test]
fn a_node_on_another_chain_gives_an_error_and_is_asked_nothing_about_the_address() {
    let anvil = Anvil::with_chain_id(56);
    let (proxy, inquest) = (Proxy::start(anvil.url()), Inquest::new());
    assert_holds(
        inquest.error(&["report", STRANGER, "--network", "base", "--rpc", proxy.url()], 1),
        "another chain: chain id 56, not base",
    );
    assert_holds(inquest.error(&["report", STRANGER, "--rpc", proxy.url()], 1), "chain id 56");
    assert!(!proxy.saw(STRANGER));
}

#[test]
fn a_node_that_is_unreachable_or_no_node_gives_an_error_and_no_report() {
    let anvil = demo_node();
    let website = Proxy::with_hook(anvil.url(), |_| Reply::text(200, "<html>Welcome</html>"));
    let inquest = Inquest::new();
    for url in [&dead_url(), website.url()] {
        assert_holds(inquest.error(&["report", TOKEN, "--rpc", url], 1), url);
        assert_eq!(inquest.run(&["report", TOKEN, "--network", "local", "--rpc", url]).exits(1).says(url).stdout, "");
    }
    assert_eq!(inquest.json(&["evidence", "list"]), json!([]));
}
