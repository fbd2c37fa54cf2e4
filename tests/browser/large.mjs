// A guest follows a slow run to its report, and a report with thousands of items stays a small page.

import assert from "node:assert/strict";

import { walk } from "./harness.mjs";

await walk(async ({ page, given, review, sees, signIn }) => {
  await page.goto("/");
  await page.getByLabel("Address, link or transaction").fill(`local:${given.account}`);
  await page.keyboard.press("Enter");
  await sees("Working on your report");
  await sees(/Reading: /);
  await review("progress");
  await fetch(given.release);
  await sees("What matters");

  await signIn(given.key);
  const started = performance.now();
  await page.goto(`/runs/${given.run}`);
  const milliseconds = Math.round(performance.now() - started);
  const elements = await page.locator("*").count();
  assert.ok(elements < 1000, `${elements} elements`);
  await page.getByRole("link", { name: /^\+[\d,]+ more$/ }).click();
  await page.getByRole("link", { name: "Next" }).click();
  await review("items");
  await page.getByRole("link", { name: "e150", exact: true }).click();
  await sees("got the recorded hash");
  return { milliseconds, elements };
});
