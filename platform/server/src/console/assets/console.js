// What every page gets: copy buttons, and forms that are sent once.

const COPIED_FOR_MS = 1500;

for (const button of document.querySelectorAll("button")) {
  if (button.dataset.copy === undefined || !navigator.clipboard) continue;
  button.hidden = false;
  button.addEventListener("click", async () => {
    button.textContent = await navigator.clipboard.writeText(button.dataset.copy ?? "").then(
      () => "Copied",
      () => "Not copied",
    );
    setTimeout(() => (button.textContent = "Copy"), COPIED_FOR_MS);
  });
}

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (event.defaultPrevented || !(form instanceof HTMLFormElement) || form.method !== "post") return;
  if (form.querySelector("[aria-busy=true]")) event.preventDefault();
  else (event.submitter ?? form.querySelector("button"))?.setAttribute("aria-busy", "true");
});

// The Back button can bring a page back as it was left.
addEventListener("pageshow", () => {
  document.querySelectorAll("button[aria-busy]").forEach((button) => button.removeAttribute("aria-busy"));
});

// The box on the home page takes several lines, but Enter sends it.
document.querySelector(".ask")?.querySelector("textarea")?.addEventListener("keydown", function (event) {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  this.form?.requestSubmit();
});
