// What it costs to complete a task whose worktree holds a project's dependencies.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { reportRatio, turnAbout, withCockpit } from "./kit.mjs";
import { makeRepository } from "./repository.mjs";

const PACKAGES = 400;
const FILES_IN_A_PACKAGE = 20;
const ROUNDS = 11;

function install(folder) {
  for (let index = 0; index < PACKAGES * FILES_IN_A_PACKAGE; index++) {
    const place = join(folder, "node_modules", `package-${index % PACKAGES}`, index % 3 ? "lib" : ".");
    mkdirSync(place, { recursive: true });
    writeFileSync(join(place, `${index}.js`), `export default ${index};\n`.repeat(100));
  }
  writeFileSync(join(folder, "work.txt"), "Work\n");
  writeFileSync(join(folder, ".env"), "PORT=1\n");
}

async function measure(cockpit) {
  writeFileSync(join(cockpit.directory, ".gitignore"), "node_modules\n.env\n");
  const git = makeRepository(cockpit, 200);
  cockpit.command("daemon", "start");
  let taskId;
  const byCockpit = {
    async before() {
      taskId = await cockpit.startTask(undefined, { worktree: true });
      install((await cockpit.call("task.get", { taskId, turns: 0 })).directory);
    },
    run: () => cockpit.command("task", "complete", taskId),
  };
  const plain = join(cockpit.root, "plain");
  const byGit = {
    before() {
      git("worktree", "add", "--quiet", "--detach", plain);
      install(plain);
    },
    run: () => git("worktree", "remove", "--force", plain),
  };
  reportRatio("task complete, against git worktree remove", await turnAbout([byCockpit, byGit], ROUNDS), 2);
}

export default () => withCockpit(measure);
