// The processes of this run's own Cockpit, and no others. It reads /proc, apart from the product's own way to find them.
import { readdirSync, readFileSync, readlinkSync } from "node:fs";
import { relative } from "node:path";
import { MARK_VARIABLE, SUPERVISOR_MARK } from "../kit.mjs";

/** A process may end at any moment, or be another user's. */
function orNothing(read) {
  try {
    return read();
  } catch {
    return "";
  }
}

const readProc = (pid, name) => orNothing(() => readFileSync(`/proc/${pid}/${name}`, "latin1"));

function describe(pid, { user, environment: { COCKPIT_HOME: home } }) {
  const variables = readProc(pid, "environ").split("\0");
  const mark = variables.find((entry) => entry.startsWith(`${MARK_VARIABLE}=`))?.slice(MARK_VARIABLE.length + 1);
  const isSupervisor = mark === SUPERVISOR_MARK;
  // A keeper works in its run's folder, and what it starts has that folder as its mark.
  const path = orNothing(() => (isSupervisor ? readlinkSync(`/proc/${pid}/cwd`) : decodeURIComponent(mark ?? "")));
  const isInHome = `${path}/`.startsWith(`${home}/`);
  if (!isInHome && !variables.includes(`HOME=${user}`)) return [];
  const stat = readProc(pid, "stat");
  const parent = Number(stat.slice(stat.lastIndexOf(")")).split(" ")[2]);
  const isUsersCommand = parent === process.pid && !isSupervisor;
  if (isUsersCommand) return [];
  const command = readProc(pid, "cmdline").replaceAll("\0", " ").slice(0, 200);
  return [{ pid, parent, command, isSupervisor, folder: isInHome ? relative(home, path) : "" }];
}

/** `folder` is the run's, relative to the home. It is empty for the daemon and its git commands. */
export const processesOn = (machine) =>
  readdirSync("/proc").flatMap((name) => (/^\d+$/.test(name) ? describe(Number(name), machine) : []));

/** False if it has ended by itself. */
export const signal = (pid, name) => orNothing(() => process.kill(pid, name)) === true;

/** Stops them all before it kills any, so that none sees another die. Returns the folders of the runs that it hit. */
export function killEverything(machine) {
  const stopped = new Map();
  // A process that is just starting shows no environment, so only a second empty search counts.
  for (let emptySearches = 0; emptySearches < 2; ) {
    const found = processesOn(machine);
    const running = found.filter(({ pid }) => !stopped.has(pid));
    for (const { pid } of running) signal(pid, "SIGSTOP");
    for (const { pid, folder } of found) stopped.set(pid, folder);
    emptySearches = running.length === 0 ? emptySearches + 1 : 0;
  }
  for (const pid of stopped.keys()) signal(pid, "SIGKILL");
  return [...new Set(stopped.values())].filter(Boolean);
}
