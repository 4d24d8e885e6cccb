// Changing the user's own index.
import { withRetries } from "./git.ts";
import type { Checkout } from "./plumbing/checkout.ts";
import { copyIntoRepository } from "./plumbing/objects.ts";
import type { RawPath } from "./plumbing/paths.ts";
import { changesBetween, objectIdsOf, outcomeOf, versionsIn, writeIndex } from "./plumbing/trees.ts";

export interface Restaging {
  /** What the index holds now. */
  from: string;
  to: string;
  conflicts: RawPath[];
  isLeftAlone?: (path: RawPath) => boolean;
}

/** Makes the index hold another tree, and so closes its conflicts. Safe to repeat. */
export async function restage(checkout: Checkout, { from, to, conflicts, isLeftAlone }: Restaging): Promise<void> {
  const versions = outcomeOf(await changesBetween(checkout, from, to));
  if (conflicts.length > 0) {
    const wanted = await versionsIn(checkout, to);
    for (const path of conflicts) versions.set(path, wanted.get(path) ?? null);
  }
  for (const path of versions.keys()) if (isLeftAlone?.(path)) versions.delete(path);
  if (versions.size === 0) return;
  const git = checkout.usersGit.withoutHooks();
  await copyIntoRepository(checkout, objectIdsOf(versions.values()));
  await withRetries(() => writeIndex(git, checkout, versions));
  // Some git commands take an entry without file times for a changed file.
  await git.ask("update-index", "-q", "--unmerged", "--refresh");
}
