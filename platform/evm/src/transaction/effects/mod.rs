//! What executions changed, told by asking contracts the same questions before and after.
//!
//! Events, calls and written slots only suggest the questions.

mod abi;
mod approval;
mod balances;
mod change;
mod claims;
mod control;
mod keys;
mod leads;
pub(super) mod misdirected;
mod permission;
mod safe_setup;
mod scene;
mod unexplained;

pub(super) use self::{
    approval::{Approval, Extent, PERMIT2},
    change::{Change, Holding},
    claims::Claims,
    control::Control,
    scene::Scene,
};
use super::{inspection::Inspection, safe::libraries};
use crate::{
    local::{Lab, State},
    wallet::{Asset, Getters, Spender},
};

/// Fees apart. Every getter is tried in each pass, so that its misses share the execution's rounds.
pub(super) fn measure(lab: &mut Lab<'_>, scene: &Scene<'_>) -> Inspection {
    let mut inspection = Inspection { subject: Some(scene.subject), ..Default::default() };
    let claims = Claims::of_logs(scene.executions.iter().flat_map(|execution| &execution.logs));
    let safes = safe_setup::find_safes(lab, scene);
    let leads = leads::find(lab, scene, &claims, &safes, &mut inspection);
    balances::measure(lab, scene, &leads, &claims, &mut inspection);
    approval::measure(lab, scene, &leads, &claims, &mut inspection);
    control::measure(lab, scene, &leads, &mut inspection);
    for safe in safes.keys() {
        safe_setup::measure(lab, scene, *safe, &mut inspection);
    }
    safe_setup::check_inner_failures(scene, &safes, &mut inspection);
    libraries::check_frames(lab, scene, &safes, &mut inspection);
    misdirected::check(lab, scene, &mut inspection);
    look_up(lab, &scene.after, &mut inspection);
    inspection
}

/// Reads what the tokens and spenders are.
pub(super) fn look_up(lab: &mut Lab<'_>, state: &State, inspection: &mut Inspection) {
    let network = lab.network();
    for token in inspection.tokens() {
        inspection.assets.entry(token).or_insert_with(|| {
            Asset::read(&mut Getters::over(lab, state), token).unwrap_or_else(|_| Asset::listed(network, token))
        });
    }
    for approval in inspection.approvals.iter_mut().filter(|approval| !approval.is_revocation()) {
        approval.spender_kind = Spender::by_code(network, approval.spender, lab.known_code(state, approval.spender));
    }
}
