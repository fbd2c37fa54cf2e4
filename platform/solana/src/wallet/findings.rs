//! What a wallet's token accounts show.

use inquest_declaration::Severity;
use inquest_engine::{Finding, text};
use inquest_gateway::Citations;
use serde_json::{Value, json};

use super::{CHECK, Holding, MAX_LISTED};

pub(super) struct Survey<'a> {
    pub(super) holdings: &'a [Holding],
    /// Whether both programs' accounts were listed. If not, nothing can be called absent.
    pub(super) is_whole: bool,
    pub(super) cites: &'a Citations,
}

/// What one token account adds to a check.
type Remark = Option<(Severity, String)>;

impl Survey<'_> {
    /// `count` is the number of tokens held, and `value` the tool's result.
    pub(super) fn findings(&self, count: usize, value: &Value) -> Vec<Finding> {
        let checks = [
            self.held(count).map(|finding| finding.with_data(value.clone())),
            self.check("solana.approvals", "a delegate that can spend from it", delegate),
            self.check("solana.close_authority", "a close authority other than the wallet", closer),
            self.check("solana.frozen", "been frozen", frozen),
        ];
        checks.into_iter().flatten().collect()
    }

    fn held(&self, count: usize) -> Option<Finding> {
        if count == 0 {
            let title = "It holds no token under the Token or Token-2022 program";
            return self.is_whole.then(|| Finding::not_found(CHECK, title, self.cites));
        }
        let held = self.holdings.iter().filter(|holding| holding.state.amount > 0).take(MAX_LISTED);
        let title = format!("It holds {}{}", if self.is_whole { "" } else { "at least " }, text::count(count, "token"));
        let lines = held.map(|holding| holding.words(holding.state.amount));
        Some(Finding::found(CHECK, Severity::Info, title, self.cites).with_details(lines))
    }

    fn check(&self, check: &str, what: &str, remark: fn(&Holding) -> Remark) -> Option<Finding> {
        let remarks: Vec<_> = self.holdings.iter().filter_map(|holding| Some((holding, remark(holding)?))).collect();
        let listed = || remarks.iter().take(MAX_LISTED);
        let data = json!({ "accounts": listed().map(|(holding, _)| holding.data()).collect::<Value>(), "count": remarks.len() });
        let Some(severity) = remarks.iter().map(|(_, (severity, _))| *severity).max() else {
            let title = format!("None of its token accounts has {what}");
            return self.is_whole.then(|| Finding::not_found(check, title, self.cites).with_data(data));
        };
        let finding = match remarks.as_slice() {
            [(_, (_, only))] => Finding::found(check, severity, only, self.cites),
            _ => {
                let title = format!("Each of {} has {what}", text::count(remarks.len(), "token account"));
                Finding::found(check, severity, title, self.cites)
                    .with_details(listed().map(|(_, (_, line))| line.clone()))
            }
        };
        Some(finding.with_data(data))
    }
}

fn delegate(holding: &Holding) -> Remark {
    let (allowance, balance) = (holding.state.delegated_amount, holding.state.amount);
    let takes_all = allowance == u64::MAX || balance > 0 && allowance >= balance;
    let line =
        format!("{} can spend {} from account {}", holding.delegate()?, holding.words(allowance), holding.address);
    Some((if takes_all { Severity::High } else { Severity::Medium }, line))
}

fn closer(holding: &Holding) -> Remark {
    let closes = format!("{} can close account {}", holding.closer()?, holding.address);
    // Wrapped SOL is the one token whose account can be closed while it holds some.
    Some(if holding.state.is_native() {
        (Severity::High, format!("{closes}, and take all the wrapped SOL in it"))
    } else {
        (Severity::Low, format!("{closes} when it is empty, and take its rent"))
    })
}

fn frozen(holding: &Holding) -> Remark {
    let line =
        || format!("{} cannot move, since account {} is frozen", holding.words(holding.state.amount), holding.address);
    holding.state.is_frozen().then(|| (if holding.state.amount > 0 { Severity::Medium } else { Severity::Low }, line()))
}
