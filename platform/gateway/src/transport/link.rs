use std::{
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering},
    },
    time::Duration,
};

use futures::{FutureExt, StreamExt, stream};
use inquest_policies::Span;
use parking_lot::Mutex;
use tokio::time::{Instant, sleep, timeout_at};

use super::{
    Endpoint, Exchange, Fault, SendError,
    batch::{self, BatchReply},
};
use crate::wire::Request;

const CONCURRENT_BATCHES: usize = 8;
/// Tries in a row that bring nothing, before a node that is failing is given up.
const MAX_FAILURES: u32 = 3;
/// The same for a node that only asks for patience: about 16 seconds of it.
const MAX_THROTTLES: u32 = 8;
const FIRST_BACKOFF: Duration = Duration::from_millis(125);
/// The batch sizes that keyless providers allow, for a refusal that names none.
const USUAL_BATCH_SIZES: [usize; 2] = [10, 3];

/// The last reply to a request, which may be an error, or why none came.
pub(crate) type Outcome = Result<Arc<Exchange>, String>;

/// One run's sending: batches, retries, the cap on requests and the deadline.
#[derive(Debug)]
pub(crate) struct Link {
    time_limit: Span,
    deadline: Instant,
    max_requests: u32,
    requests: AtomicU32,
    replies: Mutex<Vec<Arc<Exchange>>>,
}

/// What to do about one request after one try.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Next {
    Done,
    SplitBatch,
    Wait,
    Retry,
}

struct Attempt {
    results: Vec<(Outcome, Next)>,
    retry_after: Option<Duration>,
}

impl Link {
    pub(crate) fn new(time_limit: Span, max_requests: u32) -> Self {
        // A limit of centuries would overflow the clock, and a year is as good as none.
        let deadline = Instant::now() + time_limit.0.min(Duration::from_secs(365 * 86_400));
        Self { time_limit, deadline, max_requests, requests: AtomicU32::new(0), replies: Mutex::default() }
    }

    pub(crate) fn is_late(&self) -> bool {
        Instant::now() >= self.deadline
    }

    pub(crate) fn time_left(&self) -> Duration {
        self.deadline.saturating_duration_since(Instant::now())
    }

    /// Does work unless the run's time is over, and drops it when that comes.
    pub(crate) async fn in_time<T>(&self, work: impl Future<Output = T>) -> Result<T, String> {
        let done = if self.is_late() { None } else { timeout_at(self.deadline, work).await.ok() };
        done.ok_or_else(|| format!("the run's time limit of {} ran out", self.time_limit))
    }

    /// The JSON-RPC members and web requests sent so far.
    pub(crate) fn requests(&self) -> u32 {
        self.requests.load(Ordering::Relaxed)
    }

    /// Every reply that came since this was last called, used or not.
    pub(crate) fn take_replies(&self) -> Vec<Arc<Exchange>> {
        std::mem::take(&mut self.replies.lock())
    }

    /// Takes over the count and the replies of what was sent for this run before it began.
    pub(crate) fn absorb(&self, earlier: &Self) {
        self.requests.fetch_add(earlier.requests(), Ordering::Relaxed);
        self.replies.lock().extend(earlier.take_replies());
    }

    /// Gets each request answered by one endpoint. With `has_fallback`, a rate limit is waited out only briefly.
    pub(crate) async fn send(&self, endpoint: &Endpoint, requests: &[&Request], has_fallback: bool) -> Vec<Outcome> {
        let mut outcomes: Vec<Outcome> =
            requests.iter().map(|request| endpoint.cached(request).ok_or_else(String::new)).collect();
        let mut open: Vec<(&Request, &mut Outcome)> =
            requests.iter().copied().zip(&mut outcomes).filter(|(_, outcome)| outcome.is_err()).collect();
        let (mut fruitless_tries, mut batch_size) = (0, usize::MAX);
        while !open.is_empty() {
            batch_size = batch_size.min(endpoint.batch_size());
            let asked: Vec<&Request> = open.iter().map(|(request, _)| *request).collect();
            let batches: Vec<_> = asked.chunks(batch_size).map(|batch| self.attempt(endpoint, batch).boxed()).collect();
            let attempts: Vec<Attempt> = stream::iter(batches).buffered(CONCURRENT_BATCHES).collect().await;
            let retry_after = attempts.iter().filter_map(|attempt| attempt.retry_after).max();

            let mut steps = Vec::new();
            for ((_, outcome), (result, next)) in
                open.iter_mut().zip(attempts.into_iter().flat_map(|attempt| attempt.results))
            {
                **outcome = result;
                steps.push(next);
            }
            let mut is_open = steps.iter().map(|next| *next != Next::Done);
            open.retain(|_| is_open.next().unwrap_or_default());

            let is_throttled = steps.contains(&Next::Wait);
            if !is_throttled && !steps.contains(&Next::Retry) {
                continue;
            }
            fruitless_tries = if steps.contains(&Next::Done) { 1 } else { fruitless_tries + 1 };
            let pause = (FIRST_BACKOFF * (1 << (fruitless_tries - 1))).max(retry_after.unwrap_or_default());
            let max_tries = if is_throttled && !has_fallback { MAX_THROTTLES } else { MAX_FAILURES };
            if fruitless_tries >= max_tries || pause >= self.time_left() {
                break;
            }
            // Some providers price a batch by its members, and refuse a dear one however long one waits.
            if fruitless_tries > 1 {
                batch_size = batch_size.min(open.len()).div_ceil(2);
            }
            tracing::debug!(source = endpoint.source(), ?pause, open = open.len(), "retrying");
            sleep(pause).await;
        }
        outcomes
    }

    async fn attempt(&self, endpoint: &Endpoint, requests: &[&Request]) -> Attempt {
        let all =
            |reason: String, next| Attempt { results: vec![(Err(reason), next); requests.len()], retry_after: None };
        let sending = async {
            endpoint.wait_for_rate_limit().await;
            let first_id = self.reserve(requests.len())?;
            Ok(batch::post(endpoint, requests, first_id).await)
        };
        match self.in_time(sending).await.flatten() {
            Err(reason) => all(reason, Next::Done),
            Ok(Ok(reply)) => self.sort_out(endpoint, requests, reply),
            Ok(Err(error)) => {
                let next = match error {
                    SendError::TooLarge if requests.len() > 1 => split(endpoint, requests.len(), None),
                    SendError::TooLarge | SendError::Timeout => Next::Done,
                    SendError::Connect(_) | SendError::Broken(_) => Next::Retry,
                };
                all(endpoint.describe(&error), next)
            }
        }
    }

    /// Counts requests against the cap, and gives the first of their ids.
    pub(crate) fn reserve(&self, count: usize) -> Result<u32, String> {
        let add = |sent: u32| sent.checked_add(count.try_into().ok()?).filter(|total| *total <= self.max_requests);
        let sent = self.requests.fetch_update(Ordering::Relaxed, Ordering::Relaxed, add);
        sent.map(|sent| sent + 1)
            .map_err(|_| format!("the run has used the operator's limit of {} requests", self.max_requests))
    }

    fn sort_out(&self, endpoint: &Endpoint, requests: &[&Request], reply: BatchReply) -> Attempt {
        self.replies.lock().extend(reply.members.iter().flatten().chain(&reply.whole).cloned());
        let (size, has_hint) = (requests.len(), requests.iter().any(|request| request.is_hint()));
        let results = requests.iter().zip(&reply.members).map(|(request, member)| match member {
            Some(exchange) => {
                endpoint.remember(request, exchange);
                let next = match exchange.fault() {
                    Some(Fault::BatchTooLarge) if size > 1 => split(endpoint, size, Some(exchange)),
                    _ if request.is_hint() => Next::Done,
                    // A batch's replies together can pass a cap that none passes alone.
                    Some(Fault::TooWide) if size > 1 && request.method != "eth_getLogs" => split(endpoint, size, None),
                    Some(Fault::Throttled) => Next::Wait,
                    Some(Fault::Transient) => Next::Retry,
                    _ => Next::Done,
                };
                (Ok(Arc::clone(exchange)), next)
            }
            None => {
                let whole = reply.whole.as_deref();
                let next = match whole.and_then(Exchange::fault) {
                    _ if request.is_hint() => Next::Done,
                    Some(Fault::Throttled) => Next::Wait,
                    // A provider may refuse a whole batch for one method in it.
                    Some(Fault::Rejected | Fault::Denied) if has_hint => Next::SplitBatch,
                    Some(Fault::Transient) | None => Next::Retry,
                    Some(_) => split(endpoint, size, whole),
                };
                let error = whole.and_then(|whole| whole.error.as_ref());
                (Err(error.map_or_else(|| "the node answered another request".to_owned(), ToString::to_string)), next)
            }
        });
        Attempt { results: results.collect(), retry_after: reply.retry_after }
    }
}

/// Lowers the endpoint's batch size below the one that it refused.
fn split(endpoint: &Endpoint, refused: usize, refusal: Option<&Exchange>) -> Next {
    let error =
        refusal.and_then(|refusal| refusal.error.as_ref()).filter(|error| error.fault() == Fault::BatchTooLarge);
    let suggested = error.and_then(|error| error.suggested_limit(refused as u64)?.try_into().ok());
    endpoint.lower_batch_size(suggested.or(USUAL_BATCH_SIZES.into_iter().find(|size| *size < refused)).unwrap_or(1));
    if refused > 1 { Next::SplitBatch } else { Next::Done }
}
