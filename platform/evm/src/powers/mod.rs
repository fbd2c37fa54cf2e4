//! Finds what can be done to a token's holders by doing it, whatever the functions are called.
//!
//! A [`stage`] gives test accounts a balance and finds transfers that work. Each function is then [`explore`]d as a
//! stranger and past each guard that it is seen to test, and every call that succeeds is an [`act`], observed for an [`effect`].

mod access;
mod act;
mod arguments;
mod baseline;
mod cast;
mod effect;
mod enabler;
mod explore;
mod fate;
mod functions;
mod holders;
mod ledger;
mod patch;
mod present;
mod scenario;
mod script;
mod stage;
mod survey;
mod target;
mod verdict;

use alloy::primitives::Address;
use inquest_declaration::{Shape, ValueType};
use inquest_engine::{Arguments, Finding, Output, StepError, Tool, Workload};
use inquest_gateway::Reader;
use serde_json::json;

use self::{effect::Kind, present::Presenter, survey::Memory};
use crate::{
    b20, control,
    local::{Settled, State, World},
    tools::{ADDRESS, NAMED, delegate_of, describe, naming},
    trade,
};

pub(crate) fn tools() -> Vec<Tool> {
    let holder = Shape::record([("address", ValueType::Address), ("power", ValueType::String)]);
    let output = Shape::record([("holders", Shape::list(holder))]);
    let summary = "Demonstrates who can mint, seize, restrict, raise fees or replace the code.";
    vec![Tool {
        description: describe("evm.powers", 2, summary, &[ADDRESS, NAMED], output),
        workload: Workload::Heavy,
        run: |reader, arguments| naming(run, reader, arguments),
    }]
}

async fn run(reader: Reader, arguments: Arguments) -> Result<Output, StepError> {
    let address = arguments.evm_address("address")?;
    let findings = examine(&reader, address)
        .await
        .unwrap_or_else(|error| Kind::ALL.map(|kind| kind.not_checked(error.clone())).into());
    let holders = findings.iter().flat_map(|finding| {
        let named =
            ["holders", "grantors"].into_iter().filter_map(|field| finding.data().get(field)?.as_array()).flatten();
        named.map(|holder| json!({ "address": holder, "power": finding.check().rsplit('.').next() }))
    });
    Ok(Output { value: json!({ "holders": holders.collect::<Vec<_>>() }), findings })
}

async fn examine(reader: &Reader, address: Address) -> Result<Vec<Finding>, StepError> {
    let route = trade::usual_route(reader.network(), address);
    if let Some(pair) = route.first() {
        reader.admit_derived(*pair, format!("the Uniswap V2 pair of {address}"), address);
    }
    // A sale swaps the token's fees on the exchange, and minting and burning name the zero address.
    let likely = [route, vec![Address::ZERO]].concat();
    let mut world = World::open(reader, address, &likely).await?;
    let code = world.settle(|lab| lab.code(&State::pinned(), address)).await?.value;
    if b20::is_b20(reader.network(), address, &code) {
        return Ok(b20::powers(reader, address).await);
    }
    // A wallet's key can do anything, which its account finding already says.
    if code.is_empty() || delegate_of(&code).is_some() {
        return Ok(Vec::new());
    }

    let mut memory = Memory::default();
    let surveyed = world.settle_partly(|lab| {
        let survey = memory.survey(lab, address);
        // Holders are followed meanwhile, so that naming them costs no rounds of its own.
        control::walk(lab, &[address].into_iter().chain(survey.named_holders()).collect::<Vec<_>>());
        survey
    });
    let Settled { value: survey, mut cites, gap } = surveyed.await;
    let candidates =
        if survey.has_tables() { holders::candidates(reader, &survey, &mut cites).await } else { Vec::new() };
    let concluded = world.settle_partly(|lab| {
        let ((holdings, fates), is_firm) = lab.watching(|lab| {
            (Kind::ALL.map(|kind| survey.holding(lab, kind, &candidates)), fate::fates(lab, &survey.stage))
        });
        let named: Vec<_> = holdings
            .iter()
            .flatten()
            .flat_map(|holding| holding.holders.iter().chain(&holding.grantors))
            .copied()
            .collect();
        (holdings, fates, is_firm, control::walk(lab, &named))
    });
    let Settled { value: (holdings, fates, is_firm, graph), cites: more, gap: later_gap } = concluded.await;
    cites.add(&more);

    let presenter = Presenter {
        survey: &survey,
        graph: &graph,
        header: world.header(),
        cites: &cites,
        // A gap in following the holders only costs their descriptions.
        gap: gap.as_ref().or(later_gap.as_ref().filter(|_| !is_firm)),
        fates: &fates,
    };
    let finding = |(kind, holding): (Kind, &Option<_>)| match holding {
        // A power that was seen must never turn into "not found" because its demonstration could not be repeated.
        None if survey.powers.iter().any(|power| power.kind() == kind) => vec![kind.not_checked(
            later_gap.clone().unwrap_or_else(|| StepError::new("it was seen once, and could not be shown again")),
        )],
        holding => presenter.findings(kind, holding.as_ref()),
    };
    Ok(Kind::ALL.into_iter().zip(&holdings).flat_map(finding).collect())
}
