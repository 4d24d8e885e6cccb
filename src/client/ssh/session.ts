// One process of the user's own ssh, with the bridge at its far end. It carries all of a command's calls, several at a
// time. Nothing here changes how ssh checks host keys or signs in.
import { type ChildProcessWithoutNullStreams, execFile, spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { mkdirSync } from "node:fs";
import type { Socket } from "node:net";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { promisify } from "node:util";
import { CockpitError, type Failure } from "../../contract/errors.ts";
import { cockpitHome } from "../../contract/home.ts";
import type { Host } from "../../contract/operations/service.ts";
import { messageOf, systemCodeOf } from "../../helpers/errors.ts";
import { quoteForShell } from "../../helpers/text.ts";
import { type Answer, BRIDGE_PROTOCOL, type CommandFrame, encode, framesOf, type Greeting } from "./frames.ts";

/** A user's configuration for logins must not get in the way of a plain pipe. scp turns off the same. */
const PLAIN_PIPE = ["RemoteCommand=none", "ClearAllForwardings=yes", "PermitLocalCommand=no", "ForwardX11=no"];

export const unreachable = (message: string): CockpitError => new CockpitError("cockpit_unreachable", message);

function sshFailure({ name, destination }: Host, reason: string): CockpitError {
  return unreachable(`ssh could not reach ${name}: ${reason}. Check that \`ssh ${destination}\` works.`);
}

async function configurationFor(host: Host): Promise<string> {
  try {
    return (await promisify(execFile)("ssh", ["-G", "-T", "--", host.destination])).stdout;
  } catch (error) {
    if (systemCodeOf(error) === "ENOENT") throw unreachable("--host needs ssh, which is not on PATH. Install OpenSSH.");
    throw sshFailure(host, (error as { stderr?: string }).stderr?.trim() || messageOf(error));
  }
}

function controlFolder(): string | undefined {
  const folder = join(cockpitHome(), "ssh");
  try {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    return folder;
  } catch {
    // A sandbox may forbid it, and ssh works without sharing.
    return undefined;
  }
}

/** Only the path, which the user configured, passes through the far shell. */
const bridgeCommand = ({ cockpitPath }: Host): string =>
  `${cockpitPath.startsWith("~/") ? `~/${quoteForShell(cockpitPath.slice(2))}` : quoteForShell(cockpitPath)} bridge`;

/** Cockpit's defaults apply only where the user's configuration is silent. */
export async function spawnBridge(host: Host, mayPrompt: boolean): Promise<ChildProcessWithoutNullStreams> {
  const configuration = await configurationFor(host);
  const cwd = /^controlpath /m.test(configuration) ? undefined : controlFolder();
  // Relative, as a socket's path must be short. Another configuration, such as another key, gets another connection.
  const controlPath = createHash("sha256").update(configuration).digest("hex").slice(0, 16);
  const options = [
    ...PLAIN_PIPE,
    ...(cwd ? ["ControlMaster=auto", `ControlPath=${controlPath}`, "ControlPersist=60"] : []),
    ...(/^connecttimeout none$/m.test(configuration) ? ["ConnectTimeout=10"] : []),
    ...(/^serveraliveinterval 0$/m.test(configuration) ? ["ServerAliveInterval=5"] : []),
    ...(mayPrompt ? [] : ["BatchMode=yes"]),
  ];
  const words = ["-T", ...options.flatMap((option) => ["-o", option]), "--", host.destination, bridgeCommand(host)];
  return spawn("ssh", words, { cwd });
}

const STDERR_KEPT = 1000;
const STDERR_DRAIN_MS = 500;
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
      ssh.on("exit", (status) => this.isGreeted || delay(STDERR_DRAIN_MS).then(() => resolve(status)));
      ssh.on("close", resolve).on("error", () => resolve(null));
    });
    // After the greeting no kill is needed, as the bridge exits when its input ends.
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

  outcomeOf(id: number): Promise<Answer["outcome"]> {
    return new Promise((resolve) => (this.isOver ? resolve("cut") : this.waiting.set(id, resolve)));
  }

  /** The bridge exits when its input ends. */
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
      if (!this.isGreeted) throw this.greetingFailure(await this.exitStatus);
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

  private greetingFailure(status: number | null): CockpitError {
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
