// Compiles the router that `evm.trade` puts into its simulations, from Router.sol to router.hex beside it.
// With `--check`, writes nothing and fails if the committed file differs.

import { readFileSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import solc from "solc";

const SOURCE = fileURLToPath(new URL("../../platform/evm/src/trade/Router.sol", import.meta.url));
const OUTPUT = fileURLToPath(new URL("../../platform/evm/src/trade/router.hex", import.meta.url));
const settings = {
  // Old enough for any block that has a pool.
  evmVersion: "istanbul",
  viaIR: true,
  optimizer: { enabled: true, runs: 1 },
  metadata: { appendCBOR: false },
  outputSelection: { "Router.sol": { Router: ["evm.deployedBytecode.object"] } },
};

const sources = { "Router.sol": { content: readFileSync(SOURCE, "utf8") } };
const output = JSON.parse(solc.compile(JSON.stringify({ language: "Solidity", sources, settings })));
const errors = (output.errors ?? []).filter((error) => error.severity === "error");
if (errors.length > 0) throw new Error(errors.map((error) => error.formattedMessage).join("\n"));

const code = output.contracts["Router.sol"].Router.evm.deployedBytecode.object;
if (!process.argv.includes("--check")) {
  writeFileSync(OUTPUT, code);
} else if (readFileSync(OUTPUT, "utf8") !== code) {
  console.error(`${OUTPUT} is out of date: run node tests/tools/build-router.mjs`);
  process.exitCode = 1;
}
