// Queues empty jobs, and prints how many graphile-worker then drains in a second.
// Usage: node graphile.mjs DATABASE_URL JOBS unbatched|batched
import assert from "node:assert/strict";
import { setTimeout } from "node:timers/promises";
import { Logger, makeWorkerUtils, runOnce } from "graphile-worker";

const MODES = {
  unbatched: { concurrentJobs: 10, maxPoolSize: 11 },
  // The settings of its own performance page.
  batched: { concurrentJobs: 24, maxPoolSize: 25, localQueue: { size: 500 }, completeJobBatchDelay: 0, failJobBatchDelay: 0 },
};

const [connectionString, jobs, mode] = process.argv.slice(2);
const logger = new Logger(() => () => {});
const options = { preset: { worker: { connectionString, logger, ...MODES[mode] } } };
const utils = await makeWorkerUtils(options);
const query = (sql, values) => utils.withPgClient((client) => client.query(sql, values));

await utils.migrate();
await query("TRUNCATE graphile_worker._private_jobs");
await utils.addJobs(Array.from({ length: Number(jobs) }, () => ({ identifier: "empty", payload: {} })));
await query("VACUUM ANALYZE");

let done = 0;
const start = performance.now();
await runOnce({ ...options, taskList: { empty: () => void done++ } });
const seconds = (performance.now() - start) / 1000;

assert.equal(done, Number(jobs));
// It returns before its last completions are stored.
const left = async () => (await query("SELECT FROM graphile_worker.jobs")).rowCount;
for (let tries = 0; tries < 100 && (await left()) > 0; tries++) await setTimeout(50);
assert.equal(await left(), 0);
await utils.release();
console.log(done / seconds);
