/** The responses to the trial that is showing, kept in the browser so that a reload loses none. */

import { withStorage } from "../storage.js";

/** @import { TrialResponses, Visit } from "../types.js" */

/** @param {Visit} visit */
const keyOf = (visit) => `howfar-draft/${visit.token}`;

/**
 * Return the responses that were kept for the trial at this index, if any.
 * @param {Visit} visit
 * @param {number} index
 * @returns {TrialResponses | undefined}
 */
export function draftOf(visit, index) {
  const kept = withStorage(() => JSON.parse(localStorage.getItem(keyOf(visit)) ?? "null"));
  return kept?.screen === index ? kept.answers : undefined;
}

/**
 * Keep the responses so far to the trial at this index, replacing any earlier draft.
 * @param {Visit} visit
 * @param {number} index
 * @param {TrialResponses} responses
 */
export function keepDraft(visit, index, responses) {
  withStorage(() => localStorage.setItem(keyOf(visit), JSON.stringify({ screen: index, answers: responses })));
}

/**
 * Remove a visit's draft from the browser.
 * @param {Visit} visit
 */
export function discardDraft(visit) {
  withStorage(() => localStorage.removeItem(keyOf(visit)));
}
