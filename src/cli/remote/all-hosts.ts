// `task list --all-hosts`: this machine's tasks and every alias's, as one list.
import { Client } from "../../client/client.ts";
import { Connection } from "../../client/connection.ts";
import { listAliases } from "../../client/ssh/aliases.ts";
import { Link } from "../../client/ssh/remote-client.ts";
import { unreachable } from "../../client/ssh/session.ts";
import { CockpitError, type Failure, toFailure } from "../../contract/errors.ts";
import type { Command } from "../../contract/manifest.ts";
import type { Host } from "../../contract/operations/hosts.ts";
import type { Input, Output } from "../../contract/operations/index.ts";
import type { Success } from "../../contract/wire.ts";
import { forPerson } from "../human/list.ts";
import type { Invocation } from "../parse.ts";
import { prepareRemoteCommand } from "./prepare-command.ts";

const ANSWER_SECONDS = 20;

type Tasks = Output<"task.list">;
type Lister = (client: Client, filters: Input<"task.list">) => Promise<Tasks>;

/** A `host` of null is this machine. */
export interface MergedList extends Success<(Tasks[number] & { host: string | null })[]> {
  unansweredHosts: (Omit<Failure, "ok"> & { host: string | null })[];
}

async function listOn(
  host: Host,
  commands: Command[],
  command: Command,
  words: string[],
  list: Lister,
): Promise<Tasks> {
  const signal = AbortSignal.timeout(ANSWER_SECONDS * 1000);
  try {
    // Several hosts at once cannot share a terminal for their prompts.
    const { client, invocation } = await prepareRemoteCommand(commands, command, words, new Link(host, false), signal);
    return await list(client, invocation.values);
  } catch (error) {
    if (!signal.aborted) throw error;
    throw unreachable(`${host.name} did not answer within ${ANSWER_SECONDS} s. Ask it alone, with --host.`);
  }
}

export async function listEverywhere(
  commands: Command[],
  given: Invocation,
  words: string[],
  isPerson: boolean,
): Promise<MergedList> {
  const { allHosts: _allHosts, ...input } = given.values as Input<"task.list"> & { allHosts: true };
  const list: Lister = (client, filters) => client.call("task.list", isPerson ? forPerson(filters) : filters);
  const hosts = listAliases();
  const outcomes = await Promise.allSettled([
    list(new Client(commands, new Connection()), input),
    ...hosts.map((host) => listOn(host, commands, given.command, words, list)),
  ]);
  const tasks: MergedList["data"] = [];
  const unansweredHosts: MergedList["unansweredHosts"] = [];
  for (const [index, outcome] of outcomes.entries()) {
    const host = hosts[index - 1]?.name ?? null;
    if (outcome.status === "fulfilled") {
      for (const task of outcome.value) tasks.push({ ...task, host });
    } else {
      const { error, code } = toFailure(outcome.reason);
      unansweredHosts.push({ host, error, code });
    }
  }
  const [first] = unansweredHosts;
  if (first && unansweredHosts.length === outcomes.length) throw new CockpitError(first.code, first.error);
  tasks.sort((one, other) => other.createdAt.localeCompare(one.createdAt));
  return { ok: true, data: tasks.slice(0, input.limit), generatedAt: new Date().toISOString(), unansweredHosts };
}
