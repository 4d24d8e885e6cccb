// The operations, on another machine's Cockpit.
import { release } from "../../contract/built.ts";
import { CockpitError, type Failure } from "../../contract/errors.ts";
import type { Command } from "../../contract/manifest.ts";
import { isNewer, type Success } from "../../contract/wire.ts";
import { Client } from "../client.ts";
import { type Attempt, Connection, type Contact, pause } from "../connection.ts";
import type { Link } from "./link.ts";
import { unreachable } from "./ssh.ts";

const RECONNECT_MS = 500;

class RemoteConnection extends Connection {
  private wasCut = false;

  constructor(
    private readonly link: Link,
    signal: AbortSignal | undefined,
    contact?: Contact,
  ) {
    super({ mayStart: false, signal, contact });
  }

  override until(signal: AbortSignal): Connection {
    return new RemoteConnection(this.link, signal, this.contact);
  }

  override async tryOnce(attempt: Attempt): Promise<Success | "absent" | "cut"> {
    const outcome = await this.link.exchange({ ...attempt, hasContact: this.contact.isMade }, this.signal);
    this.contact.isMade ||= typeof outcome === "object" && outcome.ok;
    this.wasCut ||= outcome === "cut";
    if (typeof outcome === "string" || outcome.ok) return outcome;
    const refusal = this.refusalFrom(outcome);
    if (!this.wasCut || refusal.code !== "cockpit_unreachable") throw refusal;
    // The daemon there may be between two lives.
    this.link.lastFailure = refusal;
    return "absent";
  }

  override unreachable(): CockpitError {
    const { host, lastFailure } = this.link;
    return unreachable(
      `The link to ${host.name} broke, and stayed so for 30 s. ${lastFailure?.message ?? "Run the command again."}`,
    );
  }

  /** The bridge finds that out, on the daemon's own machine. */
  protected override wasStopped(): boolean {
    return false;
  }

  protected override recover(): Promise<void> {
    return pause(RECONNECT_MS);
  }

  private refusalFrom({ code, error }: Failure): CockpitError {
    const { host, greeting = release } = this.link;
    const isOlder = isNewer(release, { ...release, version: greeting.version });
    const note = ` The Cockpit there (${greeting.version}) may be too old for this; this one is ${release.version}.`;
    return new CockpitError(code, `On ${host.name}: ${error}${isOlder && code === "invalid_argument" ? note : ""}`);
  }
}

export class RemoteClient extends Client {
  constructor(commands: Command[], link: Link, signal?: AbortSignal, contact?: Contact) {
    super(commands, new RemoteConnection(link, signal, contact));
  }
}
