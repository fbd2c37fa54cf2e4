//! Many reads of state in one `eth_call`.
//!
//! The call's state override puts [`HELPER_CODE`] at an unused address, and [`READER_CODE`] in place of the code of
//! each account whose slots are wanted. Neither uses an opcode newer than Constantinople.
//!
//! The call data is a list of entries. Each starts with a word that holds an address and, above it, the length of
//! the slot numbers that follow. An entry without slots asks for the account's balance and code.

use std::{collections::BTreeSet, ops::Range};

use alloy::primitives::{Address, B256, Bytes, U256, address, hex};
use inquest_evidence::Item;
use inquest_policies::is_precompile;
use serde::de::IgnoredAny;
use serde_json::{Map, Value, json};

use super::{Request, evm, malformed, mismatch};
use crate::{Account, Header, answer::Answer, ledger::Unusable, read::Read};

/// The text "inquest bulk helper" and "inquest bulk sender". Reads of these two accounts travel plain.
const HELPER: Address = address!("696e71756573742062756c6b2068656c70657200");
const SENDER: Address = address!("696e71756573742062756c6b2073656e64657200");
/// The text "inquest". It shows that our code ran, and not the account's own or none.
const MARKER: U256 = U256::from_limbs([0x0069_6e71_7565_7374, 0, 0, 0]);
/// Base runs its B20 tokens natively, whatever code their accounts hold.
const B20_PREFIX: [u8; 4] = [0xb2, 0, 0, 0];
const WORD_BYTES: usize = 32;
const ADDRESS_BITS: usize = 160;

/// The helper takes no further entry once its reply is this long, since sizes of code are not known beforehand.
const FULL_REPLY_BYTES: usize = 0x10_0000;
/// With 2.6 million for a full reply's memory, this stays under EIP-7825's cap of 16.7 million.
const MAX_GAS: u64 = 9_000_000;
/// Cold access, call data and the instructions around them.
const GAS_PER_SLOT: u64 = 2_800;
const GAS_PER_ENTRY: u64 = 3_500;

/// Returns the value of each slot in its call data, then the marker.
const READER_CODE: &[u8] = &hex!(
    "6000"                     // at = 0
    "5b"                       // 02 again:
    "8035548152"               // mstore(at, sload(calldataload(at)))
    "602001"                   // at += 32
    "368110600257"             // if at < calldatasize goto again
    "66696e71756573748152"     // mstore(at, marker)
    "6020016000f3"             // return(0, at + 32)
);

/// Returns the marker, then for each entry what the reader gave, or the balance, the code's length and the code.
const HELPER_CODE: &[u8] = &hex!(
    "66696e7175657374600052"   // mstore(0, marker)
    "60206000"                 // out = 32, in = 0
    "5b"                       // 0f next:
    "36811062100000831016"     // in < calldatasize and out < FULL_REPLY_BYTES?
    "602157"                   // then goto entry
    "506000f3"                 // return(0, out)
    "5b"                       // 21 entry:
    "80359060200190"           // account = calldataload(in), in += 32
    "8060a01c"                 // length = account >> 160
    "8060545750"               // if length goto slots
    "80318352"                 // mstore(out, balance(account))
    "803b808460200152"         // size = extcodesize(account), mstore(out + 32, size)
    "80600085604001843c"       // extcodecopy(account, out + 64, 0, size)
    "604001"                   // written = size + 64
    "5b"                       // 4a advance:
    "905082019150"             // out += written
    "600f56"                   // goto next
    "5b"                       // 54 slots:
    "80838537"                 // calldatacopy(out, in, length)
    "8083019250"               // in += length
    "80602001"                 // written = length + 32
    "8085838186"               // the arguments of the call below
    "826101000261271001"       // gas = length * 256 + 10000, so that native code cannot burn the rest
    "fa50"                     // staticcall(gas, account, out, length, out, written)
    "9050604a56"               // goto advance
);

/// What one place in a bulk reply holds. A call lists its targets in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Target {
    Slot(Address, U256),
    /// Its code and balance.
    Account(Address),
}

/// One call. A target's position in it is its place.
#[derive(Debug, Default)]
pub(crate) struct Bulk {
    pub(crate) targets: Vec<Target>,
}

/// What a reply says of one target.
#[derive(Clone, Debug)]
pub(crate) enum Place {
    Word(U256),
    Account(Bytes, U256),
    /// The node ran native code instead of the reader.
    Native,
    /// The reply was full.
    LeftOut,
}

/// An item of a bulk call, decoded once for all the reads that cite it.
#[derive(Debug)]
pub(crate) struct Table {
    bulk: Bulk,
    places: Result<Vec<Place>, Unusable>,
}

impl Target {
    /// `None` if a bulk call cannot answer the read exactly as a plain one would.
    pub(crate) fn of(read: &Read) -> Option<Self> {
        let target = match read {
            Read::Storage(address, slot) => Self::Slot(*address, *slot),
            Read::Account(address) | Read::Code(address) | Read::CodeAndBalance(address) => Self::Account(*address),
            _ => return None,
        };
        target.is_readable().then_some(target)
    }

    /// The call changes only its own two accounts: it is free, so no fee recipient gains.
    fn is_readable(&self) -> bool {
        let address = self.address();
        let is_native = || !address.is_zero() && is_precompile(&address.into()) || address.starts_with(&B20_PREFIX);
        address != HELPER && address != SENDER && !(matches!(self, Self::Slot(..)) && is_native())
    }

    fn address(&self) -> Address {
        let (Self::Slot(address, _) | Self::Account(address)) = self;
        *address
    }

    fn slot(&self) -> Option<U256> {
        if let Self::Slot(_, slot) = self { Some(*slot) } else { None }
    }

    fn shares_entry_with(&self, other: &Self) -> bool {
        matches!((self, other), (Self::Slot(one, _), Self::Slot(other, _)) if one == other)
    }
}

impl Bulk {
    /// The fewest calls that read these targets. A call cannot see the code of an account that it overrides.
    pub(crate) fn plan(targets: &BTreeSet<Target>) -> Vec<Self> {
        let (mut calls, mut call, mut gas) = (Vec::new(), Self::default(), 0);
        for target in targets {
            let last = call.targets.last();
            let is_hidden = target.slot().is_none()
                && last.is_some_and(|last| last.slot().is_some())
                && call.entries().any(|(address, _)| targets.contains(&Target::Account(address)));
            if is_hidden || gas > MAX_GAS {
                calls.push(std::mem::take(&mut call));
                gas = 0;
            }
            gas += target.slot().map_or(0, |_| GAS_PER_SLOT);
            gas +=
                if call.targets.last().is_some_and(|last| last.shares_entry_with(target)) { 0 } else { GAS_PER_ENTRY };
            call.targets.push(*target);
        }
        calls.extend((!call.targets.is_empty()).then_some(call));
        calls
    }

    pub(crate) fn request(&self, pinned: &Header) -> Request {
        let mut data = Vec::new();
        let mut overrides = Map::from_iter([(format!("{HELPER:#x}"), json!({ "code": Bytes::from(HELPER_CODE) }))]);
        for (address, entry) in self.entries() {
            let slots: Vec<u8> = entry.iter().filter_map(Target::slot).flat_map(B256::from).collect();
            if !slots.is_empty() {
                overrides.insert(format!("{address:#x}"), json!({ "code": Bytes::from(READER_CODE) }));
            }
            let head = U256::from(slots.len()) << ADDRESS_BITS | U256::from_be_slice(address.as_slice());
            data.extend(B256::from(head).into_iter().chain(slots));
        }
        let call = json!({ "from": SENDER, "to": HELPER, "data": Bytes::from(data) });
        Request::new("eth_call", (call, evm::at(pinned), overrides))
    }

    /// One place for each target. `None` unless the reply has the marker and exactly the length that it should.
    pub(crate) fn decode(&self, reply: &Bytes) -> Option<Vec<Place>> {
        let mut rest = reply.as_ref();
        take_word(&mut rest).filter(|word| *word == MARKER)?;
        let mut places = Vec::with_capacity(self.targets.len());
        for (_, entry) in self.entries() {
            if reply.len() - rest.len() >= FULL_REPLY_BYTES {
                places.extend(entry.iter().map(|_| Place::LeftOut));
            } else if let [Target::Account(_)] = entry {
                let (balance, size) = (take_word(&mut rest)?, take_word(&mut rest)?);
                let code = rest.split_off(..usize::try_from(size).ok()?)?;
                places.push(Place::Account(reply.slice_ref(code), balance));
            } else {
                let words: Vec<U256> = entry.iter().map(|_| take_word(&mut rest)).collect::<Option<_>>()?;
                let has_run = take_word(&mut rest)? == MARKER;
                places.extend(words.into_iter().map(|word| if has_run { Place::Word(word) } else { Place::Native }));
            }
        }
        rest.is_empty().then_some(places)
    }

    /// Where each of a reply's places lies among its bytes.
    pub(super) fn spans(&self, places: &[Place]) -> Vec<Range<usize>> {
        let (mut spans, mut end, mut places) = (Vec::new(), WORD_BYTES, places.iter());
        for (_, entry) in self.entries() {
            for place in places.by_ref().take(entry.len()) {
                let start = end;
                end += match place {
                    Place::Word(_) | Place::Native => WORD_BYTES,
                    Place::Account(code, _) => 2 * WORD_BYTES + code.len(),
                    Place::LeftOut => 0,
                };
                spans.push(start..end);
            }
            // The reader's marker follows its slots.
            end += entry.first().and_then(Target::slot).map_or(0, |_| WORD_BYTES);
        }
        spans
    }

    fn entries(&self) -> impl Iterator<Item = (Address, &[Target])> {
        self.targets.chunk_by(Target::shares_entry_with).filter_map(|entry| Some((entry.first()?.address(), entry)))
    }

    pub(super) fn of_request(request: &Request) -> Option<Self> {
        let (call, ..): (Value, IgnoredAny, IgnoredAny) = request.params()?;
        Self::of_call_data(&hex::decode(call.get("data")?.as_str()?).ok()?)
    }

    /// The first call that would be planned for the targets in this call data.
    fn of_call_data(mut data: &[u8]) -> Option<Self> {
        let mut targets = BTreeSet::new();
        while let Some(head) = take_word(&mut data) {
            let address = Address::from_word(head.into());
            let slots = data.split_off(..usize::try_from(head >> ADDRESS_BITS).ok()?)?;
            targets.extend(slots.is_empty().then_some(Target::Account(address)));
            targets.extend(slots.chunks(WORD_BYTES).map(|slot| Target::Slot(address, U256::from_be_slice(slot))));
        }
        targets.retain(Target::is_readable);
        Self::plan(&targets).into_iter().next()
    }
}

impl Table {
    /// Fails unless the item's request is, to the byte, a bulk call at the pinned block.
    pub(crate) fn of(item: &Item, pinned: &Header) -> Result<Self, Unusable> {
        let request = Request::of(item)?;
        let bulk = Bulk::of_request(&request).filter(|bulk| bulk.request(pinned) == request);
        let bulk = bulk.ok_or_else(|| mismatch(item))?;
        let places = evm::data(item).and_then(|reply| bulk.decode(&reply).ok_or_else(malformed));
        Ok(Self { bulk, places })
    }

    /// The answer at a place, which must be that of this very read. An account's nonce comes in an item of its own.
    pub(crate) fn answer(
        &self,
        read: &Read,
        place: u32,
        nonce: Option<&Item>,
        pinned: &Header,
    ) -> Result<Answer, Unusable> {
        let misplaced =
            || Unusable::Mismatch(format!("place {place} of a bulk reply does not answer the read that cites it"));
        if Target::of(read).is_none_or(|target| self.bulk.targets.get(place as usize) != Some(&target)) {
            return Err(misplaced());
        }
        Ok(match (read, self.places.as_ref().map_err(Clone::clone)?.get(place as usize).cloned(), nonce) {
            (Read::Storage(..), Some(Place::Word(word)), None) => Answer::Word(word),
            (Read::Code(_), Some(Place::Account(code, _)), None) => Answer::Code(code),
            (Read::CodeAndBalance(_), Some(Place::Account(code, balance)), None) => {
                Answer::CodeAndBalance((code, balance))
            }
            (Read::Account(address), Some(Place::Account(code, balance)), Some(nonce)) => {
                evm::nonce_request(address, pinned).check(nonce)?;
                Answer::Account(Account { balance, nonce: evm::small_quantity(nonce)?, code })
            }
            _ => return Err(misplaced()),
        })
    }
}

/// Whether a request is a bulk call.
pub(crate) fn is_bulk(request: &Request) -> bool {
    request.method == "eth_call" && request.params::<[IgnoredAny; 3]>().is_some()
}

/// Whether a call's result, as JSON, starts with the marker.
pub(crate) fn has_marker(result: &str) -> bool {
    result.starts_with(&format!("\"{}", B256::from(MARKER)))
}

fn take_word(bytes: &mut &[u8]) -> Option<U256> {
    bytes.split_off(..WORD_BYTES).map(U256::from_be_slice)
}
