//! What a report on a transaction says before anything else, however far its run got.

use inquest_evidence::PinnedBlock;
use inquest_transaction::{SafeAction, Submission, has_durable_nonce};
use serde::{Deserialize, Serialize};
use solana_message::VersionedMessage;

use crate::text;

const SIGNATURE_NOTICE: &str = "Its data holds what looks like a signature, which had to stay. \
    Whoever gets this report's JSON or its evidence could use it.";

/// The heading of a report whose input is a transaction.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Inspection {
    /// What was given, in a few words.
    pub subject: String,
    /// Always false: Inquest cannot broadcast.
    pub broadcast: bool,
    /// Sentences that say so, what the inspection rests on, and whether signatures had to stay.
    pub notices: Vec<String>,
}

impl Inspection {
    /// Whether the report and its evidence hold a signature that a reader could use.
    pub fn holds_a_signature(&self) -> bool {
        self.notices.iter().any(|notice| notice == SIGNATURE_NOTICE)
    }

    pub(crate) fn of(submission: &Submission, block: Option<&PinnedBlock>) -> Self {
        let basis = match (submission, block) {
            (Submission::Solana { message }, _) if has_durable_nonce(message) => {
                "For the simulation, signature checks were off. The result says whether its nonce was kept.".into()
            }
            (Submission::Solana { .. }, _) => {
                "For the simulation, signature checks were off and the blockhash was replaced.".into()
            }
            (Submission::SolanaSignature { .. }, _) => {
                "A transaction that has landed is shown from the node's record.".into()
            }
            (Submission::EvmHash { .. }, Some(block)) => {
                format!(
                    "The run is pinned to block {}; a mined transaction is shown as of its own block.",
                    block.number
                )
            }
            (_, Some(block)) => {
                format!("The inspection is pinned to block {}; later state can change the outcome.", block.number)
            }
            (_, None) => "No block was pinned, as nothing was read from a node.".to_owned(),
        };
        let mut notices = vec![format!("Nothing was broadcast. {basis}")];
        notices.extend(submission.has_inner_signatures().then(|| SIGNATURE_NOTICE.into()));
        Self { subject: subject(submission), broadcast: false, notices }
    }
}

fn subject(submission: &Submission) -> String {
    let from = submission.sender().map(|sender| format!(" from {sender}")).unwrap_or_default();
    match submission {
        Submission::Evm(transaction) => match transaction.to {
            Some(to) => format!("Transaction{from} to {to}"),
            None => format!("Contract creation{from}"),
        },
        Submission::EvmBatch(batch) => format!("Batch of {}{from}", text::count(batch.calls.len(), "call")),
        Submission::Safe(safe) => match &safe.action {
            SafeAction::Calls(calls) => {
                format!("Batch of {} by the Safe {}", text::count(calls.len(), "call"), safe.safe)
            }
            SafeAction::Call(_) | SafeAction::DelegateCall(_) => format!("Transaction of the Safe {}", safe.safe),
        },
        Submission::TypedData(typed) => {
            format!("Request to sign the message {}", text::quoted(&typed.data.primary_type))
        }
        Submission::EvmHash { hash, .. } => format!("Mined transaction {hash}"),
        Submission::Solana { message } => match message {
            VersionedMessage::Legacy(_) => format!("Legacy transaction{from}"),
            VersionedMessage::V0(_) => format!("Version 0 transaction{from}"),
            VersionedMessage::V1(_) => format!("Version 1 transaction{from}"),
        },
        Submission::SolanaSignature { signature } => format!("Transaction {}", bs58::encode(signature).into_string()),
    }
}
