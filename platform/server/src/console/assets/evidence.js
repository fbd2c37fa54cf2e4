// Hashes a reply's exact bytes in the browser, so that the page's word need not be taken for it.

/** @param {HTMLElement} check The element that holds the recorded hash. */
async function recompute(check) {
  const { sha256 } = check.dataset;
  const bytes = check.closest(".split")?.querySelector("[data-reply]")?.getAttribute("href") ?? "";
  /** @type {(tone: string, words: string) => void} */
  const say = (tone, words) => {
    check.className = `notice ${tone}`;
    check.textContent = words;
  };
  try {
    const response = await fetch(bytes);
    // A session that has ended leads to the sign-in page, whose hash says nothing of the reply.
    if (!response.ok || response.redirected) throw new Error(`status ${response.status}`);
    const body = await response.arrayBuffer();
    const digest = new Uint8Array(await crypto.subtle.digest("SHA-256", body));
    const hash = Array.from(digest, (byte) => byte.toString(16).padStart(2, "0")).join("");
    if (hash === sha256) say("good", `Your browser hashed the reply's ${body.byteLength.toLocaleString("en")} bytes, and got the recorded hash.`);
    else say("bad", `The hash does not match: your browser got ${hash}. Do not rely on this reply.`);
  } catch {
    say("warn", "Your browser could not hash the reply. Reload the page, or download the reply and hash it yourself.");
  }
}

for (const check of document.querySelectorAll("[data-sha256]")) {
  if (!(check instanceof HTMLElement)) continue;
  const folded = check.closest("details");
  if (folded && !folded.open) folded.addEventListener("toggle", () => recompute(check), { once: true });
  else recompute(check);
}

// In a report that is one file, a citation leads to a folded item further down.
function unfold() {
  const item = document.getElementById(location.hash.slice(1));
  if (item instanceof HTMLDetailsElement) item.open = true;
}
addEventListener("hashchange", unfold);
unfold();
