// A new user signs in, gets a report by keyboard, opens its evidence, compares, shares, and inspects a transaction.

import assert from "node:assert/strict";

import { walk } from "./harness.mjs";

await walk(async ({ page, given, signIn, review, sees, open }) => {
  const press = (name) => page.getByRole("button", { name }).click();
  async function ask(subject) {
    await page.goto("/");
    await page.getByLabel("Network", { exact: true }).selectOption("local");
    await page.getByLabel("Address, link or transaction").fill(subject);
    await page.keyboard.press("Enter");
  }

  await page.goto("/");
  await sees("No key yet?");
  await review("sign-in");
  await signIn(given.key);
  await sees("No runs yet");

  await ask("0x1234");
  await sees("cut off");
  assert.equal(await page.getByLabel("Address, link or transaction").inputValue(), "0x1234");

  await ask(given.token);
  await sees("What matters");
  await sees(given.shown);
  await review("report-hostile");
  const report = page.url();

  await page.locator(".findings > li", { hasText: "calls itself" }).locator("a.cite").first().focus();
  await page.keyboard.press("Enter");
  await sees("got the recorded hash");
  await sees(given.shown);
  await sees("It was given, in the input");
  await sees("One provider said so");
  await review("evidence");

  await page.route("**/raw", (route) => route.fulfill({ body: "changed on the way" }));
  await page.reload();
  await sees("The hash does not match");
  await page.unroute("**/raw");
  await page.route("**/raw", (route) => route.fulfill({ status: 303, headers: { location: "/sign-in" } }));
  await page.reload();
  await sees("could not hash the reply");
  await page.unroute("**/raw");

  await page.goto(report);
  await press("Create a link");
  await sees("shown only this once");
  await review("link");
  const link = await page.locator("#link").getAttribute("href");
  const stranger = await open({ javaScriptEnabled: false });
  await stranger.page.goto(link);
  await stranger.page.locator("a.cite").first().click();
  await stranger.sees("The reply, decoded");
  assert.equal((await stranger.page.request.get(`${link}/bundle`)).status(), 200);
  await stranger.page.goto(report);
  await stranger.sees("No key yet?");
  await page.getByRole("link", { name: "Back to the report" }).click();
  await press("Revoke");
  await page.getByRole("button", { name: "Revoke" }).waitFor({ state: "detached" });
  for (const path of ["", "/bundle", "/evidence/e1/raw"]) {
    assert.equal((await stranger.page.request.get(link + path)).status(), 404);
  }

  await ask(given.account);
  await sees("What matters");
  const call = { jsonrpc: "2.0", id: 1, method: "anvil_setCode", params: [given.account, "0x6001"] };
  for (const request of [call, { ...call, method: "evm_mine", params: [] }]) {
    await fetch(given.node, { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(request) });
  }
  await ask(given.account);
  await press("Show what changed");
  await sees("went from eoa to contract");
  await review("compare");

  await page.goto("/");
  await page.getByText("Options").click();
  await page.getByLabel("Merkle proofs").check();
  await page.getByLabel("Address, link or transaction").fill(`local:${given.token}`);
  await press("Get a report");
  await page.locator(".findings > li", { hasText: "A contract holding" }).locator("a.cite").last().click();
  await sees("Merkle proofs tie");

  await page.goto("/runs/01900000-0000-7000-8000-000000000000");
  await sees("sign in with the account that made the run");
  await review("error");

  await ask(given.transaction);
  await sees("Nothing was broadcast");
  await sees("Transaction from 0x");
  await page.locator(".flow .bad", { hasText: "Loses 1.5" }).waitFor();
  await page.locator(".flow .good", { hasText: given.account }).waitFor();

  await page.goto("/");
  await review("home");
  await press("Upgradeable token");
  await sees("Who controls it");
  assert.equal(await page.locator(".graph li li li .node", { hasText: "Private key" }).count(), 3);
  await page.locator(".graph .node", { hasText: "Safe, 2 of 3" }).waitFor();
  assert.equal(await page.locator(".shares rect").first().getAttribute("width"), "25%");
  await review("report");
  await page.locator("a.cite", { hasText: "e10" }).first().click();
  await sees("The account 0xde300000000000000000000000000000000000c1");

  await page.goto("/");
  await press("A token transfer");
  await page.locator(".calls li", { hasText: "DELEGATECALL" }).getByText("transfer", { exact: true }).waitFor();
  await review("transaction");

  await page.goto("/");
  await press("Solana multisig");
  await page.locator(".graph .node", { hasText: /Squads multisig, \d of \d, / }).waitFor();

  await press("Sign out");
  await page.goto(report);
  await sees("No key yet?");
});
