//! The statements that commit a batch.

use clawtrail_schemas::SessionKey;
use sqlx::{Connection, PgConnection};

use super::{Batch, Head, Stored, erase, to_sql};

/// The primary key stops a writer that is behind the log, and the condition one that is ahead of it.
const INSERT: &str = "INSERT INTO clawtrail.events \
    (seq, at, session_hash, type, once_key, hash, facts, salt, content) \
    SELECT unnest($1::bigint[]), to_timestamp(unnest($2::bigint[]) / 1000::float8), \
    unnest($3::bigint[]), unnest($4::text[]), unnest($5::bytea[]), unnest($6::bytea[]), \
    unnest($7::text[]), unnest($8::bytea[]), unnest($9::text[]) \
    WHERE $10::bigint = 0 OR EXISTS (SELECT FROM clawtrail.events WHERE seq = $10 AND hash = $11)";

pub(super) async fn commit(
    connection: &mut PgConnection,
    batch: &Batch,
    after: Head,
) -> sqlx::Result<()> {
    if !batch.events.iter().any(Stored::is_erasure) {
        return insert(connection, batch, after).await;
    }
    let mut transaction = connection.begin().await?;
    insert(&mut transaction, batch, after).await?;
    erase::carry_out(&mut transaction, &batch.events).await?;
    transaction.commit().await
}

/// One statement is one transaction, and one round trip.
async fn insert(connection: &mut PgConnection, batch: &Batch, after: Head) -> sqlx::Result<()> {
    fn column<'a, Row, T>(rows: &'a [Row], value: impl Fn(&'a Row) -> T) -> Vec<T> {
        rows.iter().map(value).collect()
    }
    let (events, contents) = (&batch.events, &batch.sealed_contents);
    let insert = sqlx::query(INSERT)
        .bind(column(events, |event| to_sql(event.record.seq)))
        .bind(column(events, |event| event.record.at.millis()))
        .bind(column(events, |event| event.record.session.as_ref().map(SessionKey::index_hash)))
        .bind(column(events, |event| event.record.event.kind()))
        .bind(column(events, |event| event.record.once_key().map(|key| key.0)))
        .bind(column(events, |event| event.hash.0))
        .bind(column(events, |event| event.facts.as_str()))
        .bind(column(contents, |content| content.as_ref().map(|(salt, _)| *salt)))
        .bind(column(contents, |content| content.as_ref().map(|(_, json)| json.as_str())))
        .bind(to_sql(after.seq))
        .bind(after.hash.0);
    match insert.execute(connection).await?.rows_affected() {
        0 => Err(sqlx::Error::RowNotFound),
        _ => Ok(()),
    }
}
