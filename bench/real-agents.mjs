// A private Cockpit with the tests' real agents, whose model is scripted.
import { execFile } from "node:child_process";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { loadTypeScript } from "../scripts/load.mjs";
import { ensureAgents, root } from "../scripts/set-up.mjs";
import { withCockpit } from "./kit.mjs";

/** `work` gets the Cockpit, the model, and a way to run a program that leaves this process free to serve the model. */
export async function withRealAgents(work) {
  ensureAgents();
  // The test kit finds the agents from the current folder.
  process.chdir(root);
  const { createMachine } = await loadTypeScript(join(root, "test/kit/machine.ts"));
  const { Model } = await loadTypeScript(join(root, "test/kit/model.ts"));
  const model = await Model.start();
  const machine = createMachine(model.url);
  try {
    await withCockpit((cockpit) => {
      cockpit.environment = { ...machine.environment, COCKPIT_HOME: cockpit.home };
      async function run(program, ...args) {
        const running = promisify(execFile)(program, args, { env: cockpit.environment, cwd: cockpit.directory });
        running.child.stdin.end();
        return (await running).stdout;
      }
      return work({ cockpit, model, run });
    });
  } finally {
    model.stop();
    rmSync(machine.root, { recursive: true, force: true, maxRetries: 3 });
  }
}
