use inquest_policies::{Address, SolanaAddress};
use proptest::{prelude::*, test_runner::RngSeed};

use super::{Sheet, cells::network_in, grid};
use crate::render::escape_cell;

const A: &str = "0xC02aaA39b223FE8D0A0e5C4F27eAD9083C756Cc2";
const B: &str = "0xA0b86991c6218b36c1d19D4a2e9Eb0cE3606eB48";

fn parse(text: &str, column: Option<&str>) -> Result<Sheet, String> {
    Sheet::parse(&text.replace("$A", A).replace("$B", B), column, None).map_err(|error| error.message)
}

/// Each row as `NUMBER SUBJECT NETWORK`, or `NUMBER !` if it is faulty.
fn rows(text: &str, column: Option<&str>) -> String {
    let rows = parse(text, column).unwrap().rows.into_iter().map(|row| match row.job {
        Ok(job) => format!("{} {} {}", row.record.number, job.subject, job.network.unwrap_or_default()),
        Err(_) => format!("{} !", row.record.number),
    });
    rows.map(|row| row.trim().replace(A, "A").replace(B, "B")).collect::<Vec<_>>().join(", ")
}

#[test]
fn usual_layouts_give_their_rows() {
    for (text, expected) in [
        ("$A\n\n$B", "1 A, 3 B"),
        ("\r\n\r\n$A,\r\n$B,\r\n", "3 A, 4 B"),
        ("$A\r\r$B\r", "1 A, 3 B"),
        ("0x12\n$A\n# old ones\nVitalik.eth", "1 !, 2 A, 4 vitalik.eth"),
        ("Tokens to review\nAddress\nTBD\n$A", "3 !, 4 A"),
        ("Review, Q4;;\n;;\nName;Contract;Chain\nx, y;$A;Base\n;;\nz;$B;\nTotal;;2", "4 A base, 6 B, 7 !"),
        ("Tokens;\nAdresse;Netzwerk\n$A;Base Mainnet\n$B;Polygon", "3 A base, 4 !"),
        ("sep=;\r\naddress;note\r\n$A;1,5", "2 A"),
        ("$A\teth\n$B\t8453", "1 A ethereum, 2 B base"),
        ("oops,base\n$A,base", "1 !, 2 A base"),
        ("wallet,currency\n$A,ETH", "2 A"),
        ("address,chain,chain id\n$A,Base,8453\n$B,Base,1\neth:$A,base,", "2 A base, 3 !, 4 !"),
        ("address,note\n$A,\"two\nlines\"\n=\"$B\",", "2 A, 3 B"),
        ("address,note\n$A,\"never closed\n$B,x\n\n$A,\"y\"\n$B,", "2 A, 3 B, 5 A, 6 B"),
        ("address,chain\n$A,base\naddress,chain\n$B,eth", "2 A base, 4 B ethereum"),
        ("Made by,$B\nchain,address\neth,$A", "1 !, 3 A ethereum"),
        ("https://basescan.org/token/$A#code;x\nhttps://etherscan.io/token/$B?a=1;y", "1 A base, 2 B ethereum"),
    ] {
        assert_eq!(rows(text, None), expected, "{text:?}");
    }
}

#[test]
fn a_bad_first_row_is_taken_for_neither_a_header_nor_a_title() {
    let bad = ["oops", "TBD", "n/a", "#N/A", "#REF!", "-", "12345", "not an address", "invalid_address", "WETH at $B"];
    for cell in bad {
        for list in ["@\n$A", "USD Coin,@\nWETH,$A", "@;Scam token\n$A;WETH", "1,@,x\n2,$A,y", "@,n/a\n$A,5"] {
            let list = list.replace('@', cell);
            assert_eq!(rows(&list, None), "1 !, 2 A", "{list:?}");
        }
    }
    for (list, expected) in [
        ("Scam token,\nWETH,$A", "1 !, 2 A"),
        ("oops\nagain\n$A", "1 !, 2 !, 3 A"),
        ("My watchlist\noops\n$A", "2 !, 3 A"),
        ("$A\noops\nwallet\n$B", "1 A, 2 !, 4 B"),
    ] {
        assert_eq!(rows(list, None), expected, "{list:?}");
    }
    assert!(parse("oops\n$A", None).unwrap().notes[0].contains("row 1 counts as data"));
}

#[test]
fn a_header_or_a_title_is_known_by_its_words_or_by_the_values_below_it() {
    for list in [
        "tokenAddress\n$A",
        "Dirección\n$A",
        "地址\n$A",
        "Holder,Share\n$A,high",
        "Name,Where\nWETH,$A",
        "Kto,Ile\n$A,5",
        "Exported,2027-01-04\nWETH,$A",
        "What Ann sent on Monday\n$A",
        "#mine\n$A",
        "```csv\n$A\n```",
    ] {
        assert_eq!(rows(list, None), "2 A", "{list:?}");
    }
}

#[test]
fn two_columns_of_addresses_need_a_choice() {
    let text = "Owner\nToken,Owner\n$A,$B";
    assert_eq!(parse(text, None).unwrap_err(), r#"the addresses could be in column 1 ("Token") or column 2 ("Owner")"#);
    assert_eq!([rows(text, Some("owner")), rows(text, Some("1"))], ["3 B", "3 A"]);
    assert_eq!(parse(text, Some("3")).unwrap_err(), r#"there is no column "3""#);
    assert!(parse("Token;Owner\n1,09708E+48;$B", None).unwrap_err().contains("could be in"));
    assert_eq!(rows(&format!("Token,Transaction\n$A,0x{}", "ab".repeat(32)), None), "2 A");
}

#[test]
fn an_address_that_became_a_number_is_named() {
    for number in ["1.09708E+48", "1,09708E+48", "1097080000000000000000000000000000000000", "57005"] {
        let sheet = parse(&format!("$A\n{number}"), None).unwrap();
        assert!(sheet.rows[1].job.as_ref().unwrap_err().message.contains("spreadsheet"), "{number}");
    }
    assert_eq!(rows(&"1".repeat(32), None), format!("1 {}", "1".repeat(32)));
}

#[test]
fn a_row_that_hides_others_between_stray_quotes_fails() {
    assert_eq!(rows("$A,\"x\n$B,y\n$B,\"z\n", None), "1 !");
}

#[test]
fn a_column_with_a_few_networks_is_ambiguous_until_its_heading_tells() {
    let list = |heading| format!("Address;{heading}\n$A;Kinto\n$B;Ronin Saigon\n$A;Base");
    assert!(parse(&list("Deployed on"), None).unwrap_err().contains("column 2 (\"Deployed on\") names networks"));
    assert_eq!(rows(&list("Network"), None), "2 !, 3 !, 4 A base");
    assert_eq!(rows(&list("Note"), None), "2 A, 3 B, 4 A");
}

#[test]
fn networks_are_read_as_people_write_them_and_never_guessed() {
    for (id, names) in [
        ("ethereum", ["ETH", "Ethereum Mainnet", "Ethereum (ETH)", "1"]),
        ("base", ["BASE", "base_mainnet", "eip155:8453", "0x2105"]),
        ("solana", ["SOL", "Solana Mainnet Beta", "mainnet-beta", "Solana network"]),
        ("base-sepolia", ["Base Sepolia", "Base (Sepolia)", "Base Sepolia Testnet", "84532"]),
        ("robinhood-testnet", ["Robinhood Chain testnet", "robinhood testnet", "Robinhood Sepolia", "46630"]),
    ] {
        names.iter().for_each(|name| assert_eq!(network_in(name).unwrap().unwrap().id, id, "{name}"));
    }
    for name in ["Base testnet", "Ethereum Classic", "Ethereum (Goerli)", "Base / Ethereum", "BNB Chain", "56", "chain"]
    {
        assert!(network_in(name).is_err(), "{name}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(9), failure_persistence: None, cases: 128, ..Default::default() })]

    #[test]
    fn a_saved_sheet_gives_back_every_row(
        lines in prop::collection::vec((any::<[u8; 32]>(), "[x-z,;\t\"\n =é]{0,8}", 0..3_usize), 1..8),
        delimiter in prop::sample::select(vec![",", ";", "\t"]),
        ending in prop::sample::select(vec!["\n", "\r\n", "\r"]),
        titles in 0..3_usize,
        has_header: bool,
    ) {
        let mut saved = vec![format!("Review of 4 January{delimiter}"); titles];
        saved.extend(has_header.then(|| ["Note", "Address", "Chain"].join(delimiter)));
        let mut expected = Vec::new();
        for (bytes, note, blanks) in lines {
            saved.extend([String::new(), delimiter.repeat(2)].into_iter().take(blanks));
            let (address, network) = match bytes.first_chunk::<20>().filter(|bytes| bytes[0] % 2 == 0) {
                Some(bytes) => (Address::Evm((*bytes).into()), "base"),
                None => (Address::Solana(SolanaAddress(bytes)), "solana"),
            };
            saved.push([format!("\"{}\"", note.replace('"', "\"\"")), address.to_string(), network.into()].join(delimiter));
            expected.push((saved.len(), note.trim().to_owned(), address.to_string(), Some(network.to_owned())));
        }
        let read = Sheet::parse(&saved.join(ending), None, None).unwrap().rows.into_iter().map(|row| {
            let job = row.job.unwrap();
            (row.record.number, row.record.cell(0).to_owned(), job.subject, job.network)
        });
        prop_assert_eq!(read.collect::<Vec<_>>(), expected);
    }

    #[test]
    fn every_row_with_content_is_in_the_table_or_in_a_note(text in "(\\$A|address|base|# |x|1E\\+47|[,;\t\"\r\n\n]){0,30}") {
        if let Ok(sheet) = parse(&text, None) {
            for record in grid::split(&text.replace("$A", A), usize::MAX).1 {
                let is_noted = sheet.notes.iter().any(|note| note.starts_with(&format!("Row {} is", record.number)));
                prop_assert_ne!(is_noted, sheet.rows.iter().any(|row| row.record == record));
            }
        }
    }

    #[test]
    fn no_cell_starts_a_formula_wherever_it_is_split(text in "[=+@a,;\t\r\n\" \u{feff}＝-]{0,12}") {
        for part in escape_cell(&text).split([',', ';', '\t', '\r', '\n']) {
            prop_assert!(!part.trim_start_matches([' ', '"', '\u{feff}']).starts_with(['=', '+', '-', '@', '＝']), "{}", part);
        }
    }
}
