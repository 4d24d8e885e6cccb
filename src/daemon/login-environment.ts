import { execFile } from "node:child_process";
import { userInfo } from "node:os";
import { promisify } from "node:util";
import type { Environment } from "../contract/home.ts";
import { quoteForShell } from "../contract/text.ts";

const TIMEOUT_MS = 10_000;
const PRINT_ENVIRONMENT = `${quoteForShell(process.execPath)} -p '"\\n" + JSON.stringify(process.env)'`;

/** For a client that sends no environment of its own. A profile may print, so only the last line counts. */
export async function loginEnvironment(): Promise<Environment> {
  const shell = process.env.SHELL || userInfo().shell || "/bin/sh";
  const { stdout } = await promisify(execFile)(shell, ["-l", "-c", PRINT_ENVIRONMENT], { timeout: TIMEOUT_MS });
  return JSON.parse(stdout.trim().split("\n").at(-1) ?? "");
}
