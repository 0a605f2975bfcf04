//! A whole text file, taken apart so that it can be saved again just as it was found.

use std::io;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

pub(super) struct SavedAs<'a> {
    byte_order_mark: &'a [u8],
    encoding: &'static Encoding,
}

pub(super) fn not_text() -> io::Error {
    io::Error::other("is binary, or UTF-16 with no byte-order mark. These tools take only text")
}

/// Fails rather than lose a byte.
pub(super) fn decode(bytes: &[u8]) -> io::Result<(String, SavedAs<'_>)> {
    let (encoding, mark_bytes) = Encoding::for_bom(bytes).unwrap_or((UTF_8, 0));
    let (byte_order_mark, body) = bytes.split_at(mark_bytes);
    let (text, is_malformed) = encoding.decode_without_bom_handling(body);
    if text.contains('\0') {
        return Err(not_text());
    }
    if is_malformed {
        return Err(io::Error::other("is not UTF-8, so an edit would damage it. Convert it first"));
    }
    Ok((text.into_owned(), SavedAs { byte_order_mark, encoding }))
}

impl SavedAs<'_> {
    pub fn encode(&self, text: &str) -> Vec<u8> {
        let mut bytes = self.byte_order_mark.to_vec();
        if self.encoding == UTF_16LE {
            bytes.extend(text.encode_utf16().flat_map(u16::to_le_bytes));
        } else if self.encoding == UTF_16BE {
            bytes.extend(text.encode_utf16().flat_map(u16::to_be_bytes));
        } else {
            bytes.extend_from_slice(text.as_bytes());
        }
        bytes
    }
}

#[cfg(test)]
mod tests {
    use clawtrail_awkward::cases;

    use super::*;

    #[test]
    fn a_file_is_refused_or_can_be_saved_again_byte_for_byte() {
        let forms: [(&[u8], _); 4] = [
            (b"", UTF_8),
            (b"\xef\xbb\xbf", UTF_8),
            (b"\xff\xfe", UTF_16LE),
            (b"\xfe\xff", UTF_16BE),
        ];
        cases(1_000, |dice| {
            let (byte_order_mark, encoding) = dice.pick(&forms);
            let written = format!("a{}", dice.text(&[]).replace('\0', ""));
            let bytes = SavedAs { byte_order_mark, encoding }.encode(&written);
            assert_eq!(decode(&bytes).unwrap().0, written);
            let cut = &bytes[..dice.within(0..bytes.len())];
            if let Ok((text, saved_as)) = decode(cut) {
                assert_eq!(saved_as.encode(&text), cut);
            }
        });
    }
}
