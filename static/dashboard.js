/** Keeps the dashboard's figures fresh, without moving the reader's focus or scroll position. */

import { timeout } from "./timeout.js";

const REFRESH_MS = 15_000;
const TIMEOUT_MS = 12_000;

async function refresh() {
  const response = await fetch(location.href, { signal: timeout(TIMEOUT_MS) });
  if (response.redirected || response.status === 404) return location.reload(); // the session, or the person, is gone
  if (!response.ok) throw new Error(response.statusText);
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  for (const part of document.querySelectorAll("[data-live]")) {
    const focused = part.querySelector(":focus");
    part.replaceChildren(...(fresh.getElementById(part.id)?.childNodes ?? []));
    if (!focused) continue;
    const same = [...part.querySelectorAll(focused.tagName)].find((each) => each.textContent === focused.textContent);
    if (same instanceof HTMLElement) same.focus({ preventScroll: true });
  }
}

setInterval(async () => {
  if (document.hidden) return;
  const failed = await refresh().then(
    () => false,
    () => true,
  );
  document.getElementById("stale")?.toggleAttribute("hidden", !failed);
}, REFRESH_MS);
