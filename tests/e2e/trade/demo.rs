//! The demo network shows what its table in the docs says.

use inquest_tests::{Inquest, finding};
use serde_json::{Value, json};

use super::verdict;
use crate::fixtures::WALLET;

fn complete_report(subject: &str) -> Value {
    let report = Inquest::new().json(&["report", subject, "--network", "demo"]);
    let open = report["findings"].as_array().unwrap().iter().filter(|finding| finding["outcome"] == "not_checked");
    assert_eq!(report["status"], "complete", "{subject}: {}", open.cloned().collect::<Value>());
    report
}

#[test]
fn each_demo_subject_has_a_complete_report() {
    for (last, is_sellable, sell_tax, liquidity) in [
        (1, true, Some(0), "withdrawable"),
        (2, true, Some(0), "burnt"),
        (3, false, None, "withdrawable"),
        (4, true, Some(200), "withdrawable"),
    ] {
        let report = complete_report(&format!("0xde30{last:036}"));
        assert_eq!(verdict(&report, is_sellable)["data"]["sell_tax_bps"], json!(sell_tax));
        assert_eq!(finding(&report, "evm.liquidity")["data"]["status"], liquidity);
    }
    complete_report(WALLET);
}
