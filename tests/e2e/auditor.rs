//! A stranger with a bundle and a key follows one finding to its bytes.

use inquest_tests::Inquest;
use serde_json::Value;
use sha2::{Digest, Sha256};

const PROXY: &str = "0xde30000000000000000000000000000000000004";
/// EIP-1967's slot, and what the demo network's script put there.
const IMPLEMENTATION_SLOT: &str = "0x360894a13ba1a3210667c828492db98dca3e2076cc3735a920a3ca505d382bbc";
const IMPLEMENTATION: &str = "000000000000000000000000de300000000000000000000000000000000000c1";

#[test]
fn a_finding_leads_to_its_place_in_a_bulk_reply_with_no_data_folder() {
    let operator = Inquest::new();
    let bundle = operator.read(&operator.export(&operator.json(&["report", PROXY, "--network", "demo"])));
    let empty = tempfile::tempdir().unwrap();
    let auditor = Inquest::new().with_env("INQUEST_HOME", empty.path().join("home").to_str().unwrap());
    auditor.write("run.json", &bundle);
    auditor.write("key.txt", operator.run(&["log", "key"]).stdout);
    let verify = |more: &[&str]| auditor.run(&[&["verify", "run.json", "--key", "key.txt"], more].concat());

    let followed = verify(&["--finding", "evm.proxy", "--json"]).exits(0).json();
    let cited = followed["findings"][0]["items"].as_array().unwrap().iter();
    let mut values =
        cited.flat_map(|it| it["values"].as_array().unwrap().iter().map(move |value| (&it["item"], value)));
    let is_the_slot = |value: &Value| value["what"].as_str().unwrap().contains(IMPLEMENTATION_SLOT);
    let (item, value) = values.find(|(_, value)| is_the_slot(value)).unwrap();
    let id = item["id"].as_str().unwrap();
    let [start, end] = ["start", "end"].map(|edge| value["bytes"][edge].as_u64().unwrap() as usize);

    let reply = verify(&["--item", id, "--raw"]).exits(0).stdout;
    assert_eq!(&reply[start..end], IMPLEMENTATION);
    assert_eq!(hex::encode(Sha256::digest(&reply)), item["sha256"]);
    verify(&["--item", id]).exits(0).says(&IMPLEMENTATION_SLOT[2..]);
    verify(&["--finding", "eip-1967 PROXY"]).exits(0).says("Verified").says(&format!("(offset {start}, length 64)"));
    let by_word = verify(&["--finding", "upgrade", "--json"]).exits(0).json();
    assert!(by_word["findings"].as_array().unwrap().iter().any(|it| it["finding"]["check"] == "evm.power.upgrade"));
    auditor.run(&["verify", "run.json", "--key", "key.tx"]).exits(2).says("names no file");
    verify(&["--finding", "nothing like it"]).exits(2).says("evm.proxy");
    verify(&["--item", "e999"]).exits(2).says("no item e999");
    auditor.run(&["evidence", "show", "run.json", id]).exits(2).says("inquest verify");

    auditor.write("run.json", bundle.replace(IMPLEMENTATION, &IMPLEMENTATION.replace("c1", "c9")));
    assert_eq!(verify(&["--item", id, "--raw"]).exits(1).stdout, "");
    assert!(empty.path().read_dir().unwrap().next().is_none());
}

#[test]
fn every_place_of_a_bulk_reply_points_at_its_own_value() {
    let inquest = Inquest::new();
    let file = inquest.export(&inquest.json(&["report", PROXY, "--network", "demo"]));
    let bundle: Value = serde_json::from_str(&inquest.read(&file)).unwrap();
    let genesis = std::fs::read_to_string(inquest_tests::workspace().join("platform/snapshot/data/demo.json")).unwrap();
    let alloc = &serde_json::from_str::<Value>(&genesis.to_lowercase()).unwrap()["alloc"];
    let followed = inquest.json(&["verify", &file, "--finding", "evm.trade"]);
    let mut accounts = 0;
    for cited in followed["findings"][0]["items"].as_array().unwrap() {
        let item = bundle["items"].as_array().unwrap().iter().find(|item| item["id"] == cited["item"]["id"]).unwrap();
        for value in cited["values"].as_array().unwrap().iter().filter(|value| value["place"].is_u64()) {
            let [start, end] = ["start", "end"].map(|edge| value["bytes"][edge].as_u64().unwrap() as usize);
            let (digits, what) =
                (&item["body"].as_str().unwrap()[start..end], value["what"].as_str().unwrap().to_lowercase());
            match what.split(' ').collect::<Vec<_>>()[..] {
                ["slot", slot, "of", address] => {
                    let stored = alloc[address]["storage"][format!("0x{:0>64}", &slot[2..])].as_str().unwrap_or("0x");
                    assert_eq!(digits, format!("{:0>64}", &stored[2..]), "{what}");
                }
                [.., address] => {
                    assert_eq!(digits[128..], alloc[address]["code"].as_str().unwrap_or("0x")[2..], "{what}");
                    accounts += 1;
                }
                [] => unreachable!(),
            }
        }
    }
    assert!(accounts > 1);
}
