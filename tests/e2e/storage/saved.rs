//! What earlier releases stored, from `tests/formats`.

use std::{
    fs,
    path::{Path, PathBuf},
};

use flate2::read::GzDecoder;
use inquest_tests::{Home, Inquest, Served, workspace};
use serde_json::{Value, json};

/// A quick run on the command line.
pub(super) const RUN: [&str; 6] =
    ["run", "inquest/balance", "-n", "demo", "-i", "address=0xde30000000000000000000000000000000000001"];

/// A release's data folder, and what that release said of it.
pub(super) struct Saved {
    pub(super) inquest: Inquest,
    pub(super) said: Value,
}

pub(super) fn all_formats() -> Vec<PathBuf> {
    let entries = fs::read_dir(workspace().join("tests/formats")).unwrap().map(|entry| entry.unwrap().path());
    let formats: Vec<_> = entries.filter(|path| path.is_dir()).collect();
    assert!(!formats.is_empty());
    formats
}

impl Saved {
    pub(super) fn first() -> Self {
        Self::unpack(&workspace().join("tests/formats/1"))
    }

    pub(super) fn unpack(format: &Path) -> Self {
        let home = Home::on_sqlite();
        let archive = fs::File::open(format.join("saved.tar.gz")).unwrap();
        tar::Archive::new(GzDecoder::new(archive)).unpack(home.path()).unwrap();
        let said = serde_json::from_slice(&fs::read(home.path().join("answers.json")).unwrap()).unwrap();
        Self { inquest: Inquest::at(home), said }
    }

    /// The same folder, with its database moved into this one.
    pub(super) fn moved(self, target: &Home) -> Self {
        let inquest = self.inquest.with_env("INQUEST_DATABASE_URL", &target.database_url().unwrap());
        assert_eq!(inquest.json(&["database", "move"])["checkpoint"], self.said["audit"]["checkpoint"]);
        Self { inquest, ..self }
    }

    /// Starts a server, and holds it to the saved answers. It finishes the queued run, and makes and charges a new one.
    pub(super) fn assert_works(self) -> Served {
        let (said, served) = (&self.said, self.inquest.with_config("[prices]\nrun = 5").serve());
        let text = |pointer| said.pointer(pointer).unwrap().as_str().unwrap();
        let acme = text("/keys/acme");
        for (path, answer) in said["answers"].as_object().unwrap() {
            assert_holds(&served.get(acme, path).is(200), answer, path);
        }
        assert_eq!(served.get("", text("/share")).status, 200);
        let queued = served.get(text("/keys/waiting"), &format!("/v1/runs/{}?wait=true", text("/queued"))).is(200);
        assert_eq!(queued["status"], "complete");

        let inputs = json!({"address": "0xde30000000000000000000000000000000000002"});
        let run = json!({"agent": "acme/probe", "network": "demo", "inputs": inputs, "max_credits": 5});
        let report = served.post(acme, "/v1/runs?wait=true", &run).is(200);
        let bundle = served.get(acme, &format!("/v1/runs/{}/bundle", report["run"].as_str().unwrap()));
        served.inquest.write("new.json", bundle.body);
        served.inquest.run(&["verify", "new.json"]).exits(0);
        let spent = |account: &Value| account["credits"]["spent"].as_u64().unwrap();
        assert_eq!(spent(&served.get(acme, "/v1/account").is(200)), spent(&said["answers"]["/v1/account"]) + 5);

        served.inquest.write("earlier", text("/audit/checkpoint"));
        let audit = served.inquest.json(&["log", "audit", "--since", "earlier"]);
        assert_eq!(audit["earlier_size"], said["audit"]["leaves"]);
        served
    }
}

/// A later release may add fields, and may change nothing.
#[track_caller]
pub(super) fn assert_holds(now: &Value, then: &Value, place: &str) {
    match (now, then) {
        (Value::Object(_), Value::Object(then)) => {
            for (name, value) in then {
                assert_holds(&now[name], value, &format!("{place} {name}"));
            }
        }
        (Value::Array(now), Value::Array(then)) if now.len() == then.len() => {
            for (now, then) in now.iter().zip(then) {
                assert_holds(now, then, place);
            }
        }
        _ => assert_eq!(now, then, "{place}"),
    }
}
