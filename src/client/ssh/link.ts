// One command's way to another machine, made again whenever it breaks.

import { CockpitError } from "../../contract/errors.ts";
import type { Host } from "../../contract/operations/hosts.ts";
import { LONGEST_TIMER_MS } from "../../helpers/change-notifier.ts";
import type { Attempt } from "../connection.ts";
import type { Answer, Greeting, RemoteCall } from "./frames.ts";
import { mediaOf, refuseHopelessMedia, uploadsOf } from "./media.ts";
import { Session } from "./session.ts";
import { spawnBridge } from "./ssh.ts";

const GREETING_SECONDS = 60;

/** A session never keeps the process alive, so this does, for as long as someone waits for the work. */
function attend<Result>(work: Promise<Result>, signal: AbortSignal | undefined): Promise<Result> {
  return new Promise((resolve, reject) => {
    const keepAlive = setInterval(() => {}, LONGEST_TIMER_MS);
    const leave = (): void => {
      clearInterval(keepAlive);
      signal?.removeEventListener("abort", leave);
      reject(signal?.reason);
    };
    signal?.addEventListener("abort", leave);
    work.then(resolve, reject).finally(leave);
  });
}

type Call = Attempt & Pick<RemoteCall, "hasContact">;

export class Link {
  /** Set once the host has been reached. From then on a failure is a dropped link, and worth riding through. */
  greeting: Greeting | undefined;
  lastFailure: CockpitError | undefined;
  private session: Session | undefined;
  private opening: Promise<Session> | undefined;
  private lastId = 0;

  constructor(
    readonly host: Host,
    public mayPrompt: boolean,
  ) {}

  greet(signal?: AbortSignal): Promise<Greeting> {
    return attend(
      this.connect().then(({ greeting }) => greeting),
      signal,
    );
  }

  /** "absent" means that nothing was asked of the daemon. */
  exchange(attempt: Call, signal?: AbortSignal): Promise<Answer["outcome"] | "absent"> {
    signal?.throwIfAborted();
    return attend(this.carry(attempt, signal), signal);
  }

  close(): void {
    this.session?.close();
    this.opening?.then((session) => session.close()).catch(() => {});
  }

  private async carry(
    { route, body, context, hasContact }: Call,
    signal?: AbortSignal,
  ): Promise<Answer["outcome"] | "absent"> {
    await refuseHopelessMedia(mediaOf(body));
    const session = await this.connect().catch((error: unknown) => {
      if (!this.greeting || !(error instanceof CockpitError)) throw error;
      this.lastFailure = error;
    });
    if (!session) return "absent";
    const id = ++this.lastId;
    for await (const upload of uploadsOf(id, mediaOf(body))) {
      if (session.isOver) return "cut";
      await session.send(upload);
    }
    signal?.throwIfAborted();
    const cancel = (): void => void session.send({ kind: "cancel", id });
    signal?.addEventListener("abort", cancel);
    // Of the context only the key travels: this machine's environment and calling task mean nothing there.
    void session.send({ kind: "call", id, route, body, key: context.key, hasContact });
    return session.answerTo(id).finally(() => signal?.removeEventListener("abort", cancel));
  }

  private async connect(): Promise<Session> {
    if (this.session && !this.session.isOver) return this.session;
    this.opening ??= this.open().finally(() => {
      this.opening = undefined;
    });
    return this.opening;
  }

  private async open(): Promise<Session> {
    const session = new Session(this.host, await spawnBridge(this.host, this.mayPrompt));
    // A person may take any time over a passphrase.
    if (!this.mayPrompt) session.expectGreetingWithin(GREETING_SECONDS);
    this.greeting = await session.greeting;
    this.session = session;
    return session;
  }
}
