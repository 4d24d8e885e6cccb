// The daemon's entry point. It tells its launcher how the start went in one line on standard output.
import { chmodSync, mkdirSync, realpathSync } from "node:fs";
import { toFailure } from "../contract/errors.ts";
import { cockpitHome, pathsIn } from "../contract/home.ts";
import { MAKING_WAY_EXIT_STATUS, type StartNotice } from "../contract/wire.ts";
import { tryLock } from "../store/open.ts";
import { resetInheritedState } from "./inheritance.ts";
import { log } from "./log.ts";

async function start(): Promise<"listening" | "alreadyRunning"> {
  resetInheritedState();
  mkdirSync(cockpitHome(), { recursive: true, mode: 0o700 });
  const paths = pathsIn(realpathSync(cockpitHome()));
  chmodSync(paths.root, 0o700);
  // Sockets are reached by relative paths, which stay short however long the home's is.
  process.chdir(paths.root);
  const lock = tryLock(paths.lock);
  if (!lock) return "alreadyRunning";
  // Loaded only now, so that the losers of a race to start leave quickly.
  const { serve } = await import("./serve.ts");
  await serve(paths, lock);
  return "listening";
}

function tell(notice: StartNotice): void {
  const isServing = notice.ok && notice.data.outcome === "listening";
  // The launcher may have gone already.
  process.stdout.on("error", () => {});
  process.stdout.write(
    `${JSON.stringify(notice)}\n`,
    () => isServing || process.exit(notice.ok ? MAKING_WAY_EXIT_STATUS : 1),
  );
}

// Node would also exit with 1, but would print the bundle's positions in place of source lines.
process.on("uncaughtException", (error) => {
  log.error("Stopping, after an unexpected failure", error);
  process.exit(1);
});

start().then(
  (outcome) => tell({ ok: true, data: { outcome } }),
  (error: unknown) => {
    log.error("Could not start", error);
    tell(toFailure(error));
  },
);
