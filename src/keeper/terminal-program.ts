// A program in a PTY. It works around node-pty, which can lose output at exit and block on a write.
import type { EventEmitter } from "node:events";
import { readSync, writeSync } from "node:fs";
import { constants } from "node:os";
import { type IPty, spawn } from "@lydell/node-pty";
import type { Listeners, Program } from "./program.ts";
import { identify } from "./system/process-table.ts";
import type { Launch, TerminalSize } from "./wire.ts";

const WRITE_RETRY_MS = 5;
/** Well within the 200 ms after an exit at which node-pty drops unread output. */
const PAUSED_LOOK_MS = 40;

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

export function startInTerminal(launch: Launch, size: TerminalSize, on: Listeners): Program {
  const [file = "", ...args] = launch.command;
  const child = spawn(file, args, {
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
    exitWatch = setTimeout(setReading, PAUSED_LOOK_MS, false);
  }

  return {
    pid: child.pid,
    write: writerTo(child.fd, () => isOpen),
    resize: ({ columns, rows }) => void (isOpen && child.resize(columns, rows)),
    setReading,
    drained: Promise.resolve(),
  };
}
