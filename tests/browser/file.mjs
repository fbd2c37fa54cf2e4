// A report that is one file opens its evidence, and hashes it, with no server.

import { pathToFileURL } from "node:url";

import { walk } from "./harness.mjs";

await walk(async ({ page, given, review, sees }) => {
  await page.goto(pathToFileURL(given.report).href);
  await page.locator(".findings > li", { hasText: "calls itself" }).locator("a.cite").first().click();
  await sees("got the recorded hash");
  await page.locator("details[open] .decoded").getByText(given.shown).waitFor();
  await review("file");

  await page.goto(pathToFileURL(given.inspection).href);
  await sees("NOT as expected");
  await sees("Asset flows");
});
