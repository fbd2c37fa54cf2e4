pub(crate) mod account;
mod agent;
mod archive;
mod authoring;
pub(crate) mod database;
mod destination;
pub(crate) mod evidence;
pub(crate) mod keys;
mod log;
pub(crate) mod plan;
pub(crate) mod quote;
mod remote;
mod retention;
mod run;
pub(crate) mod secret;
pub(crate) mod serve;
mod verify;
pub(crate) mod watch;

use std::path::Path;

use inquest_service::{Agent, Package, ServiceError};

use crate::{
    Exit,
    arguments::Command,
    client::{Client, named_route},
    output::Output,
};

type Ended = Result<Exit, ServiceError>;

pub(crate) async fn dispatch(command: Command, server: Option<&str>, home: &Path, output: Output) -> Ended {
    // Verifying needs no configuration and no database, so a fault in those must not stop it.
    if let Command::Verify { file, key } = command {
        return verify::verify(&file, key.as_deref(), home, output).await;
    }
    let client = Client::open(server, home)?;
    let ended = with_client(&client, command, home, output).await;
    client.close().await;
    ended
}

async fn with_client(client: &Client, command: Command, home: &Path, output: Output) -> Ended {
    match command {
        Command::Verify { file, key } => verify::verify(&file, key.as_deref(), home, output).await,
        Command::Report { subject, options } => {
            run::run(client, "inquest/address", vec![("address".to_owned(), subject)], false, &options, output).await
        }
        Command::Inspect { transaction, from, expect, options } => {
            run::inspect(client, &transaction, from, expect, &options, output).await
        }
        Command::Run { agent, inputs, trace, options } => {
            run::run(client, &agent, inputs, trace, &options, output).await
        }
        Command::Agent(command) => agent::dispatch(client, command, home, output).await,
        Command::Account(command) => account::dispatch(client, command, output).await,
        Command::Quote(command) => quote::quote(client, command, output).await,
        Command::Evidence(command) => evidence::dispatch(client, command, output).await,
        Command::Plan(command) => plan::dispatch(client, command, output).await,
        Command::Secret(command) => secret::dispatch(client, command, output).await,
        Command::Watch(command) => watch::dispatch(client, command, output).await,
        Command::Log(command) => log::dispatch(client, command, output).await,
        Command::Database(command) => database::dispatch(client, command, output).await,
        Command::Mcp => {
            let hint = "a server's own MCP is at its /mcp; for your data folder, leave out --server and INQUEST_SERVER";
            let service = client.require_local("`inquest mcp`").map_err(|error| error.with_hint(hint))?;
            inquest_server::serve_stdio(service.clone()).await.map(|()| Exit::Success)
        }
        Command::Serve(options) => serve::serve(client, options, output).await,
        Command::Worker(options) => serve::work(client, options, output).await,
    }
}

/// A declaration's file if there is one of that name, else a built-in or published agent, withdrawn or not.
async fn read_agent(client: &Client, reference: &str) -> Result<Agent, ServiceError> {
    match agent_file(reference) {
        Some(agent) => agent,
        None => client.get::<Package>(named_route("agents", reference, Some("package"))).await?.try_into(),
    }
}

fn agent_file(reference: &str) -> Option<Result<Agent, ServiceError>> {
    let path = Path::new(reference);
    (path.exists() && !path.is_dir()).then(|| Agent::from_file(path))
}
