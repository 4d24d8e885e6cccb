// What a keeper and the daemon agree on. A new daemon attaches to old keepers, so this may only grow.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { systemCodeOf } from "../helpers/errors.ts";
import { parseObject } from "../helpers/lines.ts";

export const WIRE_VERSION = 1;

/** The files in a run's folder, beside the journal's segments. */
export const runFiles = {
  socket: "socket",
  processes: "processes.json",
  unmarked: "unmarked.json",
  stderr: "stderr",
  exit: "exit.json",
  door: "door",
  refusedHosts: "refused-hosts",
} as const;

/** Given to a keeper on its standard input. */
export interface Launch {
  folder: string;
  command: string[];
  directory: string;
  environment: Record<string, string>;
  terminal: TerminalSize | null;
  /** Whether what the program started may outlive its exit. */
  sparesLeftovers: boolean;
  /** The keeper stops reading while this many bytes are uncommitted. */
  journalCap: number;
  enclosure?: Enclosure;
}

/** A sandbox's rules. What is not writable is read-only, and what is not hidden can be read. */
export interface Enclosure {
  writable: string[];
  /** Exceptions inside `writable`. */
  readOnly: string[];
  hidden: string[];
  /** Exceptions inside `hidden`. */
  shown: string[];
  temporaryFolder: string;
  hosts: string[];
  /** A JSON array of more hosts, which may appear or grow while the program runs. */
  hostsFile: string;
  door: Door;
  /** Where the program is told how to find the door. */
  doorFile: string;
  /** For the keeper's own part, outside: its PATH, a folder for sockets, and any proxy that the user is behind. */
  keeperVariables: Record<string, string>;
}

export interface Door {
  callerId: string;
  /** Relative to the run's folder, as a socket's path must be short. */
  daemonSocket: string;
  /** Starts a daemon. */
  start: { command: string[]; environment: Record<string, string> } | null;
}

export interface TerminalSize {
  columns: number;
  rows: number;
}

/** The start time is needed because pids are reused. */
export interface ProcessIdentity {
  pid: number;
  startedAt: string;
}

export interface RunProcesses {
  keeper: ProcessIdentity | null;
  program: ProcessIdentity | null;
}

/** Written last, once the journal is complete. */
export type ExitRecord =
  | { kind: "exited"; code: number }
  | { kind: "signalled"; signal: string }
  | { kind: "closedInput" }
  | { kind: "notStarted"; reason: string };

/** The only message that a keeper sends: once on connection, and again after each change. */
export interface KeeperStatus {
  version: number;
  journalSize: number;
  lastInput: number;
  /** Whether a terminal's program has been seen waiting for input since `lastInput`. */
  awaitsInput: boolean;
  /** How many hosts its sandbox has refused. */
  refusedCount?: number;
}

export type KeeperOrder =
  | { type: "input"; number: number; text: string }
  /** Live typing, which is not worth repeating after a crash. */
  | { type: "keys"; text: string }
  | ({ type: "resize" } & TerminalSize)
  | { type: "committed"; offset: number };

const isCount = (value: unknown): boolean => Number.isSafeInteger(value) && (value as number) >= 0;
/** The system keeps a terminal's size in 16 bits. */
const isSide = (value: number): boolean => isCount(value) && value > 0 && value <= 0xffff;

/** Returns null for a line that is not a valid order. Acting on one could throw, which would end the agent. */
export function parseOrder(line: string): KeeperOrder | null {
  const order = parseObject(line) as KeeperOrder | null;
  switch (order?.type) {
    case "input":
      return isCount(order.number) && typeof order.text === "string" ? order : null;
    case "keys":
      return typeof order.text === "string" ? order : null;
    case "resize":
      return isSide(order.columns) && isSide(order.rows) ? order : null;
    case "committed":
      return isCount(order.offset) ? order : null;
    default:
      return null;
  }
}

export function parseStatus(line: string): KeeperStatus | null {
  const status = parseObject(line) as KeeperStatus | null;
  return status && isCount(status.journalSize) && isCount(status.lastInput) ? status : null;
}

function readIfPresent(folder: string, name: string): string {
  try {
    return readFileSync(join(folder, name), "utf8");
  } catch (error) {
    if (["ENOENT", "ENOTDIR"].includes(systemCodeOf(error) ?? "")) return "";
    throw error;
  }
}

export const readExit = (folder: string): ExitRecord | null =>
  parseObject(readIfPresent(folder, runFiles.exit)) as ExitRecord | null;

export const readProcesses = (folder: string): RunProcesses => ({
  keeper: null,
  program: null,
  ...parseObject(readIfPresent(folder, runFiles.processes)),
});

export const readUnmarked = (folder: string): ProcessIdentity[] =>
  (parseObject(readIfPresent(folder, runFiles.unmarked)) as { members: ProcessIdentity[] } | null)?.members ?? [];

export const readStderr = (folder: string): string => readIfPresent(folder, runFiles.stderr);

export const readRefusedHosts = (folder: string): string[] =>
  readIfPresent(folder, runFiles.refusedHosts).split("\n").filter(Boolean);
