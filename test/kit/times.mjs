// How many seconds each file took, by suite. `RECORD_TIMES=1` makes a run write its own down.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import { BaseSequencer } from "vitest/node";
import { root } from "./suites.mjs";

const RECORD = join(root, "test", "times.json");
const readRecord = () => JSON.parse(readFileSync(RECORD, "utf8"));

/** A long file that started last would run on alone. One with no record may be long, so it goes first. */
export const longFilesFirst = (mode) =>
  class extends BaseSequencer {
    async sort(files) {
      const times = readRecord()[mode] ?? {};
      const secondsOf = ({ moduleId }) => times[relative(root, moduleId)] ?? Number.MAX_SAFE_INTEGER;
      return files.toSorted((one, other) => secondsOf(other) - secondsOf(one));
    }
  };

export class TimesReporter {
  constructor(mode) {
    this.mode = mode;
  }

  /** A file that was not run, or that failed, keeps its earlier time. */
  onTestRunEnd(modules) {
    const record = readRecord();
    const times = { ...record[this.mode] };
    for (const module of modules.filter((one) => one.ok())) {
      const { collectDuration, duration } = module.diagnostic();
      times[module.relativeModuleId] = Math.ceil((collectDuration + duration) / 1000);
    }
    const paths = Object.keys(times).filter((path) => existsSync(join(root, path)));
    record[this.mode] = Object.fromEntries(paths.sort().map((path) => [path, times[path]]));
    writeFileSync(RECORD, `${JSON.stringify(record, null, 2)}\n`);
  }
}
