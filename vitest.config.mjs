import { defineConfig } from "vitest/config";
import { SkippedReporter } from "./test/kit/skipped-reporter.mjs";
import { filesOf, suites, tags } from "./test/kit/suites.mjs";
import { longFilesFirst, TimesReporter } from "./test/kit/times.mjs";

export default defineConfig(({ mode }) => ({
  test: {
    include: filesOf(suites[mode]),
    tags,
    tagsFilter: [suites[mode].filter],
    runner: "./test/kit/runner.mjs",
    provide: { isSlowSuite: mode === "slow" },
    reporters: [
      "default",
      ...(mode === "quick" ? [] : [new SkippedReporter(suites[mode])]),
      ...(process.env.RECORD_TIMES ? [new TimesReporter(mode)] : []),
    ],
    // Bounds for a hung test, not speed targets.
    testTimeout: 120_000,
    hookTimeout: 60_000,
    expect: { poll: { timeout: 30_000, interval: 25 } },
    // More than two cores can run at once, as some tests wait out a timeout of the product's.
    maxWorkers: 4,
    sequence: { sequencer: longFilesFirst(mode) },
  },
}));
