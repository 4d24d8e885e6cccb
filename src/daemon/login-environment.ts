import { execFile } from "node:child_process";
import { userInfo } from "node:os";
import { promisify } from "node:util";
import { errorFor } from "../contract/sentences/index.ts";
import type { Environment } from "../helpers/environment.ts";
import { quoteForShell } from "../helpers/text.ts";

const TIMEOUT_MS = 10_000;
const PRINT_ENVIRONMENT = `${quoteForShell(process.execPath)} -p '"\\0" + JSON.stringify(process.env) + "\\0"'`;

/** For a client that sends no environment of its own. NUL bytes set it apart from what a profile prints. */
export async function loginEnvironment(): Promise<Environment> {
  const shell = process.env.SHELL || userInfo().shell || "/bin/sh";
  try {
    const running = promisify(execFile)(shell, ["-l", "-c", PRINT_ENVIRONMENT], {
      timeout: TIMEOUT_MS,
      killSignal: "SIGKILL",
    });
    // A profile that asks a question would otherwise wait for its answer.
    running.child.stdin?.end();
    return JSON.parse((await running).stdout.split("\0")[1] ?? "");
  } catch {
    throw errorFor("invalid_argument", "login_shell_silent", { shell, seconds: TIMEOUT_MS / 1000 });
  }
}
