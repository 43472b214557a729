-- What a fleet keeps in its schema, which is the search path whenever this file or one of its functions runs.
-- The statements are in functions because the server keeps their plans, also behind a pooler.
DO $prepare$ BEGIN

-- Several hosts may run `idgen init` at once. They take turns, and locking a catalog shows each what the last one made.
PERFORM pg_advisory_xact_lock(hashtext('idgen ' || current_setting('search_path')));
PERFORM FROM pg_namespace;

-- A role that may only use the rows gets this far, and no further.
IF to_regclass('records') IS NOT NULL AND to_regproc('commit_ops') IS NOT NULL THEN
    RETURN;
END IF;
IF to_regnamespace(current_setting('search_path')) IS NULL THEN
    EXECUTE 'CREATE SCHEMA ' || current_setting('search_path');
END IF;

-- A renewal changes no indexed column and finds room in its page, so the table does not grow.
CREATE TABLE IF NOT EXISTS records (
    key         text COLLATE "C" PRIMARY KEY,
    value       bytea,
    version     bigint, -- random, and new with each write; null in a row that only stands in for a missing key
    holder      text,
    held_until  timestamptz,
    incarnation text,   -- in which the value was written
    written_by  xid     -- equals xmin, unless something other than idgen has written the row
) WITH (fillfactor = 50);
CREATE INDEX IF NOT EXISTS records_by_holder ON records (holder) WHERE holder IS NOT NULL;

-- Every copy of a server's files, and every standby, runs in a server that started at another time.
-- A database that is made from a template has another OID.
CREATE OR REPLACE FUNCTION incarnation() RETURNS text LANGUAGE plpgsql STABLE AS $$ BEGIN
    RETURN (extract(epoch FROM pg_postmaster_start_time()) * 1000000)::bigint
        || '/' || (SELECT oid FROM pg_database WHERE datname = current_database());
END $$;

-- An index moves with each write by anyone, when a hold runs out, and with the incarnation.
CREATE OR REPLACE FUNCTION index_of(version bigint, writer xid, held_until timestamptz, incarnation text)
RETURNS bigint LANGUAGE sql STABLE AS $$
    SELECT CASE WHEN version IS NULL THEN 0
        ELSE hashtextextended(concat_ws(' ', version, writer, (held_until <= now()) IS TRUE, incarnation), 0) END
$$;

-- The planner puts this query in place of the call, so a condition on the key uses the primary key.
CREATE OR REPLACE FUNCTION entries()
RETURNS TABLE (key text, value bytea, index bigint, holder text, unbroken boolean) LANGUAGE sql STABLE AS $$
    SELECT key, value, index_of(version, xmin, held_until, (SELECT incarnation())), CASE WHEN held_until > now() THEN holder END,
        (incarnation = (SELECT incarnation()) AND written_by = xmin) IS TRUE
    FROM records WHERE version IS NOT NULL
$$;

CREATE OR REPLACE FUNCTION read_keys(keys text[])
RETURNS TABLE (key text, value bytea, index bigint, holder text, unbroken boolean) LANGUAGE plpgsql STABLE AS $$ BEGIN
    RETURN QUERY SELECT * FROM entries() e WHERE e.key COLLATE "C" = ANY (keys);
END $$;

-- Returns the new index, or null after a conflict. Keys come in order, so that commits cannot deadlock.
CREATE OR REPLACE FUNCTION commit_ops(keys text[], verbs text[], indexes bigint[], new_values bytea[],
    new_version bigint, me text, hold interval) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    here text := incarnation();
    present bigint;
BEGIN
    FOR i IN 1 .. cardinality(keys) LOOP
        IF indexes[i] = 0 THEN -- Only a row can be locked.
            INSERT INTO records (key) VALUES (keys[i]) ON CONFLICT (key) DO NOTHING;
        END IF;
        IF verbs[i] = 'check' THEN
            SELECT index_of(version, xmin, held_until, here) INTO present FROM records WHERE key = keys[i] FOR SHARE;
        ELSE
            SELECT index_of(version, xmin, held_until, here) INTO present FROM records WHERE key = keys[i] FOR UPDATE;
        END IF;
        IF present IS DISTINCT FROM indexes[i] THEN
            SET LOCAL synchronous_commit = off; -- No value has changed, so the locks need not wait for the disk.
            RETURN NULL;
        END IF;
    END LOOP;

    FOR i IN 1 .. cardinality(keys) LOOP
        CONTINUE WHEN verbs[i] = 'check';
        UPDATE records SET value = new_values[i], version = new_version, incarnation = here, written_by = pg_current_xact_id()::xid,
            holder = CASE WHEN verbs[i] = 'hold' THEN me WHEN verbs[i] = 'put' AND held_until > now() THEN holder END,
            held_until = CASE WHEN verbs[i] = 'hold' THEN now() + hold WHEN verbs[i] = 'put' AND held_until > now() THEN held_until END
        WHERE key = keys[i];
    END LOOP;
    RETURN index_of(new_version, pg_current_xact_id()::xid, NULL, here);
END $$;

-- The values stay as they are, and so must what their rows say about restores.
CREATE OR REPLACE FUNCTION let_go(me text) RETURNS void LANGUAGE sql AS $$
    UPDATE records SET holder = NULL, held_until = NULL, written_by = CASE WHEN written_by = xmin THEN pg_current_xact_id()::xid END
    WHERE key IN (SELECT key FROM records WHERE holder = me ORDER BY key FOR UPDATE)
$$;

END $prepare$
