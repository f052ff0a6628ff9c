/** Measuring the screen with a card, and noticing when that measurement no longer holds. */

import { randomKey, send } from "./api.js";
import { arrange, CARD_WIDTH_MM, widestPicture } from "./geometry.js";
import { ask, find, notice, settings, text } from "./page.js";

/** @import { Calibration, Visit } from "./types.js" */

const FULL_SCREEN_SETTLES_MS = 700;

/** @param {Calibration | null} calibration */
export function holds(calibration) {
  return (
    calibration !== null &&
    Math.abs(calibration.pixel_ratio - devicePixelRatio) < 1e-3 &&
    calibration.screen_width_px === screen.width &&
    calibration.screen_height_px === screen.height &&
    widestPicture(settings.viewing, calibration.layout, windowSize()) >= calibration.picture_width_px
  );
}

/**
 * Calibrate, if need be again and again, until the visit has a saved calibration that holds.
 * @param {Visit} visit
 * @returns {Promise<Calibration>}
 */
export async function calibrated(visit) {
  while (!(visit.calibration && holds(visit.calibration))) {
    const pxPerMm = (await matchCard(visit.calibration)) / CARD_WIDTH_MM;
    const ratio = devicePixelRatio;
    await enterFullScreen();
    const seating = arrange(settings.viewing, pxPerMm, windowSize());
    if (!seating) {
      await send("PUT", "turned-away", { token: visit.token });
      await notice("small", { again: true });
      continue;
    }
    const measured = {
      ...seating,
      px_per_mm: pxPerMm,
      pixel_ratio: ratio,
      screen_width_px: screen.width,
      screen_height_px: screen.height,
      window_width_px: innerWidth,
      window_height_px: innerHeight,
    };
    await takeSeat(seating.viewing_distance_cm);
    const key = randomKey();
    await send("PUT", `calibrations/${key}`, { token: visit.token, body: measured });
    visit.calibration = { key, ...measured };
  }
  return visit.calibration;
}

function windowSize() {
  return { width: innerWidth, height: innerHeight };
}

/**
 * The card's width in CSS pixels. It has to be adjusted, unless it was matched before on this screen at this zoom.
 * @param {Calibration | null} earlier
 */
async function matchCard(earlier) {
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
  done.disabled = !(earlier?.pixel_ratio === devicePixelRatio && earlier.screen_width_px === screen.width);
  find("#card-changed").hidden = !earlier;
  await ask("card");
  return slider.valueAsNumber;
}

/** Where full screen is not allowed, the study runs in the window as it is. */
async function enterFullScreen() {
  if (!document.fullscreenEnabled || document.fullscreenElement) return;
  await document.documentElement.requestFullscreen().catch(() => {});
  await new Promise((resolve) => setTimeout(resolve, FULL_SCREEN_SETTLES_MS));
}

/** @param {number} cm */
function takeSeat(cm) {
  const distance = { cm, inches: Math.round(cm / 2.54), cards: Math.round((20 * cm) / CARD_WIDTH_MM) / 2 };
  find("#seat-heading").textContent = text("seat.heading", distance);
  find("#seat-body").textContent = text("seat.body", distance);
  find("#seat-label").textContent = `${cm} cm`;
  return ask("seat");
}
