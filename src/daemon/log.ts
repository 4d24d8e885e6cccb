import type { Log } from "../helpers/log.ts";

/** Standard error is daemon.log, or a service manager's journal. */
export const log: Log = {
  info: (message) => console.error("%s info %s", new Date().toISOString(), message),
  error: (message, cause) => console.error("%s error %s:", new Date().toISOString(), message, cause),
};
