use inquest_engine::text;
use inquest_service::{Agent, LOCAL_ACCOUNT, Service, Standing, VersionChange};
use serde_json::json;

use super::{Ended, authoring, read_agent};
use crate::{
    Exit,
    arguments::AgentCommand,
    output::{Output, Printed, table},
};

const DESCRIPTION_COLUMN_CHARS: usize = 90;

pub(super) async fn dispatch(service: &Service, command: AgentCommand, output: Output) -> Ended {
    match command {
        AgentCommand::New(new) => return authoring::new(service, new, output).await,
        AgentCommand::Templates => return authoring::templates(output),
        AgentCommand::Schema { tests } => return authoring::schema(tests),
        AgentCommand::Test(run) => return authoring::test(service, run, output).await,
        AgentCommand::Diff { from, to, fail_on_widening } => {
            return authoring::diff(service, &from, &to, fail_on_widening, output).await;
        }
        AgentCommand::Check { file } => {
            let agent = Agent::check_file(&file)?;
            service.check_guests(&agent).await?;
            service
                .refused_hosts(&agent.declaration)
                .iter()
                .for_each(|refusal| output.note(&format!("note: {refusal}")));
            let id = agent.summary().id;
            output.lines(&id, [format!("{} {} is valid. Its digest is {}.", id.name, id.version, id.digest)])?;
        }
        AgentCommand::Publish { file, public } => {
            let change = service.publish(LOCAL_ACCOUNT, Agent::from_file(&file)?, public).await?;
            let VersionChange { id, standing, new } = &change;
            let verb = if *new { "is published" } else { "was already published with this content" };
            let line =
                format!("{} {} {verb}, and is {}. Its digest is {}.", id.name, id.version, status(standing), id.digest);
            output.lines(&change, [line])?;
        }
        AgentCommand::Visibility { agent, visibility } => {
            print_change(&service.set_visibility(LOCAL_ACCOUNT, &agent, visibility).await?, output)?;
        }
        AgentCommand::Withdraw { agent, reason } => {
            print_change(&service.withdraw(LOCAL_ACCOUNT, &agent, &reason).await?, output)?;
        }
        AgentCommand::List => {
            let agents = service.agents(LOCAL_ACCOUNT).await?;
            let rows = agents.iter().map(|agent| {
                let description =
                    text::cut(agent.description.lines().next().unwrap_or_default(), DESCRIPTION_COLUMN_CHARS);
                [
                    agent.id.name.clone(),
                    agent.id.version.clone(),
                    agent.standing.as_ref().map_or("built-in", status).to_owned(),
                    format!("{:.12}", agent.id.digest.to_string()),
                    description,
                ]
            });
            output.lines(&agents, table(["AGENT", "VERSION", "STATUS", "DIGEST", "DESCRIPTION"], rows))?;
        }
        AgentCommand::Describe { agent } => {
            output.page(&service.describe(&read_agent(service, &agent).await?.declaration).await?)?
        }
        AgentCommand::Show { agent, source: true } => {
            let source = read_agent(service, &agent).await?.source;
            output.lines(&json!({ "source": source }), source.lines().map(|line| line.replace('\t', " ")))?;
        }
        AgentCommand::Show { agent, source: false } => output.page(&read_agent(service, &agent).await?.view())?,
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
