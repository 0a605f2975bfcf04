//! Rewrites an export so that its chain holds, by `docs/log-format.md` and none of the product's code.

use ed25519_dalek::{Signer, SigningKey};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

#[derive(Debug, Clone, Copy)]
pub enum Signatures {
    Keep,
    SignWithOwnKey,
    /// Names the gateway's key, and signs with its own.
    SignInItsName,
    /// Turns those after this position into events of some other type.
    DropAfter(u64),
}

pub fn rewrite(export: &str, signatures: Signatures) -> String {
    let (mut previous, mut forged) = ([0; 32], String::new());
    for line in export.lines() {
        let (open, rest) = line.split_once(r#","hash":""#).unwrap();
        let mut facts: Value = serde_json::from_str(&format!("{open}}}")).unwrap();
        if facts["type"] == "log.signed" {
            forge_signature(&mut facts, previous, signatures);
        }
        let facts = facts.to_string();
        let chained = Sha256::new_with_prefix(previous).chain_update(Sha256::digest(&facts));
        previous = chained.finalize().into();
        let (open, hash) = (facts.strip_suffix('}').unwrap(), const_hex::encode(previous));
        forged += &format!("{open},\"hash\":\"{hash}{}\n", &rest[64..]);
    }
    forged
}

pub fn stand_in(line: &str) -> String {
    let (open, _) = line.split_once(r#","hash":""#).unwrap();
    let facts = format!("{open}}}");
    let seq = serde_json::from_str::<Value>(&facts).unwrap()["seq"].clone();
    json!({ "seq": seq, "factsDigest": const_hex::encode(Sha256::digest(facts)) }).to_string()
}

fn forge_signature(facts: &mut Value, head_hash: [u8; 32], signatures: Signatures) {
    let (key, hash) = (SigningKey::from_bytes(&[7; 32]), const_hex::encode(head_hash));
    let (seq, data) = (facts["seq"].as_u64().unwrap(), &mut facts["data"]);
    match signatures {
        Signatures::SignWithOwnKey | Signatures::SignInItsName => {
            let log = data["log"].as_str().unwrap();
            let message = format!("clawtrail log.signed v1\n{log}\n{}\n{hash}", seq - 1);
            data["signature"] = const_hex::encode(key.sign(message.as_bytes()).to_bytes()).into();
            data["headHash"] = hash.into();
            if matches!(signatures, Signatures::SignWithOwnKey) {
                data["publicKey"] = const_hex::encode(key.verifying_key()).into();
            }
        }
        Signatures::DropAfter(kept) if seq > kept => facts["type"] = "log.tidied".into(),
        Signatures::Keep | Signatures::DropAfter(_) => {}
    }
}
