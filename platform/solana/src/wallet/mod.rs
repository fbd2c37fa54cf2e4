//! `solana.holdings`: a wallet's token accounts, and who else has a say over them.

mod findings;

use std::cmp::Reverse;

use futures::future::join_all;
use indexmap::{IndexMap, IndexSet};
use inquest_declaration::{Shape, ValueType};
use inquest_engine::{Arguments, Finding, Output, StepError, Tool, text};
use inquest_gateway::Reader;
use inquest_policies::SolanaAddress;
use serde_json::{Value, json};
use solana_address::Address;
use spl_token_2022_interface::state::Account;

use crate::{
    lookup::{Lookup, key},
    metaplex::Metadata,
    mint::{Label, multiplier},
    subject::{self, Subject},
    token::{TOKEN_PROGRAMS, TokenState},
};

const CHECK: &str = "solana.holdings";
/// Every five tokens cost a request.
const MAX_NAMED_MINTS: usize = 100;
/// Airdrops give an old wallet thousands of accounts, which would crowd out the rest of its report.
const MAX_LISTED: usize = 1000;

/// One token account.
struct Holding {
    address: Address,
    program: Address,
    state: Account,
    asset: Option<Asset>,
}

/// What a mint says of its token.
#[derive(Clone)]
struct Asset {
    decimals: u8,
    name: Option<String>,
    symbol: Option<String>,
    multiplier: Option<String>,
}

pub(crate) fn tool() -> Tool {
    let holding = Shape::record([
        ("account", ValueType::Address),
        ("mint", ValueType::Address),
        ("program", ValueType::Address),
        ("balance", ValueType::Uint256),
        ("decimals", ValueType::Uint256),
        ("name", ValueType::String),
        ("symbol", ValueType::String),
        ("multiplier", ValueType::String),
        ("delegate", ValueType::Address),
        ("delegated_amount", ValueType::Uint256),
        ("close_authority", ValueType::Address),
        ("is_frozen", ValueType::Boolean),
    ]);
    let list = Shape::list(holding);
    let output = Shape::record([("holdings", list.clone()), ("delegated", list), ("count", ValueType::Uint256.into())]);
    let summary =
        "Lists a wallet's tokens under both token programs, with delegates, close authorities and frozen accounts.";
    subject::tool(CHECK, 2, summary, output, |reader, arguments| Box::pin(run(reader, arguments)))
}

async fn run(reader: Reader, arguments: Arguments) -> Result<Output, StepError> {
    let owner = arguments.solana_address(subject::ADDRESS.name)?;
    let lists = TOKEN_PROGRAMS.map(|(program, _)| reader.solana_token_accounts(owner, key(program)));
    let subject = Subject::read(&reader, &arguments).await?;
    let mut lookup = Lookup::new(&reader, &subject);
    let (mut holdings, mut gaps) = (Vec::new(), Vec::new());
    for ((program, name), list) in TOKEN_PROGRAMS.into_iter().zip(join_all(lists).await) {
        let decoded = list.map_err(StepError::from).and_then(|list| {
            let list = lookup.note(list);
            let decode = |(address, account): &(SolanaAddress, _)| match TokenState::of(account) {
                Some(TokenState::Account(state)) if state.owner == subject.address => {
                    Ok(Holding { address: address.0.into(), program, state, asset: None })
                }
                _ => Err(lookup.error(format!("the node lists {address}, which is not one of its token accounts"))),
            };
            list.iter().map(decode).collect::<Result<Vec<_>, _>>()
        });
        match decoded {
            Ok(decoded) => holdings.extend(decoded),
            Err(error) => {
                gaps.push(Finding::not_checked(CHECK, &format!("Its {name} holdings and their delegates"), error))
            }
        }
    }
    if let Some(TokenState::Account(own)) = subject.account.as_ref().and_then(TokenState::of) {
        let reason = format!("it is itself a token account, so ask about its owner, {}", own.owner);
        gaps.push(Finding::not_checked(CHECK, "Its own tokens and their delegate", lookup.error(reason)));
    }
    let is_whole = gaps.is_empty();
    // What others have a say over comes first, so that no bound hides it.
    holdings.sort_by_key(|holding| Reverse((holding.is_shared(), holding.state.amount > 0)));
    for holding in holdings.iter().take(MAX_LISTED) {
        let named = [Some(holding.address), Some(holding.state.mint), holding.delegate(), holding.closer()];
        lookup.admit(named.into_iter().flatten(), &format!("named by a token account of {}", subject.address));
    }
    gaps.extend(name(&mut lookup, &subject, &mut holdings).await.err());

    let held: Vec<_> = holdings.iter().filter(|holding| holding.state.amount > 0).collect();
    // An approval on an empty account covers whatever arrives later.
    let delegated: Vec<_> = holdings.iter().filter(|holding| holding.delegate().is_some()).collect();
    let mut listed = |list: &[&Holding], noun| {
        if list.len() > MAX_LISTED {
            let what = format!("The {} beyond the first {MAX_LISTED}", text::count(list.len() - MAX_LISTED, noun));
            gaps.push(Finding::not_checked(CHECK, &what, lookup.error("one report lists no more")));
        }
        list.iter().take(MAX_LISTED).map(|holding| holding.data()).collect::<Value>()
    };
    let count = held.iter().map(|holding| holding.state.mint).collect::<IndexSet<_>>().len();
    let value =
        json!({ "holdings": listed(&held, "balance"), "delegated": listed(&delegated, "approval"), "count": count });
    let findings = findings::Survey { holdings: &holdings, is_whole, cites: &lookup.cites }.findings(count, &value);
    Ok(Output { value, findings: findings.into_iter().chain(gaps).collect() })
}

/// Gives holdings their decimals and names. Those that get none stay in base units.
async fn name(lookup: &mut Lookup<'_>, subject: &Subject, holdings: &mut [Holding]) -> Result<(), Finding> {
    let shown = holdings.iter().filter(|holding| holding.is_shared() || holding.state.amount > 0);
    let mut mints: IndexSet<_> = shown.map(|holding| holding.state.mint).collect();
    mints.truncate(MAX_NAMED_MINTS);
    let wanted: Vec<_> = mints.iter().flat_map(|mint| [*mint, Metadata::address(*mint)]).collect();
    let accounts = lookup.accounts(wanted, &format!("the metadata of a token that {} holds", subject.address)).await;
    let accounts =
        accounts.map_err(|error| Finding::not_checked(CHECK, "The names and decimals of its tokens", error))?;
    let asset = |mint: Address| {
        let Some(TokenState::Mint(state)) = TokenState::of(accounts.get(&mint)?) else { return None };
        let metaplex = || accounts.get(&Metadata::address(mint)).and_then(Metadata::decode).map(Label::of_metaplex);
        let (name, symbol) = Label::built_in(&state).or_else(metaplex).map(|label| (label.name, label.symbol)).unzip();
        let multiplier = subject.clock.and_then(|clock| multiplier(&state, clock)).map(|factor| factor.to_string());
        Some((mint, Asset { decimals: state.base.decimals, name, symbol, multiplier }))
    };
    let assets: IndexMap<_, _> = mints.into_iter().filter_map(asset).collect();
    holdings.iter_mut().for_each(|holding| holding.asset = assets.get(&holding.state.mint).cloned());
    Ok(())
}

impl Holding {
    /// Someone else who may spend from it.
    fn delegate(&self) -> Option<Address> {
        Option::from(self.state.delegate)
            .filter(|delegate| *delegate != self.state.owner && self.state.delegated_amount > 0)
    }

    /// Someone else who may close it.
    fn closer(&self) -> Option<Address> {
        Option::from(self.state.close_authority).filter(|closer| *closer != self.state.owner)
    }

    fn is_shared(&self) -> bool {
        self.delegate().is_some() || self.closer().is_some() || self.state.is_frozen()
    }

    /// "1.5 of "DEMO" (mint …)". Anyone can take any symbol, so the mint is always there.
    fn words(&self, base_units: u64) -> String {
        let amount = match &self.asset {
            _ if base_units == u64::MAX => "any amount".into(),
            Some(Asset { decimals, multiplier: Some(factor), .. }) => {
                format!("{} (which wallets multiply by {factor})", text::amount(base_units, *decimals))
            }
            Some(Asset { decimals, .. }) => text::amount(base_units, *decimals),
            None => format!("{} base units", text::amount(base_units, 0)),
        };
        match self.asset.as_ref().and_then(|asset| asset.symbol.as_ref()) {
            Some(symbol) => format!("{amount} of {} (mint {})", text::quoted(symbol), self.state.mint),
            None => format!("{amount} of mint {}", self.state.mint),
        }
    }

    fn data(&self) -> Value {
        let asset = self.asset.as_ref();
        json!({
            "account": self.address.to_string(),
            "mint": self.state.mint.to_string(),
            "program": self.program.to_string(),
            "balance": self.state.amount.to_string(),
            "decimals": asset.map(|asset| asset.decimals),
            "name": asset.and_then(|asset| asset.name.as_deref()).map(text::foreign),
            "symbol": asset.and_then(|asset| asset.symbol.as_deref()).map(text::foreign),
            "multiplier": asset.and_then(|asset| asset.multiplier.as_ref()),
            "delegate": self.delegate().map(|delegate| delegate.to_string()),
            "delegated_amount": self.state.delegated_amount.to_string(),
            "close_authority": self.closer().map(|closer| closer.to_string()),
            "is_frozen": self.state.is_frozen(),
        })
    }
}
