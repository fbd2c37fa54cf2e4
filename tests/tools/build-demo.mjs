// Writes the state of the `demo` network from the contracts in tests/contracts/demo.
// With `--check`, writes nothing and fails if the committed file differs.

import { spawn } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { gunzipSync } from "node:zlib";
import { encodeDeployData, encodeFunctionData, pad, parseEther, toHex } from "viem";
import { compile } from "./compile.mjs";

const ANVIL = fileURLToPath(new URL("node_modules/@foundry-rs/anvil-linux-amd64/bin/anvil", import.meta.url));
const OUTPUT = fileURLToPath(new URL("../../platform/snapshot/data/demo.json", import.meta.url));
const CHAIN_ID = 7357001;
const NUMBER = 1000;
const TIMESTAMP = Date.UTC(2026, 0, 1) / 1000;

const ALICE = "0xa11ce00000000000000000000000000000000001";
const DEMO_TOKEN = "0xde30000000000000000000000000000000000001";

/** What the demo network holds. */
async function populate(chain) {
  await chain.fund(ALICE, parseEther("12.5"));
  await chain.deploy(ALICE, DEMO_TOKEN, "DemoToken", ["Demo Token", "DEMO", parseEther("1000000")]);
}

/** A node on which gas is free, time stands still and anyone can send. */
class Chain {
  #url;
  #contracts = compile();

  constructor(url) {
    this.#url = url;
  }

  async rpc(method, ...params) {
    const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method, params });
    const reply = await fetch(this.#url, { method: "POST", headers: { "content-type": "application/json" }, body });
    const { result, error } = await reply.json();
    if (error) throw new Error(`${method}: ${error.message}`);
    return result;
  }

  async fund(address, wei) {
    await this.rpc("anvil_setBalance", address, toHex(wei));
  }

  /** Puts contract `name` at `address`, by running its constructor there as if it were that account's code. */
  async deploy(from, address, name, args = []) {
    const { abi, creation } = this.#contracts.get(name);
    await this.rpc("anvil_setCode", address, encodeDeployData({ abi, bytecode: creation, args }));
    await this.rpc("anvil_setNonce", address, "0x1");
    const runtime = await this.rpc("eth_call", { from, to: address }, "latest");
    await this.#transact({ from, to: address });
    await this.rpc("anvil_setCode", address, runtime);
  }

  /** Calls a function of the contract `name` at `address`. */
  async send(from, address, name, functionName, args = [], wei = 0n) {
    const data = encodeFunctionData({ abi: this.#contracts.get(name).abi, functionName, args });
    await this.#transact({ from, to: address, data, value: toHex(wei) });
  }

  async #transact(transaction) {
    await this.rpc("evm_setNextBlockTimestamp", TIMESTAMP);
    const receipt = await this.rpc("eth_sendTransactionSync", { ...transaction, gasPrice: "0x0" });
    if (receipt.status !== "0x1") throw new Error(`a transaction to ${transaction.to} failed`);
  }

  /** The accounts that hold anything, as a geth `alloc` in a fixed order. */
  async alloc() {
    const dump = JSON.parse(gunzipSync(Buffer.from((await this.rpc("anvil_dumpState")).slice(2), "hex")));
    const sorted = (entries) => Object.fromEntries(entries.sort(([a], [b]) => (a < b ? -1 : 1)));
    const accounts = Object.entries(dump.accounts).map(([address, { balance, nonce, code, storage }]) => {
      const slots = Object.entries(storage).filter(([, value]) => BigInt(value) !== 0n);
      const words = slots.map(([slot, value]) => [pad(slot), pad(value)]);
      const contract = code === "0x" ? {} : { code, storage: sorted(words) };
      return [address, { balance, nonce: toHex(nonce), ...contract }];
    });
    return sorted(accounts.filter(([, { balance, nonce, code }]) => code || BigInt(balance) + BigInt(nonce) > 0n));
  }
}

async function listeningUrl(anvil) {
  for await (const line of createInterface({ input: anvil.stdout })) {
    const [, address] = line.match(/^Listening on (\S+)/) ?? [];
    if (address) return `http://${address}`;
  }
  throw new Error("anvil stopped before it listened");
}

async function build() {
  const options = `--host 127.0.0.1 --port 0 --chain-id ${CHAIN_ID} --number ${NUMBER} --timestamp ${TIMESTAMP}
    --hardfork cancun --accounts 0 --auto-impersonate --base-fee 0 --gas-price 0 --disable-min-priority-fee
    --disable-default-create2-deployer`;
  const anvil = spawn(ANVIL, options.split(/\s+/), { stdio: ["ignore", "pipe", "inherit"] });
  try {
    const chain = new Chain(await listeningUrl(anvil));
    anvil.stdout.resume();
    await populate(chain);
    const alloc = await chain.alloc();
    const genesis = { config: { chainId: CHAIN_ID }, number: toHex(NUMBER), timestamp: toHex(TIMESTAMP), alloc };
    return `${JSON.stringify(genesis, null, 2)}\n`;
  } finally {
    anvil.kill();
  }
}

const state = await build();
if (!process.argv.includes("--check")) {
  writeFileSync(OUTPUT, state);
} else if (readFileSync(OUTPUT, "utf8") !== state) {
  console.error(`${OUTPUT} is out of date: run node tests/tools/build-demo.mjs`);
  process.exitCode = 1;
}
