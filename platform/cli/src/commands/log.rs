use inquest_engine::text::count;
use inquest_service::{Audit, CreditTotals, read_checkpoint};
use serde_json::json;

use super::Ended;
use crate::{
    Exit,
    arguments::LogCommand,
    client::{Client, route},
    output::Output,
};

pub(super) async fn dispatch(client: &Client, command: LogCommand, output: Output) -> Ended {
    match command {
        LogCommand::Key => {
            let key = client.text(route(["v1", "log", "key"])).await?;
            output.lines(&json!({ "key": key }), [&key])?;
        }
        LogCommand::NewKey(key) => key.for_log(output)?,
        LogCommand::Rotate(rotation) => rotation.run(client, output).await?,
        LogCommand::Checkpoint => {
            let checkpoint = client.text(route(["v1", "log", "checkpoint"])).await?;
            output.lines(&json!({ "checkpoint": checkpoint }), checkpoint.lines())?;
        }
        LogCommand::Expire { dry_run, compact } => super::retention::expire(client, dry_run, compact, output).await?,
        LogCommand::Audit { since } => {
            let since = since.as_deref().map(read_checkpoint).transpose()?;
            let audit: Audit = client.post(route(["v1", "log", "audit"]), &json!({ "since": since })).await?;
            if !audit.problems.is_empty() {
                let problems = audit.problems.iter().map(|problem| format!("  - {problem}"));
                output.lines(&audit, ["The audit failed:".to_owned()].into_iter().chain(problems))?;
                return Ok(Exit::Failure);
            }
            let (runs, publications) =
                (count(audit.runs as usize, "run"), count(audit.publications as usize, "publication"));
            let intact = format!(
                "The store is intact: {runs}, {publications}, {} and {} match the signed log.",
                count(audit.amendments as usize, "amendment"),
                count(audit.bytes as usize, "byte")
            );
            let extends =
                audit.earlier_size.map(|size| format!("The log extends the earlier checkpoint of size {size}."));
            let CreditTotals { granted, spent, reserved, balance } = audit.credits;
            let accounts = (audit.events > 0).then(|| {
                format!(
                    "Accounts match its {}. Of {granted} credits, {spent} are spent, {reserved} reserved and {balance} free.",
                    count(audit.events as usize, "event")
                )
            });
            let expired = (audit.expired > 0).then(|| {
                format!("{} expired, as the log records; their hashes remain.", count(audit.expired as usize, "run"))
            });
            output.lines(&audit, [intact].into_iter().chain(expired).chain(accounts).chain(extends))?;
        }
    }
    Ok(Exit::Success)
}
