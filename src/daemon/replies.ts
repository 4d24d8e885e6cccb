// JSON over HTTP, for the daemon's socket and the app's port alike.

import type { IncomingMessage, ServerResponse } from "node:http";
import { decodeJson } from "../contract/decode.ts";
import { exitStatusOf, type Failure, toFailure } from "../contract/errors.ts";
import { textTooLarge } from "../contract/limits.ts";
import type { Reply } from "../contract/wire.ts";
import { MB } from "../helpers/bytes.ts";
import { jsonPartsOf } from "../helpers/lazy.ts";
import { pacer } from "../helpers/pace.ts";
import { TextGone } from "../store/spans.ts";
import { log } from "./log.ts";

const LONGEST_WHOLE_REPLY = MB;

function httpStatusOf({ code }: Failure): number {
  if (code.endsWith("_not_found")) return 404;
  if (code === "not_signed_in") return 401;
  if (code === "internal_error" || code === "storage_error") return 500;
  return { 1: 400, 3: 409, 7: 503 }[exitStatusOf[code]];
}

function drainedOrClosed(response: ServerResponse): Promise<void> {
  return new Promise((resolve) => {
    const settle = (): void => {
      response.off("drain", settle).off("close", settle);
      resolve();
    };
    response.on("drain", settle).on("close", settle);
  });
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

/** A long reply has no length, and is read from the store no faster than its client takes it. */
export async function sendReply(response: ServerResponse, reply: Reply): Promise<void> {
  const pace = pacer();
  response.statusCode = reply.ok ? 200 : httpStatusOf(reply);
  response.setHeader("content-type", "application/json");
  let unsent = "";
  for (const { text } of jsonPartsOf(reply)) {
    unsent += text;
    if (!response.headersSent && unsent.length <= LONGEST_WHOLE_REPLY) continue;
    if (response.destroyed) return;
    if (!response.write(unsent)) await drainedOrClosed(response);
    unsent = "";
    await pace();
  }
  if (!response.headersSent) response.setHeader("content-length", Buffer.byteLength(unsent));
  response.end(unsent);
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
      // A client asks again when its reply is cut off.
      if (error instanceof TextGone) return void response.destroy();
      const failure = failureOf(error, request.url);
      if (response.headersSent) response.end();
      else void sendReply(response, failure);
    });
