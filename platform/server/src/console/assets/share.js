// Spells out a new link in full. Behind a proxy, only the browser knows the server's public address.

const link = document.getElementById("link");
if (link instanceof HTMLAnchorElement) {
  link.textContent = link.href;
  document.querySelector("[data-copy]")?.setAttribute("data-copy", link.href);
}
