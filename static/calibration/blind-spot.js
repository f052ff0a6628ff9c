/** Measuring the viewing distance: a dot drifts away from a square until it vanishes in the left eye's blind spot. */

import { ask, find, text } from "../page.js";

const TRIES = 5;
const START_MM = 50;
const SPEED_MM_PER_S = 25; // by the clock, so that it is the same at any refresh rate
const TRACK_MM = 240; // enough for someone a metre away
const EDGE_PX = 30;
const TOO_SOON_MS = 250;

/**
 * Run the blind-spot task, and return how many mm from the square the dot vanished in each try.
 * @param {number} pxPerMm
 * @param {string} guidance What went wrong last time, if anything.
 * @returns {Promise<number[] | "ran out" | "skipped">} "ran out" if the dot reached the end of its track first.
 */
export async function findBlindSpot(pxPerMm, guidance) {
  const [start, status] = [find("#blind-spot-start"), find("#blind-spot-status")];
  find("#blind-spot-guidance").hidden = !guidance;
  find("#blind-spot-guidance").textContent = guidance;
  start.textContent = text(guidance ? "notices.again" : "blind_spot.start");
  status.textContent = "";
  // Centred on the display, so that it is seen squarely.
  const trackPx = Math.min(TRACK_MM * pxPerMm, innerWidth - 2 * EDGE_PX);
  find("#blind-spot-track").style.width = `${trackPx}px`;
  moveDot(START_MM * pxPerMm);
  const choice = ask("blind-spot");
  start.focus();
  if ((await choice) === "skip") return "skipped";

  start.inert = true;
  const offsets = [];
  try {
    while (offsets.length < TRIES) {
      status.textContent = text("blind_spot.progress", { number: offsets.length + 1, total: TRIES });
      const offset = await drift(pxPerMm, trackPx);
      if (typeof offset === "string") return offset;
      offsets.push(offset);
    }
    return offsets;
  } finally {
    start.inert = false;
  }
}

/**
 * @param {number} pxPerMm
 * @param {number} trackPx
 * @returns {Promise<number | "ran out" | "skipped">}
 */
function drift(pxPerMm, trackPx) {
  const began = performance.now();
  const listening = new AbortController();
  const skip = find("#blind-spot-skip");
  let offset = START_MM;
  return new Promise((resolve) => {
    /** @param {number | "ran out" | "skipped"} result */
    const stop = (result) => {
      listening.abort();
      resolve(result);
    };
    /** @param {KeyboardEvent | PointerEvent} event */
    const respond = (event) => {
      if (event.target === skip) return;
      if (event instanceof KeyboardEvent && (event.key !== " " || event.repeat)) return;
      event.preventDefault();
      if (performance.now() - began > TOO_SOON_MS) stop(offset);
    };
    addEventListener("keydown", respond, { signal: listening.signal });
    addEventListener("pointerdown", respond, { signal: listening.signal });
    skip.addEventListener("click", () => stop("skipped"), { signal: listening.signal });
    const draw = () => {
      if (listening.signal.aborted) return;
      offset = START_MM + (SPEED_MM_PER_S * (performance.now() - began)) / 1000;
      if (offset * pxPerMm > trackPx) return stop("ran out");
      moveDot(offset * pxPerMm);
      requestAnimationFrame(draw);
    };
    draw();
  });
}

/** @param {number} px To the left of the square. */
function moveDot(px) {
  find("#blind-spot-dot").style.translate = `${-px}px`;
}
