import assert from "node:assert/strict";
import { test } from "node:test";
import { Scale } from "../../static/trial/scale.js";
import { forManyCases } from "./support.js";

const scale = new Scale([0.2, 1500], "log");

function assertReads(texts, expected) {
  for (const text of texts) assert.equal(scale.read(text), expected, `in reading ${JSON.stringify(text)}`);
}

test("a comma and a point are both decimal marks", () => {
  assertReads(["2,5", "2.5", "02.50"], 2.5);
  forManyCases((between) => {
    const hundredths = Math.round(between(20, 150_000));
    const [whole, fraction] = [Math.floor(hundredths / 100), String(hundredths % 100).padStart(2, "0")];
    assertReads([`${whole},${fraction}`, `${whole}.${fraction}`], hundredths / 100);
  });
});

test("the digits on one side of the mark may be left out", () => {
  assertReads([".5", ",5"], 0.5);
  assertReads(["3", "3.", "3,"], 3);
});

test("what could be a thousands separator is ambiguous", () => {
  assertReads(["1,000", "1.000", "12,500", "999.999", " 1,000 "], "ambiguous");
});

test("three decimals are read where they cannot be thousands", () => {
  assertReads(["0,250", "0.250", ".250", "0.2500"], 0.25);
  assertReads(["1234,500"], 1234.5);
  assertReads(["1,00", "1,0000"], 1);
});

test("spaces around a number are ignored, and spaces inside it are not", () => {
  assertReads([" 2.5", "2.5 ", "\t2,5\n", "\u00a02.5\u202f"], 2.5);
  assertReads(["1 000", "1\u202f000", "2, 5"], "malformed");
});

test("an empty box is missing, not zero", () => {
  assertReads(["", "  ", "\u00a0"], "missing");
});

test("only plain digits make a distance", () => {
  assertReads(["two", "2m", "-2", "+2", "1e2", "0x10", "Infinity", ".", "1.2.3", "1,000.5", "\u0663"], "malformed");
});

test("the ends are inside the scale, and anything beyond them is outside", () => {
  assertReads(["0.2"], 0.2);
  assertReads(["1500"], 1500);
  assertReads(["0", "0.19", "1500.1", "9".repeat(400)], "outside");
});
