//! One line of an export. Facts and content are spliced in and cut out as text, never re-encoded.

use std::io::{self, Write};
use std::sync::LazyLock;

use clawtrail_schemas::{Digest, Salt, Seq};
use memchr::memmem::Finder;

use super::{RawContent, RawEvent, Row};
use crate::log::Head;

const SEQ: &str = r#"{"seq":"#;
/// No facts hold this, so its first occurrence ends them.
const HASH: &str = r#","hash":""#;
const FACTS_DIGEST: &str = r#","factsDigest":""#;
const SALT: &str = r#","salt":""#;
const CONTENT: &str = r#","content":"#;
const WITHHELD: &str = r#","withheld":true"#;

static HASH_FINDER: LazyLock<Finder> = LazyLock::new(|| Finder::new(HASH));

/// Room for what a row borrows and its line does not hold as it is.
#[derive(Default)]
pub(super) struct Parser {
    facts: String,
    salt: Salt,
}

impl Parser {
    pub fn parse<'a>(&'a mut self, line: &'a str) -> Option<Row<'a>> {
        let open = line.strip_suffix('}')?;
        let numbered = open.strip_prefix(SEQ)?;
        let (digits, after_seq) = numbered.split_at(numbered.find(',')?);
        let seq = Seq(digits.parse().ok()?);
        if let Some((digest, "")) = hex_field(after_seq, FACTS_DIGEST) {
            return Some(Row::StandIn { seq, facts_digest: Digest(digest) });
        }
        if let Some((hash, "")) = hex_field(after_seq, HASH) {
            return Some(Row::Start(Head { seq, hash: Digest(hash) }));
        }

        let (facts, rest) = open.split_at(HASH_FINDER.find(open.as_bytes())?);
        let (hash, rest) = hex_field(rest, HASH)?;
        let content = match rest {
            "" => RawContent::Absent,
            WITHHELD => RawContent::Withheld,
            _ => {
                let (salt, rest) = hex_field(rest, SALT)?;
                self.salt = salt;
                RawContent::Present { salt: &self.salt, json: rest.strip_prefix(CONTENT)? }
            }
        };
        self.facts.clear();
        self.facts.extend([facts, "}"]);
        let (facts, hash) = (self.facts.as_str(), Digest(hash));
        Some(Row::Event(RawEvent { seq, facts, hash, content, columns: None }))
    }
}

/// The value, and what follows its closing quote.
fn hex_field<'a, const BYTES: usize>(text: &'a str, key: &str) -> Option<([u8; BYTES], &'a str)> {
    let (hex, rest) = text.strip_prefix(key)?.split_at_checked(2 * BYTES)?;
    Some((const_hex::decode_to_array(hex).ok()?, rest.strip_prefix('"')?))
}

impl Row<'_> {
    /// As a line of an export. A damaged row has none.
    pub fn write_line(&self, output: &mut impl Write) -> io::Result<()> {
        match self {
            Self::Event(event) => write_event(event, output),
            Self::Start(Head { seq, hash }) => writeln!(output, "{SEQ}{seq}{HASH}{hash}\"}}"),
            Self::StandIn { seq, facts_digest } => {
                writeln!(output, "{SEQ}{seq}{FACTS_DIGEST}{facts_digest}\"}}")
            }
            Self::Damaged(_) => Ok(()),
        }
    }
}

fn write_event(event: &RawEvent, output: &mut impl Write) -> io::Result<()> {
    let open = event.facts.strip_suffix('}').unwrap_or(event.facts);
    write!(output, "{open}{HASH}{}\"", event.hash)?;
    match event.content {
        RawContent::Present { salt, json } => {
            writeln!(output, "{SALT}{}\"{CONTENT}{json}}}", const_hex::display(salt))
        }
        RawContent::Withheld => writeln!(output, "{WITHHELD}}}"),
        RawContent::Absent | RawContent::Unread => writeln!(output, "}}"),
    }
}
