-- Who may run next, across the cluster. All of it follows from the unfinished rows of `jobs`, and only write
-- transactions, which hold one lock, call these functions.
CREATE SCHEMA queue;

-- One for each unfinished run. Beyond its account's running limit a run is held, and gets its graphile job later.
CREATE TABLE queue.turns (
    run TEXT COLLATE "C" PRIMARY KEY,
    account TEXT COLLATE "C" NOT NULL,
    network TEXT COLLATE "C",
    places BIGINT NOT NULL,
    starts_left BIGINT NOT NULL, -- graphile does not count a start that ended in a crash
    due BIGINT NOT NULL, -- when any node may fail it
    job BIGINT -- null while it is held
) WITH (fillfactor = 70, autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000);

CREATE INDEX turns_held ON queue.turns (account, run) WHERE job IS NULL;
CREATE INDEX turns_by_due ON queue.turns (due);

-- Sums over the turns, so that no write counts them. An account without any has no row.
CREATE TABLE queue.shares (
    account TEXT COLLATE "C" PRIMARY KEY,
    places BIGINT NOT NULL,
    released BIGINT NOT NULL,
    running_limit BIGINT NOT NULL
) WITH (fillfactor = 50);

CREATE TABLE queue.total (
    id BOOLEAN PRIMARY KEY CHECK (id),
    places BIGINT NOT NULL,
    runs BIGINT NOT NULL
);

INSERT INTO queue.total VALUES (true, 0, 0);

CREATE TYPE queue.applicant AS (
    run TEXT, account TEXT, network TEXT, places BIGINT, starts BIGINT, deadline BIGINT,
    running_limit BIGINT, backlog_per_account BIGINT, backlog BIGINT
);

-- Hands these accounts' oldest held runs to graphile, as far as their limits allow.
CREATE FUNCTION queue.release(accounts TEXT[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    specs graphile_worker.job_spec[];
BEGIN
    specs := ARRAY(
        SELECT ('run', to_json(held.run), NULL, NULL, NULL, NULL, NULL,
                ARRAY['account:' || shares.account, 'network:' || coalesce(held.network, '')])::graphile_worker.job_spec
        FROM queue.shares CROSS JOIN LATERAL (
            SELECT run, network FROM queue.turns WHERE account >= shares.account AND account <= shares.account AND job IS NULL
            ORDER BY account, run LIMIT greatest(shares.running_limit - shares.released, 0)
        ) AS held
        WHERE shares.account = ANY (accounts));
    IF cardinality(specs) > 0 THEN
        WITH released AS (
            UPDATE queue.turns SET job = added.id FROM graphile_worker.add_jobs(specs) AS added
            WHERE run = added.payload #>> '{}' AND run = ANY (ARRAY(SELECT payload #>> '{}' FROM unnest(specs)))
            RETURNING account)
        UPDATE queue.shares SET released = released + sums.runs
        FROM (SELECT account, count(*) AS runs FROM released GROUP BY account) AS sums
        WHERE shares.account = sums.account AND shares.account = ANY (accounts);
    END IF;
END $$;

-- Gives a turn to each run for which the backlogs have room, and returns those.
CREATE FUNCTION queue.admit(applicants queue.applicant[]) RETURNS SETOF TEXT LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET enable_hashjoin = off SET enable_mergejoin = off AS $$
BEGIN
    RETURN QUERY
    WITH ahead AS (
        SELECT new.*,
            coalesce((SELECT places FROM queue.shares WHERE account = new.account), 0)
                + sum(places) OVER (PARTITION BY account ORDER BY run) - places AS own,
            (SELECT places FROM queue.total WHERE id) + sum(places) OVER (ORDER BY run) - places AS everyones
        FROM unnest(applicants) AS new
    ), admitted AS (
        SELECT * FROM ahead WHERE own < backlog_per_account AND (everyones < backlog OR own < running_limit)
    ), shared AS (
        INSERT INTO queue.shares SELECT account, sum(places), 0, max(running_limit) FROM admitted GROUP BY account
        ON CONFLICT (account) DO UPDATE SET places = shares.places + excluded.places, running_limit = excluded.running_limit
    ), counted AS (
        UPDATE queue.total SET places = places + (SELECT coalesce(sum(places), 0) FROM admitted),
                               runs = runs + (SELECT count(*) FROM admitted) WHERE id
    )
    INSERT INTO queue.turns SELECT run, account, network, places, starts, deadline FROM admitted RETURNING run;
    PERFORM queue.release(ARRAY(SELECT account FROM unnest(applicants)));
END $$;

-- Completes the jobs of runs that end, whoever has them, lets others take their place, and tells every node.
CREATE FUNCTION queue.leave(ending TEXT[]) RETURNS void LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET enable_hashjoin = off SET enable_mergejoin = off AS $$
DECLARE
    gone queue.turns[];
    accounts TEXT[];
BEGIN
    WITH deleted AS (DELETE FROM queue.turns WHERE run = ANY (ending) RETURNING turns AS turn)
    SELECT array_agg(turn), array_agg((turn).account) INTO gone, accounts FROM deleted;
    -- As graphile's own worker does. Its `complete_jobs` passes over a job that is locked.
    DELETE FROM graphile_worker._private_jobs WHERE id = ANY (ARRAY(SELECT job FROM unnest(gone)));
    UPDATE queue.shares SET places = shares.places - sums.places, released = released - sums.jobs
    FROM (SELECT account, sum(places) AS places, count(job) AS jobs FROM unnest(gone) GROUP BY account) AS sums
    WHERE shares.account = sums.account AND shares.account = ANY (accounts);
    DELETE FROM queue.shares WHERE account = ANY (accounts) AND places = 0;
    UPDATE queue.total SET (places, runs) =
        (SELECT total.places - coalesce(sum(turn.places), 0), total.runs - count(*) FROM unnest(gone) AS turn) WHERE id;
    PERFORM queue.release(accounts);
    -- A notification holds under 8,000 bytes.
    PERFORM pg_notify('inquest:ended', array_to_string(ending[first:first + 199], ' '))
    FROM generate_series(1, cardinality(ending), 200) AS first;
END $$;
