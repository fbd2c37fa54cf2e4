// Saves a data folder, bundles and a release's own answers about them, for later releases to open.
//
//   node tests/formats/save.mjs BINARY FOLDER
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

const TOKEN = "0xde30000000000000000000000000000000000001";
const BLOCKED = "0x2222222222222222222222222222222222222222";
const MINT = "DemoMint11111111111111111111111111111111111";

const [binary, target] = process.argv.slice(2).map((path) => resolve(path));
assert(target, "usage: save.mjs BINARY FOLDER");
mkdirSync(target);
const home = mkdtempSync(join(tmpdir(), "inquest-format-"));
const env = { INQUEST_HOME: home };
const children = [];
process.on("exit", () => {
  children.forEach((child) => child.kill("SIGKILL"));
  rmSync(home, { recursive: true });
});

const command = (...words) => JSON.parse(execFileSync(binary, [...words, "--json"], { env, cwd: home }));

async function start(program, words) {
  const child = spawn(program, words, { env, stdio: ["ignore", "pipe", "ignore"] });
  children.push(child);
  return { child, printed: String(await once(child.stdout, "data")) };
}

async function eventually(look) {
  for (let tries = 0; tries < 300; tries++) {
    const found = await look();
    if (found) return found;
    await sleep(100);
  }
  assert.fail(`${look} never held`);
}

const inbox = join(home, "inbox");
const smtp = await start(process.execPath, [new URL("../tools/smtp.mjs", import.meta.url).pathname, inbox, "me", "word"]);
// No live network and no web source can be read.
const sources = readFileSync(new URL("../../policies/data/policy.toml", import.meta.url), "utf8").match(/^"[\w.-]+"(?= = \{ allow)/gm);
writeFileSync(
  join(home, "policy.toml"),
  `require_approval = ["acme/held"]
   blocked_addresses = ["${BLOCKED}"]
   networks = ["demo", "demo-solana"]
   web = { ${sources.map((host) => `${host} = { allow = false }`)} }`,
);
// The queued runs must be within their deadline whenever the folder is opened.
writeFileSync(
  join(home, "config.toml"),
  `prices = { run = 5, call = 1 }
   scheduler = { running = 1, deadline = "876000h" }
   smtp = { url = "smtp://${smtp.printed.trim().split(" ").pop()}", from = "inquest@example.com", user = "me", password = "word" }`,
);
const server = await start(binary, ["serve", "--listen", "127.0.0.1:0", "--json"]);
const { url, key: admin } = JSON.parse(server.printed);

async function call(key, method, path, body) {
  const headers = { authorization: `Bearer ${key}`, "content-type": "application/json" };
  if (path.startsWith("/v1/runs") && body) headers["idempotency-key"] = crypto.randomUUID();
  const response = await fetch(url + path, { method, headers, body: JSON.stringify(body) });
  const text = await response.text();
  assert(response.ok, `${method} ${path}: ${text}`);
  return text && JSON.parse(text);
}
const account = (name, scopes) => command("account", "create", name, "--scope", scopes, "--credits", "100000").key;
const [acme, waiting] = [account("acme", "run,publish,approve"), account("waiting", "run")];
const [get, post] = [(path) => call(acme, "GET", path), (path, body = {}) => call(acme, "POST", path, body)];
const approver = command("account", "key", "acme", "--scope", "approve").key;
command("account", "revoke", command("account", "key", "acme").key);
command("account", "grant", "local", "acme");
await call(acme, "PUT", "/v1/secrets/acme/token", { host: "api.example.com", value: "a throwaway value" });

const agent = (name, version) => ({
  name,
  version,
  description: "Reads an account.",
  inputs: { address: { type: "address" } },
  permissions: { networks: ["demo"], tools: { "evm.account@1": { max_calls: 1 } } },
  steps: [{ id: "read", tool: "evm.account", with: { address: "{{input.address}}" } }],
});
const calling = agent("acme/calling", "1.0.0");
calling.permissions.tools = { "web.request@1": { max_calls: 1 } };
calling.permissions.web = { "api.example.com": { paths: ["/"] } };
calling.steps = [{ id: "ask", tool: "web.request", with: { url: "https://api.example.com/" } }];
const greedy = agent("acme/greedy", "1.0.0");
greedy.permissions.tools["evm.code@1"] = { max_calls: 1 };
greedy.permissions.addresses = { declared: [BLOCKED] };
greedy.steps.push({ id: "refused", tool: "evm.code", with: { address: BLOCKED } });
for (const it of [agent("acme/probe", "1.0.0"), agent("acme/probe", "1.1.0"), agent("acme/held", "1.0.0"), calling, greedy]) {
  await post("/v1/agents", it);
}
await call(acme, "PUT", "/v1/agents/acme/probe@1.1.0/visibility", { visibility: "public" });
await post("/v1/agents/acme/probe@1.0.0/withdraw", { reason: "superseded" });
await post("/v1/consents", { agent: "acme/calling" });

const asking = (agent, more) => ({ agent, network: "demo", inputs: { address: TOKEN }, ...more });
const run = (agent, more) => post("/v1/runs?wait=true", asking(agent, { max_credits: 50000, ...more }));
const runs = {
  evm: (await run("inquest/address")).run,
  solana: (await run("inquest/address", { network: "demo-solana", inputs: { address: MINT } })).run,
  refused: (await run("acme/greedy")).run,
};
const { run: failed } = await post("/v1/runs", asking("acme/probe", { max_credits: 100, block: 999999999 }));
await eventually(async () => (await get(`/v1/runs/${failed}`)).status === "failed");

const { intent } = await run("acme/held");
const { plan } = await post("/v1/plans", { intents: [intent], max_credits: 100 });
await call(approver, "POST", `/v1/plans/${plan}/approve`, {});
await post(`/v1/plans/${plan}/start`, { intent, max_credits: 100 });

const { id: destination } = await post("/v1/destinations", { address: "someone@example.com" });
const [code] = JSON.parse(readFileSync(inbox, "utf8")).text.split(destination)[1].match(/\b[0-9a-f]{20}\b/);
await post(`/v1/destinations/${destination}/verify`, { code });
// Its budget stops it, which is a notice to deliver, and leaves it the same whenever it is opened.
const watching = { schedule: { every: "1h" }, budget: { credits: 100, runs: 1 }, destinations: [destination] };
const { id: watch } = await post("/v1/watches", asking("acme/probe", watching));
await eventually(async () => (await get(`/v1/watches/${watch}/history`)).items.length);
if ((await get(`/v1/watches/${watch}`)).status === "active") await post(`/v1/watches/${watch}/check`);
await eventually(async () => (await get(`/v1/watches/${watch}/deliveries`)).items[0]?.status === "delivered");
await post("/v1/quotes", asking("acme/probe"));
await call(admin, "PUT", `/v1/runs/${runs.evm}/hold`);

let cookie = "";
async function page(path, form) {
  const post = form && { method: "POST", body: new URLSearchParams(form) };
  const response = await fetch(url + path, { headers: { cookie, origin: url }, redirect: "manual", ...post });
  cookie = response.headers.get("set-cookie")?.split(";")[0] ?? cookie;
  return response.text();
}
const csrf = async (path) => (await page(path)).match(/name="csrf" value="(\w+)"/)[1];
await page("/sign-in", { key: acme, csrf: await csrf("/sign-in") });
const [share] = (await page(`/runs/${runs.evm}/links`, { csrf: await csrf(`/runs/${runs.evm}`) })).match(/\/shared\/[\w-]+/);

const paths = [
  ...["account", "account/ledger", "account/events", "secrets", "destinations", "watches", "plans", `plans/${plan}`],
  ...["runs", `runs/${failed}`, "evidence/runs", "evidence", "refusals", `watches/${watch}/history`, `watches/${watch}/deliveries`],
  "agents/acme/probe@1.1.0/package",
  ...Object.values(runs).flatMap((id) => [`runs/${id}`, `runs/${id}/evidence/e1`]),
];
const answers = {};
for (const path of paths) answers[`/v1/${path}`] = await get(`/v1/${path}`);
for (const path of ["/v1/agents/acme/probe@1.0.0", "/v1/agents/acme/probe@1.1.0"]) {
  // The rest of the answer is not stored, but worked out by each release.
  const { name, version, digest, publisher, visibility, withdrawn } = await get(path);
  answers[path] = { name, version, digest, publisher, visibility, withdrawn };
}
const bundles = ["evm", "solana"].map((name) => `${name}.bundle.json`);
for (const name of bundles) {
  const bundle = await fetch(`${url}/v1/runs/${runs[name.split(".")[0]]}/bundle`, { headers: { authorization: `Bearer ${acme}` } });
  writeFileSync(join(home, name), await bundle.text());
}

// One run works at a time, so those behind the slow one are still queued when the server is killed.
const submit = (agent) => call(waiting, "POST", "/v1/runs", asking(agent, { max_credits: 50000 }));
await submit("inquest/address");
const { run: queued } = await submit("acme/probe");
server.child.kill("SIGKILL");
await once(server.child, "exit");
const audit = command("log", "audit");
assert(audit.credits.reserved > 0, "the queued run ended too soon: try again");

const keys = { log: command("log", "key").key, admin, acme, waiting };
writeFileSync(join(home, "answers.json"), JSON.stringify({ keys, queued, share, watch, destination, audit, answers }));
const files = ["inquest.db", "log.key", "secrets.key", "answers.json", ...bundles];
execFileSync("tar", ["--create", "--gzip", "--owner=:0", "--group=:0", "--numeric-owner", "--file", join(target, "saved.tar.gz"), ...files], {
  cwd: home,
});
process.exit();
