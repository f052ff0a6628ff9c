/** Distances as people type them, and as places along a bar. app/participant/scale.py applies the same rules. */

export const METRES_PER = { m: 1, ft: 0.3048 };
const MIN_LINE_GAP = 0.075; // of the bar's length, so that labels never collide
const MAX_LINEAR_LINES = 8;

export class Scale {
  /**
   * @param {[number, number]} ends
   * @param {"log" | "linear"} spacing
   */
  constructor([min, max], spacing) {
    this.min = min;
    this.max = max;
    this.log = spacing === "log";
  }

  /**
   * @param {string} typed
   * @returns {number | "missing" | "malformed" | "ambiguous" | "outside"}
   */
  read(typed) {
    const entry = typed.trim();
    if (entry === "") return "missing";
    if (!/^(\d+[.,]?\d*|[.,]\d+)$/.test(entry)) return "malformed";
    if (/^[1-9]\d{0,2}[.,]\d{3}$/.test(entry)) return "ambiguous";
    const value = Number(entry.replace(",", "."));
    return value < this.min || value > this.max ? "outside" : value;
  }

  /**
   * From 0 at the near end to 1 at the far end.
   * @param {number} value
   */
  place(value) {
    const { min, max } = this;
    return this.log ? Math.log(value / min) / Math.log(max / min) : (value - min) / (max - min);
  }

  /**
   * The distance at a place, to three digits.
   * @param {number} place
   */
  at(place) {
    const { min, max } = this;
    const value = this.log ? min * (max / min) ** place : min + place * (max - min);
    return this.within(threeDigits(value));
  }

  /** @param {number} value */
  within(value) {
    return Math.min(this.max, Math.max(this.min, value));
  }

  /** The values that get a labelled line: both ends, and round numbers between them. */
  lines() {
    const round = [];
    for (let power = Math.floor(Math.log10(this.min)) - 1; 10 ** power < this.max; power++) {
      round.push(...[1, 2, 5].map((digit) => threeDigits(digit * 10 ** power)));
    }
    const step = round.find((size) => size * MAX_LINEAR_LINES >= this.max - this.min) ?? this.max;
    const steps = Array.from({ length: Math.ceil(this.max / step) }, (_, index) => threeDigits(index * step));
    const lines = [this.min];
    for (const value of this.log ? round : steps) {
      const place = this.place(value);
      if (place - this.place(lines[lines.length - 1]) >= MIN_LINE_GAP && place <= 1 - MIN_LINE_GAP) lines.push(value);
    }
    return [...lines, this.max];
  }
}

/** @param {number} value */
export function threeDigits(value) {
  return Number(value.toPrecision(3));
}
