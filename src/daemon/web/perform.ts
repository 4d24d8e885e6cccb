import type { Operation } from "../../contract/operations/define.ts";
import type { CliHint } from "../../contract/operations/fields.ts";
import { operations } from "../../contract/operations/index.ts";
import { absolutePath } from "../../helpers/files.ts";
import { recentLoginEnvironment } from "../../processes/environment.ts";
import type { Dispatch } from "../dispatch.ts";
import type { Uploads } from "./uploads.ts";
import type { Perform } from "./window.ts";

function expanded(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(expanded);
  return typeof value === "string" && /^~(\/|$)/.test(value) ? absolutePath(value) : value;
}

/** Expands `~` in the fields that the CLI treats as paths. */
export function withHomeExpanded(operation: Operation | undefined, input: object): object {
  const isPath = (name: string): boolean =>
    (operation?.input.shape[name]?.meta?.()?.cli as CliHint | undefined)?.path === true;
  return Object.fromEntries(
    Object.entries(input).map(([name, value]) => [name, isPath(name) ? expanded(value) : value]),
  );
}

/** The app calls as the user, with the login shell's environment. */
export function performerFor(dispatch: Dispatch, uploads: Uploads): Perform {
  return async ({ name, input, key }, signal) => {
    const operation = (operations as Record<string, Operation>)[name];
    const environment = operation?.usesEnvironment && (await recentLoginEnvironment());
    const success = await dispatch(
      { name, input: withHomeExpanded(operation, input), context: { key, environment } },
      signal,
    );
    await uploads.release((input as { media?: string[] }).media);
    return success;
  };
}
