//! `evm.identity`: whether a token passes for another, and whether its amounts are multiplied.

use inquest_declaration::{Severity, Shape, ValueType};
use inquest_engine::{Arguments, Finding, Output, StepError, Tool, Workload, text};
use inquest_gateway::{Citations, Reader};
use inquest_policies::{Network, NetworkKind};
use serde_json::json;

use super::{
    asset::{Asset, FIELDS, MULTIPLIER_DECIMALS, known_token},
    getters::settle,
    imitation::Imitation,
};
use crate::{
    local::{Settled, World},
    proxy,
    tools::{ADDRESS, NAMED, describe, naming},
};

const IMITATION: &str = "evm.imitation";

pub(super) fn tool() -> Tool {
    let own =
        [("is_known", ValueType::Boolean), ("is_imitation", ValueType::Boolean), ("imitates", ValueType::Address)];
    let summary = "Tells whether a token imitates a well-known one, and gives a stock token's multiplier.";
    Tool {
        description: describe(
            "evm.identity",
            2,
            summary,
            &[ADDRESS, NAMED],
            Shape::record(FIELDS.into_iter().chain(own)),
        ),
        workload: Workload::Heavy,
        run: |reader, arguments| naming(run, reader, arguments),
    }
}

async fn run(reader: Reader, arguments: Arguments) -> Result<Output, StepError> {
    let address = arguments.evm_address("address")?;
    let mut world = World::open(&reader, address, &[]).await?;
    let answered = settle(&mut world, &reader, |getters| Asset::read(getters, address)).await;
    let asset = answered.value.as_ref().map_err(|_| answered.gap())?;
    let (network, mut cites) = (reader.network(), answered.cites.clone());

    let listed = known_token(network, address);
    let (mut imitation, mut served, mut doubt) = (Imitation::of(asset, network), None, None);
    // Only the original's own calls can clear it, so nothing that the contract says or stores counts.
    if let Some(original) = imitation.as_ref().filter(|it| it.network.id == network.id).map(|it| it.address) {
        let Settled { value: is_run, cites: reads, gap } =
            world.settle_partly(|lab| proxy::resolve(lab, original).code_addresses().contains(&address)).await;
        cites.add(&reads);
        served = imitation.take_if(|_| is_run);
        let question = format!("Whether {original} runs its code");
        doubt = gap.filter(|_| !is_run).map(|gap| Finding::not_checked(IMITATION, &question, gap));
    }
    let cites = &cites;
    let value = asset.data(json!({
        "is_known": listed.is_some(),
        "is_imitation": imitation.is_some(),
        "imitates": imitation.as_ref().map(|imitation| imitation.address.to_string()),
    }));
    if !asset.token.is_token() && imitation.is_none() && served.is_none() {
        return Ok(Output::value(value));
    }
    let likeness = match (imitation, &served, listed) {
        (Some(imitation), ..) => likeness(&imitation, network, cites),
        (_, Some(original), _) => {
            Finding::not_found(IMITATION, format!("It is no imitation: {} runs this code", original.symbol()), cites)
        }
        (.., Some(entry)) => {
            Finding::not_found(IMITATION, format!("It is no imitation: this is the address of {}", entry.label), cites)
        }
        (None, None, None) => {
            Finding::not_found(IMITATION, "Its symbol and name read like none on Inquest's short list of tokens", cites)
        }
    };
    let implementation = served.map(|original| implementation(asset, &original, cites));
    let findings = [likeness].into_iter().chain(doubt).chain(implementation).chain(multiplier(asset, cites));
    Ok(Output { value, findings: findings.map(|finding| finding.with_details(answered.method())).collect() })
}

fn likeness(imitation: &Imitation<'_>, network: &Network, cites: &Citations) -> Finding {
    let Imitation { field, address, network: home, is_disguised, .. } = imitation;
    let (text, symbol) = (text::quoted(&imitation.text), imitation.symbol());
    let is_elsewhere = home.id != network.id;
    let title = match is_elsewhere && !is_disguised {
        true => {
            format!("Its {field} {text} is that of {symbol} on {}: it is a bridged copy or an imitation", home.title)
        }
        false => format!("Its {field} {text} passes for {symbol}, but it is another token"),
    };
    let remark = match network.kind {
        _ if *is_disguised => Some(format!("Its {field} is spelt {}", imitation.text.escape_default())),
        NetworkKind::Test => Some("Test networks have many tokens under well-known names".to_owned()),
        _ => is_elsewhere.then(|| "Ask the issuer or the bridge for the address on this network".to_owned()),
    };
    Finding::found(IMITATION, imitation.severity(network), title, cites)
        .with_details([format!("{symbol} on {} is {address}", home.title)].into_iter().chain(remark))
        .with_data(json!({
            "field": field,
            "text": imitation.text,
            "disguised": is_disguised,
            "imitates": { "symbol": symbol, "address": address.to_string(), "network": home.id },
        }))
}

/// An implementation has storage of its own, in which anyone may have been able to mint under the original's name.
fn implementation(asset: &Asset, original: &Imitation<'_>, cites: &Citations) -> Finding {
    let (symbol, address) = (original.symbol(), original.address);
    let (severity, caveat) = match asset.token.total_supply.filter(|supply| !supply.is_zero()) {
        Some(_) => (Severity::Medium, format!("the supply that it has of its own is not {symbol}")),
        None => (Severity::Info, "it is not the token".to_owned()),
    };
    let title = format!("It is the code behind {symbol}, but {caveat}: {symbol} is {address}");
    Finding::found("evm.implementation", severity, title, cites)
        .with_data(json!({ "symbol": symbol, "address": address.to_string() }))
}

fn multiplier(asset: &Asset, cites: &Citations) -> Option<Finding> {
    let factor = text::amount(asset.multiplier?, MULTIPLIER_DECIMALS);
    let supply = asset.token.total_supply;
    let of_supply = supply.map(|supply| format!(", so its supply is {}", asset.amount(supply))).unwrap_or_default();
    let title = format!("Wallets show its raw amounts multiplied by {factor}{of_supply}");
    let detail = "Transfers, allowances and pools use raw amounts. The issuer changes the multiplier, as for a split";
    let data = asset.data(json!({
        "total_supply": supply.map(|supply| supply.to_string()),
        "total_supply_multiplied": supply.and_then(|supply| asset.multiplied(supply)),
    }));
    Some(Finding::found("evm.multiplier", Severity::Info, title, cites).with_details([detail.into()]).with_data(data))
}
