import assert from "node:assert/strict";
import { test } from "node:test";
import { arrange, arrangeAt, blindSpotDistanceCm, widestPicture } from "../../static/calibration/geometry.js";
import { assertClose, forManyCases } from "./support.js";

const VIEWING = { angle_deg: 30, nearest_cm: 35, farthest_cm: 100, height_per_width: 0.75, points_per_screen: 4 };
const DESKTOP = { width: 1920, height: 1080 };
const LAPTOP = { width: 1366, height: 768 };

/** The angle at the eye between the picture's two edges, by the law of cosines. */
function angleDeg(widthPx, pxPerMm, cm) {
  const widthMm = widthPx / pxPerMm;
  const toEdgeMm = Math.hypot(10 * cm, widthMm / 2);
  return (Math.acos(1 - widthMm ** 2 / (2 * toEdgeMm ** 2)) * 180) / Math.PI;
}

test("a dot that vanishes 120 mm to the side is seen from 49.98 cm", () => {
  assertClose(blindSpotDistanceCm([120, 120, 120, 120, 120]), 49.98, 0.005);
});

test("tries that agree are averaged", () => {
  assertClose(blindSpotDistanceCm([131, 116, 118, 117, 118]), 49.98, 0.005);
});

test("one try more than 15% from the median is left out", () => {
  for (const outlier of [55, 101, 139, 300]) {
    assertClose(blindSpotDistanceCm([120, 120, outlier, 120, 120]), 49.98, 0.005);
  }
  assertClose(blindSpotDistanceCm([120, 120, 137, 120, 120]), 51.4, 0.005);
});

test("fewer than four tries that agree give no distance", () => {
  for (const offsets of [[], [120, 120, 120], [120, 60, 120, 200, 120], [60, 90, 120, 160, 220]]) {
    assert.equal(blindSpotDistanceCm(offsets), null);
  }
});

test("the tries keep their order, in which they are saved", () => {
  const offsets = [122, 118, 120, 121, 119];
  blindSpotDistanceCm(offsets);
  assert.deepEqual(offsets, [122, 118, 120, 121, 119]);
});

test("the picture gets the room that the bars and margins leave", () => {
  assert.equal(widestPicture(VIEWING, "below", DESKTOP), (1080 - 3 * 10 - 96 - 4 * 50) / 0.75);
  assert.equal(widestPicture(VIEWING, "beside", DESKTOP), (1080 - 2 * 10) / 0.75);
  assert.equal(widestPicture(VIEWING, "beside", { width: 1000, height: 1080 }), 1000 - 3 * 10 - 320);
});

test("on a large display, people sit at 60 cm with the bars below", () => {
  // 30° at 60 cm is 321.5 mm.
  assert.deepEqual(arrange(VIEWING, 3, DESKTOP), { layout: "below", viewing_distance_cm: 60, picture_width_px: 964 });
});

test("the bars stay below for as long as people can sit 50 cm away", () => {
  assert.deepEqual(arrange(VIEWING, 3.7, DESKTOP), { layout: "below", viewing_distance_cm: 50, picture_width_px: 991 });
  assert.equal(arrange(VIEWING, 3.8, DESKTOP).layout, "beside");
});

test("on a laptop, people sit nearer with the bars beside", () => {
  // There is room for 997 px, or 226.7 mm, which spans 30° from 42.3 cm.
  assert.deepEqual(arrange(VIEWING, 4.4, LAPTOP), { layout: "beside", viewing_distance_cm: 42, picture_width_px: 990 });
});

test("the picture fits the window, and spans the study's angle to within a pixel", () => {
  let seated = 0;
  forManyCases((between) => {
    const viewing = { ...VIEWING, angle_deg: between(10, 50), height_per_width: between(0.3, 1) };
    const pxPerMm = between(3, 6);
    const window = { width: Math.round(between(1000, 2560)), height: Math.round(between(600, 1440)) };
    const seating = arrange(viewing, pxPerMm, window);
    if (!seating) return;
    seated++;
    const { picture_width_px: width, viewing_distance_cm: cm } = seating;
    assert.ok(angleDeg(width, pxPerMm, cm) <= viewing.angle_deg);
    assert.ok(angleDeg(width + 1, pxPerMm, cm) > viewing.angle_deg);
    assert.ok(width < window.width && width * viewing.height_per_width < window.height);
    assert.ok(cm >= 35 && cm <= 60);
  });
  assert.ok(seated > 250, `only ${seated} cases were seated`);
});

test("someone measured just too far away gets the widest picture, if it is at most 8% short", () => {
  const seating = { layout: "beside", viewing_distance_cm: 45, picture_width_px: 997 };
  assert.deepEqual(arrangeAt(VIEWING, 4.4, LAPTOP, 45), seating);
  assert.equal(arrangeAt(VIEWING, 4.4, LAPTOP, 47), null);
});

test("a distance outside the study's limits is not used, however large the window", () => {
  const allowed = (cm) => arrangeAt(VIEWING, 3, { width: 3840, height: 2160 }, cm) !== null;
  assert.deepEqual([34.9, 35, 100, 100.1].map(allowed), [false, true, true, false]);
});

test("a window in which the picture is too small from the nearest distance is turned away", () => {
  assert.equal(arrange(VIEWING, 4.4, { width: 1366, height: 640 }).viewing_distance_cm, 35);
  assert.equal(arrange(VIEWING, 4.4, { width: 1366, height: 630 }), null);
});

test("a window with no room for the bars has none for a picture", () => {
  assert.equal(widestPicture(VIEWING, "below", { width: 779, height: 1080 }), 0);
  assert.equal(widestPicture(VIEWING, "beside", { width: 1920, height: 537 }), 0);
  assert.equal(arrange(VIEWING, 1, { width: 779, height: 537 }), null);
});
