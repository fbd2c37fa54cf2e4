//! What notifies, and what a notification holds.

use inquest_tests::Smtp;

use super::*;

fn verified_mailbox(tower: &Tower, smtp: &Smtp) -> Value {
    let added = tower.cli(&["destination", "add", "owner@example.com"]);
    assert_eq!(added["error"], Value::Null);
    let code = code_in(smtp.messages().last().unwrap()["text"].as_str().unwrap(), id(&added));
    tower.cli(&["destination", "verify", id(&added), &code])
}

#[test]
fn an_upgrade_gives_one_notification_at_each_verified_destination() {
    let smtp = Smtp::start();
    let tower = Tower::start(&smtp.config());
    let (hook, mailbox) = (tower.verified(&url("/in")), verified_mailbox(&tower, &smtp));
    let (other_hook, other_mailbox) =
        (tower.challenged(&url("/other")).0, tower.cli(&["destination", "add", "other@example.com"]));
    let (proxy, next) = (tower.anvil.deploy("UpgradeUups", &[]), tower.anvil.deploy("UupsCoinLogic", &[]));
    let to = [&hook, &mailbox, &other_hook, &other_mailbox].map(|it| ["--to", id(it)]).concat();
    let watch = tower.watch("inquest/address", &format!("address={proxy}"), &to);

    tower.anvil.mine(3);
    assert_eq!(tower.tick(&watch)["changes"], json!([]));
    tower.anvil.send(&proxy, "upgradeToAndCall(address,bytes)", &[&next, "0x"]);
    let changed = tower.tick(&watch);
    tower.anvil.mine(3);
    assert_eq!(tower.tick(&watch)["outcome"], "unchanged");

    let deliveries = tower.settled(&watch);
    assert_eq!(deliveries.iter().map(|it| &it["status"]).collect::<Vec<_>>(), ["delivered"; 2]);
    let [request] = tower.received("/in").try_into().ok().unwrap();
    assert!(request.is_signed_with(hook["secret"].as_str().unwrap()));
    assert!(!request.is_signed_with(other_hook["secret"].as_str().unwrap()));
    let notice = body(&request);
    assert_eq!((&notice["type"], &notice["data"]["run"]), (&json!("watch.changed"), &changed["run"]));
    let upgrade = notice["data"]["changes"].as_array().unwrap().iter().find(|it| it["check"] == "evm.proxy").unwrap();
    assert_eq!(upgrade["after"]["substance"]["implementation"].as_str().unwrap().to_lowercase(), next);

    let run = changed["run"].as_str().unwrap();
    let report = tower.served.get(&tower.key, &format!("/v1/runs/{run}")).is(200);
    let cited = |items: &Value| {
        items.as_array().unwrap().iter().find(|it| it["id"] == upgrade["after"]["evidence"][0]).cloned()
    };
    let item = cited(&notice["data"]["evidence"]).unwrap();
    assert_eq!(Some(&item), cited(&report["evidence"]).as_ref());
    tower.served.inquest.write("bundle.json", tower.served.get(&tower.key, &format!("/v1/runs/{run}/bundle")).body);
    assert_eq!(tower.served.inquest.json(&["verify", "bundle.json"])["replayed"], true);

    let [_, other_challenge, mail] = smtp.messages().try_into().unwrap();
    assert_eq!(
        (&other_challenge["recipients"], &mail["recipients"]),
        (&json!(["other@example.com"]), &json!(["owner@example.com"]))
    );
    let text = mail["text"].as_str().unwrap().to_lowercase();
    assert!([&next, run, item["sha256"].as_str().unwrap()].iter().all(|part| text.contains(part)), "{text}");
    assert!(deliveries.iter().any(|it| mail["messageId"] == format!("<{}@example.com>", id(it))));
    assert!(tower.received("/other").is_empty());
    tower.served.run(&tower.key, &["watch", "show", &watch]).says("is unverified, and gets nothing");
}

#[test]
fn a_check_that_cannot_be_made_is_told_as_that_and_hides_no_change() {
    let tower = Tower::start("");
    let watch = tower.watch_name(&["--to", id(&tower.verified(&url("/in")))]);
    let kinds = |name: Option<&str>| {
        name.map_or_else(|| tower.anvil.set_code(SUBJECT, "0x5f5ffd"), |name| tower.rename(name));
        let mut kinds: Vec<_> =
            tower.tick(&watch)["changes"].as_array().unwrap().iter().map(|it| it["kind"].clone()).collect();
        kinds.dedup();
        kinds
    };
    assert_eq!(kinds(None), ["not_checked"]);
    assert!(tower.cli(&["show", &watch])["not_checked"].as_array().unwrap().contains(&json!("name.is")));
    assert!(kinds(None).is_empty() && kinds(Some("First")).is_empty());
    assert_eq!(kinds(None), ["not_checked"]);
    assert_eq!(kinds(Some("Second")), ["changed"]);
    assert_eq!(tower.told(&watch), ["watch.not_checked", "watch.not_checked", "watch.changed"]);
    tower.served.run(&tower.key, &["watch", "history", &watch]).says("was: It is First");
}

#[test]
fn mail_that_is_refused_for_good_is_tried_once_and_disables_nothing() {
    let smtp = Smtp::start();
    let mut tower = Tower::start(&smtp.config());
    let watch = tower.watch_name(&["--to", id(&verified_mailbox(&tower, &smtp))]);
    let file = tower.served.inquest.home().join("config.toml");
    std::fs::write(&file, std::fs::read_to_string(&file).unwrap().replace("password = \"", "password = \"not "))
        .unwrap();
    tower.served.restart();
    tower.rename("Second");
    tower.tick(&watch);

    let [delivery] = tower.settled(&watch).try_into().unwrap();
    assert_eq!((&delivery["status"], &delivery["attempts"]), (&json!("failed"), &json!(1)));
    assert!(delivery["error"].as_str().unwrap().contains("535"), "{delivery:#}");
    assert_eq!(tower.cli(&["destination", "list"])[0]["status"], "verified");
}

#[test]
fn chain_text_stays_text_in_chat_and_mail() {
    let smtp = Smtp::start();
    let tower = Tower::start(&smtp.config());
    let (slack, discord) =
        (tower.verified("https://hooks.slack.com/services/T"), tower.verified("https://discord.com/api/webhooks/1"));
    let mailbox = verified_mailbox(&tower, &smtp);
    let watch = tower.watch_name(&[&slack, &discord, &mailbox].map(|it| ["--to", id(it)]).concat());
    tower.rename("<!channel> ``` @everyone\r\nBcc: b@example.com\r\n.\r\n<b>");
    tower.tick(&watch);
    tower.settled(&watch);

    let section = &body(&tower.received("/services/T")[0])["blocks"][0]["text"];
    assert_eq!(section["type"], "plain_text");
    assert!(section["text"].as_str().unwrap().contains("&lt;!channel&gt;"));
    let message = body(&tower.received("/api/webhooks/1?wait=true")[0]);
    let content = message["content"].as_str().unwrap();
    assert_eq!(message["allowed_mentions"], json!({"parse": []}));
    assert!(
        content.starts_with("```") && content.contains("@everyone") && content.matches('`').count() == 6,
        "{content}"
    );
    let [challenge, mail] = smtp.messages().try_into().unwrap();
    assert!(["headers", "recipients", "html"].iter().all(|part| mail[part] == challenge[part]), "{mail:#}");
    assert!(mail["text"].as_str().unwrap().contains(r"@everyone\r\nBcc: b@example.com\r\n.\r\n<b>"), "{mail:#}");
}
