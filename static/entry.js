/** Who is at the door. */

import { randomKey } from "./api.js";
import { settings } from "./page.js";

const STORAGE_KEY = "howfar-browser";
const MIN_SCREEN_PX = 900;

/** The body that finds or makes this person's visit. */
export function entry() {
  const query = new URLSearchParams(location.search);
  const key = query.get("preview");
  return { browser: browserName(key === null && !settings.demo), participant: query.get("participant"), key };
}

export function isDesktop() {
  return (
    Math.max(screen.width, screen.height) >= MIN_SCREEN_PX && matchMedia("(any-pointer: fine), (pointer: none)").matches
  );
}

/**
 * A random name that outlives a reload, even where storage is blocked.
 * @param {boolean} lasting Whether other tabs share it. A preview starts afresh in each.
 * @returns {string}
 */
function browserName(lasting) {
  let name = history.state?.browser ?? randomKey();
  try {
    if (lasting) {
      name = history.state?.browser ?? localStorage.getItem(STORAGE_KEY) ?? name;
      localStorage.setItem(STORAGE_KEY, name);
    }
  } catch {
    // Storage is blocked, so this tab's history has to do.
  }
  history.replaceState({ browser: name }, "");
  return name;
}
