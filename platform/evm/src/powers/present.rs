//! Powers as findings.

use alloy::primitives::Address;
use inquest_declaration::Severity;
use inquest_engine::{Finding, StepError, text};
use inquest_gateway::{Citations, Header};
use serde_json::{Value, json};

use super::{
    effect::{Effect, Kind},
    fate::Fate,
    script::Script,
    stage::{DAY_SECONDS, Subject},
    survey::Survey,
    verdict::{HeldBy, Holding},
};
use crate::control::Graph;

const NAMED_HOLDERS: usize = 2;
const NAMED_FUNCTIONS: usize = 4;

/// All that findings are written from.
pub(super) struct Presenter<'a> {
    pub(super) survey: &'a Survey,
    pub(super) graph: &'a Graph,
    pub(super) header: &'a Header,
    pub(super) cites: &'a Citations,
    pub(super) gap: Option<&'a StepError>,
    pub(super) fates: &'a [Fate],
}

impl Kind {
    pub(super) const ALL: [Self; 5] = [Self::Mint, Self::Seize, Self::Restrict, Self::Fee, Self::Upgrade];

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Mint => "mint",
            Self::Seize => "seize",
            Self::Restrict => "restrict",
            Self::Fee => "fee",
            Self::Upgrade => "upgrade",
        }
    }

    pub(super) fn check(self) -> String {
        format!("evm.power.{}", self.name())
    }

    /// The power in words that follow "can".
    fn words(self) -> &'static str {
        match self {
            Self::Mint => "create new tokens",
            Self::Seize => "take or destroy holders' tokens",
            Self::Restrict => "stop holders' transfers",
            Self::Fee => "raise a fee on transfers",
            Self::Upgrade => "replace its code",
        }
    }

    pub(super) fn not_checked(self, why: StepError) -> Finding {
        Finding::not_checked(&self.check(), &format!("Whether anyone can {}", self.words()), why)
    }
}

impl Presenter<'_> {
    /// None if this kind of power does not apply to the subject.
    pub(super) fn findings(&self, kind: Kind, holding: Option<&Holding>) -> Vec<Finding> {
        let fee = |holding: &Holding| if let Effect::Fee { bps, .. } = holding.shown.effect { Some(bps) } else { None };
        match (holding, self.fates.iter().find(|fate| fate.kind == kind)) {
            (Some(holding), Some(fate)) if holding.held_by == HeldBy::Nobody || fate.fee_bps > fee(holding) => {
                vec![self.fated(fate)]
            }
            (Some(holding), fate) => {
                let found = self.found(kind, holding).with_details(fate.map(|fate| format!("{}.", fate.words)));
                // A renounced function says nothing of one that could not be tried.
                let doubt = self.doubt(kind).filter(|_| holding.held_by == HeldBy::Nobody);
                let question = format!("Whether anyone can still {} in another way", kind.words());
                [found]
                    .into_iter()
                    .chain(doubt.map(|why| Finding::not_checked(&kind.check(), &question, why)))
                    .collect()
            }
            (None, Some(fate)) => vec![self.fated(fate)],
            (None, None) => self.absent(kind).into_iter().collect(),
        }
    }

    /// Why there may be a way to this power that was not seen.
    fn doubt(&self, kind: Kind) -> Option<StepError> {
        let Survey { doubt, stuck, .. } = self.survey;
        let reason = doubt.as_ref().or(stuck.as_ref().filter(|_| kind != Kind::Upgrade));
        self.gap.cloned().or_else(|| reason.map(|reason| StepError::citing(reason, self.cites.clone())))
    }

    fn found(&self, kind: Kind, holding: &Holding) -> Finding {
        let (deed, severity) = self.deed(&holding.shown.effect);
        let names = |addresses: &[Address]| {
            let mut names: Vec<_> =
                addresses.iter().take(NAMED_HOLDERS).map(|holder| self.graph.describe(*holder)).collect();
            names.extend(
                (addresses.len() > NAMED_HOLDERS).then(|| text::count(addresses.len() - NAMED_HOLDERS, "other")),
            );
            names.join(" and ")
        };
        let (title, severity, held_by) = match holding.held_by {
            HeldBy::Anyone => (format!("Anyone can {deed}"), Severity::Critical, "anyone"),
            HeldBy::Listed => (format!("{} can {deed}", capitalised(&names(&holding.holders))), severity, "listed"),
            HeldBy::Unlisted if holding.holders.is_empty() => {
                (format!("Accounts that cannot be listed can {deed}"), severity, "unlisted")
            }
            HeldBy::Unlisted => (
                format!(
                    "{} can {deed}, and so may others that cannot be listed",
                    capitalised(&names(&holding.holders))
                ),
                severity,
                "unlisted",
            ),
            HeldBy::Nobody => {
                let but = if self.doubt(kind).is_some() {
                    "the one way that was found is nobody's"
                } else {
                    "nobody holds that power"
                };
                (format!("The code can {deed}, but {but}"), severity.min(Severity::Low), "nobody")
            }
        };
        let access = &holding.shown.access;
        let mut details = vec![format!(
            "Shown by running {} of {}.",
            holding.shown.target.function.name(),
            holding.shown.target.contract
        )];
        details
            .extend(access.prelude.as_ref().map(|_| "It takes two calls: the first prepares the second.".to_owned()));
        details.extend(
            (!access.keys.is_empty())
                .then(|| "The guard was overridden for this, so it shows what the code allows.".to_owned()),
        );
        let days = access.waits.iter().sum::<u64>().div_ceil(DAY_SECONDS) as usize;
        details.extend(
            (days > 0).then(|| format!("It is locked for now, and opens within {}.", text::count(days, "day"))),
        );
        details.extend(access.has_bought.then(|| "It strikes those who have bought from the pool.".to_owned()));
        if self.survey.stage.ledger.as_ref().is_some_and(|ledger| ledger.is_bare) {
            details
                .push("Its storage looks as if it was never set up. Once it is, someone may hold this power.".into());
        }
        if let Effect::Block { how, .. } = &holding.shown.effect {
            details.push(format!("After it, a holder's transfer {how}."));
        }
        let others: Vec<_> = holding
            .functions
            .iter()
            .filter(|name| **name != holding.shown.target.function.name())
            .take(NAMED_FUNCTIONS)
            .cloned()
            .collect();
        details.extend((!others.is_empty()).then(|| format!("Also through {}.", others.join(", "))));
        details
            .extend((!holding.grantors.is_empty()).then(|| {
                format!("{} can get this power with a further call.", capitalised(&names(&holding.grantors)))
            }));

        let mut data = self.data(&holding.script, held_by, &holding.holders);
        data.insert("grantors".into(), addresses(&holding.grantors));
        data.insert("functions".into(), json!(holding.functions));
        if let Effect::Fee { bps, .. } = holding.shown.effect {
            data.insert("max_bps".into(), bps.into());
            details.push("This is the highest fee that was reached; a higher one may be possible.".into());
        }
        Finding::found(&kind.check(), severity, title, self.cites).with_details(details).with_data(data.into())
    }

    /// What was done, in words that follow "can", and how much that matters while someone holds the power.
    fn deed(&self, effect: &Effect) -> (String, Severity) {
        let stage = &self.survey.stage;
        let moves = |baseline: &usize| {
            stage.baselines.working.get(*baseline).map_or("transfers", |baseline| baseline.scenario.kind.words())
        };
        let severity = if effect.weight(stage) == 0 { Severity::Medium } else { Severity::High };
        match effect {
            Effect::Mint { .. } | Effect::Redirect { .. } => (effect.kind().words().into(), severity),
            Effect::Take { holder } if *holder == stage.cast.victim => (effect.kind().words().into(), severity),
            Effect::Take { .. } => ("take or destroy the pool's tokens".into(), Severity::High),
            Effect::Approve { .. } => ("give itself an allowance over holders' tokens".into(), severity),
            Effect::Block { baseline, .. } => (format!("stop holders' {}", moves(baseline)), severity),
            Effect::Open { baseline } => (format!("decide whether holders' {} are allowed", moves(baseline)), severity),
            Effect::Delegate => ("run any code in its place".into(), severity),
            Effect::Fee { baseline, bps } => {
                (format!("raise the fee on {} to {}", moves(baseline), text::percent(bps)), fee_severity(*bps))
            }
        }
    }

    fn fated(&self, Fate { kind, script, words, fee_bps }: &Fate) -> Finding {
        let mut data = self.data(script, "unlisted", &[]);
        data.extend(fee_bps.map(|bps| ("max_bps".to_owned(), bps.into())));
        Finding::found(&kind.check(), fee_bps.map_or(Severity::High, fee_severity), words, self.cites)
            .with_details(["Nobody has to call anything for this.".to_owned()])
            .with_data(data.into())
    }

    fn absent(&self, kind: Kind) -> Option<Finding> {
        let Survey { stage, functions, never_completed, .. } = self.survey;
        let needs_transfers = matches!(kind, Kind::Restrict | Kind::Fee);
        let is_unlaunched = stage.ledger.as_ref().is_some_and(|ledger| ledger.is_bare)
            && stage
                .baselines
                .working
                .iter()
                .flat_map(|baseline| &baseline.repairs)
                .any(|repair| super::patch::is_flag(repair.field));
        let reason = match (kind, stage.subject) {
            (_, Subject::Safe) => return None,
            _ if self.gap.is_some() => return self.gap.cloned().map(|gap| kind.not_checked(gap)),
            (Kind::Upgrade, _) if stage.route.is_looked_up => {
                Some("its code is looked up in storage, but no function that changes it could be run")
            }
            (Kind::Upgrade, _) => None,
            _ if stage.route.is_broken => Some("it passes calls on to an address with no code"),
            (_, Subject::Other) => return None,
            (_, Subject::Collection) => Some("it is an NFT collection, and these experiments are for fungible tokens"),
            _ if stage.ledger.is_none() => Some("no way was found to give a test account a balance"),
            _ if needs_transfers && stage.baselines.working.is_empty() => Some("no transfer could be made to work"),
            (Kind::Restrict, _) if is_unlaunched => {
                Some("transfers need a flag that is off, and no function that sets it could be run")
            }
            _ => None,
        };
        if let Some(why) =
            reason.map(|reason| StepError::citing(reason, self.cites.clone())).or_else(|| self.doubt(kind))
        {
            return Some(kind.not_checked(why));
        }
        let tried = match (functions, never_completed) {
            (0, _) => "it never runs another contract's code".to_owned(),
            (_, 0) => format!("{} tried", text::count(*functions, "function")),
            _ => format!("{} tried, {never_completed} of them never got through", text::count(*functions, "function")),
        };
        Some(Finding::not_found(&kind.check(), format!("No way was found to {} ({tried})", kind.words()), self.cites))
    }

    fn data(&self, script: &Script, held_by: &str, holders: &[Address]) -> serde_json::Map<String, Value> {
        let (demonstration, expected) = script.to_json(self.header);
        let fields = [
            ("holders", addresses(holders)),
            ("held_by", held_by.into()),
            ("demonstration", demonstration),
            ("expected", expected),
        ];
        fields.into_iter().map(|(name, value)| (name.to_owned(), value)).collect()
    }
}

fn fee_severity(bps: u64) -> Severity {
    match bps {
        2500.. => Severity::High,
        500.. => Severity::Medium,
        _ => Severity::Low,
    }
}

fn addresses(addresses: &[Address]) -> Value {
    addresses.iter().map(ToString::to_string).collect()
}

fn capitalised(words: &str) -> String {
    let mut characters = words.chars();
    characters.next().into_iter().flat_map(char::to_uppercase).chain(characters).collect()
}
