/** A computer that people take turns at, each typing the number that the researcher gave them. */

import { ask, find, settings, text } from "./page.js";

/** @import { Visit } from "./types.js" */

/**
 * A mistyped number must not open someone else's visit. A reload needs no asking.
 * @param {Visit} visit
 * @param {boolean} over
 */
export async function confirmNumber(visit, over) {
  if (!settings.asks_for_id || visit.kind !== "real" || history.state.participant === visit.participant) return;
  find("#number-used-body").textContent = text(over ? "identify.used" : "identify.begun");
  find("#number-mine").hidden = over;
  if ((await ask("number-used")) === "again") await startAfresh();
}

/** @param {Visit} visit */
export function rememberNumber(visit) {
  history.replaceState({ ...history.state, participant: visit.participant }, "");
}

/** @param {string} section */
export function offerNextTurn(section) {
  if (!settings.asks_for_id) return;
  const offer = find("#next-participant");
  offer.onclick = startAfresh;
  offer.hidden = false;
  find(`#${section}`).append(offer);
}

/** It takes this page's place in the history, so that the back button does not lead to the last person's visit. */
function startAfresh() {
  location.replace(location.pathname);
  return new Promise(() => {});
}
