import { readdirSync, readFileSync, readlinkSync } from "node:fs";
import { join } from "node:path";
import { vi } from "vitest";
import { identify, listProcesses } from "../../src/keeper/system/process-table.ts";

/** A zombie counts as ended. */
export const isAlive = (pid: number) => identify(pid) !== null;

/** Another's child sends no word of its exit, so this has to look. */
export const untilEnded = (pid: number) => vi.waitUntil(() => !isAlive(pid), { timeout: 30_000, interval: 10 });

export async function kill(pid: number) {
  process.kill(pid, "SIGKILL");
  await untilEnded(pid);
}

/** The keeper and program of a task's live run. */
export function pidsOf(home: string, taskId: string) {
  const runs = readdirSync(join(home, "runs")).filter((name) => new RegExp(`^${taskId}-\\d+$`).test(name));
  const folder = join(
    home,
    "runs",
    runs.sort((one, other) => one.localeCompare(other, "en", { numeric: true })).at(-1)!,
  );
  const { keeper, program } = JSON.parse(readFileSync(join(folder, "processes.json"), "utf8"));
  return { keeper: keeper.pid as number, agent: program.pid as number, folder };
}

/** Every live process that carries the mark of one of this home's runs. */
export const runProcessesOf = (home: string) =>
  listProcesses().filter((entry) => entry.mark()?.startsWith(encodeURIComponent(`${home}/`)));

/** The TCP ports that one of the test's own processes listens on. Linux only. */
export function listeningPortsOf(pid: number) {
  const targetOf = (descriptor: string) => {
    try {
      return readlinkSync(`/proc/${pid}/fd/${descriptor}`);
    } catch {
      return "closed meanwhile";
    }
  };
  const own = readdirSync(`/proc/${pid}/fd`).map(targetOf);
  const rows = readFileSync("/proc/net/tcp", "utf8")
    .trim()
    .split("\n")
    .map((row) => row.trim().split(/\s+/));
  const LISTENING = "0A";
  return rows
    .filter((row) => row[3] === LISTENING && own.includes(`socket:[${row[9]}]`))
    .map((row) => Number.parseInt(row[1].split(":")[1], 16));
}
