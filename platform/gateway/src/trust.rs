//! How far an answer can be believed, given its proof and what a second provider said.

use inquest_evidence::{Delivery, ReadEntry};
use serde::{Deserialize, Serialize};

use crate::{
    CallOutcome, Log, Logs, Receipt, SolanaAccount, Terms,
    answer::Answer,
    ledger::{Ledger, Unusable},
    pin::Anchor,
    read::{Read, TransactionRead},
};

/// Tools read it along with their subject, and it differs in every slot.
const SOLANA_CLOCK: &str = "SysvarC1ock11111111111111111111111111111111";
const MAX_CLOCK_SKEW_SECONDS: u64 = 60;

/// Why a read can be believed, weakest first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Trust {
    /// One provider said so.
    #[default]
    Observed,
    /// Two providers said so.
    Agreed,
    /// A Merkle proof ties it to the pinned block's hash.
    Proven,
}

/// What came of checking one read.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Standing {
    /// Its strength.
    pub trust: Trust,
    /// What contradicts it. A disputed read has failed.
    pub dispute: Option<String>,
    /// Why it is weaker than the run asked for.
    pub shortfall: Option<Shortfall>,
}

/// Why a read is weaker than the run asked for.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Shortfall {
    /// No proof exists for this kind of read.
    Unprovable(&'static str),
    /// It could have been proven, but for this.
    NoProof(String),
    /// It could have been compared, but for this.
    NoSecond(String),
}

/// How one comparison ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Check {
    Passed,
    /// It could not be made, for this reason.
    Unmade(String),
    /// The two sides differ, in this way.
    Failed(String),
}

/// One answered read, and all that it can be checked against.
pub(crate) struct Case<'a> {
    pub(crate) read: &'a Read,
    pub(crate) answer: &'a Answer,
    pub(crate) entry: &'a ReadEntry,
    pub(crate) anchor: &'a Anchor,
}

impl Trust {
    /// Its name in reports.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Observed => "observed",
            Self::Agreed => "agreed",
            Self::Proven => "proven",
        }
    }
}

impl Standing {
    pub(crate) fn disputed(how: &str) -> Self {
        Self { dispute: Some(how.to_owned()), ..Self::default() }
    }
}

impl Check {
    /// An error from a node leaves a check unmade. Items that belong to another read make the record false.
    pub(crate) fn unmade(unusable: Unusable) -> Result<Self, Unusable> {
        match unusable {
            Unusable::Reply(reason) => Ok(Self::Unmade(reason)),
            mismatch @ Unusable::Mismatch(_) => Err(mismatch),
        }
    }

    pub(crate) fn same_provider() -> Self {
        Self::Unmade("only one provider answered".into())
    }

    pub(crate) fn dispute(&self) -> Option<&str> {
        if let Self::Failed(how) = self { Some(how) } else { None }
    }
}

impl Case<'_> {
    /// Fails only if the record is false.
    pub(crate) fn weigh(&self, ledger: &mut Ledger, terms: Terms) -> Result<Standing, Unusable> {
        let unprovable = self.unprovable_kind().filter(|_| terms.prove);
        let proof = (terms.prove && unprovable.is_none()).then(|| self.check_proof(ledger).or_else(Check::unmade));
        let second = terms.cross_check.then(|| self.check_second(ledger).or_else(Check::unmade));
        Ok(match (proof.transpose()?, second.transpose()?) {
            (Some(Check::Failed(how)), _) | (_, Some(Check::Failed(how))) => Standing::disputed(&how),
            (proof, second) => Standing {
                trust: match (&proof, &second) {
                    (Some(Check::Passed), _) => Trust::Proven,
                    (_, Some(Check::Passed)) => Trust::Agreed,
                    _ => Trust::Observed,
                },
                dispute: None,
                shortfall: match (proof, second) {
                    (Some(Check::Unmade(why)), _) => Some(Shortfall::NoProof(why)),
                    (_, Some(Check::Unmade(why))) => Some(Shortfall::NoSecond(why)),
                    _ => unprovable.map(Shortfall::Unprovable),
                },
            },
        })
    }

    fn unprovable_kind(&self) -> Option<&'static str> {
        match self.read {
            Read::Call(_) => Some("calls that the node had to run"),
            Read::Logs(_) => Some("logs"),
            Read::Block(_) => Some("blocks with their transactions"),
            Read::Receipt(_) => Some("receipts"),
            Read::EvmTransaction(TransactionRead::AccessList(..) | TransactionRead::Simulation(_)) => {
                Some("transactions that the node had to run")
            }
            Read::EvmTransaction(_) => Some("mined transactions"),
            Read::SolanaSimulation(_) => Some("Solana simulations"),
            Read::SolanaQuery(_) => Some("Solana's indexes, history and accounts"),
            Read::SolanaAccounts(_) => Some("Solana accounts"),
            _ => None,
        }
    }

    /// Whether the pinned header alone answers it.
    fn is_of_header(&self) -> bool {
        self.entry.outcome == Delivery::Items(Vec::new())
    }

    fn check_proof(&self, ledger: &mut Ledger) -> Result<Check, Unusable> {
        match (&self.anchor.root, &self.anchor.header, &self.entry.proof) {
            (Some(Err(check)), ..) => Ok(check.clone()),
            (Some(Ok(_)), ..) if self.is_of_header() => Ok(Check::Passed),
            (Some(Ok(root)), Some(header), Some(proof)) => {
                ledger.proof(proof, header, *root)?.check(self.read, self.answer)
            }
            _ => Err(Unusable::Mismatch(format!("the record holds no request for a proof of {}", self.read))),
        }
    }

    fn check_second(&self, ledger: &mut Ledger) -> Result<Check, Unusable> {
        let second = match (&self.anchor.second, &self.entry.second) {
            (Some(check), _) if self.is_of_header() || *check != Check::Passed => return Ok(check.clone()),
            (_, Some(second)) => second,
            _ => return Err(Unusable::Mismatch(format!("the record holds no second request for {}", self.read))),
        };
        let other = ledger.decode(self.read, second, self.anchor.header.as_ref())?;
        let (ours, theirs) = (ledger.sources(&self.entry.outcome)?, ledger.sources(second)?);
        if !ours.is_disjoint(&theirs) {
            return Ok(Check::same_provider());
        }
        Ok(match compare(self.read, self.answer, &other) {
            Ok(true) => Check::Passed,
            Ok(false) => {
                let [ours, theirs] = [ours, theirs].map(|sources| Vec::from_iter(sources).join(", "));
                Check::Failed(format!("{ours} and {theirs} give different answers for {}", self.read))
            }
            Err(why) => Check::Unmade(why.into()),
        })
    }
}

/// Whether two answers are the same. Fails where honest nodes can differ.
fn compare(read: &Read, ours: &Answer, theirs: &Answer) -> Result<bool, &'static str> {
    match (ours, theirs) {
        _ if ours == theirs => Ok(true),
        (Answer::Call(CallOutcome::Reverted(ours)), Answer::Call(CallOutcome::Reverted(theirs)))
            if ours.is_empty() || theirs.is_empty() =>
        {
            Err("only one provider tells why a call reverted")
        }
        (Answer::Logs(ours), Answer::Logs(theirs)) => {
            let first = ours.first_block.max(theirs.first_block);
            match logs_since(ours, first).eq(logs_since(theirs, first)) {
                true if first > ours.first_block => Err("the second provider covered fewer blocks of logs"),
                is_same => Ok(is_same),
            }
        }
        (Answer::AccessList(_), _) => Err("an access list is only a hint"),
        (Answer::EvmSimulation(ours), Answer::EvmSimulation(theirs))
            if (ours.success, &ours.logs) == (theirs.success, &theirs.logs) =>
        {
            Err("the providers report a simulation's gas or output in different ways")
        }
        (Answer::Mined(ours), Answer::Mined(theirs))
            if ours.transaction == theirs.transaction
                && without_fees(&ours.receipt) == without_fees(&theirs.receipt) =>
        {
            Err("the providers report a receipt's fees in different ways")
        }
        (Answer::Receipts(ours), Answer::Receipts(theirs))
            if ours.iter().map(without_fees).eq(theirs.iter().map(without_fees)) =>
        {
            Err("the providers report a receipt's fees in different ways")
        }
        (Answer::Receipt(ours), Answer::Receipt(theirs)) if without_fees(ours) == without_fees(theirs) => {
            Err("the providers report a receipt's fees in different ways")
        }
        (Answer::SolanaSimulation(ours), Answer::SolanaSimulation(theirs)) => ours.agrees_with(theirs),
        (Answer::SolanaAddresses(_) | Answer::SolanaTokenAccounts(_) | Answer::SolanaSignatures(_), _) => {
            Err("the providers' lists differ, as lists from different moments do")
        }
        (Answer::SolanaTransaction(ours), Answer::SolanaTransaction(theirs)) if ours.has_effects_of(theirs) => {
            Err("the providers keep different details of a transaction")
        }
        (Answer::SolanaAccounts(ours), Answer::SolanaAccounts(theirs)) if ours.slot != theirs.slot => {
            let is_clock = read.addresses().into_iter().map(|address| address.to_string() == SOLANA_CLOCK);
            let mut pairs = ours.accounts.iter().zip(&theirs.accounts).zip(is_clock);
            let is_same =
                pairs.all(|((ours, theirs), is_clock)| ours == theirs || is_clock && is_same_time(ours, theirs));
            is_same.then_some(true).ok_or("the providers read at different slots, and their accounts differ")
        }
        _ => Ok(false),
    }
}

/// Whether two readings of Solana's clock are of one epoch, and moments apart.
fn is_same_time(ours: &Option<SolanaAccount>, theirs: &Option<SolanaAccount>) -> bool {
    let parse = |clock: &Option<SolanaAccount>| match clock.as_ref()?.data.as_chunks() {
        ([_, _, epoch, _, time], []) => Some((*epoch, i64::from_le_bytes(*time))),
        _ => None,
    };
    let clocks = parse(ours).zip(parse(theirs));
    clocks.is_some_and(|(ours, theirs)| ours.0 == theirs.0 && ours.1.abs_diff(theirs.1) <= MAX_CLOCK_SKEW_SECONDS)
}

fn logs_since(logs: &Logs, first: u64) -> impl Iterator<Item = &Log> {
    logs.logs.iter().filter(move |log| log.block_number >= first)
}

fn without_fees(receipt: &Receipt) -> Receipt {
    Receipt {
        effective_gas_price: None,
        blob_gas_used: None,
        blob_gas_price: None,
        l1_fee: None,
        gas_used_for_l1: None,
        ..receipt.clone()
    }
}
