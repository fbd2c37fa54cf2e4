/**
 * Posts to the console, with the token that shows that the request comes from its own page.
 * @param {string} url
 * @param {string | Blob} body
 * @param {string} [contentType]
 * @returns {Promise<Response>}
 */
export function post(url, body, contentType = "application/json") {
  const token = document.querySelector("meta[name=csrf-token]")?.getAttribute("content") ?? "";
  return fetch(url, { method: "POST", body, headers: { "content-type": contentType, "x-csrf-token": token } });
}
