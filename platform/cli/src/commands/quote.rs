use inquest_service::{Quote, QuoteRequest, Recipient, RecipientRole};

use super::Ended;
use crate::{
    Exit,
    arguments::key_and_value,
    client::{Client, route},
    output::Output,
};

#[derive(clap::Args)]
pub(crate) struct QuoteCommand {
    /// A name, or NAME@VERSION
    agent: String,
    /// An input; repeat for each
    #[arg(long = "input", short, value_name = "KEY=VALUE", num_args = 1.., value_parser = key_and_value)]
    inputs: Vec<(String, String)>,
    /// The network; every one that would be searched if left out
    #[arg(long, short)]
    network: Option<String>,
}

pub(super) async fn quote(client: &Client, command: QuoteCommand, output: Output) -> Ended {
    let QuoteCommand { agent, inputs, network } = command;
    let inputs = super::run::input_map(inputs)?;
    let quote: Quote = client.post(route(["v1", "quotes"]), &QuoteRequest { agent, network, inputs }).await?;
    let (version, prices) = (format!("{}@{}", quote.agent.name, quote.agent.version), quote.prices);
    let mut lines = vec![format!("Agent     {version}"), format!("Networks  {}", quote.networks.join(", "))];
    lines.extend(quote.hosts.iter().map(|Recipient { role, host }| {
        let role = match role {
            RecipientRole::Node => "a node",
            RecipientRole::Source => "a tool's source",
            RecipientRole::Creator => "chosen by the creator",
            RecipientRole::Model => "the model",
        };
        format!("Seen by   {host}, {role}")
    }));
    match quote.quote.as_ref().zip(quote.expires_at) {
        Some((id, expiry)) => lines.extend([
            format!(
                "Cost      at most {} credits: {} for the run, and {} for each of up to {} calls",
                quote.max_credits, prices.run, prices.call, quote.max_calls
            ),
            format!("Accept    with `--quote {id}` on the same run, until {expiry:.0}"),
        ]),
        None => lines.push("Cost      nothing".to_owned()),
    }
    lines.extend(quote.needs_consent.then(|| format!("Consent   needed: `inquest account consent {version}`")));
    output.lines(&quote, lines)?;
    Ok(Exit::Success)
}
