// Compiles tests/contracts/**/*.sol into target/contracts/NAME.json: `{abi, creation, runtime}`.
// A file is compiled again only when it, a file that it imports, or the compiler has changed.

import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join, posix } from "node:path";
import { fileURLToPath } from "node:url";

const require = createRequire(import.meta.url);
const SOURCES = fileURLToPath(new URL("../contracts", import.meta.url));
const OUTPUT = fileURLToPath(new URL("../../target/contracts", import.meta.url));
const SETTINGS = {
  evmVersion: "cancun",
  optimizer: { enabled: true, runs: 200 },
  // Without a hash of the source in the code, editing a comment leaves the demo state as it is.
  metadata: { bytecodeHash: "none" },
};

/** Adds `file` and all that it imports to `sources`. A path that is not ours names an npm package. */
function gather(file, sources = {}) {
  if (file in sources) return sources;
  const own = join(SOURCES, file);
  const content = readFileSync(existsSync(own) ? own : require.resolve(file), "utf8");
  sources[file] = { content };
  for (const [, path] of content.matchAll(/^import\s[^"';]*["']([^"']+)["']/gm)) {
    gather(path.startsWith(".") ? posix.join(posix.dirname(file), path) : path, sources);
  }
  return sources;
}

/** Several test processes may compile at once, and none may read half a file. */
function writeWhole(path, text) {
  const draft = `${path}.${process.pid}`;
  writeFileSync(draft, text);
  renameSync(draft, path);
}

function compileFile(file) {
  const outputSelection = { [file]: { "*": ["abi", "evm.bytecode.object", "evm.deployedBytecode.object"] } };
  const settings = { ...SETTINGS, outputSelection };
  const input = JSON.stringify({ language: "Solidity", sources: gather(file), settings });
  const hash = createHash("sha256").update(require("solc/package.json").version).update(input).digest("hex");
  const cached = join(OUTPUT, "cache", `${hash}.json`);
  if (!existsSync(cached)) {
    const output = JSON.parse(require("solc").compile(input));
    const errors = (output.errors ?? []).filter((error) => error.severity === "error");
    if (errors.length > 0) throw new Error(errors.map((error) => error.formattedMessage).join("\n"));
    writeWhole(cached, JSON.stringify(output.contracts?.[file] ?? {}));
  }
  return JSON.parse(readFileSync(cached, "utf8"));
}

/** Compiles every contract, and returns them by name. */
export function compile() {
  mkdirSync(join(OUTPUT, "cache"), { recursive: true });
  const contracts = new Map();
  const files = readdirSync(SOURCES, { recursive: true }).filter((file) => file.endsWith(".sol"));
  for (const file of files.sort()) {
    for (const [name, { abi, evm }] of Object.entries(compileFile(file))) {
      if (contracts.has(name)) throw new Error(`${file}: another file has a contract named ${name}`);
      const contract = { abi, creation: `0x${evm.bytecode.object}`, runtime: `0x${evm.deployedBytecode.object}` };
      contracts.set(name, contract);
      writeWhole(join(OUTPUT, `${name}.json`), JSON.stringify(contract));
    }
  }
  return contracts;
}

if (process.argv[1] === fileURLToPath(import.meta.url)) compile();
