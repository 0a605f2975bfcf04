//! Named tokens, for a person.

use std::io;

use clawtrail_schemas::rpc::{NewToken, TokenView};

use crate::cli::terminal::{remark, say};
use crate::describe::{local_time, scopes};

pub(super) fn line(token: &TokenView) -> String {
    let (scopes, issued) = (scopes(&token.scopes), local_time(token.issued_at));
    let revoked = token.revoked_at.map(|at| format!(", revoked {}", local_time(at)));
    format!("{:<16}  {scopes:<22}  issued {issued}{}", token.name, revoked.unwrap_or_default())
}

/// The token alone goes to standard output, so that a script can keep it.
pub(in crate::cli) fn show_new(new: &NewToken) -> io::Result<()> {
    remark(&format!(
        "{} may {} (event {}). Keep its token now: it is not stored, and cannot be shown again.",
        new.name,
        scopes(&new.scopes),
        new.seq
    ));
    say(&new.token)
}
