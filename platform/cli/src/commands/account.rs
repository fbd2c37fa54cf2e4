use clap::Subcommand;
use inquest_service::{
    AccountSummary, AccountView, Consent, Credits, IssuedKey, KeyView, LedgerEntry, LoggedEvent, NewAccount, Scope,
    key_id,
};
use serde_json::json;

use super::Ended;
use crate::{
    Exit,
    client::{Client, Route, route},
    output::{Output, Printed, table},
};

#[derive(Subcommand)]
pub(crate) enum AccountCommand {
    /// Make an account, and print its key once
    Create {
        /// Lower-case letters, digits and hyphens; also its namespace for agents
        name: String,
        /// Any of run, publish, audit, approve and admin; run and publish if left out
        #[arg(long, alias = "scopes", value_delimiter = ',')]
        scope: Option<Vec<Scope>>,
        /// The credits that it starts with
        #[arg(long, default_value_t = 0)]
        credits: u64,
    },
    /// Make another key for an account
    Key {
        /// The account
        name: String,
        /// Limit the key to these of its account's scopes
        #[arg(long, alias = "scopes", value_delimiter = ',')]
        scope: Option<Vec<Scope>>,
    },
    /// Stop a key from working, at once and for good
    Revoke {
        /// The key's id, or the whole key
        key: String,
    },
    /// Replace an account's scopes
    Scopes {
        /// The account
        name: String,
        /// Such as `run,publish`; `none` suspends the account
        #[arg(value_parser = scopes)]
        scopes: Scopes,
    },
    /// Give credits, or take them back
    Credit {
        /// The account
        name: String,
        /// A whole number; negative to take
        #[arg(allow_negative_numbers = true)]
        amount: i64,
    },
    /// Let an auditor read and export an account's evidence
    Grant {
        /// An account with the scope audit
        auditor: String,
        /// The account to be audited
        account: String,
    },
    /// Withdraw such a grant
    Ungrant {
        /// The auditor
        auditor: String,
        /// The audited account
        account: String,
    },
    /// Free a namespace that an account has claimed; its versions there become private
    Free {
        /// The account that holds it
        name: String,
        /// The part of agents' names before the slash
        namespace: String,
    },
    /// List the accounts
    List,
    /// Show an account's scopes, credits, keys and grants
    Show {
        /// The account; your own if left out
        name: Option<String>,
    },
    /// List the movements of an account's credits, newest first
    Ledger(Listing),
    /// List an account's logged changes, newest first
    History(Listing),
    /// Agree that your inputs go to one version's own hosts, and to the model
    Consent {
        /// A name, or NAME@VERSION
        agent: String,
        /// Withdraw the consent
        #[arg(long)]
        withdraw: bool,
    },
}

#[derive(clap::Args)]
pub(crate) struct Listing {
    /// The account; your own if left out
    name: Option<String>,
    /// The most lines; all if left out
    #[arg(long)]
    limit: Option<u32>,
}

#[derive(Clone)]
pub(crate) struct Scopes(Vec<Scope>);

pub(super) async fn dispatch(client: &Client, command: AccountCommand, output: Output) -> Ended {
    let grant = |auditor: &str, account: &str| route(["v1", "accounts", auditor, "grants", account]);
    match command {
        AccountCommand::Create { name, scope, credits } => {
            let new = NewAccount { name, scopes: scope, credits };
            print_key(&client.post(route(["v1", "accounts"]), &new).await?, output)
        }
        AccountCommand::Key { name, scope } => {
            print_key(&client.post(part(Some(&name), "keys"), &json!({ "scopes": scope })).await?, output)
        }
        AccountCommand::Revoke { key } => {
            let key: KeyView = client.delete(route(["v1", "keys", key_id(&key)])).await?;
            output.lines(&key, [format!("The key {} of {} is revoked.", key.id, key.account)])
        }
        AccountCommand::Scopes { name, scopes } => {
            print_account(&client.put(part(Some(&name), "scopes"), &json!({ "scopes": scopes.0 })).await?, output)
        }
        AccountCommand::Credit { name, amount } => {
            print_account(&client.post(part(Some(&name), "credits"), &json!({ "amount": amount })).await?, output)
        }
        AccountCommand::Grant { auditor, account } => {
            print_account(&client.put(grant(&auditor, &account), &json!({})).await?, output)
        }
        AccountCommand::Ungrant { auditor, account } => {
            print_account(&client.delete(grant(&auditor, &account)).await?, output)
        }
        AccountCommand::Free { name, namespace } => {
            print_account(&client.delete(route(["v1", "accounts", &name, "namespaces", &namespace])).await?, output)
        }
        AccountCommand::List => print_accounts(&client.list(route(["v1", "accounts"]), None).await?, output),
        AccountCommand::Show { name } => {
            let path = name.map_or_else(|| route(["v1", "account"]), |name| route(["v1", "accounts", &name]));
            print_account(&client.get(path).await?, output)
        }
        AccountCommand::Ledger(Listing { name, limit }) => {
            print_ledger(&client.list(part(name.as_deref(), "ledger"), limit).await?, output)
        }
        AccountCommand::History(Listing { name, limit }) => {
            print_history(&client.list(part(name.as_deref(), "events"), limit).await?, output)
        }
        AccountCommand::Consent { agent, withdraw } => {
            let request = json!({ "agent": agent, "withdraw": withdraw });
            print_consent(&client.post(route(["v1", "consents"]), &request).await?, output)
        }
    }?;
    Ok(Exit::Success)
}

/// A part of the named account, or of one's own.
fn part(account: Option<&str>, name: &str) -> Route {
    account.map_or_else(|| route(["v1", "account", name]), |account| route(["v1", "accounts", account, name]))
}

fn scopes(text: &str) -> Result<Scopes, String> {
    let names = text.split(',').filter(|_| text != "none");
    names.map(str::parse).collect::<Result<_, _>>().map(Scopes)
}

fn listed(names: &[impl ToString]) -> String {
    let names: Vec<_> = names.iter().map(ToString::to_string).collect();
    if names.is_empty() { "none".to_owned() } else { names.join(", ") }
}

fn print_key(issued: &IssuedKey, output: Output) -> Printed {
    let IssuedKey { id, account, scopes, .. } = issued;
    output.note(&format!("The key {id} of {account} is shown only now. Its scopes: {}.", listed(scopes)));
    output.lines(issued, [&issued.key])
}

fn print_accounts(accounts: &[AccountSummary], output: Output) -> Printed {
    let rows = accounts.iter().map(|AccountSummary { account, scopes, credits }| {
        let [balance, reserved, spent] = [credits.balance, credits.reserved, credits.spent].map(|it| it.to_string());
        [account.clone(), listed(scopes), balance, reserved, spent]
    });
    output.lines(&accounts, table(["ACCOUNT", "SCOPES", "CREDITS", "RESERVED", "SPENT"], rows))
}

fn print_account(view: &AccountView, output: Output) -> Printed {
    let AccountSummary { account, scopes, credits: Credits { balance, reserved, spent } } = &view.summary;
    let lines = [
        format!("Account     {account}"),
        format!("Scopes      {}", listed(scopes)),
        format!("Credits     {balance} free, {reserved} reserved, {spent} spent"),
        format!("Namespaces  {}", listed(&view.namespaces)),
        format!("Audits      {}", listed(&view.audits)),
        format!("Auditors    {}", listed(&view.auditors)),
        String::new(),
    ];
    let keys = view.keys.iter().map(|key| {
        let revoked = key.revoked_at.map(|time| format!("{time:.0}")).unwrap_or_default();
        [key.id.clone(), listed(&key.scopes), format!("{:.0}", key.created_at), revoked]
    });
    output.lines(view, lines.into_iter().chain(table(["KEY", "SCOPES", "MADE", "REVOKED"], keys)))
}

fn print_ledger(entries: &[LedgerEntry], output: Output) -> Printed {
    let rows = entries.iter().map(|LedgerEntry { kind, amount, run, made_at }| {
        [format!("{made_at:.0}"), kind.clone(), format!("{amount:+}"), run.clone().unwrap_or_default()]
    });
    let sum = entries.iter().map(|entry| i128::from(entry.amount)).sum::<i128>();
    let sum = [String::new(), "sum".to_owned(), sum.to_string(), String::new()];
    output.lines(&entries, table(["TIME", "KIND", "AMOUNT", "RUN"], rows.chain([sum])))
}

fn print_history(events: &[LoggedEvent], output: Output) -> Printed {
    let rows = events.iter().map(|LoggedEvent { leaf, event }| {
        let key = event.actor.key.as_ref().map(|key| format!(" ({key})")).unwrap_or_default();
        let (time, by) = (format!("{:.0}", event.made_at), format!("{}{key}", event.actor.account));
        [leaf.to_string(), time, event.kind.clone(), event.subject.clone(), by]
    });
    output.lines(&events, table(["LEAF", "TIME", "EVENT", "SUBJECT", "BY"], rows))
}

fn print_consent(consent: &Consent, output: Output) -> Printed {
    let hosts: Vec<_> = consent.hosts.iter().map(|recipient| &recipient.host).collect();
    let version = format!("{}@{}", consent.agent.name, consent.agent.version);
    let line = match (hosts.is_empty(), consent.given) {
        (true, _) => format!("{version} has no host that needs consent."),
        (false, true) => format!("{version} may send your inputs to {}.", listed(&hosts)),
        (false, false) => format!("{version} will not run for you without new consent."),
    };
    output.lines(consent, [line])
}
