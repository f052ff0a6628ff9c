/** A photograph with its markers: open rings, dark and light at once, each labelled where there is room. */

import { persist } from "../api.js";
import { svg, text } from "../page.js";
import { timeout } from "../timeout.js";

/** @import { Point, Trial } from "../types.js" */

/** @type {Record<string, Promise<HTMLImageElement>>} */
const pictures = {};
const TIMEOUT_MS = 30_000;
const RING_RADIUS = 9;
const LETTER_WIDTH = 9;
const LABEL_GAP = 21;
const ENOUGH_ROOM = 26;
const DIRECTIONS = [-90, -45, -135, 0, 180, 45, 135, 90].map((degrees) => (degrees * Math.PI) / 180);

/**
 * Fetch a trial's picture once, and resolve when all of it has arrived, matches its checksum and is decoded.
 * @param {Trial} trial
 * @returns {Promise<HTMLImageElement>}
 */
export function loadPicture({ picture }) {
  const digest = picture.replace(/../g, (pair) => String.fromCharCode(Number.parseInt(pair, 16)));
  let attempts = 0; // only the first may be passed on to a bucket
  pictures[picture] ??= persist(async () => {
    const response = await fetch(`pictures/${picture}.png${attempts ? "?direct" : ""}`, {
      integrity: `sha256-${btoa(digest)}`,
      cache: attempts++ ? "reload" : "default",
      signal: timeout(attempts * TIMEOUT_MS), // longer each time, for a slow connection
    });
    const image = Object.assign(new Image(), { alt: text("trial.picture"), draggable: false });
    image.src = URL.createObjectURL(await response.blob());
    await image.decode();
    return image;
  });
  return pictures[picture];
}

/**
 * Draw a trial's picture at this width, with a labelled ring around each of its points.
 * @param {HTMLImageElement} image
 * @param {Trial} trial
 * @param {string[]} labels
 * @param {number} width In CSS pixels.
 * @returns {{element: HTMLElement, markers: SVGElement[]}}
 */
export function markedPicture(image, trial, labels, width) {
  // In whole pixels, since browsers would round the picture and the markers' layer differently.
  const height = Math.round((trial.height * width) / trial.width);
  const centres = trial.points.map(({ x, y }) => ({
    x: ((x + 0.5) * width) / trial.width,
    y: ((y + 0.5) * height) / trial.height,
  }));
  const taken = [...centres];
  const markers = centres.map((centre, index) => {
    const label = labelPosition(centre, (labels[index].length - 1) * (LETTER_WIDTH / 2), taken, width, height);
    taken.push(label);
    const ring = { cx: centre.x, cy: centre.y, r: RING_RADIUS };
    const outline = svg("circle", { ...ring, class: "outline" });
    return svg(
      "g",
      { class: "marker" },
      outline,
      svg("circle", { ...ring, class: "ring" }),
      svg("text", label, labels[index]),
    );
  });
  const element = document.createElement("div");
  element.className = "picture";
  Object.assign(element.style, { width: `${width}px`, height: `${height}px` });
  element.append(image, svg("svg", { "aria-hidden": "true" }, ...markers));
  return { element, markers };
}

/**
 * Where a marker's label goes: in the first direction with enough room, or else the one with the most.
 * @param {Point} centre
 * @param {number} overhang How much wider than one letter the label is, on each side.
 * @param {Point[]} taken
 * @param {number} width
 * @param {number} height
 */
function labelPosition(centre, overhang, taken, width, height) {
  /** @param {Point} position */
  const room = ({ x, y }) => {
    const toEdge = Math.min(x - overhang, width - x - overhang, y, height - y);
    const toOthers = taken
      .filter((other) => other !== centre)
      .map((other) => Math.hypot(Math.max(0, Math.abs(other.x - x) - 2 * overhang), other.y - y));
    return Math.min(ENOUGH_ROOM, 3 * toEdge, ...toOthers);
  };
  return DIRECTIONS.map((angle) => ({
    x: centre.x + (LABEL_GAP + overhang) * Math.cos(angle),
    y: centre.y + LABEL_GAP * Math.sin(angle),
  })).reduce((best, position) => (room(position) > room(best) ? position : best));
}
