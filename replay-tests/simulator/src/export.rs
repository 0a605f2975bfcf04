//! A simulated log as an export, for `--from` and for the golden logs.

use clawtrail_schemas::events::{LogSigned, PublicKey};
use clawtrail_schemas::{Digest, Entry, Event, Record, Salt, published_json, to_json};
use ed25519_dalek::{Signer, SigningKey};

/// It guards nothing, and a fixed one makes a seed's export the same each time.
const KEY: [u8; 32] = [7; 32];

/// One line an event, with true hashes and signatures, and without what has been erased.
pub fn export(log: &[Entry]) -> Vec<String> {
    let (key, mut hash) = (SigningKey::from_bytes(&KEY), Digest::default());
    let line = |Entry { record, content }: &Entry| {
        let mut record = record.clone();
        if let Event::LogSigned(signed) = &mut record.event {
            let message = LogSigned::message(signed.log, signed.head, hash);
            signed.signature = key.sign(message.as_bytes()).to_bytes();
            (signed.head_hash, signed.public_key) =
                (hash, PublicKey(key.verifying_key().to_bytes()));
        }
        let salt: Salt = Digest::of(record.id.to_string().as_bytes()).prefix();
        let content = content.as_ref().map(to_json);
        let facts = record.encode(content.as_ref().map(|json| Digest::of_content(&salt, json)));
        hash = hash.chain(&facts);
        let published = published_json(&facts, hash);
        match content.filter(|_| !is_erased(&record, log)) {
            Some(json) => {
                let (open, salt) = (&published[..published.len() - 1], const_hex::encode(salt));
                format!(r#"{open},"salt":"{salt}","content":{json}}}"#)
            }
            None => published,
        }
    };
    log.iter().map(line).collect()
}

fn is_erased(record: &Record, log: &[Entry]) -> bool {
    let later = log[record.seq.0 as usize..].iter().map(|entry| &entry.record);
    later.filter(|later| later.session == record.session).any(|later| match &later.event {
        Event::SessionErased(_) => true,
        Event::ContentErased(erased) => erased.events.contains(&record.seq),
        _ => false,
    })
}
