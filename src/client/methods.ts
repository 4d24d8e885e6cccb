// Which operations the typed client offers, and under which names. Its code and its types are both made from this.
import type { Command } from "../contract/manifest.ts";

/** The client starts the daemon by itself, and the other local commands need a terminal. */
export const isMethod = ({ name, local, routeOnly }: Command): boolean =>
  name === "task.run" || !(local || routeOnly || name.startsWith("daemon."));

/** `task.retry-start` is `cockpit.task.retryStart`. */
export const methodPathOf = ({ name }: Command): string[] =>
  name.replace(/-(.)/g, (_dash, letter: string) => letter.toUpperCase()).split(".");

/** Of the flags that a client acts on, the others are about a command's output and exit status. */
export const CLIENT_FIELDS = ["wait", "timeout"];
