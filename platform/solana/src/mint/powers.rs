//! Who can mint, seize or restrict a token.

use std::cmp::Reverse;

use indexmap::IndexSet;
use inquest_declaration::Severity;
use inquest_engine::Finding;
use serde_json::{Value, json};
use solana_address::Address;
use spl_token_2022_interface::{
    extension::{
        BaseStateWithExtensions, default_account_state::DefaultAccountState, non_transferable::NonTransferable,
        pausable::PausableConfig, permanent_delegate::PermanentDelegate, transfer_hook::TransferHook,
    },
    state::AccountState,
};

use super::Token;

/// One way in which a power exists.
struct Means {
    name: &'static str,
    severity: Severity,
    holder: Option<Address>,
    sentence: String,
}

impl Means {
    fn held_by(holder: Address, name: &'static str, action: &str) -> Self {
        Self { name, severity: Severity::High, holder: Some(holder), sentence: format!("{holder} can {action}") }
    }
}

pub(super) fn mint(token: &Token) -> Finding {
    let means =
        token.mint_authority().map(|holder| Means::held_by(holder, "mint_authority", "create new tokens at will"));
    let absent = if token.is_wrapped_sol() {
        "No mint authority: new tokens come only from wrapping SOL"
    } else {
        "No mint authority is set, so nobody can add to the supply"
    };
    power(token, "solana.power.mint", means, absent)
}

pub(super) fn seize(token: &Token) -> Finding {
    let delegate = token.state.get_extension::<PermanentDelegate>().ok().and_then(|config| config.delegate.get());
    let means = delegate.map(|holder| Means::held_by(holder, "permanent_delegate", "take or burn anyone's tokens"));
    power(token, "solana.power.seize", means, "No permanent delegate is set to take or burn holders' tokens")
}

pub(super) fn restrict(token: &Token) -> Finding {
    let freeze = token.freeze_authority().map(|holder| {
        Means::held_by(holder, "freeze_authority", "freeze anyone's tokens, so that they cannot be sold")
    });
    let means = [non_transferable(token), default_frozen(token), freeze, pause(token), transfer_hook(token)];
    let absent = "No freeze authority, pause switch, transfer hook or ban on transfers is set";
    power(token, "solana.power.restrict", means.into_iter().flatten(), absent)
}

/// The value of `data.holders`: each address once, in the order given.
pub(super) fn holders(addresses: impl IntoIterator<Item = Address>) -> Value {
    IndexSet::<Address>::from_iter(addresses).iter().map(ToString::to_string).collect()
}

/// The gravest means is the title, and the others are details.
fn power(token: &Token, check: &str, means: impl IntoIterator<Item = Means>, absent: &str) -> Finding {
    let mut means = Vec::from_iter(means);
    means.sort_by_key(|means| Reverse(means.severity));
    let finding = match means.split_first() {
        Some((gravest, others)) => Finding::found(check, gravest.severity, &gravest.sentence, &token.subject.cites)
            .with_details(others.iter().map(|means| format!("{}.", means.sentence))),
        None => Finding::not_found(check, absent, &token.subject.cites),
    };
    finding.with_data(json!({
        "holders": holders(means.iter().filter_map(|means| means.holder)),
        "means": means.iter().map(|means| means.name).collect::<Value>(),
    }))
}

fn non_transferable(token: &Token) -> Option<Means> {
    token.state.get_extension::<NonTransferable>().ok()?;
    let sentence = "The token cannot be transferred or sold by anyone".into();
    Some(Means { name: "non_transferable", severity: Severity::Critical, holder: None, sentence })
}

fn default_frozen(token: &Token) -> Option<Means> {
    let config = token.state.get_extension::<DefaultAccountState>().ok()?;
    let holder = token.freeze_authority();
    let (severity, sentence) = match holder {
        Some(holder) => {
            (Severity::High, format!("New holders' accounts start frozen, and only {holder} can thaw them"))
        }
        None => (Severity::Critical, "New holders' accounts start frozen, and nobody can thaw them".into()),
    };
    (config.state == u8::from(AccountState::Frozen)).then_some(Means {
        name: "default_frozen",
        severity,
        holder,
        sentence,
    })
}

fn pause(token: &Token) -> Option<Means> {
    let config = token.state.get_extension::<PausableConfig>().ok()?;
    let holder = config.authority.get();
    if !bool::from(config.paused) {
        return Some(Means::held_by(holder?, "pausable", "pause all transfers"));
    }
    let who = holder.map_or("nobody".into(), |holder| format!("only {holder}"));
    let sentence = format!("All transfers are paused now, and {who} can resume them");
    Some(Means { name: "paused", severity: Severity::Critical, holder, sentence })
}

fn transfer_hook(token: &Token) -> Option<Means> {
    let hook = token.state.get_extension::<TransferHook>().ok()?;
    let holder = hook.authority.get();
    let Some(program) = hook.program_id.get() else {
        let latent =
            Means::held_by(holder?, "transfer_hook_authority", "install a program that can refuse any transfer");
        return Some(Means { severity: Severity::Medium, ..latent });
    };
    let replace = holder.map(|holder| format!("; {holder} can replace that program")).unwrap_or_default();
    let sentence = format!("Program {program} runs on every transfer and can refuse it{replace}");
    // With no authority, the program itself is all that holds the power.
    Some(Means { name: "transfer_hook", severity: Severity::High, holder: holder.or(Some(program)), sentence })
}
