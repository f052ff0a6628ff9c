/** The way back to the site that sent this person, which depends on how their visit ended. */

import { send } from "./api.js";
import { entry } from "./entry.js";
import { find, notice, settings, text } from "./page.js";

/** @typedef {"finished" | "no_consent" | "wrong_device" | "failed_comprehension" | "no_place"} Outcome */

/**
 * Show a notice, and below it the way back, or else how to leave.
 * @param {string} name
 * @param {Outcome} outcome
 * @param {{again?: boolean, body?: string}} [options]
 */
export function sendAway(name, outcome, options) {
  const shown = notice(name, options);
  const couldStay = outcome === "wrong_device" || name === "paused";
  find("#way-back a").classList.toggle("primary", !couldStay);
  offerWayBack("notice", outcome).then((offered) => {
    const next = offered ? "notices.giving_up" : "notices.leave";
    Object.assign(find("#notice-next"), {
      hidden: offered ? !couldStay : settings.asks_for_id,
      textContent: text(next),
    });
  }, console.error);
  return shown.finally(() => find("#way-back").toggleAttribute("hidden", true));
}

/**
 * Resolves to whether there is one.
 * @param {string} section
 * @param {Outcome} outcome
 * @param {string} [token]
 */
export async function offerWayBack(section, outcome, token) {
  /** @type {{way: {url: string, fields: Record<string, string> | null} | null}} */
  const { way } = await send("POST", `ways-back/${outcome}`, { body: entry(), token });
  if (!way) return false;
  const form = /** @type {HTMLFormElement} */ (find("#way-back"));
  form.action = way.url;
  Object.assign(find("a", form), { href: way.url, hidden: Boolean(way.fields) });
  find("button", form).hidden = !way.fields;
  for (const [name, value] of Object.entries(way.fields ?? {})) {
    form.append(Object.assign(document.createElement("input"), { type: "hidden", name, value }));
  }
  find(`#${section}`).append(form);
  form.hidden = false;
  return true;
}
