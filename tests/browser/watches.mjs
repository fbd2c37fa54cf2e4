// A destination is verified, a watch is set, and the chain changes under it.

import { readFileSync } from "node:fs";
import { controls, rpc } from "./controls.mjs";
import { walk } from "./harness.mjs";

await walk(async ({ page, given, signIn, review, sees }) => {
  const { field, follow, press } = controls(page);
  await signIn(given.key);
  await follow("Watches");
  await sees("Nothing is watched yet");
  await follow("Destinations");
  await field("Address").fill("https://hooks.example.com/in");
  await press("Add and send a code");
  const secret = await page.getByText(/^whsec_/).innerText();
  await review("destinations");
  await field("The code that it was sent").fill("wrong");
  await press("Verify");
  await sees("send a new code");
  await field("The code that it was sent").fill(JSON.parse(readFileSync(given.inbox, "utf8")).data.code);
  await press("Verify");
  await page.getByText("Verified", { exact: true }).waitFor();

  await follow("New watch");
  await page.getByRole("combobox", { name: "Agent" }).selectOption("acme/probe");
  await press("Use this agent");
  await sees("What acme/probe watches");
  await page.getByRole("textbox", { name: /^Subject/ }).fill(given.token);
  await page.getByRole("combobox", { name: "Network" }).selectOption("local");
  await page.getByRole("textbox", { name: /^Name/ }).fill("The token's ether");
  await review("watch-new");
  await press("Set the watch");
  await sees("First report");

  await rpc(given.node, "anvil_setBalance", [given.token, "0x1"]);
  await rpc(given.node, "evm_mine", []);
  await press("Check now");
  await sees("Something changed");
  await sees("<img id=injected");
  while (!(await page.getByText("Delivered").isVisible())) await page.reload();
  await review("watch");
  await press("Pause");
  await sees("Save and resume");
  await follow("Watches");
  await sees("Paused");
  await review("watches");
  return secret;
});
