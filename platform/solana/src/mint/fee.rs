//! The transfer fee: in force, scheduled, and who can change it.

use inquest_declaration::Severity;
use inquest_engine::{Finding, text};
use serde_json::json;
use spl_token_2022_interface::extension::{
    BaseStateWithExtensions,
    transfer_fee::{MAX_FEE_BASIS_POINTS, TransferFee, TransferFeeConfig},
};

use super::{Token, powers::holders};

const CHECK: &str = "solana.power.fee";
/// From 10%, a fee that nobody can change is as grave as one that someone can.
const LARGE_FEE_BPS: u16 = 1000;

#[derive(Clone, Copy, Default, PartialEq)]
struct Fee {
    bps: u16,
    /// The most that one transfer pays, in base units.
    cap: u64,
}

impl Fee {
    fn of(fee: &TransferFee) -> Self {
        Self { bps: fee.transfer_fee_basis_points.into(), cap: fee.maximum_fee.into() }
    }

    /// With a cap of 0 nothing is charged, whatever the rate.
    fn charged_bps(self) -> u16 {
        if self.cap == 0 { 0 } else { self.bps }
    }

    fn words(self, token: &Token) -> String {
        let rate = text::percent(self.bps);
        match (self.charged_bps(), self.cap) {
            (0, _) => "no fee".into(),
            (_, u64::MAX) => format!("a fee of {rate} (with no cap)"),
            (_, cap) => format!("a fee of {rate} (at most {} tokens each)", token.amount(cap)),
        }
    }
}

pub(super) fn finding(token: &Token) -> Finding {
    let config = token.state.get_extension::<TransferFeeConfig>().ok();
    let (current, scheduled) = match (config, token.subject.clock) {
        (None, _) => (Fee::default(), None),
        (Some(config), Some(clock)) => {
            let (current, newer) = (Fee::of(config.get_epoch_fee(clock.epoch)), Fee::of(&config.newer_transfer_fee));
            (current, (newer != current).then_some((newer, u64::from(config.newer_transfer_fee.epoch))))
        }
        (Some(_), None) => {
            let reason = "the token has a fee schedule, but the node did not return the chain's clock";
            return token.not_checked(CHECK, "What a transfer pays", reason);
        }
    };
    let holder = config.and_then(|config| config.transfer_fee_config_authority.get());
    let highest_set = current.charged_bps().max(scheduled.map_or(0, |(fee, _)| fee.charged_bps()));
    let max_bps = if holder.is_some() { MAX_FEE_BASIS_POINTS } else { highest_set };
    let data = json!({
        "holders": holders(holder),
        "current_bps": current.bps,
        "maximum_fee": current.cap.to_string(),
        "scheduled": scheduled.map(|(fee, epoch)| {
            json!({ "bps": fee.bps, "maximum_fee": fee.cap.to_string(), "epoch": epoch.to_string() })
        }),
        "max_bps": max_bps,
    });
    if max_bps == 0 {
        let title = "No transfer fee is set, and nobody can set one";
        return Finding::not_found(CHECK, title, &token.subject.cites).with_data(data);
    }

    let later = scheduled.map(|(fee, epoch)| format!(" now, and {} from epoch {epoch}", fee.words(token)));
    let control =
        holder.map_or("nobody can change that".into(), |holder| format!("{holder} can set a fee of up to 100%"));
    let title = format!("Transfers pay {}{}; {control}", current.words(token), later.unwrap_or_default());
    let collector = config.and_then(|config| config.withdraw_withheld_authority.get());
    let severity = if max_bps >= LARGE_FEE_BPS { Severity::High } else { Severity::Medium };
    Finding::found(CHECK, severity, title, &token.subject.cites)
        .with_details(holder.map(|_| "A new fee, with a new cap, takes effect two epochs after it is set.".into()))
        .with_details(collector.map(|collector| format!("{collector} can collect the fees.")))
        .with_data(data)
}
