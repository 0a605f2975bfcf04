-- The health of accounts, and what platforms report of deliveries. `docs/sql.md` describes each column.

CREATE OR REPLACE VIEW clawtrail.deliveries AS
WITH steps AS (
    SELECT coalesce((data->'delivery')::bigint, seq) AS delivery,
           seq, at, type, agent, session, session_hash,
           actor->>'token' AS token,
           data->'address' AS address,
           data->>'status' AS reported,
           CASE
               WHEN type = 'delivery.expired' THEN 'expired'
               WHEN data ? 'undelivered' THEN 'rejected'
               ELSE data->>'reason'
           END AS reason,
           CASE
               WHEN data ? 'undelivered' THEN 'dead'
               WHEN type = 'delivery.reported' THEN NULL
               WHEN type = 'delivery.suppressed' THEN 'suppressed'
               WHEN data->>'dispatch' = 'internal' THEN 'internal'
               WHEN data->>'dispatch' = 'now' OR type = 'delivery.started' THEN 'sending'
               WHEN type = 'delivery.sent' AND NOT data ? 'partsLeft' THEN 'sent'
               WHEN type = 'delivery.failed' AND NOT data ? 'retryAt' THEN 'dead'
               WHEN type = 'delivery.expired' THEN 'dead'
               WHEN type = 'delivery.dismissed' THEN 'dismissed'
               ELSE 'waiting'
           END AS status
    FROM clawtrail.facts
    WHERE starts_with(type, 'delivery.')
)
SELECT delivery AS seq, min(at) AS at, agent, session, session_hash,
       min(token) FILTER (WHERE seq = delivery) AS token,
       min(address->>'channel') AS channel,
       min(address->>'accountId') AS account_id,
       min(address->>'to') AS recipient,
       min(address->>'threadId') AS thread_id,
       (array_agg(status ORDER BY seq DESC) FILTER (WHERE status IS NOT NULL))[1] AS status,
       (array_agg(reason ORDER BY seq DESC) FILTER (WHERE reason IS NOT NULL))[1] AS reason,
       count(*) FILTER (WHERE status = 'sending') AS attempts,
       count(*) FILTER (WHERE type = 'delivery.failed' OR reported = 'failed') AS failures,
       max(at) AS updated_at,
       (array_agg(reported ORDER BY seq DESC) FILTER (WHERE reported IS NOT NULL))[1] AS reported
FROM steps
GROUP BY delivery, session_hash, session, agent;

CREATE VIEW clawtrail.channels AS
SELECT seq, at,
       data->>'channel' AS channel,
       data->>'accountId' AS account_id,
       CASE type
           WHEN 'channel.connected' THEN 'CONNECTED'
           WHEN 'channel.disconnected' THEN 'BACKING_OFF'
           WHEN 'channel.failed' THEN 'PERMANENTLY_FAILED'
           WHEN 'channel.stopped' THEN CASE WHEN data ? 'removed' THEN 'REMOVED' ELSE 'STOPPED' END
           ELSE 'CONNECTING'
       END AS state,
       data->>'reason' AS reason,
       (data->'failures')::bigint AS failures,
       coalesce(data->>'retryAt', data->>'probeAt')::timestamptz AS next_try_at,
       data->>'identity' AS identity,
       actor->>'token' AS token
FROM clawtrail.facts
WHERE session_hash IS NULL
  AND type IN ('channel.started', 'channel.connecting', 'channel.connected',
               'channel.disconnected', 'channel.failed', 'channel.stopped')
  AND NOT data ? 'probe';

-- The earlier function keeps the checks and the grants that it had, under another name.
ALTER FUNCTION clawtrail.grant_reader RENAME TO grant_reader_of_log;

CREATE FUNCTION clawtrail.grant_reader(reader name) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM clawtrail.grant_reader_of_log(reader);
    EXECUTE format('GRANT SELECT ON clawtrail.channels TO %I', reader);
END
$$;

REVOKE EXECUTE ON FUNCTION clawtrail.grant_reader FROM PUBLIC;
