//! Write agents and approved plans, on a real server and anvil.

mod cluster;
mod refusals;
mod terminal;
mod transactions;
mod web;

use inquest_tests::{Answer, Anvil, Inquest, Served, checksummed};
use serde_json::{Value, json};

const ME: &str = Anvil::SENDER;
const BOB: &str = "0x2222222222222222222222222222222222222222";

/// A server with one account, whose assistant holds one key and whose person another.
struct Desk {
    served: Served,
    assistant: String,
    person: String,
}

impl Desk {
    /// The assistant's key has the scope approve too, which must not help it.
    fn new(inquest: Inquest) -> Self {
        let served = inquest.serve();
        let assistant = served.account("acme", "run,publish,approve");
        let person = served.inquest.json(&["account", "key", "acme", "--scope", "approve"]);
        Self { served, assistant, person: person["key"].as_str().unwrap().to_owned() }
    }

    /// With the manual's agent published, and a token of which the sender holds 1000.
    fn with_token() -> (Self, Anvil, String) {
        let anvil = Anvil::start();
        let token = checksummed(&anvil.deploy("EffectsPermit", &[]));
        let desk = Self::new(Inquest::new().with_upstreams("local", json!([anvil.url()])));
        desk.served.publish(&desk.assistant, documented("acme/pay"));
        (desk, anvil, token)
    }

    #[track_caller]
    fn intent(&self, agent: &str, inputs: Value) -> Value {
        let run = json!({"agent": agent, "network": inputs.get("from").map(|_| "local"), "inputs": inputs});
        let answer = self.served.post(&self.assistant, "/v1/runs", &run).is(200);
        assert_eq!(answer["status"], "approval_required");
        answer["intent"].clone()
    }

    #[track_caller]
    fn pay(&self, token: &str, amount: u32, format: &str) -> Value {
        self.intent("acme/pay", json!({"from": ME, "token": token, "to": BOB, "amount": amount, "format": format}))
    }

    fn submit(&self, intents: &[&Value]) -> Answer {
        self.served.post(&self.assistant, "/v1/plans", &json!({"intents": intents}))
    }

    #[track_caller]
    fn approved(&self, intents: &[&Value]) -> Value {
        self.act(&self.person, &self.submit(intents).is(201), "approve", json!({})).is(200)
    }

    fn act(&self, key: &str, plan: &Value, action: &str, body: Value) -> Answer {
        self.served.post(key, &format!("/v1/plans/{}/{action}", plan["plan"].as_str().unwrap()), &body)
    }

    fn start(&self, plan: &Value, intent: &Value) -> Answer {
        self.act(&self.assistant, plan, "start", json!({"intent": intent}))
    }

    fn confirm(&self, plan: &Value, hash: &Value) -> Answer {
        self.act(&self.assistant, plan, "receipt", json!({"transaction": hash}))
    }

    /// The plan's status, then its steps'.
    fn statuses(&self, plan: &Value) -> Value {
        let plan = self.served.get(&self.person, &format!("/v1/plans/{}", plan["plan"].as_str().unwrap())).is(200);
        [&plan].into_iter().chain(plan["steps"].as_array().unwrap()).map(|it| it["status"].clone()).collect()
    }
}

/// A declaration of the manual.
fn documented(name: &str) -> &'static str {
    let mut blocks = include_str!("../../../docs/plans.md").split("```").filter_map(|it| it.strip_prefix("yaml\n"));
    blocks.find(|block| block.starts_with(&format!("name: {name}\n"))).unwrap()
}

#[track_caller]
fn refused(answer: Answer, status: u16, code: &str, phrase: &str) {
    let problem = answer.fails(status, code);
    assert!(problem["detail"].as_str().unwrap().contains(phrase), "no {phrase:?} in {problem:#}");
}

/// Has the node send a transfer to Bob, and gives its hash.
fn transfer(anvil: &Anvil, token: &str, amount: &str) -> Value {
    anvil.send(token, "transfer(address,uint256)", &[BOB, amount])["transactionHash"].clone()
}
