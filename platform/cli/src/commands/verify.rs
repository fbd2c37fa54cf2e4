use std::path::Path;

use inquest_engine::text::count;
use inquest_service::Location;

use super::Ended;
use crate::{Exit, output::Output};

pub(super) async fn verify(file: &Path, key: Option<&str>, home: &Path, output: Output) -> Ended {
    let checked = inquest_service::verify(file, key, &Location::from_environment(home)).await?;
    let exit = if checked.replayed { Exit::Success } else { Exit::NoVerdict };
    let origin = format!(
        "It holds {}, and is entry {} in the log of {}",
        count(checked.items, "item"),
        checked.log_index,
        checked.key
    );
    output.lines(&checked, [checked.verdict(), origin, String::new()])?;
    // What was verified is the report inside the bundle, so that is the one to read.
    if output != Output::Json {
        output.page(&checked.report)?;
    }
    Ok(exit)
}
