/** The ways in which a visit ends: finishing, and withdrawing. */

import { showFeedback } from "./feedback.js";
import { offerNextTurn } from "./lab.js";
import { ask, find, notice, remark, show, text } from "./page.js";
import { offerRedirect, sendAway } from "./redirect.js";
import { discardDraft } from "./trial/draft.js";

/** @import { Outbox } from "./outbox.js" */
/** @import { Visit } from "./types.js" */

/**
 * Ask the study's closing questions, if it has any, and post the replies.
 * @param {Outbox} outbox
 */
export async function askQuestions(outbox) {
  const form = /** @type {HTMLFormElement} */ (find("#replies"));
  if (!form.querySelector("input, textarea")) return;
  form.onsubmit = (event) => event.preventDefault();
  history.replaceState({ ...history.state, questionsDue: true }, ""); // a reload comes back to them
  await ask("questions");
  history.replaceState({ ...history.state, questionsDue: false }, "");
  outbox.post("replies", { replies: Object.fromEntries(new FormData(form)) });
}

/**
 * Show a visit's last page: its completion code, the demo's feedback, or why it ended early.
 * @param {Visit} visit As the server has it.
 */
export async function end(visit) {
  if (document.fullscreenElement) await document.exitFullscreen();
  document.body.classList.toggle("enrolled", !visit.ended);
  const code = visit.completion_code ?? "";
  discardDraft(visit);
  remark();
  if (visit.kind === "real") offerNextTurn(visit.ended && !code ? "notice" : "finished");
  if (visit.ended === "withdrawn" && !code) return sendAway("withdrawn", "no_consent");
  if (visit.ended && !code) return sendAway("misunderstood", "failed_comprehension");
  if (visit.feedback) return showFeedback(visit, visit.feedback);
  if (!("completion_code" in visit)) throw new Error("The server does not have every answer.");
  find("#finished-body").textContent = text(`finished.${visit.ended ? "withdrawn" : code ? "body" : "preview"}`);
  find("#code").textContent = code;
  find("#code-box").hidden = !code;
  find("#copy").hidden = !navigator.clipboard;
  find("#copy").onclick = async () => {
    try {
      await navigator.clipboard.writeText(code);
      find("#copy").textContent = text("finished.copied");
    } catch {
      getSelection()?.selectAllChildren(find("#code")); // a frame may not use the clipboard
    }
  };
  show("finished");
  await offerRedirect("finished", "finished", visit.token);
}

/**
 * Show the withdraw buttons, and make them withdraw this visit once the person confirms.
 * @param {Outbox} outbox
 */
export function offerWithdrawal(outbox) {
  const dialog = /** @type {HTMLDialogElement} */ (find("#withdrawal"));
  document.body.classList.add("enrolled");
  for (const button of document.querySelectorAll(".withdraw"))
    button.addEventListener("click", () => dialog.showModal());
  find("#withdrawal-cancel").onclick = () => dialog.close();
  find("#withdrawal-confirm").onclick = async () => {
    dialog.close();
    show("loading");
    outbox.post("withdrawal"); // so that it outlasts an outage, as the responses that it deletes would
    await outbox
      .emptied()
      .catch((error) => (error.reason === "too_late" ? notice("too_late") : notice("failed", { again: true })));
    location.reload();
  };
}
