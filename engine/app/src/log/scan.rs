//! Streaming the whole table. A binary `COPY` is one snapshot, and its rows are read in place.

use clawtrail_schemas::{Digest, Seq};
use futures_util::TryStreamExt;
use scopeguard::ScopeGuard;

use super::copy::{self, Fields};
use super::{Log, LogError, from_sql, to_sql};
use crate::history::{Columns, RawContent, RawEvent, Row, Scan};

pub(super) async fn rows<E: From<LogError>>(
    log: &Log,
    scan: Scan,
    each: impl FnMut(Row<'_>) -> Result<(), E>,
) -> Result<(), E> {
    // A row slipped in before the first one must not go unseen.
    let first = if scan.after == Seq::ZERO { i64::MIN + 1 } else { to_sql(scan.after.next()) };
    let which = format!("BETWEEN {first} AND {}", to_sql(scan.until));
    copy_out(log, &which, scan.with_content, each).await
}

pub(super) async fn each_of(
    log: &Log,
    seqs: &[Seq],
    mut each: impl FnMut(RawEvent<'_>) -> Result<(), LogError>,
) -> Result<(), LogError> {
    let positions: Vec<_> = seqs.iter().map(|seq| to_sql(*seq).to_string()).collect();
    let which = format!("= ANY('{{{}}}'::bigint[])", positions.join(","));
    copy_out(log, &which, true, |row| match row {
        Row::Event(event) => each(event),
        _ => Ok(()),
    })
    .await
}

/// `which` is a condition on `seq`. A `COPY` takes no parameters.
async fn copy_out<E: From<LogError>>(
    log: &Log,
    which: &str,
    with_content: bool,
    mut each: impl FnMut(Row<'_>) -> Result<(), E>,
) -> Result<(), E> {
    let with_content = with_content && log.may_read_content().await?;
    // A connection that is left in the middle of a COPY is of no use to the pool.
    let connection = log.pool.acquire().await.map_err(LogError::from)?;
    let mut connection = scopeguard::guard(connection, |it| drop(it.detach()));
    let statement = statement(which, with_content);
    let mut messages = connection.copy_out_raw(&statement).await.map_err(LogError::from)?;
    // Postgres sends one row a message.
    while let Some(message) = messages.try_next().await.map_err(LogError::from)? {
        let Some(fields) = Fields::of_message(&message) else { continue };
        each(match event(fields, with_content) {
            Some(event) => Row::Event(event),
            None => Row::Damaged("a row of clawtrail.events has a malformed column".to_owned()),
        })?;
    }
    drop(messages);
    drop(ScopeGuard::into_inner(connection));
    Ok(())
}

fn statement(which: &str, with_content: bool) -> String {
    let content = if with_content { ", salt, content" } else { "" };
    format!(
        "COPY (SELECT seq, at, session_hash, type, once_key, hash, facts{content} \
        FROM clawtrail.events WHERE seq {which} ORDER BY seq) TO STDOUT (FORMAT binary)"
    )
}

fn event(mut fields: Fields<'_>, with_content: bool) -> Option<RawEvent<'_>> {
    let seq = from_sql(copy::bigint(fields.take()?)?);
    let columns = Columns {
        at_micros: copy::bigint(fields.take()?)?.saturating_add(copy::EPOCH_MICROS),
        session_hash: fields.take().and_then(copy::bigint),
        kind: str::from_utf8(fields.take()?).ok()?,
        once_key: fields.take(),
    };
    let hash = Digest(fields.take()?.try_into().ok()?);
    let facts = str::from_utf8(fields.take()?).ok()?;
    let content = match (fields.take(), fields.take()) {
        _ if !with_content => RawContent::Unread,
        (None, None) => RawContent::Absent,
        (salt, json) => RawContent::Present {
            salt: salt.unwrap_or_default(),
            json: str::from_utf8(json.unwrap_or_default()).ok()?,
        },
    };
    Some(RawEvent { seq, facts, hash, content, columns: Some(columns) })
}
