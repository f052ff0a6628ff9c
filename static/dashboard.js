/** Keeps the dashboard's figures fresh, without moving the reader's place. */

const REFRESH_MS = 15_000;

async function refresh() {
  const response = await fetch(location.href);
  if (response.redirected) return location.reload(); // the session has ended
  if (!response.ok) throw new Error(response.statusText);
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  for (const part of document.querySelectorAll("[data-live]")) {
    if (!part.querySelector(":focus")) part.replaceChildren(...(fresh.getElementById(part.id)?.childNodes ?? []));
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
