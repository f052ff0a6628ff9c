/** Who is at the door. */

import { randomKey } from "./api.js";
import { withStorage } from "./outbox.js";
import { settings } from "./page.js";

const MIN_SCREEN_PX = 900;

/**
 * The body that finds or makes this person's visit.
 * @returns {Record<string, string | null>}
 */
export function entry() {
  const query = new URLSearchParams(location.search);
  const key = query.get("preview");
  const fromLink = Object.entries(settings.parameters).map(([field, name]) => [field, query.get(name)?.trim() || null]);
  return { browser: browserName(key === null && !settings.demo), key, ...Object.fromEntries(fromLink) };
}

export function isDesktop() {
  return (
    Math.max(screen.width, screen.height, innerWidth) >= MIN_SCREEN_PX &&
    matchMedia("(any-pointer: fine), (pointer: none)").matches
  );
}

/**
 * A random name that outlives a reload, even where storage is blocked.
 * @param {boolean} lasting Whether other tabs share it. A preview starts afresh in each.
 * @returns {string}
 */
function browserName(lasting) {
  const key = `howfar-browser/${settings.study}`;
  const name = history.state?.browser ?? (lasting ? withStorage(() => localStorage.getItem(key)) : null) ?? randomKey();
  if (lasting) withStorage(() => localStorage.setItem(key, name));
  history.replaceState({ ...history.state, browser: name }, "");
  return name;
}
