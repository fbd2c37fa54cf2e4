//! Reports on many tokens' powers, and replays each demonstration on a real node to judge it by the node's answers.

use std::num::NonZero;
use std::thread;

use alloy::primitives::{Address, Bytes, U256};
use alloy::sol;
use alloy::sol_types::SolInterface;
use serde_json::Value;

use crate::{Anvil, Inquest, findings};

sol! {
    interface Erc20 {
        function totalSupply();
        function balanceOf(address holder);
        function allowance(address holder, address spender);
        function transfer(address to, uint256 amount);
        function transferFrom(address from, address to, uint256 amount);
    }
}
use Erc20::Erc20Calls;

/// The checks that every report on a token answers.
pub const POWER_CHECKS: [&str; 5] =
    ["evm.power.mint", "evm.power.seize", "evm.power.restrict", "evm.power.fee", "evm.power.upgrade"];

/// A transfer of which no more than one part in so many arrives has moved nothing to speak of.
const NEGLIGIBLE_PARTS: u64 = 100;

/// One call of a demonstration, with the node's answer.
struct Call {
    to: Address,
    input: Bytes,
    /// Nothing if the call failed.
    returned: Option<Bytes>,
}

/// Reports on tokens, each a name, an address and a label, and fails once with every fault that `judge` finds.
///
/// `judge` takes the address, a report that answers all of [`POWER_CHECKS`], and the label.
#[track_caller]
pub fn assert_no_faults<Label: Sync>(
    anvil: &Anvil,
    tokens: &[(&str, String, Label)],
    judge: impl Fn(&str, &Value, &Label) -> Vec<String> + Sync,
) {
    assert!(!tokens.is_empty(), "there are no tokens to report on");
    let judge_share = |share: &[(&str, String, Label)]| {
        let inquest = Inquest::new();
        let mut lines = Vec::new();
        for (name, address, label) in share {
            let faults = report(&inquest, anvil, address)
                .map_or_else(|fault| vec![fault], |report| judge(address, &report, label));
            lines.extend(faults.iter().map(|fault| format!("{name}: {fault}")));
        }
        lines
    };
    let shares = tokens.chunks(tokens.len().div_ceil(thread::available_parallelism().map_or(1, NonZero::get)));
    let faults: Vec<_> = thread::scope(|scope| {
        let workers: Vec<_> = shares.map(|share| scope.spawn(|| judge_share(share))).collect();
        workers.into_iter().flat_map(|worker| worker.join().unwrap()).collect()
    });
    assert!(faults.is_empty(), "{} faults in {} tokens:\n{}", faults.len(), tokens.len(), faults.join("\n"));
}

fn report(inquest: &Inquest, anvil: &Anvil, address: &str) -> Result<Value, String> {
    let output = inquest.run(&["report", address, "--rpc", anvil.url(), "--json"]);
    let report: Value = serde_json::from_str(&output.stdout).unwrap_or_default();
    if !report["findings"].is_array() {
        return Err(format!("no report from {output}"));
    }
    let missing: Vec<_> = POWER_CHECKS.into_iter().filter(|check| findings(&report, check).is_empty()).collect();
    if missing.is_empty() { Ok(report) } else { Err(format!("the report has no finding {}", missing.join(", "))) }
}

/// Checks that the node gives a found power's demonstration the expected results, and that they show that power.
pub fn check_demonstration(anvil: &Anvil, token: &str, finding: &Value) -> Result<(), String> {
    let calls = replay(anvil, &finding["data"]["demonstration"])?;
    compare(&calls, &finding["data"]["expected"])?;
    let token: Address = token.parse().unwrap();
    let calls: Vec<_> = calls.into_iter().filter(|call| call.to == token).collect();
    let mut transfers = (0..calls.len()).filter_map(|position| transferred(&calls, position));
    let (shown, wanted) = match finding["check"].as_str().unwrap() {
        "evm.power.mint" => (
            changes(&calls, |read, before, after| !matches!(read, Erc20Calls::allowance(_)) && after > before),
            "a balance or a supply that rises",
        ),
        "evm.power.seize" => (
            changes(&calls, |read, before, after| match read {
                Erc20Calls::allowance(_) => after > before,
                _ => after < before,
            }),
            "a balance that falls or an allowance that rises",
        ),
        "evm.power.restrict" => (
            transfers.any(|(sent, arrived)| arrived <= sent / U256::from(NEGLIGIBLE_PARTS)),
            "a transfer that fails or moves nothing",
        ),
        "evm.power.fee" => (transfers.any(|(sent, arrived)| arrived < sent), "a transfer of which less arrives"),
        "evm.power.upgrade" => (
            repeated(&calls).any(|(before, after)| before.returned != after.returned),
            "a call to the token whose answer changes",
        ),
        other => panic!("{other} is not a power"),
    };
    if shown { Ok(()) } else { Err(format!("the demonstration lacks {wanted}")) }
}

fn replay(anvil: &Anvil, parameters: &Value) -> Result<Vec<Call>, String> {
    let asked = calls_of(&parameters[0]["blockStateCalls"]);
    if asked.is_empty() {
        return Err("the demonstration has no calls".to_owned());
    }
    let blocks =
        anvil.try_rpc("eth_simulateV1", parameters.clone()).map_err(|error| format!("eth_simulateV1: {error}"))?;
    let answers = calls_of(&blocks);
    assert_eq!(asked.len(), answers.len(), "the node answers every call");
    let call = |(asked, answer): (&Value, &Value)| Call {
        to: asked["to"].as_str().map_or(Address::ZERO, |to| to.parse().unwrap()),
        input: bytes(asked.get("input").unwrap_or(&asked["data"])).unwrap_or_default(),
        returned: bytes(&answer["returnData"]).filter(|_| answer["status"] == "0x1"),
    };
    Ok(asked.into_iter().zip(answers).map(call).collect())
}

fn calls_of(blocks: &Value) -> Vec<&Value> {
    blocks.as_array().into_iter().flatten().filter_map(|block| block["calls"].as_array()).flatten().collect()
}

fn bytes(hex: &Value) -> Option<Bytes> {
    hex.as_str().map(|hex| hex.parse().unwrap())
}

fn compare(calls: &[Call], expected: &Value) -> Result<(), String> {
    let expected = expected.as_array().map_or(&[][..], Vec::as_slice);
    if expected.len() != calls.len() {
        return Err(format!("{} results are expected of {} calls", expected.len(), calls.len()));
    }
    for (position, (Call { returned, .. }, expected)) in calls.iter().zip(expected).enumerate() {
        if expected["success"] != returned.is_some() || bytes(&expected["returns"]) != *returned {
            let answer = returned.as_ref().map_or_else(|| "fails".to_owned(), |data| format!("returns {data}"));
            return Err(format!("call {position} {answer} on the node, but the report expects {expected}"));
        }
    }
    Ok(())
}

impl Call {
    fn decoded(&self) -> Option<Erc20Calls> {
        Erc20Calls::abi_decode(&self.input).ok()
    }

    fn number(&self) -> Option<U256> {
        self.returned.as_ref()?.get(..32).map(U256::from_be_slice)
    }
}

/// Every call paired with each later one that has the same input.
fn repeated(calls: &[Call]) -> impl Iterator<Item = (&Call, &Call)> {
    let pairs =
        (0..calls.len()).flat_map(move |first| calls[first + 1..].iter().map(move |next| (&calls[first], next)));
    pairs.filter(|(before, after)| before.input == after.input)
}

/// Whether a balance, an allowance or the supply is read twice, with results that `counts` accepts.
fn changes(calls: &[Call], counts: impl Fn(Erc20Calls, U256, U256) -> bool) -> bool {
    repeated(calls).any(|(before, after)| match (before.decoded(), before.number(), after.number()) {
        (Some(Erc20Calls::transfer(_) | Erc20Calls::transferFrom(_)), ..) => false,
        (Some(read), Some(before), Some(after)) => counts(read, before, after),
        _ => false,
    })
}

/// The amount sent and the amount that arrived, if the call at `position` is a transfer and the reads tell.
fn transferred(calls: &[Call], position: usize) -> Option<(U256, U256)> {
    let (to, sent) = match calls[position].decoded()? {
        Erc20Calls::transfer(call) => (call.to, call.amount),
        Erc20Calls::transferFrom(call) => (call.to, call.amount),
        _ => return None,
    };
    if sent.is_zero() {
        return None;
    }
    if calls[position].returned.is_none() {
        return Some((sent, U256::ZERO));
    }
    let balance = |call: &Call| match call.decoded()? {
        Erc20Calls::balanceOf(read) if read.holder == to => call.number(),
        _ => None,
    };
    // A recipient whose balance was not read before is taken to have had none.
    let before = calls[..position].iter().rev().find_map(balance).unwrap_or_default();
    Some((sent, calls[position..].iter().find_map(balance)?.saturating_sub(before)))
}
