import type { Operation } from "../../contract/operations/define.ts";
import { operations } from "../../contract/operations/index.ts";
import { recentLoginEnvironment } from "../../processes/login-environment.ts";
import type { Dispatch } from "../dispatch.ts";
import { withHomeExpanded } from "./home-paths.ts";
import type { Uploads } from "./uploads.ts";
import type { Perform } from "./window.ts";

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
