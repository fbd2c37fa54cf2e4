//! `inquest report --batch`, as an analyst with a spreadsheet uses it.

mod resuming;

use std::{
    collections::HashMap,
    fs,
    process::{Command, Stdio},
};

use inquest_tests::{Anvil, Inquest, Proxy, checksummed, dead_url};
use serde_json::{Value, json};

use crate::fixtures::{STRANGER, TOKEN, WALLET, assert_holds, demo_genesis};

const CLEAN: &str = "0xde30000000000000000000000000000000000002";
const HONEYPOT: &str = "0xde30000000000000000000000000000000000003";
const MINT: &str = "DemoMint11111111111111111111111111111111111";

type Row = HashMap<String, String>;

fn rows(table: &str, delimiter: u8) -> Vec<Row> {
    let table = table.strip_prefix('\u{feff}').unwrap();
    let mut reader = csv::ReaderBuilder::new().delimiter(delimiter).from_reader(table.as_bytes());
    reader.deserialize().map(Result::unwrap).collect()
}

fn cells(row: &Row, headings: &str) -> String {
    headings.split(',').map(|heading| row[heading].as_str()).collect::<Vec<_>>().join(",")
}

fn column(table: &Value, field: &str) -> Vec<Value> {
    table["rows"].as_array().unwrap().iter().map(|row| row[field].clone()).collect()
}

fn wallet(number: u8) -> String {
    format!("0x{}", hex::encode([number; 20]))
}

fn stored_runs(inquest: &Inquest) -> i64 {
    inquest.storage().query::<(i64,)>("SELECT count(*) FROM runs")[0].0
}

#[test]
fn an_export_gives_a_row_for_each_row_and_a_bad_one_stops_nothing() {
    let inquest = Inquest::new();
    let sheet = [
        "Tokens to review;;".to_owned(),
        ";;".into(),
        "Name;Contract address;Chain".into(),
        format!("Münze;{HONEYPOT};Demo"),
        String::new(),
        format!("mint;{MINT};Demo Solana"),
        "mangled;1,26847E+48;Demo".into(),
        format!("again;demo:{};", checksummed(HONEYPOT)),
        format!("wallet;{WALLET};demo"),
        format!("elsewhere;{TOKEN};Polygon"),
    ];
    inquest.write("list.csv", sheet.join("\r\n"));
    let ran = inquest.run(&["report", "--batch", "list.csv", "-o", "out.csv"]).exits(1);
    ran.says(r#"Row 1 is left out: "Tokens to review""#)
        .says("3 of 3 distinct addresses done")
        .says("3 complete, 1 partial, 2 failed");

    let [honeypot, mint, mangled, again, wallet, elsewhere] = &rows(&inquest.read("out.csv"), b';')[..] else {
        panic!()
    };
    assert_eq!(
        cells(honeypot, "row,input Name,network,kind,name,status,highest_severity,mint,restrict,sellable,sell_tax_bps"),
        "4,Münze,demo,token,Honeypot Token,complete,critical,not_found,found: high,no,not_checked"
    );
    assert_eq!(cells(honeypot, "total_supply,liquidity,not_checked"), "1000000 tokens,withdrawable,nothing");
    assert_eq!(
        cells(mint, "row,symbol,status,highest_severity,seize,sellable,liquidity"),
        "6,DEMO,partial,high or above,found: high,not_checked,withdrawable"
    );
    assert_holds(&mint["not_checked"], "Whether a holder can transfer it");
    assert_eq!(cells(again, "row,same_as_row,run"), format!("8,4,{}", honeypot["run"]));
    assert_eq!(cells(wallet, "kind,mint,balance"), "wallet,not_applicable,12.5 ETH");
    for (row, cause) in [(mangled, "turned the address into"), (elsewhere, "no network named \"Polygon\"")] {
        assert_holds(&row["error"], cause);
        assert_eq!(row["status"], "failed");
        for heading in ["highest_severity", "mint", "upgrade", "sellable", "liquidity", "findings"] {
            assert_eq!(row[heading], "not_checked");
        }
    }
    assert_eq!(stored_runs(&inquest), 3);
    inquest.run(&["evidence", "show", &honeypot["run"]]).exits(0).says("It is a honeypot");
}

#[test]
fn no_name_or_note_becomes_a_formula_and_amounts_stay_exact() {
    let (anvil, inquest) = (Anvil::start(), Inquest::new());
    let (name, supply) = ("=HYPERLINK(\"x\");=1+1\n", "123456789012345678901234567890");
    let token = anvil.deploy("LabelledToken", &[&hex::encode(name), &hex::encode("@A1"), "18", supply]);
    let list = format!("address,=heading,id\n{token},+1+1,12345678901234567890");
    let arguments = ["report", "--batch", "-", "--rpc", anvil.url()];
    let table = rows(&inquest.run_with_input(&arguments, &list).exits(0).stdout, b',');
    assert_eq!(table[0]["name"], r#"'=HYPERLINK("x");'=1+1\n"#);
    assert_eq!(cells(&table[0], "symbol,'=heading,id"), "'@A1,'+1+1,'12345678901234567890");
    assert_eq!(table[0]["total_supply"], "123456789012.34567890123456789 tokens");
    // It has no balances to experiment on, which is not the same as having no powers.
    assert_eq!(cells(&table[0], "mint,sellable"), "not_checked,not_checked");

    let table = inquest.run_with_input(&[&arguments[..], &["--json"]].concat(), &list).exits(0).json();
    assert_eq!([&table["rows"][0]["name"], &table["rows"][0]["input"]["=heading"]], [name, "+1+1"]);
}

#[test]
fn the_exit_code_is_that_of_the_whole_list() {
    let inquest = Inquest::new();
    let mint = format!("demo-solana:{MINT}");
    for (list, options, code) in [
        ([CLEAN, &mint], "--json", 0),
        ([CLEAN, CLEAN], "--fail-on critical", 0),
        ([CLEAN, &mint], "--fail-on critical", 4),
        ([CLEAN, &mint], "--fail-on critical --allow-partial", 0),
        ([CLEAN, "0x12"], "--fail-on critical --allow-partial", 1),
        ([HONEYPOT, "0x12"], "--fail-on critical", 3),
    ] {
        let arguments: Vec<_> = "report --batch - -n demo".split(' ').chain(options.split(' ')).collect();
        inquest.run_with_input(&arguments, &list.join("\n")).exits(code);
    }
}

#[test]
fn a_server_makes_the_runs_and_its_refusal_is_told_once() {
    let served = Inquest::new().serve();
    let (arguments, list) = (["report", "--batch", "-", "--json"], format!("{TOKEN},demo\n{MINT},demo-solana"));
    let table = served.run_with_input(&served.admin, &arguments, &list).exits(0).json();
    assert_eq!(column(&table, "mint"), ["found: high"; 2]);
    served.get(&served.admin, &format!("/v1/runs/{}", table["rows"][0]["run"].as_str().unwrap())).is(200);
    assert_eq!(served.run_with_input("", &arguments, &list).exits(2).json()["error"]["code"], "unauthenticated");
}

#[test]
fn a_guest_gets_a_table_from_a_server_that_lets_guests_in() {
    let served = Inquest::new().with_config("[guests]\nenabled = true\n").serve();
    let table = served.run_with_input("", &["report", "--batch", "-", "-n", "demo", "--json"], WALLET).exits(0).json();
    assert_eq!(column(&table, "kind"), ["wallet"]);
}

#[test]
fn rows_share_what_the_given_node_has_answered() {
    let (anvil, inquest, subject) = (Anvil::start(), Inquest::new(), wallet(0xc1));
    let proxy = Proxy::start(anvil.url());
    let pinned_reads = |list: &str| {
        proxy.clear();
        inquest.run_with_input(&["report", "--batch", "-", "--rpc", proxy.url(), "--jobs", "1"], list).exits(0);
        // What is read at a block's hash cannot change.
        proxy.calls().iter().filter(|call| call["params"].to_string().contains("blockHash")).count()
    };
    let alone = pinned_reads(&subject);
    // Only one of them names its network, so each has a run of its own.
    assert_eq!(pinned_reads(&format!("{subject}\nlocal:{subject}")), alone);
    assert_ne!(alone, 0);
    assert_eq!(stored_runs(&inquest), 3);
}

#[test]
fn a_snapshot_is_read_once_for_all_rows() {
    let inquest = Inquest::new();
    inquest.write("list.txt", [TOKEN, WALLET].join("\n"));
    let arguments = ["report", "--batch", "list.txt", "--snapshot", "/dev/stdin", "--json"];
    let table = inquest.run_with_input(&arguments, &demo_genesis(8453).to_string()).exits(0).json();
    assert_eq!(column(&table, "kind"), ["token", "wallet"]);
}

#[test]
fn a_bad_first_row_of_a_list_without_a_header_fails_in_the_table() {
    let arguments = ["report", "--batch", "-", "-n", "demo", "--json"];
    let table = Inquest::new().run_with_input(&arguments, &format!("Ann,TBD\nBob,{WALLET}")).exits(1).json();
    assert_eq!(column(&table, "status"), ["failed", "complete"]);
}

#[test]
fn a_terminal_gets_a_table_and_an_unreachable_node_no_clean_row() {
    let inquest = Inquest::new().with_upstreams("local", json!([dead_url()]));
    let list = inquest.write("list.txt", format!("demo:{HONEYPOT}\nlocal:{STRANGER}"));
    let own = inquest.command(&[]);
    let mut script = Command::new("script");
    script.args(["-qc", &format!("{:?} report --batch {list:?}", own.get_program()), "/dev/null"]);
    script.envs(own.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let shown = String::from_utf8(script.stdin(Stdio::null()).output().unwrap().stdout).unwrap();
    let shown = shown.split_whitespace().collect::<Vec<_>>().join(" ");
    assert_holds(&shown, r#"demo "HONEY" complete critical honeypot, restrict"#);
    assert_holds(&shown, "local not_checked failed not_checked not_checked Row 2 failed:");
}

#[test]
fn what_cannot_be_a_batch_is_refused_by_name() {
    let inquest = Inquest::new();
    let list = format!("Token,Owner\n{TOKEN},{WALLET}");
    let path = inquest.write("list.csv", &list);
    fs::hard_link(&path, path.with_file_name("link.csv")).unwrap();
    inquest.write("list.xlsx", b"PK\x03\x04\x14\0");
    inquest.write("empty.csv", "Token,Owner\n");
    for (arguments, cause) in [
        ("list.csv", r#"column 1 ("Token") or column 2 ("Owner")"#),
        ("list.csv --column holder", "no column"),
        ("list.csv --column owner -o link.csv", "overwritten"),
        ("list.csv --column owner -o out.xlsx", "-o writes CSV"),
        ("list.xlsx", "CSV UTF-8"),
        ("empty.csv", "no row holds an address"),
        ("absent.csv", "cannot read absent.csv"),
        ("list.csv --column owner --rpc nowhere", "--rpc"),
        ("list.csv --column owner --snapshot empty.csv", "not a usable snapshot"),
        ("list.csv 0x12", "cannot be used with"),
    ] {
        let arguments: Vec<_> = "report -n demo --batch".split(' ').chain(arguments.split(' ')).collect();
        assert_holds(inquest.error(&arguments, 2), cause);
    }
    assert_eq!(inquest.read("list.csv"), list);
    let table = inquest.json(&["report", "-n", "demo", "--batch", "list.csv", "--column", "owner"]);
    assert_eq!(column(&table, "kind"), ["wallet"]);
}
