/**
 * The shapes that the server and the page exchange.
 *
 * @typedef {"m" | "ft"} Unit
 * @typedef {"below" | "beside"} Layout Where the scale bars are, relative to the picture.
 * @typedef {{x: number, y: number}} Point
 * @typedef {{practice: boolean, picture: string, width: number, height: number, points: Point[]}} Screen
 * @typedef {{typed: string, method: "drag" | "keys" | "typing", response_ms: number}} Estimate
 * @typedef {{screen: number, label: string, distance_m: number, truth_m: number}} Feedback
 *
 * @typedef {object} Viewing
 * @property {number} angle_deg
 * @property {number} nearest_cm
 * @property {number} farthest_cm
 * @property {number} height_per_width Of the study's tallest picture.
 * @property {number} points_per_screen
 *
 * @typedef {object} PageSettings
 * @property {Record<string, Record<string, string>>} texts
 * @property {boolean} demo
 * @property {{ends: Record<Unit, [number, number]>, spacing: "log" | "linear"}} scale
 * @property {Viewing} viewing
 *
 * @typedef {object} Calibration
 * @property {string} key
 * @property {number} px_per_mm
 * @property {number} viewing_distance_cm
 * @property {number} picture_width_px
 * @property {Layout} layout
 * @property {number} pixel_ratio
 * @property {number} screen_width_px
 * @property {number} screen_height_px
 * @property {number} window_width_px
 * @property {number} window_height_px
 *
 * @typedef {object} Visit
 * @property {string} token
 * @property {"real" | "preview" | "simulated"} kind
 * @property {Screen[]} screens
 * @property {number} screens_saved
 * @property {Unit | null} unit
 * @property {Calibration | null} calibration
 * @property {string | null} [completion_code] Only once every screen is saved.
 * @property {Feedback[]} [feedback] Only at the end of the demo.
 */

export {};
