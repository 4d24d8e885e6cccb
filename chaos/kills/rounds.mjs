// Which kills are made, and when. A round has each of them, in a new order.
import { setTimeout as delay } from "node:timers/promises";
import { withPatience } from "../patience.mjs";
import { killEverything } from "./processes.mjs";
import { Hunter, strikes } from "./strikes.mjs";

const AT_RANDOM = "at a random moment";
const RANDOM_MS = 600;
const GIT_MS = 12;

/**
 * Points of `trap.cjs`, with the most times that a daemon may pass each before it dies there. A point that `needs` one
 * user is rare, so its trap is set in every daemon until it has sprung, and the rounds go on meanwhile.
 */
const deaths = [
  { kind: "daemon", point: AT_RANDOM },
  { kind: "daemon", point: "during recovery", passes: 3 },
  { kind: "daemon", point: "before any commit", passes: 30 },
  { kind: "daemon", point: "after any commit", passes: 30 },
  // Without this, slow work would never get to its end.
  { kind: "daemon", point: "after any commit", name: "after a long life", passes: 500 },
  { kind: "daemon", point: "after committing a command", passes: 3 },
  { kind: "daemon", point: "after committing an input", passes: 3 },
  { kind: "daemon", point: "after committing a job", passes: 3 },
  { kind: "daemon", point: "after committing a report", passes: 2 },
  { kind: "daemon", point: "after writing to a keeper", passes: 3 },
  { kind: "daemon", point: "after starting a keeper", passes: 1 },
  { kind: "daemon", point: "after starting git", passes: 60 },
  { kind: "daemon", point: "after signalling a process", passes: 1 },
  { kind: "daemon", point: "before recording a job as done", passes: 5 },
  { kind: "daemon", point: "before a reply", passes: 10 },
  { kind: "daemon", point: "after starting git on a worktree", passes: 3, needs: "landing" },
  { kind: "daemon", point: "after committing a landing's step", passes: 4, needs: "landing" },
  { kind: "daemon", point: "after committing a rewind", passes: 1, needs: "rewinding" },
  { kind: "daemon", point: "after committing a node's result", needs: "fleet" },
  { kind: "daemon", point: "after committing a hook's event", needs: "hooks" },
  { kind: "daemon", point: "after committing an occurrence", needs: "schedules" },
  { kind: "everything", point: AT_RANDOM },
  { kind: "everything", point: "after any commit", passes: 30 },
  { kind: "everything", point: "after starting git", passes: 60 },
  { kind: "everything", point: "after starting a merge", passes: 1, needs: "landing" },
];

export const nameOf = ({ kind, point, name = point }) => `${kind}, ${name}`;

export const roundAmong = (userNames) =>
  [...deaths, ...strikes]
    .filter(({ needs }) => !needs || userNames.includes(needs))
    .flatMap((one) => Array(one.times ?? 1).fill(one));

const trapFor = (death, dice) => ({
  name: nameOf(death),
  point: death.point,
  passes: dice.below((death.passes ?? 0) + 1),
  gitMs: death.kind === "everything" ? dice.below(GIT_MS) : undefined,
});

export function reboot({ machine, daemons, struck }) {
  struck.push(...killEverything(machine));
  daemons.bootedAt = Date.now();
}

/** Returns the one of these deaths that the next daemon died. */
async function oneLife(world, candidates, dice) {
  const { daemons } = world;
  const life = daemons.live(candidates.map((death) => trapFor(death, dice)));
  const daemon = daemons.current;
  const timed = candidates.find(({ point }) => point === AT_RANDOM);
  let timer;
  let wasTimed = false;
  function killNow() {
    wasTimed = true;
    if (timed.kind === "everything") reboot(world);
    else daemon.kill("SIGKILL");
  }
  daemon.stdout.once("data", () => {
    if (timed) timer = setTimeout(killNow, dice.below(RANDOM_MS));
  });
  const name = await withPatience(life, `No daemon came to: ${candidates.map(nameOf).join("; ")}`);
  clearTimeout(timer);
  world.signal.throwIfAborted();
  const death = candidates.find((one) => nameOf(one) === name) ?? (wasTimed && timed);
  if (!death) throw new Error("A daemon died by itself.");
  if (death.kind === "everything" && death !== timed) reboot(world);
  return death;
}

/** It ends with a daemon that has no trap. Keepers and programs are struck meanwhile, at whatever moment. */
export async function kill(world, round, total, dice, onKill) {
  const hunter = new Hunter(world, dice);
  const struck = [];
  const owed = new Set();
  const owedDeaths = () => [...owed].filter(({ fits }) => !fits);
  function note(one) {
    owed.delete(one);
    onKill(nameOf(one));
  }
  async function strikeSoon(one) {
    await delay(dice.below(RANDOM_MS));
    await withPatience(hunter.strike(one), `Nothing came to be killed as: ${nameOf(one)}`);
    note(one);
  }
  for (let planned = 0, left = []; planned < total; ) {
    if (left.length === 0) left = dice.shuffled(round);
    const one = left.pop();
    if (one.needs && owed.has(one)) continue;
    planned += 1;
    owed.add(one);
    if (one.fits) struck.push(strikeSoon(one).catch(world.halt));
    else while (!one.needs && owed.has(one)) note(await oneLife(world, owedDeaths(), dice));
  }
  while (owedDeaths().length > 0) note(await oneLife(world, owedDeaths(), dice));
  world.lastLife = world.daemons.live();
  await Promise.all(struck);
}
