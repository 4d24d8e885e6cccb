// One open window of the app. A single WebSocket carries its operations and events: a browser allows only six HTTP
// connections to a host, and the long waits of two windows would use them all.

import { setTimeout as delay } from "node:timers/promises";
import type { RawData, WebSocket } from "ws";
import * as z from "zod";
import { CockpitError } from "../../contract/errors.ts";
import { BEAT_MS, type FromApp, type ToApp } from "../../contract/events.ts";
import { key, type Operation } from "../../contract/operations/define.ts";
import type { CliHint } from "../../contract/operations/fields.ts";
import { operations } from "../../contract/operations/index.ts";
import { saidOf, withFacts } from "../../contract/sentences/said.ts";
import type { Success } from "../../contract/wire.ts";
import { pacer } from "../../helpers/concurrency.ts";
import { absolutePath } from "../../helpers/files.ts";
import { jsonPartsOf } from "../../helpers/lazy.ts";
import { recentLoginEnvironment } from "../../processes/environment.ts";
import { TextGone } from "../../store/conversation.ts";
import type { Dispatch } from "../dispatch.ts";
import type { Events } from "../events.ts";
import { failureOf } from "../http.ts";
import type { Uploads } from "./uploads.ts";

/** Events are throttled, because a streaming task changes far more often than a screen needs to redraw. */
const PACE_MS = 40;
const BAD_MESSAGE_CLOSE_CODE = 1008;

const fromApp: z.ZodType<FromApp> = z.union([
  z.object({ id: z.int(), name: z.string(), input: z.looseObject({}), key: key.optional() }),
  z.object({ id: z.int(), cancel: z.literal(true) }),
]);

type AppCall = Extract<FromApp, { name: string }>;

const left = new CockpitError("cockpit_unreachable", "The window has left.");

function expanded(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(expanded);
  return typeof value === "string" && /^~(\/|$)/.test(value) ? absolutePath(value) : value;
}

/** Expands `~` in the fields that the CLI treats as paths. */
function withHomeExpanded(operation: Operation | undefined, input: object): object {
  const isPath = (name: string): boolean =>
    (operation?.input.shape[name]?.meta?.()?.cli as CliHint | undefined)?.path === true;
  return Object.fromEntries(
    Object.entries(input).map(([name, value]) => [name, isPath(name) ? expanded(value) : value]),
  );
}

export class AppWindow {
  private readonly closing = new AbortController();
  private readonly calls = new Map<number, AbortController>();
  private lastSent: Promise<unknown> = Promise.resolve();

  constructor(
    readonly deviceId: string,
    private readonly socket: WebSocket,
    private readonly dispatch: Dispatch,
    private readonly uploads: Uploads,
  ) {}

  /** Settles when the window has disconnected. */
  async serve(events: Events): Promise<void> {
    const { socket } = this;
    // Heartbeats let the page tell a quiet connection from a dead one, and let the OS notice a page that has gone.
    const heart = setInterval(() => this.send({ kind: "beat" }), BEAT_MS);
    socket.on("message", (data) => this.receive(data));
    socket.once("close", () => this.closing.abort(left));
    void this.send({ kind: "hello" });
    try {
      await events.follow(
        events.cursor,
        {
          tasks: (changes) =>
            Promise.all([this.send({ kind: "tasks", events: changes.map(({ event }) => event) }), delay(PACE_MS)]),
          topic: (event) => void this.send({ kind: "topic", ...event }),
        },
        this.closing.signal,
      );
    } catch (error) {
      failureOf(error, "The app's event stream");
    } finally {
      clearInterval(heart);
      for (const call of this.calls.values()) call.abort(left);
      socket.close();
    }
  }

  /** Settles once the message is written, so that a slow window slows only its own event stream. */
  send(message: ToApp): Promise<unknown> {
    this.lastSent = this.lastSent
      .then(() => this.write(message))
      .catch((error: unknown) => {
        if (!(error instanceof TextGone)) failureOf(error, "A message to the app");
        // The page connects again, and then reads everything anew.
        this.close();
      });
    return this.lastSent;
  }

  close(code?: number): void {
    this.closing.abort(left);
    this.socket.close(code);
  }

  /** A long message goes in binary parts, and a text frame ends it. */
  private async write(message: ToApp): Promise<void> {
    const { socket } = this;
    const pace = pacer();
    const sent = (data: string, binary: boolean): Promise<unknown> =>
      new Promise((resolve) => socket.send(data, { binary }, resolve));
    for (const { text, isLast } of jsonPartsOf(message)) {
      if (socket.readyState !== socket.OPEN) return;
      await sent(text, !isLast);
      await pace();
    }
  }

  private receive(data: RawData): void {
    // A window that was closed may go on sending until its socket is gone.
    if (this.closing.signal.aborted) return;
    try {
      const message = fromApp.parse(JSON.parse(String(data)));
      if ("cancel" in message) this.calls.get(message.id)?.abort(left);
      else void this.answer(message);
    } catch {
      this.socket.close(BAD_MESSAGE_CLOSE_CODE);
    }
  }

  /** The app calls as the user, with the login shell's environment. */
  private async perform({ name, input, key }: AppCall, signal: AbortSignal): Promise<Success> {
    const operation = (operations as Record<string, Operation>)[name];
    const context = { key, environment: operation?.usesEnvironment && (await recentLoginEnvironment()) };
    const success = await this.dispatch({ name, input: withHomeExpanded(operation, input), context }, signal);
    await this.uploads.release((input as { media?: string[] }).media);
    return success;
  }

  private async answer(call: AppCall): Promise<void> {
    const controller = new AbortController();
    this.calls.set(call.id, controller);
    const reply = await this.perform(call, controller.signal).catch((error: unknown) => ({
      ...failureOf(error, call.name),
      errorFacts: withFacts("error", saidOf(error)).errorFacts,
    }));
    this.calls.delete(call.id);
    await this.send({ kind: "reply", id: call.id, reply });
  }
}
