// `npm run chaos -- [--seed N] [--kills N] [--record FILE]`. See docs/reliability.md.
import { randomInt } from "node:crypto";
import { setMaxListeners } from "node:events";
import { rmSync, writeFileSync } from "node:fs";
import { parseArgs } from "node:util";
import { findViolations } from "./check.mjs";
import { diceFor } from "./dice.mjs";
import { gatherEvidence, processesIn } from "./evidence.mjs";
import { User } from "./user.mjs";
import { createWorld } from "./world.mjs";

const AGENTS = ["claude", "codex", "stand-in", "stand-in", "stand-in"];
const PROGRESS_EVERY = 50;

const { values: flags } = parseArgs({
  options: {
    seed: { type: "string", default: String(randomInt(1e6)) },
    kills: { type: "string", default: "1000" },
    record: { type: "string" },
  },
});
if (!/^[1-9]\d*$/.test(flags.kills)) throw new Error("--kills takes a whole number above 0.");

async function wreakHavoc(world, halt) {
  const { daemons } = world;
  const showProgress = (done) => done % PROGRESS_EVERY === 0 && console.log(`${done} kills`);
  const users = AGENTS.map((agent, index) => new User(world, agent, diceFor(flags.seed, index)).work().catch(halt));
  await daemons.kill(Number(flags.kills), diceFor(flags.seed, "kills"), world.signal, showProgress).catch(halt);
  world.isOver = true;
  void daemons.live();
  await Promise.all([daemons.listening, ...users]);
}

function showCounts(heading, counts) {
  const total = Object.values(counts).reduce((sum, count) => sum + count, 0);
  console.log(`${heading}: ${total}`);
  for (const [name, count] of Object.entries(counts)) console.log(`${String(count).padStart(8)}  ${name}`);
}

function showAccount({ daemons, account }) {
  const tasksOf = (agent) => account.tasks.filter((task) => task.agent === agent);
  const byAgent = (count) => Object.fromEntries(AGENTS.map((agent) => [agent, count(tasksOf(agent))]));
  showCounts("Kills", daemons.kills);
  showCounts("Commands acknowledged", account.commands);
  showCounts(
    "Tasks",
    byAgent((tasks) => tasks.length),
  );
  showCounts(
    "Messages",
    byAgent((tasks) => tasks.flatMap(({ jobs }) => jobs).length),
  );
  console.log(`Messages refused while no daemon ran: ${account.refused.length}`);
}

const stopper = new AbortController();
setMaxListeners(0, stopper.signal);
const world = await createWorld(stopper.signal);
function halt(error) {
  stopper.abort(error);
  if (!world.isOver) world.daemons.current.kill("SIGKILL");
}
for (const name of ["SIGINT", "SIGTERM"]) process.once(name, () => halt(new Error("The run was interrupted.")));

console.log(`Seed ${flags.seed}`);
await wreakHavoc(world, halt);
const evidence = gatherEvidence(world, world.cockpit("task", "list", "--all"));
const violations = stopper.signal.aborted ? [stopper.signal.reason.message] : findViolations(world.account, evidence);
if (flags.record) writeFileSync(flags.record, JSON.stringify({ account: world.account, evidence }));

world.cockpit("daemon", "stop", "--agents");
for (const pid of processesIn(world.machine.environment.COCKPIT_HOME)) process.kill(pid, "SIGKILL");
world.model.stop();

showAccount(world);
console.log([`Violations: ${violations.length}, in ${Math.round(process.uptime())} s`, ...violations].join("\n  "));
if (violations.length > 0) console.log(`The files are kept in ${world.machine.root}`);
else rmSync(world.machine.root, { recursive: true, maxRetries: 3 });
process.exitCode = violations.length > 0 ? 1 : 0;
