//! `evm.trade`: finds a token's pools, then buys, transfers and sells it as a new account.

mod abi;
mod exchanges;
mod finding;
mod launchpads;
mod liquidity;
mod market;
mod pool;
mod round_trip;
mod search;
mod study;
mod trader;
mod trial;
mod wrapper;

use std::collections::BTreeSet;

use alloy::primitives::{Address, B256, Bytes};
use futures::{FutureExt, future::join};
use inquest_declaration::{Parameter, Severity, Shape, ValueType};
use inquest_engine::{Arguments, Finding, Output, StepError, Tool, Workload};
use inquest_gateway::{Citations, Cited, Reader};
use inquest_policies::Network;
use serde_json::{Value, json};

pub(crate) use self::exchanges::likely_pools;
use self::{
    market::{Asset, holding},
    pool::Origin,
    search::{Leads, Named},
    study::Study,
};
use crate::{
    local::{Lab, Settled, State, World},
    standards::Erc20,
    tools::{ADDRESS, describe},
};

const POOL: Parameter =
    Parameter::optional("pool", ValueType::Bytes, "The one pool to trade on: its address, or its Uniswap V4 id");

/// What the tool was pointed at.
enum Subject {
    Token,
    /// Its tokens, the one to trade first.
    Pool([(Address, Asset); 2]),
    Other,
}

pub(crate) fn tools() -> Vec<Tool> {
    let output = Shape::record([
        ("pools", Shape::list(ValueType::Address)),
        ("sellable", ValueType::Boolean.into()),
        ("is_pool", ValueType::Boolean.into()),
        ("token", ValueType::Address.into()),
    ]);
    let summary = "Finds a token's pools, then buys, transfers and sells it as a new account.";
    vec![Tool {
        description: describe("evm.trade", 2, summary, &[ADDRESS, POOL], output),
        workload: Workload::Heavy,
        run: |reader, arguments| run(reader, arguments).boxed(),
    }]
}

async fn run(reader: Reader, arguments: Arguments) -> Result<Output, StepError> {
    let (address, named) = (arguments.evm_address("address")?, named_pool(&arguments)?);
    let network = reader.network();
    let survey = Leads::survey(&reader, address);
    // A world admits whatever it reaches, so the user's pool is first read here, where the scope applies.
    let in_scope = if let Some(Named::Address(pool)) = named { Some(reader.code_and_balance(pool)) } else { None };
    let (world, leads) = join(World::open(&reader, address, &usual_route(network, address)), survey).await;
    let (mut world, mut cites) = (world?, Citations::default());
    if let Some(read) = in_scope {
        read.await?;
    }
    let has_pools = leads.as_ref().is_ok_and(|leads| leads.value.has_pools());
    match world.settle(|lab| Subject::of(lab, address, has_pools)).await?.noted_in(&mut cites) {
        // With a pool it would be a token, so the search must have been made.
        Subject::Other => leads.map(|_| output(Vec::new(), None, Vec::new())),
        Subject::Token if named.is_none() && exchanges::wrapped_ether(network) == Some(address) => {
            let finding = wrapper::round_trip(&mut world, address).await?;
            let sellable = finding.data().get("sellable").and_then(Value::as_bool);
            Ok(output(leads?.value.addresses(), sellable, vec![finding]))
        }
        Subject::Token => {
            let study = examine(&reader, &mut world, leads?, named, cites).await;
            Ok(conclude(&world, network, study, "It", named))
        }
        Subject::Pool([(token, asset), (quote, quote_asset)]) => {
            for member in [token, quote] {
                reader.admit(member, format!("a token of the pool {address}"), &cites);
            }
            let (leads, named) = (Leads::survey(&reader, token).await?, Named::Address(address));
            let study = examine(&reader, &mut world, leads, Some(named), cites.clone()).await;
            let pool = study.1.value.markets.iter().map(|market| &market.pool).find(|pool| named.is(pool));
            let exchange = pool.filter(|pool| pool.origin == Origin::Factory).map(|pool| pool.exchange);
            let symbols = format!("{} against {}", asset.symbol, quote_asset.symbol);
            let title = match exchange {
                Some(exchange) => format!("It is the {exchange} pool that trades {symbols}"),
                None => format!("It answers as a pool that trades {symbols}, but no known exchange made it"),
            };
            let data = json!({ "exchange": exchange, "token": token.to_string(), "quote": quote.to_string() });
            let about_pool = Finding::found("evm.pool", Severity::Info, title, &study.1.cites)
                .with_details([format!("Its tokens are {token} and {quote}")])
                .with_data(data);
            let mut output = conclude(&world, network, study, &format!("Its token {}", asset.symbol), Some(named));
            output.findings.insert(0, about_pool);
            if let Some(fields) = output.value.as_object_mut() {
                fields.extend([("is_pool".into(), true.into()), ("token".into(), token.to_string().into())]);
            }
            Ok(output)
        }
    }
}

impl Subject {
    /// What has pools is traded as a token whatever it answers, so that no token gets out of it by posing as another thing.
    fn of(lab: &mut Lab<'_>, address: Address, has_pools: bool) -> Self {
        let (pinned, probe) = (State::pinned(), lab.probe(0));
        let network = lab.network();
        let is_derived = |[a, b]: [Address; 2]| {
            exchanges::listings(network, a, b).iter().any(|listing| listing.pool.address == address)
        };
        if let Some(mut tokens) = search::tokens_of(lab, address).filter(|tokens| !has_pools || is_derived(*tokens)) {
            // Of two quotes, the stablecoin is traded against wrapped ether.
            let quotes = exchanges::quotes(network);
            tokens.sort_by_key(|token| quotes.iter().rev().position(|quote| quote == token));
            return Self::Pool(tokens.map(|token| (token, Asset::read(lab, token))));
        }
        // An NFT has balances too, but no allowances.
        let is_fungible = holding(lab, &pinned, address, probe).is_some()
            && lab.view(&pinned, address, &Erc20::allowanceCall { owner: probe, spender: probe }).is_some();
        if !address.is_zero() && (is_fungible || has_pools) { Self::Token } else { Self::Other }
    }
}

/// Studies the token, and once more if logs show V4 pools that nothing else did. Also gives where pools were sought.
async fn examine(
    reader: &Reader,
    world: &mut World,
    leads: Cited<Leads>,
    named: Option<Named>,
    mut cites: Citations,
) -> (Vec<String>, Settled<Study>) {
    let mut leads = leads.noted_in(&mut cites);
    let mut study = world.settle_partly(|lab| Study::run(lab, &leads, named)).await;
    if study.value.is_on_v4 {
        leads.note_launchpads(reader.network());
    }
    let is_found = |named: Named| study.value.markets.iter().any(|market| named.is(&market.pool));
    let wanted = match named {
        Some(Named::Id(id)) if !is_found(Named::Id(id)) => Some(Some(id)),
        None if study.value.is_on_v4 => Some(None),
        _ => None,
    };
    if let Some(id) = wanted
        && leads.read_logs(reader, id, &mut cites).await
    {
        study = world.settle_partly(|lab| Study::run(lab, &leads, named)).await;
    }
    if let Some(liquidity) = study.value.liquidity.as_mut().filter(|_| study.gap.is_none()) {
        liquidity.trace_holders(reader, world, &mut cites).await;
    }
    study.cites.add(&cites);
    (leads.searched, study)
}

fn conclude(
    world: &World,
    network: &Network,
    (searched, Settled { value: study, cites, gap }): (Vec<String>, Settled<Study>),
    subject: &str,
    named: Option<Named>,
) -> Output {
    let unknown = |what: &str, why: &str| finding::not_traded(what, StepError::citing(why, cites.clone()));
    let is_named_absent = named.is_some_and(|named| !study.markets.iter().any(|market| named.is(&market.pool)));
    let question = "Whether it can be sold";
    let trade = match (&study.main, &gap) {
        (Some(main), _) => finding::traded(&study, main, subject, world.header(), &cites),
        (None, Some(gap)) => finding::not_traded(question, gap.clone()),
        (None, None) if is_named_absent => {
            unknown(question, "the pool that was given is not confirmed as one of this token's")
        }
        (None, None) => unknown(question, study.refusals.first().map_or("no pool was found", String::as_str)),
    };
    let mut data = trade.data().clone();
    if let Some(data) = data.as_object_mut() {
        data.insert("searched".into(), json!(searched));
    }
    let untold = study.refusals.iter().skip(usize::from(study.main.is_none() && gap.is_none()));
    let searched =
        if searched.is_empty() { "nothing, since no exchange is known here".into() } else { searched.join("; ") };
    let details = untold.map(|refusal| format!("Also, {refusal}")).chain([format!("Searched for pools: {searched}")]);
    let mut findings = vec![trade.with_data(data).with_details(details)];

    let others = "Whether it can be sold on its other pools";
    if let Some(gap) = gap.clone().filter(|_| study.main.is_some()) {
        findings.push(finding::not_traded(others, gap));
    } else if study.is_mostly_elsewhere {
        findings.push(unknown(others, "more of it is on Uniswap V4, where no pool could be traded"));
    }
    findings.extend(study.liquidity.as_ref().map(|liquidity| match gap {
        Some(gap) => Finding::not_checked(liquidity::CHECK, "Who can withdraw its liquidity", gap),
        None => liquidity.finding(&study.markets, &cites),
    }));
    let manager = exchanges::manager(network).filter(|_| study.is_on_v4);
    output(
        study.markets.iter().map(|market| market.pool.address).chain(manager).collect(),
        study.is_sellable(),
        findings,
    )
}

fn output(pools: Vec<Address>, sellable: Option<bool>, findings: Vec<Finding>) -> Output {
    let mut seen = BTreeSet::new();
    let pools: Vec<_> = pools.iter().filter(|pool| seen.insert(**pool)).map(Address::to_string).collect();
    Output { value: json!({ "pools": pools, "sellable": sellable, "is_pool": false, "token": null }), findings }
}

/// What a trade on the token's V2 pair with wrapped ether runs through, the pair first. Most tokens need nothing else.
pub(crate) fn usual_route(network: &Network, token: Address) -> Vec<Address> {
    let listings = exchanges::all_listings(network, token);
    let route =
        listings.first().map(|listing| [Some(listing.pool.address), Some(listing.pool.quote), listing.pool.router()]);
    route.into_iter().flatten().flatten().collect()
}

fn named_pool(arguments: &Arguments) -> Result<Option<Named>, StepError> {
    let Some(written) = arguments.get(POOL.name).and_then(Value::as_str) else { return Ok(None) };
    let bytes: Bytes = written.parse().unwrap_or_default();
    let named = Address::try_from(bytes.as_ref()).map(Named::Address).or(B256::try_from(bytes.as_ref()).map(Named::Id));
    let length = bytes.len();
    named.map(Some).map_err(|_| {
        StepError::new(format!("`pool`: expected an address of 20 bytes or a V4 pool id of 32, found {length}"))
    })
}
