/** Answers waiting for the server. They go in order, outlast an outage and a reload, and leave only once acknowledged. */

import { randomKey, send } from "./api.js";
import { remark } from "./page.js";

/** @import { Visit } from "./types.js" */
/** @typedef {{key: string, path: string, body?: object}} Letter */

export class Outbox {
  #sent = Promise.resolve();
  #waiting = 0;
  #clock = 0;
  /** @type {(error: unknown) => void} */
  #fail = () => {};
  /** @type {Promise<never>} Rejects if the server refuses something. */
  failure = new Promise((_, reject) => {
    this.#fail = reject;
  });

  /** @param {Visit} visit */
  constructor(visit) {
    this.visit = visit;
    this.prefix = `howfar-outbox/${visit.token}/`;
    this.failure.catch(console.error);
    addEventListener("beforeunload", (event) => this.#waiting && event.preventDefault());
  }

  /** Send what an earlier page left behind, and say whether there was any. The person hears of a refused screen. */
  async recover() {
    const left = this.#stored().map((key) => JSON.parse(localStorage.getItem(key) ?? "null"));
    for (const letter of left.filter(Boolean)) {
      await this.#deliver(letter).catch(() => letter.path.startsWith("screens/") && remark("page.not_saved"));
    }
    return left.length > 0;
  }

  /**
   * @param {string} path
   * @param {object} [body]
   */
  post(path, body) {
    this.#clock = Math.max(this.#clock + 1, Date.now());
    const letter = { key: `${this.prefix}${this.#clock}/${randomKey()}`, path, body };
    withStorage(() => localStorage.setItem(letter.key, JSON.stringify(letter)));
    this.#waiting++;
    this.#sent = this.#sent.then(() => this.#deliver(letter).finally(() => this.#waiting--));
    this.#sent.catch((error) => {
      this.#waiting = 0;
      this.#fail(error);
    });
  }

  /** Resolves once the server has acknowledged all that was posted. */
  emptied() {
    return this.#sent;
  }

  /** @param {Letter} letter */
  async #deliver({ key, path, body }) {
    try {
      const reply = await send("PUT", path, { token: this.visit.token, body });
      // Another tab may have got further.
      this.visit.screens_saved = Math.max(this.visit.screens_saved, reply.screens_saved ?? 0);
      if ("screens_saved" in reply) remark(reply.superseded ? "page.superseded" : undefined);
    } finally {
      withStorage(() => localStorage.removeItem(key));
    }
  }

  #stored() {
    const keys = withStorage(() => Object.keys(localStorage)) ?? [];
    return keys.filter((key) => key.startsWith(this.prefix)).sort();
  }
}

/**
 * Storage may be blocked or full. The study then runs without it.
 * @template T
 * @param {() => T} use
 */
export function withStorage(use) {
  try {
    return use();
  } catch {
    return undefined;
  }
}
