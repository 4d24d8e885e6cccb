import { TestRunner } from "vitest";
import { SLOW_FILES } from "./suites.mjs";

/** Vitest has no setting that tags a file by its name. */
export default class extends TestRunner {
  onCollectStart(file) {
    super.onCollectStart(file);
    if (SLOW_FILES.test(file.name)) file.tags = [...file.tags, "slow"];
  }
}
