//! Seaport's orders: what the offerer gives, and what comes back.

use alloy::primitives::{Address, U256, address};
use inquest_declaration::Severity;
use inquest_engine::text;

use super::{Fields, Meaning};
use crate::{
    local::{Lab, State},
    tools::ETHER_DECIMALS,
    transaction::{
        effects::{Approval, Extent},
        inspection::Inspection,
    },
    wallet::{Asset, Getters},
};

const ORDER: &str = "OrderComponents(address offerer,address zone,OfferItem[] offer,ConsiderationItem[] consideration,\
    uint8 orderType,uint256 startTime,uint256 endTime,bytes32 zoneHash,uint256 salt,bytes32 conduitKey,uint256 counter)";
const OFFER: &str =
    "OfferItem(uint8 itemType,address token,uint256 identifierOrCriteria,uint256 startAmount,uint256 endAmount)";
const CONSIDERATION: &str = "ConsiderationItem(uint8 itemType,address token,uint256 identifierOrCriteria,\
    uint256 startAmount,uint256 endAmount,address recipient)";
/// Versions 1.5 and 1.6, on every chain.
const DEPLOYMENTS: [Address; 2] =
    [address!("0x00000000000000ADc04C56Bf30aC9d3c0aAF14dC"), address!("0x0000000000000068F116a894984e2DB1123eB395")];
/// A payment of less than a millionth of a coin is a pretext.
const DUST_DIGITS: u8 = 6;

/// Adds what a message of the type `kind` gives away, if that is an order or a tree of them.
pub(super) fn explain(
    lab: &mut Lab<'_>,
    state: &State,
    kind: &str,
    seaport: Address,
    fields: Fields<'_>,
    inspection: &mut Inspection,
) -> Option<Meaning> {
    let (name, orders) = if kind == [ORDER, CONSIDERATION, OFFER].concat() {
        ("a Seaport order", vec![fields])
    } else {
        let root = kind.strip_suffix(&[CONSIDERATION, OFFER, ORDER].concat())?;
        (root.replace("[2]", "") == "BulkOrder(OrderComponents tree)").then_some(())?;
        ("a bundle of Seaport orders", fields.get("tree")?.records())
    };
    let (mut lines, mut deadline) = (Vec::new(), None);
    for order in orders {
        let (offerer, end) = (order.address("offerer")?, order.number("endTime")?);
        let offer = order.get("offer")?.records();
        // A tree is padded with empty orders.
        if offer.is_empty() {
            continue;
        }
        deadline = deadline.max(Some(end));
        for offered in offer {
            let approval = item(offered, offerer, seaport, U256::max)?;
            inspection.approvals.push(Approval { expiration: Some(end.saturating_to()), ..approval });
        }
        let mut is_paid = false;
        for wanted in order.get("consideration")?.records() {
            let (recipient, payment) = (wanted.address("recipient")?, item(wanted, offerer, seaport, U256::min)?);
            let asset = payment.token.map(|token| {
                Asset::read(&mut Getters::over(lab, state), token).unwrap_or_else(|_| Asset::unknown(token))
            });
            let decimals = asset
                .as_ref()
                .map_or(Some(ETHER_DECIMALS), |asset| asset.token.decimals)
                .filter(|_| payment.extent == Extent::BaseUnits);
            let least = U256::from(10).saturating_pow(U256::from(decimals.unwrap_or(0).saturating_sub(DUST_DIGITS)));
            is_paid |= recipient == offerer && payment.amount >= least;
            let who = if recipient == offerer { "The offerer".into() } else { recipient.to_string() };
            let what =
                if payment.amount.is_zero() { "nothing".into() } else { payment.what(asset.as_ref(), lab.network()) };
            lines.push(format!("{who} gets at least {what}"));
        }
        if !is_paid {
            let title = format!("An order gives away what {offerer} offers, and pays it nothing or next to nothing");
            inspection.warn("order_pays_nothing", Severity::High, title);
        }
    }
    if !DEPLOYMENTS.contains(&seaport) {
        inspection.warn("wrong_domain", Severity::Medium, format!("Its contract {seaport} is not Seaport 1.5 or 1.6"));
    }
    lines.insert(
        0,
        format!(
            "Whoever fills it takes the {} offered, and pays as follows",
            text::count(inspection.approvals.len(), "item")
        ),
    );
    Some(Meaning { name, deadline, lines })
}

/// An auction's amount moves between two ends, of which `worst` picks one.
fn item(fields: Fields<'_>, offerer: Address, seaport: Address, worst: fn(U256, U256) -> U256) -> Option<Approval> {
    let (token, id) = (fields.address("token")?, fields.number("identifierOrCriteria")?);
    let (token, extent) = match fields.parse::<u8>("itemType")? {
        0 => (None, Extent::BaseUnits),
        1 => (Some(token), Extent::BaseUnits),
        2 | 3 => (Some(token), Extent::Id(id)),
        4 | 5 => (Some(token), Extent::AnyIds),
        _ => return None,
    };
    let amount = worst(fields.number("startAmount")?, fields.number("endAmount")?);
    Some(Approval { token, extent, ..Approval::new("seaport", Some(offerer), Address::ZERO, seaport, amount) })
}
