// An auditor searches evidence and refusals, downloads a bundle, and verifies it and a forgery.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";

import { walk } from "./harness.mjs";

await walk(async ({ page, given, signIn, review, sees }) => {
  const follow = (name) => page.locator("main").getByRole("link", { name, exact: true }).click();
  async function search(label, text) {
    await page.getByLabel(label, { exact: true }).fill(text);
    await page.keyboard.press("Enter");
    await page.waitForURL((url) => [...url.searchParams.values()].includes(text));
  }

  await page.goto("/audit");
  await signIn(given.key);
  await sees(given.logKey);
  await review("audit");
  await search("Reply's SHA-256", "nonsense");
  await sees("is not a SHA-256 hash");
  await search("Reply's SHA-256", "0".repeat(64));
  await sees("Nothing fits");
  await search("Reply's SHA-256", given.item.sha256);
  await follow(given.item.id);
  await sees("got the recorded hash");

  await page.goto("/audit");
  await follow("Refusals");
  await search("Rule", "address_scope");
  await sees(given.refused);
  await review("refusals");

  await page.getByRole("link", { name: /^Run …/ }).click();
  await sees("Could not be checked");
  await page.locator(".model").getByText(given.shown).waitFor();
  await review("report-partial");
  const [download] = await Promise.all([page.waitForEvent("download"), follow("Download the bundle")]);
  const bundle = readFileSync(await download.path(), "utf8");

  await page.goto("/audit");
  await follow("Verify a bundle");
  await page.waitForLoadState();
  const dataTransfer = await page.evaluateHandle((text) => {
    const dragged = new globalThis.DataTransfer();
    dragged.items.add(new File([text], "bundle.json"));
    return dragged;
  }, bundle);
  await page.dispatchEvent(".drop", "drop", { dataTransfer });
  await sees("Verified: the bundle is intact");
  await review("verify");

  const forged = JSON.parse(bundle);
  forged.items.find(({ id }) => id === "e1").body += " ";
  const choose = (text) => page.setInputFiles("[type=file]", { name: "bundle.json", mimeType: "application/json", buffer: Buffer.from(text) });
  await choose(JSON.stringify(forged));
  await sees("item e1 was changed");
  assert.equal(await page.getByText("the bundle is intact").count(), 0);

  await choose(given.foreign.bundle);
  await sees("from the log's operator");
  await page.getByLabel("Key to trust").fill(given.foreign.key);
  await page.keyboard.press("Enter");
  await sees("Verified: the bundle is intact");
});
