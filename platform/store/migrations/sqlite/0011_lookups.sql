-- `+ 0` and the like change no value. They give each index an order that no other has, so that a query which asks for
-- that order gets this index, whatever the statistics say.

DROP INDEX runs_by_agent;
CREATE INDEX runs_by_agent ON runs (account, agent_name, (started_at + 0), leaf);
DROP INDEX refusals_by_rule;
CREATE INDEX refusals_by_rule ON refusals (account, rule, (started_at + 0), leaf);

ALTER TABLE refusals ADD COLUMN agent_name TEXT NOT NULL DEFAULT '';
UPDATE refusals SET agent_name = runs.agent_name FROM runs WHERE runs.leaf = refusals.leaf;
CREATE INDEX refusals_by_agent ON refusals (account, agent_name, (started_at - 0), leaf);

CREATE INDEX runs_by_id_start ON runs (account, (id || ''));
-- The end of the id, backwards, so that a shorter end is a range.
CREATE INDEX runs_by_id_end ON runs (account, (
    substr(id, 36, 1) || substr(id, 35, 1) || substr(id, 34, 1) || substr(id, 33, 1) || substr(id, 32, 1) || substr(id, 31, 1)
));

-- A list merges a stretch for each status, so these two serve every filter.
DROP INDEX jobs_by_account;
CREATE INDEX jobs_by_status ON jobs (account, status, id);
CREATE INDEX jobs_by_agent ON jobs (account, (status || ''), agent_name, id);
