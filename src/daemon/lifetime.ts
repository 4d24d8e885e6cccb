import { rmSync } from "node:fs";
import type { Server } from "node:http";
import { basename } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { release } from "../contract/built.ts";
import { CockpitError } from "../contract/errors.ts";
import type { Handlers } from "../contract/handler.ts";
import type { Output } from "../contract/operations/index.ts";
import { MAKING_WAY_EXIT_STATUS } from "../contract/wire.ts";
import { writeWhole } from "../helpers/write-whole.ts";
import { type Services, stopAllAgents } from "../tasks/index.ts";
import type { Feature } from "./feature.ts";

const FINISH_MS = 5000;

/** How the daemon ends. It holds nothing that it cannot read back, so any moment is safe. */
export class Lifetime {
  private readonly stopping = new AbortController();
  private readonly startedAt = new Date().toISOString();
  private server: Server | undefined;

  constructor(
    private readonly services: Services,
    /** The home's lock. Garbage collection would release it, so this reference must stay. */
    private readonly lock: { close(): void },
    private readonly features: Feature<unknown>[],
  ) {}

  /** Fires on an orderly stop, with the error that waiting commands get. */
  get stopSignal(): AbortSignal {
    return this.stopping.signal;
  }

  begin(server: Server): void {
    const { root, runtime } = this.services.paths;
    this.server = server;
    writeWhole(root, basename(runtime), JSON.stringify(this.status()));
    // A service manager's stop may be part of a restart, so waiting commands get no error, and reconnect.
    for (const signal of ["SIGTERM", "SIGINT"])
      process.once(signal, () => void this.stopFeatures().then(() => this.exit(0)));
    for (const feature of this.features) feature.start();
  }

  /** For a restart or an upgrade. Cut-off commands start the next daemon, and so does a service manager. */
  makeWay(): never {
    return this.exit(MAKING_WAY_EXIT_STATUS);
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
        this.stop();
        return { ...this.status(), running: false };
      },
    };
  }

  private status(): Output<"daemon.status"> {
    const { startedAt } = this;
    return { running: true, home: this.services.paths.root, pid: process.pid, version: release.version, startedAt };
  }

  private async stopFeatures(): Promise<void> {
    await Promise.race([Promise.allSettled(this.features.map((feature) => feature.stop())), delay(FINISH_MS)]);
  }

  private stop(): void {
    const message = "The daemon was stopped. Nothing was undone; run `cockpit daemon start`, then ask again.";
    this.stopping.abort(new CockpitError("daemon_stopped", message));
    rmSync(this.services.paths.runtime, { force: true });
    this.server?.close(() => this.exit(0));
    void delay(FINISH_MS).then(() => this.exit(0));
  }

  private exit(status: number): never {
    const { paths, records, log } = this.services;
    log.info(status === MAKING_WAY_EXIT_STATUS ? "Stopping, for a restart or an upgrade" : "Stopping");
    for (const path of [paths.runtime, paths.socket]) rmSync(path, { force: true });
    records.database.close();
    this.lock.close();
    return process.exit(status);
  }
}
