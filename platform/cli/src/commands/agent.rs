use std::path::Path;

use inquest_engine::text;
use inquest_service::{Agent, AgentSummary, Caller, CheckedAgent, Standing, Upload, VersionChange};
use serde_json::json;

use super::{Ended, authoring, read_agent};
use crate::{
    Exit,
    arguments::{AgentCommand, Format},
    client::{Client, named_route, route},
    output::{Output, Printed, json_text, raw, table},
};

const DESCRIPTION_COLUMN_CHARS: usize = 90;

pub(super) async fn dispatch(client: &Client, command: AgentCommand, home: &Path, output: Output) -> Ended {
    match command {
        AgentCommand::New(new) => return authoring::new(client, new, output).await,
        AgentCommand::Templates => return authoring::templates(output),
        AgentCommand::Schema { tests } => return authoring::schema(tests),
        AgentCommand::Test(run) => return authoring::test(client, run, home, output).await,
        AgentCommand::Diff { from, to, fail_on_widening } => {
            return authoring::diff(client, &from, &to, fail_on_widening, output).await;
        }
        AgentCommand::Check { file } => {
            let upload = Upload::from(Agent::check_file(&file)?);
            let mut id: CheckedAgent = client.post(route(["v1", "agents", "check"]), &upload).await?;
            id.notes.drain(..).for_each(|refusal| output.note(&format!("note: {refusal}")));
            output.lines(&id, [format!("{} {} is valid. Its digest is {}.", id.name, id.version, id.digest)])?;
        }
        AgentCommand::Publish { file, public } => {
            let upload = Upload { public, ..Agent::check_file(&file)?.into() };
            let change = client.post(route(["v1", "agents"]), &upload).await?;
            let VersionChange { id, standing, new } = &change;
            let verb = if *new { "is published" } else { "was already published with this content" };
            let line =
                format!("{} {} {verb}, and is {}. Its digest is {}.", id.name, id.version, status(standing), id.digest);
            output.lines(&change, [line])?;
        }
        AgentCommand::Visibility { agent, visibility } => {
            let route = named_route("agents", &agent, Some("visibility"));
            print_change(&client.put(route, &json!({ "visibility": visibility })).await?, output)?;
        }
        AgentCommand::Withdraw { agent, reason } => {
            let route = named_route("agents", &agent, Some("withdraw"));
            print_change(&client.post(route, &json!({ "reason": reason })).await?, output)?;
        }
        AgentCommand::List => {
            let agents: Vec<AgentSummary> = client.list(route(["v1", "agents"]), None).await?;
            let rows = agents.iter().map(|agent| {
                let description =
                    text::cut(agent.description.lines().next().unwrap_or_default(), DESCRIPTION_COLUMN_CHARS);
                [
                    agent.id.name.clone(),
                    agent.id.version.clone(),
                    agent.standing.as_ref().map_or("built-in", status).to_owned(),
                    format!("{:.12}", agent.id.digest.to_string()),
                    agent.publisher.clone().unwrap_or_else(|| "-".to_owned()),
                    description,
                ]
            });
            output.lines(&agents, table(["AGENT", "VERSION", "STATUS", "DIGEST", "PUBLISHER", "DESCRIPTION"], rows))?;
        }
        AgentCommand::Describe { agent } => {
            let service = client.require_local("`agent describe`")?;
            output.page(&service.describe(&Caller::local(), &read_agent(client, &agent).await?.declaration).await?)?
        }
        AgentCommand::Show { agent, format: Some(format), .. } if format.is_of_a_tool() => {
            let tool = read_agent(client, &agent).await?.tool();
            let definition = match format {
                Format::Anthropic => tool.for_anthropic(),
                Format::Openai => tool.for_openai(),
                _ => json!(tool),
            };
            raw(json_text(&definition)?.as_bytes())?;
        }
        AgentCommand::Show { agent, source: true, .. } => {
            let source = read_agent(client, &agent).await?.source;
            output.lines(&json!({ "source": source }), source.lines().map(|line| line.replace('\t', " ")))?;
        }
        AgentCommand::Show { agent, source: false, .. } => output.page(&read_agent(client, &agent).await?.view())?,
    }
    Ok(Exit::Success)
}

fn print_change(change: &VersionChange, output: Output) -> Printed {
    let VersionChange { id, standing, new } = change;
    output.lines(
        change,
        [format!("{} {} {} {}.", id.name, id.version, if *new { "is now" } else { "was already" }, status(standing))],
    )
}

fn status(standing: &Standing) -> &'static str {
    if standing.withdrawn.is_some() { "withdrawn" } else { standing.visibility.amendment().as_str() }
}
