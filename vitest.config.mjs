import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    reporters: ["default", "./test/kit/skipped-reporter.mjs"],
    // Bounds for a hung test, not speed targets.
    testTimeout: 120_000,
    hookTimeout: 60_000,
    expect: { poll: { timeout: 30_000, interval: 25 } },
    // Tests mostly wait for other processes.
    maxWorkers: 3,
  },
});
