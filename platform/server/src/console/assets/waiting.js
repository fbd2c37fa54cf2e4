// Shows a page again once what it waits for has happened.

const LOOK_EVERY_MS = 1000;

async function isWaiting() {
  const response = await fetch(location.href);
  // The server is busy or away for a moment, which ends nothing.
  if (response.status === 429 || response.status >= 500) return true;
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  return page.querySelector("[data-waiting]") !== null;
}

async function look() {
  if (await isWaiting().catch(() => true)) setTimeout(look, LOOK_EVERY_MS);
  // A reload would send the form again that led to this page.
  else location.replace(location.pathname + location.search);
}

if (document.querySelector("[data-waiting]")) setTimeout(look, LOOK_EVERY_MS / 2);
