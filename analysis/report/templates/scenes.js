/** The scene viewer: one photograph twice, with people's errors and with a model's. */

/** @typedef {Record<"width" | "height", number> & {name: string, picture?: string, points: number[][]}} Scene */

const PERCENT = new Intl.NumberFormat("en", { style: "percent", signDisplay: "exceptZero" });
const UNDEFINED = -32768;
const [TOO_FAR, TOO_NEAR] = ["#e69f00", "#56b4e9"];

/** @param {string} id */
const byId = (id) => /** @type {HTMLSelectElement} */ (document.getElementById(id));
/** @type {Record<"errors" | "similarity", string> & {estimators: string[], ranked: number[], scenes: Scene[]}} */
const data = JSON.parse(byId("scene-data").textContent);
const [models, images] = [byId("scene-model"), byId("scene-image")];
const [errors, similarity] = [data.errors, data.similarity].map(unpack);

/**
 * A look-up by row and estimator, from 16-bit thousandths in base64.
 * @param {string} packed
 */
function unpack(packed) {
  const view = new DataView(Uint8Array.from(atob(packed), (letter) => letter.charCodeAt(0)).buffer);
  return (/** @type {number} */ row, /** @type {number} */ estimator) => {
    const value = view.getInt16(2 * (row * data.estimators.length + estimator), true);
    return value === UNDEFINED ? Number.NaN : value / 1000;
  };
}

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {...(Node | string)} children
 */
function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children);
  return element;
}

/**
 * @param {number[]} point
 * @param {number} error
 * @param {number} pixel The size of a screen pixel, in the picture's.
 */
function mark([x, y, truth], error, pixel) {
  const size = 3 + 18 * Math.sqrt(Math.min(Math.abs(error), 1));
  const tip = error > 0 ? -size : size;
  const path = `M0 ${tip}L${0.87 * size} ${-tip / 2}H${-0.87 * size}z`;
  return svg(
    "g",
    { transform: `translate(${x + 0.5} ${y + 0.5}) scale(${pixel})` },
    svg("title", {}, `true ${truth} m, estimated ${(truth * (1 + error)).toFixed(2)} m`),
    svg("path", { d: path, fill: error > 0 ? TOO_FAR : TOO_NEAR, stroke: "#000" }),
    svg("text", { y: (error > 0 ? size / 2 : size) + 13, "font-size": 12 }, PERCENT.format(error)),
  );
}

function draw() {
  const index = images.selectedIndex;
  const { width, height, picture, points } = data.scenes[index];
  const firstRow = data.scenes.slice(0, index).reduce((rows, scene) => rows + scene.points.length, 0);
  const pair = /** @type {HTMLElement} */ (document.querySelector(".scenes"));
  pair.classList.toggle("wide", width > 2 * height);
  [0, Number(models.value)].forEach((estimator, place) => {
    const [caption, canvas] = pair.children[place].children;
    const r = similarity(index, estimator);
    const likeness = Number.isNaN(r) ? "no error pattern" : `partial r ${r.toFixed(2)} in this image`;
    caption.textContent = data.estimators[estimator] + (estimator ? `: ${likeness}` : "");
    canvas.setAttribute("viewBox", `0 0 ${width} ${height}`);
    const pixel = width / (canvas.clientWidth || width);
    canvas.replaceChildren(
      picture ? svg("image", { href: picture, width, height, preserveAspectRatio: "none" }) : "",
      ...points.map((point, row) => mark(point, errors(firstRow + row, estimator), pixel)),
    );
  });
}

/** @param {number} step */
function turn(step) {
  images.selectedIndex = (images.selectedIndex + step + images.length) % images.length;
  draw();
}

models.append(...data.ranked.map((estimator) => new Option(data.estimators[estimator], String(estimator))));
images.append(...data.scenes.map((scene) => new Option(scene.name)));
models.onchange = images.onchange = draw;
byId("scene-back").onclick = () => turn(-1);
byId("scene-on").onclick = () => turn(1);
draw();
