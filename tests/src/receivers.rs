//! Receivers of notifications that share no code with the product.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::NamedTempFile;

use crate::Request;
use crate::process::{Server, tool};

const USER: &str = "inquest";
const PASSWORD: &str = "mail-password";

/// A real SMTP server: Nodemailer's.
pub struct Smtp {
    address: String,
    inbox: NamedTempFile,
    _server: Server,
}

impl Smtp {
    /// Starts it on a free port.
    pub fn start() -> Self {
        let (script, inbox) = (tool("smtp.mjs"), NamedTempFile::new().unwrap());
        let command = ["node".as_ref(), script.as_os_str(), inbox.path().as_os_str(), USER.as_ref(), PASSWORD.as_ref()];
        let (server, address) = Server::start(&command, "Listening on ");
        Self { address, inbox, _server: server }
    }

    /// The table of `config.toml` that sends mail to it.
    pub fn config(&self) -> String {
        let url = format!("smtp://{}", self.address);
        format!(
            "[smtp]\nurl = {url:?}\nfrom = 'Inquest <inquest@example.com>'\nuser = {USER:?}\npassword = {PASSWORD:?}"
        )
    }

    /// The messages so far, each with `recipients`, `subject`, `messageId`, `text`, `html` and its `headers`' names.
    pub fn messages(&self) -> Vec<Value> {
        fs::read_to_string(&self.inbox).unwrap().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

impl Request {
    /// Whether the Standard Webhooks library accepts its signature.
    pub fn is_signed_with(&self, secret: &str) -> bool {
        let arguments = [secret, &json!(self.headers).to_string(), &self.body];
        Command::new("node").arg(tool("verify-webhook.mjs")).args(arguments).output().unwrap().status.success()
    }
}
