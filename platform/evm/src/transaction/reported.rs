//! A transaction of which only the node's word is known: its receipt, or the node's own simulation.

use futures::future::{join, join_all};
use inquest_engine::{Output, StepError};
use inquest_gateway::{Citations, Reader};

use super::{
    effects::{Change, Claims, Holding, misdirected},
    execute::Reported,
    inspection::{APPROVAL, CONTROL, Inspection},
    result::{Failure, Outcome},
};
use crate::wallet::{Asset, Spender};

/// Each takes five requests.
const MAX_TOKENS: usize = 8;
const MAX_SPENDERS: usize = 8;
const UNCONFIRMED: &str = "this rests on the transaction's value and its events, which can lie or be absent";

pub(super) async fn conclude(reader: &Reader, reported: Reported) -> Output {
    let Reported { transaction, mined, success, revert, gas_used, fees, logs, created, note, mut cites } = reported;
    let sender = transaction.from.unwrap_or_default();
    let failure = (!success).then(|| revert.map_or(Failure::Unexplained, Failure::Reverted));
    let outcome = Outcome { what: "The transaction".into(), sender, failure, gas_used, fees: vec![fees], created };

    let mut claims = Claims::of_logs(&logs);
    if let Some(to) = transaction.to.or(created).filter(|_| success) {
        claims.add_transfer(Holding::Native, sender, to, transaction.value);
    }
    let moved = claims.moved.iter().filter_map(|((party, holding), delta)| Change::new(*party, *holding, *delta));
    let mut inspection = Inspection {
        subject: Some(sender),
        changes: Some(moved.chain(Change::fee(sender, outcome.fee())).collect()),
        approvals: claims.approvals.values().cloned().collect(),
        doubt: success.then(|| StepError::citing(UNCONFIRMED, cites.clone())),
        ..Default::default()
    };
    for event in &claims.control_events {
        inspection.leave_open(CONTROL, event, UNCONFIRMED);
    }
    for authorization in &transaction.authorizations {
        if let Some(authority) = authorization.authority {
            let what = format!("Whether {authority} now runs the code of {}", authorization.delegate);
            inspection.leave_open(CONTROL, what, "no event shows if an authorization took effect");
        }
    }
    if success {
        inspection.leave_open(APPROVAL, "Approvals that emit no event", "the transaction was not run here");
        inspection.leave_open(CONTROL, "Other changes of control", "the transaction was not run here");
    }
    if let Some(to) = transaction.to {
        misdirected::check_request(&mut inspection, reader.network(), to, &transaction.data, transaction.value);
    }
    look_up(reader, &mut inspection, &mut cites).await;

    let block = match mined {
        Some((_, number)) => number,
        None => reader.header().await.map_or(0, |header| header.value.number),
    };
    let result =
        outcome.finding(block, mined.is_some(), &cites).with_details([format!("Nothing was broadcast. {note}")]);
    inspection.conclude(vec![result], reader.network(), &cites, None)
}

/// Asks what the tokens and spenders are. Without an answer, amounts stay in base units.
async fn look_up(reader: &Reader, inspection: &mut Inspection, cites: &mut Citations) {
    let (network, tokens) = (reader.network(), inspection.tokens());
    let spenders: Vec<_> = inspection.approvals.iter().map(|approval| approval.spender).take(MAX_SPENDERS).collect();
    for address in tokens.iter().take(MAX_TOKENS).chain(&spenders) {
        reader.admit(*address, "named by an event of the transaction", cites);
    }
    let assets = join_all(tokens.iter().take(MAX_TOKENS).map(|token| Asset::ask_node(reader, *token)));
    let (assets, codes) = join(assets, join_all(spenders.iter().map(|spender| reader.code(*spender)))).await;
    inspection.assets.extend(tokens.iter().map(|token| (*token, Asset::listed(network, *token))));
    inspection.assets.extend(assets.into_iter().flatten().map(|asset| (asset.value.address, asset.noted_in(cites))));
    for (approval, code) in inspection.approvals.iter_mut().zip(codes) {
        let code = code.ok().map(|code| code.noted_in(cites));
        approval.spender_kind = Spender::by_code(network, approval.spender, code);
    }
}
