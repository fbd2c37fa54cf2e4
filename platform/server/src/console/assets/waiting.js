// Shows a page again once what it waits for has happened.

const LOOK_EVERY_MS = 1000;

async function isWaiting() {
  const response = await fetch(location.href);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  return page.querySelector("[data-waiting]") !== null;
}

async function look() {
  if (await isWaiting().catch(() => true)) setTimeout(look, LOOK_EVERY_MS);
  else location.reload();
}

if (document.querySelector("[data-waiting]")) setTimeout(look, LOOK_EVERY_MS / 2);
