use std::path::{Path, PathBuf};

use clap::Args;
use inquest_engine::text::count;
use inquest_evidence::ItemId;
use inquest_service::{Location, Verification};

use super::{Ended, evidence::show_item};
use crate::{
    Exit,
    output::{Output, Printed, raw},
};

#[derive(Args)]
pub(crate) struct VerifyOptions {
    /// A file from `inquest evidence export`
    file: PathBuf,
    /// The log's public key, or a file that holds it; your own log's if left out
    #[arg(long)]
    key: Option<String>,
    /// Then show what this finding rests on: its check, such as evm.proxy, or words of its title
    #[arg(long, value_name = "CHECK")]
    finding: Option<String>,
    /// Then show this item's request and reply
    #[arg(long, value_name = "ID", conflicts_with = "finding")]
    item: Option<ItemId>,
    /// Print only the item's exact bytes, unescaped, to pipe into sha256sum
    #[arg(long, requires = "item")]
    raw: bool,
}

pub(super) async fn verify(options: VerifyOptions, home: &Path, output: Output) -> Ended {
    let checked =
        inquest_service::verify(&options.file, options.key.as_deref(), &Location::from_environment(home)).await?;
    let verdict = || output.note(&checked.verdict());
    match (options.finding, options.item) {
        (Some(finding), _) => output.page(&checked.follow(&finding).inspect(|_| verdict())?),
        (_, Some(item)) if options.raw => raw(&checked.item(item).inspect(|_| verdict())?.body),
        (_, Some(item)) => show_item(&checked.item(item).inspect(|_| verdict())?.clone().into(), output),
        (None, None) => show_report(&checked, output),
    }?;
    Ok(if checked.replayed { Exit::Success } else { Exit::NoVerdict })
}

fn show_report(checked: &Verification, output: Output) -> Printed {
    let origin = format!(
        "It holds {}, and is entry {} in the log of {}",
        count(checked.items, "item"),
        checked.log_index,
        checked.key
    );
    output.lines(checked, [checked.verdict(), origin, String::new()])?;
    // What was verified is the report inside the bundle, so that is the one to read.
    if output != Output::Json {
        output.page(&checked.report)?;
    }
    output.note("To follow a finding to its bytes, add --finding with words of its title.");
    Ok(())
}
