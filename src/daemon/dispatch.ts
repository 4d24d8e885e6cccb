// From a route's name and body to its reply.

import { randomUUID } from "node:crypto";
import * as z from "zod";
import { invalidArgument } from "../contract/errors.ts";
import { topicOf } from "../contract/events.ts";
import type { Call, Handlers, Origin } from "../contract/handler.ts";
import { key, type Operation, timeout } from "../contract/operations/define.ts";
import { operations, type RouteName } from "../contract/operations/index.ts";
import { checkInput, checkValue } from "../contract/validate.ts";
import type { CallContext, Success } from "../contract/wire.ts";
import type { Task } from "../core/task.ts";
import { suggestNearest } from "../helpers/nearest.ts";
import { callFromSandbox, type Services } from "../tasks/index.ts";
import type { Events } from "./events.ts";
import { loginEnvironment } from "./login-environment.ts";

const bodySchema = z.looseObject({
  context: z
    .object({
      key: key.optional(),
      callerTaskId: z.string().optional(),
      hookDepth: z.number().optional(),
      environment: z.record(z.string(), z.string()).optional(),
      release: z.object({ version: z.string(), builtAt: z.number() }).optional(),
    })
    .default({}),
});

export interface Request {
  name: string;
  input: object;
  context: CallContext;
  /** It came through a sandbox's door, whose keeper has named the caller. */
  isFromSandbox?: true;
}

export function readRequest(name: string, body: unknown): Request {
  const { context, ...input } = checkValue(bodySchema, body, "The request");
  return { name, input, context };
}

export type Dispatch = (request: Request, signal: AbortSignal) => Promise<Success>;

function originOf({ hookDepth }: CallContext, caller: Task | undefined): Origin {
  if (caller) return { kind: "task", taskId: caller.id };
  return hookDepth ? { kind: "hook", depth: hookDepth } : { kind: "person" };
}

function callFor(services: Services, { name, context }: Request, caller: Task | undefined, signal: AbortSignal): Call {
  // The claimed id scopes the key, as the calling task may be removed between a call and its repeat.
  const scope = context.callerTaskId ?? (context.hookDepth ? `hook:${context.hookDepth}` : "user");
  const keyed: Call["keyed"] = (chosen) => services.records.receipts.under(`${name}/${scope}/${chosen}`);
  return {
    ...keyed(context.key ?? randomUUID()),
    keyed,
    origin: originOf(context, caller),
    signal,
    environment: async () => context.environment ?? loginEnvironment(),
  };
}

const isWaiting = ({ input }: Operation): boolean => input.shape.timeout === timeout;

export function dispatcherFor(services: Services, events: Events, handlers: Handlers<RouteName>): Dispatch {
  return async (request, signal) => {
    const { name } = request;
    if (!Object.hasOwn(handlers, name)) {
      throw invalidArgument(`There is no operation ${name}. ${suggestNearest(name, Object.keys(handlers))}`);
    }
    const operation: Operation = operations[name as RouteName];
    const handle = handlers[name as RouteName] as (input: object, call: Call) => unknown;
    const input = checkInput(operation.input, request.input, name);
    const { callerTaskId } = request.context;
    const caller = callerTaskId ? services.records.tasks.get(callerTaskId) : undefined;
    const call = callFor(services, request, caller, signal);
    const answer =
      request.isFromSandbox || caller?.sandbox
        ? callFromSandbox(services, caller, name, input, (permitted) => handle(permitted, call))
        : handle(input, call);
    const waiter = isWaiting(operation) && caller?.id;
    const data = await (waiter ? services.waitingCalls.during(waiter, answer) : answer);
    const topic = topicOf(name as RouteName);
    if (operation.changes && topic !== "task") events.topics.announce(topic);
    return { ok: true, data, generatedAt: operation.stamped && new Date().toISOString() };
  };
}
