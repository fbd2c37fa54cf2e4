// Drives Chromium through the console. A Rust test starts the server and the nodes, and says where they are.

import assert from "node:assert/strict";
import { existsSync, mkdirSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { delimiter, join } from "node:path";

const require = createRequire(new URL("../tools/", import.meta.url));
const { chromium } = require("playwright-core");
const AXE = readFileSync(require.resolve("axe-core/axe.min.js"), "utf8");

const FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"];
const DESKTOP = { viewport: { width: 1280, height: 800 }, colorScheme: "light", suffix: "" };
const PHONE = { viewport: { width: 375, height: 740 }, colorScheme: "dark", suffix: "-phone" };
const PATIENCE_MS = 40_000;

function findChromium() {
  const candidates = process.env.PATH.split(delimiter).map((folder) => join(folder, "chromium"));
  return process.env.INQUEST_CHROMIUM ?? candidates.find(existsSync) ?? assert.fail("install Chromium, as tests/run does");
}

/** Runs `steps` in a new browser, and prints what they return. */
export async function walk(steps) {
  const { url, given } = JSON.parse(readFileSync(process.argv[2], "utf8"));
  const browser = await chromium.launch({ executablePath: findChromium(), args: FLAGS });
  const faults = [];

  /** A page in a browser profile of its own. */
  async function open(options = {}) {
    const context = await browser.newContext({ baseURL: url, viewport: DESKTOP.viewport, ...options });
    context.setDefaultTimeout(PATIENCE_MS);
    const page = await context.newPage();
    page.on("pageerror", (error) => faults.push(`script error: ${error.message}`));
    page.on("dialog", (dialog) => faults.push(`dialog: ${dialog.message()}`) && dialog.dismiss());
    page.on("console", (line) => /Content Security Policy/i.test(line.text()) && faults.push(line.text()));
    page.on("request", (request) => {
      if (![`${url}/`, "file:", "data:", "blob:"].some((own) => request.url().startsWith(own))) faults.push(`request to ${request.url()}`);
    });
    return { page, ...helpers(page) };
  }

  const first = await open();
  try {
    const result = await steps({ ...first, given, open });
    assert.deepEqual(faults, []);
    console.log(JSON.stringify(result ?? null));
  } catch (error) {
    console.error(`At ${first.page.url()}:\n${(await first.page.innerText("body")).slice(0, 1500)}\n${faults.join("\n")}`);
    throw error;
  } finally {
    await browser.close();
  }
}

function helpers(page) {
  async function signIn(key) {
    if (!page.url().includes("/sign-in")) await page.goto("/sign-in");
    await page.getByLabel("Key").fill(key);
    await page.keyboard.press("Enter");
    await page.getByRole("button", { name: "Sign out" }).waitFor();
  }

  const sees = (text) => page.locator("main").getByText(text).filter({ visible: true }).first().waitFor();

  /** Holds the page to what every page owes its users, at both widths and in both schemes. */
  async function review(name) {
    await page.waitForLoadState();
    assert.equal(await page.locator("#injected").count(), 0, `${name}: a stranger's markup became an element`);
    assert.doesNotMatch(await page.content(), /[\u202a-\u202e\u2066-\u2069]/, `${name}: a bidirectional character is not spelt out`);
    await page.evaluate(AXE);
    for (const { viewport, colorScheme, suffix } of [PHONE, DESKTOP]) {
      await page.setViewportSize(viewport);
      await page.emulateMedia({ colorScheme });
      const folder = process.env.INQUEST_SCREENSHOTS;
      if (folder) {
        mkdirSync(folder, { recursive: true });
        await page.screenshot({ path: join(folder, `${name}${suffix}.png`), fullPage: true, caret: "initial" });
      }
      const { violations } = await page.evaluate(() => globalThis.axe.run({ resultTypes: ["violations"], preload: false }));
      const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
      assert.deepEqual(serious.map(({ id, nodes }) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`), [], `${name}${suffix}`);
      const width = await page.evaluate(() => globalThis.document.documentElement.scrollWidth);
      assert.ok(width <= viewport.width, `${name}${suffix} is ${width} pixels wide`);
    }
  }

  return { signIn, sees, review };
}
