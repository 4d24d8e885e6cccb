// A keeper's process, which does nothing until it is told what to launch.

import { type ChildProcessByStdio, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import type { Readable, Writable } from "node:stream";
import { text } from "node:stream/consumers";
import { nodeCommand, programPath } from "../contract/built.ts";
import { sentence } from "../contract/sentences/index.ts";
import { MARK_VARIABLE, SUPERVISOR_MARK } from "../helpers/environment.ts";
import type { Launch } from "../keeper/wire.ts";

const UNUSED_MS = 2000;

type KeeperProcess = ChildProcessByStdio<Writable, Readable, null>;

async function start(): Promise<KeeperProcess> {
  const keeper = spawn(nodeCommand(), [programPath("keeper")], {
    detached: true,
    env: { [MARK_VARIABLE]: SUPERVISOR_MARK },
    stdio: ["pipe", "pipe", "ignore"],
  });
  await once(keeper, "spawn");
  keeper.unref();
  // A keeper that dies unread is found out by its unclaimed folder.
  keeper.stdin.on("error", () => {});
  return keeper;
}

const early = new Set<Promise<KeeperProcess | null>>();

/** For a launch that is about to come, so that Node starts meanwhile. If none comes, the end of its input ends it. */
export function startKeeperEarly(): void {
  const keeper = start().catch(() => null);
  early.add(keeper);
  setTimeout(async () => early.delete(keeper) && (await keeper)?.stdin.destroy(), UNUSED_MS).unref();
}

async function takeKeeperProcess(): Promise<KeeperProcess> {
  const [first] = early;
  if (first) early.delete(first);
  const keeper = await first;
  return keeper?.exitCode === null && keeper.signalCode === null ? keeper : start();
}

/** Settles once a keeper has claimed the run's folder. Starting one twice is harmless. */
export async function spawnKeeper(launch: Launch): Promise<void> {
  const keeper = await takeKeeperProcess();
  // The environment holds secrets, so it goes through a pipe.
  keeper.stdin.end(JSON.stringify(launch));
  const complaint = await text(keeper.stdout);
  if (!existsSync(launch.folder)) throw new Error(sentence("keeper_not_started", { detail: complaint }).trim());
}
