//! `evm.approvals`: who may take an address's tokens.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
};

use alloy::primitives::Address;
use futures::{FutureExt, future::join_all};
use indexmap::IndexSet;
use inquest_declaration::{Severity, Shape, ValueType};
use inquest_engine::{Arguments, Finding, Output, StepError, Tool, Workload, text};
use inquest_gateway::{Citations, Reader};
use inquest_policies::Network;
use serde_json::{Value, json};

use super::{
    History,
    asset::{Asset, FIELDS, known_tokens},
    getters::{Getters, Unread, settle},
    grants::{Candidate, EVENTS, Grant, Reach, Way, until},
    spender::{Spender, known_spenders},
    survey::Survey,
};
use crate::{
    local::World,
    tools::{ADDRESS, describe},
};

const CHECK: &str = "evm.approvals";
const MAX_PAGES: u32 = 10;
const MAX_LOGGED_APPROVALS: usize = 200;
/// Each costs about 40 calls, or 80 behind a proxy.
const MAX_LOGGED_TOKENS: usize = 40;
/// Telling a used key from an unused address takes three requests, and changes no severity.
const MAX_NONCES: usize = 10;

struct Approval {
    candidate: Candidate,
    grant: Grant,
    asset: Asset,
    spender: Spender,
    cites: Citations,
}

pub(super) fn tool() -> Tool {
    let own = [
        ("kind", ValueType::String),
        ("spender", ValueType::Address),
        ("spender_kind", ValueType::String),
        ("amount", ValueType::Uint256),
        ("unlimited", ValueType::Boolean),
        ("token_id", ValueType::Uint256),
        ("expiration", ValueType::Uint256),
        ("dormant", ValueType::Boolean),
    ];
    let output = Survey::shape([
        ("approvals", Shape::list(Shape::record(FIELDS.into_iter().chain(own)))),
        ("count", ValueType::Uint256.into()),
    ]);
    let summary = "Lists an address's live ERC-20, NFT and Permit2 approvals, and what each spender is.";
    Tool {
        description: describe(CHECK, 2, summary, &[ADDRESS], output),
        workload: Workload::Heavy,
        run: |reader, arguments| run(reader, arguments).boxed(),
    }
}

async fn run(reader: Reader, arguments: Arguments) -> Result<Output, StepError> {
    let (owner, network) = (arguments.evm_address("address")?, reader.network());
    let events_of = |tokens| History::read(&reader, tokens, vec![EVENTS.into(), vec![owner.into_word()]], MAX_PAGES);
    let history = events_of(Vec::new());
    let permit2 = network.with_role("permit2").find_map(|entry| entry.evm());
    let known: Vec<_> = known_tokens(network).map(|(address, _)| address).chain(permit2).collect();
    let mut world = World::open(&reader, owner, &known).await?;
    let history = history.await;
    // Some public nodes give logs only of contracts that are named.
    let refusal = history.gap().filter(|_| history.first_block().is_none() && !known.is_empty());
    let history = if refusal.is_some() { events_of(known).await } else { history };

    let mut survey = Survey::new(CHECK, &history, "Approval events", "Other approvals");
    refusal.into_iter().for_each(|refusal| survey.add_gap("Approvals of tokens that are not well known", refusal));
    let mut candidates = usual(network, permit2);
    let left_out = add_logged(&mut candidates, &history, permit2);
    if left_out > 0 {
        let limit = format!("at most {MAX_LOGGED_APPROVALS} approvals of {MAX_LOGGED_TOKENS} tokens are read");
        survey.add_gap(&text::count(left_out, "older approval"), StepError::new(limit));
    }
    for candidate in &candidates {
        reader.admit(candidate.token, format!("named by an approval of {owner}"), &history.cites);
    }
    let mut answered = settle(&mut world, &reader, |getters| {
        candidates.iter().map(|candidate| read(getters, *candidate, owner)).collect::<Vec<_>>()
    })
    .await;
    let unread = candidates.iter().zip(&answered.value).filter(|(_, approval)| approval.is_err());
    survey.add_unread("Its approvals of", unread.map(|(candidate, _)| candidate.token), &answered);
    let mut approvals: Vec<_> = std::mem::take(&mut answered.value).into_iter().flatten().flatten().collect();
    // Settled again by itself, an approval cites only its own reads. That fetches nothing, unless the node was asked.
    for approval in &mut approvals {
        approval.cites = match answered.asked_node {
            true => answered.cites.clone(),
            false => settle(&mut world, &reader, |getters| read(getters, approval.candidate, owner)).await.cites,
        };
    }
    tell_keys(&reader, &mut approvals).await;
    let mut cites = answered.cites.clone();
    cites.add(&history.cites);
    approvals.sort_by_key(|approval| Reverse(approval.severity()));

    let (tokens, spenders) = (known_tokens(network).count(), known_spenders(network).count());
    let tried =
        format!("{} and {} were tried", text::count(tokens, "well-known token"), text::count(spenders, "spender"));
    let summary = match approvals.len() {
        0 => Finding::not_found(CHECK, "No live ERC-20, NFT or Permit2 approval was found", &cites),
        count => {
            let title = format!("It has {}{}", survey.at_least(), text::count(count, "live approval"));
            Finding::found(CHECK, Severity::Info, title, &cites)
        }
    };
    let value =
        json!({ "approvals": approvals.iter().map(Approval::data).collect::<Vec<_>>(), "count": approvals.len() });
    let mut output = survey.conclude(summary, [tried].into_iter().chain(answered.method()), value);
    output.findings.extend(approvals.iter().map(|approval| approval.finding(network)));
    Ok(output)
}

/// Every well-known token with every well-known spender, which finds approvals older than the logs that a node gives.
fn usual(network: &Network, permit2: Option<Address>) -> IndexSet<Candidate> {
    let ways = |(spender, _)| [Some(Way::Erc20 { spender }), permit2.map(|permit2| Way::Permit2 { permit2, spender })];
    let ways: Vec<_> = known_spenders(network).flat_map(ways).flatten().collect();
    known_tokens(network).flat_map(|(token, _)| ways.iter().map(move |way| Candidate { token, way: *way })).collect()
}

/// Adds what the logs name, newest first. Gives the number that did not fit.
fn add_logged(candidates: &mut IndexSet<Candidate>, history: &History, permit2: Option<Address>) -> usize {
    let mut tokens: BTreeSet<_> = candidates.iter().map(|candidate| candidate.token).collect();
    let (max_candidates, max_tokens) = (candidates.len() + MAX_LOGGED_APPROVALS, tokens.len() + MAX_LOGGED_TOKENS);
    let logged: IndexSet<_> =
        history.logs().iter().rev().filter_map(|log| Candidate::of(log.address, &log.topics, permit2)).collect();
    for candidate in &logged {
        if candidates.len() < max_candidates && (tokens.len() < max_tokens || tokens.contains(&candidate.token)) {
            tokens.insert(candidate.token);
            candidates.insert(*candidate);
        }
    }
    logged.difference(candidates).count()
}

fn read(getters: &mut Getters<'_, '_>, candidate: Candidate, owner: Address) -> Result<Option<Approval>, Unread> {
    Ok(candidate.confirm(getters, owner)?.map(|grant| Approval {
        candidate,
        grant,
        asset: Asset::read(getters, grant.token).unwrap_or_else(|Unread| Asset::unknown(grant.token)),
        spender: Spender::of(getters.lab, grant.spender),
        cites: Citations::default(),
    }))
}

/// Only a nonce tells a key from an address that nobody has used.
async fn tell_keys(reader: &Reader, approvals: &mut [Approval]) {
    let codeless = approvals.iter().filter(|approval| approval.spender == Spender::NoCode);
    let addresses: IndexSet<_> = codeless.map(|approval| approval.grant.spender).collect();
    let accounts = join_all(addresses.iter().take(MAX_NONCES).map(|address| reader.account(*address))).await;
    let accounts: BTreeMap<_, _> = addresses.into_iter().zip(accounts).collect();
    for approval in approvals {
        if let Some(Ok(account)) = accounts.get(&approval.grant.spender) {
            approval.spender = Spender::of_codeless(&account.value);
            approval.cites.add(&account.cites);
        }
    }
}

impl Approval {
    fn is_unlimited(&self) -> bool {
        self.grant.reach.is_unlimited(self.asset.token.total_supply)
    }

    fn is_dormant(&self) -> bool {
        matches!(self.grant.reach, Reach::Permit2 { is_dormant: true, .. })
    }

    fn severity(&self) -> Severity {
        let severity = self.spender.severity(self.is_unlimited());
        if self.is_dormant() { severity.min(Severity::Low) } else { severity }
    }

    fn finding(&self, network: &Network) -> Finding {
        let Grant { spender, reach, .. } = self.grant;
        let called = self.asset.called(network);
        let what = match reach {
            Reach::Nft { id } => format!("number {id} of {called}"),
            Reach::Erc20 { amount } | Reach::Permit2 { amount, .. } if !self.is_unlimited() => {
                format!("{} of {called}", self.asset.amount(amount))
            }
            _ => format!("all of its {called}"),
        };
        let how = match reach {
            Reach::Permit2 { expiration, .. } => {
                let condition = if self.is_dormant() { ", once the token approves Permit2" } else { "" };
                format!(" through Permit2{}{condition}", until(expiration))
            }
            _ => String::new(),
        };
        let title = format!("{spender}, {}, can take {what}{how}", self.spender.description());
        Finding::found("evm.approval", self.severity(), title, &self.cites).with_data(self.data())
    }

    fn data(&self) -> Value {
        let Grant { spender, reach, .. } = self.grant;
        self.asset.data(json!({
            "kind": reach.kind(),
            "spender": spender.to_string(),
            "spender_kind": self.spender.kind(),
            "amount": reach.amount().map(|amount| amount.to_string()),
            "unlimited": self.is_unlimited(),
            "token_id": if let Reach::Nft { id } = reach { Some(id.to_string()) } else { None },
            "expiration": if let Reach::Permit2 { expiration, .. } = reach { Some(expiration) } else { None },
            "dormant": self.is_dormant(),
        }))
    }
}
