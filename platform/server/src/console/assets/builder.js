// Sends the builder's form after each change, and updates the page in place. Without this, its buttons do the same.

import { morph, snapshot } from "./morph.js";
import { post } from "./request.js";

const TYPING_PAUSE_MS = 400;
const SAVED = "builder";
/** The fields that change the declaration, or what is offered for it. */
const LIVE = /^(set:|list:|input-name:|source$|abi$)/;

const form = /** @type {HTMLFormElement} */ (document.getElementById("builder"));
const source = /** @type {HTMLTextAreaElement} */ (form.querySelector("textarea[name=source]"));
const undo = /** @type {HTMLButtonElement} */ (form.querySelector(".undo"));
/** Each text that the server has answered with, the present one last. */
const texts = [source.value];
let queue = Promise.resolve();
let [waiting, pause] = [0, 0];

/**
 * Requests go one at a time, since each starts from the answer to the last.
 * @param {string} act
 * @param {HTMLElement | null} [button]
 */
function send(act, button) {
  clearTimeout(pause);
  waiting += 1;
  form.setAttribute("aria-busy", "true");
  queue = queue
    .then(() => exchange(act, button))
    .catch(() => say("The server did not answer. Your changes are still here: press Check to try again."))
    .finally(() => form.setAttribute("aria-busy", String((waiting -= 1) > 0)));
}

/**
 * @param {string} act
 * @param {HTMLElement | null} [button]
 */
async function exchange(act, button) {
  const body = new URLSearchParams([...new FormData(form)].map(([name, value]) => [name, String(value)]));
  body.set("act", act);
  for (const details of form.querySelectorAll(".block > details[open]")) {
    body.append("open", `${details.parentElement?.dataset.noun} ${details.querySelector("input")?.value}`);
  }
  const [sent, verb] = [snapshot(form), button?.title];
  button?.setAttribute("aria-busy", "true");
  const response = await post("/builder/edit", body.toString(), "application/x-www-form-urlencoded").finally(() =>
    button?.removeAttribute("aria-busy"),
  );
  if (response.ok && new URL(response.url).pathname.startsWith("/agents/")) return location.assign(response.url);
  if (response.headers.get("content-type") === "application/problem+json") {
    return say(`The server refused: ${(await response.json()).detail}. Your changes are still here: press Check to try again.`);
  }

  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const fresh = page.getElementById("builder");
  if (!fresh) {
    const otherwise = response.redirected ? "You are signed out." : `The server answered with status ${response.status}.`;
    const cause = page.querySelector("[role=alert]")?.textContent ?? otherwise;
    return say(`${cause} Copy the YAML before you leave this page.`);
  }
  fresh.setAttribute("aria-busy", "true");
  morph(form, fresh, sent);
  if (texts.at(-1) !== source.value) texts.push(source.value);
  undo.disabled = texts.length < 2;
  sessionStorage.setItem(SAVED, JSON.stringify([location.search, source.value]));

  const arrived = form.querySelector("[autofocus]");
  const sameButton = verb && arrived?.closest(".block")?.querySelector(`:scope > .tools > [title="${verb}"]:enabled`);
  const target = sameButton || arrived;
  if (target instanceof HTMLElement) target.focus();
}

/** @param {string} words */
function say(words) {
  const notice = Object.assign(document.createElement("div"), { className: "notice bad", role: "alert", textContent: words });
  form.querySelector(".toast")?.replaceChildren(notice);
}

/** @param {Event} event */
function pickerOf({ target }) {
  return target instanceof HTMLSelectElement && target.dataset.offers ? target : null;
}

/**
 * A picker gets its options only when it is used: a long agent has thousands of them.
 * @param {Event} event
 */
function fillPicker(event) {
  const picker = pickerOf(event);
  if (!picker) return;
  const offers = document.getElementById(picker.dataset.offers ?? "")?.querySelectorAll("option") ?? [];
  const options = [...offers].map(({ value, text }) => new Option(text ? `${value}  (${text})` : value, value));
  picker.length = 1;
  picker.append(...options);
}

/** @param {HTMLSelectElement} picker */
function pick(picker) {
  const field = picker.previousElementSibling;
  if (!(field instanceof HTMLInputElement || field instanceof HTMLTextAreaElement) || !picker.value) return;
  const isReplaced = picker.dataset.offers === "functions" || /^(\{\{[^{}]*\}\}|\[\]|true)$/.test(field.value);
  const wasUsed = field.dataset.caret !== undefined;
  const [start, end] = wasUsed ? [field.selectionStart ?? 0, field.selectionEnd ?? 0] : [field.value.length, field.value.length];
  field.setRangeText(picker.value, isReplaced ? 0 : start, isReplaced ? field.value.length : end, "end");
  picker.value = "";
  field.focus();
  send("check");
}

form.addEventListener("submit", (event) => {
  const button = event.submitter;
  if (!(button instanceof HTMLButtonElement)) return;
  // A download leaves the page as it is, so it must not leave the button waiting either.
  if ("leaves" in button.dataset) return event.stopPropagation();
  event.preventDefault();
  if (button.ariaBusy !== "true") send(button.value, button);
});

form.addEventListener("change", (event) => {
  const picker = pickerOf(event);
  if (picker) pick(picker);
  else if (event.target instanceof Element && LIVE.test(event.target.getAttribute("name") ?? "")) send("check");
});

form.addEventListener("input", ({ target }) => {
  if (!(target instanceof HTMLTextAreaElement) || !["source", "abi"].includes(target.name)) return;
  clearTimeout(pause);
  pause = setTimeout(() => send("check"), TYPING_PAUSE_MS);
});

undo.addEventListener("click", async () => {
  await queue;
  if (texts.length < 2) return;
  texts.pop();
  source.value = texts.at(-1) ?? "";
  send("check");
});

form.addEventListener("focusin", fillPicker);
form.addEventListener("pointerdown", fillPicker);
form.addEventListener("focusout", ({ target }) => {
  if (target instanceof HTMLElement && target.matches(".entry > :first-child")) target.dataset.caret = "";
});

form.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || !(event.target instanceof HTMLInputElement) || !event.target.closest(".trial")) return;
  event.preventDefault();
  form.requestSubmit(form.querySelector("button[value=try]"));
});

// A step is dragged by its head, and dropped before another step or at the end of a list.

let dragged = "";

/** @param {DragEvent} event */
function landingOf({ target }) {
  const landing = target instanceof Element ? target.closest(".adder[data-list], .block[data-noun=step]") : null;
  if (!dragged || !(landing instanceof HTMLElement)) return null;
  const pointer = landing.dataset.pointer ?? `${landing.dataset.list}/end`;
  return `${pointer}/`.startsWith(`${dragged}/`) ? null : { landing, place: pointer.replace(/\/(\w+)$/, " $1") };
}

/** @param {HTMLElement} [landing] */
function mark(landing) {
  form.querySelector(".landing")?.classList.remove("landing");
  landing?.classList.add("landing");
}

form.addEventListener("dragstart", ({ target }) => {
  dragged = (target instanceof Element && target.matches("summary") && target.closest("li")?.dataset.pointer) || "";
});
form.addEventListener("dragover", (event) => {
  const found = landingOf(event);
  mark(found?.landing);
  if (found) event.preventDefault();
});
form.addEventListener("drop", (event) => {
  const found = landingOf(event);
  if (!found) return;
  event.preventDefault();
  send(`move ${dragged} ${found.place}`);
});
form.addEventListener("dragend", () => {
  dragged = "";
  mark();
});

// A reload or the Back button brings the work back. A link starts afresh.
const [arrival] = /** @type {PerformanceNavigationTiming[]} */ (performance.getEntriesByType("navigation"));
const [address, saved] = JSON.parse(sessionStorage.getItem(SAVED) ?? "[]");
if (arrival?.type === "navigate") sessionStorage.removeItem(SAVED);
else if (address === location.search && saved !== source.value) {
  source.value = saved;
  send("check");
}
document.body.classList.add("scripted");
