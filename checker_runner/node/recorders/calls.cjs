// Records the calls that rewritten tests report. An object is stored as the calls that made it.
"use strict";

// Taken now, since tests replace these.
const { openSync, writeSync } = require("node:fs");
const { isPromise, isProxy } = require("node:util").types;
const { describeArguments, isBuiltIn } = require("./arguments.cjs");
const { stringify } = JSON;
const { then } = Promise.prototype;

const MAX_CALLS = 50_000;
const MAX_WRITTEN_PER_NAME = 400;
const MAX_HISTORY = 12;
const MAX_LENGTH = 6000;
const MAX_MEMBERS = 1000;

/** Where each known object came from: `{reference, history}`. The history has the calls that made and used it. */
const origins = new WeakMap();
const sources = new WeakMap();
const written = new Map();
let descriptor;
let count = 0;

function recordCalls() {
  descriptor = openSync(process.env.MAKER_CHECKER_CALLS, "a");
  // On `process`, since Jest gives its tests other globals.
  process.makerCheckerCall = (kind, ...details) => HOOKS[kind](...details);
}

const HOOKS = {
  import(value, module, name) {
    quietly(() => track(value, { module, export: name, members: [] }, [], 2));
    return value;
  },
  function(value, source) {
    sources.set(value, source);
    return value;
  },
  call:
    (callee) =>
    (...values) =>
      observe(callee, [], values, false, () => callee(...values)),
  new:
    (callee) =>
    (...values) =>
      observe(callee, [], values, true, () => new callee(...values)),
  method(owner, name) {
    const callee = owner[name];
    const isOwn = typeof name === "string" && isName(name) && origins.has(owner) && !isBuiltIn(callee);
    return (...values) => {
      const run = () => Reflect.apply(callee, owner, values);
      return isOwn ? observe(owner, [name], values, false, run) : observe(callee, [], values, false, run);
    };
  },
};

function observe(owner, members, values, constructs, run) {
  const origin = origins.get(owner);
  const noted = origin && count++ < MAX_CALLS && quietly(() => note(origin, members, values, constructs));
  const result = run();
  if (noted) quietly(() => follow(result, noted, origin));
  return result;
}

function note(origin, members, values, constructs) {
  const earlier = new Set(origin.history);
  const referTo = (value) => {
    origins.get(value)?.history.forEach((call) => earlier.add(call));
    return origins.get(value)?.reference;
  };
  const callee = { ...origin.reference, members: [...origin.reference.members, ...members] };
  const call = { id: count, callee, constructs, ...describeArguments(values, referTo, sources) };
  const history = [...earlier, call].sort((one, other) => one.id - other.id);
  const name = callee.members.at(-1) ?? callee.export ?? "";
  const line = `${stringify({ name, calls: history.map(({ id, ...rest }) => rest) }, renumbered(history))}\n`;
  if (line.length > MAX_LENGTH) return undefined;
  if (written.set(name, (written.get(name) ?? 0) + 1).get(name) <= MAX_WRITTEN_PER_NAME) writeSync(descriptor, line);
  return { call, history };
}

function renumbered(history) {
  return function (key, value) {
    const isReference = key === "call" && Array.isArray(this.members);
    return isReference ? history.findIndex(({ id }) => id === value) : value;
  };
}

function follow(result, { call, history }, origin) {
  if (history.length > MAX_HISTORY) return;
  if ("call" in origin.reference) origin.history = history; // the call may have changed its object
  const keep = (value) => track(value, { call: call.id, members: [] }, history, 1);
  if (!isPromise(result)) return keep(result);
  call.awaited = true;
  then.call(
    result,
    (value) => quietly(() => keep(value)),
    () => {},
  );
}

function track(value, reference, history, depth) {
  if (Object(value) !== value || isBuiltIn(value)) return;
  const known = origins.get(value)?.reference;
  if (known && ("call" in reference || known.members.length <= reference.members.length)) return;
  origins.set(value, { reference, history });
  const isResult = "call" in reference;
  if (!depth || Array.isArray(value) || ArrayBuffer.isView(value) || (isResult && isProxy(value))) return;
  for (const key of Object.keys(value).slice(0, MAX_MEMBERS).filter(isName)) {
    // A module's exports are often getters, but a result's getters may do work.
    const member = quietly(() => (isResult ? Object.getOwnPropertyDescriptor(value, key).value : value[key]));
    track(member, { ...reference, members: [...reference.members, key] }, history, depth - 1);
  }
}

function isName(key) {
  return /^[A-Za-z_$][\w$]*$/.test(key);
}

/** A call that cannot be recorded must still run. */
function quietly(action) {
  try {
    return action();
  } catch {
    return undefined;
  }
}

module.exports = { recordCalls };
