//! Approvals that are granted, changed or revoked.

use alloy::{
    primitives::{Address, U256, address},
    sol_types::SolCall,
};
use indexmap::IndexSet;
use inquest_declaration::Severity;
use inquest_engine::text;
use inquest_policies::Network;
use serde_json::{Value, json};

use super::{
    claims::Claims,
    leads::Lead,
    permission::{BORROW, Permission},
    scene::Scene,
};
use crate::{
    local::{CallKind, Lab},
    standards::Erc20,
    tools::ether,
    transaction::{
        inspection::{APPROVAL, Inspection},
        warning::Warning,
    },
    wallet::{
        Asset, Getters, Spender, Unread,
        grants::{Candidate, Grant, Nft, Reach, Way, until},
    },
};

/// It has this address on every chain.
pub(crate) const PERMIT2: Address = address!("0x000000000022D473030F116dDEE9F6B43aC78BA3");

/// What a spender may take from an owner afterwards.
#[derive(Clone, Debug)]
pub(crate) struct Approval {
    /// `None` for a signer that the request does not name.
    pub(crate) owner: Option<Address>,
    pub(crate) spender: Address,
    pub(crate) spender_kind: Spender,
    /// `None` for ETH.
    pub(crate) token: Option<Address>,
    pub(crate) kind: &'static str,
    /// Zero if it is revoked.
    pub(crate) amount: U256,
    pub(crate) extent: Extent,
    pub(crate) expiration: Option<u64>,
    /// Whether the owner is a contract that only takes part, such as a router.
    pub(crate) is_incidental: bool,
}

/// What an approval's amount counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Extent {
    BaseUnits,
    Id(U256),
    AnyIds,
}

pub(super) fn measure(
    lab: &mut Lab<'_>,
    scene: &Scene<'_>,
    leads: &IndexSet<Lead>,
    claims: &Claims,
    inspection: &mut Inspection,
) {
    for lead in leads {
        let (owner, candidate) = match *lead {
            Lead::Approval { owner, candidate } => (Ok(Some(owner)), candidate),
            Lead::NftApproval { token, id } => {
                let holder = Getters::over(lab, &scene.after).address(token, &Nft::ownerOfCall { id });
                (holder, Candidate { token, way: Way::Nft { id } })
            }
            Lead::Permission(permission) => {
                measure_permission(lab, scene, permission, inspection);
                continue;
            }
            _ => continue,
        };
        let Some(owner) = owner.transpose() else { continue };
        let grants = owner.and_then(|owner| Ok((owner, scene.both(lab, |getters| candidate.confirm(getters, owner))?)));
        match grants {
            Ok((owner, grants)) => {
                let approval = judge(scene, claims, inspection, owner, candidate, grants);
                inspection.approvals.extend(
                    approval.map(|approval| Approval { is_incidental: is_incidental(lab, scene, owner), ..approval }),
                );
            }
            Err(Unread) => {
                let logged = owner.ok().and_then(|owner| claims.approvals.get(&(owner, candidate)));
                let what = logged.map_or_else(
                    || format!("An approval of {}", candidate.token),
                    |logged| {
                        format!(
                            "An event says that {}",
                            logged.title(Some(&Asset::unknown(candidate.token)), lab.network())
                        )
                    },
                );
                inspection.unread(APPROVAL, what);
            }
        }
    }
}

fn measure_permission(lab: &mut Lab<'_>, scene: &Scene<'_>, permission: Permission, inspection: &mut Inspection) {
    let Permission { contract, owner, .. } = permission;
    let Ok([before, after]) = scene.answers(lab, Lead::Permission(permission)) else {
        return inspection.unread(APPROVAL, format!("An approval of {contract}"));
    };
    let mut changes = inspection.changes.iter().flatten();
    let is_spent = changes.any(|change| change.party == owner && change.holding.token() == Some(contract));
    if after > before || after < before && !is_spent {
        let is_incidental = is_incidental(lab, scene, owner);
        inspection.approvals.push(Approval { is_incidental, ..permission.approval(after) });
    }
}

/// An allowance that was merely spent is no news, and neither is one that nobody asked for and that stays as it was.
fn judge(
    scene: &Scene<'_>,
    claims: &Claims,
    inspection: &Inspection,
    owner: Address,
    candidate: Candidate,
    [before, after]: [Option<Grant>; 2],
) -> Option<Approval> {
    let [before, after] =
        [before, after].map(|grant| grant.map(|grant| Approval::of(owner, grant.token, grant.spender, grant.reach)));
    let terms = |approval: &Option<Approval>| approval.as_ref().map(|it| (it.spender, it.amount, it.expiration));
    let is_raised = match (terms(&before), terms(&after)) {
        (Some((spender, amount, end)), Some(now)) => now.0 != spender || now.1 > amount || now.2 > end,
        (_, now) => now.is_some(),
    };
    let is_spent = inspection.changes.iter().flatten().any(|change| {
        change.party == owner && change.holding.token() == Some(candidate.token) && change.delta.is_loss()
    });
    let is_asked = owner == scene.subject
        && match candidate.way {
            // Many tokens emit `Approval` when an allowance is spent.
            Way::Erc20 { spender } => scene.standing_calls().any(|frame| {
                (frame.from, frame.to) == (owner, candidate.token)
                    && Erc20::approveCall::abi_decode(&frame.input).is_ok_and(|call| call.spender == spender)
            }),
            _ => claims.approvals.contains_key(&(owner, candidate)),
        };
    let is_news = is_raised || is_asked || terms(&before) != terms(&after) && !is_spent;
    after.or(before.map(Approval::revoked)).filter(|_| is_news)
}

/// A proxy may be somebody's smart account.
fn is_incidental(lab: &mut Lab<'_>, scene: &Scene<'_>, owner: Address) -> bool {
    let is_proxy = scene.frames().any(|frame| frame.from == owner && frame.kind == CallKind::DelegateCall);
    owner != scene.subject && !is_proxy && !Getters::over(lab, &scene.after).is_wallet(owner)
}

impl Approval {
    pub(crate) fn new(
        kind: &'static str,
        owner: Option<Address>,
        token: Address,
        spender: Address,
        amount: U256,
    ) -> Self {
        Self {
            owner,
            spender,
            spender_kind: Spender::Unread,
            token: Some(token),
            kind,
            amount,
            extent: Extent::BaseUnits,
            expiration: None,
            is_incidental: false,
        }
    }

    pub(super) fn of(owner: Address, token: Address, spender: Address, reach: Reach) -> Self {
        let (amount, extent, expiration) = match reach {
            Reach::Erc20 { amount } => (amount, Extent::BaseUnits, None),
            Reach::Nft { id } => (U256::ONE, Extent::Id(id), None),
            Reach::NftForAll => (U256::MAX, Extent::AnyIds, None),
            Reach::Permit2 { amount, expiration, .. } => (amount, Extent::BaseUnits, Some(expiration)),
        };
        Self { extent, expiration, ..Self::new(reach.kind(), Some(owner), token, spender, amount) }
    }

    pub(super) fn revoked(self) -> Self {
        Self { amount: U256::ZERO, expiration: None, ..self }
    }

    pub(super) fn is_revocation(&self) -> bool {
        self.amount.is_zero()
    }

    fn is_unlimited(&self, asset: Option<&Asset>) -> bool {
        let supply = asset.and_then(|asset| asset.token.total_supply).filter(|_| self.extent == Extent::BaseUnits);
        Reach::Erc20 { amount: self.amount }.is_unlimited(supply)
    }

    pub(crate) fn severity(&self, asset: Option<&Asset>) -> Severity {
        if self.is_revocation() {
            Severity::Info
        } else if self.kind == "transfer" {
            Severity::Low
        } else {
            self.capped(self.spender_kind.severity(self.is_unlimited(asset)))
        }
    }

    /// The amount and the asset, in words.
    pub(crate) fn what(&self, asset: Option<&Asset>, network: &Network) -> String {
        match (asset, self.extent) {
            (None, _) => ether(self.amount),
            (Some(asset), Extent::Id(id)) if self.amount <= U256::ONE => {
                format!("number {id} of {}", asset.called(network))
            }
            (Some(asset), _) if self.is_revocation() => format!("any of {}", asset.called(network)),
            (Some(asset), Extent::Id(id)) if self.is_unlimited(Some(asset)) => {
                format!("all of its number {id} of {}", asset.called(network))
            }
            (Some(asset), Extent::Id(id)) => {
                format!("{} of number {id} of {}", text::amount(self.amount, 0), asset.called(network))
            }
            (Some(asset), _) if self.is_unlimited(Some(asset)) => format!("all of its {}", asset.called(network)),
            (Some(asset), Extent::AnyIds) => {
                format!("any {} of {}", text::amount(self.amount, 0), asset.called(network))
            }
            (Some(asset), Extent::BaseUnits) => format!("{} of {}", asset.amount(self.amount), asset.called(network)),
        }
    }

    pub(crate) fn title(&self, asset: Option<&Asset>, network: &Network) -> String {
        let (owner, spender, what) = (self.owner_name(), self.spender, self.what(asset, network));
        let way = if self.kind.starts_with("permit2") { " through Permit2" } else { "" };
        let (verb, what) = match asset.filter(|_| self.kind == BORROW) {
            Some(debt) if self.is_unlimited(asset) => {
                ("borrow in its name", format!("any amount of {}", debt.called(network)))
            }
            Some(_) => ("borrow in its name", what),
            None => ("take", what),
        };
        if self.is_revocation() {
            return format!("{owner} no longer lets {spender} {verb} {what}{way}");
        }
        let end = self.expiration.map(until).unwrap_or_default();
        format!("{owner} lets {spender}, {}, {verb} {what}{way}{end}", self.spender_kind.description())
    }

    pub(crate) fn data(&self, asset: Option<&Asset>) -> Value {
        json!({
            "owner": self.owner.map(|owner| owner.to_string()),
            "spender": self.spender.to_string(),
            "asset": self.token.map_or("native".into(), |token| token.to_string()),
            "amount": self.amount.to_string(),
            "unlimited": self.is_unlimited(asset),
            "kind": self.kind,
            "spender_kind": self.spender_kind.kind(),
            "token_id": if let Extent::Id(id) = self.extent { Some(id.to_string()) } else { None },
            "expiration": self.expiration,
            "symbol": asset.and_then(|asset| asset.token.symbol.as_ref()),
            "decimals": asset.and_then(|asset| asset.token.decimals),
        })
    }

    pub(crate) fn warnings(&self, asset: Option<&Asset>, network: &Network) -> Vec<Warning> {
        let (owner, spender) = (self.owner_name(), self.spender);
        let called = asset.map_or("ETH".into(), |asset| asset.called(network));
        let unlimited = self.is_unlimited(asset).then(|| {
            let title =
                format!("The approval is unlimited: {spender} can take all of {called} that {owner} has or gets");
            Warning::new("unlimited_approval", self.capped(Severity::Medium), title)
        });
        // Paying a key once is what a signed transfer is for.
        let is_standing = !self.is_revocation() && self.kind != "transfer";
        let key = (matches!(self.spender_kind, Spender::Key | Spender::NoCode) && is_standing).then(|| {
            let title = format!(
                "The spender {spender} is a plain key, not a contract: no code limits what it does with {called}"
            );
            Warning::new("spender_is_key", Severity::High, title)
        });
        unlimited.into_iter().chain(key).collect()
    }

    fn owner_name(&self) -> String {
        self.owner.map_or("The signer".into(), |owner| owner.to_string())
    }

    fn capped(&self, severity: Severity) -> Severity {
        if self.is_incidental { severity.min(Severity::Low) } else { severity }
    }
}
