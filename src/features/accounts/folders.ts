// An account's config folder.

import { existsSync, lstatSync, mkdirSync, symlinkSync } from "node:fs";
import { cp, readdir } from "node:fs/promises";
import { basename, join } from "node:path";
import { type Agent, agentWithId, usualFolder } from "../../agents/table.ts";
import { type Said, sentence } from "../../contract/sentences/index.ts";
import { realLocation } from "../../git/folders.ts";
import type { Environment } from "../../helpers/environment.ts";
import { isInside } from "../../helpers/files.ts";
import { deleteFromKeychain, hasKeychain } from "../../keeper/system/keychain.ts";
import type { Additions } from "../../tasks/index.ts";
import type { Account } from "./accounts.ts";

type Layout = NonNullable<Agent["accountFolder"]>;

/** Runs at each use, so that a skill added later is shared too. A file that the account already has is left alone. */
function linkShared(layout: Layout, directory: string, environment: Environment): void {
  for (const name of layout.shared) {
    const [original, link] = [join(usualFolder(layout, environment), name), join(directory, name)];
    if (existsSync(original) && !lstatSync(link, { throwIfNoEntry: false })) symlinkSync(original, link);
  }
}

export function additionsFor({ agentType, directory }: Account, environment: Environment): Additions {
  const layout = agentWithId(agentType).accountFolder;
  if (!layout || !directory) return { args: [], variables: {} };
  // A home that was restored from a backup has the account's record, but not its folder.
  mkdirSync(directory, { recursive: true, mode: 0o700 });
  linkShared(layout, directory, environment);
  const withoutKeys = Object.fromEntries(layout.keyVariables.map((name) => [name, null]));
  return {
    args: layout.args?.(directory) ?? [],
    variables: { ...withoutKeys, ...(layout.variable && { [layout.variable]: directory }) },
  };
}

/** On macOS a sign-in may be outside its folder. Returns a warning if it could not be deleted there. */
export async function deleteKeptSignIn(agentType: string, directory: string | null): Promise<Said | undefined> {
  const service = hasKeychain && directory && agentWithId(agentType).accountFolder?.keychainService?.(directory);
  const detail = service && (await deleteFromKeychain(service));
  return detail ? sentence("sign_in_left", { name: service, detail }) : undefined;
}

/** Copies these sessions' files to the same place in another account's folder. */
export async function copySessions(ids: string[], from: Account, to: Account, environment: Environment): Promise<void> {
  const layout = agentWithId(from.agentType).accountFolder;
  const sessions = layout?.sessions;
  if (!layout || !sessions) return;
  const sessionsOf = ({ directory }: Account): string => join(directory ?? usualFolder(layout, environment), sessions);
  const paths = existsSync(sessionsOf(from)) ? await readdir(sessionsOf(from), { recursive: true }) : [];
  for (const path of paths.filter((candidate) => ids.some((id) => basename(candidate).includes(id)))) {
    const [original, copy] = [join(sessionsOf(from), path), join(sessionsOf(to), path)];
    // A sandboxed agent can leave links among its sessions, which must not lead the copy elsewhere.
    const stays = (file: string, account: Account): boolean =>
      isInside(realLocation(file) ?? "/", realLocation(sessionsOf(account)) ?? "");
    if (stays(original, from) && stays(copy, to)) await cp(original, copy, { recursive: true });
  }
}
