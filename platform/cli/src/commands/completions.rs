use clap::{Arg, Command, CommandFactory, builder::PossibleValuesParser};
use clap_complete::Shell;
use inquest_policies::Catalogue;
use inquest_service::{Scope, templates};
use serde_json::json;

use super::Ended;
use crate::{
    Exit,
    arguments::Cli,
    output::{Output, raw},
};

/// Options that take more spellings than these, or word their own errors, so that the parser does not list them.
type Offers = [(&'static str, Vec<&'static str>); 3];

pub(super) fn completions(shell: Shell, output: Output) -> Ended {
    let offers = [
        ("network", Catalogue::built_in().networks().iter().map(|network| network.id.as_str()).collect()),
        ("template", templates()?.iter().map(|template| template.name).collect()),
        ("scope", Scope::ALL.map(Scope::as_str).into()),
    ];
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut offering(Cli::command(), &offers), "inquest", &mut script);
    if output == Output::Json {
        output.lines(&json!({ "script": String::from_utf8_lossy(&script) }), [""; 0])
    } else {
        raw(&script)
    }?;
    Ok(Exit::Success)
}

fn offering(command: Command, offers: &Offers) -> Command {
    let offer = |argument: Arg| match offers.iter().find(|(id, _)| argument.get_id() == id) {
        Some((_, values)) => argument.value_parser(PossibleValuesParser::new(values.clone())),
        None => argument,
    };
    command.mut_args(offer).mut_subcommands(|command| offering(command, offers))
}
