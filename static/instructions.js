/** The instructions, the choice of unit, and the comprehension check, which stays beside what it asks about. */

import { send } from "./api.js";
import { ask, find, text } from "./page.js";

/** @import { Unit, Visit } from "./types.js" */

/**
 * Show the instructions and any check that is due, and return the chosen unit, or null if both attempts failed.
 * No unit is preselected, so nobody uses the wrong one.
 * @param {Visit} visit
 * @returns {Promise<Unit | null>}
 */
export async function instruct(visit) {
  const done = /** @type {HTMLButtonElement} */ (find("#instructions-done"));
  /** @param {string} name */
  const chosen = (name) => /** @type {HTMLInputElement | null} */ (document.querySelector(`[name=${name}]:checked`));
  const enable = () => done.toggleAttribute("disabled", !(chosen("unit") && (visit.understood || chosen("check"))));
  for (const choice of find("#units").querySelectorAll("input")) choice.checked = choice.value === visit.unit;
  done.textContent = text(visit.unit ? "page.continue" : "instructions.start");
  find("#instructions").onchange = enable;
  do {
    find("#comprehension").hidden = visit.understood;
    find("#comprehension-wrong").hidden = visit.attempts === 0;
    for (const choice of find("#comprehension").querySelectorAll("input")) choice.checked = false;
    enable();
    const pressed = ask("instructions");
    if (!visit.understood && visit.attempts) find("#comprehension").scrollIntoView({ block: "center" });
    await pressed;
    if (!visit.understood) {
      const body = { choice: chosen("check")?.value };
      done.disabled = true;
      const { understood, attempts, ended } = (
        await send("PUT", `comprehension/${visit.attempts}`, { token: visit.token, body })
      ).visit;
      Object.assign(visit, { understood, attempts, ended });
    }
  } while (!visit.understood && !visit.ended);
  return visit.ended ? null : /** @type {Unit} */ (chosen("unit")?.value);
}
