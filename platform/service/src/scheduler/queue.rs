//! The order in which one process starts its runs.

use std::{
    collections::{HashMap, VecDeque},
    sync::Once,
};

use inquest_evidence::RunId;
use parking_lot::Mutex;
use tokio::sync::Notify;

use super::Settings;

/// What a queue knows of a run.
#[derive(Clone, Debug)]
pub(super) struct Ticket {
    pub(super) run: RunId,
    pub(super) account: String,
    /// `None` if it has yet to be searched for.
    pub(super) network: Option<String>,
}

/// A queue in this process. The next run is of the account that has the fewest at work, and among those, of the one
/// that was served longest ago.
pub(super) struct FairQueue {
    settings: Settings,
    state: Mutex<State>,
    changed: Notify,
    /// Starts the task that takes from it.
    pub(super) dispatcher: Once,
}

#[derive(Default)]
struct State {
    accounts: HashMap<String, Share>,
    running_on: HashMap<Option<String>, usize>,
    running: usize,
    turn: u64,
}

#[derive(Default)]
struct Share {
    /// By network, so that a slow one holds up no other.
    waiting: HashMap<Option<String>, VecDeque<Ticket>>,
    running: usize,
    last_turn: u64,
}

impl FairQueue {
    pub(super) fn new(settings: Settings) -> Self {
        Self { settings, state: Mutex::default(), changed: Notify::new(), dispatcher: Once::new() }
    }

    fn take(&self) -> Option<Ticket> {
        let (settings, mut state) = (&self.settings, self.state.lock());
        let State { accounts, running_on, running, turn } = &mut *state;
        if *running >= settings.running.get() {
            return None;
        }
        let has_room = |ticket: &&Ticket| {
            running_on.get(&ticket.network).is_none_or(|count| *count < settings.running_per_network.get())
        };
        let ready = accounts.values().filter(|share| share.running < settings.running_per_account.get());
        let heads = ready.flat_map(|share| {
            let heads = share.waiting.values().filter_map(VecDeque::front).filter(has_room);
            heads.map(move |ticket| (share, ticket))
        });
        let ticket = heads.min_by_key(|(share, ticket)| (share.running, share.last_turn, ticket.run))?.1.clone();
        let share = accounts.get_mut(&ticket.account)?;
        share.waiting.get_mut(&ticket.network)?.pop_front();
        *turn += 1;
        (share.running, share.last_turn) = (share.running + 1, *turn);
        *running_on.entry(ticket.network.clone()).or_default() += 1;
        *running += 1;
        Some(ticket)
    }

    /// How many wait that their account's limit does not hold back.
    pub(super) fn ready(&self) -> usize {
        let limit = self.settings.running_per_account.get();
        let ready = |share: &Share| share.waiting.values().map(VecDeque::len).sum::<usize>().min(limit - share.running);
        self.state.lock().accounts.values().map(ready).sum()
    }

    pub(super) fn push(&self, ticket: Ticket) {
        let mut state = self.state.lock();
        // An account joins at the back of the line, or those that come and go would starve one that stays.
        let last_turn = state.turn;
        let share = state.accounts.entry(ticket.account.clone()).or_insert(Share { last_turn, ..Share::default() });
        share.waiting.entry(ticket.network.clone()).or_default().push_back(ticket);
        self.changed.notify_one();
    }

    /// Waits for a run that may start. Dropping the future loses none.
    pub(super) async fn next(&self) -> Ticket {
        loop {
            match self.take() {
                Some(ticket) => return ticket,
                None => self.changed.notified().await,
            }
        }
    }

    /// The run no longer works, so another may.
    pub(super) fn release(&self, ticket: &Ticket) {
        let mut state = self.state.lock();
        state.running -= 1;
        state.running_on.entry(ticket.network.clone()).and_modify(|count| *count -= 1);
        if let Some(share) = state.accounts.get_mut(&ticket.account) {
            share.running -= 1;
            if share.running == 0 && share.waiting.values().all(VecDeque::is_empty) {
                state.accounts.remove(&ticket.account);
            }
        }
        self.changed.notify_one();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn queue(settings: &str, runs: &[(&str, &str, usize)]) -> FairQueue {
        let queue = FairQueue::new(toml::from_str(settings).unwrap());
        for &(account, network, count) in runs {
            for _ in 0..count {
                queue.push(Ticket { run: RunId::now(), account: account.into(), network: Some(network.into()) });
            }
        }
        queue
    }

    fn started(queue: &FairQueue) -> Vec<String> {
        let tickets = std::iter::from_fn(|| queue.take());
        tickets.map(|ticket| format!("{} {}", ticket.account, ticket.network.unwrap())).collect()
    }

    #[test]
    fn accounts_take_turns_whatever_their_backlogs() {
        let queue = queue("running = 1", &[("a", "base", 5), ("b", "base", 2), ("c", "base", 1)]);
        let one_by_one = std::iter::from_fn(|| queue.take().inspect(|ticket| queue.release(ticket)));
        assert_eq!(one_by_one.map(|ticket| ticket.account).collect::<String>(), "abcabaaa");
        assert!(queue.state.lock().accounts.is_empty());
    }

    #[test]
    fn each_limit_holds_and_a_full_network_holds_up_no_other() {
        let runs = [("a", "base", 9), ("a", "solana", 9), ("b", "base", 9)];
        assert_eq!(started(&queue("running = 3", &runs)), ["a base", "b base", "a base"]);
        assert_eq!(started(&queue("running_per_account = 1", &runs)), ["a base", "b base"]);
        assert_eq!(started(&queue("running_per_network = 2", &runs)), ["a base", "b base", "a solana", "a solana"]);
    }
}
