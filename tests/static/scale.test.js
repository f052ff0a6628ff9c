import assert from "node:assert/strict";
import { test } from "node:test";
import { Scale, threeDigits } from "../../static/trial/scale.js";
import { assertClose, forManyCases } from "./support.js";

/** Ends of two digits, as the server sends them, from 0.05 to 20,000. */
function randomScale(between, spacing) {
  const min = Number((10 ** between(-1.3, 1)).toPrecision(2));
  return new Scale([min, Number((min * 10 ** between(0.3, 3.3)).toPrecision(2))], spacing);
}

test("on a logarithmic bar, equal steps are equal ratios", () => {
  const scale = new Scale([0.1, 1000], "log");
  for (const [position, distance] of Object.entries({ 0.25: 1, 0.5: 10, 0.75: 100 })) {
    assert.equal(scale.distanceAt(Number(position)), distance);
    assertClose(scale.positionOf(distance), Number(position));
  }
});

test("on a linear bar, equal steps are equal differences", () => {
  const scale = new Scale([2, 10], "linear");
  for (const [position, distance] of Object.entries({ 0.25: 4, 0.5: 6, 0.75: 8 })) {
    assert.equal(scale.distanceAt(Number(position)), distance);
    assertClose(scale.positionOf(distance), Number(position));
  }
});

test("distances are rounded to three digits", () => {
  assert.deepEqual([0.012345, 1.236, 999.6, 12_345].map(threeDigits), [0.0123, 1.24, 1000, 12_300]);
  assert.equal(new Scale([1, 10], "log").distanceAt(0.5), 3.16);
});

test("rounding never takes a distance beyond an end", () => {
  const scale = new Scale([1.234, 9.876], "log");
  assert.deepEqual([scale.distanceAt(0), scale.distanceAt(1)], [1.234, 9.876]);
});

test("a logarithmic bar has lines at 1, 2 and 5, except next to an end", () => {
  assert.deepEqual(new Scale([0.5, 20], "log").lines(), [0.5, 1, 2, 5, 10, 20]);
  assert.deepEqual(new Scale([0.9, 11], "log").lines(), [0.9, 2, 5, 11]);
});

test("a linear bar has lines at the multiples of a round step", () => {
  assert.deepEqual(new Scale([0.5, 10], "linear").lines(), [0.5, 2, 4, 6, 8, 10]);
  assert.deepEqual(new Scale([1, 80], "linear").lines(), [1, 10, 20, 30, 40, 50, 60, 70, 80]);
});

for (const spacing of ["log", "linear"]) {
  test(`${spacing}: the ends are at 0 and 1, and dragging past one stops there`, () => {
    forManyCases((between) => {
      const scale = randomScale(between, spacing);
      const { min, max } = scale;
      assert.deepEqual([scale.positionOf(min), scale.positionOf(max)], [0, 1]);
      assert.deepEqual([scale.distanceAt(0), scale.distanceAt(1)], [min, max]);
      assert.deepEqual([scale.distanceAt(between(-2, 0)), scale.distanceAt(between(1, 3))], [min, max]);
    });
  });

  test(`${spacing}: a distance comes back from its position, to three digits`, () => {
    forManyCases((between) => {
      const scale = randomScale(between, spacing);
      const distance = Number(between(scale.min, scale.max).toPrecision(3));
      assert.equal(scale.distanceAt(scale.positionOf(distance)), distance);
    });
  });

  test(`${spacing}: a position comes back from its distance, to within 1% of the bar`, () => {
    forManyCases((between) => {
      const [scale, position] = [randomScale(between, spacing), between(0, 1)];
      assertClose(scale.positionOf(scale.distanceAt(position)), position, 0.01);
    });
  });

  test(`${spacing}: what dragging writes in the box is read as the same distance`, () => {
    forManyCases((between) => {
      const scale = randomScale(between, spacing);
      const distance = scale.distanceAt(between(-0.1, 1.1));
      assert.equal(scale.read(String(distance)), distance);
    });
  });

  test(`${spacing}: lines run from end to end, and never collide`, () => {
    forManyCases((between) => {
      const scale = randomScale(between, spacing);
      const lines = scale.lines();
      assert.deepEqual([lines[0], lines.at(-1)], [scale.min, scale.max]);
      const along = lines.map((value) => (spacing === "log" ? Math.log10(value) : value));
      const gaps = along.slice(1).map((value, index) => (value - along[index]) / (along.at(-1) - along[0]));
      assert.ok(Math.min(...gaps) > 0.0749, `lines collide in ${lines}`);
    });
  });
}
