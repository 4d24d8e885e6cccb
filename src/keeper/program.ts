// The program that a keeper runs, connected by pipes or a PTY.
import { spawn } from "node:child_process";
import { type EventEmitter, once } from "node:events";
import { existsSync, readSync, writeSync } from "node:fs";
import { constants } from "node:os";
import type { IPty } from "@lydell/node-pty";
import { identify } from "./system/process-table.ts";
import type { ExitRecord, Launch, TerminalSize } from "./wire.ts";

interface Listeners {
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

const WRITE_RETRY_MS = 5;
/** Well within the 200 ms after an exit at which node-pty drops unread output. */
const PAUSED_POLL_MS = 40;

type Pty = IPty & EventEmitter & { fd: number };

const signalName = (number: number): string =>
  Object.entries(constants.signals).find(([, value]) => value === number)?.[0] ?? `signal ${number}`;

/** Node treats a hang-up as the end of the stream, although the system may still hold unread output. */
function readRest(descriptor: number, on: Listeners): void {
  try {
    for (let length = 1; length > 0; ) {
      const bytes = Buffer.alloc(4096);
      length = readSync(descriptor, bytes);
      on.output(bytes.subarray(0, length));
    }
  } catch {
    // EIO means that all output has been read.
  }
}

/**
 * node-pty's write blocks while the terminal is full. We could then not read the echo, and both would wait for ever.
 */
function writerTo(descriptor: number, isOpen: () => boolean): (text: string) => void {
  let unwritten: Buffer = Buffer.alloc(0);
  function flush(): void {
    try {
      while (unwritten.length > 0 && isOpen()) unwritten = unwritten.subarray(writeSync(descriptor, unwritten));
    } catch {
      setTimeout(flush, WRITE_RETRY_MS);
    }
  }
  return (text) => {
    const isIdle = unwritten.length === 0;
    unwritten = Buffer.concat([unwritten, Buffer.from(text)]);
    if (isIdle) flush();
  };
}

/** Works around node-pty, which can lose output at exit and block on a write. */
async function startInTerminal(launch: Launch, size: TerminalSize, on: Listeners): Promise<Program> {
  // It is native code, which not every system can load.
  const pty = await import("@lydell/node-pty");
  const [file = "", ...args] = launch.command;
  const child = pty.spawn(file, args, {
    name: "xterm-256color",
    cols: size.columns,
    rows: size.rows,
    cwd: launch.directory,
    env: launch.environment,
    encoding: null,
  }) as Pty;
  let isOpen = true;
  let exitWatch: NodeJS.Timeout | undefined;
  child.onData((bytes) => on.output(bytes as unknown as Buffer));
  child.on("end", () => readRest(child.fd, on));
  child.on("close", () => {
    isOpen = false;
  });
  child.onExit(({ exitCode, signal }) =>
    on.ended(signal ? { kind: "signalled", signal: signalName(signal) } : { kind: "exited", code: exitCode }),
  );

  function setReading(isReading: boolean): void {
    clearTimeout(exitWatch);
    if (isReading || !identify(child.pid)) return void child.resume();
    child.pause();
    exitWatch = setTimeout(setReading, PAUSED_POLL_MS, false);
  }

  return {
    pid: child.pid,
    write: writerTo(child.fd, () => isOpen),
    resize: ({ columns, rows }) => void (isOpen && child.resize(columns, rows)),
    setReading,
    drained: Promise.resolve(),
  };
}

export async function startProgram(launch: Launch, on: Listeners): Promise<Program> {
  if (!existsSync(launch.directory)) throw new Error(`its working folder ${launch.directory} does not exist`);
  if (!launch.terminal) return startPiped(launch, on);
  return startInTerminal(launch, launch.terminal, on);
}
