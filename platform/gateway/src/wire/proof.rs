//! EIP-1186's Merkle proofs of an account and its slots.

use std::{
    collections::{BTreeMap, BTreeSet},
    panic::{AssertUnwindSafe, catch_unwind},
};

use alloy::{
    primitives::{Address, B256, Bytes, KECCAK256_EMPTY, U64, U256, keccak256},
    rlp,
    trie::{EMPTY_ROOT_HASH, Nibbles, TrieAccount, proof::verify_proof},
};
use inquest_evidence::Item;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Request, evm, mismatch, parse};
use crate::{Header, answer::Answer, ledger::Unusable, read::Read, trust::Check};

pub(crate) const METHOD: &str = "eth_getProof";
/// geth takes 1,024, but a slot's proof is about 5 KB of JSON, and providers cap replies.
const MAX_SLOTS: usize = 200;

/// An item of `eth_getProof`, checked once for all the reads that cite it.
#[derive(Debug)]
pub(crate) struct Proof {
    source: String,
    address: Address,
    /// `None` if the account's proof does not lead to the state root.
    account: Option<TrieAccount>,
    /// The same for each slot in the reply.
    slots: BTreeMap<U256, Option<U256>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct AccountReply {
    nonce: U64,
    balance: U256,
    code_hash: B256,
    storage_hash: B256,
    account_proof: Vec<Bytes>,
    storage_proof: Option<Vec<SlotReply>>,
}

#[derive(Deserialize)]
struct SlotReply {
    key: U256,
    value: U256,
    proof: Option<Vec<Bytes>>,
}

/// The fewest requests that prove these reads, and for each read the position of its request, if it has one.
pub(crate) fn plan(reads: &[&Read], pinned: &Header) -> (Vec<Request>, Vec<Option<usize>>) {
    let mut accounts = BTreeMap::<Address, BTreeSet<U256>>::new();
    for (address, slot) in reads.iter().filter_map(|read| read.state_key()) {
        accounts.entry(address).or_default().extend(slot);
    }
    let (mut requests, mut positions) = (Vec::new(), BTreeMap::new());
    for (address, slots) in accounts {
        let slots = Vec::from_iter(slots);
        positions.insert((address, None), requests.len());
        for slots in slots.chunks(MAX_SLOTS).chain(slots.is_empty().then_some([].as_slice())) {
            positions.extend(slots.iter().map(|slot| ((address, Some(*slot)), requests.len())));
            requests.push(request(address, slots, pinned));
        }
    }
    (requests, reads.iter().map(|read| positions.get(&read.state_key()?).copied()).collect())
}

fn request(address: Address, slots: &[U256], pinned: &Header) -> Request {
    let keys: Vec<B256> = slots.iter().copied().map(B256::from).collect();
    Request::new(METHOD, json!([address, keys, evm::at(pinned)]))
}

impl Proof {
    /// Fails unless the item asked for a proof at the pinned block, and got one.
    pub(crate) fn of(item: &Item, pinned: &Header, root: B256) -> Result<Self, Unusable> {
        let (address, slots, _): (Address, Vec<U256>, Value) =
            Request::of(item)?.params().ok_or_else(|| mismatch(item))?;
        request(address, &slots, pinned).check(item)?;
        let reply: AccountReply = parse(item)?;
        let account = reply.account(address, root);
        let value = |slot: &SlotReply| match account?.storage_root {
            // Nodes differ in what they send for an empty trie, and nothing is needed.
            EMPTY_ROOT_HASH => Some(U256::ZERO),
            root => slot.value(root),
        };
        let slots = reply.storage_proof.iter().flatten().map(|slot| (slot.key, value(slot))).collect();
        Ok(Self { source: item.header.source.clone(), address, account, slots })
    }

    /// Holds an answer to the proof.
    pub(crate) fn check(&self, read: &Read, answer: &Answer) -> Result<Check, Unusable> {
        let (_, slot) = read
            .state_key()
            .filter(|(address, _)| *address == self.address)
            .ok_or_else(|| Unusable::Mismatch(format!("{read} cites the proof of another account")))?;
        let invalid = || {
            Ok(Check::Failed(format!(
                "the proof from {} of {read} does not lead to the block's state root",
                self.source
            )))
        };
        let Some(account) = self.account else { return invalid() };
        let of_code = |code: &Bytes| difference("code hash", keccak256(code), account.code_hash);
        let of_balance = |balance: &U256| difference("balance", *balance, account.balance);
        let difference = match answer {
            Answer::Word(word) => match slot.and_then(|slot| self.slots.get(&slot)) {
                Some(Some(proven)) => difference("value", B256::from(*word), B256::from(*proven)),
                Some(None) => return invalid(),
                None => return Ok(Check::Unmade("the node left slots out of its proof".into())),
            },
            Answer::Code(code) => of_code(code),
            Answer::CodeAndBalance((code, balance)) => of_code(code).or(of_balance(balance)),
            Answer::Account(given) => {
                of_code(&given.code).or(of_balance(&given.balance)).or(difference("nonce", given.nonce, account.nonce))
            }
            _ => return Err(Unusable::Mismatch(format!("{read} cannot have a proof"))),
        };
        Ok(difference.map_or(Check::Passed, |difference| Check::Failed(format!("for {read}, {difference}"))))
    }
}

impl AccountReply {
    /// For an absent account some nodes give zeros as its hashes, and others those of nothing.
    fn account(&self, address: Address, root: B256) -> Option<TrieAccount> {
        let claimed = TrieAccount {
            nonce: self.nonce.to(),
            balance: self.balance,
            storage_root: self.storage_hash,
            code_hash: self.code_hash,
        };
        let absent = TrieAccount { storage_root: EMPTY_ROOT_HASH, code_hash: KECCAK256_EMPTY, ..Default::default() };
        let shows = |value| shows(root, address.as_slice(), value, &self.account_proof);
        shows(Some(rlp::encode(claimed))).then_some(claimed).or_else(|| shows(None).then_some(absent))
    }
}

impl SlotReply {
    fn value(&self, root: B256) -> Option<U256> {
        let shows =
            |value| shows(root, B256::from(self.key).as_slice(), value, self.proof.as_deref().unwrap_or_default());
        (self.value.is_zero() && shows(None) || shows(Some(rlp::encode(self.value)))).then_some(self.value)
    }
}

/// Whether the trie under `root` holds this value at this key, or with `None` nothing.
fn shows(root: B256, key: &[u8], value: Option<Vec<u8>>, nodes: &[Bytes]) -> bool {
    let verify = || verify_proof(root, Nibbles::unpack(keccak256(key)), value, nodes).is_ok();
    // The verifier panics on a path longer than any key, which a node that made up the root can send.
    catch_unwind(AssertUnwindSafe(verify)).unwrap_or(false)
}

fn difference<T: PartialEq + std::fmt::Display>(what: &str, given: T, proven: T) -> Option<String> {
    (given != proven).then(|| format!("the node gave the {what} {given}, and the proof shows {proven}"))
}
