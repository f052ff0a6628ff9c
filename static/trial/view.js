/** Showing one trial, and how far through the trials the person is. */

import { changeSince } from "../calibration/display.js";
import { find, settings, show, text } from "../page.js";
import { ScaleBar } from "./bar.js";
import { cover, expose } from "./exposure.js";
import { markedPicture } from "./picture.js";
import { METRES_PER, Scale, threeDigits } from "./scale.js";

/** @import { Calibration, Exposure, Trial, TrialResponses, Unit } from "../types.js" */

const WATCH_EVERY_MS = 300; // no event tells of a move to another display

/** One trial on the page: its picture, a scale bar for each marked point, and the time for which it is shown. */
export class TrialView {
  #shownMs = 0;
  #shownSince = 0;
  /** @type {ScaleBar[]} */
  #bars = [];
  /** @type {Unit | null} */
  #unit = null;
  /** @type {(draft: TrialResponses) => void} */
  onchange = () => {};
  /** @type {() => Promise<unknown>} Resolves once the server knows that a timed picture is about to be shown. */
  onlook = async () => {};
  /** @type {Exposure | undefined} */
  #exposure;

  /**
   * @param {Trial} trial
   * @param {HTMLImageElement} image
   * @param {TrialResponses} [draft] What had been answered before a reload.
   */
  constructor(trial, image, draft) {
    this.trial = trial;
    this.image = image;
    this.labels = Array.from({ length: trial.points.length || 1 }, (_, index) => String.fromCharCode(65 + index));
    if (!draft) return;
    this.#shownMs = draft.screen_ms;
    this.#exposure = draft.exposure;
    this.#useUnit(draft.unit);
    for (const [index, bar] of this.#bars.entries()) bar.restore(draft.answers[index]);
  }

  /**
   * Show the trial until it is answered or interrupted. Responses so far outlast an interruption.
   * @param {Calibration} calibration
   * @param {Unit} unit
   * @returns {Promise<"answered" | "help" | "disturbed">}
   */
  async run(calibration, unit) {
    const mask = this.#draw(calibration, unit);
    if (mask && this.#awaitsLook()) {
      const outcome = await this.#until(calibration, () => true);
      if (outcome !== "answered") return outcome;
      await this.#look(calibration, mask);
      this.#draw(calibration, unit);
    }
    this.#shownSince = performance.now();
    const outcome = await this.#until(calibration, () => this.#isComplete());
    this.#shownMs = this.#clock();
    return outcome;
  }

  /**
   * Wait for the person to move on, when `mayMoveOn` lets them, or for an interruption.
   * @param {Calibration} calibration
   * @param {() => boolean} mayMoveOn
   */
  async #until(calibration, mayMoveOn) {
    let watch = 0;
    /** @type {"answered" | "help" | "disturbed"} */
    const outcome = await new Promise((resolve) => {
      watch = setInterval(() => changeSince(calibration) && resolve("disturbed"), WATCH_EVERY_MS);
      find("#help").onclick = () => resolve("help");
      find("#panel").onsubmit = find("#look").onclick = (/** @type {Event} */ event) => {
        event.preventDefault();
        if (event instanceof MouseEvent && event.detail > 1) return; // it was aimed at the last trial's button
        if (changeSince(calibration)) resolve("disturbed");
        else if (mayMoveOn()) resolve("answered");
      };
    });
    clearInterval(watch);
    find("#panel").inert = true;
    return outcome;
  }

  #awaitsLook() {
    return Boolean(this.trial.exposure_ms && this.trial.points.length && !this.#exposure);
  }

  /**
   * The look is on record, here and on the server, before the picture appears. So a reload gives no second one.
   * @param {Calibration} calibration
   * @param {HTMLElement} mask
   */
  async #look(calibration, mask) {
    find("#panel").classList.add("looking");
    await this.onlook();
    this.#exposure = { shown_ms: 0, frame_ms: 1, interrupted: true };
    this.onchange(this.responses());
    this.#exposure = await expose(this.image, mask, this.trial.exposure_ms ?? 0);
    this.#exposure.interrupted ||= Boolean(changeSince(calibration));
    this.onchange(this.responses());
    find("#panel").classList.remove("looking");
  }

  /**
   * Return the trial's responses, as the server takes them.
   * @returns {TrialResponses}
   */
  responses() {
    const unit = /** @type {Unit} */ (this.#unit);
    const answers = this.#bars.map((bar) => bar.response());
    return { unit, screen_ms: this.#shownMs, answers, exposure: this.#exposure };
  }

  /**
   * Distances that have been given are converted.
   * @param {Unit} unit
   */
  #useUnit(unit) {
    const scale = new Scale(settings.scale.ends[unit], settings.scale.spacing);
    const [earlier, factor] = [this.#bars, METRES_PER[this.#unit ?? unit] / METRES_PER[unit]];
    this.#bars = this.labels.map((label) => new ScaleBar(label, scale, unit, () => this.#clock()));
    this.#unit = unit;
    for (const [index, bar] of earlier.entries()) {
      const value = bar.scale.read(bar.box.value);
      const typed = typeof value === "number" ? String(scale.clamp(threeDigits(value * factor))) : bar.box.value;
      this.#bars[index].restore({ ...bar.response(), typed });
    }
  }

  #clock() {
    return this.#shownMs + Math.round(performance.now() - this.#shownSince);
  }

  /**
   * Returns the mask, if the trial is timed.
   * @param {Calibration} calibration
   * @param {Unit} unit
   */
  #draw(calibration, unit) {
    if (unit !== this.#unit) this.#useUnit(unit);
    const width = calibration.picture_width_px;
    const shownWidth = Math.round(width * (this.trial.share_of_width ?? 1));
    const { element, markers } = markedPicture(this.image, this.trial, this.labels, shownWidth);
    const mask = this.trial.exposure_ms ? cover(element, this.image) : undefined;
    find("#stage").replaceChildren(element);
    find("#stage").style.height = `${width * settings.viewing.height_per_width}px`;
    find("#bars").replaceChildren(...this.#bars.map((bar) => bar.element));
    find("#trial").className = calibration.layout;
    const target = this.trial.target?.[unit];
    const prompt = target ? "trial.attention" : this.#awaitsLook() ? "trial.look_prompt" : "question.prompt";
    find("#prompt").textContent = text(prompt, { target: target ?? "", unit: text(`trial.${unit}`) });
    find("#panel").classList.toggle("before-look", this.#awaitsLook());
    find("#panel").classList.toggle("check", Boolean(target));
    find("#problem").textContent = "";
    find("#panel").inert = false;
    this.#bars.forEach((bar, index) => {
      this.#link(bar, markers[index]);
    });
    show("trial");
    (this.#awaitsLook() ? find("#look") : this.#bars[0].box).focus();
    return mask;
  }

  /**
   * The marker lights up while its bar is in use. Enter moves on to the next box, and from the last, submits.
   * @param {ScaleBar} bar
   * @param {SVGElement | undefined} marker An attention check has none.
   */
  #link(bar, marker) {
    const highlight = () => {
      for (const active of document.querySelectorAll("#trial .active")) active.classList.remove("active");
      for (const element of [bar.element, marker]) element?.classList.add("active");
    };
    bar.box.onfocus = bar.bar.onfocus = bar.element.onpointermove = highlight;
    if (marker) marker.onclick = () => bar.box.focus();
    bar.onchange = () => {
      find("#problem").textContent = "";
      highlight();
      this.onchange({ ...this.responses(), screen_ms: this.#clock() });
    };
    bar.element.onkeydown = (event) => {
      if (event.key !== "Enter") return;
      event.preventDefault();
      if (event.repeat) return;
      const following = this.#bars[this.#bars.indexOf(bar) + 1];
      if (!following) find("#next").click();
      else if (this.#isComplete([bar])) following.box.focus();
    };
  }

  /** Whether every response can be sent. If not, say what is wrong with the first that cannot, and go there. */
  #isComplete(bars = this.#bars) {
    const faulty = bars.filter((bar) => bar.problem());
    for (const bar of faulty) bar.box.ariaInvalid = "true";
    find("#problem").textContent = faulty[0]?.problem() ?? "";
    faulty[0]?.box.focus();
    return faulty.length === 0;
  }
}

/**
 * Update the progress bar and its text for the trial at this index. Practice trials do not count.
 * @param {Trial[]} trials
 * @param {number} index
 */
export function showProgress(trials, index) {
  const practice = trials.filter((trial) => trial.practice).length;
  const progress = { number: index - practice + 1, total: trials.length - practice };
  find("#progress-text").textContent = text(trials[index].practice ? "trial.practice" : "trial.progress", progress);
  Object.assign(find("#progress"), { max: progress.total, value: progress.number - 1 });
}
