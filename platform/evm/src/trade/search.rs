//! Finds the pools of a token, and tells whether an address is a pool.

use alloy::{
    primitives::{Address, B256, FixedBytes},
    sol_types::SolEvent,
};
use futures::future::{join, join_all};
use inquest_engine::{StepError, text};
use inquest_gateway::{BlockSelector, Citations, Cited, LogFilter, LogStart, Reader};
use inquest_policies::Network;

use super::{
    abi::{PoolKey, V2, V3, V4},
    exchanges::{self, Listing},
    launchpads,
    market::{Market, holding},
    pool::{Design, Origin, Pool, other_of},
};
use crate::{
    local::{Lab, Message, State},
    standards::Pair,
    words::address_in,
};

/// Two weeks of Ethereum, two days of Base, three hours of Robinhood Chain.
pub(super) const RECENT_BLOCKS: u64 = 100_000;
pub(super) const MAX_LOG_PAGES: u32 = 2;
/// Anyone can make any number of V4 pools for a token. The first is its launch, so the oldest are kept.
const MAX_LOGGED_POOLS: usize = 16;

/// What is known of a token's pools before anything is executed.
#[derive(Clone, Debug)]
pub(super) struct Leads {
    pub(super) token: Address,
    /// Those that exist at derived addresses, under standard keys, or in logs.
    pools: Vec<Pool>,
    /// Where pools were looked for, in words.
    pub(super) searched: Vec<String>,
}

/// The pool that a user named.
#[derive(Clone, Copy, Debug)]
pub(super) enum Named {
    Address(Address),
    Id(B256),
}

impl Leads {
    /// Asks at once, with one read each, which derived pools exist. Their addresses are in scope from here on.
    pub(super) fn survey(
        reader: &Reader,
        token: Address,
    ) -> impl Future<Output = Result<Cited<Self>, StepError>> + use<> {
        let network = reader.network();
        let listed: Vec<_> = exchanges::all_listings(network, token).into_iter().map(|listing| listing.pool).collect();
        for pool in &listed {
            reader.admit_derived(pool.address, format!("where {} would keep a pool of {token}", pool.exchange), token);
        }
        let keyed: Vec<_> = exchanges::manager(network)
            .into_iter()
            .flat_map(|manager| exchanges::standard_keys(network, token).into_iter().map(move |key| (manager, key)))
            .collect();
        let mut searched = Vec::<String>::new();
        for name in listed.iter().map(|pool| pool.exchange).chain(keyed.first().map(|_| "Uniswap V4 without hooks")) {
            if !searched.iter().any(|known| known == name) {
                searched.push(name.into());
            }
        }
        let accounts = join_all(listed.iter().map(|pool| reader.code_and_balance(pool.address)));
        let cells = keyed.iter().map(|(manager, key)| key.price_cell(*manager));
        let prices = join_all(cells.map(|cell| reader.storage(cell.address, cell.slot)));
        async move {
            let (accounts, prices) = join(accounts, prices).await;
            let (mut pools, mut cites) = (Vec::new(), Citations::default());
            for (pool, account) in listed.into_iter().zip(accounts) {
                pools.extend((!account?.noted_in(&mut cites).0.is_empty()).then_some(pool));
            }
            for ((manager, key), price) in keyed.into_iter().zip(prices) {
                if !price?.noted_in(&mut cites).is_zero() {
                    pools.extend(Pool::of_key(manager, token, key));
                }
            }
            Ok(Cited { value: Self { token, pools, searched }, cites })
        }
    }

    /// Adds the V4 pools that were made lately, or the one with this id. Gives whether any is new.
    pub(super) async fn read_logs(&mut self, reader: &Reader, id: Option<B256>, cites: &mut Citations) -> bool {
        let Some(manager) = exchanges::manager(reader.network()) else { return false };
        let event = vec![V4::Initialize::SIGNATURE_HASH];
        // A filter cannot ask for the token in either place, so each place takes the token or any quote.
        let currencies = exchanges::quotes(reader.network()).into_iter().chain([Address::ZERO, self.token]);
        let currencies: Vec<_> = currencies.map(|currency| currency.into_word()).collect();
        let (topics, start) = match id {
            Some(id) => (vec![event, vec![id]], LogStart::Block(0)),
            None => (vec![event, Vec::new(), currencies.clone(), currencies], LogStart::Last(RECENT_BLOCKS)),
        };
        let filter =
            LogFilter { addresses: vec![manager], topics, start, end: BlockSelector::Pinned, max_pages: MAX_LOG_PAGES };
        let logs = match reader.logs(filter).await {
            Ok(logs) => logs.noted_in(cites),
            Err(error) => {
                self.searched.push(format!("no logs of new V4 pools ({error})"));
                return false;
            }
        };
        let (first, last) = (text::amount(logs.first_block, 0), text::amount(logs.last_block, 0));
        let made = logs.logs.iter().filter_map(|log| V4::Initialize::decode_raw_log(&log.topics, &log.data).ok());
        let keys = made.map(|V4::Initialize { currency0, currency1, fee, tickSpacing: spacing, hooks, .. }| PoolKey {
            currency0,
            currency1,
            fee,
            tickSpacing: spacing,
            hooks,
        });
        let pools = keys.filter_map(|key| Pool::of_key(manager, self.token, key));
        let mut new: Vec<_> = pools.filter(|pool| !is_among(pool, &self.pools)).collect();
        let cut = if new.len() > MAX_LOGGED_POOLS {
            format!("the oldest {MAX_LOGGED_POOLS} of {} ", new.len())
        } else {
            String::new()
        };
        self.searched.push(format!("{cut}V4 pools made in blocks {first} to {last}"));
        new.truncate(MAX_LOGGED_POOLS);
        let is_any_new = !new.is_empty();
        self.pools.extend(new);
        is_any_new
    }

    /// Every pool that can be found and confirmed, the deepest first.
    pub(super) fn markets(&self, lab: &mut Lab<'_>, named: Option<Named>) -> Vec<Market> {
        let mut pools = Vec::new();
        let manager = exchanges::manager(lab.network());
        if let Some(manager) = manager.filter(|_| self.is_on_v4(lab)) {
            for (launchpad, key) in launchpads::keys(lab, self.token) {
                let pool = Pool::of_key(manager, self.token, key);
                pools.extend(pool.map(|pool| Pool { origin: Origin::Launchpad(launchpad), ..pool }));
            }
        }
        pools.extend(self.pools.iter().cloned());
        if self.pools.is_empty() {
            let listings = exchanges::all_listings(lab.network(), self.token);
            pools.extend(listings.into_iter().filter_map(|listing| ask_factory(lab, listing)));
        }
        pools.extend(match named {
            Some(Named::Address(address)) => pool_at(lab, address, self.token),
            Some(Named::Id(id)) => manager.and_then(|manager| Pool::of_key(manager, self.token, key_of(lab, id)?)),
            None => None,
        });
        let mut markets = Vec::<Market>::new();
        for pool in pools {
            if !is_among(&pool, markets.iter().map(|market| &market.pool)) {
                lab.expect(pool.address);
                markets.extend(Market::read(lab, pool));
            }
        }
        // A stranger's pool can claim any depth, so it comes after those that have some.
        markets.sort_by_key(|market| {
            (market.is_shallow(), market.pool.origin == Origin::Stranger, std::cmp::Reverse(market.worth()))
        });
        markets
    }

    /// Whether the V4 pool manager holds any of the token. If not, no V4 pool can sell it.
    fn is_on_v4(&self, lab: &mut Lab<'_>) -> bool {
        let held =
            exchanges::manager(lab.network()).and_then(|manager| holding(lab, &State::pinned(), self.token, manager));
        held.is_some_and(|held| !held.is_zero())
    }

    /// Whether any pool is known to exist.
    pub(super) fn has_pools(&self) -> bool {
        !self.pools.is_empty()
    }

    /// Where the pools that are known to exist keep their tokens.
    pub(super) fn addresses(&self) -> Vec<Address> {
        self.pools.iter().map(|pool| pool.address).collect()
    }

    /// Records that [`Self::markets`] asked the launchpads.
    pub(super) fn note_launchpads(&mut self, network: &Network) {
        self.searched.extend(launchpads::names(network).into_iter().map(String::from));
    }
}

impl Named {
    pub(super) fn is(self, pool: &Pool) -> bool {
        match self {
            Self::Address(address) => pool.key().is_none() && pool.address == address,
            Self::Id(id) => pool.key().is_some_and(|key| key.id() == id),
        }
    }
}

/// The two tokens of a contract that answers as a pool.
pub(super) fn tokens_of(lab: &mut Lab<'_>, address: Address) -> Option<[Address; 2]> {
    let first = lab.view(&State::pinned(), address, &Pair::token0Call {});
    let second = lab.view(&State::pinned(), address, &Pair::token1Call {});
    let tokens = [first?, second?];
    (design_of(lab, address).is_some() && Address::ZERO < tokens[0] && tokens[0] < tokens[1]).then_some(tokens)
}

/// The pool at an address, if it trades `token`.
fn pool_at(lab: &mut Lab<'_>, address: Address, token: Address) -> Option<Pool> {
    let quote = other_of(tokens_of(lab, address)?, token)?;
    let listings = exchanges::listings(lab.network(), token, quote);
    if let Some(listing) = listings.iter().find(|listing| listing.pool.address == address) {
        return Some(listing.pool.clone());
    }
    let answered: Vec<_> = listings.into_iter().filter_map(|listing| ask_factory(lab, listing)).collect();
    answered.into_iter().find(|pool| pool.address == address).or_else(|| {
        Some(Pool {
            exchange: "unlisted",
            address,
            token,
            quote,
            design: design_of(lab, address)?,
            origin: Origin::Stranger,
        })
    })
}

fn design_of(lab: &mut Lab<'_>, address: Address) -> Option<Design> {
    let pair = lab.view(&State::pinned(), address, &V2::getReservesCall {}).map(|_| Design::Pair { router: None });
    pair.or_else(|| lab.view(&State::pinned(), address, &V3::slot0Call {}).map(|_| Design::Ranged))
}

/// For a chain whose factory was built from other code, and so puts its pools elsewhere.
fn ask_factory(lab: &mut Lab<'_>, Listing { pool, factory, question }: Listing) -> Option<Pool> {
    let answer = lab.run(&State::pinned(), &Message::new(lab.probe(0), factory, question)).word()?;
    (!answer.is_zero()).then(|| pool.moved_to(address_in(answer)))
}

/// The position manager remembers the key of each pool that it has served, under the first 25 bytes of its id.
fn key_of(lab: &mut Lab<'_>, id: B256) -> Option<PoolKey> {
    let positions = *exchanges::with_role(lab.network(), "uniswap_v4_positions").first()?;
    let call = V4::poolKeysCall { id: FixedBytes(*id.first_chunk()?) };
    lab.view(&State::pinned(), positions, &call).filter(|key| key.id() == id)
}

fn is_among<'p>(pool: &Pool, others: impl IntoIterator<Item = &'p Pool>) -> bool {
    others.into_iter().any(|other| other.address == pool.address && other.key() == pool.key())
}
