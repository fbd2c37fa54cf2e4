// Brings a part of the page in line with a newer copy. Elements stay where they are, so focus and clicks are not lost.

/**
 * What the user can change of an element.
 * @param {Element} element
 * @returns {string | boolean | undefined}
 */
function stateOf(element) {
  if (element instanceof HTMLDetailsElement) return element.open;
  if (element instanceof HTMLInputElement) return element.type === "checkbox" ? element.checked : element.value;
  if (element instanceof HTMLTextAreaElement || element instanceof HTMLSelectElement) return element.value;
  return undefined;
}

/**
 * @param {Element} element
 * @param {string | boolean} state
 */
function setState(element, state) {
  const key = element instanceof HTMLDetailsElement ? "open" : typeof state === "boolean" ? "checked" : "value";
  if (stateOf(element) !== state) Object.assign(element, { [key]: state });
}

/**
 * The state of every control, to tell later which ones the user has changed since.
 * @param {Element} root
 */
export function snapshot(root) {
  return new Map([...root.querySelectorAll("input, textarea, select, details")].map((it) => [it, stateOf(it)]));
}

/**
 * @param {Element} old
 * @param {Element} fresh Is taken apart.
 * @param {ReturnType<typeof snapshot>} sent What `fresh` was made from.
 */
export function morph(old, fresh, sent) {
  const isChanged = sent.has(old) && sent.get(old) !== stateOf(old);
  const isUsersOwn = old.matches("details:not(.block > *), .adder > select") && old.getAttribute("name") === fresh.getAttribute("name");
  const state = isChanged || isUsersOwn ? stateOf(old) : stateOf(fresh);

  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);

  // A picker's options are filled in by the page, and a text area's content is its state.
  if (!fresh.matches(".picker, textarea")) {
    const [olds, freshes] = [[...old.childNodes], [...fresh.childNodes]];
    olds.slice(freshes.length).forEach((node) => node.remove());
    freshes.forEach((node, place) => {
      const twin = olds[place];
      if (!twin) old.append(node);
      else if (twin instanceof Element && node instanceof Element && twin.tagName === node.tagName) morph(twin, node, sent);
      else if (!twin.isEqualNode(node)) twin.replaceWith(node);
    });
  }
  if (state !== undefined) setState(old, state);
  if (old instanceof HTMLSelectElement && old.selectedIndex < 0) old.selectedIndex = 0;
}
