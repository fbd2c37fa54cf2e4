mod agent;
mod authoring;
mod evidence;
mod log;
mod run;
pub(crate) mod secret;
mod verify;

use std::path::Path;

use inquest_service::{Agent, Expectation, InspectionRequest, LOCAL_ACCOUNT, Service, ServiceError, read_transaction};

use crate::{Exit, arguments::Command, output::Output};

type Ended = Result<Exit, ServiceError>;

pub(crate) async fn dispatch(command: Command, home: &Path, output: Output) -> Ended {
    match command {
        // Verifying needs no configuration and no database, so a fault in those must not stop it.
        Command::Verify { file, key } => verify::verify(&file, key.as_deref(), home, output).await,
        Command::Report { subject, options } => {
            let inputs = vec![("address".to_owned(), subject)];
            with_service(home, async |service| {
                run::run(
                    service,
                    service.agent(LOCAL_ACCOUNT, "inquest/address").await?,
                    inputs,
                    false,
                    &options,
                    output,
                )
                .await
            })
            .await
        }
        Command::Inspect { transaction, from, expect, options } => {
            let request = InspectionRequest {
                expectation: (!expect.is_empty()).then(|| Expectation::parse(&expect)).transpose()?,
                transaction: read_transaction(&transaction, std::io::stdin())?.into(),
                from,
            };
            with_service(home, async |service| run::inspect(service, request, &options, output).await).await
        }
        Command::Run { agent, inputs, trace, options } => {
            with_service(home, async |service| {
                run::run(service, find_agent(service, &agent).await?, inputs, trace, &options, output).await
            })
            .await
        }
        Command::Agent(command) => {
            with_service(home, async |service| agent::dispatch(service, command, output).await).await
        }
        Command::Evidence(command) => {
            with_service(home, async |service| evidence::dispatch(service, command, output).await).await
        }
        Command::Secret(command) => {
            with_service(home, async |service| secret::dispatch(service, command, output).await).await
        }
        Command::Log(command) => {
            with_service(home, async |service| log::dispatch(service, command, output).await).await
        }
    }
}

async fn with_service(home: &Path, work: impl AsyncFnOnce(&Service) -> Ended) -> Ended {
    let service = Service::open(home)?;
    let ended = work(&service).await;
    service.close().await;
    ended
}

/// A declaration's file if there is one of that name, else a built-in or published agent.
async fn find_agent(service: &Service, reference: &str) -> Result<Agent, ServiceError> {
    if let Some(agent) = agent_file(reference) { agent } else { service.agent(LOCAL_ACCOUNT, reference).await }
}

/// The same, for an agent that will not be run and so may be withdrawn.
async fn read_agent(service: &Service, reference: &str) -> Result<Agent, ServiceError> {
    if let Some(agent) = agent_file(reference) { agent } else { service.agent_to_read(LOCAL_ACCOUNT, reference).await }
}

fn agent_file(reference: &str) -> Option<Result<Agent, ServiceError>> {
    let path = Path::new(reference);
    (path.exists() && !path.is_dir()).then(|| Agent::from_file(path))
}
