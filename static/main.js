/** A visit from start to end. The server knows how far it has got, so any way of coming back carries on from there. */

import { Refusal, send } from "./api.js";
import { calibrated, restore } from "./calibration.js";
import { discardDraft, draftOf, keepDraft } from "./draft.js";
import { askQuestions, end, offerWithdrawal } from "./ending.js";
import { entry, isDesktop } from "./entry.js";
import { instruct } from "./instructions.js";
import { confirmNumber, rememberNumber } from "./lab.js";
import { Outbox } from "./outbox.js";
import { ask, find, notice, settings, show, text, waitFor } from "./page.js";
import { loadPicture } from "./picture.js";
import { sendAway } from "./recruiter.js";
import { showProgress, Trial } from "./trial.js";

/** @import { Visit } from "./types.js" */

async function main() {
  find("#own-tab").hidden = self === top;
  const visit = await admit();
  if (!visit) return;
  rememberNumber(visit);
  find("#preview-badge").hidden = visit.kind !== "preview";
  const outbox = new Outbox(visit);
  const refresh = async () => Object.assign(visit, (await send("GET", "visit", { token: visit.token })).visit);
  if (await outbox.recover()) await refresh();
  offerWithdrawal(outbox);
  if (!isOver(visit) || (history.state.questionsDue && !visit.ended)) {
    await Promise.race([answerScreens(visit, outbox), outbox.failure]);
    await waitFor(outbox.emptied().then(refresh), "page.saving");
  }
  await end(visit);
}

/** @param {Visit} visit */
function isOver(visit) {
  return Boolean(visit.ended) || "completion_code" in visit;
}

/** @returns {Promise<Visit | undefined>} */
async function admit() {
  const body = entry();
  if (settings.asks_for_id && !body.participant && body.key === null) return void show("identify");
  try {
    const { visit } = await send("POST", "resume", { body });
    if (visit) await confirmNumber(visit, isOver(visit));
    if (visit && isOver(visit)) return visit;
    if (!isDesktop()) return void sendAway("device", "wrong_device");
    if (visit) return visit;
    if ((await ask("consent")) === "decline") return void sendAway("declined", "no_consent");
    return (await waitFor(send("POST", "visits", { body }))).visit;
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    if (["full", "paused", "unverified"].includes(error.reason)) sendAway(error.reason, "no_place");
    else notice(["not_accepted", "repeat"].includes(error.reason) ? error.reason : "link");
  }
}

/**
 * @param {Visit} visit
 * @param {Outbox} outbox
 */
async function answerScreens(visit, outbox) {
  const { screens } = visit;
  if (!isOver(visit)) await restore(visit);
  for (let index = visit.screens_saved; index < screens.length; index = Math.max(index + 1, visit.screens_saved)) {
    const screen = screens[index];
    const loading = loadPicture(screen);
    const following = screens.slice(index).find(({ picture }) => picture !== screen.picture);
    if (following) loading.then(() => loadPicture(following));

    const draft = draftOf(visit, index);
    visit.unit = draft?.unit ?? visit.unit ?? (await instruct(visit));
    if (!visit.unit) return;
    await calibrated(visit, outbox);
    if (screens[index - 1]?.practice && !screen.practice && !draft) {
      find("#ready-body").textContent = text("ready.body", { screens: screens.length - index });
      await ask("ready");
    }
    const trial = new Trial(screen, await waitFor(loading), draft);
    trial.onchange = (answers) => keepDraft(visit, index, answers);
    showProgress(screens, index);
    for (;;) {
      const calibration = await calibrated(visit, outbox);
      const outcome = await trial.run(calibration, visit.unit);
      if (outcome === "help") visit.unit = (await instruct(visit)) ?? visit.unit;
      if (outcome !== "answered") continue;
      outbox.post(`screens/${index}`, { ...trial.answers(), calibration: calibration.key });
      discardDraft(visit);
      break;
    }
  }
  await askQuestions(outbox);
}

main().catch(async (error) => {
  console.error(error);
  if (error.reason !== "returned") await notice("failed", { again: true }); // otherwise the door says why
  location.reload();
});
