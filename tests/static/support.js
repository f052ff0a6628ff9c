/** What the tests of the page's JavaScript share: seeded random cases, and comparing numbers. */

import assert from "node:assert/strict";

/**
 * Check a property in 500 cases, which are the same in every run.
 * @param {(between: (low: number, high: number) => number) => void} check Is given a source of uniform numbers.
 */
export function forManyCases(check) {
  let state = 20_240_229;
  const between = (low, high) => {
    state = (state * 48_271) % 2_147_483_647; // the Park-Miller generator
    return low + (state / 2_147_483_647) * (high - low);
  };
  for (let count = 0; count < 500; count++) check(between);
}

/**
 * Assert that a value is a number within a tolerance of the expected one.
 * @param {unknown} actual
 * @param {number} expected
 * @param {number} [tolerance]
 */
export function assertClose(actual, expected, tolerance = 1e-9) {
  assert.equal(typeof actual, "number");
  assert.ok(Math.abs(actual - expected) <= tolerance, `${actual} is not within ${tolerance} of ${expected}`);
}
