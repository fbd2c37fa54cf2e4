//! The statements of `--expect`. No number stands without its unit, and no token is known by a name that it gave itself.

use alloy::primitives::U256;
use inquest_policies::{Address, Catalogue, Family, Network, parse_decimal, parse_integer};

/// The native coins' units, with their decimals.
const COINS: [(&str, Family, u8); 6] = [
    ("eth", Family::Evm, 18),
    ("gwei", Family::Evm, 9),
    ("wei", Family::Evm, 0),
    ("sol", Family::Solana, 9),
    ("lamports", Family::Solana, 0),
    ("lamport", Family::Solana, 0),
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Statement {
    pub(super) text: String,
    pub(super) party: Party,
    pub(super) deed: Deed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Party {
    Sender,
    Others,
    Anyone,
    At(Address),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Deed {
    Loses(Quantity),
    Gains(Quantity),
    Approves(Party, Quantity),
    PaysFee(Quantity),
    /// `None` is anything.
    Changes {
        what: Option<String>,
        to: Option<String>,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Quantity {
    pub(super) range: Range,
    pub(super) asset: Asset,
    /// The decimals of the range's numbers; `None` for whole tokens, whose decimals the report gives.
    pub(super) decimals: Option<u8>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Range {
    Any,
    Unlimited,
    /// Exact decimal numbers, both included.
    Between {
        least: String,
        most: Option<String>,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Asset {
    Any,
    Native(Family),
    /// With an id, one NFT of it.
    Token(Address, Option<U256>),
    /// A symbol of the catalogue, until the network is known.
    Listed(String),
}

impl Statement {
    pub(super) fn parse(text: &str) -> Result<Self, String> {
        let words: Vec<_> = text.split_whitespace().collect();
        let (party, deed) = match words.as_slice() {
            [nothing] if is(nothing, "nothing") => return Err("it cannot stand beside other statements".into()),
            [fee, amount @ ..] if is(fee, "fee") => match quantity(amount)? {
                native @ Quantity { asset: Asset::Native(_), .. } => (Party::Anyone, Deed::PaysFee(native)),
                _ => return Err("the fee is paid in ETH or SOL".into()),
            },
            [who, verb, rest @ ..] => (party(who)?, deed(verb, rest)?),
            _ => return Err("it is not a whole statement".into()),
        };
        Ok(Self { text: words.join(" "), party, deed })
    }

    pub(super) fn needs_sender(&self) -> bool {
        self.parties().any(|party| matches!(party, Party::Sender | Party::Others))
    }

    fn parties(&self) -> impl Iterator<Item = Party> {
        let spender = if let Deed::Approves(spender, _) = self.deed { Some(spender) } else { None };
        [self.party].into_iter().chain(spender)
    }

    /// The same with the network's own token for a symbol.
    pub(super) fn on(&self, network: &Network) -> Result<Self, String> {
        let mut statement = self.clone();
        let quantity = match &mut statement.deed {
            Deed::Approves(_, quantity) | Deed::Loses(quantity) | Deed::Gains(quantity) | Deed::PaysFee(quantity) => {
                Some(quantity)
            }
            Deed::Changes { .. } => None,
        };
        let mut families: Vec<_> = self
            .parties()
            .filter_map(|party| if let Party::At(address) = party { Some(address.family()) } else { None })
            .collect();
        if let Some(quantity) = quantity {
            match &quantity.asset {
                Asset::Any => {}
                Asset::Native(family) => families.push(*family),
                Asset::Token(token, _) => families.push(token.family()),
                Asset::Listed(symbol) => {
                    let lacking =
                        || format!("Inquest lists no {symbol} on {}; name the token by its address", network.title);
                    let (token, decimals) = listed(network, symbol).ok_or_else(lacking)?;
                    (quantity.asset, quantity.decimals) = (Asset::Token(token, None), Some(decimals));
                }
            }
        }
        match families.iter().find(|family| **family != network.family()) {
            Some(family) => {
                Err(format!("it names something of the {family} family, and the transaction is on {}", network.title))
            }
            None => Ok(statement),
        }
    }
}

/// A decimal number in base units, if it is a whole number of them.
pub(super) fn in_base_units(number: &str, decimals: u8) -> Result<U256, String> {
    parse_integer(&format!("{number}e{decimals}").into())
        .map_err(|_| format!("{number} is too fine or too large for a unit with {decimals} decimals"))
}

fn is(word: &str, keyword: &str) -> bool {
    word.eq_ignore_ascii_case(keyword)
}

/// With or without an `s` at its end.
fn is_form_of(word: &str, stem: &str) -> bool {
    is(word.strip_suffix(['s', 'S']).unwrap_or(word), stem)
}

fn party(word: &str) -> Result<Party, String> {
    match word.to_lowercase().as_str() {
        "sender" => Ok(Party::Sender),
        "others" => Ok(Party::Others),
        "anyone" => Ok(Party::Anyone),
        _ => word
            .parse()
            .map(Party::At)
            .map_err(|cause| format!("a party is `sender`, `others`, `anyone` or an address, and {cause}")),
    }
}

fn deed(verb: &str, rest: &[&str]) -> Result<Deed, String> {
    let deed = match rest {
        _ if is_form_of(verb, "lose") => Deed::Loses(quantity(rest)?),
        _ if is_form_of(verb, "gain") => Deed::Gains(quantity(rest)?),
        [spender, word, amount @ ..] if is_form_of(verb, "approve") && is(word, "for") => {
            return Ok(Deed::Approves(party(spender)?, quantity(amount)?));
        }
        _ if is_form_of(verb, "approve") => return Err("write it as `OWNER approves SPENDER for AMOUNT`".into()),
        _ if is_form_of(verb, "change") => {
            let (what, to) = match rest.iter().position(|word| is(word, "to")).map(|position| rest.split_at(position)) {
                Some((what, to)) => (what.join(" "), Some(to.get(1..).unwrap_or_default().join(" "))),
                None => (rest.join(" "), None),
            };
            if what.is_empty() || to.as_deref() == Some("") {
                return Err("write it as `ADDRESS changes WHAT`, and add `to VALUE` if you know it".into());
            }
            Deed::Changes { what: (!is(&what, "anything")).then_some(what), to }
        }
        _ => return Err(format!("{verb:?} is none of `loses`, `gains`, `approves` and `changes`")),
    };
    match deed {
        Deed::Loses(Quantity { range: Range::Unlimited, .. })
        | Deed::Gains(Quantity { range: Range::Unlimited, .. }) => {
            Err("only an approval can be unlimited; write `any`".into())
        }
        deed => Ok(deed),
    }
}

fn quantity(words: &[&str]) -> Result<Quantity, String> {
    let between = |least: &str, most: Option<&str>| {
        Ok::<_, String>(Range::Between { least: number(least)?, most: most.map(number).transpose()? })
    };
    let (range, rest) = match words {
        [word] if is(word, "anything") => return Ok(Quantity { range: Range::Any, asset: Asset::Any, decimals: None }),
        [word] if is(word, "nothing") => {
            return Ok(Quantity { range: between("0", Some("0"))?, asset: Asset::Any, decimals: Some(0) });
        }
        [word, rest @ ..] if is(word, "any") => (Range::Any, rest),
        [word, rest @ ..] if is(word, "unlimited") => (Range::Unlimited, rest),
        [at, bound, most, rest @ ..] if is(at, "at") && is(bound, "most") => (between("0", Some(most))?, rest),
        [at, bound, least, rest @ ..] if is(at, "at") && is(bound, "least") => (between(least, None)?, rest),
        [least, to, most, rest @ ..] if is(to, "to") => (between(least, Some(most))?, rest),
        [exact, rest @ ..] => (between(exact, Some(exact))?, rest),
        [] => return Err("the amount is missing".into()),
    };
    let is_counted = matches!(range, Range::Between { .. });
    let (asset, decimals) = match rest {
        [unit, of, name] if is(of, "of") && is_form_of(unit, "unit") => (token(name)?, Some(0)),
        [unit, of, name] if is(of, "of") && is_form_of(unit, "token") => {
            let token = token(name)?;
            let decimals = matches!(token, Asset::Token(_, Some(_))).then_some(0);
            (token, decimals)
        }
        [name] => match COINS.iter().find(|(coin, ..)| is(name, coin)) {
            Some((_, family, decimals)) => (Asset::Native(*family), Some(*decimals)),
            None if Catalogue::built_in().networks().iter().any(|network| listed(network, name).is_some()) => {
                (Asset::Listed((*name).into()), None)
            }
            None if name.len() < 20 => {
                return Err(format!("any token can call itself {name:?}; write `tokens of ADDRESS`"));
            }
            None if is_counted => {
                return Err("say whether the number is in `units of` the token or in whole `tokens of` it".into());
            }
            None => (token(name)?, None),
        },
        _ => {
            return Err(
                "after the amount comes its unit: ETH, wei, SOL, lamports, `units of TOKEN` or `tokens of TOKEN`"
                    .into(),
            );
        }
    };
    if let Range::Between { least, most } = &range {
        // Where the decimals are not known yet, the numbers' own are enough to compare them.
        let own = || {
            [Some(least), most.as_ref()]
                .into_iter()
                .flatten()
                .filter_map(|number| Some(number.split_once('.')?.1.len()))
                .max()
        };
        let decimals = decimals.unwrap_or_else(|| own().unwrap_or(0).try_into().unwrap_or(u8::MAX));
        let least = in_base_units(least, decimals)?;
        if most.as_deref().map(|most| in_base_units(most, decimals)).transpose()?.is_some_and(|most| most < least) {
            return Err("the range ends before it starts".into());
        }
    }
    Ok(Quantity { range, asset, decimals })
}

fn number(word: &str) -> Result<String, String> {
    if word.starts_with(['-', '+']) || word.contains(['x', 'X']) {
        return Err("an amount is a decimal number without a sign".into());
    }
    parse_decimal(&word.into())
}

fn token(word: &str) -> Result<Asset, String> {
    let (address, id) = word.split_once('#').map_or((word, None), |(address, id)| (address, Some(id)));
    let address = address.parse().map_err(|cause| format!("a token is named by its address, and {cause}"))?;
    Ok(Asset::Token(address, id.map(|id| parse_integer(&id.into())).transpose()?))
}

/// The catalogue's one token with this symbol.
fn listed(network: &Network, symbol: &str) -> Option<(Address, u8)> {
    let mut tokens = network.fixed.iter().filter(|entry| entry.symbol.as_deref().is_some_and(|own| is(own, symbol)));
    let first = tokens.next()?;
    tokens.all(|other| other.address == first.address).then_some((first.address, first.decimals?))
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..Default::default() })]

        #[test]
        fn an_amount_in_coins_is_exact_in_base_units(wei: u128) {
            let written = inquest_engine::text::amount(wei, 18).replace(',', "_");
            let Deed::Loses(Quantity { range: Range::Between { least, .. }, decimals: Some(decimals), .. }) =
                Statement::parse(&format!("sender loses {written} ETH")).unwrap().deed
            else {
                return Err(TestCaseError::fail("not an exact loss"));
            };
            prop_assert_eq!(in_base_units(&least, decimals), Ok(U256::from(wei)));
        }

        #[test]
        fn a_number_is_never_taken_without_a_unit(text in "sender (loses|gains) (at most |at least |1 to )?[0-9._e]{1,6}( 0x[0-9]{40})?") {
            prop_assert!(Statement::parse(&text).is_err());
        }
    }
}
