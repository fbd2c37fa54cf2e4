use inquest_engine::Report;
use inquest_evidence::Status;
use inquest_service::{Agent, ErrorCode, Service, ServiceError};
use serde_json::Map;

use super::Ended;
use crate::{
    Exit,
    arguments::RunOptions,
    output::{Output, print_problems},
    progress::Spinner,
};

pub(super) async fn run(
    service: &Service,
    agent: Agent,
    inputs: Vec<(String, String)>,
    options: &RunOptions,
    output: Output,
) -> Ended {
    let mut given = Map::new();
    for (name, value) in inputs {
        if given.insert(name.clone(), value.into()).is_some() {
            return Err(ServiceError::new(ErrorCode::InvalidInput, format!("the input {name:?} is given twice")));
        }
    }
    if let Some(problems) = agent.doomed.as_ref().filter(|_| output != Output::Json) {
        print_problems(problems);
        output.note("Running it all the same; it cannot be published like this.");
    }
    let spinner = Spinner::start();
    let report = service.run(&agent.declaration, &given, &options.whereabouts(), &|stage| spinner.show(stage)).await;
    drop(spinner);
    let report = report?;
    output.page(&report)?;
    output.note(&format!(
        "For a file that anyone can check offline: inquest evidence export {} -o bundle.json",
        report.run
    ));
    Ok(exit_for(&report, options))
}

fn exit_for(report: &Report, options: &RunOptions) -> Exit {
    match (report.status, options.fail_on) {
        (Status::Failed, _) => Exit::Failure,
        (_, Some(bar)) if report.reaches(bar) => Exit::FindingReached,
        (Status::Partial, Some(_)) if !options.allow_partial => Exit::NoVerdict,
        _ => Exit::Success,
    }
}
