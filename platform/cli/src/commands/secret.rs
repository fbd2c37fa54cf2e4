use std::io::{self, IsTerminal, Read};

use clap::Subcommand;
use inquest_service::{SecretEntry, SecretSlot, ServiceError};
use serde_json::json;

use super::{Ended, keys::NewKey};
use crate::{
    Exit,
    client::{Client, named_route, route},
    output::{Output, table},
};

/// More than any secret, so that the service can say that it is too long.
const MAX_INPUT_BYTES: u64 = 64 << 10;

#[derive(Subcommand)]
pub(crate) enum SecretCommand {
    /// Keep an API key, read from standard input or a prompt
    Set {
        /// PUBLISHER/NAME; only that publisher's agents can name it
        name: String,
        /// The one host that it is sent to
        #[arg(long)]
        host: String,
        // Caught here, since the parser's own error would print it.
        #[arg(hide = true)]
        value: Vec<String>,
    },
    /// List the secrets, without their values
    List,
    /// Forget a secret
    Remove {
        /// PUBLISHER/NAME
        name: String,
    },
    /// Make a key to encrypt secrets with, for INQUEST_SECRETS_KEY or INQUEST_SECRETS_KEY_FILE
    NewKey(NewKey),
    /// Give up a lost secrets key for the one given, or a new one. Secrets and destinations must then be set again
    ResetKey,
}

pub(super) async fn dispatch(client: &Client, command: SecretCommand, output: Output) -> Ended {
    match command {
        SecretCommand::Set { value, .. } if !value.is_empty() => {
            let message = "a secret is not taken from the command line, which other users and the shell's history see";
            return Err(ServiceError::invalid(message)
                .with_hint("leave it out to be asked for it, or give it on standard input"));
        }
        SecretCommand::Set { name, host, .. } => {
            // Nobody should type a secret only to learn that its name is wrong.
            SecretSlot::new(&name, &host)?;
            let value = read_value(&name)?;
            let entry: SecretEntry =
                client.put(named_route("secrets", &name, None), &json!({ "host": host, "value": value })).await?;
            output.lines(&entry, [format!("{} is set, and is sent only to {}.", entry.name, entry.host)])?;
        }
        SecretCommand::NewKey(key) => key.for_secrets(output)?,
        SecretCommand::ResetKey => {
            client.require_local("`inquest secret reset-key`")?.reset_secrets_key().await?;
            let done = "The store now uses this node's secrets key. Give it to every node, and set the secrets and destinations again.";
            output.lines(&json!({ "reset": true }), [done])?;
        }
        SecretCommand::List => {
            let entries: Vec<SecretEntry> = client.list(route(["v1", "secrets"]), None).await?;
            let rows = entries.iter().map(|it| [it.name.clone(), it.host.clone(), format!("{:.0}", it.set_at)]);
            output.lines(&entries, table(["SECRET", "HOST", "SET"], rows))?;
        }
        SecretCommand::Remove { name } => {
            client.delete::<()>(named_route("secrets", &name, None)).await?;
            output.lines(&json!({ "removed": name }), [format!("{name} is removed.")])?;
        }
    }
    Ok(Exit::Success)
}

pub(super) fn read_value(name: &str) -> Result<String, ServiceError> {
    ask(name).map_err(|error| ServiceError::invalid(format!("cannot read the secret: {error}")))
}

fn ask(name: &str) -> io::Result<String> {
    if !io::stdin().is_terminal() {
        return io::read_to_string(io::stdin().take(MAX_INPUT_BYTES));
    }
    let terminal = console::Term::stderr();
    terminal.write_str(&format!("The value of {name} (it is not shown): "))?;
    terminal.read_secure_line()
}
