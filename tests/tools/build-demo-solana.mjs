// Writes the state of the `demo-solana` network. With `--check`, fails if the committed file differs.
// @ts-check
import { createHash } from "node:crypto";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";

const OUTPUT = new URL("../../platform/snapshot/data/demo-solana.json", import.meta.url);
const BASE58 = "123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz";

const SYSTEM_PROGRAM = "11111111111111111111111111111111";
const TOKEN_PROGRAM = "TokenkegQfeZyiNwAJbNbGKPFXCWuBvf9Ss623VQ5DA";
const TOKEN_2022_PROGRAM = "TokenzQdBNbLqP5VEhdkAS6EPFLC1PHnBqCXEpPxuEb";
const LOADER = "BPFLoaderUpgradeab1e11111111111111111111111";
const METAPLEX = "metaqbxxUerdq28cj1RbAWkYQm3ybzjb6a8bt518x1s";
const PUMP = "6EF8rrecthR5Dkzon8Nwu78hRvfCKubJ14M5uBEwF6P";
const PUMP_SWAP = "pAMMBay6oceH9fJKBRHGP5D4bD4sWpmSwMn52FMfXEA";
const RAYDIUM_CPMM = "CPMMoo8L3F4NbTegBCKVNunggL7H1ZpdTHKxQB5qKP1C";
const SQUADS = "SQDS4ep65T869zMMBKyuUq6aD6EgTu8psMjkvj52pCf";
const WRAPPED_SOL = "So11111111111111111111111111111111111111112";
const INCINERATOR = "1nc1nerator11111111111111111111111111111111";

// The last digits of the two wallets put them on the ed25519 curve, as a real wallet's address is.
const ADDRESSES = {
  wallet: "DemoUser11111111111111111111111111111111113",
  issuer: "DemoAdmin1111111111111111111111111111111111",
  fixedMint: "DemoFixed1111111111111111111111111111111111",
  mint: "DemoMint11111111111111111111111111111111111",
  tokenAccount: "DemoTokenAccount111111111111111111111111111",
  governedMint: "DemoGoverned1111111111111111111111111111111",
  squad: "DemoSquad1111111111111111111111111111111111",
  program: "DemoProgram11111111111111111111111111111111",
  stake: "DemoStake1111111111111111111111111111111111",
  nonce: "DemoNonce1111111111111111111111111111111111",
  lookupTable: "DemoLookup111111111111111111111111111111111",
};

const EXTENSION = { transferFeeConfig: 1, transferFeeAmount: 2, permanentDelegate: 12, metadataPointer: 18, tokenMetadata: 19 };
/** Token-2022 pads a mint to the size of a token account, and then marks it as a mint. */
const TOKEN_ACCOUNT_SIZE = 165;
const MINT_MARK = 1;
const ACCOUNT_MARK = 2;
const SOL = 10n ** 9n;
const RENT = 10_000_000;

/** A little-endian unsigned integer. @param {number} size @param {number | bigint} value */
function uint(size, value) {
  const bytes = Buffer.alloc(8);
  bytes.writeBigUInt64LE(BigInt(value));
  return bytes.subarray(0, size);
}

/** The bytes of an address. @param {string} address */
function key(address) {
  const digits = [...address].map((character) => BASE58.indexOf(character));
  const number = digits.reduce((sum, digit) => sum * 58n + BigInt(digit), 0n);
  if (digits.includes(-1) || base58(number) !== address) {
    throw new Error(`${address} is not 32 bytes in base58`);
  }
  return Buffer.from(number.toString(16).padStart(64, "0"), "hex");
}

/** @param {bigint} number */
function base58(number) {
  let digits = "";
  for (let rest = number; rest > 0n; rest /= 58n) digits = BASE58[Number(rest % 58n)] + digits;
  const leadingZeros = 32 - Math.ceil(number.toString(16).length / 2);
  return leadingZeros < 0 ? "" : "1".repeat(leadingZeros) + digits;
}

/** @param {Buffer} bytes */
const toNumber = (bytes) => BigInt(`0x${bytes.toString("hex")}`);

/** @param {(string | Buffer)[]} parts */
const sha256 = (...parts) => parts.reduce((hash, part) => hash.update(part), createHash("sha256")).digest();

/** Whether x² = (y² - 1) / (d·y² + 1) has a root, by Euler's criterion. @param {Buffer} bytes */
function isOnCurve(bytes) {
  const prime = 2n ** 255n - 19n;
  const square = (toNumber(Buffer.from(bytes).reverse()) % 2n ** 255n) ** 2n;
  let [base, power] = [(square - 1n) * (121666n - 121665n * square) * 121666n, 1n];
  for (let exponent = (prime - 1n) / 2n; exponent > 0n; exponent >>= 1n) {
    if (exponent & 1n) power = (power * base) % prime;
    base = (base * base) % prime;
  }
  return (power + prime) % prime !== prime - 1n;
}

/** The first hash on the curve, or off it. @param {boolean} onCurve @param {(count: number) => Buffer} hash */
function search(onCurve, hash) {
  let count = 255;
  while (isOnCurve(hash(count)) !== onCurve) count -= 1;
  return base58(toNumber(hash(count)));
}

/** A program's address. @param {string} program @param {(string | Buffer)[]} seeds */
const derive = (program, ...seeds) =>
  search(false, (bump) => sha256(...seeds, uint(1, bump), key(program), "ProgramDerivedAddress"));

/** An address that looks like a key's, though nobody has the key. @param {string} name */
const named = (name) => search(true, (count) => sha256(name, uint(1, count)));

/** The first bytes of an Anchor program's account. @param {string} name */
const tag = (name) => sha256(`account:${name}`).subarray(0, 8);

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

/** @param {string} pubkey @param {string} owner @param {number} lamports @param {Buffer[]} fields */
function account(pubkey, owner, lamports, ...fields) {
  key(pubkey);
  const data = Buffer.concat(fields);
  const [encoded, executable] = [[data.toString("base64"), "base64"], pubkey === ADDRESSES.program];
  return { pubkey, account: { lamports, data: encoded, owner, executable, rentEpoch: 0, space: data.length } };
}

/** A token account. A delegate may spend any amount. @param {string} pubkey @param {string} mint @param {string} owner @param {bigint} amount @param {string | null} delegate */
function holding(pubkey, mint, owner, amount, delegate = null) {
  const [initialised, notNative, allowance] = [uint(1, 1), Buffer.alloc(12), uint(8, delegate ? 2n ** 64n - 1n : 0)];
  const fields = [key(mint), key(owner), uint(8, amount), optionalKey(delegate), initialised, notNative, allowance];
  const base = Buffer.concat(fields, TOKEN_ACCOUNT_SIZE);
  if (mint !== ADDRESSES.mint) return account(pubkey, TOKEN_PROGRAM, 2_039_280, base);
  const withheld = extension(EXTENSION.transferFeeAmount, uint(8, 0));
  return account(pubkey, TOKEN_2022_PROGRAM, RENT, base, uint(1, ACCOUNT_MARK), withheld);
}

/** @param {string} pubkey @param {string | null} authority @param {bigint} supply */
const plainMint = (pubkey, authority, supply) =>
  account(pubkey, TOKEN_PROGRAM, 1_461_600, mintData({ authority, supply, decimals: 9 }));

/** With no royalty or creators. @param {string} mint @param {string} name @param {string} symbol @param {boolean} isMutable */
function metaplex(mint, name, symbol, isMutable) {
  const fields = [uint(1, 4), key(ADDRESSES.issuer), key(mint), ...[name, symbol, ""].map(string), Buffer.alloc(4)];
  return account(derive(METAPLEX, "metadata", key(METAPLEX), key(mint)), METAPLEX, RENT, ...fields, uint(1, +isMutable));
}

const { wallet, issuer, fixedMint, mint, tokenAccount, governedMint, squad, program, stake, nonce, lookupTable } = ADDRESSES;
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

/** The fixed mint finished its curve, and its pool's shares were burnt. */
function graduation() {
  const creator = derive(PUMP, "pool-authority", key(fixedMint));
  const pool = derive(PUMP_SWAP, "pool", uint(2, 0), key(creator), key(fixedMint), key(WRAPPED_SOL));
  const [shares, tokens, sol] = ["shares", "tokens", "sol"].map((part) => named(`PumpSwap ${part}`));
  const keys = [creator, fixedMint, WRAPPED_SOL, shares, tokens, sol].map(key);
  const complete = uint(1, 1);
  return [
    account(derive(PUMP, "bonding-curve", key(fixedMint)), PUMP, RENT, tag("BondingCurve"), Buffer.alloc(40), complete),
    account(pool, PUMP_SWAP, RENT, tag("Pool"), Buffer.alloc(3), ...keys, uint(8, 100n * SOL)),
    plainMint(shares, pool, 0n),
    holding(tokens, fixedMint, pool, 14_700_000n * SOL),
    holding(sol, WRAPPED_SOL, pool, 85n * SOL),
  ];
}

/** The issuer burnt a fifth of this pool's shares, and kept the rest. */
function issuersPool() {
  const config = derive(RAYDIUM_CPMM, "amm_config", uint(2, 0));
  const owner = derive(RAYDIUM_CPMM, "vault_and_lp_mint_auth_seed");
  const [shares, tokens, sol] = ["shares", "tokens", "sol"].map((part) => named(`Raydium ${part}`));
  // The mint's bytes sort before wrapped SOL's.
  const pool = derive(RAYDIUM_CPMM, "pool", key(config), key(mint), key(WRAPPED_SOL));
  const keys = [config, issuer, tokens, sol, shares, mint, WRAPPED_SOL, TOKEN_2022_PROGRAM, TOKEN_PROGRAM].map(key);
  const state = Buffer.concat([tag("PoolState"), ...keys, Buffer.alloc(37), uint(8, 100n * SOL)], 637);
  return [
    account(pool, RAYDIUM_CPMM, RENT, state),
    plainMint(shares, owner, 80n * SOL),
    holding(named("the issuer's shares"), shares, issuer, 80n * SOL),
    holding(tokens, mint, owner, 300_000_000_000n),
    holding(sol, WRAPPED_SOL, owner, 40n * SOL),
  ];
}

/** A token multisig and a Squads multisig with a time lock of a day, each of two out of three. */
function multisigs() {
  const [signers, multisig] = [[wallet, issuer, named("a third signer")].map(key), named("a token multisig")];
  const members = signers.flatMap((signer) => [signer, uint(1, 7)]);
  const rules = [Buffer.alloc(64), uint(2, 2), uint(4, 86_400), Buffer.alloc(18), uint(4, signers.length)];
  return [
    account(multisig, TOKEN_PROGRAM, RENT, Buffer.concat([Buffer.from([2, signers.length, 1]), ...signers], 355)),
    plainMint(governedMint, multisig, 0n),
    metaplex(governedMint, "Demo Governed", "GOV", true),
    account(squad, SQUADS, RENT, tag("Multisig"), ...rules, ...members),
  ];
}

function nativeAccounts() {
  const [programData, never] = [derive(LOADER, key(program)), uint(8, 2n ** 64n - 1n)];
  const meta = [uint(8, 2_282_880), key(issuer), key(wallet), Buffer.alloc(48)];
  const delegation = [key(named("a validator")), uint(8, 10n * SOL), uint(8, 900), never];
  const stakeState = Buffer.concat([uint(4, 2), ...meta, ...delegation], 200);
  const table = [uint(4, 1), never, Buffer.alloc(9), uint(1, 1), key(issuer), uint(2, 0), key(mint), key(fixedMint)];
  return [
    account(program, LOADER, RENT, uint(4, 2), key(programData)),
    account(programData, LOADER, RENT, uint(4, 3), uint(8, 431_000_000), uint(1, 1), key(issuer)),
    account(stake, "Stake11111111111111111111111111111111111111", 10_002_282_880, stakeState),
    account(nonce, SYSTEM_PROGRAM, RENT, uint(4, 1), uint(4, 1), key(issuer), sha256("a nonce"), uint(8, 5000)),
    account(lookupTable, "AddressLookupTab1e1111111111111111111111111", RENT, ...table),
  ];
}

const accounts = [
  account(wallet, SYSTEM_PROGRAM, 1_500_000_000),
  account(issuer, SYSTEM_PROGRAM, 20_000_000_000),
  plainMint(fixedMint, null, 21_000_000n * SOL),
  metaplex(fixedMint, "Demo Fixed", "FIX", false),
  account(mint, TOKEN_2022_PROGRAM, 5_000_000, mintData({ authority: issuer, supply: 10n ** 12n, decimals: 6, extensions })),
  holding(tokenAccount, fixedMint, wallet, 250n * SOL),
  holding(named("the issuer's first account"), fixedMint, issuer, 3_000_000n * SOL),
  holding(named("the issuer's second account"), fixedMint, issuer, 1_199_750n * SOL),
  holding(named("burnt tokens"), fixedMint, INCINERATOR, 2_100_000n * SOL),
  holding(named("the wallet's dollars"), mint, wallet, 1_000_000_000n, issuer),
  holding(named("the issuer's dollars"), mint, issuer, 699_000_000_000n),
  ...graduation(),
  ...issuersPool(),
  ...multisigs(),
  ...nativeAccounts(),
];
const text = `${JSON.stringify(accounts, null, 2)}\n`;

if (!parseArgs({ options: { check: { type: "boolean" } } }).values.check) {
  mkdirSync(new URL(".", OUTPUT), { recursive: true });
  writeFileSync(OUTPUT, text);
} else if (readFileSync(OUTPUT, "utf8") !== text) {
  console.error(`${fileURLToPath(OUTPUT)} differs from what this script builds; run it without --check`);
  process.exit(1);
}
for (const [name, address] of Object.entries(ADDRESSES)) console.log(`${name.padEnd(14)}${address}`);
