// One ssh process and the bridge at its far end. It carries all of a command's calls, several at a time.
import type { ChildProcessWithoutNullStreams } from "node:child_process";
import type { Socket } from "node:net";
import type { CockpitError, Failure } from "../../contract/errors.ts";
import type { Host } from "../../contract/operations/hosts.ts";
import { pause } from "../connection.ts";
import { type Answer, BRIDGE_PROTOCOL, type CommandFrame, encode, framesOf, type Greeting } from "./frames.ts";
import { sshFailure, unreachable } from "./ssh.ts";

const STDERR_KEPT = 1000;
const LAST_WORDS_MS = 500;
const SSH_OWN_FAILURE = 255;
/** A shell's status for a command that it cannot run, or find. */
const NO_SUCH_PROGRAM = [126, 127];

const tooOld = ({ name }: Host): CockpitError =>
  unreachable(`The Cockpit on ${name} is too old for --host. Upgrade it there.`);

export class Session {
  readonly greeting: Promise<Greeting>;
  isOver = false;
  private isGreeted = false;
  private stderr = "";
  private readonly exitStatus: Promise<number | null>;
  private readonly waiting = new Map<number, (outcome: Answer["outcome"]) => void>();

  constructor(
    private readonly host: Host,
    private readonly ssh: ChildProcessWithoutNullStreams,
  ) {
    ssh.stdin.on("error", () => {});
    ssh.stderr.setEncoding("utf8").on("data", (text: string) => {
      this.stderr = (this.stderr + text).slice(-STDERR_KEPT);
    });
    this.exitStatus = new Promise((resolve) => {
      // A shared connection that stays behind may hold standard error open.
      ssh.on("exit", (status) => this.isGreeted || pause(LAST_WORDS_MS).then(() => resolve(status)));
      ssh.on("close", resolve).on("error", () => resolve(null));
    });
    // A greeted bridge leaves when its input ends, which is when this process does.
    const abandon = (): void => void (this.isGreeted || ssh.kill());
    process.once("exit", abandon);
    ssh.once("exit", () => process.off("exit", abandon));
    for (const handle of [ssh, ssh.stdin, ssh.stdout, ssh.stderr]) (handle as Socket).unref();
    this.greeting = new Promise((resolve, reject) => void this.listen(resolve).catch(reject));
  }

  expectGreetingWithin(seconds: number): void {
    const giveUp = (): void => {
      if (this.isGreeted) return;
      this.ssh.kill();
      // A shared connection holds the other end open.
      this.ssh.stdout.destroy(sshFailure(this.host, `no answer came within ${seconds} s`));
    };
    setTimeout(giveUp, seconds * 1000).unref();
  }

  /** Settles once ssh has taken the frame, so that an upload goes no faster than the link. */
  send(frame: CommandFrame): Promise<void> {
    return new Promise((resolve) => this.ssh.stdin.write(encode(frame), () => resolve()));
  }

  answerTo(id: number): Promise<Answer["outcome"]> {
    return new Promise((resolve) => (this.isOver ? resolve("cut") : this.waiting.set(id, resolve)));
  }

  /** The bridge leaves when its input ends. */
  close(): void {
    this.ssh.stdin.end();
  }

  private async listen(greet: (greeting: Greeting) => void): Promise<void> {
    try {
      for await (const frame of framesOf<Partial<Greeting & Answer & Failure>>(this.ssh.stdout)) {
        if (this.isGreeted) this.deliver(frame as Answer);
        // A Cockpit without a bridge refuses the command's name.
        else if (frame.code === "invalid_argument") throw tooOld(this.host);
        else if (frame.cockpitBridge !== undefined) greet(this.accept(frame as Greeting));
      }
      if (!this.isGreeted) throw this.whyNoGreeting(await this.exitStatus);
    } finally {
      this.isOver = true;
      this.ssh.stdin.destroy();
      for (const id of this.waiting.keys()) this.deliver({ id, outcome: "cut" });
    }
  }

  private accept(greeting: Greeting): Greeting {
    if (greeting.cockpitBridge < BRIDGE_PROTOCOL) throw tooOld(this.host);
    if (greeting.cockpitBridge > BRIDGE_PROTOCOL) {
      throw unreachable(
        `This Cockpit is too old for ${this.host.name}, which has ${greeting.version}. Upgrade it here.`,
      );
    }
    this.isGreeted = true;
    return greeting;
  }

  private deliver({ id, outcome }: Answer): void {
    this.waiting.get(id)?.(outcome);
    this.waiting.delete(id);
  }

  private whyNoGreeting(status: number | null): CockpitError {
    const { name, destination, cockpitPath } = this.host;
    const reason = this.stderr.replace(/\s+/g, " ").trim().replace(/\.$/, "") || `exit status ${status}`;
    if (status === null || status === SSH_OWN_FAILURE) return sshFailure(this.host, reason);
    const cause = NO_SUCH_PROGRAM.includes(status)
      ? `Cockpit is not installed on ${name}, or ssh does not find it there`
      : `${cockpitPath} on ${name} did not answer as Cockpit does`;
    return unreachable(
      `${cause} (${reason}). Install it, or give its path with \`cockpit hosts add NAME ${destination} --cockpit-path PATH\`.`,
    );
  }
}
