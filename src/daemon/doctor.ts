// Looking after a home: checking it, and copying it.

import { agentWithId } from "../agents/table.ts";
import { missingProgram, release } from "../contract/built.ts";
import type { Handlers, Output } from "../contract/handler.ts";
import { SaidError, sentence, textOf } from "../contract/sentences/index.ts";
import { Git } from "../git/git.ts";
import { messageOf } from "../helpers/errors.ts";
import { describeFailure } from "../jobs/runner.ts";
import { hasKeychain, keychainProblem } from "../keeper/system/keychain.ts";
import { hasTerminals } from "../keeper/system/process-table.ts";
import { logIn } from "../processes/environment.ts";
import { requireSandbox } from "../processes/sandbox/availability.ts";
import { generalSettings } from "../settings/definitions.ts";
import { describeAgents, type Services, startingEnvironment } from "../tasks/index.ts";
import { inheritedLimits } from "./inheritance.ts";

async function describeKeychain(): Promise<string> {
  const problem = await keychainProblem();
  if (!problem) return "the daemon can read the Keychain";
  throw new Error(
    `The daemon cannot read the Keychain (${problem}), so Claude Code will say that it is not signed in. That happens to a daemon that was started over ssh, and may under launchd. Run \`cockpit daemon restart\` in a terminal on the Mac's own screen, or over ssh after \`security unlock-keychain\`.`,
  );
}

const systemChecks = (): [name: string, describe: () => Promise<string>][] =>
  Object.entries({
    ...(hasKeychain && { keychain: describeKeychain }),
    ...(!hasTerminals() && { terminals: () => Promise.reject(new SaidError(sentence("no_terminals"))) }),
  });

type Check = Output<"doctor">["checks"][number];

async function check(name: string, describe: () => string | Promise<string>): Promise<Check> {
  try {
    return { name, ok: true, detail: await describe() };
  } catch (error) {
    return { name, ok: false, detail: messageOf(error) };
  }
}

function describeReady(id: string, version: string | null): string {
  if (!version) return "ready";
  const { testedVersion = version } = agentWithId(id);
  if (version.localeCompare(testedVersion, "en", { numeric: true }) <= 0) return `version ${version}, ready`;
  return `version ${version}, ready. Cockpit was tested with ${testedVersion}; if it misreads this one, see \`cockpit task debug\`.`;
}

function describeDaemon(): string {
  const missing = missingProgram();
  if (missing) throw new Error(`It runs ${missing}, which is gone. Run \`cockpit daemon restart\`.`);
  return `version ${release.version}, pid ${process.pid}, Node ${process.versions.node}`;
}

async function describeLimits(): Promise<string> {
  const found = await inheritedLimits();
  if (found.length === 0) return "the daemon passes no low priority or limit on to tasks";
  throw new Error(
    `The daemon was started with ${found.join(" and ")}, which every task inherits. Run \`cockpit daemon restart\` from an ordinary shell.`,
  );
}

async function describeShell(): Promise<string> {
  const { shell, isWhole } = await logIn();
  if (isWhole) return `${shell} gives its environment to tasks from the app and other machines`;
  throw new Error(
    `A start-up file of ${shell} hangs or ends the shell, so tasks from the app and other machines may lack some of what it sets. Check that \`${shell} -l -i -c 'echo ok' </dev/null\` prints ok.`,
  );
}

export const doctorHandlers = (services: Services): Handlers<"doctor" | "backup"> => ({
  backup: async ({ destination }, call) =>
    (await import("../features/backup/write.ts")).writeBackup(services, destination, call),
  async doctor(_input, call) {
    const { records, paths, settings } = services;
    const environment = await startingEnvironment(services, call);
    const surroundings = Promise.all([check("limits", describeLimits), check("shell", describeShell)]);
    const settingsCheck = await check("settings", () => {
      for (const key of Object.keys(generalSettings)) settings.value(key);
      return paths.settings;
    });
    const essentials = [
      await check("daemon", describeDaemon),
      await check("storage", () => {
        const [verdict] = records.database.column<string>("PRAGMA quick_check(1)");
        if (verdict !== "ok") throw new Error(`${paths.database} is damaged (${verdict}). Restore it from a backup.`);
        return paths.database;
      }),
      settingsCheck,
      await check("jobs", () => {
        const failures = services.jobs.failures().map((one) => `For ${one.subject}: ${textOf(describeFailure(one))}`);
        if (failures.length > 0) throw new Error(failures.join("\n"));
        return "none keeps failing";
      }),
      await check("git", () => new Git("/", environment).run("--version")),
    ];
    const agents = (settingsCheck.ok ? await describeAgents(services, environment) : []).map(
      ({ id, advice, version }) => ({
        name: id,
        ok: advice === null,
        detail: advice ?? describeReady(id, version),
      }),
    );
    const sandbox = await check("sandbox", async () => {
      await requireSandbox(environment);
      return "bubblewrap, socat and ripgrep are ready";
    });
    const ofSystem = await Promise.all(systemChecks().map(([name, describe]) => check(name, describe)));
    // An agent or a sandbox that is missing may simply not be wanted.
    const needed = settingsCheck.ok && settings.get("defaultSandbox") ? [...essentials, sandbox] : essentials;
    return {
      healthy: needed.every(({ ok }) => ok),
      checks: [...essentials, ...(await surroundings), ...ofSystem, sandbox, ...agents],
    };
  },
});
