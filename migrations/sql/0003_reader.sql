-- A role that reads facts and no content. No migration makes one, since the gateway's own user
-- need not be allowed to create roles.
CREATE FUNCTION clawtrail.grant_reader(reader name) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    view_name name;
BEGIN
    IF NOT EXISTS (SELECT FROM pg_catalog.pg_roles WHERE rolname = reader) THEN
        BEGIN
            EXECUTE format('CREATE ROLE %I LOGIN', reader);
        EXCEPTION WHEN insufficient_privilege THEN
            RAISE EXCEPTION 'there is no role %, and you may not create one', reader
                USING HINT = format('Have an administrator run CREATE ROLE %I LOGIN; then call this again.', reader);
        END;
    END IF;

    IF has_column_privilege(reader, 'clawtrail.events', 'content', 'SELECT')
        OR has_column_privilege(reader, 'clawtrail.events', 'salt', 'SELECT') THEN
        RAISE EXCEPTION 'the role % can read content already, so nothing was granted', reader
            USING HINT = 'Name a new role, or first take away what lets this one read it.';
    END IF;

    EXECUTE format('GRANT USAGE ON SCHEMA clawtrail TO %I', reader);
    EXECUTE format(
        'GRANT SELECT (seq, at, session_hash, type, once_key, hash, facts) ON clawtrail.events TO %I',
        reader);
    -- Snapshots are folded from facts alone, and so are the views.
    EXECUTE format('GRANT SELECT ON clawtrail.snapshots, clawtrail.session_snapshots TO %I', reader);
    FOREACH view_name IN ARRAY
        '{facts,routes,turns,spawns,compactions,deliveries,cooldowns,tool_calls,approvals}'::name[]
    LOOP
        EXECUTE format('GRANT SELECT ON clawtrail.%I TO %I', view_name, reader);
    END LOOP;
END
$$;

-- For anyone but the owner, GRANT would only warn and do nothing.
REVOKE EXECUTE ON FUNCTION clawtrail.grant_reader FROM PUBLIC;
