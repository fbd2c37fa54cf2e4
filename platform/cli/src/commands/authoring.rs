//! The commands with which an agent is made: `new`, `templates`, `schema`, `test` and `diff`.

use std::path::{Path, is_separator};

use inquest_declaration::{declaration_schema, test_file_schema};
use inquest_service::{LOCAL_ACCOUNT, Location, Scaffold, Service, TestSuite, engine};
use serde_json::json;

use super::{Ended, read_agent};
use crate::{
    Exit,
    arguments::{NewAgent, TestRun},
    client::Client,
    output::{Output, json_text, print_problems, raw, table},
};

pub(super) async fn new(client: &Client, NewAgent { name, template, from, file }: NewAgent, output: Output) -> Ended {
    let scaffold = match from {
        Some(original) => Scaffold::from_agent(&read_agent(client, &original).await?, name.as_deref())?,
        None => Scaffold::from_template(&template, name.as_deref())?,
    };
    let path = match file {
        Some(path) if path.is_dir() || path.to_string_lossy().ends_with(is_separator) => {
            path.join(scaffold.file_name())
        }
        path => path.unwrap_or_else(|| scaffold.file_name()),
    };
    let (files, id) = (scaffold.write(&path)?, scaffold.agent.summary().id);
    let written = files.iter().map(|file| format!("Wrote {}", file.display()));
    let files: Vec<_> = files.iter().map(|file| file.to_string_lossy()).collect();
    output.lines(&json!({ "name": id.name, "version": id.version, "files": files }), written)?;
    output.note(&format!("Next: inquest agent test {}", path.display()));
    Ok(Exit::Success)
}

pub(super) fn templates(output: Output) -> Ended {
    let templates = inquest_service::templates()?;
    let rows = templates.iter().map(|template| [template.name.to_owned(), template.description.clone()]);
    output.lines(&templates, table(["TEMPLATE", "DESCRIPTION"], rows))?;
    Ok(Exit::Success)
}

pub(super) fn schema(of_tests: bool) -> Ended {
    let schema = if of_tests { test_file_schema() } else { declaration_schema(engine().descriptions()) };
    raw(json_text(&schema)?.as_bytes())?;
    Ok(Exit::Success)
}

pub(super) async fn test(
    client: &Client,
    TestRun { agent, cases, only, trace }: TestRun,
    home: &Path,
    output: Output,
) -> Ended {
    let beside = TestSuite::path_for(Path::new(&agent));
    let agent = read_agent(client, &agent).await?;
    if let Some(problems) = agent.doomed.as_ref().filter(|_| output != Output::Json) {
        print_problems(problems);
        output.note("Testing it all the same; it cannot be published like this.");
    }
    let built_in = TestSuite::built_in(&agent).filter(|_| cases.is_none() && !beside.exists());
    let suite = built_in.unwrap_or_else(|| TestSuite::from_file(&cases.unwrap_or(beside), &agent))?;
    let suite = suite.only(only.as_deref().unwrap_or_default())?;
    // Cases run on snapshots, so on this machine even with --server.
    let results = Service::open(Location::from_environment(home))?.test(LOCAL_ACCOUNT, &agent, &suite, trace).await?;
    output.page(&results)?;
    Ok(if results.failed == 0 { Exit::Success } else { Exit::Failure })
}

pub(super) async fn diff(client: &Client, from: &str, to: &str, fail_on_widening: bool, output: Output) -> Ended {
    let diff = read_agent(client, from).await?.diff(&read_agent(client, to).await?);
    output.page(&diff)?;
    Ok(if fail_on_widening && diff.diff.widened { Exit::FindingReached } else { Exit::Success })
}
