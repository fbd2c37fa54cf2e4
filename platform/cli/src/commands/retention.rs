//! Holds, and applying the retention period.

use inquest_engine::text::count;
use inquest_service::{Caller, Hold, RunHolds, Sweep};
use serde_json::json;

use crate::{
    client::{Client, route},
    output::{Output, Printed, table},
};

pub(super) async fn expire(client: &Client, dry_run: bool, compact: bool, output: Output) -> Printed {
    let to_compact = compact.then(|| client.require_local("--compact")).transpose()?;
    let sweep: Sweep = client.post(route(["v1", "log", "expire"]), &json!({ "dry_run": dry_run })).await?;
    if let Some(service) = to_compact {
        service.compact(&Caller::local()).await?;
    }
    let removed = format!(
        "{} the reports and replies of {} that started before {:.0}, with {}.",
        if dry_run { "Would remove" } else { "Removed" },
        count(sweep.runs as usize, "run"),
        sweep.started_before,
        count(sweep.items as usize, "item"),
    );
    let held = (sweep.held > 0).then(|| format!("Holds keep {} as old.", count(sweep.held as usize, "run")));
    output.lines(&sweep, [removed].into_iter().chain(held))
}

pub(super) async fn hold(client: &Client, run: &str, reason: &str, output: Output) -> Printed {
    show(&client.put(route(["v1", "runs", run, "hold"]), &json!({ "reason": reason })).await?, output)
}

pub(super) async fn release(client: &Client, run: &str, holder: Option<&str>, output: Output) -> Printed {
    show(&client.delete(route(["v1", "runs", run, "hold"]).query(&json!({ "holder": holder }))).await?, output)
}

pub(super) async fn list(client: &Client, output: Output) -> Printed {
    let holds: Vec<Hold> = client.list(route(["v1", "holds"]), None).await?;
    let rows = holds.iter().cloned().map(|Hold { run, account, holder, reason, held_at }| {
        [run.to_string(), account, holder, format!("{held_at:.0}"), reason]
    });
    output.lines(&holds, table(["RUN", "ACCOUNT", "HOLDER", "SINCE", "REASON"], rows))
}

fn show(standing: &RunHolds, output: Output) -> Printed {
    let holders: Vec<_> = standing.holds.iter().map(|hold| hold.holder.as_str()).collect();
    let line = if holders.is_empty() {
        format!("Run {} is no longer held, and can expire.", standing.run)
    } else {
        format!("Run {} is held by {}, and does not expire.", standing.run, holders.join(", "))
    };
    output.lines(standing, [line])
}
