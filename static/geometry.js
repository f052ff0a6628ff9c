/** How large the picture must be to span the study's visual angle, and whether that fits a window. */

/** @import { Layout, Viewing } from "./types.js" */

export const CARD_WIDTH_MM = 85.6;
const COMFORTABLE_CM = 60;
const GOOD_ENOUGH_CM = 50;
// The room that trial.css needs around the picture, in CSS pixels.
const MARGIN = 10;
const PANEL_BESIDE = { width: 320, height: 150, row: 92 };
const PANEL_BELOW = { width: 760, height: 96, row: 50 };

/**
 * The widest that the study's tallest picture can be drawn, or 0 if the scale bars do not fit.
 * @param {Viewing} viewing
 * @param {Layout} layout
 * @param {{width: number, height: number}} window
 */
export function widestPicture(viewing, layout, { width, height }) {
  const panel = layout === "below" ? PANEL_BELOW : PANEL_BESIDE;
  const panelHeight = panel.height + panel.row * viewing.points_per_screen;
  if (width < panel.width + 2 * MARGIN || height < panelHeight + 2 * MARGIN) return 0;
  const [across, down] = layout === "below" ? [0, panelHeight + MARGIN] : [panel.width + MARGIN, 0];
  return Math.min(width - 2 * MARGIN - across, (height - 2 * MARGIN - down) / viewing.height_per_width);
}

/**
 * Where to sit and how wide to draw, or null if no allowed distance fits. Bars below are longer, so they are preferred.
 * @param {Viewing} viewing
 * @param {number} pxPerMm
 * @param {{width: number, height: number}} window
 */
export function arrange(viewing, pxPerMm, window) {
  const pxPerCmAway = 2 * 10 * Math.tan((viewing.angle_deg * Math.PI) / 360) * pxPerMm;
  /** @param {Layout} layout */
  const farthest = (layout) => Math.floor(widestPicture(viewing, layout, window) / pxPerCmAway);
  /** @type {Layout} */
  const layout = farthest("below") >= Math.min(GOOD_ENOUGH_CM, farthest("beside")) ? "below" : "beside";
  const cm = Math.min(farthest(layout), COMFORTABLE_CM, viewing.farthest_cm);
  if (cm < viewing.nearest_cm) return null;
  return { layout, viewing_distance_cm: cm, picture_width_px: Math.floor(cm * pxPerCmAway) };
}
