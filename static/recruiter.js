/** The way back to the site that sent this person, which depends on how their visit ended. */

import { send } from "./api.js";
import { entry } from "./entry.js";
import { find, notice } from "./page.js";

/** @typedef {"finished" | "no_consent" | "wrong_device" | "failed_comprehension" | "no_place"} Outcome */

/**
 * Show a notice, with the way back below it.
 * @param {string} name
 * @param {Outcome} outcome
 * @param {{again?: boolean}} [options]
 */
export function sendAway(name, outcome, options) {
  offerWayBack("notice", outcome).catch(console.error);
  return notice(name, options).finally(() => find("#way-back").toggleAttribute("hidden", true));
}

/**
 * @param {string} section
 * @param {Outcome} outcome
 * @param {string} [token]
 */
export async function offerWayBack(section, outcome, token) {
  /** @type {{way: {url: string, fields: Record<string, string> | null} | null}} */
  const { way } = await send("POST", `ways-back/${outcome}`, { body: entry(), token });
  if (!way) return;
  const form = /** @type {HTMLFormElement} */ (find("#way-back"));
  form.action = way.url;
  Object.assign(find("a", form), { href: way.url, hidden: Boolean(way.fields) });
  find("button", form).hidden = !way.fields;
  for (const [name, value] of Object.entries(way.fields ?? {})) {
    form.append(Object.assign(document.createElement("input"), { type: "hidden", name, value }));
  }
  find(`#${section}`).append(form);
  form.hidden = false;
}
