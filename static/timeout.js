/**
 * Make a signal that aborts a request after this long. Safari has had AbortSignal.timeout only since 16.
 * @param {number} ms
 * @returns {AbortSignal}
 */
export function timeout(ms) {
  const controller = new AbortController();
  setTimeout(() => controller.abort(), ms);
  return controller.signal;
}
