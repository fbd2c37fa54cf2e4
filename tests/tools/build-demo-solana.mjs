// Writes the state of the `demo-solana` network. With `--check`, fails if the committed file differs.
// @ts-check
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";

const OUTPUT = new URL("../../platform/snapshot/data/demo-solana.json", import.meta.url);
const BASE58 = "123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz";

const SYSTEM_PROGRAM = "11111111111111111111111111111111";
const TOKEN_PROGRAM = "TokenkegQfeZyiNwAJbNbGKPFXCWuBvf9Ss623VQ5DA";
const TOKEN_2022_PROGRAM = "TokenzQdBNbLqP5VEhdkAS6EPFLC1PHnBqCXEpPxuEb";

// The last digits of the two wallets put them on the ed25519 curve, as a real wallet's address is.
const ADDRESSES = {
  wallet: "DemoUser11111111111111111111111111111111113",
  issuer: "DemoAdmin1111111111111111111111111111111111",
  fixedMint: "DemoFixed1111111111111111111111111111111111",
  mint: "DemoMint11111111111111111111111111111111111",
  tokenAccount: "DemoTokenAccount111111111111111111111111111",
};

const EXTENSION = { transferFeeConfig: 1, permanentDelegate: 12, metadataPointer: 18, tokenMetadata: 19 };
/** Token-2022 pads a mint to the size of a token account, and then marks it as a mint. */
const TOKEN_ACCOUNT_SIZE = 165;
const MINT_MARK = 1;

/** A little-endian unsigned integer. @param {number} size @param {number | bigint} value */
function uint(size, value) {
  const bytes = Buffer.alloc(8);
  bytes.writeBigUInt64LE(BigInt(value));
  return bytes.subarray(0, size);
}

/** The bytes of an address that does not start with `1`. @param {string} address */
function key(address) {
  const digits = [...address].map((character) => BASE58.indexOf(character));
  const number = digits.reduce((sum, digit) => sum * 58n + BigInt(digit), 0n);
  if (digits.includes(-1) || number < 1n << 248n || number >= 1n << 256n) {
    throw new Error(`${address} is not 32 bytes in base58`);
  }
  return Buffer.from(number.toString(16).padStart(64, "0"), "hex");
}

/** @param {string | null} address */
const optionalKey = (address) => (address ? Buffer.concat([uint(4, 1), key(address)]) : Buffer.alloc(36));

/** @param {string} text */
const string = (text) => Buffer.concat([uint(4, Buffer.byteLength(text)), Buffer.from(text)]);

/** @param {number} type @param {Buffer[]} fields */
function extension(type, ...fields) {
  const value = Buffer.concat(fields);
  return Buffer.concat([uint(2, type), uint(2, value.length), value]);
}

/** @param {{ authority: string | null, supply: bigint, decimals: number, extensions?: Buffer[] }} mint */
function mintData({ authority, supply, decimals, extensions }) {
  const initialised = uint(1, 1);
  const base = [optionalKey(authority), uint(8, supply), uint(1, decimals), initialised, optionalKey(authority)];
  if (!extensions) return Buffer.concat(base);
  return Buffer.concat([Buffer.concat(base, TOKEN_ACCOUNT_SIZE), uint(1, MINT_MARK), ...extensions]);
}

/** With no delegate or close authority. @param {string} mint @param {string} owner @param {bigint} amount */
function tokenAccountData(mint, owner, amount) {
  const initialised = uint(1, 1);
  return Buffer.concat([key(mint), key(owner), uint(8, amount), optionalKey(null), initialised], TOKEN_ACCOUNT_SIZE);
}

/** @param {string} pubkey @param {string} owner @param {number} lamports @param {Buffer} data */
function account(pubkey, owner, lamports, data = Buffer.alloc(0)) {
  key(pubkey);
  const encoded = [data.toString("base64"), "base64"];
  return { pubkey, account: { lamports, data: encoded, owner, executable: false, rentEpoch: 0, space: data.length } };
}

const { wallet, issuer, fixedMint, mint, tokenAccount } = ADDRESSES;
/** From epoch 0: at most 5,000 tokens, and 250 basis points. */
const fee = Buffer.concat([uint(8, 0), uint(8, 5_000_000_000n), uint(2, 250)]);
const extensions = [
  extension(EXTENSION.transferFeeConfig, key(issuer), key(issuer), uint(8, 0), fee, fee),
  extension(EXTENSION.permanentDelegate, key(issuer)),
  extension(EXTENSION.metadataPointer, Buffer.alloc(32), key(mint)),
  extension(
    EXTENSION.tokenMetadata,
    key(issuer),
    key(mint),
    ...["Demo Dollar", "DEMO", "https://example.com/demo.json"].map(string),
    uint(4, 0),
  ),
];
const accounts = [
  account(wallet, SYSTEM_PROGRAM, 1_500_000_000),
  account(issuer, SYSTEM_PROGRAM, 20_000_000_000),
  account(fixedMint, TOKEN_PROGRAM, 1_461_600, mintData({ authority: null, supply: 21n * 10n ** 15n, decimals: 9 })),
  account(mint, TOKEN_2022_PROGRAM, 5_000_000, mintData({ authority: issuer, supply: 10n ** 12n, decimals: 6, extensions })),
  account(tokenAccount, TOKEN_PROGRAM, 2_039_280, tokenAccountData(fixedMint, wallet, 250n * 10n ** 9n)),
];
const text = `${JSON.stringify(accounts, null, 2)}\n`;

if (!parseArgs({ options: { check: { type: "boolean" } } }).values.check) {
  mkdirSync(new URL(".", OUTPUT), { recursive: true });
  writeFileSync(OUTPUT, text);
} else if (readFileSync(OUTPUT, "utf8") !== text) {
  console.error(`${fileURLToPath(OUTPUT)} differs from what this script builds; run it without --check`);
  process.exit(1);
}
for (const [name, address] of Object.entries(ADDRESSES)) console.log(`${name.padEnd(13)}${address}`);
