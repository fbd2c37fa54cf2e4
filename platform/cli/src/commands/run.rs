use inquest_engine::Report;
use inquest_evidence::Status;
use inquest_service::{Agent, ErrorCode, InspectionRequest, LOCAL_ACCOUNT, Service, ServiceError, VerdictOutcome};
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
    trace: bool,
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
    if trace {
        output.page(&service.trace(LOCAL_ACCOUNT, report.clone()).await?)?
    } else {
        output.page(&report)?
    }
    Ok(conclude(&report, None, options, output))
}

pub(super) async fn inspect(
    service: &Service,
    request: InspectionRequest,
    options: &RunOptions,
    output: Output,
) -> Ended {
    let spinner = Spinner::start();
    let inspected = service.inspect(request, &options.whereabouts(), &|stage| spinner.show(stage)).await;
    drop(spinner);
    let inspected = inspected?;
    output.page(&inspected)?;
    Ok(conclude(&inspected.report, inspected.expectation.map(|verdict| verdict.outcome), options, output))
}

fn conclude(report: &Report, verdict: Option<VerdictOutcome>, options: &RunOptions, output: Output) -> Exit {
    output.note(&format!(
        "For a file that anyone can check offline: inquest evidence export {} -o bundle.json",
        report.run
    ));
    let is_stopped =
        verdict == Some(VerdictOutcome::Violated) || options.fail_on.is_some_and(|bar| report.reaches(bar));
    let is_open =
        verdict == Some(VerdictOutcome::Unknown) || (options.fail_on.is_some() && report.status == Status::Partial);
    match report.status {
        Status::Failed => Exit::Failure,
        _ if is_stopped => Exit::FindingReached,
        _ if is_open && !options.allow_partial => Exit::NoVerdict,
        _ => Exit::Success,
    }
}
