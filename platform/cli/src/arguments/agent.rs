use std::path::PathBuf;

use clap::{
    Args, Subcommand,
    builder::{PossibleValuesParser, TypedValueParser},
};
use inquest_service::Visibility;

#[derive(Subcommand)]
pub(crate) enum AgentCommand {
    /// Start an agent and its test cases, from a template or from another agent
    New(NewAgent),
    /// List the templates
    Templates,
    /// Print the JSON Schema of a declaration, for an editor
    Schema {
        /// Print that of a file of test cases instead
        #[arg(long)]
        tests: bool,
    },
    /// Run an agent's test cases on snapshots, with no network
    Test(TestRun),
    /// Show what changed between two agents, and whether permissions widened
    Diff {
        /// The earlier one: a name, NAME@VERSION, or a declaration's file
        from: String,
        /// The later one
        to: String,
        /// Exit with 3 if permissions widened
        #[arg(long)]
        fail_on_widening: bool,
    },
    /// Find every fault that can be found without running it
    Check {
        /// A declaration in YAML or JSON
        file: PathBuf,
    },
    /// Store a version for good
    Publish {
        /// A declaration in YAML or JSON
        file: PathBuf,
        /// Let every account see and run it; it is private otherwise
        #[arg(long)]
        public: bool,
    },
    /// Make a published version public or private
    Visibility {
        /// NAME@VERSION
        agent: String,
        /// Who can see it
        #[arg(value_parser = visibility())]
        visibility: Visibility,
    },
    /// Stop a version from running, for good; an admin can stop anyone's. Its runs still verify
    Withdraw {
        /// NAME@VERSION
        agent: String,
        /// Why; whoever tries to run it is told
        #[arg(long, default_value = "", hide_default_value = true)]
        reason: String,
    },
    /// List the built-in and published agents
    List,
    /// Have the operator's AI model draft an agent's description
    Describe {
        /// A name, NAME@VERSION, or a declaration's file
        agent: String,
    },
    /// Show what an agent takes and what it may read
    Show {
        /// A name, NAME@VERSION, or a declaration's file
        agent: String,
        /// Print its declaration instead
        #[arg(long)]
        source: bool,
        #[arg(from_global)]
        format: Option<super::Format>,
    },
}

#[derive(Args)]
pub(crate) struct NewAgent {
    /// The new agent's name, like acme/owner-share
    pub(crate) name: Option<String>,
    /// The template; `inquest agent templates` lists them
    #[arg(long, short, default_value = "owner-share")]
    pub(crate) template: String,
    /// Copy this agent instead, with its modules: a name, NAME@VERSION, or a declaration's file
    #[arg(long, value_name = "AGENT", conflicts_with = "template")]
    pub(crate) from: Option<String>,
    /// The file to write, or a folder for it; named after the agent if left out
    #[arg(long = "output", short = 'o', value_name = "FILE")]
    pub(crate) file: Option<PathBuf>,
}

#[derive(Args)]
pub(crate) struct TestRun {
    /// A declaration's file or a built-in agent; with --cases, also a name or NAME@VERSION
    pub(crate) agent: String,
    /// The file of cases; NAME.test.yaml beside NAME.yaml if left out
    #[arg(long, value_name = "FILE")]
    pub(crate) cases: Option<PathBuf>,
    /// Run only the cases whose names hold these words
    #[arg(long, value_name = "WORDS")]
    pub(crate) only: Option<String>,
    /// Show each step's arguments, result, calls and fuel
    #[arg(long)]
    pub(crate) trace: bool,
}

fn visibility() -> impl TypedValueParser<Value = Visibility> {
    PossibleValuesParser::new(["public", "private"])
        .map(|name| if name == "public" { Visibility::Public } else { Visibility::Private })
}
