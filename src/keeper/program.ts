// The program that a keeper runs, connected by pipes or a PTY.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import type { ExitRecord, Launch, TerminalSize } from "./wire.ts";

export interface Listeners {
  output(bytes: Buffer): void;
  stderr(bytes: Buffer): void;
  /** May be called twice. The first call carries the real cause. */
  ended(exit: ExitRecord): void;
}

export interface Program {
  pid: number;
  write(text: string): void;
  resize(size: TerminalSize): void;
  setReading(isReading: boolean): void;
  /** Settles when no more output can come. */
  drained: Promise<unknown>;
}

/** A broken pipe is ignored: it usually means that the program is exiting, and the exit status says more. */
const EXIT_AFTER_BROKEN_PIPE_MS = 500;

async function startPiped(launch: Launch, on: Listeners): Promise<Program> {
  const [file = "", ...args] = launch.command;
  const child = spawn(file, args, { cwd: launch.directory, env: launch.environment, detached: true });
  await once(child, "spawn");
  child.stdout.on("data", on.output);
  child.stderr.on("data", on.stderr);
  child.stdin.on("error", () => setTimeout(on.ended, EXIT_AFTER_BROKEN_PIPE_MS, { kind: "closedInput" }));
  child.on("exit", (code, signal) =>
    on.ended(signal ? { kind: "signalled", signal } : { kind: "exited", code: code ?? 0 }),
  );
  return {
    pid: child.pid as number,
    write: (text) => child.stdin.write(text),
    resize: () => {},
    setReading: (isReading) => (isReading ? child.stdout.resume() : child.stdout.pause()),
    drained: once(child, "close"),
  };
}

export async function startProgram(launch: Launch, on: Listeners): Promise<Program> {
  if (!existsSync(launch.directory)) throw new Error(`its working folder ${launch.directory} does not exist`);
  if (!launch.terminal) return startPiped(launch, on);
  return (await import("./terminal-program.ts")).startInTerminal(launch, launch.terminal, on);
}
