/** Vitest only counts the tests that it skips. This names them. */
export default class SkippedReporter {
  onTestRunEnd(modules) {
    const skipped = modules.flatMap((module) => [...module.children.allTests("skipped")]);
    if (skipped.length === 0) return;
    const names = skipped.map((test) => `  ${test.module.relativeModuleId} > ${test.fullName}`);
    console.log(["Skipped (.ci/run lists the programs that tests need):", ...names].join("\n"));
  }
}
