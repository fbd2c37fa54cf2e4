//! `solana.pool`: for a pool's own address, who can empty it, and which tokens are left to report on.

use inquest_declaration::{Shape, ValueType};
use inquest_engine::{Arguments, Finding, Output, StepError, Tool};
use inquest_gateway::{Reader, SolanaAccount};
use serde_json::json;
use solana_address::Address;

use super::{
    MONEY, liquidity,
    pool::{Pool, Venue},
};
use crate::{
    lookup::Lookup,
    subject::{self, Subject},
};

const CHECK: &str = "solana.pool";

pub(crate) fn tool() -> Tool {
    let output = Shape::record([("tokens", Shape::list(ValueType::Address))]);
    let summary = "Reads who can withdraw from a pump.fun, PumpSwap or Raydium pool, and names its tokens.";
    subject::tool(CHECK, 1, summary, output, |reader, arguments| Box::pin(run(reader, arguments)))
}

async fn run(reader: Reader, arguments: Arguments) -> Result<Output, StepError> {
    let subject = Subject::read(&reader, &arguments).await?;
    let mut lookup = Lookup::new(&reader, &subject);
    // A pump.fun curve does not name its token.
    let unnamed = Address::default();
    let decode = |account: &SolanaAccount| Pool::decode(subject.address, Venue::of(account)?, &account.data, unnamed);
    let pool = subject.account.as_ref().and_then(decode);
    let pool = pool.ok_or_else(|| lookup.error(format!("{} is not a pool of a known layout", subject.address)))?;

    let is_worth_a_report = |mint: &Address| *mint != unnamed && MONEY.iter().all(|(money, _)| money != mint);
    let tokens = [pool.token.mint, pool.quote.mint].into_iter().filter(is_worth_a_report);
    let tokens: Vec<_> = tokens.map(|mint| mint.to_string()).collect();
    let advice = match tokens.as_slice() {
        [] => "ask for a report on each token's own address".to_owned(),
        named => format!("ask for a report on {}", named.join(" and on ")),
    };
    let gap = Finding::not_checked(CHECK, "What can be done to holders of its tokens", lookup.error(advice));
    let mut findings = liquidity::findings(&mut lookup, &pool, true).await;
    findings.push(gap);
    Ok(Output { value: json!({ "tokens": tokens }), findings })
}
