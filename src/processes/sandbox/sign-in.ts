// An agent that renews its sign-in by renaming a new file over the old replaces the sandbox's link to the real one.
import { closeSync, constants, fstatSync, openSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { MB } from "../../helpers/bytes.ts";

export interface SignIn {
  link: string;
  original: string;
}

/** A renewal may have voided the old sign-in, so the new one must not end with the sandbox. */
export function keepRenewed({ link, original }: SignIn): void {
  let descriptor: number | undefined;
  try {
    descriptor = openSync(link, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
    const renewed = fstatSync(descriptor);
    // In place, as other sandboxes have this very file mounted.
    if (renewed.isFile() && renewed.size < MB && renewed.mtimeMs >= statSync(original).mtimeMs)
      writeFileSync(original, readFileSync(descriptor));
  } catch {
    // It is still a link, or the user has signed out.
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}
