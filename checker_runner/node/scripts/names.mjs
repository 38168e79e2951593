// Finds the objects that a criterion's names stand for.
import { existsSync, readFileSync } from "node:fs";
import { isBuiltin } from "node:module";
import { relative, resolve } from "node:path";
import { describe, question, requireIn, runModule } from "./common.mjs";
import { importSource, needsCompiler } from "./sources.mjs";

// What a module says when it was written for a browser or a bundler.
const NOT_FOR_NODE = new RegExp(
  "Unknown file extension|import attribute|Unexpected token '<'|outside a module|Cannot find package '[@~$]/|reading 'VITE_" +
    "|\\b(window|document|navigator|localStorage|self) is not defined",
);

/** Why a name has no value. It is the criterion's whole result. */
export class NameFault {
  constructor(outcome, rule, evidence, facts = {}) {
    this.result = { outcome, rule, evidence, ...facts };
  }
}

export function missing(evidence) {
  return new NameFault("missing", "missing-name", evidence);
}

/** For each name that has one, its binding or its fault. A fault counts only if the name is really used. */
export async function bind(names, imports) {
  const bindings = new Map();
  for (const [name, homes] of Object.entries(names)) {
    try {
      const binding = (await amongImports(name, imports)) ?? (await only(name, homes)) ?? (await builtIn(name));
      if (binding) bindings.set(name, binding);
    } catch (fault) {
      if (!(fault instanceof NameFault)) throw fault;
      bindings.set(name, fault);
    }
  }
  return bindings;
}

/** An entry is a file or a package, with `:NAME` if only that name is meant. */
async function amongImports(name, imports) {
  const entries = imports.map((entry) => /^((?:node:)?[^:]+)(?::(.+))?$/.exec(entry) ?? [entry, entry]);
  const exact = entries.filter(([, , wanted]) => wanted === name);
  const homes = (exact.length ? exact : entries.filter(([, , wanted]) => !wanted)).map(([, module]) => {
    const known = question.names[name].find((home) => home.module === module.replace(/^\.\//, ""));
    return known ?? { module, export: name };
  });
  const binding = await only(name, homes);
  if (exact.length && !binding) throw missing(`\`${exact[0][0]}\` under \`imports:\` does not exist`);
  return binding;
}

async function only(name, homes) {
  const distinct = new Map();
  for (const home of homes) {
    const exported = await load(home.module);
    // Node does not see every name of a CommonJS module.
    const holder = [exported, exported.default].find(
      (holder) => home.export in Object(holder ?? 0) && Object.hasOwn(holder, home.export),
    );
    const value = holder?.[home.export];
    if (holder && !distinct.has(value))
      distinct.set(value, { ...home, value, origin: `${home.module}:${name}`, isInDefault: holder !== exported });
  }
  const bindings = [...distinct.values()];
  if (bindings.length < 2) return bindings[0];
  const listing = bindings.map(({ origin }) => `\`${origin}\``).join(" and ");
  throw new NameFault(
    "unclear",
    "failure",
    `\`${name}\` could be ${listing}. Choose one, as in \`imports: ["${bindings[0].origin}"]\``,
  );
}

async function builtIn(name) {
  if (name === "require") return { value: requireIn() };
  if (name in globalThis || !isBuiltin(name)) return undefined;
  return { value: requireIn()(`node:${name}`), module: `node:${name}`, export: "default" };
}

async function load(module) {
  try {
    if (existsSync(module) && /\.\w+$/.test(module)) return await importSource(resolve(module));
    return (await runModule(`export * as all from ${JSON.stringify(module)};`)).all;
  } catch (error) {
    const { exception, message, ...place } = describe(error);
    const isOurs = NOT_FOR_NODE.test(message) || (needsCompiler(module) && error?.isAboutLoading);
    if (isOurs)
      throw new NameFault(
        "unclear",
        "failure",
        `Node cannot load \`${module}\` (${message}). Name a test instead, as in \`FILE::TITLE\``,
      );
    throw new NameFault("failed", exception, `loading \`${module}\` threw ${exception}: ${message}`, place);
  }
}

/** Where a binding is defined. */
export function placeOf({ module, origin }) {
  if (!origin || !existsSync(module)) return {};
  const name = origin.split(":").at(-1).replaceAll("$", "\\$");
  const definition = new RegExp(`(function\\*?|class|const|let|var|enum)\\s+${name}\\b|exports\\.${name}\\b`);
  const line =
    readFileSync(module, "utf8")
      .split("\n")
      .findIndex((row) => definition.test(row)) + 1;
  return { path: relative(question.root, resolve(module)), line: line || 1 };
}
