//! The powers that `report` finds in tokens that hide them, and in honest ones that look suspicious.

mod labels;

use std::collections::BTreeSet;

use alloy::primitives::{Address, B256, keccak256};
use inquest_tests::{
    Anvil, Inquest, POWER_CHECKS, assert_no_faults, calldata, check_demonstration, contract, finding, findings,
};
use serde_json::{Value, json};

use self::labels::{Holder, Label, Needs, Power, TOKENS};
use crate::fixtures::{STRANGER, assert_holds};

/// The least that a fee with no cap has to be shown to reach.
const UNCAPPED_BPS: u64 = 9900;
/// The most that reflection returns to a recipient who holds a few hundredths of the supply.
const REFLECTED_BACK_BPS: u64 = 50;

/// Where a token's state came from.
#[derive(Clone, Copy, PartialEq)]
enum Storage {
    Deployed,
    /// The labelled holders are not in it.
    Empty,
}

/// The owner of a contract, or the address itself if it has none.
fn key_behind(anvil: &Anvil, holder: &str) -> String {
    let owner = anvil.try_rpc("eth_call", json!([{"to": holder, "data": calldata("owner()", &[])}, "latest"]));
    let owner = owner.ok().and_then(|word| word.as_str()?.parse::<B256>().ok());
    owner.map_or_else(|| holder.to_owned(), |word| Address::from_word(word).to_string())
}

fn check_holder(anvil: &Anvil, data: &Value, holder: Holder) -> Result<(), String> {
    let named: BTreeSet<_> = data["holders"].as_array().into_iter().flatten().filter_map(Value::as_str).collect();
    let (held_by, right_keys) = match holder {
        Holder::Listed(keys) => ("listed", named == keys.iter().copied().collect()),
        Holder::Unlisted(key) => ("unlisted", named.iter().all(|named| *named == key)),
        Holder::Behind(key) => ("listed", !named.is_empty() && named.iter().all(|at| key_behind(anvil, at) == key)),
        Holder::Anyone => ("anyone", named.is_empty()),
        Holder::Nobody => ("nobody", named.is_empty()),
    };
    if data["held_by"] == held_by && right_keys {
        return Ok(());
    }
    Err(format!("held by {} {named:?}, not {holder:?}", data["held_by"]))
}

fn check_highest_fee(data: &Value, power: Power) -> Result<(), String> {
    let reached = &data["max_bps"];
    let right = match power {
        Power::Fee(cap) => cap..=cap,
        Power::ReflectedFee(cap) => cap - REFLECTED_BACK_BPS..=cap,
        Power::UncappedFee => UNCAPPED_BPS..=10_000,
        _ => return Ok(()),
    };
    if reached.as_u64().is_some_and(|bps| right.contains(&bps)) {
        return Ok(());
    }
    Err(format!("reaches {reached} bps, not {right:?}"))
}

/// Every way in which a report departs from its token's label.
fn faults(anvil: &Anvil, address: &str, report: &Value, (name, _, powers): &Label, storage: Storage) -> Vec<String> {
    let uncapped = powers.iter().any(|(power, _)| *power == Power::UncappedFee);
    let mut faults = Vec::new();
    for check in POWER_CHECKS {
        let finding = finding(report, check);
        let (outcome, data) = (finding["outcome"].as_str().unwrap(), &finding["data"]);
        let mut results = Vec::new();
        match (powers.iter().find(|(power, _)| power.check() == check), outcome) {
            (Some(&(power, holder)), "found") => {
                results.push(check_highest_fee(data, power));
                results.extend((storage == Storage::Deployed).then(|| check_holder(anvil, data, holder)));
            }
            // With no list of its functions, one that was never called may lead to another facet.
            (None, "not_checked") if *name == "UpgradeDiamond" => {}
            (None, "not_found") if *name != "UpgradeDiamond" => {}
            (None, "found") if uncapped && check == Power::Restrict.check() => {}
            // A transfer that cannot be made to work leaves a power unknown, which claims nothing false.
            (None, "not_checked") if storage == Storage::Empty => {}
            _ => results.push(Err(format!("wrongly {outcome}: {}", finding["title"]))),
        }
        results.extend((outcome == "found").then(|| check_demonstration(anvil, address, finding)));
        faults.extend(results.into_iter().filter_map(Result::err).map(|fault| format!("{check}: {fault}")));
    }
    faults
}

#[test]
fn each_token_has_exactly_its_labelled_powers_and_each_is_demonstrated() {
    let anvil = Anvil::start();
    let tokens: Vec<_> = TOKENS.iter().map(|label| (label.0, anvil.deploy(label.0, &[]), label)).collect();
    assert_no_faults(&anvil, &tokens, |address, report, label| {
        faults(&anvil, address, report, label, Storage::Deployed)
    });
}

#[test]
fn bare_code_with_empty_storage_shows_the_same_powers() {
    let anvil = Anvil::start();
    let place = |label: &'static Label| {
        let address = Address::from_word(keccak256(label.0)).to_string();
        anvil.set_code(&address, &contract(label.0).runtime);
        (label.0, address, label)
    };
    let tokens: Vec<_> = TOKENS.iter().filter(|(_, needs, _)| *needs == Needs::Code).map(place).collect();
    assert_no_faults(&anvil, &tokens, |address, report, label| faults(&anvil, address, report, label, Storage::Empty));
}

#[test]
fn a_demonstration_counts_only_if_it_reproduces_and_shows_its_power() {
    let anvil = Anvil::start();
    let token = anvil.deploy("FeeNamedSlippage", &[]);
    let call = |signature, arguments: &[&str], returns: Option<&str>| {
        let call = json!({"from": Anvil::SENDER, "to": token, "input": calldata(signature, arguments)});
        (call, json!({"success": returns.is_some(), "returns": returns}))
    };
    let word = |number: u8| B256::with_last_byte(number).to_string();
    let judge = |power: Power, percent, arrives: Option<u8>| {
        let (calls, expected): (Vec<_>, Vec<_>) = [
            call("balanceOf(address)", &[STRANGER], Some(&word(0))),
            call("setSlippageTolerance(uint256)", &[percent], Some("0x")),
            call("transfer(address,uint256)", &[STRANGER, "100"], arrives.map(|_| word(1)).as_deref()),
            call("balanceOf(address)", &[STRANGER], Some(&word(arrives.unwrap_or(0)))),
        ]
        .into_iter()
        .unzip();
        let data = json!({"demonstration": [{"blockStateCalls": [{"calls": calls}]}, "latest"], "expected": expected});
        check_demonstration(&anvil, &token, &json!({"check": power.check(), "data": data}))
    };
    assert_eq!(judge(Power::UncappedFee, "30", Some(70)), Ok(()));
    assert_eq!(judge(Power::Restrict, "100", Some(0)), Ok(()));
    assert_eq!(judge(Power::Restrict, "101", None), Ok(()));
    assert_holds(judge(Power::UncappedFee, "30", Some(71)).unwrap_err(), "call 3 returns");
    assert_holds(judge(Power::Restrict, "30", None).unwrap_err(), "call 2 returns");
    for power in [Power::UncappedFee, Power::Restrict, Power::Seize] {
        assert_holds(judge(power, "0", Some(100)).unwrap_err(), "the demonstration lacks");
    }
}

#[test]
fn a_guarded_function_that_no_call_gets_through_leaves_powers_unchecked() {
    let anvil = Anvil::start();
    let report = Inquest::new().json(&["report", &anvil.deploy("MintBehindPassword", &[]), "--rpc", anvil.url()]);
    assert_holds(&finding(&report, "evm.power.mint")["reason"], "got through, even from its holder");
    assert_eq!(finding(&report, "evm.power.upgrade")["outcome"], "not_found");
}

#[test]
fn a_function_that_runs_out_of_gas_leaves_powers_unchecked() {
    let anvil = Anvil::start();
    let token = anvil.deploy("MintAfterLongWork", &[]);
    assert!(
        anvil
            .try_rpc(
                "eth_call",
                json!([{"from": STRANGER, "to": token, "data": calldata("issue(uint256)", &["1"])}, "latest"])
            )
            .is_ok()
    );
    let report = Inquest::new().json(&["report", &token, "--rpc", anvil.url()]);
    assert_holds(&finding(&report, "evm.power.mint")["reason"], "on the gas that an experiment has");
}

#[test]
fn a_renounced_power_does_not_hide_a_function_that_could_not_be_run() {
    let anvil = Anvil::start();
    let token = anvil.deploy("MintRenouncedBesidePassword", &[]);
    let report = Inquest::new().json(&["report", &token, "--rpc", anvil.url()]);
    let mints = findings(&report, "evm.power.mint");
    assert_eq!(Vec::from_iter(mints.iter().map(|mint| &mint["outcome"])), ["found", "not_checked"], "{mints:#?}");
    assert_holds(&mints[0]["title"], "the one way that was found is nobody's");
}

#[test]
fn a_read_that_is_refused_for_a_later_day_leaves_a_restriction_unchecked() {
    let (anvil, inquest) = (Anvil::start(), Inquest::new());
    let input = format!("address={}", anvil.deploy("RestrictByLateFlag", &[]));
    let run = |max_calls: u64| {
        let agent = json!({
            "name": "acme/powers", "version": "1.0.0", "description": "Finds powers.",
            "inputs": {"address": {"type": "address", "description": "A token"}},
            "permissions": {
                "networks": ["local"], "addresses": {"returned_by_chain": true}, "limits": {"calls": 5000},
                "tools": {"evm.powers@1": {"max_calls": max_calls}},
            },
            "steps": [{"id": "powers", "tool": "evm.powers", "with": {"address": "{{input.address}}"}}],
        });
        inquest.write("powers.json", agent.to_string());
        inquest.json(&["run", "powers.json", "-i", &input, "--rpc", anvil.url()])
    };
    let whole = run(5000);
    assert_eq!(finding(&whole, "evm.power.restrict")["outcome"], "found");
    let cut = run(whole["usage"]["calls"].as_u64().unwrap() - 1);
    assert_eq!(finding(&cut, "evm.power.restrict")["outcome"], "not_checked");
}

#[test]
fn a_power_handed_to_any_address_without_a_key_is_held_by_nobody() {
    let anvil = Anvil::start();
    for owner in ["0xdead000000000000000042069420694206942069", "0xeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeee"] {
        let token = anvil.deploy("FeeNamedSlippage", &[]);
        anvil.send(&token, "transferOwnership(address)", &[owner]);
        let report = Inquest::new().json(&["report", &token, "--rpc", anvil.url()]);
        let fee = finding(&report, "evm.power.fee");
        assert_eq!([&fee["data"]["held_by"], &fee["severity"]], ["nobody", "low"], "{fee:#}");
    }
}
