// Writes the samples that the door's tests read, with viem as the independent source of bytes, senders and hashes.
import { writeFileSync } from "node:fs";
import { encodeFunctionData, hashTypedData, parseAbiItem, parseTransaction, serializeTransaction } from "viem";
import { privateKeyToAccount } from "viem/accounts";

const [sender, authority] = ["11", "22"].map((byte) => privateKeyToAccount(`0x${byte.repeat(32)}`));
const to = "0xC02aaA39b223FE8D0A0e5C4F27eAD9083C756Cc2";
const common = { to, nonce: 7, gas: 90000n, value: 123456789012345678901n, data: "0xd0e30db0" };
const caps = { chainId: 8453, maxFeePerGas: 30n, maxPriorityFeePerGas: 2n };
const accessList = [{ address: to, storageKeys: [`0x${"00".repeat(31)}05`] }];
const authorizationList = [await authority.signAuthorization({ address: to, chainId: 0, nonce: 3 })];
const requests = [
  { ...common, type: "legacy", gasPrice: 9n },
  { ...common, type: "legacy", chainId: 1, gasPrice: 9n },
  { ...common, type: "eip2930", chainId: 1, gasPrice: 9n, accessList },
  { ...common, ...caps, type: "eip1559", accessList },
  { ...common, ...caps, type: "eip4844", maxFeePerBlobGas: 4n, blobVersionedHashes: [`0x01${"ab".repeat(31)}`] },
  { ...common, ...caps, type: "eip7702", authorizationList },
];
const transactions = [];
for (const request of requests) {
  const signed = await sender.signTransaction(request);
  transactions.push({ request, unsigned: serializeTransaction(request), signed, parsed: parseTransaction(signed) });
}

const fields = (text) => text.split(",").map((field) => ({ type: field.split(" ")[0], name: field.split(" ")[1] }));
const typedData = {
  domain: { name: "Permit2", chainId: 1, verifyingContract: "0x000000000022D473030F116dDEE9F6B43aC78BA3" },
  types: {
    PermitBatch: fields("PermitDetails[] details,address spender,uint256 sigDeadline,int24 tick,bool open"),
    PermitDetails: fields("address token,uint160 amount,uint48 expiration,uint48 nonce"),
  },
  primaryType: "PermitBatch",
  message: {
    details: [{ token: to, amount: 2n ** 160n - 1n, expiration: 1, nonce: 0 }],
    spender: authority.address,
    sigDeadline: 2n ** 200n + 1n,
    tick: -8388608,
    open: false,
  },
};

const method = parseAbiItem("function act((address who, uint256[] sums) order, bool, string note, int8 step, bytes32[2] keys)");
const keys = ["01", "02"].map((byte) => `0x${byte.repeat(32)}`);
const builder = {
  contractMethod: { name: method.name, inputs: method.inputs.map((input) => ({ name: "", ...input })), payable: false },
  contractInputsValues: { order: `["${to}", [1, 123456789012345678901]]`, 1: "True", note: "[a]", step: "-3", keys: `[${keys}]` },
  encoded: encodeFunctionData({ abi: [method], args: [{ who: to, sums: [1n, common.value] }, true, "[a]", -3, keys] }),
};

const samples = {
  sender: sender.address,
  authority: authority.address,
  transactions,
  typedData,
  typedDataHash: hashTypedData(typedData),
  builder,
};
const text = JSON.stringify(samples, (_, value) => (typeof value === "bigint" ? value.toString() : value), 1);
writeFileSync(new URL("../../platform/transaction/tests/all/samples.json", import.meta.url), `${text}\n`);
