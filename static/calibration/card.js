/** Measuring the display against a bank card. */

import { ask, find, text } from "../page.js";
import { CARD_WIDTH_MM } from "./geometry.js";

/** @import { Calibration, Reason } from "../types.js" */

const NOMINAL_PX_PER_MM = 96 / 25.4;

/**
 * Have the person match a shape to a bank card, and return the display's pixels per mm, nominal if they skip.
 * The card has to be adjusted, unless only full screen was left. A changed window may be a zoom.
 * @param {Calibration | null} earlier
 * @param {Reason} reason
 * @returns {Promise<Pick<Calibration, "card" | "px_per_mm">>}
 */
export async function matchCard(earlier, reason) {
  const slider = /** @type {HTMLInputElement} */ (find("#card-width"));
  const done = /** @type {HTMLButtonElement} */ (find("#card-done"));
  const [card, corner] = [find("#card-shape"), find("#card-corner")];
  /** @param {number} width */
  const resize = (width) => {
    slider.valueAsNumber = width;
    card.style.width = `${slider.value}px`;
    done.disabled = false;
  };
  slider.oninput = () => resize(slider.valueAsNumber);
  corner.onpointerdown = (down) => {
    const start = slider.valueAsNumber - down.clientX;
    corner.setPointerCapture(down.pointerId);
    corner.onpointermove = (move) => corner.hasPointerCapture(move.pointerId) && resize(start + move.clientX);
  };
  resize(earlier ? earlier.px_per_mm * CARD_WIDTH_MM : slider.valueAsNumber);
  done.disabled = !(earlier?.card && reason === "full screen");
  find("#card-changed").hidden = reason === "first";
  find("#card-changed").textContent = reason === "first" ? "" : text(`card.changed_${reason.replace(" ", "_")}`);
  const matched = (await ask("card")) === "done";
  return { card: matched, px_per_mm: matched ? slider.valueAsNumber / CARD_WIDTH_MM : NOMINAL_PX_PER_MM };
}
