// What is left of a whole run, once every user has closed what it began.
import { join } from "node:path";
import { namesIn } from "./evidence.mjs";
import { processesOn } from "./kills/processes.mjs";
import { reboot } from "./kills/rounds.mjs";

const OF_LIVE_WORK = ["runs", "worktrees", "scripts", "landings", "hook-runs", "fleet-runs"];

export async function leftoversOf(user) {
  const { world } = user;
  const { home, machine, daemons, taskIds } = world;
  const tasks = await user.call("task.list", { all: true });
  const { cutOff } = await user.call("recover", {});
  const leftovers = [
    ...tasks.filter(({ id, status }) => !taskIds.has(id) || status !== "completed").map(({ id }) => `task ${id}`),
    ...cutOff.map(({ id }) => `the loss of ${id}`),
    ...processesOn(machine).flatMap(({ pid, command }) => (pid === daemons.current.pid ? [] : `process ${command}`)),
    ...OF_LIVE_WORK.flatMap((kind) => namesIn(join(home, kind)).map((name) => `folder ${kind}/${name}`)),
  ];

  // A killed daemon's git may still use its scratch folder, so that goes only after a reboot.
  reboot(world);
  await world.lastLife;
  void daemons.live();
  await user.call("daemon.stop", {});
  const isOfTask = (name) =>
    taskIds.has(name.replace("cockpit-", "")) && namesIn(join(machine.temporary, name)).length > 0;
  const temporary = namesIn(machine.temporary).filter((name) => name.startsWith("cockpit-") && !isOfTask(name));
  return [...leftovers, ...temporary.map((name) => `temporary folder ${name}`)];
}
