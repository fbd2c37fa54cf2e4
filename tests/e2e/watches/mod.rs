//! Watches on anvil, with webhooks at a local HTTPS server and mail at a local SMTP server.

mod changes;
mod cluster;
mod deliveries;
mod destinations;
mod ticks;

use std::sync::Arc;

use inquest_tests::{Agent, Anvil, Inquest, Reply, Request, Served, WebServer, eventually};
use serde_json::{Value, json};

const HOST: &str = "hooks.example.com";
const SUBJECT: &str = "0x00000000000000000000000000000000000abcde";
const QUICK: &str = "[watches]\nmin_interval = '10ms'\nretry_delay = '50ms'";

/// A server, one account with the agent `acme/probe`, a chain, and a receiver of webhooks.
struct Tower {
    served: Served,
    key: String,
    anvil: Anvil,
    web: Arc<WebServer>,
}

impl Tower {
    fn start(config: &str) -> Self {
        Self::answering(config, |_| Reply::text(200, ""))
    }

    fn answering(config: &str, hook: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        let (anvil, web) = (Anvil::start(), WebServer::start(&[HOST, "hooks.slack.com", "discord.com"], hook));
        let inquest = Inquest::new().with_upstreams("local", json!([anvil.url()])).with_web(&web);
        Self::on(inquest.with_config(QUICK).with_config(config).serve(), anvil, Arc::new(web))
    }

    fn on(served: Served, anvil: Anvil, web: Arc<WebServer>) -> Self {
        let key = served.account("acme", "run,publish");
        let name = "{{name.value}}";
        let finding =
            json!({"check": "name.is", "severity": "low", "title": format!("It is {name}"), "data": {"name": name}});
        served.publish(
            &key,
            &Agent::new().call("name", "name() returns (string)", json!([])).set("findings", json!([finding])).text(),
        );
        let tower = Self { served, key, anvil, web };
        tower.rename("First");
        tower
    }

    /// Gives [`SUBJECT`] code that answers every call with this string.
    fn rename(&self, name: &str) {
        let text: String = name.bytes().map(|byte| format!("{byte:02x}")).collect();
        self.anvil.set_code(SUBJECT, &format!("0x60c0600a5f3960c05ff3{:064x}{:064x}{text:0<256}", 32, name.len()));
    }

    #[track_caller]
    fn cli(&self, arguments: &[&str]) -> Value {
        self.served.run(&self.key, &[&["watch"], arguments, &["--json"]].concat()).exits(0).json()
    }

    /// Adds a webhook, and gives it with the code that it was sent.
    fn challenged(&self, url: &str) -> (Value, String) {
        let added = self.cli(&["destination", "add", url]);
        let code = code_in(&self.web.requests().last().unwrap().body, id(&added));
        (added, code)
    }

    fn verified(&self, url: &str) -> Value {
        let (added, code) = self.challenged(url);
        self.cli(&["destination", "verify", id(&added), &code]);
        added
    }

    /// Watches the name of [`SUBJECT`], and waits for the first tick.
    fn watch_name(&self, options: &[&str]) -> String {
        self.watch("acme/probe", &format!("subject={SUBJECT}"), options)
    }

    fn watch(&self, agent: &str, input: &str, options: &[&str]) -> String {
        let added = self.cli(&[&["add", agent, "-i", input, "-n", "local", "--every", "10m"], options].concat());
        eventually(|| self.list(id(&added), "history").pop());
        id(&added).to_owned()
    }

    /// Runs a watch now, and gives that line of its history.
    fn tick(&self, watch: &str) -> Value {
        let before = self.list(watch, "history").len();
        self.cli(&["check", watch]);
        eventually(|| self.list(watch, "history").into_iter().rev().nth(before))
    }

    fn list(&self, watch: &str, part: &str) -> Vec<Value> {
        let page = self.served.get(&self.key, &format!("/v1/watches/{watch}/{part}?limit=1000")).is(200);
        page["items"].as_array().unwrap().clone()
    }

    /// A watch's deliveries, once none is pending.
    fn settled(&self, watch: &str) -> Vec<Value> {
        eventually(|| Some(self.list(watch, "deliveries")).filter(|all| all.iter().all(|it| it["status"] != "pending")))
    }

    /// What came to a path after its challenge.
    fn received(&self, path: &str) -> Vec<Request> {
        self.web.requests().into_iter().filter(|request| request.path == path).skip(1).collect()
    }

    /// The types of the notices that came to `/in`.
    fn told(&self, watch: &str) -> Vec<String> {
        self.settled(watch);
        self.received("/in").iter().map(|request| body(request)["type"].as_str().unwrap().to_owned()).collect()
    }
}

fn url(path: &str) -> String {
    format!("https://{HOST}{path}")
}

fn id(object: &Value) -> &str {
    object["id"].as_str().unwrap()
}

fn body(request: &Request) -> Value {
    serde_json::from_str(&request.body).unwrap()
}

/// In every form, the code is the next run of 20 hex digits after the destination's id.
fn code_in(message: &str, destination: &str) -> String {
    let mut words = message.split_once(destination).unwrap().1.split(|it: char| !it.is_ascii_hexdigit());
    words.find(|word| word.len() == 20).unwrap().to_owned()
}
