//! Extensions that matter to a holder, but neither mint, seize, restrict nor charge.

use inquest_declaration::Severity;
use inquest_engine::{Finding, text};
use serde_json::{Value, json};
use solana_address::Address;
use spl_token_2022_interface::extension::{
    BaseStateWithExtensions, ExtensionType, confidential_mint_burn::ConfidentialMintBurn,
    confidential_transfer::ConfidentialTransferMint, interest_bearing_mint::InterestBearingConfig,
    metadata_pointer::MetadataPointer, mint_close_authority::MintCloseAuthority,
    permissioned_burn::PermissionedBurnConfig, scaled_ui_amount::ScaledUiAmountConfig,
};

use super::{EXTENSION_CHECK, Listed, Token, powers::holders};
use crate::{
    subject::{Clock, time},
    token::MintState,
};

pub(super) fn findings(token: &Token) -> impl Iterator<Item = Finding> {
    let checks = [close, scale, hidden_supply, hidden_balances, permissioned_burn, interest, metadata_pointer];
    checks.into_iter().filter_map(|check| check(token)).chain(minor_authorities(token))
}

/// What wallets multiply its amounts by now, if it has a multiplier.
pub(crate) fn multiplier(state: &MintState, clock: Clock) -> Option<f64> {
    let config = state.get_extension::<ScaledUiAmountConfig>().ok()?;
    let is_new = clock.unix_timestamp >= i64::from(config.new_multiplier_effective_timestamp);
    Some(if is_new { config.new_multiplier } else { config.multiplier }.into())
}

/// Powers that touch nobody's balance.
fn minor_authorities(token: &Token) -> impl Iterator<Item = Finding> {
    token.extensions.iter().filter_map(|listed| {
        let Listed::Known(known, _) = listed else { return None };
        let action = match known {
            ExtensionType::ConfidentialTransferFeeConfig => {
                "switch the gathering of encrypted fees into the mint on or off"
            }
            ExtensionType::GroupPointer => "change which account describes the token as a group",
            ExtensionType::GroupMemberPointer => "change which account makes the token a member of a group",
            ExtensionType::TokenGroup => "add members to the token's group, and change its size limit",
            _ => return None,
        };
        let (holder, _) = *listed.authorities().first()?;
        Some(found(token, *known, Severity::Info, Some(holder), format!("{holder} can {action}")))
    })
}

fn found(token: &Token, known: ExtensionType, severity: Severity, holder: Option<Address>, title: String) -> Finding {
    Finding::found(EXTENSION_CHECK, severity, title, &token.subject.cites)
        .with_data(json!({ "type": format!("{known:?}"), "holders": holders(holder) }))
}

fn who_can_change(holder: Option<Address>) -> String {
    format!("{} can change that", holder.map_or("nobody".into(), |holder| holder.to_string()))
}

fn close(token: &Token) -> Option<Finding> {
    let holder = token.state.get_extension::<MintCloseAuthority>().ok()?.close_authority.get()?;
    let title =
        format!("{holder} can close the mint when its supply is zero; it can then be made anew with other rules");
    Some(found(token, ExtensionType::MintCloseAuthority, Severity::Medium, Some(holder), title))
}

fn scale(token: &Token) -> Option<Finding> {
    let config = token.state.get_extension::<ScaledUiAmountConfig>().ok()?;
    let Some(clock) = token.subject.clock else {
        let reason = "the token has a multiplier, but the node did not return the chain's clock";
        return Some(token.not_checked(EXTENSION_CHECK, "How wallets scale the token's amounts", reason));
    };
    let from = i64::from(config.new_multiplier_effective_timestamp);
    let (current, newer) = (multiplier(&token.state, clock)?.to_string(), f64::from(config.new_multiplier).to_string());
    let (scheduled, holder) = (Some(newer).filter(|newer| *newer != current), config.authority.get());
    let later = scheduled.as_ref().map(|multiplier| format!(" now, and by {multiplier} from {}", time(from)));
    let title = format!(
        "Wallets show amounts multiplied by {current}{}; {}",
        later.unwrap_or_default(),
        who_can_change(holder)
    );
    let finding = found(token, ExtensionType::ScaledUiAmount, Severity::Medium, holder, title);
    let mut data = finding.data().as_object().cloned().unwrap_or_default();
    data.insert("multiplier".into(), current.into());
    let scheduled = scheduled.map(|multiplier| json!({ "multiplier": multiplier, "timestamp": from.to_string() }));
    data.insert("scheduled".into(), scheduled.into());
    Some(finding.with_data(Value::Object(data)).with_details(["Amounts in this report are not multiplied.".to_owned()]))
}

fn hidden_supply(token: &Token) -> Option<Finding> {
    token.state.get_extension::<ConfidentialMintBurn>().ok()?;
    let title = "Amounts minted and burnt are encrypted, so the true supply is hidden".into();
    Some(found(token, ExtensionType::ConfidentialMintBurn, Severity::Medium, token.mint_authority(), title))
}

fn hidden_balances(token: &Token) -> Option<Finding> {
    let config = token.state.get_extension::<ConfidentialTransferMint>().ok()?;
    let holder = config.authority.get();
    let control = holder.map(|holder| format!("; {holder} decides who may do so")).unwrap_or_default();
    let title = format!("Balances and transfer amounts can be encrypted{control}");
    let auditor = config.auditor_elgamal_pubkey.get().map(|_| "An auditor's key can read the amounts sent.".to_owned());
    Some(found(token, ExtensionType::ConfidentialTransferMint, Severity::Low, holder, title).with_details(auditor))
}

fn permissioned_burn(token: &Token) -> Option<Finding> {
    let holder = token.state.get_extension::<PermissionedBurnConfig>().ok()?.authority.get()?;
    let title = format!("Holders can burn their tokens only with the consent of {holder}");
    Some(found(token, ExtensionType::PermissionedBurn, Severity::Low, Some(holder), title))
}

fn interest(token: &Token) -> Option<Finding> {
    let config = token.state.get_extension::<InterestBearingConfig>().ok()?;
    let (rate, holder) = (i16::from(config.current_rate), config.rate_authority.get());
    let (direction, rate) = (if rate < 0 { "shrinking" } else { "growing" }, text::percent(rate.unsigned_abs()));
    let title = format!("Wallets show amounts {direction} by {rate} a year; {}", who_can_change(holder));
    let detail = "Only the display changes: no tokens are created. Amounts in this report are without interest.";
    Some(found(token, ExtensionType::InterestBearingConfig, Severity::Low, holder, title).with_details([detail.into()]))
}

fn metadata_pointer(token: &Token) -> Option<Finding> {
    let pointer = token.state.get_extension::<MetadataPointer>().ok()?;
    let holder = pointer.authority.get();
    let title = match pointer.metadata_address.get().filter(|address| *address != token.subject.address) {
        Some(elsewhere) => {
            format!("Wallets take the token's name and symbol from account {elsewhere}; {}", who_can_change(holder))
        }
        None => format!("{} can point wallets to another name and symbol for the token", holder?),
    };
    Some(found(token, ExtensionType::MetadataPointer, Severity::Low, holder, title))
}
