import { appendFileSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import type { HomePaths } from "../../contract/home.ts";
import type { ManagedPurpose } from "../../core/workspace/workspace.ts";
import { writeWhole } from "../../helpers/write-whole.ts";
import type { Services } from "../../tasks/index.ts";
import { modelInstructions, pictureBookInstructions } from "./crafts.ts";
import { masterInstructions } from "./master.ts";

const instructions: Record<ManagedPurpose, string> = {
  master: masterInstructions,
  model: modelInstructions,
  picturebook: pictureBookInstructions,
};

/** Claude Code reads the first; Codex and most other agents read the second. */
const INSTRUCTION_FILES = ["CLAUDE.md", "AGENTS.md"];

export const managedFoldersIn = ({ root }: HomePaths): Services["managedFolders"] => ({
  pathFor: (purpose, taskId) => (purpose === "master" ? join(root, "master") : join(root, "studios", purpose, taskId)),
  furnish(purpose, directory) {
    mkdirSync(directory, { recursive: true, mode: 0o700 });
    for (const name of INSTRUCTION_FILES) writeWhole(directory, name, instructions[purpose]);
    if (purpose === "master") appendFileSync(join(directory, "memory.md"), "");
  },
});
