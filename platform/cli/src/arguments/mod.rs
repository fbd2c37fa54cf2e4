mod agent;

use std::path::PathBuf;

use clap::{
    Args, Parser, Subcommand, ValueEnum,
    builder::{PossibleValuesParser, TypedValueParser},
};
use inquest_declaration::{Severity, parse_integer};
use inquest_engine::{BlockId, Terms};
use inquest_service::{NewRun, NodeChoice, ServiceError, Whereabouts};

pub(crate) use self::agent::{AgentCommand, NewAgent, TestRun};
use crate::{
    commands::{account::AccountCommand, evidence::EvidenceCommand, quote::QuoteCommand, secret::SecretCommand},
    output::Output,
};

const EXPECT_HELP: &str = "\
Statements for --expect:
  sender loses at most 1.5 ETH            also `at least N`, `N to M`, an exact N, or `any`
  ADDRESS gains 100 units of TOKEN        base units; `tokens of` counts whole tokens; an NFT is TOKEN#ID
  others gain anything                    a party is an address, `sender`, `others` or `anyone`
  sender approves ADDRESS for 5 tokens of TOKEN
  ADDRESS changes owner to ADDRESS
  fee at most 0.01 ETH
  nothing";

/// Cited, verifiable reports on EVM and Solana addresses and transactions. Inquest only reads: it cannot sign or broadcast.
#[derive(Parser)]
#[command(
    name = "inquest",
    version,
    after_help = "Data is kept in INQUEST_HOME, by default `inquest` in your user's data folder."
)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub(crate) command: Command,
    /// Use this Inquest server, with the key in INQUEST_KEY, instead of the data folder
    #[arg(long, global = true, value_name = "URL", env = "INQUEST_SERVER", hide_env_values = true)]
    pub(crate) server: Option<String>,
    /// Print one JSON document and nothing else
    #[arg(long, global = true, conflicts_with = "format", help_heading = "Output")]
    json: bool,
    /// How to print; html is for reports, and anthropic, openai and mcp are for `agent show`
    #[arg(long, global = true, value_enum, ignore_case = true, help_heading = "Output")]
    format: Option<Format>,
    /// Log retries to standard error
    #[arg(long, short, global = true, help_heading = "Output")]
    pub(crate) verbose: bool,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Report on a token, a contract or a wallet
    Report {
        /// An address, an explorer link, `base:0x…` or a CAIP-10 id
        #[arg(required_unless_present = "batch")]
        subject: Option<String>,
        #[command(flatten)]
        options: RunOptions,
        #[command(flatten)]
        many: crate::commands::batch::BatchOptions,
    },
    /// Show what a transaction or a signature would do, without sending it
    #[command(after_help = EXPECT_HELP)]
    Inspect {
        /// A file, `-` for standard input, or the thing itself: a JSON request, raw bytes, a Safe transaction, typed
        /// data, a Solana transaction or message, or a mined transaction's hash, signature or link
        transaction: String,
        /// The sender, signer or Safe, for an input that names none or has several signers
        #[arg(long, value_name = "ADDRESS")]
        from: Option<String>,
        /// An effect that you intend; repeat it for each. Exit with 3 on any other, and with 4 if the report is partial
        #[arg(long, value_name = "STATEMENT")]
        expect: Vec<String>,
        #[command(flatten)]
        options: RunOptions,
    },
    /// Run an agent
    Run {
        /// A name, NAME@VERSION, or a declaration's file
        agent: String,
        /// An input; repeat for each
        #[arg(long = "input", short, value_name = "KEY=VALUE", num_args = 1.., value_parser = key_and_value)]
        inputs: Vec<(String, String)>,
        /// Also show each step's arguments, result, calls and fuel
        #[arg(long)]
        trace: bool,
        #[command(flatten)]
        options: RunOptions,
    },
    /// Write, test, publish and read agents
    #[command(subcommand)]
    Agent(AgentCommand),
    /// Submit, approve and advance plans, in which write agents run
    #[command(subcommand)]
    Plan(crate::commands::plan::PlanCommand),
    /// Keep the API keys that your agents name
    #[command(subcommand)]
    Secret(SecretCommand),
    /// Search, read and export stored runs
    #[command(subcommand)]
    Evidence(EvidenceCommand),
    /// Manage accounts, keys, credits and audit grants
    #[command(subcommand)]
    Account(AccountCommand),
    /// Show the most that a run can cost, and who would see its inputs
    Quote(QuoteCommand),
    /// Check a bundle offline, and replay its run
    Verify(crate::commands::verify::VerifyOptions),
    /// Run agents on a schedule, and be told when their findings change
    #[command(subcommand)]
    Watch(crate::commands::watch::WatchCommand),
    /// Read and audit the signed log
    #[command(subcommand)]
    Log(LogCommand),
    /// Move the database to PostgreSQL, back it up and restore it
    #[command(subcommand)]
    Database(crate::commands::database::DatabaseCommand),
    /// Serve the HTTP API, MCP and the console
    Serve(crate::commands::serve::ServeOptions),
    /// Work on the runs that servers queue in PostgreSQL
    Worker(crate::commands::serve::WorkerOptions),
    /// Offer the agents to an AI assistant, as an MCP server on standard input and output
    Mcp,
    /// Check this installation, and say what each upstream can and cannot do
    Doctor(crate::commands::doctor::DoctorOptions),
    /// Print a script that makes a shell complete commands, options and network names
    #[command(after_help = "For bash, add this line to ~/.bashrc:\n  source <(inquest completions bash)")]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

#[derive(Args)]
pub(crate) struct RunOptions {
    /// ethereum, base, robinhood, solana, a test network, demo or demo-solana; searched for if left out
    #[arg(long, short)]
    network: Option<String>,
    /// Read from this node alone; without --network, it says which network it is. Repeat it for a second node
    #[arg(long, value_name = "URL")]
    rpc: Vec<String>,
    /// Read from a state file: a geth genesis or alloc, or Solana account JSON
    #[arg(long, value_name = "FILE", conflicts_with = "rpc")]
    snapshot: Option<PathBuf>,
    /// The EVM block to read: a number, a hash that you vouch for, or `latest`
    #[arg(long, value_parser = block, default_value = "latest", hide_default_value = true)]
    block: Block,
    /// Check every account and slot against a Merkle proof, and run calls locally
    #[arg(long)]
    prove: bool,
    /// Ask a second provider too: the network's next upstream, or a second --rpc
    #[arg(long)]
    cross_check: bool,
    /// Exit with 3 if something of this severity or above is found, and with 4 if the report is partial
    #[arg(long, value_name = "SEVERITY", ignore_case = true, value_parser = severity())]
    pub(crate) fail_on: Option<Severity>,
    /// Let a partial report pass --fail-on and --expect
    #[arg(long)]
    pub(crate) allow_partial: bool,
    /// Accept the server's price if the run can cost at most this much
    #[arg(long, value_name = "N", help_heading = "With --server")]
    max_credits: Option<u64>,
    /// Accept this quote
    #[arg(long, value_name = "ID", conflicts_with = "max_credits", help_heading = "With --server")]
    quote: Option<String>,
    /// Agree that the inputs go to this version's own hosts, and to the operator's model
    #[arg(long, help_heading = "With --server")]
    consent: bool,
}

#[derive(Subcommand)]
pub(crate) enum LogCommand {
    /// Print the public key that `verify --key` takes
    Key,
    /// Make a signing key, for INQUEST_LOG_KEY or INQUEST_LOG_KEY_FILE
    NewKey(crate::commands::keys::NewKey),
    /// Hand the log over to a new signing key
    Rotate(crate::commands::keys::Rotation),
    /// Print the latest signed checkpoint
    Checkpoint,
    /// Remove the reports and replies of runs older than the retention period, unless they are held
    Expire {
        /// Only count them
        #[arg(long)]
        dry_run: bool,
        /// Then rewrite the database without its free space; nothing can be stored meanwhile
        #[arg(long, conflicts_with = "dry_run")]
        compact: bool,
    },
    /// Check every stored byte against the signed log
    Audit {
        /// Also check that the log extends this checkpoint, saved earlier
        #[arg(long, value_name = "FILE", alias = "checkpoint")]
        since: Option<PathBuf>,
    },
}

/// `None` is the latest.
#[derive(Clone, Copy)]
struct Block(Option<BlockId>);

impl Cli {
    pub(crate) fn output(&self) -> Output {
        match self.format {
            None if self.json => Output::Json,
            None | Some(Format::Text) => Output::Text,
            Some(Format::Markdown) => Output::Markdown,
            Some(Format::Html) => Output::Html,
            Some(Format::Json | Format::Anthropic | Format::Openai | Format::Mcp) => Output::Json,
        }
    }

    /// Refuses a format that the command cannot print.
    pub(crate) fn check_format(&self) -> Result<(), ServiceError> {
        let shows_agent = matches!(self.command, Command::Agent(AgentCommand::Show { source: false, .. }));
        if self.format.is_some_and(Format::is_of_a_tool) && !shows_agent {
            return Err(ServiceError::invalid("that --format is only for `agent show AGENT`")
                .with_hint("use text, json or markdown"));
        }
        let reports = matches!(
            self.command,
            Command::Report { .. } | Command::Inspect { .. } | Command::Run { trace: false, .. }
        );
        if self.output() == Output::Html && !reports {
            return Err(ServiceError::invalid(
                "--format html is only for `report`, `inspect` and `run` without --trace",
            )
            .with_hint("use text, json or markdown"));
        }
        Ok(())
    }
}

impl RunOptions {
    /// A request with these options, and no agent or inputs yet.
    pub(crate) fn for_server(&self) -> Result<NewRun, ServiceError> {
        if !self.rpc.is_empty() || self.snapshot.is_some() {
            return Err(ServiceError::invalid("a server reads only from its operator's nodes")
                .with_hint("leave out --rpc and --snapshot, or --server"));
        }
        Ok(NewRun {
            network: self.network.clone(),
            block: self.block.0,
            prove: self.prove,
            cross_check: self.cross_check,
            quote: self.quote.clone(),
            max_credits: self.max_credits,
            consent: self.consent,
            ..NewRun::default()
        })
    }

    pub(crate) fn whereabouts(&self) -> Result<Whereabouts, ServiceError> {
        let node = match &self.snapshot {
            _ if !self.rpc.is_empty() => NodeChoice::rpc(&self.rpc)?,
            Some(path) => NodeChoice::snapshot(path)?,
            None => NodeChoice::Configured,
        };
        let terms = Terms { block: self.block.0, prove: self.prove, cross_check: self.cross_check };
        Ok(Whereabouts { network: self.network.clone(), node, terms })
    }
}

/// The last three print an agent as a tool for an AI model.
#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum Format {
    Text,
    Json,
    #[value(alias = "md")]
    Markdown,
    Html,
    Anthropic,
    Openai,
    Mcp,
}

impl Format {
    pub(crate) fn is_of_a_tool(self) -> bool {
        matches!(self, Self::Anthropic | Self::Openai | Self::Mcp)
    }
}

pub(crate) fn key_and_value(text: &str) -> Result<(String, String), String> {
    let (key, value) = text.split_once('=').ok_or("write it as KEY=VALUE")?;
    Ok((key.trim().to_owned(), value.to_owned()))
}

fn block(text: &str) -> Result<Block, String> {
    if text.trim().eq_ignore_ascii_case("latest") {
        return Ok(Block(None));
    }
    if let Some(Ok(hash)) = text.trim().strip_prefix("0x").map(str::parse) {
        return Ok(Block(Some(BlockId::Hash(hash))));
    }
    let number = parse_integer(&text.into())?
        .try_into()
        .map_err(|_| "give the block's number, or its hash of 32 bytes; this is too large to be a number")?;
    Ok(Block(Some(BlockId::Number(number))))
}

fn severity() -> impl TypedValueParser<Value = Severity> {
    PossibleValuesParser::new(Severity::ALL.map(Severity::as_str)).try_map(|name| {
        Severity::ALL
            .into_iter()
            .find(|severity| name.eq_ignore_ascii_case(severity.as_str()))
            .ok_or("unknown severity")
    })
}
