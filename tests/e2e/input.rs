//! Addresses and options as people give them.

use inquest_tests::{Anvil, Inquest, Proxy, checksummed, finding};
use serde_json::json;

use crate::fixtures::{TOKEN, assert_holds, demo_genesis, demo_node};

#[test]
fn each_spelling_of_an_address_gives_the_same_report() {
    let (inquest, mixed) = (Inquest::new(), checksummed(TOKEN));
    for spelling in [
        TOKEN.to_owned(),
        TOKEN.to_uppercase(),
        mixed.clone(),
        format!("  {mixed}\r\n"),
        format!("\"{mixed}\""),
        format!("‘{mixed}’\u{200b}"),
        format!("demo:{mixed}"),
    ] {
        let report = inquest.json(&["report", &spelling, "--network", "demo"]);
        assert_eq!([&report["inputs"]["address"], &finding(&report, "evm.token")["data"]["symbol"]], [&mixed, "DEMO"]);
    }
}

#[test]
fn a_link_or_a_prefix_names_the_network() {
    let base = Anvil::with_genesis(&demo_genesis(8453));
    let inquest = Inquest::new().with_upstreams("base", json!([base.url()]));
    for prefix in ["base:", "eip155:8453:", "https://basescan.org/token/", "base.blockscout.com/address/"] {
        let subject = format!("{prefix}{TOKEN}");
        for command in
            [["report", &subject].as_slice(), &["run", "inquest/address", "--input", &format!("address={subject}")]]
        {
            let report = inquest.json(command);
            assert_eq!([&report["network"]["id"], &finding(&report, "evm.token")["data"]["symbol"]], ["base", "DEMO"]);
        }
        assert_holds(inquest.error(&["report", &subject, "--network", "ethereum"], 2), "two networks");
    }
}

#[test]
fn a_mistake_in_an_address_is_named_and_nothing_is_sent() {
    let anvil = demo_node();
    let (proxy, inquest) = (Proxy::start(anvil.url()), Inquest::new());
    let hash = format!("0x{}", "ab".repeat(32));
    for (subject, cause) in [
        (Anvil::SENDER.replace("Fd6", "fd6"), "wrong checksum"),
        (Anvil::SENDER.replace("266", ""), "cut off"),
        ("0xf39F…2266".to_owned(), "cut off"),
        (format!("{TOKEN}0"), "too long"),
        (hash.clone(), "transaction hash"),
        (format!("https://etherscan.io/tx/{hash}"), "transaction link"),
        (format!("https://explorer.invalid/address/{TOKEN}"), "not the explorer"),
        ("vitalik".to_owned(), "not an address"),
        (String::new(), "empty"),
    ] {
        let command = ["report", &subject, "--rpc", proxy.url()];
        assert_holds(inquest.error(&command, 2), cause);
        assert_eq!(inquest.run(&command).exits(2).says(cause).stdout, "");
    }
    assert_eq!(proxy.requests().len(), 0);
}

#[test]
fn a_mistake_in_the_command_is_named_with_its_fix() {
    let inquest = Inquest::new();
    let misspelt = format!("adress={TOKEN}");
    let cases: [(&[&str], &str); 8] = [
        (&["report", TOKEN, "--network", "etherum"], "did you mean `ethereum`"),
        (&["report", TOKEN, "--network", "demo-solana"], "EVM"),
        (&["report", TOKEN, "--rpc", "not a url"], "http://"),
        (&["report", TOKEN, "--fail-on", "dire"], "--fail-on"),
        (&["run", "inquest/balanse", "--network", "demo"], "did you mean `inquest/balance`"),
        (&["run", "inquest/balance", "--network", "demo"], "--input address="),
        (&["run", "inquest/balance", "--network", "demo", "--input", &misspelt], "did you mean `address`"),
        (&["evidence", "show", "abcdef"], "no run"),
    ];
    for (command, fix) in cases {
        assert_holds(inquest.error(command, 2), fix);
    }
}
