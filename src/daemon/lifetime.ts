import { once } from "node:events";
import { chmodSync, existsSync, rmSync, statSync, watch } from "node:fs";
import type { Server } from "node:http";
import { basename } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { missingProgram, release } from "../contract/built.ts";
import { daemonStopped } from "../contract/errors.ts";
import type { Handlers, Output } from "../contract/handler.ts";
import { markStopped } from "../contract/home.ts";
import { isNewer, MAKING_WAY_EXIT_STATUS, type Release } from "../contract/wire.ts";
import { writeWhole } from "../helpers/files.ts";
import { type Services, stopAllAgents } from "../tasks/index.ts";

/** Deleting a home takes a while, and a socket that was made again meanwhile would make that fail. */
const SETTLE_MS = 250;
const POLL_MS = 2000;
const FINISH_MS = 5000;

function inodeOf(path: string): number | undefined {
  try {
    return statSync(path).ino;
  } catch {
    return undefined;
  }
}

/** `look` is called after entries of the folder have come or gone. */
function watchEntries(folder: string, look: () => void): void {
  const settled = setTimeout(look, SETTLE_MS).unref();
  // The system allows a user only so many watches.
  const poll = (): void => void setInterval(look, POLL_MS).unref();
  try {
    watch(folder, (kind) => kind === "rename" && settled.refresh()).on("error", poll);
  } catch {
    poll();
  }
}

/** What a feature does as the daemon starts and stops. */
export interface Feature {
  /** Called once the daemon listens. */
  start?(): void;
  /** Ends its processes that would outlive the daemon. `daemon stop --agents` calls it before it ends the agents. */
  halt?(): unknown;
  /** Called on an orderly stop, which waits 5 s for it at most. */
  stop?(): unknown;
}

/** How the daemon begins to listen, and how it ends. It holds nothing that it cannot read back, so any moment is safe. */
export class Lifetime {
  private readonly stopping = new AbortController();
  private readonly startedAt = new Date().toISOString();
  private server: Server | undefined;
  /** The files that the daemon holds open, which must stay at their paths. */
  private readonly held: { path: string; inode: number | undefined }[];

  constructor(
    private readonly services: Services,
    /** The home's lock. Garbage collection would release it, so this reference must stay. */
    private readonly lock: { close(): void },
    private readonly features: Feature[],
  ) {
    this.held = [services.paths.lock, services.paths.database].map((path) => ({ path, inode: inodeOf(path) }));
  }

  /** Fires on an orderly stop, with the error that waiting commands get. */
  get stopSignal(): AbortSignal {
    return this.stopping.signal;
  }

  async begin(server: Server): Promise<void> {
    const { root, socket, stopped } = this.services.paths;
    this.server = server;
    for (const path of [socket, stopped]) rmSync(path, { force: true });
    await this.listen(server);
    this.recordProcess();
    watchEntries(root, () => void this.checkHome(server));
    // A service manager's stop may be part of a restart, so waiting commands get no error, and reconnect.
    for (const signal of ["SIGTERM", "SIGINT"])
      process.once(signal, () => void this.stopFeatures().then(() => this.exit(0)));
    for (const feature of this.features) feature.start?.();
  }

  /** For a client that can start a daemon: it starts a better one if it is newer, or if this one's Node is gone. */
  makeWayFor(client: Release): void {
    if (isNewer(client, release) || missingProgram()) this.makeWay();
  }

  handlers(): Handlers<"daemon.status" | "daemon.stop" | "daemon.restart"> {
    return {
      "daemon.status": () => this.status(),
      "daemon.restart": () => this.stopFeatures().then(() => this.makeWay()),
      "daemon.stop": async ({ agents }) => {
        if (agents) {
          await Promise.all(this.features.map((feature) => feature.halt?.()));
          // Not the call's signal: a client that leaves now must not leave a daemon that is half stopped.
          await stopAllAgents(this.services, this.stopSignal);
        }
        await this.stopFeatures();
        markStopped(this.services.paths);
        void this.stopServing().then(() => this.exit(0));
        return { ...this.status(), running: false };
      },
    };
  }

  private status(): Output<"daemon.status"> {
    const { startedAt } = this;
    return { running: true, home: this.services.paths.root, pid: process.pid, version: release.version, startedAt };
  }

  private async stopFeatures(): Promise<void> {
    await Promise.race([Promise.allSettled(this.features.map(async (feature) => feature.stop?.())), delay(FINISH_MS)]);
  }

  private async listen(server: Server): Promise<void> {
    const { socket } = this.services.paths;
    await once(server.listen(basename(socket)), "listening");
    chmodSync(socket, 0o600);
  }

  private recordProcess(): void {
    const { root, runtime } = this.services.paths;
    writeWhole(root, basename(runtime), JSON.stringify(this.status()));
  }

  /** Recreates a deleted socket or runtime file, and exits if the lock or the database was deleted or moved. */
  private async checkHome(server: Server): Promise<void> {
    if (this.stopSignal.aborted) return;
    const { paths, records, log } = this.services;
    const lostFile = this.held.find(({ path, inode }) => inodeOf(path) !== inode)?.path;
    if (lostFile) {
      log.info(`Stopping, as ${lostFile} was deleted or moved`);
      const ended = this.stopServing();
      // Closed first, or the work that follows the end of a run would make folders in the home again.
      records.database.close();
      await ended;
      process.exit(0);
    }
    if (!existsSync(paths.runtime)) this.recordProcess();
    if (existsSync(paths.socket)) return;
    log.info(`Making ${paths.socket} again, as it was deleted`);
    await this.listen(server.close());
  }

  /** Settles once waiting commands have their error. */
  private stopServing(): Promise<unknown> {
    this.stopping.abort(daemonStopped());
    // By its name in the daemon's own folder, as another home may have taken that folder's path.
    rmSync(basename(this.services.paths.runtime), { force: true });
    return Promise.race([new Promise((resolve) => this.server?.close(resolve)), delay(FINISH_MS)]);
  }

  /** For a restart or an upgrade. Cut-off commands start the next daemon, and so does a service manager. */
  private makeWay(): never {
    return this.exit(MAKING_WAY_EXIT_STATUS);
  }

  private exit(status: number): never {
    const { paths, records, log } = this.services;
    log.info(status === MAKING_WAY_EXIT_STATUS ? "Stopping, for a restart or an upgrade" : "Stopping");
    for (const path of [paths.runtime, paths.socket]) rmSync(basename(path), { force: true });
    records.database.close();
    this.lock.close();
    return process.exit(status);
  }
}
