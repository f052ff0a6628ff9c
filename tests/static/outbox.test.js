import assert from "node:assert/strict";
import { test } from "node:test";
import { FakeBrowser } from "./fake-browser.js";

// These read the page as they load, so the fake must be there first.
const { Refusal } = await import("../../static/api.js");
const { Outbox } = await import("../../static/outbox.js");

const newOutbox = (token = "token") => new Outbox({ token, screens_saved: 0 });
const storedPaths = () => Object.values(localStorage).map((letter) => JSON.parse(letter).path);
const accept = () => Response.json({});
const refuse = () => Response.json({ error: "malformed", message: "That is no distance." }, { status: 400 });
const neverAnswer = () => new Promise(() => {});
const disconnect = () => Promise.reject(new TypeError("Failed to fetch"));

test("a save is PUT with the visit's token, and leaves storage once acknowledged", async (context) => {
  const browser = new FakeBrowser(context);
  const outbox = newOutbox();
  outbox.post("screens/0", { unit: "m" });
  assert.deepEqual(storedPaths(), ["screens/0"]);
  assert.equal(browser.warnsOnLeaving(), true);
  await outbox.emptied();
  assert.deepEqual(browser.requests, [{ method: "PUT", url: "api/screens/0", token: "token", body: { unit: "m" } }]);
  assert.deepEqual(storedPaths(), []);
  assert.equal(browser.warnsOnLeaving(), false);
});

test("a save waits until the one before it is acknowledged", async (context) => {
  const browser = new FakeBrowser(context);
  const acknowledgements = [];
  browser.respond = () => new Promise((resolve) => acknowledgements.push(() => resolve(accept())));
  const outbox = newOutbox();
  outbox.post("calibrations/a");
  outbox.post("screens/0");
  await browser.wait(5000);
  assert.deepEqual(browser.urls, ["api/calibrations/a"]);
  acknowledgements[0]();
  await browser.wait(100);
  assert.deepEqual(browser.urls, ["api/calibrations/a", "api/screens/0"]);
  assert.deepEqual(storedPaths(), ["screens/0"]);
});

const OUTAGES = {
  "no connection": disconnect,
  "a server's error": () => Response.json({ error: "database", message: "Try again." }, { status: 500 }),
  "too many requests": () => Response.json({ error: "busy", message: "Try again." }, { status: 429 }),
  "a proxy's own page": () => new Response("<h1>Not found</h1>", { status: 404 }),
  "no answer": neverAnswer,
};
for (const [name, outage] of Object.entries(OUTAGES)) {
  test(`saves outlast an outage, of which the person is told: ${name}`, async (context) => {
    const browser = new FakeBrowser(context);
    browser.respond = outage;
    const outbox = newOutbox();
    outbox.post("screens/0", { unit: "m" });
    outbox.post("screens/1", { unit: "ft" });
    await browser.wait(60_000);
    assert.deepEqual(new Set(browser.urls), new Set(["api/screens/0"]));
    assert.deepEqual(storedPaths(), ["screens/0", "screens/1"]);
    assert.equal(browser.connection.hidden, false);

    const accepted = [];
    browser.respond = ({ body }) => {
      accepted.push(body);
      return accept();
    };
    await browser.wait(30_000);
    assert.deepEqual(accepted, [{ unit: "m" }, { unit: "ft" }]);
    assert.deepEqual(storedPaths(), []);
    assert.equal(browser.connection.hidden, true);
  });
}

test("the wait between attempts doubles up to 8 s, less a random share of up to half", async (context) => {
  const browser = new FakeBrowser(context);
  context.mock.method(Math, "random", () => 0);
  const times = [];
  browser.respond = () => {
    times.push(Date.now());
    return times.length < 7 ? disconnect() : accept();
  };
  newOutbox().post("screens/0");
  await browser.wait(12_000);
  const waits = times.slice(1).map((time, index) => time - times[index]);
  assert.deepEqual(waits, [250, 500, 1000, 2000, 4000, 4000]);
});

test("a refusal is not retried, and stops what follows it, which stays in storage", async (context) => {
  const browser = new FakeBrowser(context);
  browser.respond = refuse;
  const outbox = newOutbox();
  outbox.post("screens/0");
  outbox.post("screens/1");
  await browser.wait(30_000);
  assert.deepEqual(browser.urls, ["api/screens/0"]);
  await assert.rejects(outbox.failure, { reason: "malformed", message: "That is no distance." });
  await assert.rejects(outbox.emptied(), Refusal);
  assert.deepEqual(storedPaths(), ["screens/1"]);
  assert.equal(browser.connection.hidden, true);
  assert.equal(browser.warnsOnLeaving(), false);
});

test("the visit learns how far another tab has got, and never goes back", async (context) => {
  const browser = new FakeBrowser(context);
  const outbox = newOutbox();
  browser.respond = () => Response.json({ screens_saved: 5, superseded: true });
  outbox.post("screens/0");
  await outbox.emptied();
  assert.equal(outbox.visit.screens_saved, 5);
  assert.deepEqual(browser.remark, { hidden: false, textContent: "Answered in another tab." });

  browser.respond = () => Response.json({ screens_saved: 2 });
  outbox.post("screens/1");
  await outbox.emptied();
  assert.equal(outbox.visit.screens_saved, 5);
  assert.equal(browser.remark.hidden, true);
});

/** Post to a server that does not answer, and reload the page. */
async function leaveUnsent(browser, paths, token) {
  browser.respond = neverAnswer;
  const outbox = newOutbox(token);
  for (const path of paths) outbox.post(path, { path });
  await browser.wait();
  browser.reload();
  browser.respond = accept;
}

test("after a reload, saves of the same millisecond go in order, however storage lists them", async (context) => {
  const browser = new FakeBrowser(context);
  const paths = Array.from({ length: 12 }, (_, index) => `screens/${index}`);
  await leaveUnsent(browser, paths);
  for (const [key, letter] of Object.entries(localStorage).reverse()) {
    localStorage.removeItem(key);
    localStorage.setItem(key, letter);
  }
  assert.equal(await newOutbox().recover(), true);
  const expected = paths.map((path) => ({ method: "PUT", url: `api/${path}`, token: "token", body: { path } }));
  assert.deepEqual(browser.requests, expected);
  assert.deepEqual(storedPaths(), []);
});

test("another visit's saves are left alone", async (context) => {
  const browser = new FakeBrowser(context);
  await leaveUnsent(browser, ["screens/0"], "token-of-another");
  assert.equal(await newOutbox().recover(), false);
  assert.deepEqual(browser.urls, []);
  assert.deepEqual(storedPaths(), ["screens/0"]);
});

for (const [path, remark] of Object.entries({ "screens/0": "Not saved.", "calibrations/a": "" })) {
  test(`recovery goes on past a refusal, and tells only of a lost trial: ${path}`, async (context) => {
    const browser = new FakeBrowser(context);
    await leaveUnsent(browser, [path, "replies"]);
    browser.respond = ({ url }) => (url === `api/${path}` ? refuse() : accept());
    assert.equal(await newOutbox().recover(), true);
    assert.deepEqual(browser.urls, [`api/${path}`, "api/replies"]);
    assert.equal(browser.remark.textContent, remark);
    assert.deepEqual(storedPaths(), []);
  });
}

test("where storage is blocked, saves still arrive in order after an outage", async (context) => {
  const browser = new FakeBrowser(context);
  browser.blockStorage();
  const outbox = newOutbox();
  assert.equal(await outbox.recover(), false);
  browser.respond = () => (browser.requests.length === 1 ? disconnect() : accept());
  outbox.post("screens/0");
  outbox.post("screens/1");
  await browser.wait(1000);
  assert.deepEqual(browser.urls, ["api/screens/0", "api/screens/0", "api/screens/1"]);
  await outbox.emptied();
});

test("where storage is full, a save still arrives", async (context) => {
  const browser = new FakeBrowser(context);
  context.mock.method(localStorage, "setItem", () => {
    throw new DOMException("The quota is exceeded.", "QuotaExceededError");
  });
  const outbox = newOutbox();
  outbox.post("screens/0");
  await outbox.emptied();
  assert.deepEqual(browser.urls, ["api/screens/0"]);
});
