use std::io::{self, IsTerminal, Read};

use clap::Subcommand;
use inquest_service::{ErrorCode, LOCAL_ACCOUNT, SecretSlot, Service, ServiceError};
use serde_json::json;

use super::Ended;
use crate::{
    Exit,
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
}

pub(super) async fn dispatch(service: &Service, command: SecretCommand, output: Output) -> Ended {
    match command {
        SecretCommand::Set { value, .. } if !value.is_empty() => {
            let message = "a secret is not taken from the command line, which other users and the shell's history see";
            return Err(ServiceError::new(ErrorCode::InvalidInput, message)
                .with_hint("leave it out to be asked for it, or give it on standard input"));
        }
        SecretCommand::Set { name, host, .. } => {
            let slot = SecretSlot::new(&name, &host)?;
            let value = read_value(&name).map_err(|error| {
                ServiceError::new(ErrorCode::InvalidInput, format!("cannot read the secret: {error}"))
            })?;
            let entry = service.set_secret(LOCAL_ACCOUNT, &slot, &value).await?;
            output.lines(&entry, [format!("{} is set, and is sent only to {}.", entry.name, entry.host)])?;
        }
        SecretCommand::List => {
            let entries = service.secrets(LOCAL_ACCOUNT).await?;
            let rows = entries.iter().map(|it| [it.name.clone(), it.host.clone(), format!("{:.0}", it.set_at)]);
            output.lines(&entries, table(["SECRET", "HOST", "SET"], rows))?;
        }
        SecretCommand::Remove { name } => {
            service.remove_secret(LOCAL_ACCOUNT, &name).await?;
            output.lines(&json!({ "removed": name }), [format!("{name} is removed.")])?;
        }
    }
    Ok(Exit::Success)
}

fn read_value(name: &str) -> io::Result<String> {
    if !io::stdin().is_terminal() {
        return io::read_to_string(io::stdin().take(MAX_INPUT_BYTES));
    }
    let terminal = console::Term::stderr();
    terminal.write_str(&format!("The value of {name} (it is not shown): "))?;
    terminal.read_secure_line()
}
