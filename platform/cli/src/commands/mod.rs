pub(crate) mod account;
mod agent;
mod archive;
mod authoring;
pub(crate) mod batch;
mod completions;
pub(crate) mod database;
mod destination;
pub(crate) mod doctor;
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
pub(crate) mod verify;
pub(crate) mod watch;

use std::path::Path;

use inquest_service::{Agent, ErrorCode, Package, ServiceError};

use crate::{
    Exit,
    arguments::Command,
    client::{Client, named_route},
    output::Output,
};

type Ended = Result<Exit, ServiceError>;

pub(crate) async fn dispatch(command: Command, server: Option<&str>, home: &Path, output: Output) -> Ended {
    match command {
        // A fault in the configuration or the database must not stop these.
        Command::Verify(options) => verify::verify(options, home, output).await,
        Command::Doctor(options) => doctor::doctor(options, server, home, output).await,
        Command::Completions { shell } => completions::completions(shell, output),
        command => {
            let client = Client::open(server, home)?;
            let ended = with_client(&client, command, home, output).await;
            client.close().await;
            ended
        }
    }
}

async fn with_client(client: &Client, command: Command, home: &Path, output: Output) -> Ended {
    match command {
        Command::Verify(_) | Command::Doctor(_) | Command::Completions { .. } => {
            Err(ServiceError::new(ErrorCode::Internal, "this command takes no client"))
        }
        Command::Report { subject: None, options, many } => batch::report(client, &many, &options, home, output).await,
        Command::Report { subject: Some(subject), options, .. } => {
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
