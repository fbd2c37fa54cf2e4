//! Puts a study into the words and data of `evm.trade`.

use inquest_declaration::Severity;
use inquest_engine::{Finding, StepError, text::percent};
use inquest_gateway::{Citations, Header};
use serde_json::{Value, json};

use super::{
    market::{loss, scale},
    round_trip::{RoundTrip, SAME_TAX_BPS},
    study::{Study, is_vouched_for},
    trader::Fill,
    trial::{Sale, Trial, Wait},
};

pub(super) const CHECK: &str = "evm.trade";
/// The highest of Uniswap's usual fees.
const USUAL_FEE_BPS: u16 = 100;
/// Taxes from these on are of medium and of high severity.
const MEDIUM_TAX_BPS: u16 = 500;
const HIGH_TAX_BPS: u16 = 2000;

/// Something that a buyer should know besides the taxes.
struct Caveat {
    severity: Severity,
    /// For the title, after "but".
    clause: String,
    detail: Option<String>,
}

/// The finding when no buy worked.
pub(super) fn not_traded(what: &str, why: StepError) -> Finding {
    Finding::not_checked(CHECK, what, why)
        .with_data(json!({ "buy_tax_bps": null, "sell_tax_bps": null, "sellable": null }))
}

/// The finding about `main`. `subject` is what the title calls the token.
pub(super) fn traded(study: &Study, main: &RoundTrip, subject: &str, header: &Header, cites: &Citations) -> Finding {
    let trial = main.main_trial();
    let sale = main.exit_of(trial).or_else(|| trial.later_sales().next());
    let sell_tax = sale.and_then(Sale::tax).or(main.deposit_tax.filter(|tax| *tax == 10_000));
    let (buy, sold) = (&trial.position.buy, sale.and_then(|sale| sale.fill.as_ref().ok()));
    let hook_fee = buy.hook_fee.max(sold.and_then(|fill| fill.hook_fee));
    let pool_fee = main.pool_fee.max(sold.and_then(|fill| fill.pool_fee));
    let sale_cooldown = sale.filter(|sale| sale.works()).and_then(|sale| cooldown(trial, sale));

    let mut details = vec![story(study, main, trial, sale)];
    let (severity, title) = if study.is_sellable() == Some(false) {
        details.extend(trap_details(study, trial));
        let fault = if buy.received.is_zero() {
            "a buy delivers nothing"
        } else {
            "it can be bought but not sold, even a day later"
        };
        (Severity::Critical, format!("{subject} is a honeypot: {fault}"))
    } else {
        let mut caveats = trap_caveats(study);
        if let Some((sale, sold)) = sale.zip(sold).filter(|_| main.is_sellable()) {
            caveats.extend(sale_caveats(main, sale, sold));
            caveats.extend(fee_caveats(trial, pool_fee, hook_fee));
            caveats.extend(limit_caveats(study, sale_cooldown));
        }
        caveats.sort_by_key(|caveat| std::cmp::Reverse(caveat.severity));
        let taxes = match (trial.position.tax(), sell_tax) {
            (_, None) => String::new(),
            (0, Some(0)) => " with no tax".into(),
            (buy, Some(sell)) => format!(" with a tax of {} on buys and {} on sales", percent(buy), percent(sell)),
        };
        let but = caveats.first().map(|caveat| format!(", but {}", caveat.clause)).unwrap_or_default();
        let of_taxes = tax_severity(trial.position.tax().max(sell_tax.unwrap_or(0)));
        let severity = caveats.iter().map(|caveat| caveat.severity).fold(of_taxes, Ord::max);
        details.extend(caveats.into_iter().zip(0..).filter_map(|(caveat, rank)| {
            caveat.detail.or_else(|| (rank > 0).then(|| format!("Also, {}", caveat.clause)))
        }));
        (severity, format!("{subject} can be bought and sold{taxes}{but}"))
    };

    let limits = &study.limits;
    let amount = |limit: Option<_>| limit.as_ref().map(ToString::to_string);
    let cooldown = json!({ "sale": sale_cooldown.map(Wait::to_json), "buy": limits.between_buys.map(Wait::to_json) });
    let data = json!({
        "buy_tax_bps": trial.position.tax(),
        "sell_tax_bps": sell_tax,
        "sellable": study.is_sellable(),
        "transfer_tax_bps": trial.transfer.as_ref().ok(),
        "token": study.token.to_string(),
        "pool": main.market.pool.name(),
        "exchange": main.market.pool.exchange,
        "pool_fee_bps": pool_fee,
        "hook_fee_bps": hook_fee,
        "limits": { "buy": amount(limits.buy), "sale": amount(limits.sale), "wallet": amount(limits.wallet) },
        "cooldown": sale_cooldown.or(limits.between_buys).map(|_| cooldown),
        "trials": study.trips.iter().flat_map(trials_json).collect::<Vec<_>>(),
        "demonstration": sale.map_or(&trial.position.state, |sale| &sale.state).demonstration(header),
    });
    Finding::found(CHECK, severity, title, cites).with_details(details).with_data(data)
}

fn trials_json(trip: &RoundTrip) -> impl Iterator<Item = Value> {
    trip.trials().map(|trial| trial.to_json(&trip.market.pool.name()))
}

fn story(study: &Study, main: &RoundTrip, trial: &Trial, sale: Option<&Sale>) -> String {
    let (buy, quote) = (&trial.position.buy, &main.market.quote);
    let bought = format!(
        "On {}, a new account paid {} and got {}",
        main.market.called(),
        quote.rough_amount(buy.sent),
        study.asset.rough_amount(buy.received)
    );
    let Some(sale) = sale else { return bought };
    let ending = match &sale.fill {
        Ok(fill) => format!("returned {}", quote.rough_amount(fill.received)),
        Err(ending) => ending.clone(),
    };
    let part = if sale.amount == buy.received { "all of it".into() } else { study.asset.rough_amount(sale.amount) };
    format!("{bought}; selling {part} {} {ending}", sale.wait.words())
}

fn trap_details(study: &Study, trial: &Trial) -> Vec<String> {
    let mut details = Vec::new();
    if !trial.sales.is_empty() {
        details.push("Selling all and half failed after every wait up to a day".to_owned());
    }
    if trial.sales.iter().any(|sale| sale.wait == Wait::NONE && sale.works()) {
        details.push("A sale works only in the same block as the buy".into());
    }
    if let Some(dust) = trial.exit() {
        details.push(format!("The largest sale that works is {}", study.asset.rough_amount(dust.amount)));
    }
    let sellable = study.trips.iter().filter(|trip| trip.is_sellable());
    details.extend(sellable.map(|trip| format!("Tokens bought on {} can be sold there", trip.market.called())));
    details
}

/// The wait that a sale needs, if it fails at once.
fn cooldown(trial: &Trial, sale: &Sale) -> Option<Wait> {
    trial.repeat_of(sale, Wait::NONE).filter(|at_once| !at_once.works()).map(|_| sale.wait)
}

fn trap_caveats(study: &Study) -> Vec<Caveat> {
    let escaped = study.traps.iter().filter_map(|trap| Some((&trap.trip, trap.escape.as_ref()?)));
    let is_only_pool = study.trips.len() == 1;
    let caveat = |trip: &RoundTrip, severity, elsewhere: &str| Caveat {
        severity,
        clause: format!("one {} pool takes buys and no sales", trip.market.pool.exchange),
        detail: Some(format!("What is bought on {} cannot be sold there, {elsewhere}", trip.market.called())),
    };
    let caveats = escaped.map(|(trip, escape)| {
        let severity = if is_vouched_for(trip) || is_only_pool { Severity::High } else { Severity::Medium };
        caveat(trip, severity, &format!("but {} takes sales", escape.called()))
    });
    let open = study.open_traps.iter().map(|trip| caveat(trip, Severity::High, "and perhaps nowhere"));
    caveats.chain(open).collect()
}

fn sale_caveats(main: &RoundTrip, sale: &Sale, sold: &Fill) -> Vec<Caveat> {
    let mut caveats = Vec::new();
    let mut high = |clause: String, detail| caveats.push(Caveat { severity: Severity::High, clause, detail });
    if let Some(trapped) = main.trials().find(|trial| main.exit_of(trial).is_none()) {
        high(format!("a buyer of {} could not sell", main.market.quote.rough_amount(trapped.position.buy.sent)), None);
    }
    let stops =
        |trial: &Trial| trial.repeat_of(trial.exit()?, Wait::DAY).filter(|late| !late.works()).map(Sale::ending);
    if let Some(ending) = main.trials().find_map(stops) {
        high("a sale no longer works a day later".into(), Some(format!("A day later, the same sale {ending}")));
    }
    if sold.is_overpaid {
        let detail =
            "The pool refuses a payment that a tax has cut, so the sale needed a router that sends the tax on top";
        high("ordinary routers cannot sell it on this pool".into(), Some(detail.into()));
    }
    let lost = loss(scale(sale.cost, sold.arrived, sold.sent), sold.received);
    if lost >= 5000 {
        high(format!("a sale loses {} besides the tax", percent(lost)), None);
    }
    let taxed = main.trials().flat_map(Trial::later_sales).filter_map(|other| Some((other.tax()?, other.wait)));
    if let Some((tax, wait)) = taxed.max().filter(|(tax, _)| *tax > sale.tax().unwrap_or(0) + SAME_TAX_BPS) {
        caveats.push(Caveat::plain(
            tax_severity(tax),
            format!("another sale {} was taxed {}", wait.words(), percent(tax)),
        ));
    }
    caveats
}

fn fee_caveats(trial: &Trial, pool_fee: Option<u16>, hook_fee: Option<u16>) -> Vec<Caveat> {
    let fees = [
        ("the pool charges", pool_fee.filter(|fee| *fee > USUAL_FEE_BPS)),
        ("the pool's hook takes", hook_fee),
        ("a transfer is taxed", trial.transfer.as_ref().ok().copied()),
    ];
    let charged = fees.into_iter().filter_map(|(who, fee)| Some((who, fee.filter(|fee| *fee > 0)?)));
    let mut caveats: Vec<_> =
        charged.map(|(who, fee)| Caveat::plain(tax_severity(fee), format!("{who} {}", percent(fee)))).collect();
    if let Err(ending) = &trial.transfer {
        let (clause, detail) = ("it cannot be sent to another wallet".into(), Some(format!("A transfer {ending}")));
        caveats.push(Caveat { severity: Severity::Medium, clause, detail });
    }
    caveats
}

fn limit_caveats(study: &Study, sale_cooldown: Option<Wait>) -> Vec<Caveat> {
    let limits = &study.limits;
    // A limit that applies to buys too cannot keep a buyer in.
    let traps_buyers = limits.sale.is_some_and(|sale| limits.buy.is_none_or(|buy| sale < buy >> 1));
    let sizes = [
        (if traps_buyers { Severity::Medium } else { Severity::Low }, "a sale", limits.sale),
        (Severity::Low, "a buy", limits.buy),
        (Severity::Low, "a wallet", limits.wallet),
    ];
    let sizes = sizes.into_iter().filter_map(|(severity, what, limit)| {
        Some(Caveat::plain(severity, format!("{what} is limited to {}", study.asset.rough_amount(limit?))))
    });
    let waits =
        [("a sale", sale_cooldown), ("a second buy", limits.between_buys)].into_iter().filter_map(|(what, wait)| {
            let severity = if wait?.seconds >= 3600 { Severity::Medium } else { Severity::Low };
            Some(Caveat::plain(severity, format!("after a buy, {what} first worked {}", wait?.words())))
        });
    sizes.chain(waits).collect()
}

fn tax_severity(bps: u16) -> Severity {
    match bps {
        0 => Severity::Info,
        1..MEDIUM_TAX_BPS => Severity::Low,
        MEDIUM_TAX_BPS..HIGH_TAX_BPS => Severity::Medium,
        _ => Severity::High,
    }
}

impl Caveat {
    fn plain(severity: Severity, clause: String) -> Self {
        Self { severity, clause, detail: None }
    }
}
