import { createRequire } from "node:module";

const { report } = createRequire(import.meta.url)("./vitest.cjs");

export default class Reporter {
  #vitest;

  onInit(vitest) {
    this.#vitest = vitest;
    // One old failure must not hide the tests that come after it.
    for (const { config } of [vitest, ...(vitest.projects ?? [])]) {
      Object.assign(config, { bail: 0, includeTaskLocation: true });
    }
  }

  // Up to version 2 there is only this, from version 4 only the next, and version 3 calls both.
  onFinished() {
    if (this.#vitest) report(this.#vitest.state.getFiles());
    this.#vitest = undefined;
  }

  onTestRunEnd() {
    this.onFinished();
  }
}
