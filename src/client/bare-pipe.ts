// Loading `node:net` and its streams is a sixth of a short command's time. A command that does one thing at a time
// can use the handle beneath them. That is not public, so it is used only on the Node versions it was tried on.
import { readFileSync, writeFileSync } from "node:fs";
import { getSystemErrorName } from "node:util";
import { byShortPath, overSocket, type Transport } from "./exchange.ts";

const NEWEST_TRIED_NODE = 24;

interface Pipe {
  fd: number;
  connect(request: { oncomplete(status: number): void }, path: string): number;
  setBlocking(isBlocking: boolean): void;
  close(): void;
}

interface PipeBinding {
  Pipe: new (type: number) => Pipe;
  PipeConnectWrap: new () => object;
  constants: { SOCKET: number };
}

/** It blocks until the reply is whole, so no signal can end it. */
const overBarePipe: Transport = async (socketPath, request) => {
  process.noDeprecation = true;
  const { Pipe, PipeConnectWrap, constants } = (process as unknown as { binding(name: string): PipeBinding }).binding(
    "pipe_wrap",
  );
  const pipe = new Pipe(constants.SOCKET);
  const status = await new Promise<number>((oncomplete) => {
    const earlyStatus = byShortPath(socketPath, (path) =>
      pipe.connect(Object.assign(new PipeConnectWrap(), { oncomplete }), path),
    );
    if (earlyStatus !== 0) oncomplete(earlyStatus);
  });
  try {
    if (status !== 0) throw Object.assign(new Error("Could not connect"), { code: getSystemErrorName(status) });
    pipe.setBlocking(true);
    return converse(pipe.fd, request);
  } finally {
    pipe.close();
  }
};

function converse(descriptor: number, request: string): Buffer {
  try {
    writeFileSync(descriptor, request);
    return readFileSync(descriptor);
  } catch {
    // The connection was cut.
    return Buffer.alloc(0);
  }
}

export const quickestTransport: Transport =
  Number.parseInt(process.versions.node, 10) <= NEWEST_TRIED_NODE ? overBarePipe : overSocket;
