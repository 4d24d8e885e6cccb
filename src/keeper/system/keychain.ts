// The Keychain of macOS, through its `security` command.
import { execFile } from "node:child_process";

export const hasKeychain = process.platform === "darwin";

const ITEM_NOT_FOUND = 44;
/** A locked Keychain may ask for its password on a screen that nobody watches. */
const ANSWER_SECONDS = 5;
/** A service has one item for each user name, and one command deletes one item. */
const MOST_ITEMS = 10;

interface Refusal {
  status: unknown;
  cause: string;
}

/** Null if it worked. */
const security = (...args: string[]): Promise<Refusal | null> =>
  new Promise((resolve) => {
    execFile("/usr/bin/security", args, { timeout: ANSWER_SECONDS * 1000 }, (error, _stdout, stderr) => {
      if (!error) return resolve(null);
      const cause = error.killed ? `no answer in ${ANSWER_SECONDS} s` : stderr.trim() || error.message;
      resolve({ status: error.code, cause });
    });
  });

/** Why this process, and so all that it starts, cannot read the user's Keychain. Null if it can. */
export const keychainProblem = async (): Promise<string | null> =>
  (await security("show-keychain-info"))?.cause ?? null;

/** Returns why an item may be left, or null if none is. */
export async function deleteFromKeychain(service: string): Promise<string | null> {
  for (let count = 0; count < MOST_ITEMS; count++) {
    const refusal = await security("delete-generic-password", "-s", service);
    // Where the Keychain is out of reach, nothing is found in it either.
    if (refusal) return refusal.status === ITEM_NOT_FOUND ? keychainProblem() : refusal.cause;
  }
  return `it has more than ${MOST_ITEMS} such items`;
}
