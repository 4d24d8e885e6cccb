// A scripted model server on loopback. It speaks Anthropic Messages, OpenAI Responses and Chat Completions, and Gemini's API.
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import {
  anthropicEvents,
  anthropicMessage,
  chatCompletion,
  chatEvents,
  geminiResponse,
  openAiEvents,
  type Reply,
} from "./model-wire.ts";

export interface ModelRequest {
  raw: string;
  body: any;
  key: string;
}
interface Failure {
  status: number;
  error: object;
  headers?: Record<string, string>;
}
type Step = (request: ModelRequest) => Reply | Failure | Promise<Reply | Failure>;

const apis = {
  "/v1/messages": {
    whole: (reply, { model }) => anthropicMessage(reply, model),
    events: (reply, { model }) => anthropicEvents(reply, model),
  },
  "/v1/responses": { events: openAiEvents },
  "/v1/chat/completions": { whole: chatCompletion, events: chatEvents, ending: "data: [DONE]\n\n" },
  generateContent: { whole: geminiResponse },
  streamGenerateContent: { events: (reply) => [geminiResponse(reply)] },
};

const isGrokAside = ({ tools, messages }) =>
  tools?.[0]?.function?.name === "session_title" ||
  /^<system-reminder>(Write an ultra-short dashboard|Generate a session title)/.test(messages?.at(-1)?.content);

/** Agents refuse a summary that is too short, and Gemini CLI stops a model that repeats itself. */
export const LONG_TEXT = Array.from({ length: 100 }, (_unused, index) => `Step ${index ** 3}.`).join(" ");

export function deferred<T = void>() {
  let resolve!: (value: T) => void;
  const promise = new Promise<T>((settle) => {
    resolve = settle;
  });
  return { promise, resolve };
}

/** Replies in order, one per request. */
export class Script {
  readonly requests: ModelRequest[] = [];
  private readonly steps: Step[] = [];
  private otherwise: Step = () => ({
    status: 400,
    error: { type: "invalid_request_error", message: "Script ran out" },
  });

  replies(step: Step) {
    this.steps.push(step);
    return this;
  }
  says(answer: string) {
    return this.replies(() => ({ text: answer }));
  }
  thenSays(answer: string) {
    return this.says(answer);
  }
  runs(command: string, options: { outsideSandbox?: boolean } = {}) {
    return this.replies(() => ({ command, ...options }));
  }
  asks(question: string, options: string[]) {
    return this.replies(() => ({ question, options }));
  }
  calls(tool: string, input: unknown, namespace?: string) {
    return this.replies(() => ({ tool, input, namespace }));
  }
  fails(failure: Failure) {
    return this.replies(() => failure);
  }
  always(step: Step) {
    this.otherwise = step;
  }
  /** Keeps the next request open until `release`; `reached` settles when it arrives. */
  holds() {
    const reached = deferred<ModelRequest>();
    const reply = deferred<Reply>();
    this.replies((request) => {
      reached.resolve(request);
      return reply.promise;
    });
    return { reached: reached.promise, release: (answer: string) => reply.resolve({ text: answer }) };
  }
  /** Streams the first half of the answer, and the rest when the returned function is called. */
  saysHalf(answer: string) {
    const rest = deferred<void>();
    this.replies(() => ({ text: answer, pause: rest.promise }));
    return rest.resolve;
  }
  /** Drops the replies that nobody has asked for. */
  forget() {
    this.steps.length = 0;
  }
  get lastRequest() {
    return this.requests.at(-1)!;
  }
  answer(request: ModelRequest) {
    this.requests.push(request);
    return (this.steps.shift() ?? this.otherwise)(request);
  }
}

export class Model extends Script {
  private readonly branches: { matches: (request: ModelRequest) => boolean; script: Script }[] = [];
  private readonly server = createServer((request, response) => void this.serve(request, response));

  static async start() {
    const model = new Model();
    // Grok asks for titles and a dashboard line beside the conversation.
    model.when(({ body }) => isGrokAside(body)).always(() => ({ text: "Title" }));
    await once(model.server.listen(0, "127.0.0.1"), "listening");
    return model;
  }
  get url() {
    return `http://127.0.0.1:${(this.server.address() as AddressInfo).port}`;
  }
  /** A script of its own for some requests, as when two agents talk at once. */
  when(matches: (request: ModelRequest) => boolean) {
    const script = new Script();
    this.branches.push({ matches, script });
    return script;
  }
  stop() {
    this.server.close();
    this.server.closeAllConnections();
  }

  private async serve(incoming: IncomingMessage, response: ServerResponse) {
    const json = (status, body, headers = {}) =>
      response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(body));
    const { pathname } = new URL(incoming.url!, this.url);
    if (pathname === "/v1/models") return json(200, { object: "list", data: [{ id: "scripted", object: "model" }] });
    const api = incoming.method === "POST" && apis[pathname.split(":").at(-1)!];
    if (!api) return response.writeHead(404).end();
    const raw = await text(incoming).catch(() => null);
    if (raw === null) return;
    const key = String(incoming.headers["x-api-key"] ?? incoming.headers.authorization ?? "").replace("Bearer ", "");
    const request = { raw, body: JSON.parse(raw), key };
    const reply = await (this.branches.find(({ matches }) => matches(request))?.script ?? this).answer(request);
    if ("status" in reply) return json(reply.status, { type: "error", error: reply.error }, reply.headers);
    if (api.whole && !request.body.stream) return json(200, api.whole(reply, request.body), reply.headers);
    const frames = api
      .events(reply, request.body)
      .map((event) => `${event.type ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`);
    response.writeHead(200, { "content-type": "text/event-stream", ...reply.headers });
    const firstHalf = () => frames.splice(0, frames.findIndex((frame) => /text.delta/.test(frame)) + 1).join("");
    if ("pause" in reply) {
      response.write(firstHalf());
      await reply.pause;
    }
    if ("isCut" in reply) return response.destroy();
    response.end(frames.join("") + (api.ending ?? ""));
  }
}
