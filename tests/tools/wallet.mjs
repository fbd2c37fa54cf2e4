// A wallet for the tests, on viem: takes a plan's handover, and sends it to a local node. Prints the hash.
// Usage: node wallet.mjs RPC_URL HANDOVER_JSON
import assert from "node:assert/strict";
import { createWalletClient, encodeFunctionData, http, parseAbi, parseTransaction } from "viem";
import { mnemonicToAccount } from "viem/accounts";
import { anvil } from "viem/chains";

const account = mnemonicToAccount("test test test test test test test test test test test junk");
const client = createWalletClient({ account, chain: anvil, transport: http(process.argv[2]) });
const { format, payload } = JSON.parse(process.argv[3]);

function send(chainId, { from = account.address, to, data, value = 0, gas }) {
  assert.deepEqual([Number(chainId), from], [anvil.id, account.address]);
  return client.sendTransaction({ to, data, value: BigInt(value), gas: gas && BigInt(gas) });
}

const formats = {
  async rawTx(bytes) {
    return client.sendRawTransaction({ serializedTransaction: await account.signTransaction(parseTransaction(bytes)) });
  },
  erc681(link) {
    const [, to, chainId, name, query] = link.match(/^ethereum:(0x\w{40})@(\d+)(?:\/(\w+))?\?(.*)$/);
    const parameters = new URLSearchParams(query);
    const typed = [...parameters].filter(([key]) => !["value", "gasLimit"].includes(key));
    const abi = () => parseAbi([`function ${name}(${typed.map(([type]) => type)})`]);
    const data = name && encodeFunctionData({ abi: abi(), args: typed.map(([, value]) => value) });
    return send(chainId, { to, data, value: parameters.get("value") ?? 0, gas: parameters.get("gasLimit") });
  },
  async eip5792(request) {
    const [{ chainId, from, calls }] = request.params;
    // viem writes the same request for these calls.
    let own;
    const transport = () => ({ config: {}, request: async (asked) => ((own = asked), { id: "0x1" }) });
    const typed = calls.map((call) => ({ ...call, value: BigInt(call.value) }));
    await createWalletClient({ account: from, chain: anvil, transport }).sendCalls({ calls: typed });
    const written = JSON.parse(JSON.stringify(own));
    written.params[0].calls[0].value ??= "0x0";
    assert.deepEqual(request, written);
    return send(chainId, { from, ...calls[0] });
  },
  walletconnect({ chainId, request }) {
    assert.equal(chainId, `eip155:${anvil.id}`);
    return client.request(request);
  },
};

const hash = await formats[format](payload);
while (!(await client.request({ method: "eth_getTransactionReceipt", params: [hash] }))) {
  await new Promise((resolve) => setTimeout(resolve, 20));
}
console.log(hash);
