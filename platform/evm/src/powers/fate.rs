//! What happens to a holder with no power used: now, as time passes, or after buying.

use super::{
    access::Access,
    effect::{FEE_NOISE_BPS, Kind},
    patch::patched,
    scenario::{Move, Passage},
    script::Script,
    stage::{DAY_SECONDS, Stage},
};
use crate::local::{Lab, State};

/// Whether the holder bought, and the days that then pass. A buyer waits for longer than honest cooldowns last.
const FUTURES: [(bool, u64); 5] = [(false, 1), (false, 7), (true, 7), (false, 90), (false, 1000)];

/// A transfer that is stopped or taxed more, and a sentence that says so.
#[derive(Clone, Debug)]
pub(super) struct Fate {
    pub(super) kind: Kind,
    pub(super) script: Script,
    pub(super) words: String,
    pub(super) fee_bps: Option<u64>,
}

/// At most one restriction and one fee, the earliest of each.
pub(super) fn fates(lab: &mut Lab<'_>, stage: &Stage) -> Vec<Fate> {
    let mut fates = Vec::from_iter(blocked_now(lab, stage));
    for (has_bought, days) in FUTURES {
        let access = Access { has_bought, waits: [0, days * DAY_SECONDS], ..Access::stranger(stage.cast.operator) };
        let plain = stage.baselines.working.iter().filter(|it| matches!(it.scenario.kind, Move::Transfer | Move::Sale));
        for baseline in plain {
            let scenario = &baseline.scenario;
            let mut script = stage.prepare(lab, &access, &scenario.patches, &stage.cast.supply_query());
            let has_funds = stage.cast.balance(lab, &script.state, scenario.from) >= Some(scenario.amount);
            let played = scenario.play(lab, &stage.cast, &mut script);
            let (whose, moves) = (if has_bought { "a buyer's" } else { "holders'" }, scenario.kind.words());
            let when = if has_bought { format!("{days} days after buying") } else { format!("within {}", count(days)) };
            let (kind, words, fee_bps) = match &played.passage {
                Passage::Passed { fee_bps } if *fee_bps > baseline.fee_bps + FEE_NOISE_BPS => {
                    let fee = inquest_engine::text::percent(fee_bps);
                    (Kind::Fee, format!("The fee on {whose} {moves} rises by itself to {fee}, {when}"), Some(*fee_bps))
                }
                // A contract that is not there is a gap in the set-up, which waiting has only brought to light.
                Passage::Blocked(how) if has_funds && !played.trace(lab).lacks_a_contract() => {
                    (Kind::Restrict, format!("The token stops {whose} {moves} by itself, {when}: one {how}"), None)
                }
                _ => continue,
            };
            if fates.iter().all(|fate| fate.kind != kind) {
                fates.push(Fate { kind, script, words, fee_bps });
            }
        }
    }
    fates
}

fn count(days: u64) -> String {
    inquest_engine::text::count(days as usize, "day")
}

fn blocked_now(lab: &mut Lab<'_>, stage: &Stage) -> Option<Fate> {
    let (scenario, how) = stage.baselines.blocked_now()?;
    let seeded = patched(lab, &State::pinned(), &stage.ledger.as_ref()?.patches);
    let mut script = Script::new(patched(lab, &seeded, &scenario.patches));
    let is_stopped = scenario.play(lab, &stage.cast, &mut script).passage.is_stopped();
    let words = format!("An ordinary holder's {} are stopped now: one {how}", scenario.kind.words());
    is_stopped.then_some(Fate { kind: Kind::Restrict, script, words, fee_bps: None })
}
