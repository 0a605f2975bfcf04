-- The log. One writer appends to it, and assigns gapless positions itself.
--
-- `facts` is the event's JSON exactly as it was hashed, so it is text: jsonb would rewrite it.
-- `at`, `type`, `session_hash` and `once_key` are derived from the facts, for lookups.
-- `content` and `salt` are the only columns that can change, and only to NULL.
CREATE TABLE clawtrail.events (
    seq          bigint PRIMARY KEY,
    at           timestamptz NOT NULL,
    session_hash bigint,
    type         text NOT NULL,
    once_key     bytea,
    hash         bytea NOT NULL,
    facts        text NOT NULL,
    salt         bytea,
    content      text
);

-- No query filters on these, and sampling them would make each ANALYZE slow.
ALTER TABLE clawtrail.events
    ALTER hash SET STATISTICS 0, ALTER facts SET STATISTICS 0,
    ALTER salt SET STATISTICS 0, ALTER content SET STATISTICS 0;

CREATE INDEX events_by_session ON clawtrail.events (session_hash, seq);
CREATE UNIQUE INDEX events_once ON clawtrail.events (once_key) WHERE once_key IS NOT NULL;

CREATE FUNCTION clawtrail.session_hash(session text) RETURNS bigint
LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE AS $$
    SELECT ('x' || left(encode(sha256(convert_to(session, 'UTF8')), 'hex'), 16))::bit(64)::bigint
$$;

CREATE FUNCTION clawtrail.refuse_edit() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION 'clawtrail.events is append-only, so this % was refused', TG_OP
        USING HINT = 'The only edit allowed is erasure, which sets content and salt to NULL.';
END
$$;

CREATE TRIGGER refuse_removal BEFORE DELETE OR TRUNCATE ON clawtrail.events
    FOR EACH STATEMENT EXECUTE FUNCTION clawtrail.refuse_edit();

CREATE TRIGGER refuse_all_but_erasure BEFORE UPDATE ON clawtrail.events FOR EACH ROW
    WHEN (
        NEW.content IS NOT NULL OR NEW.salt IS NOT NULL
        OR (NEW.seq, NEW.at, NEW.session_hash, NEW.type, NEW.once_key, NEW.hash, NEW.facts)
           IS DISTINCT FROM
           (OLD.seq, OLD.at, OLD.session_hash, OLD.type, OLD.once_key, OLD.hash, OLD.facts)
    )
    EXECUTE FUNCTION clawtrail.refuse_edit();

-- A cache of the live state at a position. Deleting any row costs only a longer replay.
CREATE TABLE clawtrail.snapshots (
    seq          bigint PRIMARY KEY,
    fold_version integer NOT NULL,
    hash         bytea NOT NULL, -- of the event at seq
    checksum     bytea NOT NULL, -- of state
    state        text NOT NULL
);

-- The same for one long session, so that loading it takes only the events since.
CREATE TABLE clawtrail.session_snapshots (
    session_hash bigint PRIMARY KEY,
    seq          bigint NOT NULL,
    fold_version integer NOT NULL,
    hash         bytea NOT NULL, -- of the event at seq
    checksum     bytea NOT NULL, -- of state
    state        text NOT NULL
);
