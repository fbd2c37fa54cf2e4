use inquest_engine::text;
use inquest_service::{Agent, Published, Service};
use serde_json::json;

use super::{Ended, find_agent};
use crate::{
    Exit,
    arguments::AgentCommand,
    output::{Output, table},
};

const DESCRIPTION_COLUMN_CHARS: usize = 90;

pub(super) async fn dispatch(service: &Service, command: AgentCommand, output: Output) -> Ended {
    match command {
        AgentCommand::Check { file } => {
            let id = Agent::check_file(&file)?.summary().id;
            output.lines(&id, [format!("{} {} is valid. Its digest is {}.", id.name, id.version, id.digest)])?;
        }
        AgentCommand::Publish { file } => {
            let (id, published) = service.publish(&file).await?;
            let is_new = published == Published::New;
            let verb = if is_new { "is published" } else { "was already published with this content" };
            let value = json!({ "name": id.name, "version": id.version, "digest": id.digest, "new": is_new });
            output.lines(&value, [format!("{} {} {verb}. Its digest is {}.", id.name, id.version, id.digest)])?;
        }
        AgentCommand::List => {
            let agents = service.agents().await?;
            let rows = agents.iter().map(|agent| {
                let description =
                    text::cut(agent.description.lines().next().unwrap_or_default(), DESCRIPTION_COLUMN_CHARS);
                [
                    agent.id.name.clone(),
                    agent.id.version.clone(),
                    format!("{:.12}", agent.id.digest.to_string()),
                    description,
                ]
            });
            output.lines(&agents, table(["AGENT", "VERSION", "DIGEST", "DESCRIPTION"], rows))?;
        }
        AgentCommand::Show { agent, source: true } => {
            let source = find_agent(service, &agent).await?.source;
            output.lines(&json!({ "source": source }), source.lines().map(|line| line.replace('\t', " ")))?;
        }
        AgentCommand::Show { agent, source: false } => output.page(&find_agent(service, &agent).await?.view())?,
    }
    Ok(Exit::Success)
}
