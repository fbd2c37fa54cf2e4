use std::{fmt, str::FromStr};

use base64::{Engine as _, prelude::BASE64_STANDARD};
use signed_note::{Note, NoteError, Signer, StandardSigner, StandardVerifier, Verifier as _, VerifierList};

use crate::{Digest, EntropyError, leaf::random_bytes};

/// The signed-note format's number for Ed25519.
const ED25519: u8 = 1;

/// The head of the log at one size, as C2SP's `tlog-checkpoint` writes it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Checkpoint {
    /// The log's name.
    pub origin: String,
    /// The number of leaves.
    pub size: u64,
    /// The root of their tree.
    pub root: Digest,
}

/// The key that signs a log's checkpoints. Its name is the log's origin.
#[derive(Clone)]
pub struct SigningKey {
    secret: ed25519_dalek::SigningKey,
    signer: StandardSigner,
    public: VerifyingKey,
}

/// A log's public key, in the signed-note form `name+id+base64`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct VerifyingKey(String);

/// A key that cannot be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum KeyError {
    /// Not a private signed-note key.
    #[error("this is not a log's signing key")]
    Signing,
    /// Not a public signed-note key.
    #[error("this is not a log's public key, which looks like inquest/0123456789abcdef+01234567+AQID…")]
    Verifying,
}

/// Why a signed checkpoint is not accepted.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CheckpointError {
    /// Not a signed note that holds a checkpoint.
    #[error("the checkpoint is malformed")]
    Malformed,
    /// Signed, but by none of the trusted keys.
    #[error("the checkpoint is signed by a key that you do not trust: {signer:?}")]
    Untrusted {
        /// The name that the checkpoint gives its signer.
        signer: String,
    },
    /// It names a trusted key, but that key did not sign this text.
    #[error("the checkpoint's signature is invalid: the checkpoint was changed after signing")]
    BadSignature,
    /// A trusted key signed it, but the log had passed to another by that size.
    #[error(
        "the checkpoint is signed by a key that was retired when the log had size {last_size}, before this checkpoint"
    )]
    Retired {
        /// The size of the last checkpoint that the key may sign.
        last_size: u64,
    },
}

impl SigningKey {
    /// The text of a new private key, named for a new log.
    pub fn generate() -> Result<String, EntropyError> {
        let key = ed25519_dalek::SigningKey::from_bytes(&random_bytes()?);
        let name = format!("inquest/{:.16}", Digest::of(key_bytes(key.verifying_key().as_bytes())).to_string());
        Ok(private_text(&name, &key))
    }

    /// The same key, as one of the log `origin`.
    pub fn named(&self, origin: &str) -> Result<Self, KeyError> {
        private_text(origin, &self.secret).parse()
    }

    /// The key that checks its signatures.
    pub fn verifying_key(&self) -> &VerifyingKey {
        &self.public
    }

    /// The signed checkpoint of a tree.
    pub fn sign(&self, size: u64, root: Digest) -> Result<String, CheckpointError> {
        let checkpoint = tlog_tiles::Checkpoint::new(self.signer.name(), size, tlog_tiles::Hash(root.0), "")
            .map_err(|_| CheckpointError::Malformed)?;
        sign_note(&checkpoint.to_bytes(), &[self])
    }
}

pub(crate) fn sign_note(text: &[u8], keys: &[&SigningKey]) -> Result<String, CheckpointError> {
    let signers: Vec<_> = keys.iter().map(|key| &key.signer as &dyn Signer).collect();
    let mut note = Note::new(text, &[]).map_err(|_| CheckpointError::Malformed)?;
    note.add_sigs(&signers).map_err(|_| CheckpointError::Malformed)?;
    String::from_utf8(note.to_bytes()).map_err(|_| CheckpointError::Malformed)
}

fn private_text(name: &str, key: &ed25519_dalek::SigningKey) -> String {
    let id = signed_note::key_id(name, &key_bytes(key.verifying_key().as_bytes()));
    format!("PRIVATE+KEY+{name}+{id:08x}+{}", BASE64_STANDARD.encode(key_bytes(key.as_bytes())))
}

fn key_bytes(key: &[u8; 32]) -> Vec<u8> {
    [&[ED25519], key.as_slice()].concat()
}

impl FromStr for SigningKey {
    type Err = KeyError;

    fn from_str(text: &str) -> Result<Self, KeyError> {
        let text = text.trim();
        let signer = StandardSigner::new(text).map_err(|_| KeyError::Signing)?;
        let secret = text.splitn(5, '+').last().and_then(|secret| BASE64_STANDARD.decode(secret).ok());
        let key = ed25519_dalek::SigningKey::from_bytes(
            secret.as_deref().and_then(<[u8]>::last_chunk).ok_or(KeyError::Signing)?,
        );
        let public = VerifyingKey(signed_note::new_ed25519_verifier_key(signer.name(), &key.verifying_key()));
        Ok(Self { secret: key, signer, public })
    }
}

impl fmt::Debug for SigningKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SigningKey").field("public", &self.public).finish_non_exhaustive()
    }
}

impl VerifyingKey {
    /// The origin of its log.
    pub fn name(&self) -> &str {
        self.0.split('+').next().unwrap_or_default()
    }

    /// The same key, as one of the log `origin`.
    pub fn named(&self, origin: &str) -> Result<Self, KeyError> {
        let encoded = self.0.splitn(3, '+').last().unwrap_or_default();
        let bytes = BASE64_STANDARD.decode(encoded).map_err(|_| KeyError::Verifying)?;
        format!("{origin}+{:08x}+{encoded}", signed_note::key_id(origin, &bytes)).parse()
    }

    /// The text of a signed note, if one of `trusted` signed it, and that key.
    pub fn open_note<'k>(note: &str, trusted: &'k [Self]) -> Result<(Vec<u8>, &'k Self), CheckpointError> {
        let parsed = Note::from_bytes(note.as_bytes()).map_err(|_| CheckpointError::Malformed)?;
        for key in trusted {
            let verifier = StandardVerifier::new(&key.0).map_err(|_| CheckpointError::Malformed)?;
            match parsed.verify(&VerifierList::new(vec![Box::new(verifier)])) {
                Ok(_) => return Ok((parsed.text().to_vec(), key)),
                Err(NoteError::UnverifiedNote) => {}
                Err(_) => return Err(CheckpointError::BadSignature),
            }
        }
        let signer = note.lines().last().and_then(|line| line.split(' ').nth(1)).unwrap_or_default();
        Err(CheckpointError::Untrusted { signer: signer.to_owned() })
    }
}

impl FromStr for VerifyingKey {
    type Err = KeyError;

    fn from_str(text: &str) -> Result<Self, KeyError> {
        let text = text.trim();
        let is_valid = StandardVerifier::new(text).is_ok_and(|verifier| verifier.name() != "PRIVATE");
        is_valid.then(|| Self(text.to_owned())).ok_or(KeyError::Verifying)
    }
}

impl fmt::Display for VerifyingKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

inquest_policies::serde_as_text!(VerifyingKey);

impl Checkpoint {
    /// Reads a signed checkpoint, if one of `trusted` signed it, and gives that key.
    pub fn open<'k>(note: &str, trusted: &'k [VerifyingKey]) -> Result<(Self, &'k VerifyingKey), CheckpointError> {
        let (text, key) = VerifyingKey::open_note(note, trusted)?;
        let parsed = tlog_tiles::Checkpoint::from_bytes(&text).map_err(|_| CheckpointError::Malformed)?;
        Ok((Self { origin: parsed.origin().to_owned(), size: parsed.size(), root: Digest(parsed.hash().0) }, key))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_signer_opens_an_unchanged_checkpoint() {
        let [ours, theirs] = [(); 2].map(|()| SigningKey::generate().unwrap().parse::<SigningKey>().unwrap());
        let trusted = [ours.verifying_key().clone()];
        let note = ours.sign(7, Digest::of("root")).unwrap();
        let (checkpoint, _) = Checkpoint::open(&note, &trusted).unwrap();
        assert_eq!((checkpoint.size, checkpoint.root), (7, Digest::of("root")));
        assert_eq!(Checkpoint::open(&note.replace("\n7\n", "\n8\n"), &trusted), Err(CheckpointError::BadSignature));
        let forged = theirs.sign(7, Digest::of("root")).unwrap();
        assert!(matches!(Checkpoint::open(&forged, &trusted), Err(CheckpointError::Untrusted { .. })));
    }
}
