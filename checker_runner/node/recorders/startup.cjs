// Loaded first by each Node process of a test command. It detects the test runner and attaches its recorder.
"use strict";

const EventEmitter = require("node:events");
const { isMainThread } = require("node:worker_threads");
const { shouldRecord } = require("./run.cjs");

const STATIC_TOOLS =
  /\/node_modules\/(\.bin\/|@biomejs\/)?(eslint|xo|(semi|ts-)?standard|prettier|biome|oxlint|oxfmt|dprint|jshint|jscs|tslint|tsd|dtslint|knip|eclint|cspell)(\/|$)/;

// In a script such as `eslint . && mocha`, a linter only delays a run of some tests, and rejects rewritten ones.
const wantsTestsAlone = process.env.MAKER_CHECKER_CALLS || process.env.MAKER_CHECKER_TEST_SELECTION;
const onlyChecksTypes = /\/(vue-)?tsc(\.js)?$/.test(process.argv[1]) && process.argv.includes("--noEmit");
if (wantsTestsAlone && shouldRecord() && (STATIC_TOOLS.test(process.argv[1]) || onlyChecksTypes)) process.exit(0);

require("./seen.cjs").recordSeen();
if (process.env.MAKER_CHECKER_HTTP_SOCKET) require("./http/index.cjs").recordRequests();
if (process.env.MAKER_CHECKER_CALLS) require("./calls.cjs").recordCalls();

if (isMainThread && shouldRecord()) {
  const program = process.argv[1] ?? "";
  // Yarn starts scripts with the Node that runs Yarn, whichever is on the path.
  if (/\/yarn[^/]*$/.test(program)) process.execPath = process.env.MAKER_CHECKER_NODE_LAUNCHER;
  const isVitest = /\/(\.bin\/vitest|vitest\/vitest\.mjs|vitest\/dist\/cli\.m?js)$/.test(program);
  if (isVitest) require("./vitest.cjs").addReporter();
  if (/\/(\.bin\/ava|ava\/(entrypoints\/)?cli\.m?js)$/.test(program)) require("./ava.cjs").recordAva();
  keepGoingAfterFailures(program);
  require("./jest.cjs").hookJest();
  const nodeTest = require("./node-test.cjs");
  if (process.env.NODE_TEST_CONTEXT) nodeTest.beginFile();
  const { recordTap, ignoreTap } = require("./tap.cjs");
  if (shouldRecord()) recordTap();
  onNewEmitter((emitter) => {
    const kind = emitter.constructor?.name;
    if (kind === "TestsStream") {
      nodeTest.listen(emitter);
      ignoreTap();
    }
    if (/^(ParallelBuffered)?Runner$/.test(kind) && emitter.runSuite) require("./mocha.cjs").listen(emitter);
  });
}

/** An old failure in one member of a workspace must not keep the tests of the others from running. */
function keepGoingAfterFailures(program) {
  const words = process.argv.slice(2);
  const isTurbo = /\/(\.bin|turbo\/bin)\/turbo$/.test(program) && words.some((word) => word.includes("test"));
  const isLerna = /\/(\.bin\/lerna|lerna\/(dist\/)?cli\.js)$/.test(program) && words[0] === "run";
  if ((!isTurbo && !isLerna) || words.some((word) => /^--(continue|(no-)?bail)/.test(word))) return;
  const end = words.includes("--") ? words.indexOf("--") : words.length;
  process.argv.splice(2 + end, 0, isTurbo ? "--continue" : "--no-bail");
}

// Unlike a reporter, which must be named among the runner's arguments, this leaves the command as it is.
function onNewEmitter(callback) {
  const init = EventEmitter.init;
  EventEmitter.init = function (...options) {
    init.apply(this, options);
    callback(this);
  };
}
