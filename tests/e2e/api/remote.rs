use inquest_tests::{Agent, Inquest, Output, dead_url};
use serde_json::json;

use crate::fixtures::{STRANGER, TOKEN, WALLET, basics};

/// What a command printed, without the ids of runs and the times, which differ from one run to the next.
/// So does the count of requests, since a server keeps its caches.
fn timeless(output: &Output) -> (Option<i32>, Vec<String>) {
    let varies = |word: &&str| word.matches('-').count() == 4 || word.contains("Z") && word.contains(':');
    let printed = output.printed();
    let lines = printed.lines().map(|line| line.split_once(" calls, ").map_or(line, |(start, _)| start));
    (output.code, lines.flat_map(str::split_whitespace).filter(|word| !varies(word)).map(str::to_owned).collect())
}

#[test]
fn commands_print_the_same_with_a_server_as_without() {
    let (served, local) = (Inquest::new().serve(), Inquest::new());
    for inquest in [&served.inquest, &local] {
        inquest.write("probe.json", basics().text());
        inquest.write("wider.json", basics().slots(1).set("version", "1.1.0").text());
        inquest.write("faulty.json", Agent::new().step("a", "evm.tokn", json!({})).text());
        inquest.write("pay.json", json!({"to": STRANGER, "value": "0x1"}).to_string());
    }
    let inspect = format!("inspect pay.json -n demo --from {WALLET}");
    for (command, code) in [
        (&*format!("report {TOKEN} -n demo --fail-on low"), 3),
        (&format!("report {WALLET} -n demo --format markdown"), 0),
        ("report 0x12 -n demo", 2),
        (&format!("report {TOKEN} -n nowhere"), 2),
        (&inspect, 0),
        (&format!("{inspect} --expect nothing"), 3),
        (&format!("{inspect} --expect sender+loses+at+most+1+ETH;others+gain+anything"), 0),
        ("inspect pay.json -n demo", 2),
        ("agent check faulty.json", 2),
        ("agent check probe.json --json", 0),
        ("agent publish probe.json", 0),
        ("agent publish wider.json --public --json", 0),
        ("agent list", 0),
        ("agent show acme/probe@1.0", 0),
        ("agent show inquest/balance --json", 0),
        ("agent show acme/prob", 2),
        ("agent diff acme/probe@1.0.0 acme/probe --fail-on-widening", 3),
        (&format!("run acme/probe -n demo -i subject={TOKEN} --trace"), 0),
        ("agent visibility acme/probe@1.1.0 private", 0),
        ("agent withdraw acme/probe@1.1.0 --reason wrong", 0),
        (&format!("run acme/probe@1.1.0 -n demo -i subject={TOKEN}"), 2),
        ("evidence list", 0),
        ("evidence show latest e1 --raw", 0),
        ("secret set acme/key --host api.example.com", 0),
        ("secret list", 0),
        ("secret remove acme/key", 0),
        ("secret remove acme/key --json", 2),
    ] {
        let arguments: Vec<_> = command.split(' ').map(|word| word.replace('+', " ")).collect();
        let arguments: Vec<_> = arguments.iter().map(String::as_str).collect();
        let here = local.run_with_input(&arguments, "a-long-secret").exits(code);
        let there = served.run_with_input(&served.admin, &arguments, "a-long-secret");
        assert!(timeless(&there) == timeless(&here), "{there}\n{here}");
    }
    for command in ["key", "checkpoint", "audit"] {
        assert_eq!(
            served.run(&served.admin, &["log", command]).exits(0).stdout,
            served.inquest.run(&["log", command]).stdout
        );
    }
    served.run(&served.admin, &["evidence", "export", "latest", "-o", "bundle.json"]).exits(0);
    served.inquest.run(&["verify", "bundle.json"]).exits(0);
}

#[test]
fn what_a_server_cannot_do_is_refused_by_name() {
    let served = Inquest::new().serve();
    served.inquest.write("probe.json", basics().text());
    served.run(&served.admin, &["run", "probe.json"]).exits(2).says("not files");
    served.run(&served.admin, &["report", TOKEN, "--rpc", &dead_url()]).exits(2).says("its operator's nodes");
    served.run("", &["agent", "list"]).exits(2).says("INQUEST_KEY");
    served.inquest.run(&["agent", "list", "--server", &dead_url()]).exits(1).says("gave no answer");
    served.inquest.run(&["agent", "list", "--server", "localhost"]).exits(2).says("--server is not");
}
