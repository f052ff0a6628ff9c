/** The control with which a person responds to one point. */

import { find, text } from "../page.js";

/** @import { Scale } from "./scale.js" */
/** @import { PointResponse, Unit } from "../types.js" */

/** @type {Record<string, number>} How far along the bar each key moves. */
const BOX_KEYS = { ArrowUp: 0.01, ArrowDown: -0.01, PageUp: 0.1, PageDown: -0.1 };
/** @type {Record<string, number>} */
const BAR_KEYS = { ...BOX_KEYS, ArrowRight: 0.01, ArrowLeft: -0.01, End: 1, Home: -1 };

const DOUBLE_CLICK = { ms: 600, px: 8 };
/** @type {PointerEvent | undefined} */
let lastPress;
addEventListener("pointerdown", (event) => {
  lastPress = event;
});

/**
 * Whether this is the second click of a double click that began on something else, such as the last trial's button.
 * @param {PointerEvent} event
 * @param {HTMLElement} bar
 */
function isStray({ timeStamp, clientX, clientY }, bar) {
  if (!lastPress || bar.contains(/** @type {Node} */ (lastPress.target))) return false;
  const moved = Math.hypot(clientX - lastPress.clientX, clientY - lastPress.clientY);
  return timeStamp - lastPress.timeStamp < DOUBLE_CLICK.ms && moved < DOUBLE_CLICK.px;
}

/** A bar to drag, tied to a number box whose text is the response to one point. */
export class ScaleBar {
  /** @type {PointResponse["method"]} */
  #method = "typing";
  #changedAt = 0;
  onchange = () => {};

  /**
   * @param {string} label
   * @param {Scale} scale
   * @param {Unit} unit
   * @param {() => number} clock Milliseconds for which the picture has been shown.
   */
  constructor(label, scale, unit, clock) {
    this.label = label;
    this.scale = scale;
    this.unit = text(`trial.${unit}`);
    this.clock = clock;
    const template = /** @type {HTMLTemplateElement} */ (find("#bar-template"));
    this.element = find(".answer", document.importNode(template.content, true));
    this.bar = find(".bar", this.element);
    this.box = /** @type {HTMLInputElement} */ (find("input", this.element));
    this.#draw();
    this.#listen();
    this.#showValue();
  }

  /**
   * Say what is wrong with the response, in words, or null if it can be sent.
   * @returns {string | null}
   */
  problem() {
    const reading = this.scale.read(this.box.value);
    const { label, unit, scale } = this;
    return typeof reading === "number"
      ? null
      : text(`trial.${reading}`, { label, unit, min: scale.min, max: scale.max });
  }

  /**
   * Return the response as it stands, whether or not it can be sent.
   * @returns {PointResponse}
   */
  response() {
    return { typed: this.box.value, method: this.#method, response_ms: this.#changedAt };
  }

  /**
   * Show a response that was given earlier.
   * @param {PointResponse} response
   */
  restore({ typed, method, response_ms }) {
    this.box.value = typed;
    this.#method = method;
    this.#changedAt = response_ms;
    this.#showValue();
  }

  #draw() {
    const { label, bar, scale } = this;
    find(".letter", this.element).textContent = label;
    find(".unit", this.element).textContent = this.unit;
    this.box.ariaLabel = `${text("trial.box", { label })} (${this.unit})`;
    bar.ariaLabel = text("trial.bar", { label });
    bar.ariaValueMin = String(scale.min);
    bar.ariaValueMax = String(scale.max);
    for (const value of scale.lines()) {
      const line = document.createElement("span");
      line.textContent = String(value);
      line.style.left = `${100 * scale.positionOf(value)}%`;
      find(".lines", bar).append(line);
    }
  }

  #listen() {
    const { bar, box } = this;
    /** @param {PointerEvent} event */
    const drag = ({ pointerId, clientX }) => {
      const { left, width } = find(".track", bar).getBoundingClientRect();
      if (bar.hasPointerCapture(pointerId)) this.#moveTo((clientX - left) / width, "drag");
    };
    bar.onpointerdown = (event) => {
      if (event.button !== 0 || isStray(event, bar)) return;
      bar.setPointerCapture(event.pointerId);
      drag(event);
    };
    bar.onpointermove = drag;
    bar.onkeydown = (event) => {
      if (!/^[\d.,]$/.test(event.key)) return this.#step(event, BAR_KEYS);
      box.focus(); // so the digit lands in the box
      box.select();
    };
    box.onkeydown = (event) => this.#step(event, BOX_KEYS);
    box.oninput = () => this.#changed("typing");
  }

  /**
   * With no response yet, keys start from the near end: a start in the middle would suggest a value.
   * @param {KeyboardEvent} event
   * @param {Record<string, number>} steps
   */
  #step(event, steps) {
    if (!(event.key in steps)) return;
    event.preventDefault();
    const value = this.scale.read(this.box.value);
    this.#moveTo((typeof value === "number" ? this.scale.positionOf(value) : 0) + steps[event.key], "keys");
  }

  /**
   * @param {number} position
   * @param {PointResponse["method"]} method
   */
  #moveTo(position, method) {
    this.box.value = String(this.scale.distanceAt(position));
    this.#changed(method);
  }

  /** @param {PointResponse["method"]} method */
  #changed(method) {
    this.#method = method;
    this.#changedAt = this.clock();
    this.box.ariaInvalid = null;
    this.#showValue();
    this.onchange();
  }

  #showValue() {
    const value = this.scale.read(this.box.value);
    const answered = typeof value === "number";
    this.element.classList.toggle("answered", answered);
    find(".fill", this.bar).style.width = answered ? `${100 * this.scale.positionOf(value)}%` : "0";
    this.bar.ariaValueNow = String(answered ? value : this.scale.min);
    this.bar.ariaValueText = answered ? `${value} ${this.unit}` : text("trial.unanswered");
  }
}
