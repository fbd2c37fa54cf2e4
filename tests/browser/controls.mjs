// Ways to use the console's forms, and the node behind it.

/** Finds controls by their exact names, within a page or a part of it. */
export function controls(scope) {
  const field = (name) => scope.getByLabel(name, { exact: true });
  return {
    field,
    press: (name) => scope.getByRole("button", { name, exact: true }).press("Enter"),
    follow: (name) => scope.getByRole("link", { name }).first().press("Enter"),
  };
}

/** The same for the builder, where each change waits for the server's answer. */
export function builder(page) {
  const settled = () => page.locator("#builder:not([aria-busy=true])").waitFor();
  const within = (scope) => {
    const { field, press } = controls(scope);
    return {
      press: (name) => press(name).then(settled),
      fill: (name, text) => field(name).fill(text).then(() => field(name).blur()).then(settled),
      choose: (name, value) => field(name).focus().then(() => field(name).selectOption(value)).then(settled),
      offers: (name) => field(name).focus().then(() => field(name).locator("option").evaluateAll((all) => all.map((it) => it.value))),
    };
  };
  const head = (name) => page.getByRole("listitem", { name, exact: true }).locator("> details");
  return {
    ...within(page),
    settled,
    head,
    block: (name) => within(head(name)),
    yaml: () => page.getByRole("textbox", { name: "YAML" }).inputValue(),
  };
}

/** Asks the test's own node. */
export async function rpc(node, method, params) {
  const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method, params });
  const { result, error } = await (await fetch(node, { method: "POST", headers: { "content-type": "application/json" }, body })).json();
  if (error) throw new Error(error.message);
  return result;
}
