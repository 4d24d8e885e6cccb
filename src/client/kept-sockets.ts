// Requests over sockets that stay open, for a program that makes many calls.
import { Agent, request } from "node:http";
import { json } from "node:stream/consumers";
import type { Reply } from "../contract/wire.ts";
import { connectTo, type Exchange } from "./exchange.ts";

/** A waiting call has a socket to itself, and an idle socket does not keep the program alive. */
export class KeptSockets {
  private readonly agent = new Agent({ keepAlive: true });

  constructor(socketPath: string) {
    this.agent.createConnection = () => connectTo(socketPath);
  }

  readonly exchange = (_socketPath: string, route: string, body: string, signal?: AbortSignal): Promise<Exchange> =>
    new Promise((resolve) => {
      const cut = (): void => resolve({ kind: "cut" });
      request({ agent: this.agent, method: "POST", path: `/v1/${route}`, signal })
        .on("response", (response) =>
          json(response).then((reply) => resolve({ kind: "replied", reply: reply as Reply }), cut),
        )
        .on("error", ({ syscall, code = "" }: NodeJS.ErrnoException) =>
          syscall === "connect" ? resolve({ kind: "refused", code }) : cut(),
        )
        .end(body);
    });

  close(): void {
    this.agent.destroy();
  }
}
