import { CockpitError } from "../../contract/errors.ts";

export const sandboxDenied = (action: string, advice = "Ask the user, with `cockpit ask`."): CockpitError =>
  new CockpitError("sandbox_denied", `A sandboxed task cannot ${action}. ${advice}`);
