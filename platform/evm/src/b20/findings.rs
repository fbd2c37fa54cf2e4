//! A B20 token's rules as powers.

use std::collections::BTreeSet;

use alloy::primitives::{Address, U256, keccak256};
use inquest_declaration::Severity;
use inquest_engine::{Finding, text};
use serde_json::{Value, json};

use super::rules::{ADMIN, MINT, PAUSE, Rules, SEIZING, TRANSFER_POLICIES};

/// In the order of the token's `PausableFeature`.
const FEATURES: [&str; 4] = ["transfer", "mint", "burn", "seize"];
const TRANSFER_FEATURE: u8 = 0;
const NO_CAP: U256 = U256::from_limbs([u64::MAX, u64::MAX, 0, 0]);

/// One power, while its holders are gathered.
struct Power<'r> {
    rules: &'r Rules,
    check: &'static str,
    /// What a holder can do, in words that follow "can".
    deed: &'static str,
    severity: Severity,
    holders: BTreeSet<Address>,
    /// A policy can be made of others, whose editors are not followed.
    rests_on_policy: bool,
    details: Vec<String>,
}

pub(super) fn of(rules: &Rules) -> Vec<Finding> {
    let mut findings = vec![mint(rules), seize(rules), restrict(rules)];
    let reasons: BTreeSet<_> = rules.gaps.iter().map(|gap| &gap.reason).collect();
    let gaps = reasons.into_iter().filter_map(|reason| rules.gaps.iter().find(|gap| gap.reason == *reason));
    findings.extend(gaps.map(|gap| Finding::not_checked("evm.b20", "All of its roles and policies", gap.clone())));
    findings
}

fn mint(rules: &Rules) -> Finding {
    let mut power = Power::new(rules, "evm.power.mint", "create new tokens", Severity::High);
    power.add_role(MINT);
    power.details.extend(rules.supply_cap.map(|cap| match cap {
        NO_CAP => "The supply has no cap".to_owned(),
        cap => format!("The supply is capped at {} base units; an admin can change the cap", text::amount(cap, 0)),
    }));
    power.into_finding()
}

fn seize(rules: &Rules) -> Finding {
    let mut power = Power::new(rules, "evm.power.seize", "take or burn a holder's tokens", Severity::High);
    for (role, scope) in SEIZING {
        power.add_role(role);
        power.details.extend(rules.policies.get(scope).map(|policy| match policy {
            Some(policy) => format!("{role} reaches every holder that policy {} does not allow", policy.id),
            None => format!("{role} reaches no holder until an admin sets {scope}"),
        }));
    }
    power.into_finding()
}

fn restrict(rules: &Rules) -> Finding {
    let mut power = Power::new(rules, "evm.power.restrict", "pause transfers or block holders", Severity::High);
    power.add_role(PAUSE);
    power.add("Can put transfers under any policy", rules.holders_of(ADMIN));
    for scope in TRANSFER_POLICIES {
        if let Some(Some(policy)) = rules.policies.get(scope) {
            power.rests_on_policy = true;
            power
                .details
                .push(format!("{scope} is policy {}, so not every address may be able to transfer", policy.id));
            power.add(&format!("Edits policy {}", policy.id), policy.admin);
        }
    }
    power.into_finding()
}

impl<'r> Power<'r> {
    fn new(rules: &'r Rules, check: &'static str, deed: &'static str, severity: Severity) -> Self {
        Self { rules, check, deed, severity, holders: BTreeSet::new(), rests_on_policy: false, details: Vec::new() }
    }

    fn add_role(&mut self, name: &str) {
        let rules = self.rules;
        self.add(&format!("Holds {name}"), rules.holders_of(keccak256(name)));
        self.add(&format!("Can grant {name}"), rules.granters_of(keccak256(name)));
    }

    fn add(&mut self, standing: &str, holders: impl IntoIterator<Item = Address>) {
        for holder in holders {
            self.holders.insert(holder);
            self.details.push(format!("{standing}: {holder}"));
        }
    }

    fn into_finding(self) -> Finding {
        let Self { rules, check, deed, severity, holders, rests_on_policy, details } = self;
        let who = match Vec::from_iter(&holders).as_slice() {
            [] => None,
            [one] => Some(one.to_string()),
            many => Some(format!("{} accounts", many.len())),
        };
        let (held_by, severity, title) = match who {
            Some(who) if rules.gaps.is_empty() => ("listed", severity, format!("{who} can {deed}")),
            Some(who) => ("unlisted", severity, format!("{who}, and perhaps others, can {deed}")),
            None if rules.gaps.is_empty() && !rests_on_policy => {
                ("nobody", Severity::Low, format!("It has a role that can {deed}, which nobody holds or can grant"))
            }
            None => ("unlisted", severity, format!("Whoever holds the role can {deed}; they could not be listed")),
        };
        let features = || rules.paused.iter().flatten();
        let is_halted = check == "evm.power.restrict" && features().any(|feature| *feature == TRANSFER_FEATURE);
        let (severity, title) = match is_halted {
            true => (Severity::Critical, format!("Transfers are paused now. {title}")),
            false => (severity, title),
        };
        let paused: Vec<_> = features().filter_map(|feature| FEATURES.get(usize::from(*feature))).collect();
        let policies = rules.policies.iter().map(|(scope, policy)| {
            let describe = |id: u64, admin: Option<Address>| {
                json!({ "id": id.to_string(), "admin": admin.map(|admin| admin.to_string()) })
            };
            ((*scope).to_owned(), policy.map_or(Value::Null, |policy| describe(policy.id, policy.admin)))
        });
        let data = json!({
            "holders": holders.iter().map(ToString::to_string).collect::<Vec<_>>(),
            "held_by": held_by,
            "demonstration": null,
            "standard": "b20",
            "paused": rules.paused.is_some().then_some(&paused),
            "policies": policies.collect::<Value>(),
            "from_block": rules.history.first_block(),
            "to_block": rules.history.last_block(),
        });
        let method =
            "This is a B20 token, which only Base's own nodes can run: the node was asked, and nothing was executed";
        Finding::found(check, severity, title, &rules.cites)
            .with_data(data)
            .with_details(details)
            .with_details(paused.iter().map(|feature| format!("Paused now: {feature}")))
            .with_details([method.to_owned(), rules.history.covered("Role events")])
    }
}
