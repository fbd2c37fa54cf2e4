//! The statement with which a log passes from one key to the next.

use serde::{Deserialize, Serialize};

use crate::{CheckpointError, Digest, SigningKey, VerifyingKey, checkpoint::sign_note};

/// The note's first line. The second is no number, so the note is never taken for a checkpoint.
const HEADING: &str = "inquest/handover\n";

/// A change of key, which both keys sign.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Handover {
    /// The key that retires.
    pub from: VerifyingKey,
    /// The key that signs every larger tree.
    pub to: VerifyingKey,
    /// The size of the tree that is handed over, and so the position of this statement's leaf.
    pub size: u64,
    /// That tree's root.
    pub root: Digest,
    /// Why.
    pub reason: RotationReason,
}

/// Why a key is retired, which decides what it still vouches for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RotationReason {
    /// It vouches for the checkpoints up to the hand-over.
    Routine,
    /// The log was rolled back to a backup. The key also vouches for the larger trees that were lost.
    Restored,
    /// Somebody else may hold it, so it vouches for nothing.
    Leaked,
}

impl Handover {
    /// The statement as a note that these keys sign.
    pub fn sign(&self, keys: [&SigningKey; 2]) -> Result<String, CheckpointError> {
        sign_note(format!("{HEADING}{}\n", serde_json::json!(self)).as_bytes(), &keys)
    }

    /// Reads a note, if both keys that it names signed it. Whether to trust either is for the caller to say.
    pub fn open(note: &str) -> Option<Self> {
        let handover: Self = serde_json::from_str(note.strip_prefix(HEADING)?.lines().next()?).ok()?;
        let has_signed = |key| VerifyingKey::open_note(note, std::slice::from_ref(key)).is_ok();
        let is_valid = has_signed(&handover.from) && has_signed(&handover.to);
        (is_valid && handover.from.name() == handover.to.name()).then_some(handover)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Checkpoint;

    #[test]
    fn a_handover_needs_both_signatures_and_is_no_checkpoint() {
        let [old, new] = [(); 2].map(|()| SigningKey::generate().unwrap().parse::<SigningKey>().unwrap());
        let new = new.named(old.verifying_key().name()).unwrap();
        let (from, to) = (old.verifying_key().clone(), new.verifying_key().clone());
        let handover = Handover { from, to, size: 3, root: Digest::of("root"), reason: RotationReason::Leaked };
        let note = handover.sign([&old, &new]).unwrap();
        assert_eq!(Handover::open(&note).as_ref(), Some(&handover));
        assert_eq!(Handover::open(&note.replace("leaked", "routine")), None);
        for alone in [&old, &new] {
            assert_eq!(Handover::open(&handover.sign([alone, alone]).unwrap()), None);
        }
        assert_eq!(Checkpoint::open(&note, &[handover.from]), Err(CheckpointError::Malformed));
    }
}
