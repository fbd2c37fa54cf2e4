use std::sync::Arc;

use alloy::eips::eip2930::AccessList;
use alloy::primitives::{Address as EvmAddress, B256, Bytes, U256};
use futures::channel::oneshot;
use inquest_policies::{Address, Host, Network, SolanaAddress};
use parking_lot::Mutex;
use solana_message::{VersionedMessage, v0::LoadedAddresses};

use crate::{
    Account, BlockSelector, Call, CallOutcome, Citations, Cited, Draft, EvmSimulation, Header, LogFilter, Logs,
    MinedTransaction, NextBlock, ReadError, ReadId, Receipt, SolanaAccount, SolanaAccounts, SolanaSignature,
    SolanaTransaction, Terms, WebReply, WebRequest,
    answer::Answer,
    read::Read,
    read::TransactionRead,
    wire::solana_query::Query,
    wire::solana_simulation::{SolanaSimulation, Trial},
};

/// A cited answer, or why there is none.
pub type ReadResult<T> = Result<Cited<T>, ReadError>;

/// A step's handle on the gateway, and the only thing that a tool gets.
///
/// A read joins the next round as soon as its method is called, not when its future is first polled. So reads
/// are judged in the order asked, and all that are asked before an `await` travel together.
#[derive(Clone, Debug)]
pub struct Reader {
    network: Arc<Network>,
    outbox: Arc<Mutex<Outbox>>,
    terms: Terms,
    sources: Arc<[Host]>,
    /// Whether what it admits is reached by a transaction that the user gave.
    is_for_input: bool,
    purpose: Purpose,
}

/// Why a read is asked.
#[derive(Clone, Debug)]
pub(crate) enum Purpose {
    /// The step's result may rest on it.
    Own,
    /// It only tells what to read next, so the step does not cite it.
    Hint,
    /// The same as its own, but slow: it is sent at once, and answered only when no step has anything else to ask.
    Background,
    /// It is needed to run this [`Read::LocalCall`].
    Behind(Arc<Read>),
}

/// What a step has asked since the last round.
#[derive(Debug, Default)]
pub(crate) struct Outbox {
    pub(crate) asks: Vec<(Read, Purpose, oneshot::Sender<ReadResult<Answer>>)>,
    pub(crate) addresses: Vec<Returned>,
    pub(crate) transactions: Vec<B256>,
}

/// An address that a tool found in an answer.
#[derive(Debug)]
pub(crate) struct Returned {
    pub(crate) address: Address,
    pub(crate) reason: String,
    pub(crate) read: Option<ReadId>,
    /// The address that it is derived from, if no read is behind it.
    pub(crate) parent: Option<Address>,
    pub(crate) is_for_input: bool,
}

/// The future of one typed read.
macro_rules! ask {
    ($reader:expr, $read:expr, $variant:ident) => {
        $reader.ask($read, |answer| if let Answer::$variant(value) = answer { Some(value) } else { None })
    };
}

impl Reader {
    pub(crate) fn new(network: Arc<Network>, terms: Terms, sources: Arc<[Host]>) -> Self {
        Self { network, outbox: Arc::default(), terms, sources, is_for_input: false, purpose: Purpose::Own }
    }

    /// Whether the step waits for reads, and all of them are of this kind.
    pub(crate) fn asks_only(&self, is_of_kind: impl Fn(&Read) -> bool) -> bool {
        let asks = &self.outbox.lock().asks;
        !asks.is_empty() && asks.iter().all(|(read, ..)| is_of_kind(read))
    }

    pub(crate) fn take_outbox(&self) -> Outbox {
        std::mem::take(&mut self.outbox.lock())
    }

    /// The run's network.
    pub fn network(&self) -> &Network {
        &self.network
    }

    /// Whether the run proves the state that it reads. A node's answer to a call cannot be proven, so calls then run locally.
    pub fn proves(&self) -> bool {
        self.terms.prove
    }

    /// Whether the user named the block to read.
    pub fn has_named_block(&self) -> bool {
        self.terms.block.is_some()
    }

    /// A handle for running a transaction that the user gave, which counts as an input with all that it reaches.
    #[must_use]
    pub fn for_input(&self) -> Self {
        Self { is_for_input: true, ..self.clone() }
    }

    /// Reads the pinned block's header, without the hashes of its transactions.
    pub fn header(&self) -> impl Future<Output = ReadResult<Arc<Header>>> + use<> {
        ask!(self, Read::Header, Block)
    }

    /// Reads an EVM account's balance, nonce and code.
    pub fn account(&self, address: EvmAddress) -> impl Future<Output = ReadResult<Account>> + use<> {
        ask!(self, Read::Account(address), Account)
    }

    /// Reads an EVM account's code.
    pub fn code(&self, address: EvmAddress) -> impl Future<Output = ReadResult<Bytes>> + use<> {
        ask!(self, Read::Code(address), Code)
    }

    /// Reads what execution needs of an EVM account: its code and its balance in wei.
    pub fn code_and_balance(&self, address: EvmAddress) -> impl Future<Output = ReadResult<(Bytes, U256)>> + use<> {
        ask!(self, Read::CodeAndBalance(address), CodeAndBalance)
    }

    /// Reads one storage slot.
    pub fn storage(&self, address: EvmAddress, slot: U256) -> impl Future<Output = ReadResult<U256>> + use<> {
        ask!(self, Read::Storage(address, slot), Word)
    }

    /// Has the node run a call.
    pub fn call(&self, call: Call) -> impl Future<Output = ReadResult<CallOutcome>> + use<> {
        ask!(self, Read::Call(call), Call)
    }

    /// The same, only to learn what to read next. Nothing may be concluded from it, and the step does not cite it.
    pub fn hint(&self, call: Call) -> impl Future<Output = ReadResult<CallOutcome>> + use<> {
        Self { purpose: Purpose::Hint, ..self.clone() }.call(call)
    }

    /// Asks leave to run a call in this process, and gives a handle for the state that it needs. The call is judged and
    /// charged as if the node ran it. That handle's reads are part of it, and admit nothing.
    pub fn local_call(&self, call: Call) -> (impl Future<Output = ReadResult<Arc<Header>>> + use<>, Self) {
        let read = Read::LocalCall(call);
        let behind = Self { purpose: Purpose::Behind(Arc::new(read.clone())), ..self.clone() };
        (ask!(self, read, Block), behind)
    }

    /// Reads logs. The answer may cover only the newest part of the range.
    pub fn logs(&self, filter: LogFilter) -> impl Future<Output = ReadResult<Arc<Logs>>> + use<> {
        ask!(self, Read::Logs(filter), Logs)
    }

    /// The same without holding up other steps' rounds, for a range so long that a node may take seconds over it.
    pub fn logs_in_background(&self, filter: LogFilter) -> impl Future<Output = ReadResult<Arc<Logs>>> + use<> {
        Self { purpose: Purpose::Background, ..self.clone() }.logs(filter)
    }

    /// Reads a block's header.
    pub fn block(&self, block: BlockSelector) -> impl Future<Output = ReadResult<Arc<Header>>> + use<> {
        ask!(self, Read::Block(block), Block)
    }

    /// Reads a mined transaction's receipt.
    pub fn receipt(&self, hash: B256) -> impl Future<Output = ReadResult<Arc<Receipt>>> + use<> {
        ask!(self, Read::Receipt(hash), Receipt)
    }

    /// Reads a mined transaction with its receipt. If a run's first round asks this of its input and the user named no
    /// block, the run is pinned to the parent of that transaction's block, where the node still has its state.
    pub fn mined_transaction(&self, hash: B256) -> impl Future<Output = ReadResult<Arc<MinedTransaction>>> + use<> {
        ask!(self, Read::EvmTransaction(TransactionRead::Mined(hash)), Mined)
    }

    /// Reads the block after the pinned one, with its transactions.
    pub fn next_block(&self) -> impl Future<Output = ReadResult<Arc<NextBlock>>> + use<> {
        ask!(self, Read::EvmTransaction(TransactionRead::NextBlock), NextBlock)
    }

    /// Reads that block's receipts.
    pub fn next_receipts(&self) -> impl Future<Output = ReadResult<Arc<Vec<Receipt>>>> + use<> {
        ask!(self, Read::EvmTransaction(TransactionRead::NextReceipts), Receipts)
    }

    /// Asks what a transaction would read, as a hint. In a run's first round it shares the round trip that pins the block.
    pub fn access_list(&self, draft: Draft) -> impl Future<Output = ReadResult<Arc<AccessList>>> + use<> {
        let read = Read::EvmTransaction(TransactionRead::AccessList(draft, self.terms.block));
        ask!(Self { purpose: Purpose::Hint, ..self.clone() }, read, AccessList)
    }

    /// Has the node simulate a transaction.
    pub fn evm_simulation(&self, draft: Draft) -> impl Future<Output = ReadResult<Arc<EvmSimulation>>> + use<> {
        ask!(self, Read::EvmTransaction(TransactionRead::Simulation(draft)), EvmSimulation)
    }

    /// Reads Solana accounts from one slot, as one call. Public endpoints take at most 10.
    pub fn solana_accounts(
        &self,
        addresses: Vec<SolanaAddress>,
    ) -> impl Future<Output = ReadResult<Arc<SolanaAccounts>>> + use<> {
        ask!(self, Read::SolanaAccounts(addresses), SolanaAccounts)
    }

    /// Has the node simulate a message, with signature checks off and the blockhash replaced. `loaded` is what its lookup
    /// tables give. Every account and table that it names is held to the scope.
    pub fn solana_simulate(
        &self,
        message: &VersionedMessage,
        loaded: &LoadedAddresses,
    ) -> impl Future<Output = ReadResult<Arc<SolanaSimulation>>> + use<> {
        ask!(self, Read::SolanaSimulation(Trial::new(message, loaded)), SolanaSimulation)
    }

    /// The same with at most `length` bytes of each account's data.
    pub fn solana_heads(
        &self,
        addresses: Vec<SolanaAddress>,
        length: usize,
    ) -> impl Future<Output = ReadResult<Arc<SolanaAccounts>>> + use<> {
        ask!(self, Read::SolanaQuery(Query::Heads { addresses, length }), SolanaAccounts)
    }

    /// Reads which 20 token accounts hold the most of a mint. Public endpoints refuse it.
    pub fn solana_largest_accounts(
        &self,
        mint: SolanaAddress,
    ) -> impl Future<Output = ReadResult<Vec<SolanaAddress>>> + use<> {
        ask!(self, Read::SolanaQuery(Query::LargestAccounts { mint }), SolanaAddresses)
    }

    /// Reads an owner's token accounts under one token program, in the order of their addresses.
    pub fn solana_token_accounts(
        &self,
        owner: SolanaAddress,
        program: SolanaAddress,
    ) -> impl Future<Output = ReadResult<Arc<[(SolanaAddress, SolanaAccount)]>>> + use<> {
        ask!(self, Read::SolanaQuery(Query::TokenAccounts { owner, program }), SolanaTokenAccounts)
    }

    /// Lists the newest transactions that name an address, newest first. A short list may be the node's, not the chain's.
    pub fn solana_signatures(
        &self,
        address: SolanaAddress,
        limit: u16,
    ) -> impl Future<Output = ReadResult<Vec<SolanaSignature>>> + use<> {
        ask!(self, Read::SolanaQuery(Query::Signatures { address, limit }), SolanaSignatures)
    }

    /// Reads a finalized Solana transaction. Admit what it names only if the user or the chain gave its signature.
    pub fn solana_transaction(
        &self,
        signature: [u8; 64],
    ) -> impl Future<Output = ReadResult<Arc<SolanaTransaction>>> + use<> {
        ask!(self, Read::SolanaQuery(Query::Transaction(bs58::encode(signature).into_string())), SolanaTransaction)
    }

    /// Like [`Self::solana_simulate`], but a durable nonce stays in place of the blockhash.
    pub fn solana_simulate_with_nonce(
        &self,
        message: &VersionedMessage,
        loaded: &LoadedAddresses,
    ) -> impl Future<Output = ReadResult<Arc<SolanaSimulation>>> + use<> {
        ask!(self, Read::SolanaSimulation(Trial::new(message, loaded).keeping_nonce()), SolanaSimulation)
    }

    /// Sends a web request. A reply under any status is an answer.
    pub fn web(&self, request: WebRequest) -> impl Future<Output = ReadResult<Arc<WebReply>>> + use<> {
        ask!(self, Read::Web(request), Web)
    }

    /// The same once no step has anything else to ask, so that a slow host cannot use up the time of the chain's reads.
    pub fn web_in_background(&self, request: WebRequest) -> impl Future<Output = ReadResult<Arc<WebReply>>> + use<> {
        Self { purpose: Purpose::Background, ..self.clone() }.web(request)
    }

    /// Whether the operator or the publisher has set a host up, and the policy allows it.
    pub fn is_configured(&self, host: &str) -> bool {
        self.sources.iter().any(|source| source.as_str() == host)
    }

    /// Offers an address for the run's scope, from the next round on. `reason` says what it is, and `source` is
    /// what it was taken or derived from. Never offer an address that was found in text.
    pub fn admit(&self, address: impl Into<Address>, reason: impl Into<String>, source: &Citations) {
        let returned = Returned {
            address: address.into(),
            reason: reason.into(),
            read: source.reads().next_back(),
            parent: None,
            is_for_input: self.is_for_input,
        };
        if matches!(self.purpose, Purpose::Own) {
            self.outbox.lock().addresses.push(returned);
        }
    }

    /// Offers an address that is computed from `parent` alone, such as a token's pair. It enters the scope only if `parent` is there.
    pub fn admit_derived(&self, address: impl Into<Address>, reason: impl Into<String>, parent: impl Into<Address>) {
        let derived = Returned {
            address: address.into(),
            reason: reason.into(),
            read: None,
            parent: Some(parent.into()),
            is_for_input: self.is_for_input,
        };
        self.outbox.lock().addresses.push(derived);
    }

    /// Notes that the chain named a transaction, so that the addresses in its receipt can be followed.
    pub fn admit_transaction(&self, hash: B256) {
        self.outbox.lock().transactions.push(hash);
    }

    fn ask<T>(&self, read: Read, unpack: fn(Answer) -> Option<T>) -> impl Future<Output = ReadResult<T>> + use<T> {
        let (sender, receiver) = oneshot::channel();
        self.outbox.lock().asks.push((read, self.purpose.clone(), sender));
        async move {
            let bug =
                || ReadError::Failed { reason: "a bug in Inquest lost the answer".into(), cites: Citations::default() };
            let Cited { value, cites } = receiver.await.map_err(|_| bug())??;
            Ok(Cited { value: unpack(value).ok_or_else(bug)?, cites })
        }
    }
}
