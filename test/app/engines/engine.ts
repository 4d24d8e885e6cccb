// What the tests need of a browser that Playwright cannot drive, as it drives only its own builds of Firefox and WebKit.
import { type SpawnOptions, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

export interface Device {
  viewport: { width: number; height: number };
  hasTouch?: boolean;
}

export interface Engine {
  pointerType: "mouse" | "touch";
  open(url: string): Promise<void>;
  /** The value of an expression in the page, which must be fit for JSON. */
  evaluate(expression: string): Promise<any>;
  /** Input as from a real device, in WebDriver's format for one source of actions. */
  perform(source: object): Promise<void>;
  /** A PNG, in base64. */
  screenshot(): Promise<string>;
}

export const SCREEN = { width: 1600, height: 1200 };

/** Holds a browser's scratch home, and all that must be ended with it. */
export class Workbench {
  readonly home = mkdtempSync(join(tmpdir(), "cockpit-engine-"));
  private readonly environment = { PATH: process.env.PATH, HOME: this.home, TMPDIR: this.home, LANG: "C.UTF-8" };
  private readonly endings: (() => unknown)[] = [() => rmSync(this.home, { recursive: true, maxRetries: 3 })];

  atEnd(ending: () => unknown) {
    this.endings.unshift(ending);
  }

  /** The program gets a process group of its own, so that its helpers end with it. */
  start(program: string, args: string[], env: SpawnOptions["env"] = {}) {
    const child = spawn(program, args, {
      env: { ...this.environment, ...env },
      stdio: ["ignore", "pipe", "pipe"],
      detached: true,
    });
    let output = "";
    for (const stream of [child.stdout, child.stderr]) stream.on("data", (chunk) => (output += chunk));
    const exited = once(child, "exit").catch((error) => (output += error));
    this.atEnd(async () => {
      if (child.pid && child.exitCode === null && child.signalCode === null) process.kill(-child.pid, "SIGTERM");
      await exited;
    });
    /** The first group of the pattern, once the program has printed it. */
    const prints = (pattern: RegExp) =>
      new Promise<string>((resolve, reject) => {
        const look = () => pattern.test(output) && resolve(pattern.exec(output)![1]);
        for (const stream of [child.stdout, child.stderr]) stream.on("data", look);
        void exited.then(() => reject(new Error(`${program} ended: ${output}`)));
      });
    return { prints };
  }

  /** Starts a display, and returns an environment that has it and none of the real desktop's services. */
  async desktop() {
    const xvfb = this.start("Xvfb", [
      "-displayfd",
      "1",
      "-nolisten",
      "tcp",
      "-noreset",
      "-screen",
      "0",
      `${SCREEN.width}x${SCREEN.height}x24`,
    ]);
    return {
      ...this.environment,
      DISPLAY: `:${await xvfb.prints(/^(\d+)\n/m)}`,
      DBUS_SESSION_BUS_ADDRESS: "disabled:",
      DBUS_SYSTEM_BUS_ADDRESS: "disabled:",
      GSETTINGS_BACKEND: "memory",
      NO_AT_BRIDGE: "1",
    };
  }

  async end() {
    for (const ending of this.endings) await ending();
  }
}
