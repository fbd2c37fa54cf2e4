// An admin makes an account and credits it. Its user sees the credits, and revokes the key.

import assert from "node:assert/strict";
import { controls } from "./controls.mjs";
import { walk } from "./harness.mjs";

await walk(async ({ page, given, signIn, review, sees, open }) => {
  const { follow, press } = controls(page);
  await signIn(given.admin);
  await follow("local");
  await sees("All accounts");
  await review("account-admin");
  await page.getByRole("textbox", { name: /^Name/ }).fill("acme");
  await press("Make the account");
  const key = await page.getByText(/^inq_/).innerText();
  await page.getByLabel("Credits to add").fill("1500");
  await press("Change the balance");
  await sees("+1,500");

  const user = await open();
  await user.signIn(key);
  await user.page.goto("/account?name=local");
  await user.sees("Not allowed");
  await user.page.goto("/account");
  await user.sees("1,500");
  assert.equal(await user.page.getByRole("button", { name: "Make a key" }).count(), 0);
  await user.page.getByText("Revoke it", { exact: true }).press("Enter");
  await user.review("account");
  await controls(user.page).press("Revoke for good");
  await user.page.waitForURL(/sign-in/);
  return key;
});
