// The catalogue, a stranger's agent, and a template in both of the builder's views.

import assert from "node:assert/strict";
import { builder, controls } from "./controls.mjs";
import { walk } from "./harness.mjs";

const DEMO_TOKEN = "0xde30000000000000000000000000000000000001";

await walk(async ({ page, given, signIn, review, sees, open }) => {
  const { field, follow, press } = controls(page);
  const stack = builder(page);
  await signIn(given.key);
  await follow("Agents");
  await sees(given.hostile);
  await review("agents");
  await field("Search the agents").fill("no such thing");
  await press("Search");
  await sees("No agent matches");

  await page.goto("/agents?q=ODD+stranger");
  await follow("stranger/odd");
  for (const words of ["What changed since", "may read more than", "It cannot sign or broadcast", "evm.account@1"]) await sees(words);
  await page.getByRole("textbox", { name: /^Subject/ }).fill(DEMO_TOKEN);
  await press("Run");
  await sees("the operator's AI model");
  await review("agent-consent");
  await page.getByLabel("This version may send my inputs").check();
  await press("Run");
  await sees("AI-assisted analysis");

  await page.goto("/agents/stranger/odd");
  await follow("Copy to the builder");
  await page.getByRole("textbox", { name: /^Subject/ }).fill(DEMO_TOKEN);
  await stack.press("Try it");
  await stack.press("Draft a description");
  await sees("AI model drafted");
  assert.match(await stack.yaml(), /^description: "?It is .*img/m);
  await stack.press("Try it");
  await review("builder-copy");

  await page.goto("/agents?q=owner+holds");
  await follow("owner-share");
  await stack.press("Try it");
  assert.match(await field("result of share").innerText(), /"60(\.00)?"/);
  await review("builder-template");
  await stack.head("step held").locator("summary").dragTo(stack.head("step supply").locator("summary"));
  await stack.settled();
  assert.match(await stack.yaml(), /# This step refers to `owner`.*\n {2}- id: held\n[^]*- id: supply/);

  const yaml = page.getByRole("textbox", { name: "YAML" });
  const written = (await stack.yaml()).replaceAll("supply.", "total.").replace("id: supply", "id: total");
  await yaml.fill("steps: [");
  await sees("The blocks cannot be drawn");
  await yaml.fill(written);
  await stack.head("step total").waitFor();
  await stack.settled();
  await page.reload();
  await stack.head("step total").waitFor();
  assert.equal(await stack.yaml(), written);

  await page.route("**/builder/edit", (route) =>
    route.fulfill({ status: 429, contentType: "application/problem+json", json: { detail: "too many requests" } }),
  );
  await stack.press("Check");
  await sees("The server refused: too many requests");
  await page.unroute("**/builder/edit");

  const drafts = () => page.evaluate(() => globalThis.sessionStorage.length);
  assert.equal(await drafts(), 1);
  await page.getByRole("button", { name: "Sign out" }).click();
  await sees("No key yet?");
  assert.equal(await drafts(), 0);

  const bare = await open({ javaScriptEnabled: false });
  await bare.signIn(given.key);
  await bare.page.goto("/builder/edit?template=treasury");
  await bare.page.getByLabel("Version", { exact: true }).fill("2.0.0");
  await controls(bare.page).press("Publish");
  await bare.sees("Version 2.0.0 is published");
  await controls(bare.page).follow("Edit as a new version");
  assert.equal(await bare.page.getByLabel("Version", { exact: true }).inputValue(), "2.1.0");
});
