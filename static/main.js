/** A visit from start to end. The server knows how far it has got, so any way of coming back carries on from there. */

import { Refusal, send } from "./api.js";
import { calibrated, restore } from "./calibration.js";
import { askQuestions, end, offerWithdrawal } from "./ending.js";
import { entry, isDesktop } from "./entry.js";
import { instruct } from "./instructions.js";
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

    await calibrated(visit, outbox);
    visit.unit ??= await instruct(visit);
    if (screens[index - 1]?.practice && !screen.practice) {
      find("#ready-body").textContent = text("ready.body", { screens: screens.length - index });
      await ask("ready");
    }
    if (!visit.unit) return;
    const trial = new Trial(screen, await waitFor(loading));
    showProgress(screens, index);
    for (;;) {
      const calibration = await calibrated(visit, outbox);
      const outcome = await trial.run(calibration, visit.unit);
      if (outcome === "help") visit.unit = (await instruct(visit)) ?? visit.unit;
      if (outcome !== "answered") continue;
      outbox.post(`screens/${index}`, { ...trial.answers(), calibration: calibration.key });
      break;
    }
  }
  await askQuestions(outbox);
}

main().catch(async (error) => {
  console.error(error);
  await notice("failed", { again: true });
  location.reload();
});
