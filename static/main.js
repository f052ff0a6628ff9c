/** A visit from start to end. The server knows how far it has got, so a reload carries on from there. */

import { Refusal, send } from "./api.js";
import { calibrated } from "./calibration.js";
import { entry, isDesktop } from "./entry.js";
import { showFeedback } from "./feedback.js";
import { ask, find, notice, show, text } from "./page.js";
import { loadPicture } from "./picture.js";
import { showProgress, Trial } from "./trial.js";

/** @import { Unit, Visit } from "./types.js" */

async function main() {
  const visit = await admit();
  if (!visit) return;
  find("#preview-badge").hidden = visit.kind !== "preview";
  for (let index = visit.screens_saved; index < visit.screens.length; index++) {
    await answerScreen(visit, index);
  }
  await finish((await send("GET", "visit", { token: visit.token })).visit);
}

/** @returns {Promise<Visit | undefined>} */
async function admit() {
  const body = entry();
  try {
    const { visit } = await send("POST", "resume", { body });
    if (visit && "completion_code" in visit) return visit;
    if (!isDesktop()) return void notice("device");
    if (visit) return visit;
    if ((await ask("consent")) === "decline") return void notice("declined");
    return (await send("POST", "visits", { body })).visit;
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    notice(error.reason === "full" ? "full" : "link");
  }
}

/**
 * @param {Visit} visit
 * @param {number} index
 */
async function answerScreen(visit, index) {
  const screen = visit.screens[index];
  const loading = loadPicture(screen);
  await calibrated(visit);
  visit.unit ??= await instruct(null);
  if (visit.screens[index - 1]?.practice && !screen.practice) {
    find("#ready-body").textContent = text("ready.body", { screens: visit.screens.length - index });
    await ask("ready");
  }
  const trial = new Trial(screen, await loading);
  showProgress(visit.screens, index);
  for (;;) {
    const calibration = await calibrated(visit);
    const outcome = await trial.run(calibration, visit.unit);
    if (outcome === "help") visit.unit = await instruct(visit.unit);
    if (outcome === "answered") {
      const body = { ...trial.answers(), calibration: calibration.key };
      return send("PUT", `screens/${index}`, { token: visit.token, body });
    }
  }
}

/**
 * Show the instructions, and return the unit chosen there. Neither is preselected, so nobody answers in the wrong one.
 * @param {Unit | null} unit
 * @returns {Promise<Unit>}
 */
async function instruct(unit) {
  const done = /** @type {HTMLButtonElement} */ (find("#instructions-done"));
  for (const choice of find("#units").querySelectorAll("input")) choice.checked = choice.value === unit;
  done.textContent = text(unit ? "page.continue" : "instructions.start");
  done.disabled = !unit;
  find("#units").onchange = () => done.removeAttribute("disabled");
  await ask("instructions");
  return /** @type {Unit} */ (/** @type {HTMLInputElement} */ (find("#units :checked")).value);
}

/** @param {Visit} visit */
async function finish(visit) {
  if (document.fullscreenElement) await document.exitFullscreen();
  if (visit.feedback) return showFeedback(visit, visit.feedback);
  const code = visit.completion_code ?? "";
  find("#finished-body").textContent = text(code ? "finished.body" : "finished.preview");
  find("#code").textContent = code;
  find("#code-box").hidden = !code;
  find("#copy").hidden = !navigator.clipboard;
  find("#copy").onclick = async () => {
    await navigator.clipboard.writeText(code);
    find("#copy").textContent = text("finished.copied");
  };
  show("finished");
}

main().catch(async (error) => {
  console.error(error);
  await notice("failed", { again: true });
  location.reload();
});
