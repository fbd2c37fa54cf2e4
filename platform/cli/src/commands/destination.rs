use clap::Subcommand;
use inquest_service::{Challenged, Destination};
use serde_json::json;

use super::Ended;
use crate::{
    Exit,
    client::{Client, route},
    output::{Output, Printed, table, word},
};

#[derive(Subcommand)]
pub(crate) enum DestinationCommand {
    /// Add a webhook or an e-mail address, and send it a code
    Add {
        /// An https:// URL or an e-mail address; `-` asks for it, which keeps a URL's token out of the shell's history
        address: String,
        /// The form of its messages, if the address does not tell
        #[arg(long, value_parser = ["webhook", "slack", "discord", "email"])]
        kind: Option<String>,
    },
    /// Give back the code that a destination was sent
    Verify { destination: String, code: String },
    /// Send a destination a new code
    Challenge { destination: String },
    /// List the destinations
    List,
    /// Forget a destination
    Remove { destination: String },
}

pub(super) async fn dispatch(client: &Client, command: DestinationCommand, output: Output) -> Ended {
    let all = || route(["v1", "destinations"]);
    let action = |id: &str, action: &str| route(["v1", "destinations", id, action]);
    match command {
        DestinationCommand::Add { address, kind } => {
            let address = if address == "-" { super::secret::read_value("the address")? } else { address };
            print_challenged(&client.post(all(), &json!({"address": address, "kind": kind})).await?, output)?;
        }
        DestinationCommand::Verify { destination, code } => {
            let verified: Destination = client.post(action(&destination, "verify"), &json!({"code": code})).await?;
            output.lines(&verified, [format!("{} is verified.", verified.label)])?;
        }
        DestinationCommand::Challenge { destination } => {
            print_challenged(&client.post(action(&destination, "challenge"), &json!({})).await?, output)?;
        }
        DestinationCommand::List => {
            let listed: Vec<Destination> = client.list(all(), None).await?;
            let rows = listed.iter().map(|it| [it.id.clone(), word(it.kind), word(it.status), it.label.clone()]);
            output.lines(&listed, table(["DESTINATION", "KIND", "STATUS", "AT"], rows))?;
        }
        DestinationCommand::Remove { destination } => {
            client.delete::<()>(route(["v1", "destinations", &destination])).await?;
            output.lines(&json!({"removed": destination}), [format!("{destination} is removed.")])?;
        }
    }
    Ok(Exit::Success)
}

fn print_challenged(challenged: &Challenged, output: Output) -> Printed {
    let Challenged { destination: Destination { id, label, .. }, secret, error } = challenged;
    let mut lines = match error {
        None => vec![
            format!("A code was sent to {label}. Give it back with:"),
            format!("  inquest watch destination verify {id} CODE"),
        ],
        Some(error) => vec![
            format!("The code may not have reached {label}: {error}. Send another with:"),
            format!("  inquest watch destination challenge {id}"),
        ],
    };
    lines.extend(secret.iter().map(|secret| format!("Its signing secret, which is not shown again: {secret}")));
    output.lines(challenged, lines)
}
