import { mkdir, writeFile } from "node:fs/promises";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { invalidArgument } from "../../contract/errors.ts";
import { workingGuide } from "../../contract/guide.ts";
import type { Input, Output } from "../../contract/operations/index.ts";

const skill = `---
name: cockpit
description: Delegate a job to another coding agent with the cockpit command, supervise it and collect its result.
---

${workingGuide}`;

export async function installSkill({ agentType, directory }: Input<"skill.install">): Promise<Output<"skill.install">> {
  if (agentType && directory) throw invalidArgument("--agent-type and --directory conflict. Give one of them.");
  const folders = {
    claude: join(process.env.CLAUDE_CONFIG_DIR || join(homedir(), ".claude"), "skills"),
    codex: join(process.env.CODEX_HOME || join(homedir(), ".codex"), "skills"),
  };
  const chosen = directory ? [directory] : agentType ? [folders[agentType]] : Object.values(folders);
  const paths = chosen.map((folder) => join(folder, "cockpit", "SKILL.md"));
  for (const path of paths) {
    await mkdir(dirname(path), { recursive: true });
    await writeFile(path, skill);
  }
  return { paths };
}
