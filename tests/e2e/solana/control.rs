//! Programs, the accounts of Solana's own programs, and the way from an authority to its keys.

use super::*;

const LOADER: &str = "BPFLoaderUpgradeab1e11111111111111111111111";
const SQUADS: &str = "SQDS4ep65T869zMMBKyuUq6aD6EgTu8psMjkvj52pCf";
const PROGRAM: &str = "DemoProgram11111111111111111111111111111111";
const SQUAD: &str = "DemoSquad1111111111111111111111111111111111";

fn kinds(control: &Value) -> Vec<&Value> {
    control["data"]["nodes"].as_array().unwrap().iter().map(|node| &node["kind"]).collect()
}

fn set_upgrade_authority(node: &Surfpool, authority: Option<&str>) {
    // Stale bytes follow an absent authority.
    let header = [
        &3_u32.to_le_bytes()[..],
        &77_u64.to_le_bytes(),
        &[authority.is_some().into()],
        &bytes(authority.unwrap_or(ISSUER)),
    ];
    node.set_account(&derive(LOADER, &[&bytes(PROGRAM)]), SOL, LOADER, &header.concat());
}

#[test]
fn a_program_is_upgradeable_fixed_or_closed() {
    let node = demo_node();
    let read = || {
        let report = node_report(node.url(), PROGRAM);
        let data = &finding(&report, "solana.program")["data"];
        json!([
            data["last_deployed_slot"],
            data["is_closed"],
            finding(&report, "solana.power.upgrade")["data"]["holders"]
        ])
    };
    assert_eq!(read(), json!([431_000_000, false, [ISSUER]]));
    set_upgrade_authority(&node, None);
    assert_eq!(read(), json!([77, false, []]));
    node.set_account(&derive(LOADER, &[&bytes(PROGRAM)]), SOL, SYSTEM_PROGRAM, &[]);
    assert_eq!(read(), json!([null, true, []]));
    assert_eq!(finding(&node_report(node.url(), SYSTEM_PROGRAM), "solana.program")["data"]["loader"], "native");
}

#[test]
fn a_vault_is_tied_to_its_multisig_only_by_derivation() {
    let node = demo_node();
    let control = |authority: &str| {
        set_upgrade_authority(&node, Some(authority));
        mention(&node, &[authority, SQUAD, SQUADS]);
        finding(&node_report(node.url(), PROGRAM), "solana.control").clone()
    };
    let stranger = control(&derive(SQUADS, &[b"not a vault"]));
    assert_eq!(
        (kinds(&stranger), &stranger["data"]["keys"]),
        (vec![&json!("program"), &json!("program_address")], &json!([]))
    );

    let vault = control(&derive(SQUADS, &[b"multisig", &bytes(SQUAD), b"vault", &[2]]));
    assert_eq!(kinds(&vault), ["program", "squads_vault", "squads_multisig", "key", "key", "key"]);
    let title =
        format!("It is controlled by the 2-of-3 Squads multisig {SQUAD} (time lock: 1 day), with 3 keys at the end");
    assert_eq!(vault["title"], title);
}

#[test]
fn a_config_authority_stands_above_the_voters() {
    let mut data = demo_data(SQUAD);
    data[40..72].copy_from_slice(&bytes(ISSUER));
    let report = snapshot_report(SQUAD, SQUADS, 1, &data);
    let control = finding(&report, "solana.control");
    assert_eq!(control["title"], format!("It needs 2 of its 3 voters, but the key {ISSUER} can replace them"));
    assert_eq!(control["severity"], "medium");
}

#[test]
fn a_token_multisig_binds_only_where_its_token_program_counts() {
    let report = demo_report(GOVERNED_MINT);
    let control = finding(&report, "solana.control");
    assert_eq!((kinds(control).len(), &control["severity"]), (5, &json!("info")));
    let multisig = &control["data"]["nodes"][1];
    assert_eq!((&multisig["kind"], &multisig["threshold"]), (&json!("token_multisig"), &json!(2)));
    assert_eq!(finding(&report, "solana.metadata")["data"]["holders"], json!([ISSUER]));

    let node = demo_node();
    set_upgrade_authority(&node, multisig["address"].as_str());
    let report = node_report(node.url(), PROGRAM);
    assert_eq!(finding(&report, "solana.control")["data"]["nodes"][1]["unbound_roles"], json!(["upgrade authority"]));
}

#[test]
fn stake_nonce_and_lookup_accounts_are_read_as_the_node_reads_them() {
    let node = demo_node();
    let cases: [(_, _, &[_]); 3] = [
        (
            "DemoStake1111111111111111111111111111111111",
            "stake",
            &[
                ("withdrawer", "/meta/authorized/withdrawer"),
                ("staker", "/meta/authorized/staker"),
                ("vote_account", "/stake/delegation/voter"),
                ("stake", "/stake/delegation/stake"),
            ],
        ),
        (
            "DemoNonce1111111111111111111111111111111111",
            "nonce",
            &[("authority", "/authority"), ("nonce", "/blockhash")],
        ),
        (
            "DemoLookup111111111111111111111111111111111",
            "lookup_table",
            &[("authority", "/authority"), ("addresses", "/addresses")],
        ),
    ];
    for (address, kind, fields) in cases {
        let (report, theirs) = (node_report(node.url(), address), parsed(&node, address));
        let ours = &finding(&report, "solana.account")["data"];
        assert_eq!(ours["kind"], kind);
        for (field, pointer) in fields {
            assert_eq!(Some(&ours["state"][field]), theirs.pointer(pointer), "{field} in {theirs:#}");
        }
        assert!(finding(&report, "solana.control")["data"]["keys"].as_array().unwrap().contains(&json!(ISSUER)));
    }
}

#[test]
fn a_wallet_that_was_assigned_to_a_program_is_called_so() {
    let report = snapshot_report(WALLET, PROGRAM, SOL, &[]);
    let account = finding(&report, "solana.account");
    assert_eq!((&account["data"]["kind"], &account["severity"]), (&json!("assigned_wallet"), &json!("high")));
}
