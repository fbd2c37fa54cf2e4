use inquest_engine::text::count;
use inquest_service::Service;
use serde_json::json;

use super::Ended;
use crate::{Exit, arguments::LogCommand, output::Output};

pub(super) async fn dispatch(service: &Service, command: LogCommand, output: Output) -> Ended {
    match command {
        LogCommand::Key => {
            let key = service.log_key().await?;
            output.lines(&json!({ "key": key }), [key.to_string()])?;
        }
        LogCommand::Checkpoint => {
            let checkpoint = service.checkpoint().await?;
            output.lines(&json!({ "checkpoint": checkpoint }), checkpoint.lines())?;
        }
        LogCommand::Audit { since } => {
            let audit = service.audit(since.as_deref()).await?;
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
            output.lines(&audit, [intact].into_iter().chain(extends))?;
        }
    }
    Ok(Exit::Success)
}
