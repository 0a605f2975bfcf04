-- The log as tables, for people who would rather ask in SQL. `docs/sql.md` describes each column.
--
-- Only facts are read, and nothing is stored, so the writer pays nothing for these. A filter on
-- `seq`, `at`, `type` or `session_hash` is applied before any JSON is parsed.

CREATE VIEW clawtrail.facts AS
SELECT e.seq,
       parsed.event->>'id' AS id,
       e.at,
       e.type,
       parsed.event->>'agent' AS agent,
       parsed.event->>'session' AS session,
       e.session_hash,
       (parsed.event->'cause')::bigint AS cause,
       parsed.event->'inputs' AS inputs,
       parsed.event->'actor' AS actor,
       parsed.event->'data' AS data,
       encode(e.hash, 'hex') AS hash
FROM clawtrail.events e,
     -- OFFSET 0 keeps the planner from parsing again for each column.
     LATERAL (SELECT e.facts::jsonb AS event OFFSET 0) parsed;

CREATE VIEW clawtrail.routes AS
SELECT route.seq, route.at, route.agent, route.session, route.session_hash,
       route.cause AS message,
       message.data->>'channel' AS channel,
       message.data->>'accountId' AS account_id,
       message.data->'peer'->>'kind' AS peer_kind,
       message.data->'peer'->>'id' AS peer_id,
       coalesce(message.actor->>'sender', message.actor->>'token') AS sender,
       route.data->>'matchedBy' AS matched_by,
       jsonb_path_query_first(route.data, '$.steps[*].binding')::integer AS binding,
       route.data->>'dmScope' AS dm_scope,
       (route.data->'config')::bigint AS config
FROM clawtrail.facts route
LEFT JOIN LATERAL (
    SELECT data, actor FROM clawtrail.facts WHERE seq = route.cause LIMIT 1
) message ON true
WHERE route.type = 'route.decided';

CREATE VIEW clawtrail.turns AS
SELECT seq, at, agent, session, session_hash,
       (data->'turn')::bigint AS turn,
       (data->'message')::bigint AS message,
       data->>'outcome' AS outcome,
       (data->'durationMs')::bigint AS duration_ms,
       data->>'model' AS model,
       -- A provider can claim any count, and one too big for a bigint would fail the whole query.
       (data->'usage'->'input')::numeric AS input_tokens,
       (data->'usage'->'output')::numeric AS output_tokens,
       coalesce((data->'usage'->'cached')::numeric, 0) AS cache_read_tokens,
       coalesce((data->'usage'->'cacheWrite')::numeric, 0) AS cache_write_tokens
FROM clawtrail.facts
WHERE type = 'turn.ended';

CREATE VIEW clawtrail.spawns AS
SELECT spawn.seq, spawn.at, spawn.agent, spawn.session, spawn.session_hash,
       spawn.actor->>'token' AS token,
       spawn.type = 'spawn.granted' AS granted,
       spawn.data->>'reason' AS refusal,
       (spawn.data->'request'->'depth')::integer + 1 AS depth,
       CASE WHEN spawn.type = 'spawn.granted' THEN spawn.id END AS run_id,
       spawn.data->>'child' AS child_session,
       ended.data->>'status' AS status,
       ended.at AS ended_at,
       (ended.data->'durationMs')::bigint AS duration_ms,
       ended.data->>'model' AS model,
       (ended.data->'usage'->'input')::numeric AS input_tokens,
       (ended.data->'usage'->'output')::numeric AS output_tokens,
       (spawn.data->'config')::bigint AS config
FROM clawtrail.facts spawn
LEFT JOIN LATERAL (
    SELECT at, data FROM clawtrail.facts
    WHERE session_hash = clawtrail.session_hash(spawn.data->>'child')
      AND type = 'subagent.ended' AND data->>'run' = spawn.id
    LIMIT 1
) ended ON true
WHERE spawn.type IN ('spawn.granted', 'spawn.refused');

CREATE VIEW clawtrail.compactions AS
SELECT started.seq, started.at, started.agent, started.session, started.session_hash,
       started.data->>'trigger' AS trigger,
       (started.data->'window')::bigint AS window_tokens,
       (started.data->'tokensBefore')::bigint AS tokens_before,
       coalesce(split_part(ended.type, '.', 2), 'running') AS outcome,
       ended.at AS ended_at,
       (ended.data->'replacedTokens')::bigint AS replaced_tokens,
       (ended.data->'summaryTokens')::bigint AS summary_tokens,
       ended.data->>'reason' AS reason,
       (started.data->'config')::bigint AS config
FROM clawtrail.facts started
LEFT JOIN LATERAL (
    SELECT at, type, data FROM clawtrail.facts
    WHERE session_hash = started.session_hash AND seq > started.seq
      AND type IN ('compaction.completed', 'compaction.failed')
      AND (data->'checkpoint')::bigint = started.seq
    LIMIT 1
) ended ON true
WHERE started.type = 'compaction.started';

-- A delivery's events are all in its session, so a filter on that reaches the index.
CREATE VIEW clawtrail.deliveries AS
WITH steps AS (
    SELECT coalesce((data->'delivery')::bigint, seq) AS delivery,
           seq, at, type, agent, session, session_hash,
           actor->>'token' AS token,
           data->'address' AS address,
           CASE type WHEN 'delivery.expired' THEN 'expired' ELSE data->>'reason' END AS reason,
           CASE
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
       (array_agg(status ORDER BY seq DESC))[1] AS status,
       (array_agg(reason ORDER BY seq DESC) FILTER (WHERE reason IS NOT NULL))[1] AS reason,
       count(*) FILTER (WHERE status = 'sending') AS attempts,
       count(*) FILTER (WHERE type = 'delivery.failed') AS failures,
       max(at) AS updated_at
FROM steps
GROUP BY delivery, session_hash, session, agent;

CREATE VIEW clawtrail.cooldowns AS
WITH steps AS (
    SELECT max(seq) FILTER (WHERE type = 'cooldown.started')
               OVER (PARTITION BY data->>'profile' ORDER BY seq) AS rest,
           seq, at, type, actor, data
    FROM clawtrail.facts
    WHERE session_hash IS NULL
      AND type IN ('cooldown.started', 'cooldown.continued', 'cooldown.probed', 'cooldown.ended')
)
SELECT rest AS seq, min(at) AS at,
       min(data->>'profile') AS profile,
       min(data->>'model') FILTER (WHERE seq = rest) AS model,
       min(data->>'reason') FILTER (WHERE seq = rest) AS reason,
       max((data->>'until')::timestamptz) AS until,
       count(data->'until') AS failures,
       count(*) FILTER (WHERE type = 'cooldown.probed') AS probes,
       min(at) FILTER (WHERE type = 'cooldown.ended') AS ended_at,
       min(data->>'by') AS ended_by,
       min(actor->>'token') AS token
FROM steps
GROUP BY rest;

-- A session runs one call at a time, so the next of these events is about the same call. A call
-- can be judged again, after a restart or by its tool, and then the last verdict is the one shown.
CREATE VIEW clawtrail.tool_calls AS
SELECT judged.seq, judged.at, judged.agent, judged.session, judged.session_hash,
       call.data->>'tool' AS tool,
       judged.type <> 'tool.refused' AS allowed,
       call.data->'verdict'->>'rule' AS rule,
       call.data->'verdict'->>'layer' AS layer,
       call.data->>'place' AS place,
       coalesce(judged.data->>'outcome', next.data->>'outcome', 'running') AS outcome,
       CASE WHEN judged.type = 'tool.finished' THEN judged.at ELSE next.at END AS ended_at,
       (call.data->'verdict'->'config')::bigint AS config
FROM clawtrail.facts judged
CROSS JOIN LATERAL (SELECT coalesce(judged.data->'granted', judged.data) AS data) call
LEFT JOIN LATERAL (
    SELECT at, type, data FROM clawtrail.facts
    WHERE judged.type <> 'tool.finished' AND session_hash = judged.session_hash AND seq > judged.seq
      AND type IN ('tool.started', 'tool.refused', 'tool.finished')
    ORDER BY seq LIMIT 1
) next ON true
WHERE judged.type IN ('tool.started', 'tool.refused', 'tool.finished')
  AND call.data ? 'verdict'
  AND (next.type IS NULL OR next.type = 'tool.finished');

CREATE VIEW clawtrail.approvals AS
SELECT min(seq) AS seq, min(at) AS at, agent, session, session_hash,
       data->>'id' AS id,
       min(data->>'tool') AS tool,
       min(data->'verdict'->>'rule') AS rule,
       min(data->'verdict'->>'layer') AS layer,
       min((data->>'expiresAt')::timestamptz) AS expires_at,
       coalesce(min(data->>'outcome'), 'pending') AS outcome,
       min(at) FILTER (WHERE type = 'approval.resolved') AS resolved_at,
       min(actor->>'token') FILTER (WHERE type = 'approval.resolved') AS token,
       min(actor->>'sender') AS sender,
       min(data->>'channel') AS channel,
       min(at) FILTER (WHERE type = 'approval.revoked') AS revoked_at,
       min(actor->>'token') FILTER (WHERE type = 'approval.revoked') AS revoked_by,
       min((data->'verdict'->'config')::bigint) AS config
FROM clawtrail.facts
WHERE starts_with(type, 'approval.')
GROUP BY data->>'id', session_hash, session, agent;
