//! Who can take a pool's reserves out.

use inquest_declaration::Severity;
use inquest_engine::{Finding, StepError};
use serde_json::{Value, json};
use solana_address::Address;
use spl_associated_token_account_interface::address::get_associated_token_address_with_program_id;

use super::pool::{Claim, Pool};
use crate::{
    holders::{Census, Holder, HolderKind, bps, share},
    lookup::Lookup,
    token::TokenState,
};

const CHECK: &str = "solana.liquidity";
/// Holds the shares that were locked for good through Raydium.
const RAYDIUM_LOCK: Address = Address::from_str_const("3f7GcQFG397GAaEnv51zR6tsTVihYRydnydDD1cXekxH");
const HALF_BPS: u64 = 5000;
const TENTH_BPS: u64 = 1000;
const NAMED_PROVIDERS: usize = 5;

/// `is_main` says that no pool has more of its quote, so that emptying it would matter.
pub(super) async fn findings(lookup: &mut Lookup<'_>, pool: &Pool, is_main: bool) -> Vec<Finding> {
    let name = pool.name();
    let outcome = match pool.claim {
        Claim::None => {
            let title = format!("Nobody holds shares in {name}: only its program can move the reserves");
            let data = json!({ "pool": pool.address.to_string(), "holders": [], "withdrawable_bps": 0 });
            Ok((Some(Finding::not_found(CHECK, title, &lookup.cites).with_data(data)), None))
        }
        Claim::Positions => Err(lookup.error("the owners of its positions can, and Inquest does not list them")),
        Claim::Shares { mint, issued, creator } => Shares::read(lookup, mint, issued, creator)
            .await
            .map(|shares| shares.conclude(lookup, pool, &name, is_main)),
    };
    let (finding, gap) = outcome.unwrap_or_else(|error| (None, Some(error)));
    finding.into_iter().chain(gap.map(|gap| not_checked(pool, gap))).collect()
}

pub(super) fn not_checked(pool: &Pool, gap: StepError) -> Finding {
    Finding::not_checked(CHECK, &format!("Who can withdraw from {}", pool.name()), gap)
}

struct Shares {
    mint: Address,
    issued: u64,
    /// Those that still exist.
    supply: u64,
    holders: Vec<Holder>,
    refusal: Option<StepError>,
}

impl Shares {
    async fn read(
        lookup: &mut Lookup<'_>,
        mint: Address,
        issued: u64,
        creator: Option<Address>,
    ) -> Result<Self, StepError> {
        let account = lookup.account(mint, "the mint of a pool's shares").await?;
        let Some((program, TokenState::Mint(state))) =
            account.as_ref().and_then(|account| Some((Address::from(account.owner.0), TokenState::of(account)?)))
        else {
            return Err(lookup.error(format!("the mint of its shares, {mint}, could not be read")));
        };
        let supply = state.base.supply;
        let mut shares = Self { mint, issued: issued.max(supply), supply, holders: Vec::new(), refusal: None };
        if supply > 0 {
            let accounts = Census::largest_accounts(lookup, mint).await.unwrap_or_else(|refusal| {
                shares.refusal = Some(refusal);
                creator
                    .iter()
                    .map(|owner| get_associated_token_address_with_program_id(owner, &mint, &program))
                    .collect()
            });
            shares.holders = Holder::read_all(lookup, mint, accounts).await?;
        }
        Ok(shares)
    }

    fn conclude(
        &self,
        lookup: &Lookup<'_>,
        pool: &Pool,
        name: &str,
        is_main: bool,
    ) -> (Option<Finding>, Option<StepError>) {
        let held =
            |is_wanted: fn(&Holder) -> bool| Holder::total(self.holders.iter().filter(|holder| is_wanted(holder)));
        let (sent_away, locked) =
            (held(|holder| holder.kind == HolderKind::Burn), held(|holder| holder.owner == RAYDIUM_LOCK));
        let burnt = (self.issued - self.supply).saturating_add(sent_away);
        let free = self.issued.saturating_sub(burnt).saturating_sub(locked);
        let unknown = self.supply.saturating_sub(held(|_| true));
        let providers =
            self.holders.iter().filter(|holder| holder.kind != HolderKind::Burn && holder.owner != RAYDIUM_LOCK);
        let providers: Vec<_> = providers.take(NAMED_PROVIDERS).collect();
        let largest = providers.first().map_or(0, |holder| holder.balance);
        let part = |amount| share(amount, self.issued);

        let severity = match bps(largest.max(unknown), self.issued) {
            _ if !is_main => Severity::Info,
            // Shares that were not traced may be locked, or spread over many.
            HALF_BPS.. if largest >= unknown => Severity::High,
            TENTH_BPS.. => Severity::Medium,
            _ => Severity::Info,
        };
        let finding = match providers.first() {
            _ if free == 0 => Finding::not_found(
                CHECK,
                format!("Nobody can withdraw from {name}: its shares are burnt or locked"),
                &lookup.cites,
            ),
            Some(provider) if largest >= unknown => Finding::found(
                CHECK,
                severity,
                format!("{} can withdraw {} of {name}", provider.owner, part(largest)),
                &lookup.cites,
            ),
            _ => {
                let title = format!("Holders who were not found have shares for {} of {name}", part(unknown));
                Finding::found(CHECK, severity, title, &lookup.cites)
            }
        };
        let line =
            |holder: &&Holder| format!("{} with {}, {}", part(holder.balance), holder.owner, holder.kind.description());
        let entry = |holder: &&Holder| json!({ "address": holder.owner.to_string(), "share_bps": bps(holder.balance, self.issued) });
        let finding = finding
            .with_details(providers.iter().map(line))
            .with_details([format!(
                "Of its shares, {} are burnt and {} locked with Raydium.",
                part(burnt),
                part(locked)
            )])
            .with_data(json!({
                "pool": pool.address.to_string(),
                "share_mint": self.mint.to_string(),
                "holders": providers.iter().map(entry).collect::<Value>(),
                "withdrawable_bps": bps(free, self.issued),
                "burnt_bps": bps(burnt, self.issued),
                "locked_bps": bps(locked, self.issued),
                "unknown_bps": bps(unknown, self.issued),
            }));
        let gap = self.refusal.clone().unwrap_or_else(|| lookup.error("the largest accounts do not hold its shares"));
        (Some(finding), (unknown > largest && bps(unknown, self.issued) > 0).then_some(gap))
    }
}
