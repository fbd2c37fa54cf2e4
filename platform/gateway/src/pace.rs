//! Rate limits: counted in this process, or together with the other nodes of a cluster.

use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};

use async_trait::async_trait;
use governor::{DefaultDirectRateLimiter, Quota, RateLimiter, clock::Clock as _};
use inquest_evidence::Digest;
use quick_cache::sync::Cache;
use tokio::time::{Instant, sleep, timeout};

/// How long the cluster may take to answer.
const PATIENCE: Duration = Duration::from_secs(2);
/// For this long after it failed, each process counts alone.
const ALONE_FOR: Duration = Duration::from_secs(2);
/// A lease holds at most what the rate gives in this time, so a slow rate is asked for one token at a time.
const LEASE_WORTH: Duration = Duration::from_millis(50);
/// Tokens lapse, so that nodes cannot save them up for one burst.
const LEASE_LIFE: Duration = Duration::from_secs(1);
/// Beyond this many, the least used is forgotten by this process.
const REMEMBERED_SUBJECTS: usize = 50_000;

/// The buckets of tokens that all nodes draw from.
#[async_trait]
pub trait Buckets: Send + Sync {
    /// Takes as many tokens as there are, up to `most`, and at least `least` even if that runs into debt.
    ///
    /// Gives their number, and the time until the bucket is full again; `None` if the buckets cannot be reached.
    async fn draw(&self, name: Digest, quota: Quota, least: u32, most: u32) -> Option<(u32, Duration)>;
}

/// Makes limits. They hold for this process alone until it is given a cluster's buckets.
#[derive(Clone, Default)]
pub struct Pacer(Arc<OnceLock<Cluster>>);

struct Cluster {
    buckets: Box<dyn Buckets>,
    alone_until: parking_lot::Mutex<Instant>,
}

/// One rate limit. Limits of the same name on different nodes are one.
pub struct Limit {
    pacer: Pacer,
    name: Digest,
    quota: Quota,
    own: DefaultDirectRateLimiter,
    lease: tokio::sync::Mutex<Lease>,
    /// Those who wait are served in order.
    line: tokio::sync::Mutex<()>,
}

/// The same limit for each of any number of subjects, such as accounts or addresses.
pub struct Limits {
    pacer: Pacer,
    kind: &'static str,
    quota: Quota,
    known: Cache<String, Arc<Limit>>,
}

/// The cluster's last answer. Without tokens, `from` is when to ask again.
struct Lease {
    size: u32,
    left: u32,
    from: Instant,
}

#[derive(Clone, Copy)]
enum IfEmpty {
    Refuse,
    /// Takes tokens that are yet to come, so that nodes take turns.
    Book,
}

impl Pacer {
    /// From now on all its limits draw from these buckets. Only the first call counts.
    pub fn share(&self, buckets: impl Buckets + 'static) {
        self.0.get_or_init(|| Cluster { buckets: Box::new(buckets), alone_until: Instant::now().into() });
    }

    /// The name may hold a secret: only its hash is kept.
    pub fn limit(&self, name: &str, quota: Quota) -> Limit {
        Limit {
            pacer: self.clone(),
            name: Digest::of(name),
            quota,
            own: RateLimiter::direct(quota),
            lease: Lease { size: 0, left: 0, from: Instant::now() }.into(),
            line: tokio::sync::Mutex::default(),
        }
    }

    /// A limit for each subject of a kind.
    pub fn limits(&self, kind: &'static str, quota: Quota) -> Limits {
        Limits { pacer: self.clone(), kind, quota, known: Cache::new(REMEMBERED_SUBJECTS) }
    }
}

impl Limits {
    /// Counts one use by this subject, or tells how long it has to wait.
    pub async fn check(&self, subject: &str) -> Result<(), Duration> {
        let new = || Ok::<_, Duration>(Arc::new(self.pacer.limit(&format!("{} {subject}", self.kind), self.quota)));
        self.known.get_or_insert_with(subject, new)?.check().await
    }
}

impl Limit {
    /// Counts one use, or tells how long to wait.
    pub async fn check(&self) -> Result<(), Duration> {
        self.take(IfEmpty::Refuse).await
    }

    /// Counts one use, as soon as it is allowed.
    pub async fn wait(&self) {
        let _turn = self.line.lock().await;
        while let Err(wait) = self.take(IfEmpty::Book).await {
            sleep(wait).await;
        }
    }

    async fn take(&self, if_empty: IfEmpty) -> Result<(), Duration> {
        let own = || self.own.check().map_err(|until| until.wait_time_from(self.own.clock().now()));
        let Some(cluster) = self.pacer.0.get() else { return own() };
        let mut lease = self.lease.lock().await;
        let is_fresh = lease.from.elapsed() < LEASE_LIFE;
        if lease.from <= Instant::now() && (lease.left == 0 || !is_fresh) {
            // Leases grow only while they are used up, so that idle nodes waste little of the rate.
            let wanted = if is_fresh { lease.size.saturating_mul(2) } else { 1 };
            let Some(next) = self.lease(cluster, wanted, if_empty).await else { return own() };
            *lease = next;
        }
        let wait = lease.from.saturating_duration_since(Instant::now());
        if lease.left == 0 || !wait.is_zero() {
            return Err(wait);
        }
        lease.left -= 1;
        // Counted here as well, so that losing the cluster does not bring a new burst.
        let _ = own();
        Ok(())
    }

    async fn lease(&self, cluster: &Cluster, wanted: u32, if_empty: IfEmpty) -> Option<Lease> {
        if Instant::now() < *cluster.alone_until.lock() {
            return None;
        }
        let (interval, burst) = (self.quota.replenish_interval(), self.quota.burst_size().get());
        let most = wanted.min(LEASE_WORTH.div_duration_f64(interval) as u32).clamp(1, burst);
        let least = match if_empty {
            IfEmpty::Refuse => 0,
            IfEmpty::Book => most,
        };
        let drawn = timeout(PATIENCE, cluster.buckets.draw(self.name, self.quota, least, most)).await;
        let Ok(Some((size, until_full))) = drawn else {
            tracing::warn!("the database does not answer, so for now rate limits hold for this process alone");
            *cluster.alone_until.lock() = Instant::now() + ALONE_FOR;
            return None;
        };
        let wait = until_full.saturating_sub(interval * (burst - u32::from(size == 0)));
        Some(Lease { size, left: size, from: Instant::now() + wait })
    }
}

#[cfg(test)]
mod tests {
    use std::{
        num::NonZeroU32,
        sync::atomic::{AtomicU32, Ordering},
    };

    use super::*;

    /// Gives all that is asked for, or is away, and counts the questions.
    struct Counted {
        asked: Arc<AtomicU32>,
        is_away: bool,
    }

    #[async_trait]
    impl Buckets for Counted {
        async fn draw(&self, _: Digest, _: Quota, _: u32, most: u32) -> Option<(u32, Duration)> {
            self.asked.fetch_add(1, Ordering::Relaxed);
            (!self.is_away).then_some((most, Duration::ZERO))
        }
    }

    /// How many of a thousand uses were allowed, and how often the cluster was asked.
    async fn flood(quota: Quota, is_away: bool) -> (u32, u32) {
        let (pacer, asked, mut allowed) = (Pacer::default(), Arc::default(), 0);
        pacer.share(Counted { asked: Arc::clone(&asked), is_away });
        let limit = pacer.limit("test", quota);
        for _ in 0..1000 {
            allowed += u32::from(limit.check().await.is_ok());
        }
        (allowed, asked.load(Ordering::Relaxed))
    }

    #[tokio::test]
    async fn a_high_rate_costs_few_round_trips() {
        let (allowed, asked) = flood(Quota::per_second(NonZeroU32::new(500).unwrap()), false).await;
        assert!(allowed == 1000 && (40..60).contains(&asked), "{allowed} allowed, asked {asked} times");
    }

    #[tokio::test]
    async fn without_the_cluster_the_process_keeps_the_limit_itself() {
        let (allowed, asked) = flood(Quota::per_hour(NonZeroU32::new(7).unwrap()), true).await;
        assert!(allowed == 7 && asked < 10, "{allowed} allowed, asked {asked} times");
    }
}
