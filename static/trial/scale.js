/** Distances as people type them, and as positions along a bar. app/participant/scale.py applies the same rules. */

export const METRES_PER = { m: 1, ft: 0.3048 };
const MIN_LINE_GAP = 0.075; // of the bar's length, so that labels never collide
const MAX_LINEAR_LINES = 8;

/** The range of distances that a bar covers, in one unit, spaced logarithmically or linearly. */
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
   * Parse a typed distance, or say why it cannot be used. 2,5 is 2.5, but 1,000 could be either of two numbers.
   * @param {string} typed
   * @returns {number | "missing" | "malformed" | "ambiguous" | "outside"}
   */
  read(typed) {
    const trimmed = typed.trim();
    if (trimmed === "") return "missing";
    if (!/^(\d+[.,]?\d*|[.,]\d+)$/.test(trimmed)) return "malformed";
    if (/^[1-9]\d{0,2}[.,]\d{3}$/.test(trimmed)) return "ambiguous";
    const value = Number(trimmed.replace(",", "."));
    return value < this.min || value > this.max ? "outside" : value;
  }

  /**
   * Find a distance's position along the bar, from 0 at the near end to 1 at the far end.
   * @param {number} value
   * @returns {number}
   */
  positionOf(value) {
    const { min, max } = this;
    return this.log ? Math.log(value / min) / Math.log(max / min) : (value - min) / (max - min);
  }

  /**
   * Find the distance at a position along the bar, to three digits and never beyond the ends.
   * @param {number} position
   * @returns {number}
   */
  distanceAt(position) {
    const { min, max } = this;
    const value = this.log ? min * (max / min) ** position : min + position * (max - min);
    return this.clamp(threeDigits(value));
  }

  /**
   * Bring a distance that is beyond an end to that end.
   * @param {number} value
   * @returns {number}
   */
  clamp(value) {
    return Math.min(this.max, Math.max(this.min, value));
  }

  /**
   * List the distances that get a labelled line: both ends, and round numbers between them.
   * @returns {number[]}
   */
  lines() {
    const round = [];
    for (let power = Math.floor(Math.log10(this.min)) - 1; 10 ** power < this.max; power++) {
      round.push(...[1, 2, 5].map((digit) => threeDigits(digit * 10 ** power)));
    }
    const step = round.find((size) => size * MAX_LINEAR_LINES >= this.max - this.min) ?? this.max;
    const steps = Array.from({ length: Math.ceil(this.max / step) }, (_, index) => threeDigits(index * step));
    const lines = [this.min];
    for (const value of this.log ? round : steps) {
      const position = this.positionOf(value);
      if (position - this.positionOf(lines[lines.length - 1]) >= MIN_LINE_GAP && position <= 1 - MIN_LINE_GAP)
        lines.push(value);
    }
    return [...lines, this.max];
  }
}

/**
 * Round to three significant digits.
 * @param {number} value
 * @returns {number}
 */
export function threeDigits(value) {
  return Number(value.toPrecision(3));
}
