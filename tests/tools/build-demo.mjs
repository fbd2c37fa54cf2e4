// Writes the state of the `demo` network from the contracts in tests/contracts/demo.
// With `--check`, writes nothing and fails if the committed file differs.

import { spawn } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { gunzipSync } from "node:zlib";
import {
  concat,
  encodeDeployData,
  encodeFunctionData,
  getCreate2Address,
  keccak256,
  maxUint256,
  pad,
  parseEther,
  toHex,
} from "viem";
import { compile } from "./compile.mjs";

const ANVIL = fileURLToPath(new URL("node_modules/@foundry-rs/anvil-linux-amd64/bin/anvil", import.meta.url));
const OUTPUT = fileURLToPath(new URL("../../platform/snapshot/data/demo.json", import.meta.url));
const CHAIN_ID = 7357001;
const NUMBER = 1000;
/** Each transaction takes a block, and all of them come before the snapshot's own. */
const FIRST_NUMBER = 900;
const TIMESTAMP = Date.UTC(2026, 0, 1) / 1000;

const ALICE = "0xa11ce00000000000000000000000000000000001";
const BOB = "0xb0b0000000000000000000000000000000000002";
const CAROL = "0xca20100000000000000000000000000000000003";
const DAVE = "0xda7e000000000000000000000000000000000004";
const MALLORY = "0xbad0000000000000000000000000000000000005";
const BURN = "0x000000000000000000000000000000000000dead";

const contractAt = (last) => `0xde30${last.padStart(36, "0")}`;
const [DEMO_TOKEN, CLEAN_TOKEN, HONEYPOT, UPGRADEABLE_TOKEN] = ["1", "2", "3", "4"].map(contractAt);
const [TOKEN_CODE, MULTISIG, MULTISIG_CODE] = ["c1", "c2", "c3"].map(contractAt);
// policies/data/markets.toml lists these three.
const [WRAPPED_ETHER, FACTORY, ROUTER] = ["e0", "e1", "e2"].map(contractAt);

const SUPPLY = parseEther("1000000");
const UNISWAP_V2_CODE_HASH = "0x96e8ac4277198ff8b6f785478aa9a39f403cb768dd02cbee326c3e7da348845f";

/** Each pool lies where Uniswap V2 would put it, so that its address can be derived. */
function poolOf(token) {
  const salt = keccak256(concat([token, WRAPPED_ETHER]));
  return getCreate2Address({ from: FACTORY, salt, bytecodeHash: UNISWAP_V2_CODE_HASH });
}

/** Gives out percentages of a token's supply, and funds its pool with ether and a percentage. */
async function launch(chain, founder, token, { holders, pooled, ether, sharesTo }) {
  const [pool, wei] = [poolOf(token), parseEther(ether)];
  await chain.deploy(founder, pool, "DemoPool", [token, WRAPPED_ETHER]);
  for (const [holder, percent] of Object.entries({ [pool]: pooled, ...holders })) {
    await chain.send(founder, token, "DemoToken", "transfer", [holder, (SUPPLY * percent) / 100n]);
  }
  await chain.fund(founder, wei);
  await chain.send(founder, WRAPPED_ETHER, "DemoWrappedEther", "deposit", [], wei);
  await chain.send(founder, WRAPPED_ETHER, "DemoWrappedEther", "transfer", [pool, wei]);
  await chain.send(founder, pool, "DemoPool", "mint", [sharesTo]);
}

/** What the demo network holds. */
async function populate(chain) {
  await chain.deploy(DAVE, WRAPPED_ETHER, "DemoWrappedEther");

  await chain.deploy(ALICE, DEMO_TOKEN, "DemoToken", ["Demo Token", "DEMO", SUPPLY]);
  await launch(chain, ALICE, DEMO_TOKEN, { holders: { [BOB]: 5n }, pooled: 35n, ether: "10", sharesTo: ALICE });

  await chain.deploy(BOB, CLEAN_TOKEN, "DemoCleanToken", [SUPPLY]);
  const spread = { [BURN]: 10n, [ALICE]: 2n, [CAROL]: 3n, [DAVE]: 1n };
  await launch(chain, BOB, CLEAN_TOKEN, { holders: spread, pooled: 80n, ether: "50", sharesTo: BURN });

  await chain.deploy(MALLORY, HONEYPOT, "DemoHoneypot", [SUPPLY, poolOf(HONEYPOT)]);
  const victims = { [ALICE]: 1n, [DAVE]: 4n };
  await launch(chain, MALLORY, HONEYPOT, { holders: victims, pooled: 50n, ether: "5", sharesTo: MALLORY });

  await chain.deploy(CAROL, MULTISIG_CODE, "DemoMultisig");
  await chain.deploy(CAROL, MULTISIG, "DemoMultisigProxy", [MULTISIG_CODE]);
  await chain.send(CAROL, MULTISIG, "DemoMultisig", "setup", [[BOB, CAROL, DAVE], 2n]);
  await chain.deploy(CAROL, TOKEN_CODE, "DemoTaxedToken");
  await chain.deploy(CAROL, UPGRADEABLE_TOKEN, "DemoProxy", [TOKEN_CODE, MULTISIG]);
  const start = [MULTISIG, CAROL, SUPPLY, poolOf(UPGRADEABLE_TOKEN)];
  await chain.send(CAROL, UPGRADEABLE_TOKEN, "DemoTaxedToken", "initialize", start);
  const team = { [MULTISIG]: 25n, [ALICE]: 3n, [BOB]: 6n };
  await launch(chain, CAROL, UPGRADEABLE_TOKEN, { holders: team, pooled: 60n, ether: "25", sharesTo: MULTISIG });

  const pools = [DEMO_TOKEN, CLEAN_TOKEN, HONEYPOT, UPGRADEABLE_TOKEN].map(poolOf);
  await chain.deploy(DAVE, FACTORY, "DemoFactory", [pools]);
  await chain.deploy(DAVE, ROUTER, "DemoRouter", [FACTORY]);

  await chain.send(ALICE, DEMO_TOKEN, "DemoToken", "approve", [ROUTER, maxUint256]);
  await chain.send(ALICE, CLEAN_TOKEN, "DemoToken", "approve", [MALLORY, 1n]);
  await chain.fund(ALICE, parseEther("12.5"));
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

  /** Every event, with the fields that Inquest reads. */
  async logs() {
    if (Number(await this.rpc("eth_blockNumber")) >= NUMBER) throw new Error("lower FIRST_NUMBER");
    const logs = await this.rpc("eth_getLogs", { fromBlock: toHex(FIRST_NUMBER) });
    const fields = ["address", "topics", "data", "blockNumber", "blockHash", "transactionHash", "logIndex"];
    return logs.map((log) => Object.fromEntries(fields.map((field) => [field, log[field]])));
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
  const options = `--host 127.0.0.1 --port 0 --chain-id ${CHAIN_ID} --number ${FIRST_NUMBER} --timestamp ${TIMESTAMP}
    --hardfork cancun --accounts 0 --auto-impersonate --base-fee 0 --gas-price 0 --disable-min-priority-fee
    --disable-default-create2-deployer`;
  const anvil = spawn(ANVIL, options.split(/\s+/), { stdio: ["ignore", "pipe", "inherit"] });
  try {
    const chain = new Chain(await listeningUrl(anvil));
    anvil.stdout.resume();
    await populate(chain);
    const block = { config: { chainId: CHAIN_ID }, number: toHex(NUMBER), timestamp: toHex(TIMESTAMP) };
    return `${JSON.stringify({ ...block, alloc: await chain.alloc(), logs: await chain.logs() }, null, 1)}\n`;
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
