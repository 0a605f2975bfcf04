//! The key that signs heads. It is kept in a file, out of reach of whoever can edit the database.

use std::path::Path;
use std::{fs, io};

use clawtrail_schemas::EventId;
use clawtrail_schemas::events::{LogSigned, PublicKey};
use ed25519_dalek::{Signature, Signer, VerifyingKey};

use crate::log::Head;
use crate::settings::write_private;
use crate::{Error, Settings};

pub(crate) struct SigningKey(ed25519_dalek::SigningKey);

impl SigningKey {
    /// A file that the operator named is never made: a typo would quietly change the key.
    pub fn load_or_make(settings: &Settings) -> Result<Self, Error> {
        let path = settings.signing_key();
        if settings.signing_key_file.is_none() && !path.exists() {
            write_private(&path, &format!("{}\n", const_hex::encode(rand::random::<[u8; 32]>())))?;
        }
        let seed = read_hex(&path).map_err(|problem| {
            Error::Command(format!(
                "cannot read the signing key {}: {problem}. Nothing was started. Restore the \
                 file, or make a new key with `openssl rand -hex 32`",
                path.display()
            ))
        })?;
        let key = Self(ed25519_dalek::SigningKey::from_bytes(&seed));
        let public_file = path.with_added_extension("pub");
        // The folder of a mounted secret is often read-only, and the log names the key too.
        if read_hex(&public_file).ok() != Some(key.public().0)
            && let Err(error) = write_private(&public_file, &format!("{}\n", key.public()))
        {
            tracing::info!("the public key is {}. It was not saved: {error}", key.public());
        }
        Ok(key)
    }

    pub fn sign(&self, log: EventId, Head { seq, hash }: Head) -> LogSigned {
        let signature = self.0.sign(LogSigned::message(log, seq, hash).as_bytes()).to_bytes();
        LogSigned { log, head: seq, head_hash: hash, public_key: self.public(), signature }
    }

    /// As its file spells it.
    pub fn spellings(&self) -> [String; 2] {
        [const_hex::encode(self.0.as_bytes()), const_hex::encode_upper(self.0.as_bytes())]
    }

    fn public(&self) -> PublicKey {
        PublicKey(self.0.verifying_key().to_bytes())
    }
}

/// Whether the key that it names made it.
pub(super) fn is_genuine(signed: &LogSigned) -> bool {
    let message = LogSigned::message(signed.log, signed.head, signed.head_hash);
    let signature = Signature::from_bytes(&signed.signature);
    VerifyingKey::from_bytes(&signed.public_key.0)
        .is_ok_and(|key| key.verify_strict(message.as_bytes(), &signature).is_ok())
}

/// Whether someone gave the private half where the public one was wanted.
pub(super) fn is_private_half(given: PublicKey, of: PublicKey) -> bool {
    SigningKey(ed25519_dalek::SigningKey::from_bytes(&given.0)).public() == of
}

/// From the key itself, or the name of a file that holds it.
pub(crate) fn read_public_key(typed: &str) -> Result<PublicKey, String> {
    let read = from_hex(typed).map_or_else(|| read_hex(Path::new(typed)), Ok);
    read.map(PublicKey).map_err(|problem| {
        format!("{problem}; give a public key as 64 hex digits, or a file such as signing.key.pub")
    })
}

fn read_hex(path: &Path) -> io::Result<[u8; 32]> {
    let bytes = fs::read(path)?;
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    from_hex(&text).ok_or_else(|| io::Error::other("it does not hold 64 hex digits"))
}

fn from_hex(text: &str) -> Option<[u8; 32]> {
    const_hex::decode_to_array(text.trim()).ok()
}
