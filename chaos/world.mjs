// The scratch machine that a run takes place on.
import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { scriptJobs } from "./jobs.mjs";
import { Daemons } from "./kills/daemons.mjs";
import { createMachine, Model, standInCommand, writeFile } from "./kit.mjs";
import { PATIENCE_SECONDS } from "./patience.mjs";

const settings = {
  "agents.stand-in.command": [...standInCommand, "--diligent"],
  keepAwake: false,
  "idle.parkAfterSeconds": 2,
  "timeouts.startSeconds": PATIENCE_SECONDS,
  "timeouts.cancelSeconds": PATIENCE_SECONDS,
  "timeouts.checkpointSeconds": PATIENCE_SECONDS,
};

export async function createWorld(signal, halt) {
  const model = await Model.start();
  const machine = createMachine(model.url);
  const home = machine.environment.COCKPIT_HOME;
  const log = (line) => appendFileSync(join(machine.root, "chaos.log"), `${new Date().toISOString()} ${line}\n`);
  /** By job, where a real agent's command notes that it ran. */
  const ledgers = new Map();
  scriptJobs(model, ledgers);
  writeFile(join(home, "settings.json"), JSON.stringify(settings));
  return {
    model,
    machine,
    home,
    log,
    ledgers,
    daemons: new Daemons(machine.environment, log),
    /** The folder of each run whose keeper or program was killed, once for each kill. */
    struck: [],
    /** Every task that some user was told of. */
    taskIds: new Set(),
    /** How often each activity was seen through. */
    activities: {},
    lastNumber: 0,
    signal,
    halt,
  };
}
