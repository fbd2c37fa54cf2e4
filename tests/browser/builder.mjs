// From an empty builder to a published agent's report.

import assert from "node:assert/strict";
import { builder, controls } from "./controls.mjs";
import { walk } from "./harness.mjs";

const DEMO_TOKEN = "0xde30000000000000000000000000000000000001";
const ALICE = "0xa11ce00000000000000000000000000000000001";

await walk(async ({ page, given, signIn, review, sees }) => {
  const { field, follow, press } = controls(page);
  const stack = builder(page);
  const ids = async () => [...(await stack.yaml()).matchAll(/^( *)- id: (\w+)/gm)].map(([, indent, id]) => `${indent.length} ${id}`);
  await signIn(given.key);
  await follow("Builder");
  await review("builder-start");
  await follow("Start from nothing");
  await sees("There are no steps");
  await review("builder-empty");

  await stack.fill("Name", "acme/holdings");
  await stack.press("Add an input");
  await stack.block("input address").fill("Name", "token");
  await stack.press("Add an input");
  await stack.block("input address").fill("Type", "address[]");
  await stack.block("input address").fill("Name", "wallets");

  await page.getByText("Pick a function from an ABI").press("Enter");
  await page.getByLabel("Paste an ABI").fill(JSON.stringify(given.abi));
  for (const signature of ["balanceOf(address account) view returns (uint256)", "symbol() view returns (string)"]) {
    await stack.choose("Function of the ABI", signature);
    await stack.press("Add the call");
  }
  await stack.choose("Block for the steps", "for_each");
  await stack.press("Add to the steps");
  await stack.block("step each").choose("Pick a reference for For each", "{{input.wallets}}");
  await stack.block("step each").fill("Max", "3");

  await stack.press("Move up: symbol");
  await stack.press("Move into the next block: balanceOf");
  assert.deepEqual(await ids(), ["2 symbol", "2 each", "6 balanceOf"]);
  await stack.press("Remove: each");
  assert.deepEqual(await ids(), ["2 symbol"]);
  await stack.press("Undo");
  await stack.head("step balanceOf").locator("summary").press("Enter");
  await stack.head("step each").locator("summary").press("Enter");
  const argument = "Pick a reference for Argument account";
  const offers = await stack.block("step balanceOf").offers(argument);
  assert.ok(offers.includes("{{symbol.value}}") && !offers.includes("{{each.value}}"), offers.join());
  await stack.block("step balanceOf").choose(argument, "{{item}}");

  await stack.press("Add a value");
  const value = stack.block("output value_1");
  assert.ok(!(await value.offers("Pick a reference for Value")).includes("{{balanceOf.value}}"), "it exists only in the loop");
  await value.choose("Pick a reference for Value", "{{each.value}}");
  await value.fill("Label", "Balances");
  await stack.block("step each").fill("Id", "balances");
  assert.match(await stack.yaml(), /value: "\{\{balances\.value\}\}"/);

  await sees("need 4 calls");
  await review("builder-problem");
  await stack.press("Use the least that the steps need");
  await sees("No problems");
  await field("local").check();
  await stack.settled();
  await stack.press("Draft a description");
  assert.match(await stack.yaml(), /^description: Shows balances\. Takes token and wallets\.$/m);

  await page.getByRole("textbox", { name: /^Token/ }).fill(DEMO_TOKEN);
  await page.getByRole("textbox", { name: /^Wallets/ }).fill(ALICE);
  await stack.press("Try it");
  assert.match(await field("result of symbol").innerText(), /"DEMO"/);
  assert.match(await field("result of balanceOf").innerText(), /"600000000000000000000000"/);
  await review("builder");

  await press("Publish");
  await sees("Version 1.0.0 is published");
  await page.getByRole("textbox", { name: /^Token/ }).fill(given.token);
  await page.getByRole("textbox", { name: /^Wallets/ }).fill("nobody");
  await page.getByRole("combobox", { name: "Network" }).selectOption("local");
  await press("Get a quote");
  await page.getByRole("alert").getByText("wallets").first().waitFor();
  await page.getByRole("textbox", { name: /^Wallets/ }).fill(given.wallet);
  await press("Get a quote");
  await sees("5 for the run");
  await review("agent-quote");
  await press("Run");
  await page.waitForURL("/runs/*");
  await sees("1000000000000000000000");
});
