// Sends a chosen or dropped bundle to be verified, and shows the verdict.

import { post } from "./request.js";

const form = /** @type {HTMLFormElement} */ (document.getElementById("verify"));
const verdict = /** @type {HTMLElement} */ (document.getElementById("verdict"));
const zone = /** @type {HTMLElement} */ (form.querySelector(".drop"));
const chooser = /** @type {HTMLInputElement} */ (form.elements.namedItem("bundle"));
const key = /** @type {HTMLInputElement} */ (form.elements.namedItem("key"));
let latest = 0;

/**
 * @param {string} tone
 * @param {string} words
 */
function say(tone, words) {
  verdict.replaceChildren(Object.assign(document.createElement("p"), { className: `notice ${tone}`, textContent: words }));
}

async function verify() {
  const file = chooser.files?.[0];
  const attempt = ++latest;
  if (!file) return verdict.replaceChildren();
  if (file.size > Number(form.dataset.limit)) {
    return say("warn", "This file is too large to verify here. Use “inquest verify” on the command line.");
  }
  say("neutral", "Checking the signature and the hashes, then replaying the run…");
  try {
    const response = await post(`${form.action}?${new URLSearchParams({ key: key.value })}`, file);
    if (!response.ok || response.redirected) throw new Error(`status ${response.status}`);
    const markup = await response.text();
    // A slow verdict on an earlier file must not pass for this one's. The server has escaped the bundle's text.
    if (attempt === latest) verdict.innerHTML = markup;
  } catch {
    if (attempt === latest) say("warn", "There is no verdict: the server did not take the file. Reload the page and try again.");
  }
}

chooser.addEventListener("change", verify);
form.addEventListener("submit", (event) => {
  event.preventDefault();
  verify();
});
zone.addEventListener("dragover", (event) => {
  event.preventDefault();
  zone.classList.add("over");
});
zone.addEventListener("dragleave", () => zone.classList.remove("over"));
zone.addEventListener("drop", (event) => {
  event.preventDefault();
  zone.classList.remove("over");
  chooser.files = event.dataTransfer?.files ?? null;
  verify();
});
