// Resolves each token's proxy with WhatsABI and calls five getters with viem, in a process that has seen the token.
// Prints, for each, the milliseconds in turn and all at once, and the supply.
// Usage: node whatsabi.mjs RPC_URL TOKEN...
import { whatsabi } from "@shazow/whatsabi";
import { createPublicClient, http, parseAbi } from "viem";

const abi = parseAbi([
  "function totalSupply() view returns (uint256)",
  "function name() view returns (string)",
  "function symbol() view returns (string)",
  "function decimals() view returns (uint8)",
  "function owner() view returns (address)",
]);
const [url, ...tokens] = process.argv.slice(2);
const provider = createPublicClient({ ccipRead: false, transport: http(url, { retryCount: 0 }) });

const resolve = (address) => whatsabi.autoload(address, { provider, abiLoader: false, signatureLookup: false, followProxies: true });
// A token need not have them all.
const get = (address) => Promise.allSettled(abi.map(({ name }) => provider.readContract({ address, abi, functionName: name })));

async function time(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

const results = [];
for (const token of tokens) {
  const together = () => Promise.all([resolve(token), get(token)]);
  const [, [supply]] = await together();
  results.push({
    in_turn: await time(() => resolve(token).then(() => get(token))),
    at_once: await time(together),
    supply: supply.value?.toString(),
  });
}
console.log(JSON.stringify(results));
