import type { Operation } from "../../contract/operations/define.ts";
import { operations } from "../../contract/operations/index.ts";
import type { Environment } from "../../helpers/environment.ts";
import type { Dispatch } from "../dispatch.ts";
import { loginEnvironment } from "../login-environment.ts";
import { withHomeExpanded } from "./home-paths.ts";
import type { Uploads } from "./uploads.ts";
import type { Perform } from "./window.ts";

/** The environment is cached, because a login shell is slow to start and one screen makes several calls. */
const ENVIRONMENT_KEPT_MS = 10_000;

/** The app calls as the user, with the login shell's environment. */
export function performerFor(dispatch: Dispatch, uploads: Uploads): Perform {
  let recent: { at: number; environment: Promise<Environment> } | undefined;
  function recentEnvironment(): Promise<Environment> {
    if (!recent || recent.at < Date.now() - ENVIRONMENT_KEPT_MS) {
      recent = { at: Date.now(), environment: loginEnvironment() };
    }
    return recent.environment;
  }
  return async ({ name, input, key }, signal) => {
    const operation = (operations as Record<string, Operation>)[name];
    const environment = operation?.usesEnvironment && (await recentEnvironment());
    const success = await dispatch(
      { name, input: withHomeExpanded(operation, input), context: { key, environment } },
      signal,
    );
    await uploads.release((input as { media?: string[] }).media);
    return success;
  };
}
