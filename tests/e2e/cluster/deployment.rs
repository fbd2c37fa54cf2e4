//! The files in `deploy/` ask of the binary only what it has. `tests/deploy` checks their form.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;

use inquest_tests::{Cluster, Inquest, eventually, script_engine, workspace};
use serde_json::json;
use sha2::{Digest as _, Sha256};

const MANUAL: &str = include_str!("../../../docs/operations.md");
const COMPLETED: &str = r#"inquest_runs_ended_total{status="complete"}"#;
/// What stands before a command's arguments in each kind of file.
const COMMAND_MARKS: [&str; 6] =
    ["args: [", "command: [", "CMD [", "[CMD, inquest,", "ExecStart=/usr/local/bin/inquest ", " -- inquest "];

fn text_of(path: &Path) -> String {
    match fs::read_dir(path) {
        Ok(entries) => entries.map(|entry| text_of(&entry.unwrap().path())).collect(),
        // An operator's own settings.
        Err(_) if path.ends_with(".env") => String::new(),
        Err(_) => fs::read_to_string(path).unwrap(),
    }
}

fn deployment() -> String {
    text_of(&workspace().join("deploy"))
}

fn names<'a>(text: &'a str, prefix: &str) -> BTreeSet<&'a str> {
    let words = text.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_');
    words.filter(|word| word.starts_with(prefix)).collect()
}

#[test]
fn every_command_and_option_exists() {
    let (inquest, text, mut seen) = (Inquest::new(), deployment(), BTreeSet::new());
    for mark in COMMAND_MARKS {
        let commands: Vec<_> = text.lines().filter_map(|line| Some(line.split_once(mark)?.1)).collect();
        assert!(!commands.is_empty(), "no command follows {mark}");
        for arguments in commands {
            let words = arguments.split([' ', ',', '"', ']', '{', '}']).filter(|word| !word.is_empty());
            let command: Vec<_> = words.clone().take_while(|word| !word.starts_with("--")).collect();
            let help = inquest.run(&[command.as_slice(), &["--help"]].concat()).exits(0).printed();
            for option in words.filter(|word| word.starts_with("--")) {
                assert!(help.split_whitespace().any(|word| word == option), "{command:?} has no {option}");
                seen.insert(option);
            }
        }
    }
    assert!(seen.contains("--behind-proxy"), "options within the chart's conditions are found too");
}

#[test]
fn every_variable_is_documented_and_known_to_the_binary() {
    let (text, documented) = (deployment(), names(MANUAL, "INQUEST_"));
    let used = names(&text, "INQUEST_");
    assert!(used.contains("INQUEST_DATABASE_URL") && used.is_subset(&documented), "{:?}", &used - &documented);
    let binary = Inquest::new().command(&[]).get_program().to_owned();
    for name in documented {
        let search = Command::new("grep").args(["--quiet", "--fixed-strings", name]).arg(&binary).status().unwrap();
        assert!(search.success(), "the binary does not know {name}");
    }
}

#[test]
fn the_image_holds_the_engine_that_the_binary_takes() {
    let (image, engine) = (include_str!("../../../deploy/Dockerfile"), script_engine());
    let package = fs::read(Path::new(&engine).with_file_name("package.json")).unwrap();
    let package: serde_json::Value = serde_json::from_slice(&package).unwrap();
    assert!(image.contains(&format!("quickjs-wasi-{}.tgz", package["version"].as_str().unwrap())));
    assert!(image.contains(&hex::encode(Sha256::digest(fs::read(engine).unwrap()))));
}

#[test]
fn a_cluster_prints_no_key_and_serves_every_metric_that_is_named() {
    let cluster = Cluster::new(|node| node.with_env("INQUEST_NO_ADMIN_KEY", "true"));
    let (server, worker) = (cluster.node().serve_with(&["--no-worker"]), cluster.node().work());
    assert!(server.admin.is_empty() && !server.log().contains("inq_"), "{}", server.log());
    // Compose's health check.
    server.run("", &["log", "checkpoint"]).exits(0);

    let made = cluster.inquest.json(&["account", "key", "local"]);
    let key = made["key"].as_str().unwrap();
    server.get(key, "/v1/accounts").is(200);
    let inputs = json!({ "address": "0xde30000000000000000000000000000000000001" });
    let run = json!({ "agent": "inquest/balance", "network": "demo", "inputs": inputs });
    server.post(key, "/v1/runs?wait=true", &run).is(200);
    // The server may hear of the ending before the worker has counted it.
    eventually(|| worker.metric(COMPLETED));

    let metrics = server.get("", "/metrics").text() + &worker.get("/metrics").1;
    let samples: String = metrics.split_inclusive('\n').filter(|line| !line.starts_with('#')).collect();
    let text = deployment() + MANUAL;
    let (named, served) = (names(&text, "inquest_"), names(&samples, "inquest_"));
    assert!(named.len() >= 10 && named.is_subset(&served), "{:?} are not in {samples}", &named - &served);
    // The dashboard adds up the nodes' counts.
    assert_eq!(server.metric(COMPLETED), None);
}
