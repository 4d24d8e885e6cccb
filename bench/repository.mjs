// The repository that the parts about git share. By default it is large.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";

const FILES = 50_000;
const FILES_IN_A_FOLDER = 50;

export const pathOf = (index) => `p${index % 20}/d${index % (FILES / FILES_IN_A_FOLDER)}/f${index}.txt`;

/** Makes it in the Cockpit's working folder, and returns a function that runs git there. */
export function makeRepository(cockpit, files = FILES) {
  const git = (...args) => cockpit.execute("git", ...args);
  writeFileSync(join(cockpit.root, ".gitconfig"), "[user]\nname = Bench\nemail = bench@example.test\n[gc]\nauto = 0\n");
  git("init", "--quiet", "--initial-branch=main");
  for (let index = 0; index < files; index++) {
    const path = join(cockpit.directory, pathOf(index));
    mkdirSync(join(path, ".."), { recursive: true });
    writeFileSync(path, `File ${index}\n`);
  }
  git("add", "--all");
  git("commit", "--quiet", "--message=First");
  git("gc", "--quiet");
  git("status");
  return git;
}
