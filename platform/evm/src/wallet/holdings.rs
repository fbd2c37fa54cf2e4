//! `evm.holdings`: the tokens that an address holds.

use std::collections::BTreeSet;

use alloy::{
    primitives::{Address, U256},
    sol_types::SolEvent,
};
use futures::FutureExt;
use indexmap::IndexSet;
use inquest_declaration::{Severity, Shape, ValueType};
use inquest_engine::{Arguments, Finding, Output, StepError, Tool, Workload, text};
use inquest_gateway::Reader;
use inquest_policies::Network;
use serde_json::{Value, json};

use super::{
    History,
    asset::{Asset, FIELDS, NFT_TOPICS, known_token, known_tokens},
    getters::{Getters, Unread, settle},
    imitation::Imitation,
    survey::Survey,
};
use crate::{
    local::World,
    standards::Erc20::{Transfer, balanceOfCall},
    tools::{ADDRESS, describe},
};

const CHECK: &str = "evm.holdings";
const MAX_PAGES: u32 = 10;
/// Each costs about 40 calls, or 80 behind a proxy.
const MAX_RECEIVED_TOKENS: usize = 40;

struct Holding {
    asset: Asset,
    balance: U256,
    is_nft: bool,
}

pub(super) fn tool() -> Tool {
    let own = [
        ("balance", ValueType::Uint256),
        ("balance_multiplied", ValueType::Uint256),
        ("is_nft", ValueType::Boolean),
        ("is_known", ValueType::Boolean),
        ("imitates", ValueType::String),
    ];
    let output = Survey::shape([
        ("holdings", Shape::list(Shape::record(FIELDS.into_iter().chain(own)))),
        ("count", ValueType::Uint256.into()),
    ]);
    let summary = "Lists an address's balances of well-known tokens and of those that it received.";
    Tool {
        description: describe(CHECK, 2, summary, &[ADDRESS], output),
        workload: Workload::Heavy,
        run: |reader, arguments| run(reader, arguments).boxed(),
    }
}

async fn run(reader: Reader, arguments: Arguments) -> Result<Output, StepError> {
    let (wallet, network) = (arguments.evm_address("address")?, reader.network());
    let received = vec![vec![Transfer::SIGNATURE_HASH], Vec::new(), vec![wallet.into_word()]];
    let history = History::read(&reader, Vec::new(), received, MAX_PAGES);
    let known: Vec<_> = known_tokens(network).map(|(address, _)| address).collect();
    let mut world = World::open(&reader, wallet, &known).await?;
    let history = history.await;

    let newest_first = history.logs().iter().rev().map(|log| log.address);
    let mut tokens: IndexSet<_> = known.iter().copied().chain(newest_first).collect();
    let left_out = tokens.split_off(tokens.len().min(known.len() + MAX_RECEIVED_TOKENS)).len();
    tokens.iter().for_each(|token| reader.admit(*token, format!("logged a transfer to {wallet}"), &history.cites));
    let nfts: BTreeSet<_> =
        history.logs().iter().filter(|log| log.topics.len() == NFT_TOPICS).map(|log| log.address).collect();
    let mut answered = settle(&mut world, &reader, |getters| {
        tokens.iter().map(|token| read(getters, *token, wallet, nfts.contains(token))).collect::<Vec<_>>()
    })
    .await;
    answered.cites.add(&history.cites);

    let mut survey = Survey::new(CHECK, &history, "Transfers", "Other tokens that it received");
    if left_out > 0 {
        let limit = StepError::new(format!("only the {MAX_RECEIVED_TOKENS} that it received last are read"));
        survey.add_gap(&format!("Its balance of {}", text::count(left_out, "more token")), limit);
    }
    let unread = tokens.iter().zip(&answered.value).filter(|(_, holding)| holding.is_err());
    survey.add_unread("Its balance of", unread.map(|(token, _)| *token), &answered);
    let holdings: Vec<_> = answered.value.iter().flatten().flatten().collect();
    let summary = match holdings.len() {
        0 => Finding::not_found(CHECK, "No ERC-20 or ERC-721 token was found in it", &answered.cites),
        count => {
            let title = format!("It holds {}{}", survey.at_least(), text::count(count, "token"));
            Finding::found(CHECK, Severity::Info, title, &answered.cites)
                .with_details(holdings.iter().map(|holding| holding.line(network)))
        }
    };
    let tried = format!("{} were tried", text::count(known.len(), "well-known token"));
    let listed: Vec<_> = holdings.iter().map(|holding| holding.data(network)).collect();
    let value = json!({ "holdings": listed, "count": holdings.len() });
    Ok(survey.conclude(summary, [tried].into_iter().chain(answered.method()), value))
}

fn read(
    getters: &mut Getters<'_, '_>,
    token: Address,
    holder: Address,
    is_nft: bool,
) -> Result<Option<Holding>, Unread> {
    let balance = getters.amount(token, &balanceOfCall { holder })?;
    Ok((!balance.is_zero()).then(|| {
        let asset = Asset::read(getters, token).unwrap_or_else(|Unread| Asset::unknown(token));
        Holding { is_nft: is_nft && asset.token.decimals.is_none_or(|decimals| decimals == 0), asset, balance }
    }))
}

impl Holding {
    fn line(&self, network: &Network) -> String {
        let kind = if self.is_nft { ", an NFT collection" } else { "" };
        let likeness = Imitation::of(&self.asset, network)
            .map(|imitation| format!(", which is not the {} of {}", imitation.symbol(), imitation.network.title));
        let (amount, called) = (self.asset.amount(self.balance), self.asset.called(network));
        format!("{amount} of {called}{kind}{}", likeness.unwrap_or_default())
    }

    fn data(&self, network: &Network) -> Value {
        self.asset.data(json!({
            "balance": self.balance.to_string(),
            "balance_multiplied": self.asset.multiplied(self.balance),
            "is_nft": self.is_nft,
            "is_known": known_token(network, self.asset.address).is_some(),
            "imitates": Imitation::of(&self.asset, network).map(|imitation| imitation.symbol().to_owned()),
        }))
    }
}
