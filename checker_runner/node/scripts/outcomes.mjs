// Describes how a call ended, in the format that Python's edge inputs use.
import { createHash } from "node:crypto";
import { relative } from "node:path";
import { inspect, types } from "node:util";
import { request } from "./common.mjs";

const MAX_SHOWN = 120;
const MAX_VALUES = 2000;
const CRASHES = new Set([TypeError, ReferenceError, RangeError].map((kind) => kind.prototype));
const FRAME = /^\s+at (?:.*?[ (])?(?:file:\/\/)?(\/[^():]+):(\d+):\d+\)?$/;
const thrown = new WeakSet();

/** The engine makes its own errors without the global constructors, so those that come from them are deliberate. */
export function markThrownErrors() {
  for (const prototype of CRASHES) {
    const make = (target, values, kind = target) => {
      const error = Reflect.construct(target, values, kind);
      thrown.add(error);
      return error;
    };
    const marking = new Proxy(prototype.constructor, {
      construct: make,
      apply: (target, _, values) => make(target, values),
    });
    globalThis[prototype.name] = prototype.constructor = marking;
  }
}

export function returned(value) {
  const text = show(value, { left: MAX_VALUES });
  const shown = text.length <= MAX_SHOWN ? text : `${text.slice(0, MAX_SHOWN - 3)}...`;
  const digest = createHash("sha1").update(text).digest("hex").slice(0, 16);
  return { ending: "returned", value: { type: typeOf(value), shown, digest } };
}

/** `module` stands in for the place of a deliberate error that has no stack. */
export function raised(error, module) {
  const stack = String(error?.stack ?? "");
  const innermost = stack.split("\n").find((row) => /^\s+at .*\d\)?$/.test(row)) ?? "";
  const isFromEngine = types.isNativeError(error) && CRASHES.has(Object.getPrototypeOf(error)) && !thrown.has(error);
  const crashed = isFromEngine && !error.code && !innermost.includes("eval at outcomeOf");
  const frames = framesIn(stack);
  const names = [];
  for (let kind = Object(error ?? ""); (kind = Object.getPrototypeOf(kind)) && kind !== Object.prototype; )
    names.push(String(kind.constructor?.name));
  return {
    ending: "raised",
    exception: names[0] || "Object",
    parents: names.slice(1),
    message: String(typeof error?.message === "string" ? error.message : inspect(error)).slice(0, 200),
    explicit: !isFromEngine,
    crashed,
    frames: frames.length || isFromEngine ? frames : [{ module: relative(request.root, module), line: 1 }],
  };
}

export function printed({ text, stack }) {
  const writer = stack.split("\n").find((row) => FRAME.test(row) && !row.includes("/node/scripts/")) ?? "";
  return { text: text.slice(0, 200), frames: framesIn(stack), directly: framesIn(writer).length > 0 };
}

/** The project's frames, innermost last. */
function framesIn(stack) {
  const places = stack.split("\n").map((row) => FRAME.exec(row));
  const own = places.filter(
    (place) => place?.[1].startsWith(`${request.root}/`) && !place[1].includes("/node_modules/"),
  );
  return own.map(([, file, line]) => ({ module: relative(request.root, file), line: Number(line) })).reverse();
}

function typeOf(value) {
  if (value === null || typeof value !== "object") return value === null ? "null" : typeof value;
  return [Array, Map, Set, Date, RegExp, Uint8Array].find((kind) => value instanceof kind)?.name ?? "object";
}

/** Data is shown whole. An instance of a class shows only its own text, since its fields and name are private. */
function show(value, budget) {
  if (budget.left-- < 0) return "...";
  if (typeof value === "string") return JSON.stringify(value);
  if (typeof value === "function") return "[function]";
  if (Object(value) !== value || types.isDate(value) || types.isRegExp(value)) return inspect(value);
  const listed = (items) => items.slice(0, MAX_VALUES).map((item) => show(item, budget));
  if (Array.isArray(value)) return `[${listed(value).join(", ")}]`;
  if (types.isMap(value) || types.isSet(value) || types.isTypedArray(value))
    return `${typeOf(value)} [${listed([...value]).join(", ")}]`;
  if (![null, Object.prototype].includes(Object.getPrototypeOf(value))) return `[object${textOf(value)}]`;
  const fields = Object.entries(Object.getOwnPropertyDescriptors(value)).filter(([, field]) => field.enumerable);
  const data = fields.filter(
    ([key, field]) => !key.startsWith("_") && "value" in field && typeof field.value !== "function",
  );
  data.sort(([one], [other]) => (one < other ? -1 : 1));
  return `{${data.map(([key, field]) => `${keyOf(key)}: ${show(field.value, budget)}`).join(", ")}}`;
}

function keyOf(key) {
  return /^([A-Za-z_$][\w$]*|0|[1-9]\d*)$/.test(key) ? key : JSON.stringify(key);
}

function textOf(value) {
  try {
    return value.toString === Object.prototype.toString ? "" : ` ${JSON.stringify(String(value))}`;
  } catch {
    return "";
  }
}
