import { suites } from "./suites.mjs";

const list = (heading, tests) =>
  console.log([heading, ...tests.map((test) => `  ${test.module.relativeModuleId} > ${test.fullName}`)].join("\n"));

/** Vitest only counts the tests that it skips, and counts those of another suite with them. This tells them apart. */
export class SkippedReporter {
  constructor(suite) {
    this.suite = suite;
  }

  onTestRunEnd(modules) {
    const tests = modules.flatMap((module) => [...module.children.allTests()]);
    const skipped = tests.filter((test) => test.result().state === "skipped");
    const own = skipped.filter(({ tags }) => this.suite.wants(tags));
    const others = skipped.length - own.length;
    const command = this.suite === suites.test ? "npm run test:slow" : "npm test";
    if (others > 0) console.log(`Of the skipped tests, \`${command}\` runs ${others}.`);
    if (own.length > 0) list("Skipped (.ci/run lists the programs that tests need):", own);

    const { wants, mayHaveTests } = suites.slow;
    const lost = tests.filter(({ tags, module }) => wants(tags) && !mayHaveTests(module.relativeModuleId));
    if (lost.length === 0) return;
    list("`npm run test:slow` would miss these, as their file does not spell out their tag. Write it there:", lost);
    process.exitCode = 1;
  }
}
