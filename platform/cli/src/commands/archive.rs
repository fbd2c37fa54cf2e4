//! An auditor's export, written as a folder of bundles.

use std::{fs, path::Path};

use inquest_engine::text::count;
use inquest_service::{ErrorCode, Export, RunQuery, ServiceError};
use serde_json::json;

use crate::{
    client::{Client, route},
    output::{Output, Printed, json_text, write_file},
};

pub(super) async fn archive(client: &Client, folder: &Path, query: &RunQuery, output: Output) -> Printed {
    // Files of an earlier archive would pass for part of this one.
    if folder.read_dir().is_ok_and(|mut entries| entries.next().is_some()) {
        let error = ServiceError::invalid(format!("{} is not empty", folder.display()));
        return Err(error.with_hint("name a new folder"));
    }
    let (mut runs, mut expired, mut cursor) = (Vec::new(), Vec::new(), None);
    let checkpoint = loop {
        let path = route(["v1", "evidence", "export"]).query(query).query(&json!({ "cursor": cursor }));
        let Export { checkpoint, items, expired: gone, next } = client.get(path).await?;
        fs::create_dir_all(folder).map_err(|error| {
            ServiceError::new(ErrorCode::Storage, format!("cannot make {}: {error}", folder.display()))
        })?;
        for run in items {
            write_file(&folder.join(format!("{}.json", run.heading.run)), &json_text(&run.bundle)?)?;
            runs.push(IndexEntry { heading: run.heading, refusals: run.refusals });
        }
        expired.extend(gone);
        cursor = next;
        if cursor.is_none() {
            break checkpoint;
        }
    };
    write_file(&folder.join("checkpoint"), &checkpoint)?;
    // Written last, so that an archive which was cut short has none.
    let index = json!({ "query": query, "checkpoint": checkpoint, "runs": runs, "expired": expired });
    write_file(&folder.join("index.json"), &json_text(&index)?)?;
    let name = folder.display().to_string();
    let line = format!("Wrote {} to {name}, with their checkpoint and index.json.", count(runs.len(), "bundle"));
    let gone = (!expired.is_empty())
        .then(|| format!("Of {} that expired, index.json has only the hashes.", count(expired.len(), "more run")));
    let summary = json!({ "folder": name, "runs": runs.len(), "expired": expired.len(), "checkpoint": checkpoint });
    output.lines(&summary, [line].into_iter().chain(gone))
}

#[derive(serde::Serialize)]
struct IndexEntry {
    #[serde(flatten)]
    heading: inquest_service::RunHeading,
    refusals: Vec<inquest_evidence::StepRefusal>,
}
