//! Accounts that a report cannot judge by themselves, which must never pass a gate in silence.

use super::*;

const LOADER: &str = "BPFLoaderUpgradeab1e11111111111111111111111";
const STAKE_PROGRAM: &str = "Stake11111111111111111111111111111111111111";
/// Upgradeable, and no exchange that Inquest knows.
const PROGRAM: &str = "DemoProgram11111111111111111111111111111111";

/// The titles of what stayed unchecked. A gate that no finding trips must still give no verdict.
#[track_caller]
fn gaps(node: &Surfpool, subject: &str) -> String {
    let arguments = ["report", subject, "--rpc", node.url(), "--fail-on", "critical", "--json"];
    let report = Inquest::new().run(&arguments).exits(4).json();
    let open = report["findings"].as_array().unwrap().iter().filter(|finding| finding["outcome"] == "not_checked");
    open.map(|finding| finding["title"].as_str().unwrap()).collect::<Vec<_>>().join("\n")
}

#[test]
fn what_an_unknown_program_decides_is_not_checked() {
    let node = demo_node();
    let [pool, marker, signer] = [&b"pool"[..], b"marker", b"signer"].map(|seed| derive(PROGRAM, &[seed]));
    node.set_account(&pool, SOL, PROGRAM, &padded(&[&tag("Pool"), &bytes(MINT)], 200));
    node.set_account(&marker, SOL, PROGRAM, &[]);
    node.set_account(WALLET, SOL, PROGRAM, &[]);
    for subject in [pool.as_str(), &marker, WALLET] {
        assert!(gaps(&node, subject).contains(&format!("up to program {PROGRAM}")), "{subject}");
    }
    node.set_account(&signer, SOL, SYSTEM_PROGRAM, &[]);
    assert!(gaps(&node, &signer).contains(&format!("Who can act as {signer}")));

    // As an authority, it leads to its program's upgrade key, which is not all that can direct it.
    let buffer = [&1_u32.to_le_bytes()[..], &[1], &bytes(&pool)];
    node.set_account(SPARE, SOL, LOADER, &buffer.concat());
    assert!(gaps(&node, SPARE).contains(&format!("Who can act as {pool}")));

    let balance = ["run", "inquest/balance", "-i", &format!("address={pool}"), "--rpc", node.url()];
    assert_eq!(Inquest::new().json(&balance)["status"], "complete");
}

#[test]
fn an_account_that_stands_for_another_names_it() {
    let (metaplex, squads) =
        ("metaqbxxUerdq28cj1RbAWkYQm3ybzjb6a8bt518x1s", "SQDS4ep65T869zMMBKyuUq6aD6EgTu8psMjkvj52pCf");
    let metadata = derive(metaplex, &[b"metadata", &bytes(metaplex), &bytes(FIXED_MINT)]);
    let squad = "DemoSquad1111111111111111111111111111111111";
    let vault = derive(squads, &[b"multisig", &bytes(squad), b"vault", &[0]]);
    let node = demo_node();
    for (subject, other) in [(TOKEN_ACCOUNT, FIXED_MINT), (&metadata, FIXED_MINT), (squad, &vault)] {
        assert!(gaps(&node, subject).ends_with(other), "{subject}");
    }
}

#[test]
fn native_accounts_are_judged_whole_and_their_dangers_are_grave() {
    let judged = |report: Value| json!([report["status"], finding(&report, "solana.account")["severity"]]);
    for subject in [
        "DemoStake1111111111111111111111111111111111",
        "DemoNonce1111111111111111111111111111111111",
        "DemoLookup111111111111111111111111111111111",
    ] {
        assert_eq!(judged(demo_report(subject)), json!(["complete", "info"]), "{subject}");
    }
    let code = |has_authority| [&3_u32.to_le_bytes()[..], &[0; 8], &[has_authority], &bytes(ISSUER)].concat();
    for (owner, data, severity) in
        [(LOADER, code(1), "high"), (LOADER, code(0), "info"), (STAKE_PROGRAM, vec![0; 200], "high")]
    {
        assert_eq!(judged(snapshot_report(SPARE, owner, SOL, &data)), json!(["complete", severity]), "{owner}");
    }
}

#[test]
fn the_wallet_template_finds_a_delegate_of_an_empty_account() {
    let (node, inquest) = (demo_node(), Inquest::new());
    let empty = token_account(FIXED_MINT, ISSUER, 0);
    let approved = [&empty[..72], &1_u32.to_le_bytes(), &bytes(WALLET), &[1], &[0; 12], &[255; 8], &[0; 36]];
    node.set_account(SPARE, SOL, TOKEN_PROGRAM, &approved.concat());
    inquest.run(&["agent", "new", "--template", "solana-wallet"]).exits(0);
    let report = inquest.json(&["run", "solana-wallet.yaml", "-i", &format!("wallet={ISSUER}"), "--rpc", node.url()]);
    assert_eq!(
        finding(&report, "wallet.unlisted_delegate")["data"]["accounts"],
        json!([{"account": SPARE, "mint": FIXED_MINT, "delegate": WALLET}])
    );
}
