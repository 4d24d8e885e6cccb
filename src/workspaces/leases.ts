// Who uses a workspace. A leased worktree has ports of its own, so that dev servers and tests can run side by side.

import { randomInt } from "node:crypto";
import { dirname } from "node:path";
import { errorFor } from "../contract/sentences/index.ts";
import { PORT_VARIABLE } from "../contract/variables.ts";
import {
  type Holder,
  isToBeRemoved,
  type Workspace,
  type WorkspaceId,
  worktreeOf,
} from "../core/workspace/workspace.ts";
import type { Environment } from "../helpers/environment.ts";
import type { WorkspaceContext } from "./store.ts";

/** The range lies below the ports that Linux and macOS hand out by themselves. */
const FIRST_PORT = 12_000;
const BLOCK_SIZE = 10;
const BLOCKS = 2000;

export const releaseLane = (id: WorkspaceId): string => `release:${id}`;

export const portVariables = ({ port }: Workspace): Environment => (port ? { [PORT_VARIABLE]: String(port) } : {});

/** A worktree keeps its ports, unless a leased one has taken them. That happens only when no others are left. */
function withPorts({ records }: WorkspaceContext, workspace: Workspace): Workspace {
  if (workspace.kind !== "worktree") return workspace;
  const others = records.workspaces.portsBeside(workspace.id);
  const leased = others.filter(({ isLeased }) => isLeased);
  if (workspace.port && !leased.some(({ port }) => port === workspace.port)) return workspace;
  const port = freePort(others) ?? freePort(leased);
  if (!port) throw errorFor("port_unavailable", "no_ports_left", { count: BLOCKS });
  return { ...workspace, port };
}

function freePort(beside: { port: number }[]): number | undefined {
  const taken = new Set(beside.map(({ port }) => port));
  // The search starts at random, so that two homes on one machine seldom choose the same.
  const start = randomInt(BLOCKS);
  for (let step = 0; step < BLOCKS; step++) {
    const port = FIRST_PORT + ((start + step) % BLOCKS) * BLOCK_SIZE;
    if (!taken.has(port)) return port;
  }
  return undefined;
}

export const assignPorts = (context: WorkspaceContext, id: WorkspaceId): void =>
  context.records.workspaces.change(id, (workspace) => withPorts(context, workspace));

export function lease(context: WorkspaceContext, id: WorkspaceId, holder: Holder): void {
  const { database, workspaces } = context.records;
  database.transaction(() => {
    const workspace = workspaces.get(id);
    if (workspace && isToBeRemoved(workspace) && workspaces.holdersOf(id).length === 0)
      throw errorFor("invalid_task_state", "worktree_being_removed", { worktree: workspace.directory });
    assignPorts(context, id);
    workspaces.addLease(id, holder);
  });
}

const foldersAround = (path: string): string[] =>
  dirname(path) === path ? [] : [path, ...foldersAround(dirname(path))];

/**
 * Also leases each workspace whose folder holds this one's, or its repository. In another's worktree it shares the
 * ports.
 */
export function leaseWithHosts(
  context: WorkspaceContext,
  workspace: Workspace,
  holder: Holder,
  isTaskOwned: (id: WorkspaceId) => boolean,
): void {
  const { workspaces } = context.records;
  const hosts = workspaces
    .withOwnFolders(foldersAround(worktreeOf(workspace)?.repository ?? workspace.directory))
    .filter(({ id }) => id !== workspace.id);
  for (const { id } of [workspace, ...hosts]) lease(context, id, holder);
  const host = workspaces.get(hosts.findLast(({ kind }) => kind === "worktree")?.id ?? "");
  if (workspace.kind !== "given" || host?.kind !== "worktree") return;
  // A worktree that is a task's own is served through that task.
  const hostServes = Boolean(host.recipe.run) && !isTaskOwned(host.id);
  workspaces.save({ ...workspace, port: host.port, hostId: host.id, hostServes });
}

/** Returns the workspaces whose release has waited for this, and is now a stored job. */
export function endLeases({ records }: WorkspaceContext, holder: Holder, only?: WorkspaceId): WorkspaceId[] {
  const { database, workspaces, jobs } = records;
  return database.transaction(() => {
    const leased = workspaces.leasedBy(holder).filter(({ id }) => id === (only ?? id));
    for (const { id } of leased) workspaces.deleteLease(id, holder);
    const due = leased.filter(({ id, state }) => state.kind === "releasing" && workspaces.holdersOf(id).length === 0);
    for (const { id } of due) jobs.add({ lane: releaseLane(id), subject: id, body: { kind: "release" } });
    return due.map(({ id }) => id);
  });
}
