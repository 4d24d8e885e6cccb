// Where an event happened, as a hook's folder and project filters see it.
import type { Task } from "../../core/task/task.ts";
import { isInside } from "../../helpers/paths.ts";
import type { Services } from "../../tasks/index.ts";
import { FleetStore } from "../fleet/index.ts";

export interface Whereabouts {
  folders: string[];
  projectId: string | undefined;
}

const NOWHERE: Whereabouts = { folders: [], projectId: undefined };

export function whereaboutsOfRun({ records, projects }: Services, runId: string | null | undefined): Whereabouts {
  const run = runId ? new FleetStore(records).get(runId) : undefined;
  return run ? { folders: [run.directory], projectId: projects.containing(run.directory)?.id } : NOWHERE;
}

/** A Fleet node, or a child that works in its parent's worktree, also matches the filters of that run or parent. */
function whereaboutsOfHost(services: Services, { fleetRunId, parentId, workspace: { directory } }: Task): Whereabouts {
  if (fleetRunId) return whereaboutsOfRun(services, fleetRunId);
  const parent = services.records.tasks.get(parentId ?? "");
  const isGuest = parent && isInside(directory, parent.workspace.directory) && isInside(directory, services.paths.root);
  return isGuest ? whereaboutsOfTask(services, parent) : NOWHERE;
}

export function whereaboutsOfTask(services: Services, task: Task): Whereabouts {
  const { workspace, projectId } = task;
  const host = whereaboutsOfHost(services, task);
  const repository = workspace.kind === "worktree" ? [workspace.worktree.repository] : [];
  return { folders: [workspace.directory, ...repository, ...host.folders], projectId: projectId ?? host.projectId };
}
