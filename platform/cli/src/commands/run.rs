use inquest_engine::Report;
use inquest_evidence::{Bundle, Status};
use inquest_server::report_file;
use inquest_service::{
    Expectation, InspectionRequest, LOCAL_ACCOUNT, ServiceError, Traced, Verdict, VerdictOutcome, read_transaction,
};
use serde_json::Map;

use super::{Ended, agent_file, remote};
use crate::{
    Exit,
    arguments::RunOptions,
    client::{Client, foreign, route},
    output::{Output, Printed, print_problems, raw},
    progress::Spinner,
};

pub(super) async fn run(
    client: &Client,
    reference: &str,
    inputs: Vec<(String, String)>,
    trace: bool,
    options: &RunOptions,
    output: Output,
) -> Ended {
    let given = input_map(inputs)?;
    let Some(service) = client.local() else {
        let report = remote::run(client, reference, given, options).await;
        return print(client, report, trace, options, output).await;
    };
    let agent = match agent_file(reference) {
        Some(agent) => agent?.into(),
        None => service.agent(LOCAL_ACCOUNT, reference).await?,
    };
    if let Some(problems) = agent.doomed.as_ref().filter(|_| output != Output::Json) {
        print_problems(problems);
        output.note("Running it all the same; it cannot be published like this.");
    }
    let spinner = Spinner::start();
    let report = service.run(&agent, &given, &options.whereabouts()?, &|stage| spinner.show(stage)).await;
    drop(spinner);
    print(client, report, trace, options, output).await
}

async fn print(
    client: &Client,
    ended: Result<Report, ServiceError>,
    trace: bool,
    options: &RunOptions,
    output: Output,
) -> Ended {
    let report = &match ended {
        Err(ServiceError { intent: Some(intent), .. }) => {
            return super::plan::show_intent(&intent, options.fail_on.is_some(), output);
        }
        ended => ended?,
    };
    if trace {
        output.page::<Traced>(&client.get(route(["v1", "runs", &report.run.to_string(), "trace"])).await?)?
    } else if output == Output::Html {
        print_html(client, report, None).await?
    } else {
        output.page(report)?
    }
    Ok(conclude(report, None, options, output))
}

pub(super) async fn inspect(
    client: &Client,
    transaction: &str,
    from: Option<String>,
    expect: Vec<String>,
    options: &RunOptions,
    output: Output,
) -> Ended {
    let request = InspectionRequest {
        expectation: (!expect.is_empty()).then(|| Expectation::parse(&expect)).transpose()?,
        transaction: read_transaction(transaction)?.into(),
        from,
    };
    let inspected = match client.local() {
        Some(service) => {
            let spinner = Spinner::start();
            service.inspect(request, &options.whereabouts()?, &|stage| spinner.show(stage)).await?
        }
        None => remote::inspect(client, request, expect, options).await?,
    };
    match output {
        Output::Html => print_html(client, &inspected.report, inspected.expectation.as_ref()).await?,
        _ => output.page(&inspected)?,
    }
    Ok(conclude(&inspected.report, inspected.expectation.map(|verdict| verdict.outcome), options, output))
}

/// The page holds the run's evidence, which comes from its bundle.
async fn print_html(client: &Client, report: &Report, verdict: Option<&Verdict>) -> Printed {
    let key = client.text(route(["v1", "log", "key"])).await?.parse().map_err(foreign)?;
    let bundle: Bundle = client.get(route(["v1", "runs", &report.run.to_string(), "bundle"])).await?;
    raw(report_file(&bundle.open(&key).map_err(foreign)?.run, report, verdict).as_bytes())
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

pub(super) fn input_map(inputs: Vec<(String, String)>) -> Result<Map<String, serde_json::Value>, ServiceError> {
    let mut given = Map::new();
    for (name, value) in inputs {
        if given.insert(name.clone(), value.into()).is_some() {
            return Err(ServiceError::invalid(format!("the input {name:?} is given twice")));
        }
    }
    Ok(given)
}
