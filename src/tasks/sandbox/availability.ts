// Whether this machine can make a sandbox.
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import type { Environment } from "../../helpers/environment.ts";
import { messageOf } from "../../helpers/errors.ts";
import { findProgram } from "../../workspace/folders.ts";
import { sandboxUnavailable } from "./refusals.ts";

const PACKAGES = { bwrap: "bubblewrap", socat: "socat", rg: "ripgrep" };
const TRIAL = [
  "--unshare-user",
  "--unshare-net",
  "--unshare-pid",
  "--ro-bind",
  "/",
  "/",
  "--proc",
  "/proc",
  "/bin/sh",
  "-c",
  ":",
];
const TRIAL_MS = 10_000;

export async function requireSandbox(environment: Environment): Promise<void> {
  if (process.platform !== "linux")
    throw sandboxUnavailable("The sandbox needs Linux or WSL 2. Run the task on such a machine, with --host.");
  const missing = Object.entries(PACKAGES).flatMap(([program, name]) =>
    findProgram(program, environment) ? [] : name,
  );
  if (missing.length > 0) {
    throw sandboxUnavailable(
      `The sandbox needs programs that are not installed. On Debian or Ubuntu, run \`sudo apt install ${missing.join(" ")}\`.`,
    );
  }
  try {
    await promisify(execFile)("bwrap", TRIAL, { env: { PATH: environment.PATH }, cwd: "/", timeout: TRIAL_MS });
  } catch (error) {
    const cause = (error as { stderr?: string }).stderr?.trim() || messageOf(error);
    throw sandboxUnavailable(
      `bubblewrap cannot make a sandbox here (${cause}). Allow unprivileged user namespaces, which a container or AppArmor may forbid.`,
    );
  }
}
