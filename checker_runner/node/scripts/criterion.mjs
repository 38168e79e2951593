// Evaluates one `test:` criterion.
import { answer, describe, preload, question } from "./common.mjs";
import { NameFault, bind, missing, placeOf } from "./names.mjs";
import { needsCompiler } from "./sources.mjs";
import { compile, parseStatement } from "./statement.mjs";
import { equal, isExpectedError, show } from "./values.mjs";

const used = new Map();
let fault;

answer(await evaluate());

async function evaluate() {
  let statement;
  try {
    statement = parseStatement(question.test);
  } catch (error) {
    return { outcome: "unclear", evidence: `the test is not valid JavaScript: ${error.message}` };
  }
  try {
    await preload();
  } catch (error) {
    const { exception, message, ...place } = describe(error);
    return { outcome: "unclear", evidence: `\`preload\` threw ${exception}: ${message}`, ...place };
  }
  const result = await judge(statement, scopeOf(await bind(question.names, question.imports)));
  if (fault) return fault.result;
  const bindings = Object.keys(question.names)
    .map((name) => used.get(name))
    .filter((binding) => binding?.origin);
  const imports = bindings.map((binding) => binding.origin);
  return { ...placeOf(bindings[0] ?? {}), imports, reproduce: reproduction(statement), ...result };
}

/** A name without a value is noted apart, so that neither `throws` nor a `catch` in the test can be met by it. */
function scopeOf(bindings) {
  return new Proxy(Object.create(null), {
    has: (assigned, name) => name in assigned || bindings.has(name) || !(name in globalThis),
    get(assigned, name) {
      if (name in assigned || typeof name === "symbol") return assigned[name];
      const binding = bindings.get(name) ?? missing(`no module of the project exports \`${name}\``);
      if (binding instanceof NameFault) throw (fault ??= binding);
      used.set(name, binding);
      return binding.value;
    },
  });
}

async function judge(statement, scope) {
  let expected;
  let isUnderTest = false;
  let wanted = statement.throws
    ? `${statement.expected || "an error"} to be thrown`
    : statement.expected || "a true value";
  try {
    const [actualOf, expectedOf] = await compile(statement)(scope);
    expected = await expectedOf();
    if (statement.expected && !statement.throws) wanted = show(expected);
    isUnderTest = true;
    const actual = await actualOf();
    isUnderTest = false;
    if (statement.throws) return compared("did-not-raise", wanted, show(actual));
    return compared((statement.expected ? equal(actual, expected) : actual) ? "" : "wrong-value", wanted, show(actual));
  } catch (error) {
    const { exception, message, ...place } = describe(error);
    const isMet = statement.throws && isUnderTest && !isSlipOfTheTest(error) && isExpectedError(error, expected);
    return isMet
      ? compared("", wanted, `${exception}: ${message}`)
      : { ...compared(exception, wanted, `${exception}: ${message}`), ...place };
  }
}

/** A method that does not exist has not thrown anything. */
function isSlipOfTheTest(error) {
  const firstFrame = /^\s+at .*/m.exec(error?.stack ?? "")?.[0] ?? "";
  return (
    error instanceof TypeError &&
    firstFrame.includes("eval at compile") &&
    /is not a (function|constructor)|^Cannot read/.test(error.message)
  );
}

function compared(rule, expected, actual) {
  if (!rule) return { outcome: "passed", evidence: `got ${actual}`, expected, actual };
  return { outcome: "failed", rule, evidence: `expected ${expected}, got ${actual}`, expected, actual };
}

function reproduction({ preparation, actual, expected, throws }) {
  const bindings = [...used].filter(([name, binding]) => binding.module && name !== "assert");
  const imports = bindings.map(([name, binding]) => {
    const specifier = JSON.stringify(placeOf(binding).path ? `./${binding.module}` : binding.module);
    if (binding.isInDefault) return `const { ${name} } = (await import(${specifier})).default;`;
    return `import ${binding.export === "default" ? name : `{ ${name} }`} from ${specifier};`;
  });
  let claim = expected ? `assert.deepEqual(await (${actual}), ${expected});` : `assert.ok(await (${actual}));`;
  if (throws) claim = `await assert.rejects(async () => ${actual}${expected && `, ${expected}`});`;
  const lines = ['import assert from "node:assert/strict";', question.preload, ...imports, preparation, claim];
  const program = bindings.some(([, { module }]) => needsCompiler(module)) ? "npx tsx" : "node";
  return `${program} --input-type=module <<'JS'\n${lines.filter(Boolean).join("\n")}\nJS`;
}
