// JSON over HTTP, for the daemon's socket and the app's port alike.
import type { IncomingMessage, ServerResponse } from "node:http";
import { decodeJson } from "../contract/decode.ts";
import { exitStatusOf, type Failure, toFailure } from "../contract/errors.ts";
import { textTooLarge } from "../contract/limits.ts";
import type { Reply } from "../contract/wire.ts";
import { log } from "./log.ts";

function httpStatusOf({ code }: Failure): number {
  if (code.endsWith("_not_found")) return 404;
  if (code === "not_signed_in") return 401;
  if (code === "internal_error" || code === "storage_error") return 500;
  return { 1: 400, 3: 409, 7: 503 }[exitStatusOf[code]];
}

export async function readBody(request: IncomingMessage, maxBytes: number): Promise<unknown> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of request as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size <= maxBytes) chunks.push(chunk);
  }
  if (size > maxBytes) throw textTooLarge("The request", maxBytes);
  return size === 0 ? {} : decodeJson(Buffer.concat(chunks), "The request");
}

export function sendReply(response: ServerResponse, reply: Reply): void {
  const body = Buffer.from(JSON.stringify(reply));
  const headers = { "content-type": "application/json", "content-length": body.length };
  response.writeHead(reply.ok ? 200 : httpStatusOf(reply), headers).end(body);
}

/** Cockpit's own faults are logged too. */
export function failureOf(error: unknown, what: string | undefined): Failure {
  const failure = toFailure(error);
  if (httpStatusOf(failure) === 500) log.error(`${what} failed`, error);
  return failure;
}

export const answering =
  (route: (request: IncomingMessage, response: ServerResponse) => Promise<void>) =>
  (request: IncomingMessage, response: ServerResponse): void =>
    void route(request, response).catch((error: unknown) => {
      const failure = failureOf(error, request.url);
      if (response.headersSent) response.end();
      else sendReply(response, failure);
    });
