/** The page's settings and wording, and showing one of its sections at a time. */

/** @import { PageSettings } from "./types.js" */

/**
 * @template {Element} [T=HTMLElement]
 * @param {string} selector
 * @param {ParentNode} [within]
 * @returns {T}
 */
export function find(selector, within = document) {
  const element = within.querySelector(selector);
  if (!element) throw new Error(`The page has no ${selector}`);
  return /** @type {T} */ (element);
}

/** @type {PageSettings} */
export const settings = JSON.parse(find("#settings").textContent);

/**
 * A text by its name, such as "trial.missing", with its {blanks} filled in.
 * @param {string} name
 * @param {Record<string, string | number>} [values]
 */
export function text(name, values = {}) {
  const [section, key] = name.split(".");
  return settings.texts[section][key].replace(/\{(\w+)\}/g, (blank, word) => String(values[word] ?? blank));
}

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {...(Node | string)} children
 */
export function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children);
  return element;
}

/** @param {string} id */
export function show(id) {
  for (const section of document.querySelectorAll("section")) section.hidden = section.id !== id;
  document.body.dataset.section = id;
  scrollTo(0, 0);
  /** @type {HTMLElement | null} */ (document.querySelector(`#${id} h1[tabindex]`))?.focus();
}

/**
 * Show a section, and wait for the value of the button that is pressed there.
 * @param {string} id
 * @returns {Promise<string>}
 */
export function ask(id) {
  show(id);
  return new Promise((resolve) => {
    find(`#${id}`).onclick = ({ target, detail }) => {
      // The second click of a double click was aimed at the section before this one.
      if (target instanceof HTMLButtonElement && target.value && detail < 2) resolve(target.value);
    };
  });
}

/**
 * Show a notice. It resolves only if it offers another try, and that is taken.
 * @param {string} name
 */
export function notice(name, { again = false, body = name } = {}) {
  find("#notice-heading").textContent = text(`notices.${name}_heading`);
  find("#notice-body").textContent = text(`notices.${body}`);
  find("#notice-again").hidden = !again;
  find("#notice-next").hidden = true;
  return ask("notice");
}

/**
 * Say something above whatever is showing, or with no name, stop saying it.
 * @param {string} [name]
 */
export function remark(name) {
  Object.assign(find("#remark"), { hidden: !name, textContent: name ? text(name) : "" });
}

/**
 * Show that we are waiting, unless the wait is too short to notice.
 * @template T
 * @param {Promise<T>} work
 */
export function waitFor(work, message = "page.loading") {
  const timer = setTimeout(() => {
    find("#loading p").textContent = text(message);
    show("loading");
  }, 150);
  return work.finally(() => clearTimeout(timer));
}
