// Writes a `seen` event when this process tries to reach another machine, or runs a marker.
"use strict";

// Taken now, since tests replace these.
const { openSync, fstatSync, writeSync } = require("node:fs");
const dns = require("node:dns");
const { Socket } = require("node:net");
const { hostname } = require("node:os");
const { testId } = require("./run.cjs");
const { stringify } = JSON;

const LOCAL = new Set(["", "localhost", "0.0.0.0", "::", "::1", hostname().toLowerCase()]);
const eventsFile = process.env.MAKER_CHECKER_SEEN_EVENTS;
const MAX_HITS = 2000;
const written = new Set();
const hits = new Map();
let descriptor;
let size;

function recordSeen() {
  if (!eventsFile) return;
  process.makerCheckerMarker = onMarker; // on `process`, since Jest gives its tests other globals
  onCall(Socket.prototype, "connect", (words) => {
    const [first, second] = words.flat();
    if (!first?.path) addIfRemote(first?.host ?? second);
  });
  for (const owner of [dns, dns.promises]) {
    const lookups = Object.keys(owner).filter((name) => /^(lookup$|resolve)/.test(name));
    for (const name of lookups) onCall(owner, name, ([host]) => addIfRemote(host));
  }
}

function onCall(owner, name, listener) {
  owner[name] = new Proxy(owner[name], {
    apply(original, self, words) {
      listener(words);
      return Reflect.apply(original, self, words);
    },
  });
}

function addIfRemote(host) {
  if (typeof host === "string" && !LOCAL.has(host.toLowerCase()) && !/^(::ffff:)?127\./.test(host)) add("network");
}

/** A marker that runs too often to be followed is reported for no test in particular, and then costs little. */
function onMarker(name) {
  const count = hits.get(name) ?? 0;
  if (count > MAX_HITS) return;
  hits.set(name, count + 1);
  add(name, count === MAX_HITS);
}

function add(what, outsideTests = false) {
  try {
    descriptor ??= openSync(eventsFile, "a");
    if (fstatSync(descriptor).size !== size) written.clear(); // another test may have begun
    const line = `${stringify({ event: "seen", what, id: outsideTests ? "" : vitestTest() })}\n`;
    if (written.has(line)) return;
    written.add(line);
    if (!outsideTests) hits.set(what, 1);
    writeSync(descriptor, line);
    size = fstatSync(descriptor).size;
  } catch {
    // An error here would be thrown in the project's code.
  }
}

/** Vitest reports all results at the end, so the order of events does not tell which test is running. */
function vitestTest() {
  const worker = globalThis.__vitest_worker__;
  if (!worker?.filepath) return undefined;
  const titles = [];
  for (let task = worker.current; task && !task.filepath; task = task.suite) titles.unshift(task.name);
  return testId(worker.filepath, titles.filter(Boolean));
}

module.exports = { recordSeen, vitestTest };
