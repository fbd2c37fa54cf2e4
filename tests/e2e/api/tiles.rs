use inquest_tests::{Inquest, verify_with_go};
use serde_json::json;

#[test]
fn go_rebuilds_the_signed_tree_from_the_public_tiles() {
    let served = Inquest::new().serve_with(&["--rate", "0"]);
    let (prefix, key) = (format!("{}/v1/log", served.url), served.get("", "/v1/log/key").text());
    served.account("alice", "run");
    // Past one full tile, so that there is a second level.
    for _ in 0..260 {
        served.post(&served.admin, "/v1/accounts/alice/credits", &json!({"amount": 1})).is(200);
    }
    let size = served.inquest.json(&["log", "audit"])["leaves"].as_u64().unwrap();
    verify_with_go(&["tiles", &key, &prefix]).exits(0).says(&format!("all {size} entries are in the tree"));
    assert_eq!(
        served.get("", "/v1/log/tile/0/000").header("cache-control"),
        Some("public, max-age=31536000, immutable")
    );
    for absent in ["0/001", &format!("0/001.p/{}", size - 255), "1/000.p/2", "8/0/000", "entries/001"] {
        served.get("", &format!("/v1/log/tile/{absent}")).fails(404, "not_found");
    }
}
