// Whether commands slow down as the store grows.
import { reportRatio, turnAbout, withCockpit } from "./kit.mjs";
import { seed } from "./seed.mjs";

const TARGET = 1.2;
const LARGE = { tasks: 100_000, items: 1_000_000, open: 20, fleetRuns: 10_000 };
const SMALL = { tasks: 100, items: 1000, open: 20, fleetRuns: 10 };

async function compare(large, small) {
  const stores = [
    { cockpit: large, taskId: seed(large, LARGE).longTaskId },
    { cockpit: small, taskId: seed(small, SMALL).longTaskId },
  ];
  const ratio = async (name, contenderFor) => reportRatio(name, await turnAbout(stores.map(contenderFor)), TARGET);
  const send = ({ cockpit, taskId }) => cockpit.command("task", "send", taskId, "--text", "Hello", "--wait", "--check");

  await ratio("daemon start", ({ cockpit }) => ({
    run: () => cockpit.command("daemon", "start"),
    after: () => cockpit.stopDaemon(),
  }));
  // This starts each daemon, and wakes its parked agent.
  for (const store of stores) send(store);
  await ratio("task get", ({ cockpit, taskId }) => ({ run: () => cockpit.command("task", "get", taskId) }));
  await ratio("task send --wait", (store) => ({ run: () => send(store) }));
  const commands = [
    "task list",
    "task list --all --limit 100",
    "digest --since 1s",
    "recover",
    "fleet list",
    "search nowhere",
  ];
  for (const line of commands) await ratio(line, ({ cockpit }) => ({ run: () => cockpit.command(...line.split(" ")) }));
  await ratio("task run", ({ cockpit }) => ({
    run: () => cockpit.runTask(),
    after: ({ taskId }) => cockpit.command("task", "remove", taskId),
  }));
}

export default () => withCockpit((large) => withCockpit((small) => compare(large, small)));
