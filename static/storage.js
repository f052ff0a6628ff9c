/** The browser's storage, which may be blocked or full. The study then runs without it. */

/**
 * Run something that uses localStorage, and return its result, or undefined if it throws.
 * @template T
 * @param {() => T} use
 * @returns {T | undefined}
 */
export function withStorage(use) {
  try {
    return use();
  } catch {
    return undefined;
  }
}
