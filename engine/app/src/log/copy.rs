//! The binary format of Postgres's `COPY`.

/// The signature, no flags and no extension.
pub(super) const HEADER: &[u8] = b"PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0";
pub(super) const TRAILER: [u8; 2] = (-1_i16).to_be_bytes();

/// Postgres counts time from the year 2000.
pub(super) const EPOCH_MICROS: i64 = 946_684_800_000_000;

/// The rest of one row.
pub(super) struct Fields<'a>(&'a [u8]);

impl<'a> Fields<'a> {
    /// `None` for the message that ends the data.
    pub fn of_message(message: &'a [u8]) -> Option<Self> {
        let (count, fields) =
            message.strip_prefix(HEADER).unwrap_or(message).split_first_chunk()?;
        (*count != TRAILER).then_some(Self(fields))
    }

    /// `None` for a null, and past the last field.
    pub fn take(&mut self) -> Option<&'a [u8]> {
        let (length, rest) = self.0.split_first_chunk()?;
        self.0 = rest;
        self.0.split_off(..usize::try_from(i32::from_be_bytes(*length)).ok()?)
    }
}

pub(super) fn bigint(field: &[u8]) -> Option<i64> {
    field.try_into().ok().map(i64::from_be_bytes)
}

pub(super) fn push_row(data: &mut Vec<u8>, fields: &[Option<&[u8]>]) {
    data.extend((fields.len() as i16).to_be_bytes());
    for field in fields {
        data.extend(field.map_or(-1, |bytes| bytes.len() as i32).to_be_bytes());
        data.extend_from_slice(field.unwrap_or_default());
    }
}
