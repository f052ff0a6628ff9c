/** The end of the demo: the visitor's responses beside the true distances. */

import { find, settings, show, svg, text } from "./page.js";
import { loadPicture, markedPicture } from "./trial/picture.js";
import { METRES_PER, Scale, threeDigits } from "./trial/scale.js";

/** @import { Feedback, Unit, Visit } from "./types.js" */
/** @typedef {{picture: string, truth: number, response: number}} Pair */

const PICTURE_WIDTH = 880;
const PLOT = { size: 300, left: 60, top: 12, bottom: 52 };

/**
 * Show how a visitor's responses compare with the truth: a summary, a chart and the marked pictures.
 * @param {Visit} visit
 * @param {Feedback[]} feedback
 */
export async function showFeedback(visit, feedback) {
  const unit = visit.unit ?? "m";
  const pairs = feedback.map(({ screen: index, label, distance_m, truth_m }) => ({
    trial: visit.screens[index],
    picture: visit.screens[index].picture,
    point: visit.screens[index].points[label.charCodeAt(0) - 65],
    response: distance_m / METRES_PER[unit],
    truth: truth_m / METRES_PER[unit],
  }));
  find("#feedback-summary").textContent = text("feedback.summary", summarise(pairs));
  find("#feedback-key").textContent = text("feedback.key", { unit: text(`trial.${unit}`) });
  find("#feedback-chart").replaceChildren(chart(pairs, unit));
  for (const picture of new Set(pairs.map((pair) => pair.picture))) {
    const own = pairs.filter((pair) => pair.picture === picture);
    const trial = { ...own[0].trial, points: own.map((pair) => pair.point) };
    const labels = own.map(({ response, truth }) => `${response.toFixed(1)} / ${truth.toFixed(1)}`);
    find("#feedback-pictures").append(markedPicture(await loadPicture(trial), trial, labels, PICTURE_WIDTH).element);
  }
  show("feedback");
}

/** @param {Pair[]} pairs */
function summarise(pairs) {
  const ratios = pairs.map(({ response, truth }) => response / truth).sort((a, b) => a - b);
  const orders = pairs.flatMap((a) =>
    pairs.filter((b) => b.picture === a.picture && b.truth > a.truth).map((b) => Math.sign(b.response - a.response)),
  );
  const right = orders.reduce((sum, order) => sum + (order + 1) / 2, 0);
  return { ratio: ratios[ratios.length >> 1].toFixed(2), order: Math.round((100 * right) / orders.length) };
}

/**
 * @param {Pair[]} pairs
 * @param {Unit} unit
 */
function chart(pairs, unit) {
  const { size, left, top, bottom } = PLOT;
  const scale = new Scale(settings.scale.ends[unit], settings.scale.spacing);
  /** @param {number} value */
  const x = (value) => left + size * scale.positionOf(value);
  /** @param {number} value */
  const y = (value) => top + size * (1 - scale.positionOf(value));
  const names = { unit: text(`trial.${unit}`) };
  const lines = scale
    .lines()
    .flatMap((value) => [
      svg("path", { class: "faint", d: `M${x(value)} ${top}v${size}M${left} ${y(value)}h${size}` }),
      svg("text", { x: x(value), y: top + size + 20 }, String(threeDigits(value))),
      svg("text", { x: left - 18, y: y(value) + 5 }, String(threeDigits(value))),
    ]);
  return svg(
    "svg",
    { class: "drawing", viewBox: `0 0 ${left + size + 20} ${top + size + bottom}`, "aria-hidden": "true" },
    ...lines,
    svg("path", { class: "wall dashed", d: `M${left} ${top + size}l${size} ${-size}` }),
    ...pairs.map(({ truth, response }) => svg("circle", { class: "datum", cx: x(truth), cy: y(response), r: 4 })),
    svg("text", { x: left + size / 2, y: top + size + 44 }, text("feedback.truth", names)),
    svg("text", { transform: `translate(14 ${top + size / 2}) rotate(-90)` }, text("feedback.answer", names)),
  );
}
