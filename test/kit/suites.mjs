// Which tests `npm test`, `npm run test:slow` and `npm run test:quick` each run.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

export const root = join(import.meta.dirname, "..", "..");

export const tags = [
  { name: "quick", description: "Also runs in `npm run test:quick`, so it needs no real agent and no browser" },
  { name: "slow", description: "Runs only in `npm run test:slow`, and may use any agent or browser" },
  { name: "sampled", description: "Runs in part in `npm test`, and whole in `npm run test:slow`" },
  { name: "cli", description: "Is about the command's own process, so each of its commands gets one" },
];

/** Every test in these files is slow, with no tag of its own. */
export const SLOW_FILES = /^test\/release\/upgrade[^/]*\.test\.ts$/;

function testFilesIn(folder) {
  return readdirSync(join(root, folder), { withFileTypes: true }).flatMap((entry) => {
    const path = `${folder}/${entry.name}`;
    if (entry.isDirectory()) return ["node_modules", "tools"].includes(entry.name) ? [] : testFilesIn(path);
    return path.endsWith(".test.ts") ? [path] : [];
  });
}

const mentions = (path, words) => words.test(readFileSync(join(root, path), "utf8"));

/**
 * By Vitest's mode. It loads a file even to skip all of its tests, so `mayHaveTests` spares it the files that cannot have
 * one. The reporter of `npm test` fails the run if that would keep a test out of the slow suite.
 */
export const suites = {
  test: {
    filter: "!slow",
    wants: (names) => !names.includes("slow"),
    mayHaveTests: (path) => !SLOW_FILES.test(path),
  },
  slow: {
    filter: "slow || sampled",
    wants: (names) => names.includes("slow") || names.includes("sampled"),
    mayHaveTests: (path) => SLOW_FILES.test(path) || mentions(path, /("|@module-tag )(slow|sampled)\b|\btagsFor/),
  },
  quick: {
    filter: "quick && !slow",
    wants: (names) => names.includes("quick") && !names.includes("slow"),
    mayHaveTests: (path) => mentions(path, /("|@module-tag )quick\b/),
  },
};

export const filesOf = (suite) => testFilesIn("test").filter(suite.mayHaveTests);
