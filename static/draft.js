/** The answers to the screen that is showing, kept in the browser so that a reload loses none. */

import { withStorage } from "./outbox.js";

/** @import { Answers, Visit } from "./types.js" */

/** @param {Visit} visit */
const keyOf = (visit) => `howfar-draft/${visit.token}`;

/**
 * @param {Visit} visit
 * @param {number} screen
 * @returns {Answers | undefined}
 */
export function draftOf(visit, screen) {
  const kept = withStorage(() => JSON.parse(localStorage.getItem(keyOf(visit)) ?? "null"));
  return kept?.screen === screen ? kept.answers : undefined;
}

/**
 * @param {Visit} visit
 * @param {number} screen
 * @param {Answers} answers
 */
export function keepDraft(visit, screen, answers) {
  withStorage(() => localStorage.setItem(keyOf(visit), JSON.stringify({ screen, answers })));
}

/** @param {Visit} visit */
export function discardDraft(visit) {
  withStorage(() => localStorage.removeItem(keyOf(visit)));
}
