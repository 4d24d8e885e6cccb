// The scratch machine that a run takes place on.
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { Daemons } from "./daemons.mjs";
import { scriptJobs } from "./jobs.mjs";
import { cliPath, createMachine, Model, standInCommand, writeFile } from "./kit.mjs";

const settings = {
  "agents.stand-in.command": standInCommand,
  keepAwake: false,
  // A crowded machine must not pass for a broken agent.
  "timeouts.startSeconds": 90,
  "timeouts.cancelSeconds": 60,
};

export async function createWorld(signal) {
  const model = await Model.start();
  const machine = createMachine(model.url);
  const { environment: env, work } = machine;
  const [repository, ledger] = [join(work, "repository"), join(work, "ledger")];
  const run = (program, cwd, args) => execFileSync(program, args, { cwd, env, encoding: "utf8", maxBuffer: 2 ** 30 });
  const git = (...args) => run("git", repository, args);
  scriptJobs(model, ledger);
  writeFile(join(env.COCKPIT_HOME, "settings.json"), JSON.stringify(settings));
  writeFile(join(repository, "README.md"), "Hello\n");
  for (const args of [["init"], ["add", "--all"], ["commit", "-m", "First"]]) git(...args);
  return {
    model,
    machine,
    repository,
    ledger,
    git,
    cockpit: (...words) => JSON.parse(run(process.execPath, work, [cliPath, ...words])).data,
    daemons: new Daemons(env),
    account: { tasks: [], refused: [], commands: {}, lastJob: 0 },
    signal,
    isOver: false,
  };
}
