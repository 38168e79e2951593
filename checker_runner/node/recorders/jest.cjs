// Records Jest. Its command line, react-scripts and the like all start it through `runCLI`.
"use strict";

const Module = require("node:module");
const { stripVTControlCharacters } = require("node:util");
const { TestRun, shouldRecord, escapeRegExp, optionsNamed, selectedFiles } = require("./run.cjs");

const OUTCOMES = { passed: "passed", failed: "failed" };
let run;

function hookJest() {
  const load = Module._load;
  Module._load = function (name, ...rest) {
    const loaded = load.call(this, name, ...rest);
    if (name !== "@jest/core" || !shouldRecord()) return loaded;
    const runCLI = (options, projects) => loaded.runCLI(withRecorder(options), projects);
    return { __esModule: true, ...loaded, runCLI };
  };
}

function withRecorder(options) {
  if (options.listTests || options.showConfig || options.clearCache) return options;
  run = new TestRun("jest", rerun);
  const files = selectedFiles();
  return {
    ...options,
    ...(files && !options.runTestsByPath ? { _: files.map(escapeRegExp), passWithNoTests: true } : {}),
    // The project's coverage of some tests is slow to measure, and falls below its floor.
    ...(files || process.env.MAKER_CHECKER_CALLS ? { coverage: false, collectCoverage: false } : {}),
    reporters: ["default", __filename],
    testLocationInResults: true,
    bail: 0, // one old failure must not hide the tests that come after it
    watch: false,
    watchAll: false,
  };
}

class Reporter {
  static hookJest = hookJest;

  constructor() {
    // With no test to run, Jest exits without calling its reporters.
    process.once("exit", () => this.started || run.finish());
  }

  onRunStart({ numTotalTestSuites }) {
    this.started = numTotalTestSuites > 0;
  }

  onTestCaseResult({ path }, test) {
    run.ended(path, [...test.ancestorTitles, test.title]);
  }

  onTestResult(_test, { testFilePath: file, testExecError, failureMessage, testResults }) {
    if (testExecError) run.result({ file, titles: [], outcome: "error", error: loadError(failureMessage ?? "") });
    for (const test of testResults) {
      const titles = [...test.ancestorTitles, test.title];
      const outcome = test.failing && test.status === "passed" ? "xfailed" : (OUTCOMES[test.status] ?? "skipped");
      run.result({ file, titles, line: test.location?.line, outcome, error: testError(test) });
    }
  }

  onRunComplete() {
    if (this.started) run.finish();
  }

  getLastError() {}
}

function testError({ failureMessages, failureDetails }) {
  const stack = stripVTControlCharacters(failureMessages?.[0] ?? "");
  const [, name = "Error", message] = /^(?:(\w*Error): )?([^]*?)(?:\n\s+at [^]*)?$/.exec(stack);
  const isAssertion = failureDetails?.[0]?.matcherResult || /^(expect|assert)\b/.test(message);
  return { name: isAssertion ? "AssertionError" : name, message, stack };
}

function loadError(report) {
  const stack = stripVTControlCharacters(report)
    .replace(/^.*Test suite failed to run/, "")
    .trim();
  const [, name = "Error", message] = /^\s*(\w*Error): (.*)/m.exec(stack) ?? [stack, undefined, stack.split("\n")[0]];
  return { name, message, stack };
}

function rerun(file, titles) {
  const npmScript = !/\/jest(\.js)?$/.test(process.argv[1]) && process.env.npm_lifecycle_event;
  const program = npmScript ? ["npm", "run", npmScript, "--"] : ["npx", "jest", ...optionsNamed("--config", "-c")];
  const modules = /--experimental-vm-modules/.exec(`${process.env.NODE_OPTIONS} ${process.execArgv}`);
  const pattern = titles.length ? ["-t", `^${escapeRegExp(titles.join(" "))}$`] : [];
  return [...(modules ? [`NODE_OPTIONS=${modules[0]}`] : []), ...program, file, ...pattern];
}

module.exports = Reporter;
