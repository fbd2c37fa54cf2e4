// One key submits a payment, a second approves it, and the node stands in for the wallet.

import assert from "node:assert/strict";
import { controls, rpc } from "./controls.mjs";
import { walk } from "./harness.mjs";

await walk(async ({ page, given, signIn, review, sees, open }) => {
  const assistant = await open();
  const [mine, theirs] = [controls(page), controls(assistant.page)];
  await assistant.signIn(given.assistant);
  await assistant.page.goto("/agents/acme/pay");
  for (const [name, value] of Object.entries(given.inputs)) {
    await assistant.page.getByRole("textbox", { name: new RegExp(`^${name}\\b`, "i") }).fill(value);
  }
  await assistant.page.getByRole("combobox", { name: "Network" }).selectOption("local");
  await theirs.press("Submit for approval");
  await assistant.sees("Someone else must approve it");
  assert.equal(await assistant.page.getByRole("button", { name: "Approve" }).count(), 0);

  await signIn(given.person);
  await mine.follow("Plans");
  await review("plans");
  await mine.follow(given.hostile);
  await sees("Your decision");
  await review("plan-titled");
  await mine.press("Reject");
  await sees("Rejected");

  await page.goto(assistant.page.url());
  for (const words of ["Simulated effects", 'loses 5 of "PERM"', given.data]) await sees(words);
  await review("plan");
  await mine.press("Approve");
  await sees("Approved by");

  await assistant.page.reload();
  await theirs.press("Start step 1");
  await assistant.sees("For your wallet");
  await assistant.review("plan-handover");
  const hash = await rpc(given.node, "eth_sendTransaction", [{ from: given.inputs.from, to: given.inputs.token, data: given.data }]);
  await rpc(given.node, "evm_mine", []);
  await assistant.page.getByLabel("Transaction hash").fill(hash);
  await theirs.press("Confirm step 1");
  await assistant.sees("Nothing is left to do");
});
