//! Every effect needs a statement, and every statement must hold. So a wildcard never loosens a bound beside it.

use inquest_engine::text;
use inquest_policies::{Address, Family};

use super::{
    Verdict, VerdictOutcome,
    effects::{Act, Amount, Effect, Effects},
    syntax::{Asset, Deed, Party, Quantity, Range, Statement, in_base_units},
};

pub(super) fn judge(statements: &[Statement], effects: &Effects) -> Verdict {
    let violations = match &effects.failure {
        Some(failure) => vec![failure.clone()],
        // Else a bound on the sender would be about nobody, and hold.
        None if effects.sender.is_none()
            && !effects.seen.is_empty()
            && statements.iter().any(Statement::needs_sender) =>
        {
            let cause = match effects.signers.len() {
                ..=1 => "The input does not say who the sender is",
                _ => "It has several signers, and any of them can be the sender",
            };
            vec![format!("{cause}; name it with --from")]
        }
        None => unexpected(statements, effects).into_iter().chain(missing(statements, effects)).collect(),
    };
    let outcome = match violations.is_empty() {
        false => VerdictOutcome::Violated,
        true if effects.is_whole => VerdictOutcome::Met,
        true => VerdictOutcome::Unknown,
    };
    Verdict { outcome, violations }
}

fn unexpected(statements: &[Statement], effects: &Effects) -> Vec<String> {
    let mut violations = Vec::new();
    for effect in &effects.seen {
        let described = describe(effect, effects.family);
        let about_it: Vec<_> =
            statements.iter().filter(|statement| is_about(statement, effect, effects.sender)).collect();
        // Every transaction has a fee, so only a very high one needs stating.
        if about_it.is_empty() && (effects.has_high_fee || !matches!(effect.act, Act::PaysFee(_))) {
            violations.push(format!("Not expected: {described}"));
        }
        for Statement { text: stated, deed, .. } in about_it {
            match holds(deed, &effect.act) {
                Ok(true) => {}
                Ok(false) => violations.push(format!("Expected \"{stated}\", but {described}")),
                Err(cause) => violations.push(format!("\"{stated}\" cannot be held against {described}: {cause}")),
            }
        }
    }
    violations
}

/// In a partial report, what was not seen may still happen.
fn missing(statements: &[Statement], effects: &Effects) -> Vec<String> {
    let is_missing = |statement: &&Statement| {
        effects.is_whole
            && must_happen(&statement.deed)
            && !effects.seen.iter().any(|effect| is_about(statement, effect, effects.sender))
    };
    statements
        .iter()
        .filter(is_missing)
        .map(|statement| format!("Expected \"{}\", but it does not happen", statement.text))
        .collect()
}

fn must_happen(deed: &Deed) -> bool {
    match deed {
        Deed::Loses(quantity) | Deed::Gains(quantity) | Deed::Approves(_, quantity) | Deed::PaysFee(quantity) => {
            match &quantity.range {
                Range::Any => false,
                Range::Unlimited => true,
                Range::Between { least, .. } => least != "0",
            }
        }
        Deed::Changes { to, .. } => to.is_some(),
    }
}

fn is_about(statement: &Statement, effect: &Effect, sender: Option<Address>) -> bool {
    let is_party = |party: Party, address: Option<Address>| match party {
        Party::Anyone => true,
        Party::At(stated) => address == Some(stated),
        Party::Sender => address.is_some() && address == sender,
        Party::Others => address.zip(sender).is_some_and(|(address, sender)| address != sender),
    };
    is_party(statement.party, effect.party)
        && match (&statement.deed, &effect.act) {
            (Deed::Loses(quantity), Act::Loses(amount))
            | (Deed::Gains(quantity), Act::Gains(amount))
            | (Deed::PaysFee(quantity), Act::PaysFee(amount)) => is_asset(quantity, amount),
            (Deed::Approves(stated, quantity), Act::Approves(spender, amount)) => {
                is_party(*stated, *spender) && is_asset(quantity, amount)
            }
            (Deed::Changes { what: stated, .. }, Act::Changes { what, .. }) => stated
                .as_ref()
                .is_none_or(|stated| stated.replace('_', " ").eq_ignore_ascii_case(&what.replace('_', " "))),
            _ => false,
        }
}

fn is_asset(quantity: &Quantity, amount: &Amount) -> bool {
    match quantity.asset {
        Asset::Any => true,
        Asset::Native(_) => amount.token.is_none(),
        // A count of a collection would be met by each of many NFTs, so only `any` covers NFTs whose ids it omits.
        Asset::Token(token, id) => {
            amount.token == Some(token) && (amount.token_id == id || (id.is_none() && quantity.range == Range::Any))
        }
        Asset::Listed(_) => false,
    }
}

fn holds(deed: &Deed, act: &Act) -> Result<bool, String> {
    match (deed, act) {
        (Deed::Changes { to: stated, .. }, Act::Changes { to, .. }) => Ok(stated.as_ref().is_none_or(|stated| {
            stated == to || stated.parse::<Address>().is_ok_and(|stated| to.parse() == Ok(stated))
        })),
        (
            Deed::Loses(quantity) | Deed::Gains(quantity) | Deed::Approves(_, quantity) | Deed::PaysFee(quantity),
            Act::Loses(amount) | Act::Gains(amount) | Act::Approves(_, amount) | Act::PaysFee(amount),
        ) => match &quantity.range {
            Range::Any => Ok(true),
            Range::Unlimited => Ok(amount.is_unlimited),
            Range::Between { least, most } => {
                let decimals = quantity
                    .decimals
                    .or(amount.decimals)
                    .ok_or("the token's decimals are unknown; write `units of`")?;
                let most = most.as_deref().map(|most| in_base_units(most, decimals)).transpose()?;
                Ok(amount.base_units >= in_base_units(least, decimals)?
                    && most.is_none_or(|most| amount.base_units <= most))
            }
        },
        _ => Ok(false),
    }
}

/// As the statement that would allow it, with the token's own account of the amount in brackets.
fn describe(effect: &Effect, family: Family) -> String {
    let name = |party: Option<Address>| party.map_or_else(|| "an unknown party".into(), |address| address.to_string());
    let party = name(effect.party);
    match &effect.act {
        Act::Loses(amount) => format!("{party} loses {}", quantity(amount, family)),
        Act::Gains(amount) => format!("{party} gains {}", quantity(amount, family)),
        Act::Approves(spender, amount) => {
            format!("{party} approves {} for {}", name(*spender), quantity(amount, family))
        }
        Act::PaysFee(amount) => format!("the fee is {}", quantity(amount, family)),
        Act::Changes { what, to } => format!("{party} changes {what} to {}", text::cut(to, 500)),
    }
}

fn quantity(amount: &Amount, family: Family) -> String {
    let Amount { token, token_id, base_units, is_unlimited, decimals, symbol } = amount;
    let id = token_id.map(|id| format!("#{id}")).unwrap_or_default();
    match token {
        None => {
            let (coin, decimals) = if family == Family::Evm { ("ETH", 18) } else { ("SOL", 9) };
            format!("{} {coin}", text::amount(base_units, decimals).replace(',', "_"))
        }
        Some(token) if *is_unlimited => format!("unlimited {token}{id}"),
        Some(token) => {
            let own = decimals.zip(symbol.as_ref());
            let own = own.map(|(decimals, symbol)| {
                format!(" ({} {})", text::amount(base_units, decimals), text::quoted(symbol))
            });
            format!("{base_units} units of {token}{id}{}", own.unwrap_or_default())
        }
    }
}
