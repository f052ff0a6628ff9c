/** A computer that people take turns at, each typing the number that the researcher gave them. */

import { ask, find, settings, text } from "./page.js";

/** @import { Visit } from "./types.js" */

/**
 * Ask whether a number that is already in use was meant, and start afresh if it was not.
 * A mistyped number must not open someone else's visit. A reload needs no asking.
 * @param {Visit} visit
 * @param {boolean} over Whether that visit has no trials left.
 */
export async function confirmNumber(visit, over) {
  if (!settings.asks_for_id || visit.kind !== "real" || history.state.participant === visit.participant) return;
  find("#number-used-body").textContent = text(over ? "identify.used" : "identify.begun");
  find("#number-mine").hidden = over;
  if ((await ask("number-used")) === "again") await startAfresh();
}

/**
 * Note whose visit this tab shows, so that a reload does not ask them to confirm their number.
 * @param {Visit} visit
 */
export function rememberNumber(visit) {
  history.replaceState({ ...history.state, participant: visit.participant }, "");
}

/**
 * In a lab study, add the button that starts the next participant to the section with this id.
 * @param {string} section
 */
export function offerNextTurn(section) {
  if (!settings.asks_for_id) return;
  const offer = find("#next-participant");
  offer.onclick = startAfresh;
  offer.hidden = false;
  find(`#${section}`).append(offer);
}

/** It replaces this page in the history, so that the back button does not lead to the last person's visit. */
function startAfresh() {
  location.replace(location.pathname);
  return new Promise(() => {});
}
