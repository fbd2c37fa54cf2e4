use std::sync::Arc;

use super::{Exchange, Fault, Outcome};
use crate::{
    LogFilter,
    wire::{Request, logs::page_request},
};

/// Refusals for one read of logs before it settles for what it has. Each cuts the range to a quarter or less,
/// so this reaches one block from a billion.
const MAX_REFUSALS: u32 = 16;
/// A node that keeps no history still has this many blocks.
const RECENT_BLOCKS: u64 = 50;

/// Collects the pages of a range of logs, newest first and without a gap, until the range is covered, the
/// filter's pages are spent or the node refuses. With no page at all, gives the refusal.
pub(crate) async fn fetch_logs<F: Future<Output = Vec<Outcome>>>(
    filter: &LogFilter,
    (first_wanted, last): (u64, u64),
    send: impl Fn(Vec<Request>) -> F,
) -> Result<Vec<Arc<Exchange>>, String> {
    let mut pages = Vec::new();
    let mut blocks_left = (last - first_wanted).saturating_add(1);
    let (mut width, mut refusals, mut is_width_known) = (blocks_left, 0, false);
    while blocks_left > 0 && pages.len() < filter.max_pages.max(1) as usize {
        // Pages travel together only once the node has taken one of their width.
        let count = if is_width_known { filter.max_pages as usize - pages.len() } else { 1 };
        let lefts: Vec<u64> =
            std::iter::successors(Some(blocks_left), |left| left.checked_sub(width).filter(|left| *left > 0))
                .take(count)
                .collect();
        let request =
            |left: &u64| page_request(filter, first_wanted + left.saturating_sub(width), first_wanted + (left - 1));
        for outcome in send(lefts.iter().map(request).collect()).await {
            let asked = width.min(blocks_left);
            is_width_known = matches!(&outcome, Ok(page) if page.error.is_none());
            if is_width_known {
                pages.extend(outcome);
                blocks_left -= asked;
                continue;
            }
            refusals += 1;
            match narrower(&outcome, asked, pages.is_empty()).filter(|_| refusals < MAX_REFUSALS) {
                Some(narrower) => width = narrower,
                None if pages.is_empty() => return outcome.map(|refusal| vec![refusal]),
                None => return Ok(pages),
            }
            break;
        }
    }
    Ok(pages)
}

/// The width to try after a refusal, if a narrower one can help. A rate limit is no reason to narrow.
fn narrower(refusal: &Outcome, refused: u64, is_newest_page: bool) -> Option<u64> {
    let error = refusal.as_ref().ok()?.error.as_ref()?;
    match error.fault() {
        Fault::TooWide if refused > 1 => Some(error.suggested_limit(refused).unwrap_or(refused.div_ceil(4))),
        Fault::Pruned if is_newest_page && refused > RECENT_BLOCKS => Some(RECENT_BLOCKS),
        _ => None,
    }
}
