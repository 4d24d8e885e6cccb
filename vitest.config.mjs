import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { defineConfig } from "vitest/config";
import { BaseSequencer } from "vitest/node";

/** Vitest loads a file even to skip all of its tests, so the quick run is given only files that use the tag. */
function filesWithQuickTests() {
  const paths = readdirSync(join(import.meta.dirname, "test"), { withFileTypes: true })
    .filter((entry) => entry.isDirectory() && entry.name !== "agents")
    .flatMap(({ name }) => readdirSync(join(import.meta.dirname, "test", name)).map((file) => `test/${name}/${file}`));
  const usesTag = (path) => /"quick"|@module-tag quick/.test(readFileSync(join(import.meta.dirname, path), "utf8"));
  return paths.filter((path) => path.endsWith(".test.ts") && usesTag(path));
}

/** A long file that started last would run on alone. Those are the files with a test that asks for more time. */
class LongFilesFirst extends BaseSequencer {
  async sort(files) {
    const isLong = ({ moduleId }) => Number(/timeout: [3-9]\d\d_000/.test(readFileSync(moduleId, "utf8")));
    return (await super.sort(files)).sort((one, other) => isLong(other) - isLong(one));
  }
}

export default defineConfig(({ mode }) => ({
  test: {
    include: mode === "quick" ? filesWithQuickTests() : ["test/**/*.test.ts"],
    tags: [
      { name: "quick", description: "Runs in `npm run test:quick`, so it needs no real agent and no browser" },
      { name: "cli", description: "Is about the command's own process, so each of its commands gets one" },
    ],
    reporters: mode === "quick" ? ["default"] : ["default", "./test/kit/skipped-reporter.mjs"],
    // Bounds for a hung test, not speed targets.
    testTimeout: 120_000,
    hookTimeout: 60_000,
    expect: { poll: { timeout: 30_000, interval: 25 } },
    // Tests mostly wait for other processes.
    maxWorkers: 3,
    sequence: { sequencer: LongFilesFirst },
  },
}));
